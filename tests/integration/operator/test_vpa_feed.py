"""Sizewright as a VPA's custom recommender. VPA's updater does not run here, so the tests replace pods for it."""

import pytest

from localcluster import objects
from localcluster.life import Life
from localcluster.series import DAY, HOUR, GiB, MiB
from sizewright.base.units import parse_amounts
from sizewright.controller.change_watcher import ChangeWatcher
from sizewright.controller.inventory import Inventory
from tests.integration.support import amounts, hpa, notes, schemaless_crd

VPA = "VerticalPodAutoscaler"
USAGE = {"cpu": 0.2, "memory": 900 * MiB}


@pytest.fixture
def life(site):
    schemaless_crd(site.cluster, "autoscaling.k8s.io/v1", VPA)
    deployment = objects.deployment(
        site.namespace, "web", replicas=2, containers=[objects.container("app", "2", "8Gi")]
    )
    life = Life(site.cluster, site.prometheus, site.cluster.create(deployment))
    site.advance(-3 * DAY)
    life.roll_out(site.clock() - 8 * DAY)
    life.live(site.clock(), **USAGE)
    return life


def create_vpa(site, recommender="sizewright", **policy):
    spec = {
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "recommenders": [{"name": recommender}],
        "updatePolicy": {"updateMode": "InPlaceOrRecreate"},
        "resourcePolicy": {"containerPolicies": [{"containerName": "*", **policy}]},
    }
    metadata = {"name": "web", "namespace": site.namespace}
    site.cluster.create({"apiVersion": "autoscaling.k8s.io/v1", "kind": VPA, "metadata": metadata, "spec": spec})


def fed(site, field="target"):
    status = site.cluster.get(VPA, "web", site.namespace).get("status", {})
    containers = status.get("recommendation", {}).get("containerRecommendations")
    return containers and containers[0][field]


def later(site, life, seconds):
    site.advance(seconds)
    life.live(site.clock(), **USAGE)
    site.rerun()
    return site.advice()


def test_it_is_fed_the_advice_and_after_a_regression_the_earlier_values(site, life):
    create_vpa(site)
    site.run("Resource")
    first = fed(site)
    assert parse_amounts(first) == amounts(site.advice())
    assert site.state(site.advice(), "FeedsVpa") == ("True", "Fed")
    lower, upper = (parse_amounts(fed(site, bound)) for bound in ("lowerBound", "upperBound"))
    assert all(lower[one] <= amount <= upper[one] for one, amount in parse_amounts(first).items())

    life.roll_out(site.clock(), admitted={"requests": first})
    advice = later(site, life, DAY)
    assert advice["applied"]["from"] == {"app.requests.cpu": "2", "app.requests.memory": "8Gi"}
    assert fed(site) == first
    assert advice["evidence"]["saving"]["monthly"] == 0
    assert advice["realised"]["total"] > 0

    life.kill(site.clock() + HOUR)
    assert site.state(later(site, life, 2 * HOUR), "Regressed") == ("True", "OOMKills")
    assert parse_amounts(fed(site)) == parse_amounts(fed(site, "lowerBound")) == {"cpu": 2000, "memory": 8 * GiB}


def test_it_stays_within_the_policies_and_off_what_an_hpa_scales_on(site, life):
    create_vpa(site, minAllowed={"memory": "2Gi"})
    site.cluster.create(hpa(site.namespace, "web", cpu=60))
    site.run("Resource")
    assert fed(site) == {"memory": "2Gi"}


def test_advice_that_is_not_safe_is_not_fed(site, life):
    create_vpa(site)
    site.run("Resource", config={"mem-max": "100Mi"})
    assert site.state(site.advice(), "FeedsVpa") == ("False", "NotSafe")
    assert not fed(site)


def test_the_vpa_of_another_recommender_is_not_touched(site, life):
    create_vpa(site, "default")
    version = site.cluster.get(VPA, "web", site.namespace)["metadata"]["resourceVersion"]
    site.run("Resource")
    assert site.cluster.get(VPA, "web", site.namespace)["metadata"]["resourceVersion"] == version


def test_two_analytics_do_not_take_turns(site, life):
    create_vpa(site)
    site.run("Resource")
    first = fed(site)
    site.run("Resource", name="other", config={"cpu-request-margin-fraction": "1"})
    assert fed(site) == first
    assert site.state(site.advice(name="other"), "FeedsVpa") == ("False", "FedByAnother")


def test_advice_above_a_limit_that_the_vpa_may_not_move_names_that_limit(site, life):
    life.set_resources({"requests": {"cpu": "2", "memory": "1Gi"}, "limits": {"memory": "1Gi"}})
    life.roll_out(site.clock())
    life.kill(site.clock())
    create_vpa(site, controlledValues="RequestsOnly")
    site.run("Resource")
    advice = site.advice()
    assert fed(site)["memory"] == "1Gi"
    assert site.state(advice, "FeedsVpa") == ("False", "HeldByLimit")
    assert "raise app.limits.memory to" in site.message(advice, "FeedsVpa")
    assert '"resources":{"limits":{"memory":"1229Mi"}}' in advice["recommendedInfo"]

    life.set_resources({"requests": {"cpu": "2", "memory": "1Gi"}, "limits": {"memory": "2Gi"}})
    life.roll_out(site.clock(), admitted={"requests": fed(site), "limits": {"memory": "2Gi"}})
    assert site.state(later(site, life, HOUR), "FeedsVpa") == ("True", "Fed")
    assert parse_amounts(fed(site))["memory"] > GiB


