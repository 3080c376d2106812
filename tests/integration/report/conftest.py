import json
import shutil

import pytest

from tests.integration.report.browser import Browser
from tests.integration.support import sizewright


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
    assert [one["request"]["url"] for one in browser.events("Network.requestWillBeSent")] in (
        [page.as_uri()] * n for n in (1, 2)
    )
