"""The evidence for a cut, as the real servers give it."""

import time
from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pytest

from localcluster import DAY, HOUR, GiB, MiB, deploy, objects, series
from tests.integration.support import advise, amounts, condition, hpa, notes, schemaless_crd, services

ASKED = {"mem-limit": "request", "max-step": "off", "confident-history-length": "1d"}


def guaranteed(memory="1Gi"):
    return [objects.container(cpu="1", memory=memory, limits={"cpu": "1", "memory": memory})]


def own(namespace, pod, container="app"):
    return {"namespace": namespace, "pod": pod, "container": container}


def started(cluster, prometheus, namespace, **options):
    """A rollout within the window shows a start."""
    return deploy(cluster, prometheus, namespace, "web", days=2, rollouts=1, owner_series=True, **options)


def without_resets(request):
    pairs = [(name, value.replace("resets(", "0 * resets(")) for name, value in request.pairs]
    is_form = request.method == "POST"
    return replace(request, query_string="" if is_form else urlencode(pairs), body=urlencode(pairs).encode() * is_form)


def limit_of(status):
    return amounts(status, field="limits")["memory"]


def test_a_limit_falls_only_when_it_is_asked_for(cluster, prometheus, namespace, through):
    started(cluster, prometheus, namespace, containers=guaranteed())

    kept, asked = (advise(through, namespace, config=config)["web"] for config in ({}, ASKED))

    assert (limit_of(kept), limit_of(asked)) == (GiB, 118 * MiB)
    assert "qos: may-change" in notes(kept)["MemoryKept"]
    assert kept["evidence"]["saving"]["waiting"]["memoryGiB"] > 1
    assert condition(asked, "SafeToApply")["status"] == "True"


def test_a_limit_stays_above_the_peak_of_the_kernel(cluster, prometheus, namespace, through):
    pod, now = started(cluster, prometheus, namespace, containers=guaranteed()).pod_names[0], time.time()
    prometheus.write([series.gauge("container_memory_max_usage_bytes", own(namespace, pod), now - DAY, now, 600 * MiB)])

    assert limit_of(advise(through, namespace, config=ASKED)["web"]) == 690 * MiB


def test_what_a_pod_holds_outside_its_containers_counts(cluster, prometheus, namespace, through):
    mounted = guaranteed()[0] | {"volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}
    volumes = {"volumes": [{"name": "scratch", "emptyDir": {"medium": "Memory"}}]}
    pod = started(cluster, prometheus, namespace, containers=[mounted], pod_spec=volumes).pod_names[0]
    now = time.time()
    prometheus.write([series.gauge(series.MEMORY_METRIC, own(namespace, pod, ""), now - DAY, now, 500 * MiB)])

    status = advise(through, namespace, config=ASKED)["web"]

    assert 575 * MiB <= limit_of(status) < 600 * MiB
    assert "MemoryVolume" in notes(status)


@pytest.mark.parametrize(
    ("metric", "reason"),
    [
        ("container_oom_events_total", "OOMKilled"),
        ("kube_pod_container_status_restarts_total", "Deaths"),
    ],
)
def test_a_death_that_no_status_shows_counts(metric, reason, cluster, prometheus, namespace, through):
    started(cluster, prometheus, namespace, containers=[objects.container(memory="1Gi", limits={"memory": "1Gi"})])
    gone, at = objects.pod_name(f"web-{objects.template_hash('web')}"), time.time() - 1.5 * DAY
    prometheus.write(
        [series.gauge(metric, own(namespace, gone), at - 6 * HOUR, at + 6 * HOUR, lambda t: 1.0 * (t > at))]
    )

    status = advise(through, namespace)["web"]

    assert amounts(status)["memory"] == GiB
    assert reason in notes(status)


def test_past_pods_are_found_through_a_replication_controller(cluster, prometheus, namespace, through):
    api_version, now = "apps.example.com/v1", time.time()
    schemaless_crd(cluster, api_version, "DeploymentConfig")
    config = cluster.create(objects.workload("DeploymentConfig", namespace, "web", api_version=api_version))
    spec = {**config["spec"], "selector": {"app": "web"}}
    controller = objects.replica_set(config) | {"apiVersion": "v1", "kind": "ReplicationController", "spec": spec}
    controller["metadata"]["name"] = "web-2"
    [pod] = cluster.create_all(objects.pods(cluster.create(controller)))
    span = now - 3 * DAY, now - DAY
    link = {"namespace": namespace, "replicationcontroller": "web-1", "owner_kind": "DeploymentConfig"}
    link |= {"owner_name": "web", "owner_is_controller": "true"}
    prometheus.write(
        [
            *series.usage(namespace, pod["metadata"]["name"], "app", now - DAY, now),
            *series.usage(namespace, "web-1-x7k2p", "app", *span, memory=GiB),
            series.owner("Pod", namespace, "web-1-x7k2p", "ReplicationController", "web-1", *span),
            series.gauge("kube_replicationcontroller_owner", link, *span),
        ]
    )

    status = advise(through, namespace, kinds=[f"{api_version}/DeploymentConfig"])["web"]

    assert amounts(status)["memory"] > GiB


def test_a_counter_that_steps_back_is_dropped_where_resets_are_hidden(cluster, prometheus, proxy, namespace):
    pod, now = deploy(cluster, None, namespace, "web", replicas=1).pod_names[0], time.time()
    cpu, memory = series.usage(namespace, pod, "app", now - 3 * DAY, now, cpu=0.2)
    slips = np.arange(len(cpu.values)) % 120 == 119
    prometheus.write([series.Series(cpu.labels, cpu.timestamps, cpu.values - 13 * slips), memory])
    proxy.hook = lambda request: proxy.forward(without_resets(request))

    assert amounts(advise(services(cluster, proxy), namespace)["web"])["cpu"] < 300


@pytest.mark.parametrize(
    ("spec", "config", "cause"), [({}, ASKED, "file cache"), ({"os": {"name": "windows"}}, {}, "Windows")]
)
def test_a_resize_that_would_stick_is_not_promised(spec, config, cause, cluster, prometheus, namespace, through):
    started(cluster, prometheus, namespace, containers=[objects.container(limits={"memory": "1Gi"})], pod_spec=spec)

    resize = advise(through, namespace, config=config)["web"]["evidence"]["resize"]

    assert not resize["inPlace"]
    assert cause in resize["message"]


def test_two_autoscalers_on_one_workload_are_both_named(cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", containers=[objects.container(cpu="2")], days=3)
    for name in ("web", "second"):
        built = hpa(namespace, "web", cpu=50)
        cluster.create(built | {"metadata": {"name": name, "namespace": namespace}})

    status = advise(through, namespace)["web"]

    assert amounts(status)["cpu"] == 2000
    assert all(name in notes(status)["LeftAlone"] for name in ("web", "second"))


def test_a_paused_scaled_object_is_a_fixed_count(cluster, prometheus, namespace, through):
    schemaless_crd(cluster, "keda.sh/v1alpha1", "ScaledObject")
    deploy(cluster, prometheus, namespace, "web", replicas=3, containers=[objects.container(cpu="2")], cpu=0.4, days=3)
    metadata = {"name": "web", "namespace": namespace, "annotations": {"autoscaling.keda.sh/paused-replicas": "3"}}
    spec = {"scaleTargetRef": {"name": "web"}, "triggers": [{"type": "cpu", "metadata": {"value": "60"}}]}
    cluster.create({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": metadata, "spec": spec})

    status = advise(through, namespace, "Combined")["web"]

    assert "paused" in notes(status)["CountIsBound"]
    assert "effectiveHPA" not in status["proposal"]
