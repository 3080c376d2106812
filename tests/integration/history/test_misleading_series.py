"""Series that answer every query, and are not those of the workload's running pods, or not what they seem."""

import time

import numpy as np
import pytest

from localcluster import DAY, HOUR, GiB, MiB, Reply, deploy, objects, series
from localcluster.life import Life
from tests.integration.history.test_other_names import USAGE, attributes, diagnosis, renamed
from tests.integration.support import NO_MARGIN, advise, amounts, condition, notes, run, services

WINDOWS = dict(zip(USAGE, ("windows_container_total_runtime", "windows_container_memory_usage"), strict=True))
ELSEWHERE = objects.pod_name("web-456789bcdf")


def usage(namespace, pod, *, since=4 * DAY, until=0, **load):
    now = time.time()
    return series.usage(namespace, pod, "app", now - since, now - until, interval=120, **load)


def is_safe(status):
    return condition(status, "SafeToApply")["status"] == "True"


@pytest.mark.parametrize(("scraped", "reason"), [(0, "HistoryLost"), (2, "HistoryLost"), (3, "EnoughHistory")])
def test_running_pods_must_show_in_the_history(scraped, reason, cluster, prometheus, namespace, through):
    pods = deploy(cluster, None, namespace, "web", replicas=4).pod_names
    prometheus.write(one for pod in (ELSEWHERE, *pods[:scraped]) for one in usage(namespace, pod))

    status = advise(through, namespace)["web"]

    assert condition(status, "LowConfidence")["reason"] == reason
    assert is_safe(status) == (scraped == 3)


def test_pods_that_began_after_the_last_whole_step_are_not_missed(cluster, prometheus, namespace, through):
    now = int(time.time()) // HOUR * HOUR - 600
    rollout = now - 2400
    web = Life(cluster, prometheus, cluster.create(objects.deployment(namespace, "web")))
    for start, end in ((now - 4 * DAY, rollout), (rollout, now)):
        web.roll_out(start)
        web.live(end, cpu=0.1, memory=100 * MiB)

    status = advise(through, namespace, now=now, config={"cpu-sample-interval": "1h"})["web"]

    assert condition(status, "LowConfidence")["reason"] == "EnoughHistory"


@pytest.mark.parametrize(
    ("own", "other", "flags"),
    [
        ({"cluster": "prod"}, {"cluster": "dev"}, {"cluster": "prod"}),
        ({"cluster": "prod"}, {"cluster_name": "dev"}, {"cluster": "prod"}),
        ({}, {"cluster": "dev"}, {"cluster": ""}),
        (
            {"cluster": "prod", "project_id": "p", "location": "us"},
            {"cluster": "prod", "project_id": "p", "location": "eu"},
            {"location": "us"},
        ),
    ],
)
def test_the_hint_chooses_the_cluster_with_the_running_pods(own, other, flags, cluster, prometheus, namespace, through):
    deploy(cluster, prometheus, namespace, "web", days=0.3, cpu=0.9, series_labels=own)
    prometheus.write(usage(namespace, ELSEWHERE, since=DAY, cpu=2, labels=other))
    [(name, value)] = flags.items()

    ready = condition(advise(through, namespace)["web"], "Ready")
    chosen = advise(services(cluster, prometheus, labels=flags), namespace, config=NO_MARGIN)["web"]

    assert ready["reason"] == "AmbiguousCluster"
    assert f"that --prometheus-label {name}={value} chooses" in ready["message"]
    assert amounts(chosen)["cpu"] == 900


@pytest.mark.parametrize(
    ("own", "other", "until"),
    [
        ({"cluster": "a"}, {}, 0.3 * DAY),
        ({"cluster": "a"}, {"cluster": "A"}, 0),
        ({"location": "a"}, {"location": "b"}, 0),
    ],
)
def test_a_label_that_was_added_or_names_no_cluster_is_one_cluster(
    own, other, until, cluster, prometheus, namespace, through
):
    deploy(cluster, prometheus, namespace, "web", days=0.3, cpu=0.1, series_labels=own)
    prometheus.write(usage(namespace, ELSEWHERE, since=DAY, until=until, cpu=0.9, labels=other))

    assert amounts(advise(through, namespace, config=NO_MARGIN)["web"])["cpu"] == 900


