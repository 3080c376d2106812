"""Advice to delete something comes only with evidence, and never for what a workload will want again."""

import time

import pytest

from localcluster import objects, series
from localcluster.series import DAY, HOUR
from localcluster.statuses import timestamp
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


def bare_volume(site, add, name, claim, phase, days_ago=9, metadata=None, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/data"}}
    spec["claimRef"] = claim and {"name": claim, "namespace": site.namespace}
    status = {"phase": phase, "lastPhaseTransitionTime": timestamp(time.time() - days_ago * DAY)}
    return add("PersistentVolume", name, spec=spec, status=status, metadata=metadata or {})


def volume(site, add, claim, days_ago=9, **metadata):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec["volumeName"] = bare_volume(site, add, claim, claim, "Bound", days_ago)
    metadata |= {"name": claim, "namespace": site.namespace}
    site.cluster.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})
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
    explained = sizewright("explain", f"pv/{site.namespace}-forgotten", "--kubeconfig", site.cluster.kubeconfig)
    assert "is idle" in explained.stdout
    sizewright("export", "-A", "--include-unsafe", "--kubeconfig", site.cluster.kubeconfig, "--to", tmp_path)
    assert not [path for path in tmp_path.iterdir() if "forgotten" in path.read_text()]


def pod(site, name, owner=None, **spec):
    owners = [{"apiVersion": "example.com/v1", "uid": "1", "controller": True, **owner}] if owner else []
    metadata = {"name": name, "namespace": site.namespace, "ownerReferences": owners}
    spec["containers"] = [objects.container()]
    site.cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


def test_a_volume_is_judged_by_its_own_past_and_not_by_the_name_of_its_claim(site, add):
    mounts = "kube_pod_spec_volumes_persistentvolumeclaims_info"
    for claim in ("data-kafka-0", "data-kafka-3"):
        volume(site, add, claim)
    pod(site, "kafka-0", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data-kafka-0"}}])
    recorded(site, mounts, 9, namespace=site.namespace, pod="kafka-0", persistentvolumeclaim="data-kafka-0")
    volume(site, add, "restored", days_ago=0.1)
    volume(site, add, "archive", annotations={"analysis.crane.io/ignore": "true"})
    bare_volume(site, add, "replaced", "data-kafka-0", "Released")
    bare_volume(site, add, "reserved", "future", "Available")
    owner = {"apiVersion": "example.com/v1", "kind": "DiskPool", "name": "fast", "uid": "1"}
    bare_volume(site, add, "pooled", None, "Available", metadata={"ownerReferences": [owner]})

    assert run(site, "Volume", "PersistentVolume") == {
        **dict.fromkeys(("data-kafka-0", "data-kafka-3", "archive", "pooled"), "InUse"),
        "restored": "NotIdleLongEnough",
        "replaced": "Idle",
        "reserved": "Idle",
    }
    assert "is reserved for" in site.of_rule("Volume")[f"{site.namespace}-reserved"]["status"]["description"]


def service(site, name, type_="LoadBalancer", selector=None):
    metadata = {"name": name, "namespace": site.namespace, "labels": {"test": site.namespace}}
    spec = {"type": type_, "selector": selector or {"app": name}, "ports": [{"port": 80}]}
    site.cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})


def test_without_history_a_service_is_idle_once_the_runs_have_seen_it_so(site):
    service(site, "orphan"), service(site, "resting"), service(site, "internal", "ClusterIP")
    site.cluster.create(objects.deployment(site.namespace, "resting", replicas=0))
    kept = {"resting": "InUse", "internal": "InUse"}
    assert run(site, "Service", "Service") == {"orphan": "NotIdleLongEnough", **kept}
    site.advance(2 * DAY)
    assert run(site, "Service", "Service", **{"idle-length": "3d"})["orphan"] == "NotIdleLongEnough"
    site.advance(DAY + HOUR)
    assert run(site, "Service", "Service", **{"idle-length": "3d"}) == {"orphan": "Idle", **kept}

    metadata = {"name": "orphan", "namespace": site.namespace, "labels": {"kubernetes.io/service-name": "orphan"}}
    endpoints = {"addressType": "IPv4", "endpoints": [{"addresses": ["10.0.0.1"], "conditions": {"ready": False}}]}
    site.cluster.create(
        {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata, **endpoints}
    )
    assert run(site, "Service", "Service")["orphan"] == "InUse"


def test_days_without_a_successful_run_do_not_count_as_idle(site, unreachable):
    service(site, "orphan")
    run(site, "Service", "Service")
    site.use(unreachable)
    site.advance(7 * DAY + HOUR)
    site.run_rule()
    site.use(site.prometheus)
    assert run(site, "Service", "Service") == {"orphan": "NotIdleLongEnough"}


def test_a_service_may_select_by_labels_that_pods_get_as_they_run(site):
    site.cluster.create(objects.stateful_set(site.namespace, "db", replicas=0))
    service(site, "member", selector={"statefulset.kubernetes.io/pod-name": "db-2"})
    service(site, "replica", selector={"app": "db", "role": "replica"})
    service(site, "gone", selector={"app": "old-db", "role": "replica"})
    found = run(site, "Service", "Service", **{"idle-length": "0"})
    assert found == {"member": "InUse", "replica": "InUse", "gone": "Idle"}


