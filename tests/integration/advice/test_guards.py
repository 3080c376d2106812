"""Histories on which the plain formula gives a plausible and wrong number."""

import re
import time
from functools import partial

import numpy as np
import pytest

from localcluster import DAY, HOUR, GiB, MiB, Series, deploy, objects, series
from tests.integration.support import advise, amounts, condition, notes


@pytest.fixture
def now():
    return int(time.time()) // 60 * 60


@pytest.fixture
def web(cluster, prometheus, namespace, now):
    def create(*, name="web", cpu_request="1", memory_request="1Gi", limits=None, more=None, days=5, **options):
        container = objects.container("app", cpu_request, memory_request, limits=limits) | (more or {})
        return deploy(cluster, prometheus, namespace, name, containers=[container], days=days, end=now, **options)

    return create


@pytest.fixture
def status(through, namespace, now):
    return lambda type_="Resource", **options: advise(through, namespace, type_, now=now + 1, **options)["web"]


def guaranteed(cpu, memory):
    return {"cpu_request": cpu, "memory_request": memory, "limits": {"cpu": cpu, "memory": memory}}


def during(start, end, high, low):
    return lambda times: np.where((times > start) & (times <= end), high, low)


def verdict(status):
    found = condition(status, "SafeToApply")
    return found["status"], found["reason"]


def limits(status):
    return amounts(status, field="limits")


SAFE = ("True", "NoObjection")


def test_a_limit_is_not_lowered_under_twice_an_old_peak(web, status, now):
    web(**guaranteed("1500m", "1Gi"), cpu=during(now - 4 * DAY, now - 4 * DAY + 5400, 1.2, 0.005), days=7)

    advice = status()

    assert (limits(advice), verdict(advice)) == ({"cpu": 1500, "memory": GiB}, SAFE)
    assert "1200m" in notes(advice)["LimitKept"]
    assert "above the limit 0.0% of the time" in condition(advice, "SafeToApply")["message"]


def test_without_guards_the_replay_still_objects(web, status, now):
    web(**guaranteed("1500m", "1Gi"), cpu=during(now - 4 * DAY, now - 4 * DAY + 5400, 1.2, 0.005), days=7)

    advice = status(config={"guards": False})

    assert (limits(advice)["cpu"], verdict(advice)) == (10, ("False", "ReplayFailed"))
    assert advice["evidence"]["replay"]["containers"][0]["proposed"]["limits"]["cpu"] == "10m"


def test_a_cpu_limit_falls_by_half_at_most(web, status):
    web(**guaranteed("600m", "1Gi"), cpu=0.005)

    assert amounts(advice := status())["cpu"] == limits(advice)["cpu"] == 300


@pytest.mark.parametrize(
    ("grown", "in_a_week"), [(lambda days: 1000 + 200 * days, 2400), (lambda days: 1000 * 1.05**days, 1407)]
)
@pytest.mark.parametrize("is_guaranteed", [True, False])
def test_a_rise_is_followed_a_week_ahead(web, status, now, grown, in_a_week, is_guaranteed):
    sizes = guaranteed("1", "4Gi") | ({} if is_guaranteed else {"memory_request": "1Gi"})
    web(
        **sizes,
        memory=lambda times: grown((times - now) / DAY) * MiB,
        days=4.5 if in_a_week > 2000 else 14,
        interval=120,
    )

    advice = status(config={"mem-request-margin-fraction": 0.02})

    assert limits(advice)["memory"] == 4 * GiB
    assert in_a_week * MiB <= amounts(advice)["memory"] <= (4 * GiB if is_guaranteed else 1.15 * in_a_week * MiB)
    assert "Rising" in notes(advice)


def test_a_leak_that_rollouts_hide_keeps_its_limit(cluster, prometheus, namespace, web, status, now):
    web(
        **guaranteed("1", "4Gi"),
        memory=lambda times: (400 + 300 * ((times - now - 1) / DAY % 2)) * MiB,
        days=8,
        rollouts=3,
    )

    assert limits(status())["memory"] == 4 * GiB