@pytest.mark.parametrize("flaw", [{"until": 6 * HOUR}, {"memory": None}])
def test_a_source_that_is_current_and_whole_beats_the_usual_one(flaw, cluster, prometheus, namespace, through):
    [pod] = deploy(cluster, None, namespace, "web", replicas=1).pod_names
    names = {USAGE[0]: "container_cpu_time_seconds_total", **attributes("_")}
    prometheus.write(usage(namespace, pod, since=DAY, cpu=0.1, **flaw))
    prometheus.write(renamed(usage(namespace, pod, since=DAY, cpu=0.9, memory=GiB), names))

    assert amounts(advise(through, namespace, config=NO_MARGIN)["web"]) == {"cpu": 900, "memory": GiB}


def test_windows_pods_are_sized_by_committed_memory_or_not_safely(cluster, prometheus, namespace, through):
    for name in ("exported", "kubelet-only"):
        [pod] = deploy(cluster, None, namespace, name, replicas=1, pod_spec={"os": {"name": "windows"}}).pod_names
        prometheus.write(usage(namespace, pod, memory=400 * MiB))
        if name == "exported":
            prometheus.write(renamed(usage(namespace, pod, memory=2 * GiB), WINDOWS))

    statuses = advise(through, namespace, config=NO_MARGIN)

    assert amounts(statuses["exported"])["memory"] == 2 * GiB
    assert "MissingMetric" not in notes(statuses["exported"])
    assert not is_safe(statuses["kubelet-only"])
    assert "windows_exporter" in notes(statuses["kubelet-only"])["MissingMetric"]
    assert is_safe(advise(through, namespace, config={"controlled-resources": "cpu"})["kubelet-only"])


def test_a_gauge_is_refused_as_the_cpu_counter(cluster, prometheus, namespace):
    [pod], now = deploy(cluster, prometheus, namespace, "web", replicas=1, days=0.1).pod_names, time.time()
    labels = {"namespace": namespace, "pod": pod, "container": "app"}
    prometheus.write([series.gauge("acme:cores", labels, now - DAY, now, lambda times: 1.5 + np.sin(times) / 10)])

    [error] = run(services(cluster, prometheus, metric_names={USAGE[0]: "acme:cores"}), namespace).errors

    assert "acme:cores falls as well as rises" in str(error)


@pytest.mark.parametrize("is_labelled", [True, False])
def test_a_label_must_not_hide_kube_state_metrics(is_labelled, cluster, prometheus, namespace):
    own, now = {"cluster": namespace}, time.time()
    deploy(cluster, prometheus, namespace, "web", days=4, series_labels=own)
    labels = {"namespace": namespace, "pod": ELSEWHERE, "container": "app", **(own if is_labelled else {})}
    prometheus.write([series.gauge(f"restarts_{is_labelled}", labels, now - HOUR, now, 0)])
    names = {"kube_pod_container_status_restarts_total": f"restarts_{is_labelled}"}
    through = services(cluster, prometheus, labels=own, metric_names=names)

    assert (amounts(advise(through, namespace)["web"])["memory"] < 128 * MiB) == is_labelled
    assert (f"restarts_{is_labelled} lacks the label cluster" in diagnosis(through, namespace)) != is_labelled


def test_a_workload_over_a_series_limit_fails_alone(cluster, prometheus, namespace, proxy):
    for name in ("api", "db", "web"):
        deploy(cluster, prometheus, namespace, name, days=0.1)
    refusal = Reply.of_json({"error": "the query hit the max number of series limit (limit: 1 series)"}, 422)
    proxy.hook = lambda request: refusal if "db-" in request.params.get("query", "") else None

    statuses = advise(services(cluster, proxy), namespace)

    assert {name for name, one in statuses.items() if "proposal" in one} == {"api", "web"}
    assert "series limit" in condition(statuses["db"], "Ready")["message"]
