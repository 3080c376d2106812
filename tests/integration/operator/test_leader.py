"""Replicas of the operator that share a Lease."""

import threading
import time

import pytest

from localcluster import Operator, wait_for
from sizewright.controller.election import Election
from sizewright.kube.client import KubeClient
from sizewright.kube.kubeconfig import KubeSettings
from tests.integration.scraping import value

LEASE = ("Lease", "sizewright", "crane-system")


@pytest.fixture
def replica(site, operator_kubeconfig):
    flags = ("--leader-elect", "--leader-elect-namespace", "crane-system", "--watch-namespace", site.namespace)
    yield lambda url=site.prometheus.url: Operator(url, operator_kubeconfig, *flags)
    if site.cluster.find(*LEASE):
        site.cluster.delete(*LEASE)


def leads(operator):
    return value(operator, "sizewright_leader") == 1


def runs(operator):
    return value(operator, "sizewright_runs_total")


def take_over(standby, end_leader, cause):
    started = time.monotonic()
    code = end_leader()
    wait_for(lambda: leads(standby), 120, what="the standby to lead")
    print(f"Takeover after {cause}: {time.monotonic() - started:.1f} s")
    return code


def test_one_replica_works_and_the_standby_takes_over(site, replica):
    site.deploy("web")
    with replica() as one, replica() as other:
        one.wait_ready()
        other.wait_ready()
        wait_for(lambda: leads(one) or leads(other), what="a leader")
        first, second = (one, other) if leads(one) else (other, one)
        site.create()
        site.wait_handled()
        uid = site.recommendations()["web"]["metadata"]["uid"]
        wait_for(lambda: value(first, "crane_analysis_replicas_recommendation"), what="the leader's gauge")
        assert runs(first) >= 1
        assert (leads(second), runs(second)) == (False, 0)
        assert value(second, "crane_analysis_replicas_recommendation") is None

        first.kill()
        # Asked for while nobody leads.
        site.request()
        first_holder = site.cluster.get(*LEASE)["spec"]["holderIdentity"]
        take_over(second, lambda: None, "SIGKILL")
        assert site.state(site.wait_handled())[0] == "True"
        assert runs(second) >= 1
        assert site.cluster.get(*LEASE)["spec"]["holderIdentity"] != first_holder

        first.start()
        first.wait_ready()
        assert not leads(first)
        assert take_over(first, second.stop, "SIGTERM") == 0
        site.request()
        site.wait_handled()
        assert runs(first) >= 1
        assert site.cluster.get(*LEASE)["spec"]["leaseTransitions"] == 2
        assert site.recommendations()["web"]["metadata"]["uid"] == uid

        assert first.stop() == 0
        assert not site.cluster.get(*LEASE)["spec"].get("holderIdentity")


def test_a_leader_that_loses_the_lease_abandons_its_run_and_exits(site, replica, proxy):
    site.deploy("web")
    asked, answer = threading.Event(), threading.Event()

    def hold(_request):
        asked.set()
        answer.wait(120)

    with replica(proxy.url) as leader:
        leader.wait_ready()
        proxy.hook = hold
        site.create()
        wait_for(asked.is_set, what="a run in flight")
        site.cluster.patch(*LEASE, {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}})
        try:
            wait_for(lambda: "Lost the Lease" in leader.log, what="the leader to notice")
        finally:
            answer.set()
        assert wait_for(leader.process.poll, what="the exit") == 1

    assert site.recommendations() == {}
    assert "lastUpdateTime" not in site.status()
    assert site.cluster.get(*LEASE)["spec"]["holderIdentity"] == "another"


def test_a_renewal_in_flight_does_not_spoil_the_release(cluster, namespace):
    renewing, releasing, renewed = threading.Event(), threading.Event(), threading.Event()

    class RenewsLate(KubeClient):
        """Lands the renewal between the release's read and its write, if the two are let overlap."""

        def replace(self, path, body):
            if not body["spec"]["holderIdentity"]:
                releasing.set()
                renewed.wait(30)
                return super().replace(path, body)
            renewing.set()
            releasing.wait(0.5)
            try:
                return super().replace(path, body)
            finally:
                renewed.set()

    election = Election(RenewsLate(KubeSettings(cluster.kubeconfig)), namespace, "sizewright")
    thread = threading.Thread(target=election.run, daemon=True)
    thread.start()
    assert renewing.wait(60)

    election.release()
    thread.join(60)

    assert not cluster.get("Lease", "sizewright", namespace)["spec"].get("holderIdentity")
