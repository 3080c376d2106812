"""Advice from the series and the pods that a real kubelet gave."""

import pytest

from localcluster import MiB, Prometheus, Series
from localcluster.node.workloads import SHORT_HISTORY_KEYS
from tests import likeness
from tests.integration.support import advise, amounts, notes


@pytest.fixture
def advice(cluster, prometheus, through, namespace):
    recording, uids = likeness.saved_recording(), {}
    for recorded in recording["objects"]:
        old = recorded["metadata"]
        owners = [owner | {"uid": uids[owner["uid"]]} for owner in old.get("ownerReferences", ())]
        metadata = {"name": old["name"], "namespace": namespace, "labels": old.get("labels")}
        created = cluster.create(recorded | {"metadata": metadata | {"ownerReferences": owners}})
        uids[old["uid"]] = created["metadata"]["uid"]
    prometheus.write(
        Series({**one.labels, "namespace": namespace}, one.timestamps, one.values)
        for one in likeness.real_series(recording)
    )
    return advise(through, namespace, now=recording["end"], config=SHORT_HISTORY_KEYS)


@pytest.fixture
def prometheus(needs_servers):
    """Of its own, since the recording is older than a store that holds today's samples would take."""
    with Prometheus() as running:
        yield running


def test_each_container_is_sized_from_its_own_cgroup_and_a_kill_is_seen(advice):
    app, proxy = (amounts(advice["web"], name, "uncappedTarget") for name in ("app", "proxy"))

    # They hold 80Mi and 40Mi, and the margin is 15%. The pod's own cgroup has their sum.
    assert 92 * MiB <= app["memory"] <= 95 * MiB
    assert 46 * MiB <= proxy["memory"] <= 49 * MiB
    assert 50 <= app["cpu"] <= 80
    assert "OOM-killed at 128Mi" in notes(advice["leaky"])["OOMKilled"]
    assert amounts(advice["leaky"], field="limits")["memory"] == 228 * MiB
