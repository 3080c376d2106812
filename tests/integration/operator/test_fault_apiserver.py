"""The API server restarts, throttles, expires a list or a watch, and stops taking a token."""

import json
import threading
import time
from dataclasses import replace

import pytest
import urllib3

from localcluster import Operator, Proxy, Reply
from tests.integration.operator.faults import (
    READY,
    advice,
    advised,
    annotation,
    delete_recommendation,
    eventually,
    held,
    values,
    wait_state,
)
from tests.integration.support import services


def refusal(code, message):
    return {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message}


def is_watch(request):
    return request.params.get("watch") == "true"


class Front:
    """Stands before the API server. The proxy passes whole replies, so each watch is made to end after a second."""

    def __init__(self, cluster, kubeconfig):
        self.proxy = Proxy(cluster.url, hook=self._answer, upstream_ca_file=cluster.ca_file)
        self.fault = lambda request: None
        self.unauthorized = set()
        self.kubeconfig = kubeconfig
        self._config = json.loads(cluster.service_account_kubeconfig().read_text())

    def log_in(self, token=None):
        self._config["clusters"][0]["cluster"] = {"server": self.proxy.url}
        if token:
            self._config["users"][0]["user"] = {"token": token}
        draft = self.kubeconfig.with_suffix(".new")
        draft.write_text(json.dumps(self._config))
        draft.replace(self.kubeconfig)

    def _answer(self, request):
        brief = replace(request, query_string=request.query_string.replace("timeoutSeconds=300", "timeoutSeconds=1"))
        reply = self.fault(request) or self.proxy.forward(brief)
        if reply.status == 401:
            self.unauthorized.add("watch" if is_watch(request) else "other")
        return reply


@pytest.fixture
def front(cluster, tmp_path):
    front = Front(cluster, tmp_path / "kubeconfig")
    with front.proxy:
        front.log_in()
        yield front


def serving(site, kubeconfig, url=None):
    return Operator(url or site.prometheus.url, kubeconfig, "--watch-namespace", site.namespace)


def test_a_restart_in_the_middle_of_a_run(site, proxy, operator_kubeconfig):
    with serving(site, operator_kubeconfig, proxy.url) as operator:
        before = advised(site, "web")
        try:
            with held(proxy) as wait_caught:
                site.request()
                wait_caught()
                site.cluster.stop_apiserver()
            eventually(lambda: "cannot reach the API server" in operator.log, "the run to fail")
        finally:
            site.cluster.start_apiserver()
            # Their own backoff would slow down later tests.
            site.cluster.restart_controllers()

        site.wait_handled()
        wait_state(site, READY)
        site.create(name="later")
        assert wait_state(site, READY, "later")["counts"]["ready"] == 1
        assert advice(site) == before


def test_throttled_writes_are_retried_until_they_are_done(site, front):
    def throttle(kind):
        reply = Reply.of_json(refusal(429, "too many requests"), 429)
        front.fault = lambda request: reply if request.method == "PATCH" and f"/{kind}/" in request.path else None

    with serving(site, front.kubeconfig):
        before = advised(site, "web")
        throttle("recommendations")
        site.edit(config={"default-min-replicas": 7})
        assert "429" in site.message(wait_state(site, ("False", "KubernetesError")))
        assert advice(site) == before

        throttle("deployments")
        site.edit(config={"default-min-replicas": 9})
        assert site.state(site.wait_handled()) == ("False", "KubernetesError")
        assert site.advice()["proposal"]["replicas"] == 9
        assert site.state(site.advice(), "Adopted") == ("False", "KubernetesError")

        front.fault = lambda request: None
        wait_state(site, READY)
        assert "9" in annotation(site)
        assert site.state(site.advice(), "Adopted") is None


def test_an_expired_list_starts_again_and_prunes_nothing(site, front):
    expiries = [1]

    def expire(request):
        if request.method != "GET" or not request.path.endswith("/deployments") or not expiries[0]:
            return None
        if "continue" not in request.params:
            return front.proxy.forward(replace(request, query_string="limit=1"))
        expiries[0] -= 1
        return Reply.of_json(refusal(410, "the continue parameter is too old"), 410)

    with serving(site, front.kubeconfig):
        before = advised(site, "web", "api")
        front.fault = expire
        site.request()
        assert site.state(site.wait_handled()) == READY
        assert expiries == [0]

        expiries[0] = 1000
        site.request()
        assert "410" in site.message(wait_state(site, ("False", "KubernetesError")))
        assert advice(site) == before

        expiries[0] = 0
        wait_state(site, READY)
        assert advice(site) == before


def test_what_happened_while_a_watch_expired_is_noticed(site, front):
    waiting, over = set(), threading.Event()

    def expire(request):
        if not is_watch(request) or over.is_set():
            return None
        waiting.add(request.path)
        over.wait(60)
        return Reply(200, json.dumps({"type": "ERROR", "object": refusal(410, "too old")}).encode() + b"\n")

    with serving(site, front.kubeconfig) as operator:

        def metrics():
            return urllib3.request("GET", f"{operator.health_url}/metrics").data.decode()

        site.create(name="doomed")
        wait_state(site, READY, "doomed")
        advised(site, "web")
        before = values(site)
        eventually(lambda: "doomed" in metrics() and 'owner_name="web"' in metrics(), "the gauges")
        front.fault = expire
        eventually(lambda: len(waiting) == 2, "both watches")
        delete_recommendation(site)
        site.cluster.delete("Analytics", "doomed", site.namespace)
        site.create(name="new")
        over.set()

        wait_state(site, READY, "new")
        eventually(lambda: "doomed" not in metrics(), "the deleted Analytics to be forgotten")
        eventually(site.recommendations, "the deleted Recommendation")
        assert values(site) == before


def test_a_rotated_token_is_picked_up(site, front):
    # A token that is bound to a Secret ends with it.
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": site.namespace, "namespace": "crane-system"}}
    site.cluster.create(secret)
    path = "/api/v1/namespaces/crane-system/serviceaccounts/sizewright/token"
    bound = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": site.namespace}}
    old, new = (site.cluster.request("POST", path, {"spec": spec})["status"]["token"] for spec in (bound, {}))
    front.log_in(old)

    with serving(site, front.kubeconfig) as operator:
        before = advised(site, "web")
        front.log_in(new)
        site.cluster.delete("Secret", site.namespace, "crane-system")
        eventually(lambda: "watch" in front.unauthorized, "the old token to end")

        site.request()
        assert site.state(site.wait_handled()) == READY
        assert advice(site) == before
        assert old not in operator.log and new not in operator.log


def test_a_run_that_meets_a_refused_token_reads_the_new_one(site, front, operator_kubeconfig):
    front.log_in("ended")
    site.services = services(site.cluster, site.prometheus, kubeconfig=front.kubeconfig)
    front.log_in(json.loads(operator_kubeconfig.read_text())["users"][0]["user"]["token"])

    assert site.state(site.run()) == READY
    assert front.unauthorized == {"other"}


def test_a_dead_watch_ends_the_process(site, front):
    def fail(request):
        if is_watch(request):
            time.sleep(0.1)
            return Reply(200, json.dumps({"type": "ERROR", "object": refusal(500, "broken")}).encode() + b"\n")
        return None

    front.fault = fail
    with serving(site, front.kubeconfig) as operator:
        eventually(lambda: operator.process.poll() is not None, "the process to end")

        assert operator.process.poll() > 0
        assert "The watch failed" in operator.log
