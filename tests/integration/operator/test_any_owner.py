"""Request advice for whatever owns pods, through chains of kinds that Sizewright has never heard of."""

import json
import time

import pytest

from localcluster import objects, series
from tests.integration.support import advise, amounts, condition, schemaless_crd

VERSION = "chains.example.com/v1"


@pytest.fixture
def queue(cluster, prometheus, namespace):
    """A Queue owns a Pool, which owns a PodSet, which owns the pods. Calling it adds one such branch."""
    for kind in ("Queue", "Pool", "PodSet"):
        schemaless_crd(cluster, VERSION, kind)

    def create(kind, name, owner=None):
        owners = (
            [{"apiVersion": VERSION, "kind": owner["kind"], **{k: owner["metadata"][k] for k in ("name", "uid")}}]
            if owner
            else []
        )
        metadata = {"name": name, "namespace": namespace, "ownerReferences": owners}
        return cluster.create({"apiVersion": VERSION, "kind": kind, "metadata": metadata, "spec": {}})

    top = create("Queue", "events")

    def branch(name, cpu):
        owner = create("PodSet", f"{name}-set", create("Pool", name, top))
        owner["spec"]["template"] = {
            "metadata": {"labels": {}},
            "spec": {"containers": [objects.container("app", "2")]},
        }
        for pod in cluster.create_all(objects.pods(owner, 2)):
            now = time.time()
            prometheus.write(
                series.usage(namespace, pod["metadata"]["name"], "app", now - 4 * series.DAY, now, cpu=cpu)
            )

    return branch


def test_the_top_of_a_chain_gets_advice_unless_its_pods_differ(queue, through, namespace):
    queue("brokers", 0.4)
    status = advise(through, namespace, kinds=[f"{VERSION}/Queue"])["events"]
    assert amounts(status)["cpu"] == pytest.approx(460, abs=2)
    assert condition(status, "SafeToApply")["status"] == "True"

    queue("voters", 0.01)
    status = advise(through, namespace, kinds=[f"{VERSION}/Queue"])["events"]
    assert condition(status, "SafeToApply")["reason"] == "MixedPods"


def test_pods_count_once_where_several_of_their_owners_are_selected(queue, site, through):
    queue("brokers", 0.4)
    site.deploy("web")
    kinds = [f"{VERSION}/Queue", f"{VERSION}/Pool", "apps/v1/ReplicaSet", "apps/v1/Deployment"]
    found = advise(through, site.namespace, kinds=kinds)
    assert {name for name, status in found.items() if status.get("proposal")} == {"brokers", "web"}
    assert "that of Pool brokers" in condition(found["events"], "Ready")["message"]


def test_recommend_finds_the_nearest_owners_or_names_them(queue, recommend, namespace):
    queue("brokers", 0.4)
    [item] = json.loads(recommend("-n", namespace, "-o", "json").stdout)["items"]
    assert (item["spec"]["targetRef"]["kind"], item["status"]["summary"][:7]) == ("PodSet", "app 460")

    assert f"kind PodSet ({VERSION}) owns are passed over" in recommend("-n", namespace, "-t", "Replicas").stderr
