"""What people do with the report: follow a merge, share a link, and use a phone or a keyboard."""

import pytest
import yaml

from tests.unit.views.samples import document

NAMES = ".workload button"


def merged(name, reason):
    raw, at = document(name), "2024-10-01T00:00:00Z"
    state = {"type": "Regressed", "status": str(reason == "OomKilled"), "reason": reason, "message": "It was killed"}
    raw["status"]["conditions"] = [*raw["status"]["conditions"], state | {"lastTransitionTime": at}]
    change = {"from": {"app.requests.cpu": "4"}, "to": {"app.requests.cpu": "2"}}
    raw["status"]["applied"] = applied = {"at": at, "cause": "Advice", **change}
    if reason == "OomKilled":
        applied["regression"] = {"at": at, "reason": reason, "message": "It was killed", "values": [*change["to"]]}
    raw["status"]["memory"] = {"followUp": {"values": change["to"], "changes": [applied]}}
    return raw


@pytest.fixture
def merges(show):
    reasons = {"a": "Watching", "b": "Healthy", "c": "OomKilled", "d": "Reverted"}
    return show([*(merged(*pair) for pair in reasons.items()), document("e")])


def test_each_merge_has_a_badge_a_filter_and_a_search_word(merges):
    assert merges.texts(".badge.merge") == ["watching", "healthy", "regressed", "reverted"]
    for state, names in {"applied": "abcd", "watching": "a", "healthy": "b", "regressed": "c", "reverted": "d"}.items():
        merges.choose("#merge", state)
        assert merges.texts(NAMES) == [f"shop/{one}" for one in names]
    merges.choose("#merge", "")
    merges.type("#search", "healthy")
    assert merges.texts(NAMES) == ["shop/b"]


def test_a_regressed_workload_shows_what_happened_and_the_way_back(merges):
    merges.click("#regressed")
    merges.reload()
    merges.click(NAMES)
    assert "It was killed" in merges.texts(".regression .alert")[0]
    command, patch = merges.texts(".regression pre")
    assert command == "sizewright export --revert --edit . -n shop"
    [container] = yaml.safe_load(patch)["spec"]["template"]["spec"]["containers"]
    assert container["resources"] == {"requests": {"cpu": "4"}}


def test_a_count_and_an_autoscaler_each_have_their_figure_and_are_shown_whole(show):
    raw = document(type_="Replicas")
    saving = raw["status"]["evidence"]["saving"]
    saving["monthly"], saving["asFixedCount"]["monthly"] = 120, -74
    page = show([raw])
    page.click(NAMES)
    count, autoscaler = page.texts(".snippet h3")
    assert count.endswith("The count costs a further 74.00 a month")
    assert autoscaler.endswith("It saves 120.00 a month")
    assert page.evaluate("[...document.querySelectorAll('pre')].every(one => one.scrollHeight <= one.clientHeight)")


def test_a_shared_link_opens_on_its_workload(show):
    page = show([document(f"web-{index}", monthly=index) for index in range(100)])
    page.evaluate("history.replaceState(null, '', '#open=Deployment/shop/web-20:0')")
    page.reload()
    assert page.texts(".workload [aria-expanded=true]") == ["shop/web-20"]
    assert 0 <= page.evaluate("document.querySelector('[aria-expanded=true]').getBoundingClientRect().top") < 200


def test_search_matches_labels_and_what_is_visible(show):
    unsafe, labelled = document("db", conditions=[{"type": "SafeToApply", "status": "False"}]), document("api")
    labelled["metadata"]["labels"]["team"] = "payments"
    page = show([unsafe, labelled, document()])
    for words, names in {"payments": ["shop/api"], "not safe": ["shop/db"], "requests": []}.items():
        page.type("#search", words)
        assert page.texts(NAMES) == names


def test_only_the_last_button_says_copied(show):
    page = show([document()])
    page.click(NAMES)
    page.evaluate("navigator.clipboard.writeText = async () => {}; window.setTimeout = (act) => { window.later = act }")
    for index in range(2):
        page.evaluate(f"document.querySelectorAll('.copy')[{index}].click()")
    assert page.texts(".copy") == ["Copy", "Copied"]
    page.evaluate("later()")
    assert page.texts(".copy") == ["Copy", "Copy"]


def test_a_tap_leaves_the_values_and_a_turned_phone_keeps_the_size_of_the_text(show):
    page = show([document()])
    page.click(NAMES)
    page.evaluate("document.querySelector('svg').scrollIntoView()")
    box = page.evaluate("document.querySelector('svg').getBoundingClientRect().toJSON()")
    page.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": box["x"] + 200, "y": box["y"] + 80}])
    page.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
    assert "peak usage" in page.texts("figure .note")[0]

    page.resize(390)
    try:
        page.evaluate("dispatchEvent(new Event('resize'))")
        assert page.evaluate("document.querySelector('svg').getScreenCTM().a") > 0.9
    finally:
        page.resize(1280)


def test_choosing_a_team_by_keyboard_keeps_the_focus(show):
    teams = [document("api"), document("db")]
    for raw, team in zip(teams, ("red", "blue"), strict=True):
        raw["metadata"]["labels"]["team"] = team
    page = show(teams)
    page.evaluate("document.querySelector('#groups button').focus()")
    page.call("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r")
    assert (page.texts(NAMES), page.evaluate("document.activeElement.textContent")) == (["shop/api"], "red")
