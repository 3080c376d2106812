"""Usage counts for the workload that caused it, and once."""

import time

import orjson
import pytest

from localcluster import DAY, HOUR, MiB, Reply, deploy, objects, series
from tests.integration.support import NO_MARGIN, advise, amounts, condition, services


def write_usage(store, namespace, pods, container="app", *, days=1, ago=0, **load):
    end = time.time() - ago
    store.write(one for pod in pods for one in series.usage(namespace, pod, container, end - days * DAY, end, **load))


@pytest.mark.parametrize("label", ["job", "service", "prometheus_replica"])
def test_a_container_scraped_twice_counts_once(label, cluster, prometheus, namespace, through):
    web = deploy(cluster, prometheus, namespace, "web", cpu=0.25, memory=200 * MiB, days=1)
    write_usage(prometheus, namespace, web.pod_names, cpu=0.25, memory=200 * MiB, labels={label: "second"})

    assert amounts(advise(through, namespace, config=NO_MARGIN)["web"]) == {"cpu": 250, "memory": 200 * MiB}
    assert advise(through, namespace, "Replicas")["web"]["evidence"]["replicas"]["peakCores"] == 0.5


def test_the_pod_cgroup_and_the_sandbox_are_not_containers(cluster, prometheus, namespace, through):
    web = deploy(cluster, prometheus, namespace, "web", cpu=0.1, memory=300 * MiB, days=1)
    write_usage(prometheus, namespace, web.pod_names, "POD", memory=MiB)

    status = advise(through, namespace, config=NO_MARGIN)["web"]

    assert [one["containerName"] for one in status["proposal"]["containers"]] == ["app"]
    assert amounts(status)["memory"] == 300 * MiB
    assert advise(through, namespace, "Replicas")["web"]["evidence"]["replicas"]["peakCores"] == 0.2


@pytest.mark.parametrize("owner_series", [False, True])
def test_neighbours_with_similar_names_are_left_out(owner_series, cluster, prometheus, namespace, through):
    common = {"days": 1, "rollouts": 1, "owner_series": owner_series}
    deploy(cluster, prometheus, namespace, "shop", cpu=0.1, **common)
    deploy(cluster, prometheus, namespace, "shop-edge", cpu=2, **common)
    # The last three could pass for a template hash; only the last still exists.
    for name in ("shop-agent", "shop-db", "shop-bff", "shop-bcdf"):
        write_usage(prometheus, namespace, [objects.pod_name(name)], cpu=2)
    cluster.create_all(objects.daemon_set(namespace, name) for name in ("shop-agent", "shop-bcdf"))

    status = advise(through, namespace, target="shop", config=NO_MARGIN)["shop"]
    agent = advise(through, namespace, kinds=["apps/v1/DaemonSet"], config=NO_MARGIN)["shop-agent"]

    assert amounts(status)["cpu"] == 100
    assert status["evidence"]["history"]["pods"] == 4
    assert status["evidence"]["history"]["attribution"] == ("OwnerSeries" if owner_series else "PodNames")
    assert amounts(agent)["cpu"] == 2000


@pytest.mark.parametrize("owner_series", [False, True])
@pytest.mark.parametrize("length", [3, 46, 47, 52, 57, 58, 63])
def test_a_rollout_keeps_the_history(length, owner_series, cluster, prometheus, namespace, through):
    name, now = "w" * length, time.time()
    web = deploy(cluster, None, namespace, name)
    old = f"{name}-{objects.template_hash(name, 7)}"
    old_pod = objects.pod_name(old)
    write_usage(prometheus, namespace, [old_pod], days=4, ago=HOUR, cpu=0.4, memory=500 * MiB)
    write_usage(prometheus, namespace, web.pod_names, days=HOUR / DAY, cpu=0.01, memory=50 * MiB)
    if owner_series:
        links = [("Pod", namespace, old_pod, "ReplicaSet", old), ("ReplicaSet", namespace, old, "Deployment", name)]
        prometheus.write(series.owner(*link, now - DAY, now - HOUR) for link in links)

    status = advise(through, namespace, config=NO_MARGIN)[name]

    assert amounts(status) == {"cpu": 400, "memory": 500 * MiB}
    assert condition(status, "LowConfidence")["status"] == "False"


def test_names_that_are_cut_alike_need_owner_series(cluster, prometheus, namespace, through):
    first, second, now = "x" * 58 + "-a", "x" * 58 + "-b", time.time()
    for name in (first, second):
        deploy(cluster, prometheus, namespace, name, cpu=0.1, days=0.1)
    old = f"{second}-{objects.template_hash(second, 7)}"
    write_usage(prometheus, namespace, [objects.pod_name(old)], ago=DAY, cpu=3)

    by_names = advise(through, namespace, config=NO_MARGIN)
    prometheus.write([series.owner("Pod", namespace, objects.pod_name(old), "ReplicaSet", old, now - HOUR, now)])
    by_owner = advise(services(cluster, prometheus), namespace, config=NO_MARGIN)

    assert [amounts(by_names[name])["cpu"] for name in (first, second)] == [100, 100]
    assert [amounts(by_owner[name])["cpu"] for name in (first, second)] == [100, 3000]


