"""The command's page, in a real browser."""

import json
import shutil

import pytest

from tests.integration.report.browser import Browser
from tests.integration.support import sizewright
from tests.unit.views.samples import document

NAMES = ".workload button"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("chromium is not on PATH")
    running = Browser(program, tmp_path_factory.mktemp("chromium"))
    yield running
    running.close()


@pytest.fixture
def show(browser, tmp_path):
    saved, page = tmp_path / "saved.json", tmp_path / "report.html"

    def write_and_open(items, **listing):
        saved.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items, **listing}))
        result = sizewright("report", "--from", saved, "--to", page)
        assert result.returncode == 0, result.stderr
        browser.open(page)
        return browser

    yield write_and_open
    # A breach of the content security policy would be logged.
    assert browser.events("Runtime.exceptionThrown", "Log.entryAdded") == []
    assert [one["request"]["url"] for one in browser.events("Network.requestWillBeSent")] == [page.as_uri()]


def test_ranking_sorting_and_search(show):
    silent = document("new", recommendedValue=None, proposal=None, evidence=None)
    page = show([document("api", monthly=10), silent, document("db", cpu=100, monthly=-3), document("web", monthly=90)])
    assert page.texts("#monthly strong") == ["97.00"]
    assert page.texts(NAMES) == ["shop/web", "shop/api", "shop/db", "shop/new"]
    page.click("[data-sort=monthly]")
    assert page.texts(NAMES) == ["shop/db", "shop/api", "shop/web", "shop/new"]
    page.click("[data-sort=name]")
    assert page.texts(NAMES) == ["shop/api", "shop/db", "shop/new", "shop/web"]
    page.click("#by-risk")
    assert page.texts(NAMES)[0] == "shop/db"
    page.type("#search", "SHOP short of cpu")
    assert page.texts(NAMES) == ["shop/db"]
    page.type("#search", ".*")
    assert page.texts("#count") == ["No workload matches"]


def test_charts_are_drawn_on_demand(show):
    gappy = document()
    gappy["status"]["evidence"]["chart"]["containers"][0]["cpu"]["percents"] = "50,100,,,20"
    page = show([gappy, document(type_="Combined")])
    assert page.texts("svg") == []
    page.click(NAMES)
    assert len(page.texts("svg")) == 3
    assert page.texts("figure:first-child .legend span")[:4] == [
        "peak usage",
        "forecast",
        "95% bound",
        "present requests (10 pods)",
    ]
    assert any(title.startswith("Backtest") for title in page.texts("h3"))
    page.click(".tabs button:last-child")
    assert len(page.texts("figure:first-child .stroke.usage")) == 2
    present, proposed, usage = (
        page.evaluate(f"document.querySelector('.stroke.{role}').getBBox().y")
        for role in ("present", "proposed", "usage")
    )
    assert present < proposed < usage
    page.click(NAMES)
    assert page.texts("svg") == []


def test_text_stays_text(show):
    text = "</script><!--<script>window.ran=1</script><img src=x onerror=window.ran=1>\"'&amp;{{7*7}}\u2028é"
    raw = json.loads(json.dumps(document(text, summary=text)).replace('"app"', json.dumps(text)))
    raw["status"]["evidence"]["notes"] = [{"reason": text, "message": text}]
    page = show([raw], nodes={"message": text})
    page.click(NAMES)
    assert page.texts(NAMES) == [f"shop/{text}"]
    assert page.texts("#estimate") == [text]
    assert page.texts("li")[-1] == f"{text} {text}"
    assert page.texts("figcaption")[0] == f"CPU of {text}, busiest pod"
    assert page.evaluate("[window.ran ?? 0, document.images.length, document.scripts.length]") == [0, 0, 2]


def test_5000_workloads_are_paged(show):
    page = show([document(f"web-{index}", monthly=index) for index in range(5000)])
    assert page.texts(NAMES) == [f"shop/web-{index}" for index in range(4999, 4949, -1)]
    page.click("#next")
    assert page.texts("#count") == ["51\N{EN DASH}100 of 5,000"]
    page.type("#search", "web-1234")
    page.click(NAMES)
    assert (page.texts(NAMES), len(page.texts("svg"))) == (["shop/web-1234"], 2)
