"""A re-run fetches only what is new, and gives what a cold run gives."""

import time

import numpy as np
import pytest

from localcluster import DAY, HOUR, MiB, deploy, objects, series
from tests.integration.support import NO_MARGIN, advise, amounts, services

LOOSE = {"pod-available-ratio": 0, "min-cpu-usage-threshold": 0}
KINDS = {"Resource": ["apps/v1/Deployment", "batch/v1/CronJob"], "Replicas": ["apps/v1/Deployment"]}


def noisy(level, seed):
    return lambda times: (
        level * (1 + np.sin(2 * np.pi * times / DAY) / 2) * np.random.default_rng(seed).uniform(0.8, 1.2, len(times))
    )


def earliest_time_asked(proxy):
    return min(float(request.params["start"]) for request in proxy.requests if "start" in request.params)


@pytest.mark.parametrize("type_", KINDS)
def test_re_runs_equal_cold_runs(type_, cluster, prometheus, namespace, proxy):
    end = int(time.time())
    rollout = end - 5 * HOUR
    web = deploy(cluster, None, namespace, "web")
    cluster.create(objects.cron_job(namespace, "report"))
    lives = [
        (objects.pod_name("web-456789bcdf"), end - 16 * DAY, rollout),
        *((pod, rollout, end) for pod in web.pod_names),
    ]
    lives += [(objects.pod_name(f"report-{at // 60}"), at, at + 300) for at in range(end - 8 * DAY, end, HOUR)]
    history = [
        one
        for seed, (pod, *life) in enumerate(lives)
        for one in series.usage(namespace, pod, "app", *life, cpu=noisy(0.5, seed), memory=noisy(400 * MiB, seed))
    ]
    history += [series.owner("Pod", namespace, pod, "ReplicaSet", pod[:-6], *life) for pod, *life in lives[:3]]
    warm, written, spec = services(cluster, proxy), 0, {"config": LOOSE, "kinds": KINDS[type_]}

    for now in (end - 30 * HOUR, end - 30 * HOUR + 601, end - 6 * HOUR, end - HOUR, end):
        # The last two minutes arrive late.
        prometheus.write(one.between(written, now - 120) for one in history)
        proxy.requests.clear()

        assert advise(warm, namespace, type_, now=now, **spec) == advise(
            services(cluster, prometheus), namespace, type_, now=now, **spec
        )
        assert earliest_time_asked(proxy) > written - 3 * HOUR
        written = now - 120


def test_analytics_share_the_cache(cluster, prometheus, namespace, proxy):
    deploy(cluster, prometheus, namespace, "web", owner_series=True)
    deploy(cluster, prometheus, namespace, "api", owner_series=True)
    through = services(cluster, proxy)
    advise(through, namespace, "Replicas")
    proxy.requests.clear()

    assert "proposal" in advise(through, namespace, "Replicas", name="other", target="api")["api"]
    assert earliest_time_asked(proxy) > time.time() - HOUR


def test_the_cache_keeps_to_its_bound(cluster, prometheus, namespace):
    now = int(time.time())
    for index in range(4):
        deploy(cluster, prometheus, namespace, f"web-{index}")
    through = services(cluster, prometheus, cache_bytes=40_000)

    assert advise(through, namespace, now=now) == advise(through, namespace, now=now)
    assert 0 < through.cache.size_bytes <= 40_000


def test_history_that_appears_later_is_found(cluster, prometheus, namespace, through):
    now = time.time()
    first, second = deploy(cluster, None, namespace, "web").pod_names
    requests = []
    for pod, peak in ((None, 0), (first, 300), (second, 900)):
        if pod:
            memory = lambda times, peak=peak: np.where(times < now - DAY, peak, 100) * MiB  # noqa: E731
            prometheus.write(series.usage(namespace, pod, "app", now - 2 * DAY, now, memory=memory))
        status = advise(through, namespace, config=NO_MARGIN)["web"]
        requests.append(amounts(status)["memory"] // MiB if "proposal" in status else None)

    assert requests == [None, 300, 900]