def test_a_request_is_not_cut_under_the_last_hour(web, status, now):
    web(cpu=during(now - 4800, now, 0.9, 0.3), days=7)

    advice = status()

    assert (amounts(advice)["cpu"], verdict(advice)) == (1000, SAFE)
    assert "900m" in notes(advice)["RecentUsage"]
    assert "app cpu 345m against 1" in advice["evidence"]["backtest"]["message"]


@pytest.mark.parametrize(
    "more",
    [
        {"args": ["-XX:MaxRAMPercentage=50"]},
        {"command": ["java", "-jar", "app.jar"]},
        {"env": [{"name": "GOMEMLIMIT", "valueFrom": {"resourceFieldRef": {"resource": "limits.memory"}}}]},
    ],
)
@pytest.mark.parametrize("config", [{"mem-limit": "request"}, {"mem-limit": "none"}, {"mem-limit": "1.5x"}])
def test_a_heap_that_follows_the_limit_keeps_it(web, status, more, config):
    web(**guaranteed("1", "4Gi"), more=more, days=1)

    advice = status(config=config)

    assert limits(advice)["memory"] == 4 * GiB
    assert "heap" in notes(advice)["LimitKept"]


def test_the_whole_life_of_a_brief_pod_is_its_work(prometheus, namespace, web, status, now):
    owner = web(replicas=1, cpu=0.02, days=2).replica_set["metadata"]["name"]
    for index in range(1, 90):
        start = now - index * 1860
        prometheus.write(
            series.usage(namespace, objects.pod_name(owner, index), "app", start, start + 60 * (6 + index % 4), cpu=0.5)
        )

    advice = status()

    assert amounts(advice)["cpu"] == pytest.approx(575, rel=0.02)
    assert "StartUp" not in notes(advice)


def test_more_margin_never_gives_less(prometheus, namespace, web, status, now):
    leader, *followers = web(replicas=10, days=0).pod_names
    for pod in (leader, *followers):
        cpu = (lambda times: np.where(times % DAY < 2 * HOUR, 2, 0.6)) if pod == leader else 0.2
        prometheus.write(series.usage(namespace, pod, "app", now - 3 * DAY, now, cpu=cpu))

    assert [amounts(status(config=config))["cpu"] for config in ({}, {"cpu-request-margin-fraction": "40%"})] == [
        2300,
        2800,
    ]


@pytest.mark.parametrize(("limit", "expected"), [("153m", 306), ("1500m", 1500)])
@pytest.mark.parametrize("is_recorded", [True, False])
def test_throttling_counts_against_the_limit_of_its_time(
    prometheus, namespace, web, status, now, limit, expected, is_recorded
):
    start, raised = now - 5 * DAY, now if limit == "153m" else now - DAY
    for pod in web(cpu_request="100m", limits={"cpu": limit}, cpu=during(0, raised, 0.12, 0.9)).pod_names:
        labels = {"namespace": namespace, "pod": pod, "container": "app"}
        recorded = series.gauge(
            "kube_pod_container_resource_limits",
            {**labels, "resource": "cpu"},
            start,
            now,
            during(0, raised, 0.153, 1.5),
        )
        periods = series.counter("container_cpu_cfs_periods_total", labels, start, now, 10)
        throttled = series.counter(
            "container_cpu_cfs_throttled_periods_total", labels, start, now, during(0, raised, 6, 0)
        )
        prometheus.write([periods, throttled, *[recorded] * is_recorded])

    advice = status()

    assert (limits(advice)["cpu"], "Throttled" in notes(advice)) == (expected, limit == "153m")


