"""However Prometheus fails, the advice stays, the condition names the cause, and the operator recovers alone."""

import time
from datetime import datetime

import pytest

from localcluster import Operator, Prometheus, Proxy, Reply
from tests.integration.operator.faults import READY, advice, advised, eventually, hooked, wait_state


@pytest.fixture(scope="module")
def prometheus(needs_servers):
    """Its own, since a test stops it."""
    with Prometheus() as running:
        yield running


@pytest.fixture(scope="module")
def gateway(prometheus, operator_kubeconfig):
    with (
        Proxy(prometheus.url) as proxy,
        Operator(
            proxy.url, operator_kubeconfig, "--prometheus-timeout", "1", "--shard-selector", "!direct"
        ) as operator,
    ):
        yield proxy
        assert "Traceback" not in operator.log


def fail(site, reason, words, before):
    site.request()
    status = wait_state(site, ("False", reason))
    assert words in site.message(status)
    assert site.state(status, "Reconciling") == ("True", "ProgressingWithRetry")
    assert site.state(site.advice(), "Stale") == ("True", reason)
    assert advice(site) == before


def recover(site, before):
    assert "consecutiveFailures" not in wait_state(site, READY)
    assert site.state(site.advice(), "Stale")[0] == "False"
    assert advice(site) == before


def test_while_it_is_down_retries_back_off(site, prometheus, operator_kubeconfig):
    pauses = {}

    def failed_twice():
        status = site.status()
        ended, due = (datetime.fromisoformat(status[field]) for field in ("lastUpdateTime", "nextRunTime"))
        pauses[status["consecutiveFailures"]] = (due - ended).total_seconds()
        return max(pauses) >= 2

    with Operator(prometheus.url, operator_kubeconfig, "--shard-selector", "direct") as operator:
        site.deploy("web")
        manifest = site.manifest()
        # Keeps it from the operator behind the gateway.
        manifest["metadata"]["labels"] = {"direct": "true"}
        site.cluster.create(manifest)
        wait_state(site, READY)
        before = advice(site)
        prometheus.stop()
        try:
            fail(site, "PrometheusUnreachable", prometheus.url, before)
            eventually(failed_twice, "a retry")
        finally:
            prometheus.start()
        recover(site, before)
        assert operator.probe() == 200

    # The planned pauses, which the status rounds to seconds.
    assert all(0.75 * 2**failures <= pause <= 1.25 * 2**failures + 2 for failures, pause in pauses.items())


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(429, b"slow down"), "429: slow down"),
        (Reply(503, b"<html>Unavailable</html>"), "503"),
        (Reply(200, b"<html>Sign in</html>"), "not one of the Prometheus API"),
        (Reply(200, b'{"status":"success","data":{"resultType":"matrix","result":[{"met'), "not one of"),
        (Reply.of_json({"status": "success"}), "not one of"),
    ],
    ids=["429", "503", "a web page", "cut short", "no data"],
)
def test_a_bad_reply(site, gateway, reply, words):
    before = advised(site, "web")
    with hooked(gateway, lambda _: reply):
        fail(site, "PrometheusError", words, before)
    recover(site, before)


def test_a_partial_reply(site, gateway):
    before = advised(site, "web")

    def partial(request):
        return Reply.of_json(gateway.forward(request).json() | {"warnings": ["store eu-2 is down"]})

    with hooked(gateway, partial):
        fail(site, "PartialResponse", "store eu-2 is down", before)
    recover(site, before)


def test_a_slow_reply(site, gateway):
    before = advised(site, "web")
    with hooked(gateway, lambda _: time.sleep(10)):
        fail(site, "PrometheusError", "timed out", before)
    recover(site, before)


def test_history_that_has_vanished(site, gateway):
    before = advised(site, "web")

    def empty(request):
        data = gateway.forward(request).json()["data"]
        return Reply.of_json({"status": "success", "data": data | {"result": []} if "result" in data else []})

    with hooked(gateway, empty):
        site.request()
        site.wait_handled()

    assert site.state(site.advice(), "Stale") == ("True", "NoMetrics")
    assert advice(site) == before
