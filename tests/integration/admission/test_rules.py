"""Each rule of a namespace, on its own."""

import pytest

from localcluster import GiB, deploy, objects, wait_for
from tests.integration.support import NO_MARGIN, advise, amounts, condition, hpa, notes, schemaless_crd, services

ANY_LOAD = {"min-cpu-usage-threshold": 0}


@pytest.fixture
def add(cluster, namespace):
    def create(kind, spec, api_version="v1"):
        metadata = {"name": "rules", "namespace": namespace}
        created = cluster.create({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
        if kind == "ResourceQuota":
            wait_for(lambda: cluster.get(kind, "rules", namespace)["status"].get("used"), what="the quota's usage")
        return created

    return create


@pytest.fixture
def web(cluster, prometheus, namespace):
    return lambda *containers, name="web", **options: deploy(
        cluster, prometheus, namespace, name, containers=containers, days=0.2, **options
    )


def verdict(status):
    admissible = condition(status, "Admissible")
    return admissible["status"], admissible["reason"]


def test_a_ratio_raises_the_request(add, web, through, namespace):
    web(objects.container(cpu="500m", limits={"cpu": "1"}), cpu=0.05)
    add("LimitRange", {"limits": [{"type": "Container", "maxLimitRequestRatio": {"cpu": "4"}}]})

    status = advise(through, namespace, config=NO_MARGIN)["web"]

    assert [amounts(status, field=field)["cpu"] for field in ("target", "limits", "uncappedTarget")] == [250, 1000, 50]
    assert verdict(status) == ("True", "Adjusted")
    assert status["evidence"]["containers"][0]["cpu"]["rule"] == "LimitRange rules maxLimitRequestRatio"


def test_a_max_under_the_memory_peak_must_change(add, web, through, namespace):
    web(memory=2 * GiB)
    add("LimitRange", {"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]})

    status = advise(through, namespace)["web"]

    assert verdict(status) == ("False", "LimitRange")
    assert "memory max of 1Gi" in condition(status, "Admissible")["message"]
    assert amounts(status, field="limits")["memory"] >= 2 * GiB


@pytest.mark.parametrize(("replicas", "fits"), [(5, True), (6, False)])
def test_a_rollout_needs_room_in_the_quota(replicas, fits, add, web, cluster, through, namespace):
    web(objects.container(cpu="1"), cpu=0.1)
    web(objects.container(cpu="2"), name="others")
    strategy = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    cluster.patch("Deployment", "web", namespace, {"spec": {"strategy": strategy}})
    add("ResourceQuota", {"hard": {"requests.cpu": "10"}})

    status = advise(through, namespace, "Replicas", target="web", config={"default-min-replicas": replicas})["web"]

    assert status["proposal"]["replicas"] == replicas
    assert verdict(status) == (("True", "Admissible") if fits else ("False", "QuotaExceeded"))


@pytest.mark.parametrize(
    ("scope", "applies"),
    [
        ({}, True),
        ({"scopes": ["Terminating"]}, False),
        ({"scopes": ["BestEffort"]}, False),
        (
            {
                "scopeSelector": {
                    "matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]
                }
            },
            False,
        ),
        (
            {
                "scopeSelector": {
                    "matchExpressions": [{"scopeName": "PriorityClass", "operator": "NotIn", "values": ["high"]}]
                }
            },
            True,
        ),
    ],
)
def test_max_replicas_is_reported_not_lowered(scope, applies, add, web, through, namespace):
    web(cpu=0.3)
    add("ResourceQuota", {"hard": {"pods": "20"}, **scope})

    status = advise(through, namespace, "HPA", config={**ANY_LOAD, "fluctuation-threshold": 0})["web"]

    assert status["proposal"]["effectiveHPA"]["maxReplicas"] == 24
    assert ("24 pods (maxReplicas) and a rollout surge of 6" in condition(status, "Admissible")["message"]) is applies


def test_proposals_are_checked_together(add, web, through, namespace):
    for name, cpu in (("a", 1), ("b", 1), ("shrinking", 0.05)):
        web(name=name, cpu=cpu)
    add("ResourceQuota", {"hard": {"cpu": "4"}})

    statuses = advise(through, namespace, config=NO_MARGIN)

    assert [verdict(status)[0] for status in statuses.values()] == ["False", "False", "True"]
    assert "together need 5100m" in condition(statuses["a"], "Admissible")["message"]


@pytest.mark.parametrize(("present", "proposed"), [("4", 3000), ("3500m", 2400)])
def test_guaranteed_stays_guaranteed_and_resizes_in_place(present, proposed, web, cluster, through, namespace):
    container = objects.container(cpu=present, memory="1Gi", limits={"cpu": present, "memory": "1Gi"})
    [pod, _] = web(container, cpu=1.2).pod_names

    status = advise(through, namespace, config=NO_MARGIN)["web"]
    resize = status["evidence"]["resize"]
    running = cluster.get("Pod", pod, namespace)["status"]["containerStatuses"]
    reported = {"status": {"containerStatuses": [one | {"resources": container["resources"]} for one in running]}}
    cluster.patch("Pod", pod, namespace, reported, subresource="status")
    cluster.kubectl("patch", "pod", pod, "-n", namespace, "--subresource=resize", "-p", resize["patch"])

    assert amounts(status) == amounts(status, field="limits") == {"cpu": proposed, "memory": GiB}
    assert resize["inPlace"]
    assert cluster.get("Pod", pod, namespace)["spec"]["containers"][0]["resources"]["limits"]["cpu"] != present


def test_what_needs_a_restart(web, through, namespace):
    web(objects.container(cpu=None, memory=None), name="besteffort")
    web(objects.container() | {"resizePolicy": [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]})

    statuses = advise(through, namespace)

    assert [status["evidence"]["resize"]["inPlace"] for status in statuses.values()] == [False, False]
    assert notes(statuses["besteffort"])["QosChange"] == "its pods go from BestEffort to Burstable"
    assert "restarts app" in statuses["web"]["evidence"]["resize"]["message"]


@pytest.mark.parametrize(
    ("budget", "replicas", "reason"),
    [
        ({"minAvailable": 3}, 4, "Adjusted"),
        ({"minAvailable": "80%"}, 5, "Adjusted"),
        ({"maxUnavailable": "1%"}, 2, "Admissible"),
        ({"minAvailable": "100%"}, 2, "DisruptionBudget"),
        ({"maxUnavailable": 0}, 2, "DisruptionBudget"),
    ],
)
def test_a_disruption_stays_possible(budget, replicas, reason, add, web, through, namespace):
    web(cpu=0.01)
    add("PodDisruptionBudget", {"selector": {"matchLabels": {"app": "web"}}, **budget}, "policy/v1")

    status = advise(through, namespace, "Replicas", config={**ANY_LOAD, "fluctuation-threshold": 0})["web"]

    assert (status["proposal"]["replicas"], status["proposal"]["effectiveHPA"]["minReplicas"]) == (replicas, replicas)
    assert verdict(status)[1] == reason


@pytest.mark.parametrize(("mode", "reason"), [("Off", "Admissible"), ("Recreate", "VpaConflict")])
def test_hpa_and_vpa_do_not_share_a_resource(mode, reason, add, web, cluster, through, namespace):
    schemaless_crd(cluster, "autoscaling.k8s.io/v1", "VerticalPodAutoscaler")
    web()
    cluster.create(hpa(namespace, "web", cpu=80))
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    add("VerticalPodAutoscaler", {"targetRef": target, "updatePolicy": {"updateMode": mode}}, "autoscaling.k8s.io/v1")

    status = advise(through, namespace)["web"]
    [policy] = status["proposal"]["verticalPodAutoscaler"]["resourcePolicy"]["containerPolicies"]

    assert policy["controlledResources"] == list(policy["minAllowed"]) == ["memory"]
    assert verdict(status)[1] == reason


def test_without_permission_the_checks_are_unknown(web, cluster, prometheus, namespace):
    web()
    cluster.kubectl("create", "serviceaccount", "tenant", "-n", namespace)
    cluster.kubectl("create", "role", "tenant", "-n", namespace, "--verb=list", "--resource=pods,deployments,hpa")
    cluster.kubectl(
        "create", "rolebinding", "tenant", "-n", namespace, "--role=tenant", f"--serviceaccount={namespace}:tenant"
    )

    status = advise(
        services(cluster, prometheus, kubeconfig=cluster.service_account_kubeconfig(namespace, "tenant")), namespace
    )["web"]

    assert condition(status, "Ready")["status"] == "True"
    assert verdict(status) == ("Unknown", "Forbidden")
    assert (condition(status, "Schedulable")["status"], condition(status, "Schedulable")["reason"]) == (
        "Unknown",
        "Forbidden",
    )
