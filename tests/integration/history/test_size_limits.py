"""Queries stay small, and are split when they are refused all the same."""

import time

import pytest

from localcluster import DAY, Prometheus, Proxy, Reply, deploy, objects, series
from tests.integration.support import NO_MARGIN, advise, amounts, condition, run, services

OWNER_QUERIES = 1
# CPU; and two each for the scrape interval, memory, RSS, OOM kills and restarts.
QUERIES_A_BATCH = 11


@pytest.mark.parametrize("owner_series", [False, True])
def test_queries_do_not_grow_with_the_number_of_past_pods(owner_series, cluster, prometheus, namespace):
    deploy(cluster, prometheus, namespace, "web", days=0.1, cpu=0.2)
    history = []
    for index in range(2000):
        start = time.time() - 6 * DAY + index * 240
        owner = f"web-{objects.template_hash('web', index // 4)}"
        pod = objects.pod_name(owner, index)
        history += series.usage(namespace, pod, "app", start, start + 2400, cpu=0.2)
        if owner_series:
            history.append(series.owner("Pod", namespace, pod, "ReplicaSet", owner, start, start + 2400))
    prometheus.write(history)

    with Proxy(prometheus.url, max_url_length=8192) as proxy:
        status = advise(services(cluster, proxy), namespace, config=NO_MARGIN)["web"]

    assert amounts(status)["cpu"] == 200
    assert status["evidence"]["history"]["pods"] == 2000
    assert len(proxy.requests) <= OWNER_QUERIES + QUERIES_A_BATCH
    assert max(len(request.query_string) + len(request.body) for request in proxy.requests) < 2000


def test_many_workloads_share_a_few_queries(cluster, prometheus, namespace):
    names = [f"a-rather-long-name-for-service-number-{index}" for index in range(120)]
    cluster.create_all(objects.deployment(namespace, name) for name in names)
    pods = {name: objects.pod_name(f"{name}-456789bcdf") for name in names}
    now = time.time()
    prometheus.write(
        one
        for index, name in enumerate(names)
        for one in series.usage(namespace, pods[name], "app", now - 7200, now, cpu=(index + 10) / 1000)
    )
    mark = cluster.audit.mark()

    with Proxy(prometheus.url, max_url_length=2048) as proxy:
        statuses = advise(services(cluster, proxy), namespace, config=NO_MARGIN)

    assert [amounts(statuses[name])["cpu"] for name in names] == list(range(10, 130))
    assert len(proxy.requests) <= OWNER_QUERIES + 2 * QUERIES_A_BATCH
    # Each kind is listed once as a target, an owner or a policy, and at most once more for another of these roles.
    assert max(cluster.audit.counts(cluster.ADMIN_USER, since=mark).values()) <= 2


def test_a_window_over_11000_points_and_a_low_sample_limit_give_the_same_numbers(
    cluster, prometheus, namespace, through
):
    now = int(time.time())
    pods = deploy(cluster, None, namespace, "web").pod_names + deploy(cluster, None, namespace, "api").pod_names
    load = {"cpu": series.daily_cycle(0.1, 0.9), "memory": series.daily_cycle(2e8, 5e8)}
    history = [one for pod in pods for one in series.usage(namespace, pod, "app", now - 9 * DAY, now, **load)]
    config = {"cpu-sample-interval": "1m", "cpu-model-history-length": "9d"}
    prometheus.write(history)

    with Prometheus(["--query.max-samples=3000"]) as strict, Proxy(strict.url) as proxy:
        strict.write(history)
        split = advise(services(cluster, proxy), namespace, now=now, config=config)

    assert split == advise(through, namespace, now=now, config=config)
    assert split["web"]["evidence"]["history"]["observedSeconds"] > 11_000 * 60
    assert len(proxy.requests) > 20


def test_a_query_that_times_out_is_split(cluster, prometheus, namespace, proxy, through):
    now = int(time.time())
    deploy(cluster, prometheus, namespace, "web", cpu=series.daily_cycle(0.1, 0.9))

    def slow_beyond_two_days(request):
        if "step" in request.params and int(request.params["end"]) - int(request.params["start"]) > 2 * DAY:
            return Reply.of_json({"status": "error", "errorType": "timeout", "error": "query timed out"}, 503)
        return None

    proxy.hook = slow_beyond_two_days

    assert advise(services(cluster, proxy), namespace, now=now) == advise(through, namespace, now=now)
    assert len({request.query_string for request in proxy.requests}) == len(proxy.requests)


@pytest.mark.parametrize("flaw", [{"warnings": ["store eu-1 is down"]}, {"isPartial": True}])
def test_a_partial_response_keeps_the_old_advice(flaw, cluster, prometheus, namespace, proxy):
    deploy(cluster, prometheus, namespace, "web", days=1)
    through = services(cluster, proxy)
    [good] = run(through, namespace).drafts

    proxy.hook = lambda request: (
        Reply.of_json(proxy.forward(request).json() | flaw) if "step" in request.params else None
    )
    [kept] = run(through, namespace, previous=[good.recommendation]).drafts

    assert kept.failure.reason == "PartialResponse"
    assert kept.recommendation.status.proposal == good.recommendation.status.proposal
    assert condition(kept.recommendation.status.to_json(), "Stale")["status"] == "True"
    assert {request.params["partial_response"] for request in proxy.requests} == {"false"}


@pytest.mark.parametrize("concurrency", [1, 3])
def test_concurrency_is_limited(concurrency, cluster, prometheus, namespace, proxy):
    cluster.create_all(objects.deployment(namespace, f"web-{index}", replicas=150) for index in range(8))
    in_flight, seen = [], []

    def count(request):
        in_flight.append(request)
        seen.append(len(in_flight))
        time.sleep(0.02)
        reply = proxy.forward(request)
        in_flight.pop()
        return reply

    proxy.hook = count
    run(services(cluster, proxy, concurrency=concurrency), namespace)

    assert 1 <= max(seen) <= concurrency < len(seen)
