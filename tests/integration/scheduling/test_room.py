"""A lack of room holds only the change that causes it, and only where no node will come."""

import time

import pytest

from localcluster import Cluster, MiB, deploy, objects, statuses
from tests.integration.support import advise, condition, notes, services
from tests.unit.assess.scheduling_objects import node


@pytest.fixture(scope="module")
def cluster(needs_servers):
    """One of its own, since nodes would show in every other test's advice."""
    with Cluster() as running:
        running.install()
        yield running


@pytest.fixture
def with_node(cluster):
    def add(**labels):
        cluster.create(node("only", allocatable={"memory": "2Gi"}, labels=labels))
        # Admission taints a new node as not ready.
        cluster.patch("Node", "only", None, {"spec": {"taints": []}})

    yield add
    cluster.request("DELETE", "/api/v1/nodes")


@pytest.mark.parametrize(
    ("labels", "config", "is_safe"),
    [({}, {}, False), ({"karpenter.sh/nodepool": "general"}, {}, True), ({}, {"nodes-on-demand": True}, True)],
)
def test_a_fix_may_need_a_node_where_nodes_come(labels, config, is_safe, with_node, cluster, prometheus, namespace):
    with_node(**labels)
    app = objects.container(memory="1Gi", limits={"memory": "1Gi"})
    pod = deploy(cluster, prometheus, namespace, "web", containers=[app], memory=900 * MiB, days=4).pods[0]
    name, [running] = pod["metadata"]["name"], pod["status"]["containerStatuses"]
    killed = statuses.after_oom_kill(name, running, time.time() - 600)
    cluster.patch("Pod", name, namespace, {"status": {"containerStatuses": [killed]}}, subresource="status")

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