@pytest.mark.parametrize("series_api", [True, False])
def test_owner_series_overrule_names(series_api, cluster, prometheus, namespace, proxy):
    deploy(cluster, prometheus, namespace, "web", cpu=0.1, days=1)
    lookalike, now = objects.pod_name("web-456789bcdf"), time.time()
    write_usage(prometheus, namespace, [lookalike], cpu=3)
    write_usage(prometheus, namespace, ["adopted.pod"], cpu=0.7)
    links = [
        ("Pod", namespace, lookalike, "DaemonSet", "web-456789bcdf"),
        ("Pod", namespace, "adopted.pod", "ReplicaSet", "legacy"),
        ("ReplicaSet", namespace, "legacy", "Deployment", "web"),
    ]
    prometheus.write(series.owner(*link, now - DAY, now - HOUR) for link in links)
    proxy.hook = lambda request: Reply(404) if request.path.endswith("/series") and not series_api else None

    assert amounts(advise(services(cluster, proxy), namespace, config=NO_MARGIN)["web"])["cpu"] == 700


def test_a_shared_store_needs_the_cluster_label(cluster, prometheus, namespace, through):
    web = deploy(cluster, prometheus, namespace, "web", cpu=0.1, days=1, series_labels={"cluster": "a"})
    write_usage(prometheus, namespace, web.pod_names, cpu=3, labels={"cluster": "b"})

    ambiguous = advise(through, namespace)["web"]
    chosen = advise(services(cluster, prometheus, labels={"cluster": "a"}), namespace, config=NO_MARGIN)["web"]

    assert condition(ambiguous, "Ready")["reason"] == "AmbiguousCluster"
    assert "(cluster=a, cluster=b); name yours with --prometheus-label" in condition(ambiguous, "Ready")["message"]
    assert "recommendedValue" not in ambiguous
    assert amounts(chosen)["cpu"] == 100


def test_a_renamed_container_starts_afresh(cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", containers=[objects.container("server")], cpu=0.1, days=1)
    write_usage(prometheus, namespace, [objects.pod_name("web-456789bcdf")], "app", days=5, ago=DAY, cpu=2)

    status = advise(through, namespace, config=NO_MARGIN)["web"]

    assert [one["containerName"] for one in status["proposal"]["containers"]] == ["server"]
    assert amounts(status, "server")["cpu"] == 100
    assert condition(status, "LowConfidence")["status"] == "True"


def test_sidecars_count_and_are_patched_where_they_are_declared(cluster, prometheus, namespace, through):
    init = [objects.container("migrate", cpu="2"), objects.container("log", cpu="50m", native_sidecar=True)]
    injected = [objects.container("proxy", cpu="200m")]
    deploy(cluster, prometheus, namespace, "web", pod_spec={"initContainers": init}, injected=injected, days=1)

    replicas = advise(through, namespace, "Replicas")["web"]
    status = advise(through, namespace)["web"]
    cluster.kubectl("patch", "deployment", "web", "-n", namespace, "-p", status["recommendedInfo"])
    patched = cluster.get("Deployment", "web", namespace)["spec"]["template"]["spec"]

    assert replicas["evidence"]["replicas"]["podRequestCores"] == 0.35
    assert {one["containerName"] for one in status["proposal"]["containers"]} == {"app", "log", "proxy"}
    assert [one["name"] for one in patched["containers"]] == ["app"]
    assert [one["resources"]["requests"]["cpu"] for one in patched["initContainers"]] == [
        "2",
        f"{amounts(status, 'log')['cpu']}m",
    ]


@pytest.mark.parametrize(
    ("kind", "past_pod"),
    [("apps/v1/StatefulSet", "db-7"), ("apps/v1/DaemonSet", "db-x7k2p"), ("batch/v1/Job", "db-3-x7k2p")],
)
def test_past_pods_of_other_kinds(kind, past_pod, cluster, prometheus, namespace, through):
    cluster.create(objects.workload(kind.rpartition("/")[2], namespace, "db"))
    write_usage(prometheus, namespace, [past_pod], ago=HOUR, cpu=0.3)
    write_usage(prometheus, namespace, ["db-backup-0", "db-456789bcdf-x7k2p"], cpu=2)

    status = advise(through, namespace, kinds=[kind], config=NO_MARGIN)["db"]

    assert amounts(status)["cpu"] == 300
    assert "containers" in orjson.loads(status["recommendedInfo"])["spec"]["template"]["spec"]


@pytest.mark.parametrize("owner_series", [False, True])
def test_a_custom_kind_owns_pods_through_replica_sets(owner_series, cluster, prometheus, namespace, through):
    group, now = f"{namespace}.example.com", time.time()
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}},
    }
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Canary", "plural": "canaries"},
        "versions": [version],
    }
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    cluster.create_crd({**crd, "metadata": {"name": f"canaries.{group}"}})
    canary = cluster.create(objects.workload("Canary", namespace, "web", api_version=f"{group}/v1"))
    cluster.create_all(objects.pods(cluster.create(objects.replica_set(canary))))
    old = "web-canary" if owner_series else "web-456789bcdf"
    write_usage(prometheus, namespace, [objects.pod_name(old)], cpu=0.6)
    if owner_series:
        links = [
            ("Pod", namespace, objects.pod_name(old), "ReplicaSet", old),
            ("ReplicaSet", namespace, old, "Canary", "web"),
        ]
        prometheus.write(series.owner(*link, now - DAY, now) for link in links)

    assert amounts(advise(through, namespace, kinds=[f"{group}/v1/Canary"], config=NO_MARGIN)["web"])["cpu"] == 600