def test_a_cut_that_a_policy_has_bounded_is_followed_like_any_other(site, life):
    create_vpa(site, minAllowed={"memory": "2Gi"})
    site.run("Resource")
    life.roll_out(site.clock(), admitted={"requests": fed(site)})
    life.kill(site.clock() + HOUR)
    assert site.state(later(site, life, 2 * HOUR), "Regressed") == ("True", "OOMKills")
    assert fed(site)["memory"] == "8Gi"


def test_a_takeover_keeps_the_earlier_recommendation_until_ours_is_safe(site, life):
    create_vpa(site)
    theirs = {"containerRecommendations": [{"containerName": "app", "target": {"cpu": "300m", "memory": "12Gi"}}]}
    site.cluster.patch(VPA, "web", site.namespace, {"status": {"recommendation": theirs}}, subresource="status")
    site.run("Resource", config={"mem-max": "100Mi"})
    stored = site.cluster.get(VPA, "web", site.namespace)

    assert stored["status"]["recommendation"] == theirs
    assert stored["status"]["observedGeneration"] == stored["metadata"]["generation"]


@pytest.mark.parametrize("update", [{"updateMode": "Initial"}, {"minReplicas": 3}])
def test_a_way_back_that_the_updater_will_not_take_names_the_restart(update, site, life):
    create_vpa(site)
    site.cluster.patch(VPA, "web", site.namespace, {"spec": {"updatePolicy": update}})
    site.run("Resource")
    life.roll_out(site.clock(), admitted={"requests": fed(site)})
    life.kill(site.clock() + HOUR)
    advice = later(site, life, 2 * HOUR)

    assert site.state(advice, "FeedsVpa") == ("True", "NeedsRestart")
    assert f"kubectl rollout restart deployment/web -n {site.namespace}" in site.message(advice, "FeedsVpa")


def test_a_bound_under_the_usage_is_judged_and_not_fed(site, life):
    create_vpa(site, maxAllowed={"memory": "500Mi"})
    site.run("Resource")

    assert site.state(site.advice(), "SafeToApply") == ("False", "CapUnderNeed")
    assert not fed(site)


@pytest.mark.parametrize(("config", "is_cut"), [({}, False), ({"qos": "may-change"}, True)])
def test_a_guaranteed_pod_does_not_come_back_burstable_unasked(config, is_cut, site, life):
    size = {"cpu": "1500m", "memory": "8Gi"}
    life.set_resources({"requests": size, "limits": size})
    life.roll_out(site.clock())
    life.live(site.advance(2 * DAY) or site.clock(), **USAGE)
    create_vpa(site, controlledValues="RequestsOnly")
    site.run("Resource", config=config)

    assert (fed(site) != size, "QosChange" in notes(site.advice())) == (is_cut, is_cut)


def test_a_vpa_that_is_turned_off_has_reverted_nothing(site, life):
    create_vpa(site)
    site.run("Resource")
    life.roll_out(site.clock(), admitted={"requests": fed(site)})
    later(site, life, HOUR)
    site.cluster.patch(VPA, "web", site.namespace, {"spec": {"updatePolicy": {"updateMode": "Off"}}})
    assert site.state(later(site, life, HOUR), "Regressed") == ("False", "Watching")

    life.kill(site.clock() + 60)

    assert site.state(later(site, life, HOUR), "Regressed") == ("True", "OOMKills")


def test_a_boost_is_not_taken_for_the_request(site, life):
    create_vpa(site)
    site.run("Resource")
    first = fed(site)
    life.roll_out(site.clock(), admitted={"requests": first | {"cpu": "4"}})
    site.cluster.kubectl("annotate", "pods", "--all", "-n", site.namespace, "vpaCpuStartupBoost/app={}")

    assert later(site, life, 60)["evidence"]["containers"][0]["requests"] == first


def test_a_vpa_that_nobody_feeds_any_more_says_so(site, life):
    create_vpa(site)
    site.run("Resource")
    first = fed(site)
    watcher = ChangeWatcher(site.services, site.namespace, Inventory(), list, print, site.clock)

    def state():
        watcher.look()
        return site.state(site.cluster.get(VPA, "web", site.namespace)["status"], "RecommendationProvided")

    assert state() == ("True", "Fed")
    site.cluster.kubectl("annotate", "deploy/web", "-n", site.namespace, "analysis.crane.io/ignore=true")
    site.rerun()

    assert (state(), fed(site)) == (("True", "NotKeptUp"), first)