@pytest.mark.parametrize(
    ("info", "addresses", "label", "suffix"),
    [
        ("kube_endpoint_info", "kube_endpoint_address", "endpoint", ""),
        ("kube_endpointslice_info", "kube_endpointslice_endpoints", "endpointslice", "-x7k2p"),
    ],
)
def test_the_history_of_a_service_comes_from_endpoints_or_their_slices(site, info, addresses, label, suffix):
    def of(name):
        return {"namespace": site.namespace, label: name + suffix}

    for name in ("web", "web-nightly"):
        service(site, name)
        recorded(site, info, 9, **of(name))
    recorded(site, addresses, 9, **of("busy"))
    recorded(site, addresses, 0.6, 0.5, **of("web-nightly"))
    assert run(site, "Service", "Service") == {"web": "Idle", "web-nightly": "NotIdleLongEnough"}


def test_a_failed_run_takes_the_advice_to_delete_back(site, unreachable):
    service(site, "orphan")
    assert run(site, "Service", "Service", **{"idle-length": "0"}) == {"orphan": "Idle"}
    site.use(unreachable)
    site.run_rule()
    status = site.of_rule("Service")["orphan"]["status"]
    assert (status["action"], site.state(status)) == ("None", ("False", "PrometheusUnreachable"))
    assert status["memory"]["idle"]


def test_a_rule_that_cannot_run_no_longer_says_delete_and_keeps_its_memory(site):
    service(site, "orphan")
    run(site, "Service", "Service", **{"idle-length": "0"})
    before = site.of_rule("Service")["orphan"]
    site.run_rule(runInterval="daily")
    status = site.of_rule("Service")["orphan"]["status"]
    assert (status["action"], status.get("summary"), status.get("description")) == ("None", None, None)

    site.advance(HOUR)
    site.run_rule(runInterval="1d")
    after = site.of_rule("Service")["orphan"]
    assert (after["status"]["summary"], after["status"]["memory"]) == ("delete: idle", before["status"]["memory"])


def nodes(site, add, *names):
    size = {"cpu": "4", "memory": "16Gi", "pods": "110"}
    for name in names:
        node = add("Node", name, status={"capacity": size, "allocatable": size})
        site.cluster.patch("Node", node, None, {"spec": {"taints": None}})
        recorded(site, "kube_pod_info", 9, node=node, created_by_kind="DaemonSet")
    return [f"{site.namespace}-{name}" for name in names]


def test_a_node_may_be_there_for_a_daemon_or_for_its_disk(site, add):
    names = ("busy", "empty", "edge", "etcd", "disk")
    busy, _, edge, etcd, disk = every = nodes(site, add, *names)
    for node in every:
        pod(site, f"logs-{node}", {"kind": "DaemonSet", "name": "logs"}, nodeName=node)
        pod(site, f"proxy-{node}", {"kind": "Node", "name": node}, nodeName=node)
    pod(site, "web", nodeName=busy)
    pod(site, "ingress", {"kind": "DaemonSet", "name": "ingress"}, nodeName=edge)
    pod(site, f"etcd-{etcd}", {"kind": "Node", "name": etcd}, nodeName=etcd)
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [disk]}]}
    bare_volume(site, add, "local", "data-db-2", "Bound", nodeAffinity={"required": {"nodeSelectorTerms": [term]}})

    assert run(site, "IdleNode", "Node") == dict.fromkeys(names, "InUse") | {"empty": "Idle"}


def test_the_load_of_a_node_counts_each_container_once_and_only_while_it_is_scraped(site, add):
    twice, silent, _ = nodes(site, add, "twice", "silent", "busy")
    pod(site, "pinned", nodeName=f"{site.namespace}-busy")
    for node, scraper, until in ((twice, "a", 0), (twice, "b", 0), (silent, "a", 0.05)):
        labels = {"namespace": site.namespace, "pod": node, "container": "app", "resource": "cpu", "node": node}
        recorded(site, "kube_pod_container_resource_requests", 9, until, 0.4, instance=scraper, **labels)
    for node in (twice, silent):
        pod(site, node, {"kind": "ReplicaSet", "name": "web"}, nodeName=node)

    found = run(site, "IdleNode", "Node", **{"cpu-request-utilization": "0.15"})
    assert found == {"twice": "Idle", "silent": "InUse", "busy": "InUse"}
    assert "request 10% of its cpu" in site.of_rule("IdleNode")[twice]["status"]["description"]


def test_a_node_is_idle_only_if_it_can_be_drained(site, add):
    nodes(site, add, "empty", "light", "bare", "nightly")
    recorded(site, "kube_pod_info", 0.6, 0.5, node=f"{site.namespace}-nightly", created_by_kind="Job")
    light = {"node": f"{site.namespace}-light"}
    site.deploy("web", replicas=1, days=8, pod_spec={"nodeName": light["node"]}, cpu=0.2, series_labels=light)
    pod(site, "bare", nodeName=f"{site.namespace}-bare")

    usual = {"empty": "Idle", "light": "InUse", "bare": "InUse", "nightly": "NotIdleLongEnough"}
    assert run(site, "IdleNode", "Node") == usual
    assert run(site, "IdleNode", "Node", **{"cpu-usage-utilization": "0.01"}) == usual
    assert run(site, "IdleNode", "Node", **{"cpu-usage-utilization": "0.1"}) == usual | {"light": "Idle"}
