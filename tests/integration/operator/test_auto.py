"""Adoption type Auto."""

import pytest

from sizewright.api.recommendation import AdoptionType
from sizewright.controller.operator_settings import OperatorSettings
from tests.integration.support import hpa, schemaless_crd

ELASTIC = {"min-cpu-usage-threshold": 0, "fluctuation-threshold": 0}
VPA, EHPA = (
    "autoscaling.k8s.io/v1/VerticalPodAutoscaler",
    "autoscaling.crane.io/v1alpha1/EffectiveHorizontalPodAutoscaler",
)


@pytest.fixture
def auto(site):
    for kind in (VPA, EHPA):
        schemaless_crd(site.cluster, *kind.rsplit("/", 1))
    site.settings = OperatorSettings(adoption_type=AdoptionType.AUTO)
    site.deploy("web")
    return site


def kept(site):
    return {kind: site.cluster.list(kind, site.namespace) for kind in (VPA, EHPA)}


def test_it_keeps_autoscalers_that_do_not_act(auto):
    template = auto.cluster.get("Deployment", "web", auto.namespace)["spec"]
    auto.run("Combined", config=ELASTIC)
    proposal, mark = auto.advice()["proposal"], auto.cluster.audit.mark()
    auto.rerun()
    [vpa], [ehpa] = kept(auto).values()

    assert (vpa["spec"], ehpa["spec"]) == (proposal["verticalPodAutoscaler"], proposal["effectiveHPA"])
    assert (vpa["spec"]["updatePolicy"]["updateMode"], ehpa["spec"]["scaleStrategy"]) == ("Off", "Preview")
    assert vpa["metadata"]["ownerReferences"][0]["kind"] == "Analytics"
    assert auto.state(auto.advice(), "Adopted") == ("True", "Adopted")
    assert auto.writes(mark) <= {"analytics/status", "events"}
    assert auto.cluster.get("Deployment", "web", auto.namespace)["spec"] == template


def test_one_that_was_switched_on_is_switched_off_again(auto):
    auto.run("Resource")
    [vpa] = kept(auto)[VPA]
    auto.cluster.patch(VPA, vpa["metadata"]["name"], auto.namespace, {"spec": {"updatePolicy": {"updateMode": "Auto"}}})
    auto.rerun()

    assert kept(auto)[VPA][0]["spec"] == vpa["spec"]


def test_one_from_someone_else_is_left_alone(auto):
    spec = {
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "updatePolicy": {"updateMode": "Off"},
    }
    api_version, kind = VPA.rsplit("/", 1)
    theirs = auto.cluster.create(
        {
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {"name": "web", "namespace": auto.namespace},
            "spec": spec,
        }
    )

    auto.run("Resource")

    assert kept(auto)[VPA] == [theirs]
    assert auto.state(auto.advice(), "Adopted") == ("False", "ForeignAutoscaler")
    assert auto.state(auto.advice()) == ("True", "RecommendationReady")


@pytest.mark.parametrize("hpa_comes", ["before", "after"])
def test_no_effective_hpa_is_kept_beside_a_plain_hpa(hpa_comes, auto):
    auto.create("Combined", config=ELASTIC)
    if hpa_comes == "after":
        auto.reconcile()
        assert kept(auto)[EHPA]
    theirs = auto.cluster.create(hpa(auto.namespace, "web", cpu=60))

    auto.rerun()

    assert kept(auto)[EHPA] == []
    assert auto.cluster.list("HorizontalPodAutoscaler", auto.namespace) == [theirs]
    assert auto.state(auto.advice(), "Adopted") == ("False", "ForeignAutoscaler")
    assert "HorizontalPodAutoscaler web scales the workload" in auto.message(auto.advice(), "Adopted")
    assert auto.state(auto.advice()) == ("True", "RecommendationReady")


def test_the_hpa_of_its_own_effective_hpa_is_no_obstacle(auto):
    auto.run("Combined", config=ELASTIC)
    [ehpa] = kept(auto)[EHPA]
    owner = {key: (ehpa | ehpa["metadata"])[key] for key in ("apiVersion", "kind", "name", "uid")}
    made = hpa(auto.namespace, "web", cpu=60)
    made["metadata"] |= {"name": "ehpa-web", "ownerReferences": [owner | {"controller": True}]}
    auto.cluster.create(made)

    auto.rerun()

    assert [one["metadata"]["uid"] for one in kept(auto)[EHPA]] == [owner["uid"]]
    assert auto.state(auto.advice(), "Adopted") == ("True", "Adopted")


@pytest.mark.parametrize("ending", ["another adoption type", "no longer selected"])
def test_they_go_when_they_are_no_longer_wanted(ending, auto):
    auto.run("Combined", config=ELASTIC)
    if ending == "no longer selected":
        auto.rerun(resourceSelectors=[auto.selector("StatefulSet")])
    else:
        name = auto.recommendations()["web"]["metadata"]["name"]
        auto.cluster.patch("Recommendation", name, auto.namespace, {"spec": {"adoptionType": "Status"}})
        auto.rerun()

    assert kept(auto) == {VPA: [], EHPA: []}
