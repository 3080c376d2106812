"""The command's page, in a real browser."""

import json

import pytest

from tests.unit.views.samples import document

NAMES = ".workload button"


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
    assert len(page.texts("svg")) == 4
    assert page.texts("figure:first-child .legend span")[:4] == [
        "peak usage",
        "forecast",
        "95% bound",
        "present requests (10 pods)",
    ]
    assert "Backtest: advice from older history, replayed on the last 2 days" in page.texts("h3")
    assert {"replayed pods", "pods that ran"} <= set(page.texts(".legend span"))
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
    page = show([raw])
    page.click(NAMES)
    assert page.texts(NAMES) == [f"shop/{text}"]
    assert page.texts("li")[-1] == f"{text}: {text}"
    assert page.texts("figcaption")[0] == f"CPU of {text}, busiest pod, in cores"
    assert page.evaluate("[window.ran ?? 0, document.images.length, document.scripts.length]") == [0, 0, 2]


def test_5000_workloads_are_paged(show):
    page = show([document(f"web-{index}", monthly=index) for index in range(5000)])
    assert page.texts(NAMES) == [f"shop/web-{index}" for index in range(4999, 4949, -1)]
    page.click("#next")
    assert page.texts("#count") == ["51\N{EN DASH}100 of 5,000"]
    page.type("#search", "web-1234")
    page.click(NAMES)
    assert (page.texts(NAMES), len(page.texts("svg"))) == (["shop/web-1234"], 2)


def in_namespace(raw, namespace, team):
    raw["metadata"]["namespace"] = raw["spec"]["targetRef"]["namespace"] = namespace
    raw["metadata"]["labels"]["team"] = team
    return raw


@pytest.fixture
def fleet(show):
    return show(
        [
            in_namespace(document("api", monthly=10), "billing", "red"),
            in_namespace(document("api", "Replicas"), "billing", "red"),
            in_namespace(document("db", cpu=100, monthly=-3), "billing", "blue"),
            in_namespace(document("web", monthly=90), "old-billing", "blue"),
        ]
    )


def test_the_totals_follow_the_filters(fleet):
    assert fleet.texts("#groups td") == ["blue", "2", "1", "87.00", "red", "1", "0", "10.00"]
    fleet.choose("#namespace", "billing")
    assert (fleet.texts(NAMES), fleet.texts("#monthly strong")) == (["billing/api", "billing/db"], ["7.00"])
    fleet.choose("#label", "team=red")
    assert (fleet.texts("#monthly strong"), fleet.texts("#risky strong")) == (["10.00"], ["0"])
    fleet.choose("#label", "")
    fleet.choose("#risk", "any")
    assert fleet.texts(NAMES) == ["billing/db"]


def test_the_address_holds_the_view(fleet):
    def seen():
        return fleet.texts(NAMES), fleet.texts(".tabs [aria-pressed=true]"), fleet.evaluate("search.value")

    fleet.type("#search", "api")
    fleet.click(NAMES)
    fleet.click(".tabs button:last-child")
    fleet.click("[data-sort=name]")
    chosen = (["billing/api"], ["Replicas \N{MIDDLE DOT} nightly"], "api")
    assert seen() == chosen
    fleet.reload()
    assert seen() == chosen
    fleet.back(4)
    assert seen() == (["old-billing/web", "billing/api", "billing/db"], [], "")


def test_selecting_text_folds_nothing_and_a_button_copies(fleet):
    fleet.click(NAMES)
    fleet.evaluate("getSelection().selectAllChildren(document.querySelector('.workload .was'))")
    fleet.click(".workload .was")
    assert fleet.texts("pre")[0].startswith("resources:\n  requests:\n")
    fleet.evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text }")
    fleet.click(".copy")
    assert fleet.evaluate("window.copied") == fleet.texts("pre")[0]


def test_nothing_is_off_a_screen_of_390_pixels(fleet):
    fleet.resize(390)
    try:
        fleet.click(NAMES)
        boxes = "[...document.querySelectorAll('td, svg, .badge, pre, select')].map(one => one.getBoundingClientRect())"
        assert (
            fleet.evaluate(f"Math.max(document.documentElement.scrollWidth, ...{boxes}.map(box => box.right))") <= 390
        )
    finally:
        fleet.resize(1280)


def test_equal_advice_has_one_tab_and_the_page_speaks_plainly(show):
    twin = document()
    twin["metadata"] |= {"name": "twin", "labels": {"analysis.crane.io/analytics-name": "weekly"}}
    twin["status"]["evidence"]["notes"] = [{"reason": "LimitKept", "message": "see `sizewright doctor`"}]
    page = show([twin, document()])
    page.click(NAMES)
    assert page.texts(".tabs button") == ["Resource \N{MIDDLE DOT} weekly, nightly"]
    assert page.texts("li")[-1] == 'Limit kept: see "sizewright doctor"'
    assert "0.03 for a core-hour" in page.texts("#prices")[0]


def test_advice_that_must_not_be_mixed_says_so(show):
    page = show([document(), document(type_="Replicas")])
    page.click(NAMES)
    assert page.texts(".clash")[0].startswith("Apply only one of these")
    page.click(".tabs button:last-child")
    assert page.texts(".caution")[0] == "Apply either the fixed count or the autoscaler."


def test_an_odd_address_falls_back_on_the_usual_view(fleet):
    usual = fleet.texts(NAMES), fleet.texts("#groups td")
    fleet.evaluate("location.hash = 'sort=constructor&group=&page=-4'")
    fleet.reload()
    assert (fleet.texts(NAMES), fleet.texts("#groups td")) == usual
