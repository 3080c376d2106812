"""Stores whose metrics and labels have other names."""

import time
from dataclasses import replace

import pytest

from localcluster import HOUR, MiB, deploy, objects, series
from sizewright.base.units import CPU, MEMORY
from sizewright.domain.history import METRIC_NAMES
from sizewright.domain.idle import Gauge
from sizewright.engine.diagnosis import check_prometheus
from sizewright.prom.gauges import read_gauge
from sizewright.prom.reader import Reader
from sizewright.prom.survey import StoreProbe
from tests.integration.support import NO_MARGIN, advise, amounts, condition, recommend, services

USAGE = METRIC_NAMES[CPU], METRIC_NAMES[MEMORY]
NEEDED = {"cpu": 300, "memory": 200 * MiB}


def renamed(history, names):
    def labels(one):
        own = {names.get(name, name): value for name, value in one.labels.items()}
        return own | {"__name__": names.get(own["__name__"], own["__name__"])}

    return [replace(one, labels=labels(one)) for one in history]


def usage(namespace, pod, **options):
    return series.usage(
        namespace, pod, "app", time.time() - 3 * HOUR, time.time(), cpu=0.3, memory=200 * MiB, **options
    )


def attributes(separator):
    return {name: separator.join(("k8s", name, "name")) for name in ("namespace", "pod", "container")}


def diagnosis(through, namespace):
    return "\n".join(" ".join(one) for one in check_prometheus(StoreProbe(through.prom, int(time.time()), namespace)))


@pytest.mark.parametrize(
    ("store", "metrics", "labels"),
    [
        ("prometheus", ("windows_container_total_runtime", "windows_container_memory_usage"), {}),
        (
            "prometheus",
            ("windows_container_cpu_usage_seconds_total", "windows_container_memory_usage_commit_bytes"),
            {},
        ),
        ("prometheus", ("container_cpu_time_seconds_total", USAGE[1]), attributes("_")),
        ("victoria_metrics", ("container.cpu.time", "container.memory.working_set"), attributes(".")),
    ],
)
def test_well_known_names_serve_beside_the_usual_ones(store, metrics, labels, cluster, namespace, request):
    store, now = request.getfixturevalue(store), time.time()
    deploy(cluster, store, namespace, "usual", days=0.1, cpu=0.1)
    [pod] = deploy(cluster, None, namespace, "other", replicas=1).pod_names
    sign = series.gauge("windows_container_available", {"hostprocess": "false", "namespace": namespace}, now - 600, now)
    store.write([sign, *renamed(usage(namespace, pod), dict(zip(USAGE, metrics, strict=True)) | labels)])
    through = services(cluster, store)

    for _cold_then_warm in range(2):
        statuses = advise(through, namespace, config=NO_MARGIN)
        assert amounts(statuses["other"]) == NEEDED
        assert amounts(statuses["usual"])["cpu"] == 100
    assert "workloads without the usual series are read from" in diagnosis(through, namespace)


def test_other_names_are_not_asked_for_where_the_usual_ones_have_series(cluster, prometheus, namespace, proxy):
    deploy(cluster, prometheus, namespace, "web", days=0.1)

    assert "proposal" in advise(services(cluster, proxy), namespace)["web"]
    assert not any("windows" in one.params.get("query", "") for one in proxy.requests)


def test_a_mapping_reaches_usage_owners_gauges_and_doctor(cluster, prometheus, namespace):
    now = int(time.time())
    replica_set = deploy(cluster, None, namespace, "web").replica_set["metadata"]["name"]
    metrics = {
        USAGE[0]: "acme:cpu",
        USAGE[1]: "acme_memory",
        "kube_pod_owner": "acme_owner",
        "kube_pod_info": "acme_pod",
    }
    state = [
        series.owner("Pod", namespace, "odd", "ReplicaSet", replica_set, now - 3 * HOUR, now),
        series.gauge("kube_pod_info", {"namespace": namespace, "node": namespace}, now - HOUR, now),
    ]
    # The collector's own name is under the usual label.
    used = [
        replace(one, labels={**one.labels, "pod": "collector"})
        for one in renamed(usage(namespace, "odd"), {**metrics, "namespace": "ns", "pod": "pod_name"})
    ]
    prometheus.write([*used, *renamed(state, {**metrics, "namespace": "ns", "node": "host"})])
    labels = {"namespace": "ns", "container_*:pod": "pod_name", "kube_*:node": "host"}
    through = services(cluster, prometheus, metric_names=metrics, label_names=labels)
    gauge = Gauge('count by (node) (max_over_time(kube_pod_info{node!=""$labels}[$step]))', ("node",))
    flags = [f"--prometheus-metric-name={usual}={own}" for usual, own in metrics.items()]
    flags += [f"--prometheus-label-name={usual}={own}" for usual, own in labels.items()]

    assert amounts(advise(through, namespace, config=NO_MARGIN)["web"]) == NEEDED
    assert (namespace,) in read_gauge(Reader(through.prom, through.cache, now), gauge, HOUR)
    text = diagnosis(through, namespace)
    assert "fail" not in text
    assert "ok Metrics acme_owner has 1 series" in text
    assert "ok Scrape interval 1m" in text
    assert "1 of 1 workloads have advice" in recommend(cluster, prometheus, "-n", namespace, *flags).stdout


def test_a_cluster_label_with_dots_is_seen_and_can_be_chosen(cluster, victoria_metrics, namespace):
    deploy(cluster, victoria_metrics, namespace, "web", days=0.1, cpu=0.9, series_labels={"k8s.cluster.name": "a"})
    victoria_metrics.write(usage(namespace, objects.pod_name("web-456789bcdf"), labels={"k8s.cluster.name": "b"}))
    through = services(cluster, victoria_metrics)

    chosen = recommend(
        cluster,
        victoria_metrics,
        *("-n", namespace, "--prometheus-label", "k8s.cluster.name=b", "--set", "cpu-request-margin-fraction=0"),
    )

    assert condition(advise(through, namespace)["web"], "Ready")["reason"] == "AmbiguousCluster"
    assert "k8s.cluster.name=a and k8s.cluster.name=b" in diagnosis(through, namespace)
    assert "300m" in chosen.stdout.split(), chosen.stdout
