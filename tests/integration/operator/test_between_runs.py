"""What carries over from one run to the next, and what a run does only once."""

import time
from dataclasses import replace
from functools import partial

import pytest

from localcluster import DAY, Cluster, MiB, objects
from localcluster.statuses import timestamp
from sizewright.api.recommendation import AdoptionType
from sizewright.kube.cluster_pods import ClusterPods
from tests.integration import support

DAILY = {"completionStrategyType": "Periodical", "periodSeconds": DAY}


def set_status(site, pod, status):
    site.cluster.patch("Pod", pod, site.namespace, {"status": status}, subresource="status")


def memory(site):
    return support.amounts(site.advice())["memory"] // MiB


@pytest.fixture
def killed(site):
    """Advice after a kill at 1Gi, of which the pods no longer show a sign."""
    pods = site.deploy("web", memory=400 * MiB, containers=[objects.container(limits={"memory": "1Gi"})]).pods
    name, [report] = pods[0]["metadata"]["name"], pods[0]["status"]["containerStatuses"]
    ending = {"exitCode": 137, "reason": "OOMKilled", "finishedAt": timestamp(time.time() - 3600)}
    set_status(site, name, {"containerStatuses": [{**report, "lastState": {"terminated": ending}}]})
    site.run("Combined")
    set_status(site, name, {"containerStatuses": [report]})
    return pods


@pytest.mark.parametrize("trouble", ["PodsUnavailable", "TooFewReplicas"])
def test_advice_goes_stale_and_returns(site, killed, trouble):
    def make(well):
        if trouble == "TooFewReplicas":
            site.cluster.patch("Deployment", "web", site.namespace, {"spec": {"replicas": 2 * well}})
            return
        for pod in killed:
            set_status(site, pod["metadata"]["name"], {"conditions": pod["status"]["conditions"] if well else None})

    make(well=False)
    site.rerun()
    assert (site.state(site.advice(), "Stale"), memory(site)) == (("True", trouble), 1229)

    make(well=True)
    site.rerun()
    assert (site.state(site.advice(), "Stale"), memory(site)) == (("False", "UpToDate"), 1229)


def test_a_kill_outlives_an_edit_of_the_type(site, killed):
    site.rerun(type="Resource")

    assert (site.recommendations()["web"]["spec"]["type"], memory(site)) == ("Resource", 1229)


def test_only_the_faulty_selector_is_tried_again(site):
    site.deploy("web")
    first = site.run("Resource", site.selector(name="web"), site.selector(name="wbe"), completionStrategy=DAILY)
    queries = site.services.prom.requests.total()

    for _ in range(3):
        site.advance(400)
        later = site.reconcile()

    assert (later["consecutiveFailures"], site.state(later)) == (4, ("False", "TargetNotFound"))
    assert (later["lastUpdateTime"], later["counts"]) == (first["lastUpdateTime"], first["counts"])
    assert site.services.prom.requests.total() == queries

    site.advance(DAY)
    assert site.reconcile()["lastUpdateTime"] > first["lastUpdateTime"]

    site.deploy("wbe")
    site.advance(400)
    mended = site.reconcile()
    assert (site.state(mended), mended["counts"]["total"]) == (("True", "AnalyticsReady"), 2)
    assert "retrySelectors" not in mended


def test_each_kind_is_listed_once(site):
    support.schemaless_crd(site.cluster, "autoscaling.k8s.io/v1", "VerticalPodAutoscaler")
    site.settings = replace(site.settings, adoption_type=AdoptionType.AUTO)
    site.deploy("web")
    site.cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": site.namespace}})
    since = site.cluster.audit.mark()
    try:
        site.run("Resource", site.selector(), site.selector(name="web"))
    finally:
        site.cluster.delete("Node", site.namespace)

    counts = site.cluster.audit.counts(Cluster.OPERATOR_USER, since=since)
    lists = {resource: count for (verb, resource), count in counts.items() if verb == "list"}
    assert {"nodes", "pods", "deployments", "poddisruptionbudgets", "verticalpodautoscalers"} <= lists.keys()
    # A workload without a record may be known to another rule, here or in the system namespace.
    assert lists.pop("recommendations") == 3
    assert set(lists.values()) == {1}


def test_a_rule_of_one_namespace_lists_the_pods_of_the_cluster_only_once(site):
    site.deploy("web")
    size = {"cpu": "1", "memory": "4Gi", "pods": "110"}
    metadata, status = {"name": site.namespace}, {"capacity": size, "allocatable": size}
    site.cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
    try:
        site.cluster.patch("Node", site.namespace, None, {"spec": {"taints": None}})
        site.services = replace(site.services, cluster_pods=ClusterPods(site.services.kube))
        site.run("Resource")
        assert site.state(site.advice(), "Schedulable") == ("True", "Fits")

        spec = {"nodeName": site.namespace, "containers": [objects.container(cpu="1")]}
        site.cluster.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "hog", "namespace": site.namespace}, "spec": spec}
        )
        mark = site.cluster.audit.mark()
        site.rerun()

        assert site.state(site.advice(), "Schedulable")[0] == "False"
        asked = partial(site.cluster.audit.counts, Cluster.OPERATOR_USER, since=mark)
        assert asked()["list", "pods"] == asked(namespace=site.namespace)["list", "pods"] == 1
    finally:
        site.cluster.delete("Node", site.namespace)
