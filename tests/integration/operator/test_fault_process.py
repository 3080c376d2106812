"""The operator is killed, told to stop, or loses a part."""

import random

import pytest

from localcluster import Operator, wait_for
from tests.integration.operator.faults import (
    READY,
    advised,
    annotation,
    delete_recommendation,
    eventually,
    held,
    values,
)


def serving(site, kubeconfig, url=None, **options):
    return Operator(url or site.prometheus.url, kubeconfig, "--watch-namespace", site.namespace, **options)


def test_killed_at_random_points_it_ends_as_if_left_alone(site, operator_kubeconfig):
    names, chance, audit = [f"web-{index}" for index in range(8)], random.Random(1), site.cluster.audit
    with serving(site, operator_kubeconfig) as operator:
        before = advised(site, *names)
        for replicas in (5, 7, 9):
            # Each edit takes 16 writes; counting them keeps the points within the run on any machine.
            mark, writes = audit.mark(), chance.randint(1, 12)
            site.edit(config={"default-min-replicas": replicas})

            def reached(mark=mark, writes=writes):
                events = audit.events(site.cluster.OPERATOR_USER, since=mark, namespace=site.namespace)
                return sum(event["verb"] == "patch" for event in events) >= writes

            wait_for(reached, 120, interval=0.002)
            operator.kill()
            assert list(values(site)) == list(before)
            assert all(values(site).values())
            operator.start()

        assert site.state(site.wait_handled()) == READY

    for name, one in site.recommendations().items():
        assert (one["metadata"]["uid"], one["status"]["proposal"]["replicas"]) == (before[name][0], 9)
        assert "9" in annotation(site, name)


def test_sigterm_exits_0_and_a_deletion_meanwhile_is_repaired(site, proxy, operator_kubeconfig):
    with serving(site, operator_kubeconfig, proxy.url) as operator:
        advised(site, "web")
        before = values(site)
        assert operator.stop() == 0

        delete_recommendation(site)
        operator.start()
        eventually(site.recommendations, "the Recommendation")
        assert values(site) == before

        with held(proxy) as wait_caught:
            site.request()
            wait_caught()
            assert operator.stop() == 0

    assert values(site) == before
    # So it is still due.
    assert "lastHandledRequestedAt" not in site.status()


@pytest.fixture
def with_dispatcher(tmp_path):
    """Nothing from outside breaks the dispatcher, so the process is started with a faulty one."""

    def environment(fault):
        (tmp_path / "sitecustomize.py").write_text(
            "import time\n"
            "from sizewright.controller import dispatcher\n"
            "dispatcher._LONGEST_SILENCE_SECONDS = 1\n"
            f"dispatcher.Dispatcher._next = lambda self: {fault}\n"
        )
        return {"PYTHONPATH": str(tmp_path)}

    return environment


def test_a_dead_dispatcher_ends_the_process(site, operator_kubeconfig, with_dispatcher):
    with serving(site, operator_kubeconfig, env=with_dispatcher("1 / 0")) as operator:
        eventually(lambda: operator.process.poll() is not None, "the process to end")

        assert operator.process.poll() == 1
        assert "cannot go on without Dispatcher.run" in operator.log


def test_a_stuck_dispatcher_fails_liveness(site, operator_kubeconfig, with_dispatcher):
    with serving(site, operator_kubeconfig, env=with_dispatcher("time.sleep(600)")) as operator:
        eventually(lambda: operator.probe() == 503, "liveness to fail")

        assert operator.process.poll() is None
        operator.kill()
