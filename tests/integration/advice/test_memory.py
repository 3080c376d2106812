"""Memory samples that understate, or overstate, the need."""

import time

import numpy as np
import pytest

from localcluster import DAY, HOUR, GiB, MiB, deploy, objects, series
from localcluster.statuses import timestamp
from tests.integration.support import advise, amounts, condition, notes, run, services


def limited(limit, request="64Mi"):
    return [objects.container(memory=request, limits={"memory": limit})]


def oom_kill(cluster, namespace, pod, at):
    [status] = cluster.get("Pod", pod, namespace)["status"]["containerStatuses"]
    status["lastState"] = {"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": timestamp(at)}}
    cluster.patch("Pod", pod, namespace, {"status": {"containerStatuses": [status]}}, subresource="status")


def state_series(namespace, pod, suffix, start, end, value=1, **labels):
    identity = {"namespace": namespace, "pod": pod, "container": "app", **labels}
    return series.gauge(f"kube_pod_container_{suffix}", identity, start, end, value)


def test_one_scrape_between_steps_counts(cluster, prometheus, namespace, through):
    spike = time.time() // HOUR * HOUR - DAY + 1020
    deploy(
        cluster,
        prometheus,
        namespace,
        "web",
        memory=lambda times: np.where(times == spike, 1.1 * GiB, 450 * MiB),
        days=3,
    )

    assert amounts(advise(through, namespace)["web"])["memory"] > 1.1 * GiB


def test_a_kill_at_start_raises_memory_once(cluster, prometheus, namespace, through):
    web = deploy(cluster, None, namespace, "web", containers=limited("128Mi"), ready=False)
    oom_kill(cluster, namespace, web.pod_names[0], time.time() - 60)

    first = run(through, namespace).drafts[0].recommendation
    status = first.status.to_json()
    cluster.kubectl("patch", "deployment", "web", "-n", namespace, "-p", status["recommendedInfo"])
    cold = advise(through, namespace)["web"]
    cluster.delete("Pod", web.pod_names[0], namespace)
    remembered = advise(through, namespace, previous=[first])["web"]

    for one in (status, cold, remembered):
        assert amounts(one) == amounts(one, field="limits") == {"memory": 228 * MiB}
    assert "true need is unknown" in notes(status)["OOMKilled"]
    assert condition(status, "LowConfidence")["status"] == "True"
    assert remembered["action"] == "None"


@pytest.mark.parametrize(
    ("ago", "config", "bumped"), [(DAY, {}, True), (15 * DAY, {}, False), (DAY, {"oom-protection": False}, False)]
)
def test_a_kill_counts_within_the_window(ago, config, bumped, cluster, prometheus, namespace, through):
    web = deploy(cluster, prometheus, namespace, "web", containers=limited("1Gi"), days=1)
    oom_kill(cluster, namespace, web.pod_names[0], time.time() - ago)

    assert (amounts(advise(through, namespace, config=config)["web"])["memory"] == 1229 * MiB) is bumped


@pytest.mark.parametrize("reason", ["status_last_terminated_reason", "status_terminated_reason"])
def test_the_kill_of_a_deleted_pod_counts_at_the_limit_of_its_time(reason, cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", containers=limited("1Gi"), days=1)
    gone, at = objects.pod_name("web-456789bcdf"), time.time() - 3 * DAY
    prometheus.write(
        [
            state_series(namespace, gone, reason, at, at + 600, reason="OOMKilled"),
            state_series(namespace, gone, "resource_limits", at - DAY, at + 600, 600 * MiB, resource="memory"),
        ]
    )

    status = advise(through, namespace)["web"]

    assert (amounts(status)["memory"], amounts(status, field="limits")["memory"]) == (720 * MiB, GiB)


@pytest.mark.parametrize("restarted_in_window", [False, True])
def test_an_old_reason_is_no_new_kill(restarted_in_window, cluster, prometheus, namespace, through):
    pod, now = (
        deploy(cluster, prometheus, namespace, "web", containers=limited("1Gi"), days=1).pod_names[0],
        time.time(),
    )
    span = (now - 16 * DAY, now)
    prometheus.write(
        [
            state_series(namespace, pod, "status_last_terminated_reason", *span, reason="OOMKilled"),
            state_series(
                namespace, pod, "status_restarts_total", *span, lambda t: 1.0 + restarted_in_window * (t > now - DAY)
            ),
            state_series(namespace, pod, "resource_limits", *span, GiB, resource="memory"),
        ]
    )

    assert ("OOMKilled" in notes(advise(through, namespace)["web"])) is restarted_in_window


def test_the_dead_band_does_not_hold_back_a_kill(cluster, prometheus, namespace, through):
    web = deploy(cluster, prometheus, namespace, "web", containers=limited("1Gi"), memory=1000 * MiB, days=1)
    config = {"dead-band": "50%"}
    before = run(through, namespace, config=config).drafts[0].recommendation
    oom_kill(cluster, namespace, web.pod_names[0], time.time() - 60)

    assert amounts(advise(through, namespace, config=config, previous=[before])["web"])["memory"] == 1229 * MiB


@pytest.mark.parametrize(
    "setting",
    [
        {"args": ["-Xmx2g"]},
        {"env": [{"name": "JAVA_TOOL_OPTIONS", "value": "-Xms1g -Xmx2048m"}]},
        {"command": ["node", "--max-old-space-size=2048"]},
    ],
)
@pytest.mark.parametrize("limit", ["1536Mi", "3Gi"])
def test_the_limit_stays_above_the_heap(setting, limit, cluster, prometheus, namespace, through):
    guaranteed = objects.container(cpu="1", memory=limit, limits={"cpu": "1", "memory": limit})
    deploy(cluster, prometheus, namespace, "web", containers=[guaranteed | setting], memory=900 * MiB, days=0.2)

    status = advise(through, namespace)["web"]

    assert amounts(status, field="limits")["memory"] > 2 * GiB
    assert "heap may grow to 2Gi" in notes(status)["Heap"]


@pytest.mark.parametrize(("rss", "raised"), [(200 * MiB, False), (1.8 * GiB, True)])
def test_file_cache_is_no_reason_for_more(rss, raised, cluster, prometheus, namespace):
    now = time.time()
    web = deploy(cluster, None, namespace, "web", containers=limited("2Gi", "1Gi"))
    usages = (series.usage(namespace, pod, "app", now - DAY, now, memory=1.9 * GiB) for pod in web.pod_names)
    prometheus.write(one for usage in usages for one in usage)
    labels = ({"namespace": namespace, "pod": pod, "container": "app"} for pod in web.pod_names)
    prometheus.write(series.gauge("container_memory_rss", one, now - DAY, now, rss) for one in labels)

    status = advise(services(cluster, prometheus), namespace)["web"]
    figures = status["evidence"]["containers"][0]["memory"]

    assert (amounts(status)["memory"] > GiB) is raised
    assert (amounts(status, field="limits")["memory"] > 2 * GiB) is raised
    assert (figures["rssPeak"], figures["peak"]) == pytest.approx((rss, 1.9 * GiB), rel=1e-5)


def test_the_floors_are_named(cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", cpu=0.005, memory=8 * MiB, days=0.2)

    status = advise(through, namespace)["web"]
    [figures] = status["evidence"]["containers"]

    assert amounts(status) == {"cpu": 10, "memory": 32 * MiB}
    assert (figures["cpu"]["rule"], figures["memory"]["rule"]) == ("cpu-min", "mem-min")
