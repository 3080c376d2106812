import pytest

from sizewright.api.selectors import parse_selector

LABELS = {"app": "web", "example.com/tier": "front"}


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("", True),
        ("app=web", True),
        ("app==web, example.com/tier!=front", False),
        ("missing!=x", True),
        ("app in (db, web),!canary", True),
        ("app notin (web)", False),
        ("canary", False),
    ],
)
def test_matching(text, matches):
    assert parse_selector(text).matches(LABELS) is matches


@pytest.mark.parametrize("text", ["app=web;x", "!app=web", "app in web", ",", "a b"])
def test_bad_syntax_is_refused(text):
    with pytest.raises(ValueError, match="not a label selector"):
        parse_selector(text)