def test_a_crash_loop_holds_todays_values(cluster, namespace, web, status, now):
    for pod in web(replicas=8, cpu=during(now - 6 * HOUR, now, 2, 0.5)).pods[:5]:
        [report] = pod["status"]["containerStatuses"]
        report |= {"ready": False, "restartCount": 9, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
        cluster.patch(
            "Pod", pod["metadata"]["name"], namespace, {"status": {"containerStatuses": [report]}}, subresource="status"
        )

    advice = status()

    assert (amounts(advice), advice["action"]) == ({"cpu": 1000, "memory": GiB}, "None")
    assert "5 of 8 pods are in a crash loop" in notes(advice)["CrashLoop"]


@pytest.mark.parametrize(
    ("large", "sizes"), [({"cpu": 0.8}, ("920m", "115m")), ({"memory": 800 * MiB}, ("920Mi", "115Mi"))]
)
def test_a_daemon_set_is_not_raised_for_one_node(cluster, prometheus, namespace, status, now, request, large, sizes):
    owner = cluster.create(objects.daemon_set(namespace, "web", containers=[objects.container("app", "200m", "200Mi")]))
    for index, pod in enumerate(objects.pods(owner, 5)):
        node, room = f"{namespace}-{index}", {"cpu": "4" if index else "64", "memory": "16Gi", "pods": "110"}
        cluster.create(
            {"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}, "status": {"allocatable": room}}
        )
        request.addfinalizer(partial(cluster.delete, "Node", node))
        cluster.patch("Node", node, None, {"spec": {"taints": None}})
        cluster.create({**pod, "spec": {**pod["spec"], "nodeName": node}})
        prometheus.write(
            series.usage(namespace, pod["metadata"]["name"], "app", now - 4 * DAY, now, **({} if index else large))
        )

    advice = status(kinds=["apps/v1/DaemonSet"])

    assert [amounts(advice)[resource] for resource in large] == [200 if "cpu" in large else 200 * MiB]
    assert ("Held" in notes(advice), verdict(advice)) == (True, SAFE)
    assert (
        "{} on nodes of 64 cores and 16Gi (1 pod), {} on nodes of 4 cores".format(*sizes)
        in notes(advice)["UnevenNodes"]
    )


@pytest.mark.parametrize(("sample", "limit"), [(64 * GiB, {"memory": "1Gi"}), (2.0**64, None)])
@pytest.mark.parametrize("rollouts", [0, 1])
def test_a_memory_sample_that_cannot_be_true_is_dropped(web, status, now, sample, limit, rollouts):
    web(
        replicas=1, limits=limit, memory=during(now - 4 * DAY, now - 4 * DAY + 60, sample, 400 * MiB), rollouts=rollouts
    )

    advice = status()

    assert amounts(advice)["memory"] == amounts(advice, field="upperBound")["memory"] == 460 * MiB
    assert advice["evidence"]["containers"][0]["memory"]["droppedSamples"] == 1


def slips(values):
    values[360::360] = values[359:-1:360] - 0.01


def leaps(values):
    values[1003] += 30_000
    values[2000] += 30_000


@pytest.mark.parametrize("glitch", [slips, leaps])
@pytest.mark.parametrize("type_", ["Resource", "Combined", "Replicas"])
def test_a_counter_that_falls_adds_no_usage(prometheus, namespace, web, status, now, glitch, type_):
    for pod in web(cpu=None, cpu_request="400m").pod_names:
        [counter] = series.usage(namespace, pod, "app", now - 5 * DAY, now, cpu=0.2, memory=None)
        glitch(counter.values)
        prometheus.write([counter])

    advice = status(type_)

    assert ("DroppedSamples" in notes(advice), verdict(advice)) == (True, SAFE)
    if type_ == "Resource":
        assert amounts(advice)["cpu"] == 230
        assert amounts(advice, field="upperBound")["cpu"] <= 240
    else:
        assert advice["evidence"]["replicas"]["peakCores"] <= 0.42


def test_a_working_set_of_zero_gives_no_number(web, status):
    web(**guaranteed("1", "1Gi"), memory=0)

    advice = status()

    assert "memory" not in amounts(advice) | limits(advice)
    assert verdict(advice) == ("False", "LowConfidence")
    assert "each is 0" in condition(advice, "LowConfidence")["message"]


def test_a_kill_under_exported_pod_is_not_the_exporters(prometheus, namespace, web, status, now):
    labels = {
        "namespace": namespace,
        "pod": web().pod_names[0],
        "container": "app",
        "exported_pod": "db-0",
        "exported_container": "db",
    }
    killed = series.gauge(
        "kube_pod_container_status_last_terminated_reason", {**labels, "reason": "OOMKilled"}, now - DAY, now
    )
    limit = series.gauge(
        "kube_pod_container_resource_limits", {**labels, "resource": "memory"}, now - DAY, now, 8 * GiB
    )
    prometheus.write([killed, limit])

    assert amounts(status())["memory"] == 115 * MiB


@pytest.mark.parametrize("with_total", [False, True])
def test_the_cores_of_a_split_series_add_up(prometheus, namespace, web, status, now, with_total):
    [pod] = web(replicas=1, cpu=0.4 if with_total else None, days=1).pod_names
    for core in range(4):
        for scrape in "ab":
            prometheus.write(
                series.usage(
                    namespace, pod, "app", now - DAY, now, memory=None, labels={"cpu": f"cpu0{core}", "job": scrape}
                )
            )

    assert amounts(status())["cpu"] == 460


@pytest.mark.parametrize("kept", [600, 3600])
@pytest.mark.parametrize("type_", ["Resource", "Replicas"])
def test_history_that_was_thinned_out_lowers_the_confidence(prometheus, namespace, web, status, now, kept, type_):
    for pod in web(days=0).pod_names:
        for one in series.usage(namespace, pod, "app", now - 7 * DAY, now, cpu=during(0, now - 4 * DAY, 0.9, 0.1)):
            left = (one.timestamps > now - 4 * DAY) | (one.timestamps % kept == 0)
            prometheus.write([Series(one.labels, one.timestamps[left], one.values[left])])

    advice = status(type_)

    assert (condition(advice, "LowConfidence")["reason"], verdict(advice)) == (
        "HistoryLost",
        ("False", "LowConfidence"),
    )


@pytest.mark.parametrize("type_", ["Replicas", "Combined"])
def test_no_cut_hours_after_the_load_has_tripled(web, status, now, type_):
    web(replicas=10, cpu=during(now - 6 * HOUR, now, 0.9, 0.3), days=7, interval=120)

    advice = status(type_)

    request = amounts(advice)["cpu"] if type_ == "Combined" else 1000
    assert advice["proposal"]["replicas"] * request >= 10_000


def test_a_cut_that_an_earlier_surge_would_overload_is_not_safe(web, status, now):
    web(replicas=10, cpu=during(now - 3 * DAY, now - 3 * DAY + 6 * HOUR, 0.9, 0.3), days=7, interval=120)

    advice = status("Replicas")

    assert verdict(advice) == ("False", "ReplayFailed")
    # Six hours are 3.57% of a week, and the surge's edges may fall within a step.
    assert re.search(r"3\.[56]% of the time, against 0\.0% with 10 rep", condition(advice, "SafeToApply")["message"])


def claim(cluster, namespace, mode):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}
    cluster.create(
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "data", "namespace": namespace},
            "spec": spec,
        }
    )
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


