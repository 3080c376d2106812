"""Missing samples are never read as zero usage."""

import re
import time
from datetime import datetime

import numpy as np
import orjson
import pytest

from localcluster import DAY, HOUR, MiB, deploy, objects, series
from tests.integration.support import NO_MARGIN, advise, amounts, condition


def test_the_rate_window_follows_each_scrape_interval(cluster, prometheus, namespace, through):
    intervals = (15, 60, 120, 300)
    for interval in intervals:
        deploy(cluster, prometheus, namespace, f"every-{interval}", cpu=0.5, days=0.5, interval=interval)

    statuses = advise(through, namespace, config=NO_MARGIN)

    for interval in intervals:
        history = statuses[f"every-{interval}"]["evidence"]["history"]
        assert amounts(statuses[f"every-{interval}"])["cpu"] == 500
        assert history["scrapeIntervalSeconds"] == interval
        assert history["observedSeconds"] == pytest.approx(DAY / 2, abs=900)


def test_a_workload_without_metrics_is_told_what_to_check(cluster, prometheus, namespace, through):
    [pod] = deploy(cluster, prometheus, namespace, "web", replicas=1, days=0).pod_names

    ready = condition(advise(through, namespace)["web"], "Ready")

    assert f'container_cpu_usage_seconds_total{{namespace="{namespace}",pod="{pod}"}}' in ready["message"]


def test_without_cpu_series_there_is_no_cpu_number(cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", cpu=None, memory=200 * MiB, days=4)

    status = advise(through, namespace, config=NO_MARGIN)["web"]
    replicas = condition(advise(through, namespace, "Replicas")["web"], "Ready")

    assert amounts(status) == {"memory": 200 * MiB}
    assert "container_cpu_usage_seconds_total" in condition(status, "LowConfidence")["message"]
    assert replicas["reason"] == "NoMetrics"
    assert "container_cpu_usage_seconds_total" in replicas["message"]


@pytest.mark.parametrize("type_", ["Resource", "Replicas"])
@pytest.mark.parametrize("past_the_hour", [0, 130, 299, 1700])
def test_ten_minutes_are_not_enough_until_the_stated_time(
    type_, past_the_hour, cluster, prometheus, namespace, through
):
    start_of_hour = time.time() // HOUR * HOUR - HOUR
    now = start_of_hour + past_the_hour
    web = deploy(cluster, None, namespace, "web")
    history = series.usage(namespace, web.pod_names[0], "app", now - 600, now + 1200)
    config = {"pod-available-ratio": 0}

    prometheus.write(one.between(end=now) for one in history)
    early = condition(advise(through, namespace, type_, now=now, config=config)["web"], "Ready")
    enough_at = datetime.fromisoformat(re.search(r"will do at (\S+)", early["message"])[1]).timestamp()
    prometheus.write(one.between(now, enough_at) for one in history)
    later = advise(through, namespace, type_, now=enough_at, config=config)["web"]

    assert early["reason"] == "InsufficientHistory"
    assert now < enough_at <= now + 600
    assert condition(later, "Ready")["status"] == "True"
    assert condition(later, "LowConfidence")["reason"] == "ShortHistory"


def test_an_outage_is_neither_zero_usage_nor_the_end(cluster, prometheus, namespace, through):
    down = time.time() - 4.5 * DAY

    def with_gap(before, after):
        return lambda times: np.where(times < down, before, np.where(times < down + 6 * HOUR, np.nan, after))

    deploy(cluster, prometheus, namespace, "web", cpu=with_gap(0.5, 0.5), memory=with_gap(900 * MiB, 100 * MiB))

    status = advise(through, namespace, config={**NO_MARGIN, "cpu-request-percentile": 0.02})["web"]
    figures = advise(through, namespace, "Replicas")["web"]["evidence"]["replicas"]

    assert amounts(status) == {"cpu": 500, "memory": 900 * MiB}
    assert status["evidence"]["history"]["coverage"] == pytest.approx(1 - 6 / 168, abs=0.002)
    assert figures["lowCores"] == figures["highCores"] == 1


def test_history_that_ended_days_ago_lowers_confidence(cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", cpu=0.5, days=4, end=time.time() - 2 * DAY, interval=300)

    status = advise(through, namespace, config=NO_MARGIN)["web"]

    assert amounts(status)["cpu"] == 500
    assert status["evidence"]["history"]["scrapeIntervalSeconds"] == 300
    assert condition(status, "LowConfidence")["reason"] == "HistoryEndsEarly"


@pytest.mark.parametrize("owner_series", [False, True])
def test_a_cron_job_is_sized_on_the_minutes_that_it_runs(owner_series, cluster, prometheus, namespace, through):
    cluster.create(objects.cron_job(namespace, "report"))
    history = []
    for hours_ago in range(1, 97):
        start = (time.time() // HOUR - hours_ago) * HOUR + 240
        job = f"report-{int(start // 60)}"
        pod = objects.pod_name(job)
        peak = 800 * MiB if hours_ago == 50 else 300 * MiB
        history += series.usage(namespace, pod, "app", start, start + 180, cpu=1, memory=peak)
        if owner_series:
            links = [("Pod", namespace, pod, "Job", job), ("Job", namespace, job, "CronJob", "report")]
            history += [series.owner(*link, start, start + 180) for link in links]
    prometheus.write(history)

    config = {**NO_MARGIN, "cpu-request-percentile": 0.5}
    status = advise(through, namespace, kinds=["batch/v1/CronJob"], config=config)["report"]

    assert amounts(status) == {"cpu": 1000, "memory": 800 * MiB}
    assert condition(status, "LowConfidence")["status"] == "False"
    assert "jobTemplate" in orjson.loads(status["recommendedInfo"])["spec"]


def test_a_peak_in_the_unfinished_hour_counts(cluster, prometheus, namespace, through):
    now = time.time() // HOUR * HOUR - HOUR + 1200
    deploy(
        cluster, prometheus, namespace, "web", memory=lambda t: np.where(t == now - 60, 900, 100) * MiB, days=1, end=now
    )

    assert amounts(advise(through, namespace, now=now, config=NO_MARGIN)["web"])["memory"] == 900 * MiB
