"""A lack of room holds only the change that causes it, and only where no node will come."""

import json
import time

import pytest

from localcluster import Cluster, MiB, deploy, objects, statuses
from tests.integration.support import advise, condition, notes, services, sizewright
from tests.unit.assess.scheduling_objects import node


@pytest.fixture(scope="module")
def cluster(needs_servers):
    """One of its own, since nodes would show in every other test's advice."""
    with Cluster() as running:
        running.install()
        yield running


@pytest.fixture
def with_node(cluster, namespace):
    def add(**labels):
        cluster.create(node("only", allocatable={"memory": "2Gi"}, labels=labels))
        # Admission taints a new node as not ready.
        cluster.patch("Node", "only", None, {"spec": {"taints": []}})

    yield add
    cluster.request("DELETE", "/api/v1/nodes")
    cluster.request("DELETE", f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0")


def kill(cluster, pod):
    name, [running] = pod["metadata"]["name"], pod["status"]["containerStatuses"]
    status = {"containerStatuses": [statuses.after_oom_kill(name, running, time.time() - 600)]}
    cluster.patch("Pod", name, pod["metadata"]["namespace"], {"status": status}, subresource="status")


@pytest.mark.parametrize(
    ("labels", "config", "is_safe"),
    [({}, {}, False), ({"karpenter.sh/nodepool": "general"}, {}, True), ({}, {"nodes-on-demand": True}, True)],
)
def test_a_fix_may_need_a_node_where_nodes_come(labels, config, is_safe, with_node, cluster, prometheus, namespace):
    with_node(**labels)
    app = objects.container(memory="1Gi", limits={"memory": "1Gi"})
    pod = deploy(cluster, prometheus, namespace, "web", containers=[app], memory=900 * MiB, days=4).pods[0]
    kill(cluster, pod)

    status = advise(services(cluster, prometheus), namespace, config=config)["web"]

    assert condition(status, "Schedulable")["reason"] == "NeedsAnotherNode"
    assert condition(status, "SafeToApply")["status"] == str(is_safe)


def test_a_cut_is_not_held_by_a_pool_that_rests_at_zero(with_node, cluster, prometheus, namespace):
    with_node()
    deploy(cluster, prometheus, namespace, "web", pod_spec={"nodeSelector": {"pool": "batch"}}, days=4)

    status = advise(services(cluster, prometheus), namespace)["web"]

    assert condition(status, "Schedulable")["reason"] == "NoEligibleNode"
    assert condition(status, "SafeToApply")["status"] == "True"
    assert "no more room" in notes(status)["RoomNotNeeded"]


@pytest.mark.parametrize(
    ("config", "killed", "held"), [({}, None, "web"), ({}, "web", "api"), ({"nodes-on-demand": True}, None, None)]
)
def test_raises_share_the_room_of_fixed_nodes(config, killed, held, with_node, cluster, prometheus, namespace):
    with_node()
    for name, request, usage in (("api", "256Mi", 800), ("cut", "512Mi", 100), ("web", "256Mi", 800)):
        app = objects.container(memory=request, limits={"memory": "900Mi"})
        [pod] = deploy(
            cluster, prometheus, namespace, name, containers=[app], replicas=1, memory=usage * MiB, days=4
        ).pods
        cluster.bind(pod, "only")
        if name == killed:
            kill(cluster, pod)

    advice = advise(services(cluster, prometheus), namespace, config=config)

    assert {name: condition(one, "SafeToApply")["status"] for name, one in advice.items()} == {
        name: str(name != held) for name in ("api", "cut", "web")
    }
    assert not held or "not beside the raises" in condition(advice[held], "Schedulable")["message"]


def test_the_namespaces_of_one_command_share_the_room(with_node, cluster, prometheus, namespace):
    with_node()
    cluster.create(objects.namespace(other := f"{namespace}-b"))
    for own in (namespace, other):
        app = objects.container(memory="256Mi")
        deploy(cluster, prometheus, own, "web", containers=[app], replicas=1, memory=1100 * MiB, days=4)

    flags = ("--kubeconfig", cluster.kubeconfig, "--prometheus-url", prometheus.url, "-o", "json")
    items = json.loads(sizewright("recommend", "-n", namespace, "-n", other, *flags).stdout)["items"]

    assert [condition(one["status"], "Schedulable")["status"] for one in items] == ["True", "False"]
