"""What `recommend` prints, and in which order."""

import csv
import json
import re

import pytest
from typer.testing import CliRunner

from sizewright.api.recommendation import Recommendation, RecommendationList
from sizewright.base.errors import InputError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.cli.main import app
from sizewright.views.listing import PRINTERS
from sizewright.views.ranking import Ranking
from sizewright.views.risk import risks
from tests.unit.views.samples import document, recommendation


@pytest.fixture
def printed(capsys):
    raws = [document("api", monthly=10), document("db", cpu=100, monthly=-3), document("web", monthly=90)]
    for raw, team in zip(raws, ("=red", "blue", "blue"), strict=True):
        raw["metadata"]["labels"]["team"] = team
    results = RecommendationList(list(map(Recommendation.model_validate, raws)))

    def show(output="table", **ranking):
        PRINTERS[output](results, Ranking(**ranking))
        return capsys.readouterr().out

    return show


def names(table):
    return re.findall(r"(?m)^shop/(\w+)", table)


def test_the_table_is_ranked_by_saving_and_marks_risks(printed):
    table = printed()
    assert names(table) == ["web", "api", "db"]
    assert re.search(r"shop/web +app cpu +2 +\d+m +90.00 +yes", table)
    assert re.search(r"! Short of CPU: container app uses \d+m, requests 100m", table)
    assert names(printed(sort="risk"))[0] == "db"


def test_the_totals_of_a_cut_table_are_those_of_all_workloads(printed):
    table = printed(top=1, group_by="team")
    assert names(table) == ["web"]
    assert re.findall(r"(?m)^(team \S+|Saving:) .* ([\d.]+) a month", table) == [
        ("team blue:", "87.00"),
        ("team =red:", "10.00"),
        ("Saving:", "97.00"),
    ]


def test_json_keeps_its_order_unless_it_is_sorted_and_says_when_it_is_cut(printed):
    def listed(**ranking):
        found = json.loads(printed("json", **ranking))
        return [one["spec"]["targetRef"]["name"] for one in found["items"]], found.get("incomplete")

    assert listed() == (["api", "db", "web"], None)
    assert listed(sort="saving") == (["web", "api", "db"], None)
    assert listed(top=2) == (["api", "web"], True)


def test_the_saving_in_csv_can_be_summed(printed):
    rows = list(csv.DictReader(printed("csv", group_by="team").splitlines()))
    assert list(rows[0])[:10] == [
        "namespace",
        "kind",
        "name",
        "type",
        "container",
        "setting",
        "present",
        "proposed",
        "ready",
        "remarks",
    ]
    assert sum(float(row["saving_monthly"] or 0) for row in rows) == 97
    assert (rows[0]["group"], rows[2]["risks"]) == ("'=red", "Short of CPU")


def test_an_overloaded_workload_is_at_risk_under_any_advice_and_a_short_history_is_not():
    [risk] = risks([recommendation(type_="Replicas", cpu=100)])
    assert re.fullmatch(r"a pod uses \d+m, requests 100m", risk.sentence)
    assert risks([recommendation(conditions=[{"type": "LowConfidence", "status": "True"}])]) == []


def test_each_namespace_that_is_given_counts():
    assert [rule.reach for rule in AnalyticsOptions(namespaces=["a", "b", "a"]).rules("default")] == ["a", "b"]


@pytest.mark.parametrize("command", ["run", "recommend", "explain", "export", "verify", "report", "doctor"])
def test_help_fits_80_columns_and_shows_no_python(command):
    text = CliRunner().invoke(app, [command, "--help"], env={"COLUMNS": "80"}).output
    assert "--kubeconfig FILE" in text
    assert not re.search(r"<(list|bool|str|int|path)|\N{HORIZONTAL ELLIPSIS}", text)
    assert max(map(len, text.splitlines())) <= 80


def test_a_past_window_is_no_risk_and_a_group_says_what_its_total_leaves_out(capsys):
    raw = document(monthly=40, conditions=[{"type": "SafeToApply", "status": "False", "reason": "PastWindow"}])
    raw["status"]["evidence"]["notes"] = [{"reason": "PastWindow", "message": "ends early", "isObjection": True}]
    past = Recommendation.model_validate(raw)
    PRINTERS["table"](RecommendationList([past]), Ranking(group_by="namespace"))
    table = " ".join(capsys.readouterr().out.split())
    assert "0.00 a month, and 40.00 that is not safe" in table
    assert "ends early" not in table
    assert risks([past]) == []


def test_a_count_beside_an_autoscaler_is_shown_as_the_alternative(capsys):
    PRINTERS["table"](RecommendationList([recommendation(type_="Replicas")]), Ranking())
    assert re.search(r"shop/web +HPA .*\n +replicas without HPA +10 ", capsys.readouterr().out)


def test_long_names_leave_the_figures_on_the_screen(capsys):
    raw = json.loads(json.dumps(document("w" * 63)).replace('"app"', f'"{"c" * 50}"'))
    PRINTERS["table"](RecommendationList([Recommendation.model_validate(raw)]), Ranking())
    [line] = re.findall(r"(?m)^.* yes$", capsys.readouterr().out)
    assert len(line) <= 100


@pytest.mark.parametrize("reason", ["Throttled", "CrashLoop", "PodsUnready"])
def test_trouble_that_a_guard_found_is_a_risk(reason):
    raw = document()
    raw["status"]["evidence"]["notes"] = [{"reason": reason, "message": "what it found"}]
    assert [risk.sentence for risk in risks([Recommendation.model_validate(raw)])] == ["what it found"]


def test_a_mistyped_namespace_is_named(capsys):
    AnalyticsOptions(namespaces=["shop", "biling"]).warn_of_empty_namespaces([recommendation()])
    assert capsys.readouterr().err == "sizewright: warning: nothing was found in namespace biling\n"
    with pytest.raises(InputError, match="-n a -n b"):
        AnalyticsOptions(namespaces=["a,b"]).rules("default")


def test_verify_offers_no_flags_of_a_fresh_analysis():
    assert "--until" not in CliRunner().invoke(app, ["verify", "--help"]).output
