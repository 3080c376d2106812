"""Advice to delete something comes only with evidence, and never for what a workload will want again."""

import time

import pytest

from localcluster import objects, series
from localcluster.series import DAY, HOUR
from tests.integration.support import sizewright

ANY = {"any": True}


@pytest.fixture
def add(site):
    """Creates an object that is in no namespace, and removes it after the test."""
    made = []

    def create(kind, name, **fields):
        metadata = {
            "name": f"{site.namespace}-{name}",
            "labels": {"test": site.namespace},
            **fields.pop("metadata", {}),
        }
        made.append((kind, site.cluster.create({"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields})))
        return metadata["name"]

    yield create
    for kind, stored in made:
        site.cluster.delete(kind, stored["metadata"]["name"])


def run(site, type_, kind, **config):
    """The reason of the condition Idle, by the last part of each target's name."""
    selectors = [{"kind": kind, "labelSelector": {"matchLabels": {"test": site.namespace}}}]
    spec = {"resourceSelectors": selectors, "recommenders": [{"name": type_, "config": config}]}
    assert site.state(site.run_rule(namespaceSelector=ANY, **spec)) == ("True", "AnalyticsReady")
    found = {name.removeprefix(f"{site.namespace}-"): one["status"] for name, one in site.of_rule(type_).items()}
    assert all((one["action"] == "Delete") == (site.state(one, "Idle")[0] == "True") for one in found.values())
    return {name: site.state(one, "Idle")[1] for name, one in found.items()}


def recorded(site, metric, days_ago, until_days_ago=0, value=1, **labels):
    window = time.time() - days_ago * DAY, time.time() - until_days_ago * DAY
    site.prometheus.write([series.gauge(metric, labels, *window, value, interval=300)])


def volume(site, add, claim):
    size, mode = {"storage": "1Gi"}, ["ReadWriteOnce"]
    spec = {"accessModes": mode, "resources": {"requests": size}}
    metadata = {"name": claim, "namespace": site.namespace}
    site.cluster.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})
    spec = {"accessModes": mode, "capacity": size, "hostPath": {"path": "/data"}, "claimRef": metadata}
    add("PersistentVolume", claim, spec=spec, status={"phase": "Bound"})
    recorded(site, "kube_persistentvolumeclaim_info", 9, namespace=site.namespace, persistentvolumeclaim=claim)


def test_a_volume_is_idle_only_if_nothing_used_it_or_waits_for_it(site, add, tmp_path):
    for claim in ("forgotten", "weekly", "data-db-2", "reports"):
        volume(site, add, claim)
    mounts, weekly = "kube_pod_spec_volumes_persistentvolumeclaims_info", {"persistentvolumeclaim": "weekly"}
    recorded(site, mounts, 9, namespace="elsewhere", pod=site.namespace, persistentvolumeclaim="busy")
    recorded(site, mounts, 3.1, 3, namespace=site.namespace, pod="job", **weekly)
    db = objects.stateful_set(site.namespace, "db", replicas=0)
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    db["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": spec}]
    mount = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "reports"}}]}
    site.cluster.create_all([db, objects.cron_job(site.namespace, "report", pod_spec=mount)])

    assert run(site, "Volume", "PersistentVolume") == {
        "forgotten": "Idle",
        "weekly": "NotIdleLongEnough",
        "data-db-2": "InUse",
        "reports": "InUse",
    }
    stored = site.of_rule("Volume")[f"{site.namespace}-forgotten"]
    assert stored["metadata"]["namespace"] == "crane-system"
    assert "no pod mounts its claim" in stored["status"]["description"]
    assert site.state(stored["status"], "SafeToApply") == ("False", "NeedsAPerson")
    sizewright("export", "-A", "--include-unsafe", "--kubeconfig", site.cluster.kubeconfig, "--to", tmp_path)
    assert not [path for path in tmp_path.iterdir() if "forgotten" in path.read_text()]


def service(site, name, type_="LoadBalancer"):
    metadata = {"name": name, "namespace": site.namespace, "labels": {"test": site.namespace}}
    spec = {"type": type_, "selector": {"app": name}, "ports": [{"port": 80}]}
    site.cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})


def test_without_history_a_service_is_idle_once_the_runs_have_seen_it_so(site):
    service(site, "orphan"), service(site, "resting"), service(site, "internal", "ClusterIP")
    site.cluster.create(objects.deployment(site.namespace, "resting", replicas=0))
    kept = {"resting": "InUse", "internal": "InUse"}
    assert run(site, "Service", "Service") == {"orphan": "NotIdleLongEnough", **kept}
    site.advance(7 * DAY + HOUR)
    assert run(site, "Service", "Service") == {"orphan": "Idle", **kept}

    metadata = {"name": "orphan", "namespace": site.namespace, "labels": {"kubernetes.io/service-name": "orphan"}}
    endpoints = {"addressType": "IPv4", "endpoints": [{"addresses": ["10.0.0.1"], "conditions": {"ready": False}}]}
    site.cluster.create(
        {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata, **endpoints}
    )
    assert run(site, "Service", "Service")["orphan"] == "InUse"


def test_a_failed_run_takes_the_advice_to_delete_back(site, unreachable):
    service(site, "orphan")
    assert run(site, "Service", "Service", **{"idle-length": "0"}) == {"orphan": "Idle"}
    site.use(unreachable)
    site.run_rule()
    status = site.of_rule("Service")["orphan"]["status"]
    assert (status["action"], site.state(status)) == ("None", ("False", "PrometheusUnreachable"))
    assert status["memory"]["idle"]


def test_a_node_is_idle_only_if_it_can_be_drained(site, add):
    size = {"cpu": "4", "memory": "16Gi", "pods": "110"}
    for name in ("empty", "light", "bare", "nightly"):
        node = add("Node", name, status={"capacity": size, "allocatable": size})
        site.cluster.patch("Node", node, None, {"spec": {"taints": None}})
        recorded(site, "kube_pod_info", 9, node=node, created_by_kind="DaemonSet")
    recorded(site, "kube_pod_info", 0.6, 0.5, node=f"{site.namespace}-nightly", created_by_kind="Job")
    light = {"node": f"{site.namespace}-light"}
    site.deploy("web", replicas=1, days=8, pod_spec={"nodeName": light["node"]}, cpu=0.2, series_labels=light)
    spec = {"nodeName": f"{site.namespace}-bare", "containers": [objects.container()]}
    site.cluster.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare", "namespace": site.namespace}, "spec": spec}
    )

    usual = {"empty": "Idle", "light": "InUse", "bare": "InUse", "nightly": "NotIdleLongEnough"}
    assert run(site, "IdleNode", "Node") == usual
    assert run(site, "IdleNode", "Node", **{"cpu-usage-utilization": "0.01"}) == usual
    assert run(site, "IdleNode", "Node", **{"cpu-usage-utilization": "0.1"}) == usual | {"light": "Idle"}
