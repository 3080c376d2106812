"""CPU samples that understate, or overstate, the need."""

import time

import numpy as np
import pytest

from localcluster import DAY, HOUR, deploy, objects, series
from tests.integration.support import advise, amounts, condition, notes

ANY_LOAD = {"min-cpu-usage-threshold": 0}


def test_start_up_is_reported_apart(cluster, prometheus, namespace, through):
    deploy(cluster, None, namespace, "web")
    now = time.time() // 60 * 60
    lives = [(now - (index + 1) * 2 * HOUR - 60 * index, 2 * HOUR) for index in range(12)] + [(now - HOUR, 180)]
    for index, (start, length) in enumerate(lives):
        burst = lambda times, start=start: np.where(times < start + 90, 2, 0.05)  # noqa: E731
        pod = objects.pod_name("web-456789bcdf", index)
        prometheus.write(series.usage(namespace, pod, "app", start, start + length, cpu=burst, interval=30))

    status = advise(through, namespace)["web"]

    assert 50 <= amounts(status)["cpu"] <= 65
    assert status["evidence"]["containers"][0]["cpu"]["startUpCpuSeconds"] == pytest.approx(175, rel=0.25)
    assert "StartUp" in notes(status)


@pytest.mark.parametrize("days", [7, 14])
def test_sunday_night_is_sized_for_monday(days, cluster, prometheus, namespace, through):
    monday = (time.time() - 4 * DAY) // (7 * DAY) * 7 * DAY + 4 * DAY
    now = monday - HOUR

    def weekdays(times):
        return np.where((times - monday) % (7 * DAY) < 5 * DAY, 1, 0.1)

    deploy(
        cluster, prometheus, namespace, "web", containers=[objects.container(cpu="1")], cpu=weekdays, days=days, end=now
    )
    config = {"pod-available-ratio": 0, "fluctuation-threshold": 0, **ANY_LOAD}

    proposal = advise(through, namespace, "Replicas", now=now, config=config)["web"]["proposal"]

    assert amounts(advise(through, namespace, now=now)["web"])["cpu"] >= 1000
    assert proposal["replicas"] == 4
    if days == 14:
        assert proposal["effectiveHPA"]["prediction"]["predictionAlgorithm"]["dsp"]["historyLength"] == "14d"


def test_an_incident_is_not_forecast_to_recur(cluster, prometheus, namespace, through):
    incident, cycle = time.time() - 8 * HOUR, series.daily_cycle(0.2, 1)
    deploy(
        cluster, prometheus, namespace, "web", cpu=lambda times: cycle(times) + 5 * (np.abs(times - incident) < HOUR)
    )

    evidence = advise(through, namespace, "Replicas")["web"]["evidence"]

    assert evidence["replicas"]["peakCores"] > 10
    assert evidence["forecast"]["periodSeconds"] == DAY
    assert evidence["forecast"]["peakCores"] < 2.2


@pytest.mark.parametrize("standbys", [1, 150])
def test_the_request_covers_the_leader(standbys, cluster, prometheus, namespace, through):
    cluster.create(objects.stateful_set(namespace, "db"))
    now = time.time()
    prometheus.write(
        one
        for index in range(standbys + 1)
        for one in series.usage(namespace, f"db-{index}", "app", now - 3 * HOUR, now, cpu=0.01 if index else 1)
    )

    status = advise(through, namespace, kinds=["apps/v1/StatefulSet"])["db"]

    assert amounts(status)["cpu"] >= 1000
    assert status["evidence"]["containers"][0]["cpu"]["skew"] == pytest.approx(100)
    assert "Skew" in notes(status)


@pytest.mark.parametrize(("usage", "throttled", "hidden"), [(0.6, 5, True), (0.6, 0.1, False), (1, None, True)])
def test_a_throttled_container_is_not_cut(usage, throttled, hidden, cluster, prometheus, namespace, through):
    containers = [objects.container(cpu="900m", limits={"cpu": "1"})]
    web, now = deploy(cluster, prometheus, namespace, "web", containers=containers, cpu=usage, days=0.5), time.time()
    if throttled:
        prometheus.write(
            series.counter(
                f"container_cpu_cfs_{metric}_total",
                {"namespace": namespace, "pod": pod, "container": "app"},
                now - DAY / 2,
                now,
                rate,
            )
            for pod in web.pod_names
            for metric, rate in (("periods", 10), ("throttled_periods", throttled))
        )

    status = advise(through, namespace)["web"]

    assert (amounts(status)["cpu"] >= 900) is hidden
    assert ("hides its demand" in notes(status).get("Throttled", "")) is hidden
    assert amounts(status, field="limits")["cpu"] >= max(1000, amounts(status)["cpu"])


@pytest.mark.parametrize("request_", [None, "0"])
def test_without_a_request(request_, cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", containers=[objects.container(cpu=request_)], cpu=0.2, days=0.2)

    assert condition(advise(through, namespace, "Replicas")["web"], "Ready")["reason"] == "MissingRequests"
    assert 200 < amounts(advise(through, namespace)["web"])["cpu"] < 250
    assert advise(through, namespace, "Combined")["web"]["proposal"]["replicas"] == 2