@pytest.mark.parametrize(
    ("what", "count"), [("StatefulSet", 3), ("ReadWriteOnce", 3), ("Recreate", 1), ("GPU", 6), ("ReadWriteMany", 3)]
)
def test_a_count_that_cpu_does_not_tell_is_kept(cluster, prometheus, namespace, web, status, now, what, count):
    kinds = ["apps/v1/StatefulSet" if what == "StatefulSet" else "apps/v1/Deployment"]
    if what == "StatefulSet":
        for pod in cluster.create_all(
            objects.pods(cluster.create(objects.stateful_set(namespace, "web", replicas=count)))
        ):
            prometheus.write(series.usage(namespace, pod["metadata"]["name"], "app", now - 4 * DAY, now, cpu=0.01))
    else:
        pod_spec = claim(cluster, namespace, what) if what.startswith("Read") else None
        web(replicas=count, pod_spec=pod_spec, limits={"nvidia.com/gpu": "1"} if what == "GPU" else None, days=4)
    if what == "Recreate":
        cluster.patch(
            "Deployment", "web", namespace, {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}}
        )

    combined, replicas = status("Combined", kinds=kinds), status("Replicas", kinds=kinds)

    is_bound, allowed = (
        what != "ReadWriteMany",
        status("Replicas", kinds=kinds, config={"change-stateful-replicas": True}),
    )
    assert ("CountIsBound" in notes(combined), verdict(combined)) == (is_bound, SAFE)
    assert not is_bound or combined["proposal"]["replicas"] == count
    assert (replicas["proposal"]["replicas"], verdict(replicas)) == (
        2,
        ("False", "CountIsBound" if is_bound else "Unproven"),
    )
    assert "CountIsBound" not in notes(allowed)
