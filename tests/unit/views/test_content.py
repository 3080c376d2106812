import pytest

from sizewright.api.bill import Period
from sizewright.api.objects import changed
from sizewright.api.recommendation import Recommendation, RecommendationList
from sizewright.base.errors import Reason, SizewrightError
from sizewright.views.report.page import content, render
from sizewright.views.report.plots import plots
from sizewright.views.risk import risks
from tests.unit.bill import estates
from tests.unit.views.samples import document, recommendation


def test_a_workload_counts_once_whatever_covers_it():
    found = [
        recommendation("web", "Replicas", monthly=900),
        recommendation("web", monthly=-5),
        recommendation("api", monthly=30),
    ]
    for order in (found, found[::-1]):
        shown = content(RecommendationList(order), now=0)
        assert (shown["total"].monthly, shown["added_cost"], shown["overlapping"]) == (25, 5, 1)
        assert [len(one["advice"]) for one in shown["workloads"]] == [1, 2]


@pytest.mark.parametrize("flaw", [{"conditions": [{"type": "Stale", "status": "True"}]}, {"recommendedValue": None}])
def test_sound_advice_counts_before_a_preferred_type(flaw):
    found = [recommendation(type_="Combined", monthly=900, **flaw), recommendation(type_="Replicas", monthly=7)]
    assert content(RecommendationList(found), now=0)["total"].monthly == 7


def test_risks_come_gravest_first():
    raw = document(cpu=100, conditions=[{"type": "Schedulable", "status": "False"}])
    raw["status"]["evidence"]["containers"][0]["memory"]["oomKilledAt"] = "2024-10-01T00:00:00Z"
    labels = [risk.label for risk in risks([Recommendation.model_validate(raw)])]
    assert labels == ["OOM-killed", "Not schedulable", "Short of CPU"]
    assert risks([recommendation()]) == []


def test_combined_advice_draws_each_count_at_its_own_request():
    one = recommendation(type_="Combined")
    present, proposed = (value for _, _, value in plots(one)[0]["levels"])
    assert present == 20
    assert proposed == one.status.proposal.replicas * one.status.evidence.replicas.pod_request_cores


def test_it_opens_with_the_bill_and_its_trend():
    pool = estates.nodes(2, {"karpenter.sh/nodepool": "<b>"})
    past = [Period(start="2026-01-05", hours=168, monthly=1234, groups=[])]
    page = render(content(RecommendationList([]), now=0, bill=changed(estates.bill(pool, []), periods=past)))
    assert page.index("<strong>1,460</strong>") < page.index("1,234") < page.index('id="monthly"')
    assert "<td>&lt;b&gt;</td>" in page


def test_a_partial_run_says_so():
    error = SizewrightError(Reason.PROMETHEUS_ERROR, "<b>down</b>")
    assert "incomplete: &lt;b&gt;down" in render(content(RecommendationList([recommendation()], errors=[error]), now=0))


def test_equal_advice_is_not_counted_as_several():
    twin = document()
    twin["metadata"] |= {"name": "twin", "labels": {"analysis.crane.io/analytics-name": "weekly"}}
    found = RecommendationList([recommendation(), Recommendation.model_validate(twin)])
    assert content(found, now=0)["overlapping"] == 0


def test_the_advice_that_export_takes_leads_and_the_others_say_why_they_differ():
    [shown] = content(RecommendationList([recommendation(), recommendation(type_="Combined")]), now=0)["workloads"]
    assert [(one["type"], one["why"]) for one in shown["advice"]] == [
        ("Combined", None),
        (
            "Resource",
            "Resource sizes the requests for today's count, and Combined sizes the requests and the count together. "
            "Export takes the Combined advice.",
        ),
    ]


@pytest.mark.parametrize(
    ("cores", "request_", "is_risk"), [(0.011, "10m", False), (4.2, "4", False), (0.3, "200m", True)]
)
def test_a_trivial_excess_is_no_risk(cores, request_, is_risk):
    raw = document()
    [container] = raw["status"]["evidence"]["containers"]
    container["cpu"]["atPercentile"], container["requests"]["cpu"] = cores, request_
    assert [one.label for one in risks([Recommendation.model_validate(raw)])] == ["Short of CPU"] * is_risk
