"""A merge that makes its service fail or slow down is a regression."""

import numpy as np
import pytest

from localcluster import series
from localcluster.series import DAY, HOUR
from sizewright.config.defaults import DefaultsFile
from sizewright.controller.change_watcher import ChangeWatcher
from sizewright.controller.inventory import Inventory, owner_of, summarize
from sizewright.kube.store import parse_rule
from tests.integration.operator.merging import DAILY, Merging

HTTP = "http_server_request_duration_seconds"
OF_HTTP = f"{HTTP}_count", {"http_response_status_code": "503"}, f"{HTTP}_bucket", "0.5"
OWN = """
signal-queries:
  gateway:
    requests: sum(rate(gateway_total{backend="$namespace/$name"}[$window]))
    errors: sum(rate(gateway_total{backend="$namespace/$name",code="500"}[$window]))
"""


def sources(namespace):
    """The counter, the labels of a failure, the histogram, its bound of half a second, and the workload's labels."""
    istio = {"reporter": "destination", "destination_workload_namespace": namespace, "destination_workload": "db"}
    linkerd = {"direction": "inbound", "namespace": namespace, "deployment": "db"}
    return {
        "istio": (
            "istio_requests_total",
            {"response_code": "503"},
            "istio_request_duration_milliseconds_bucket",
            "500",
            istio,
        ),
        "linkerd": ("response_total", {"classification": "failure"}, "response_latency_ms_bucket", "500", linkerd),
        "opentelemetry/owner": (*OF_HTTP, {"k8s_namespace_name": namespace, "k8s_deployment_name": "db"}),
        "opentelemetry/target": (*OF_HTTP, {"job": f"{namespace}/db.v1", "instance": "a"}),
        "gateway": ("gateway_total", {"code": "500"}, "gateway_bucket", "0.5", {"backend": f"{namespace}/db"}),
    }


@pytest.fixture
def db(site, tmp_path, command):
    site.advance(-DAY)
    return Merging(site, tmp_path, command)


def serve(db, source="istio", *, errors=1, slow=1, rate=50):
    """From now on, each share is that many times as high."""
    site, now = db.site, db.site.clock()
    total, failure, histogram, bound, labels = sources(site.namespace)[source]
    span, load = (now - 3 * DAY, now + DAY), series.daily_cycle(rate / 2, rate)

    def share(usual, factor):
        return lambda times: load(times) * usual * np.where(times > now, factor, 1)

    failed, late = share(0.01, errors), share(0.03, slow)
    pod = {"k8s_namespace_name": site.namespace, "k8s_pod_name": db.life.pods[0]["metadata"]["name"]}
    site.prometheus.write(
        [
            series.counter(total, labels, *span, lambda times: load(times) - failed(times)),
            series.counter(total, labels | failure, *span, failed),
            series.counter(histogram, labels | {"le": bound}, *span, lambda times: load(times) - late(times)),
            series.counter(histogram, labels | {"le": "+Inf"}, *span, load),
            *([series.gauge("target_info", labels | pod, *span)] if "job" in labels else []),
        ]
    )


@pytest.mark.parametrize(
    ("source", "worse", "reason", "figures"),
    [
        ("istio", "slow", "SlowRequests", "6.00% of its requests took longer than 500 ms, where 3.0"),
        ("linkerd", "errors", "Errors", "2.00% of its requests failed, where 1.0"),
        ("opentelemetry/owner", "errors", "Errors", "2.00% of its requests failed, where 1.0"),
        ("opentelemetry/target", "slow", "SlowRequests", "6.00% of its requests took longer than 500 ms, where 3.0"),
    ],
)
def test_a_doubled_share_is_a_regression(source, worse, reason, figures, site, db):
    serve(db, source, **{worse: 2})
    site.run("Resource", completionStrategy=DAILY)
    db.merge()

    status = db.later(HOUR)

    assert site.state(status, "Regressed") == ("True", reason)
    assert figures in site.message(status, "Regressed")
    assert db.merge("--revert")["requests"]["cpu"] == "2"


@pytest.mark.parametrize(
    ("options", "config", "said"),
    [
        ({}, {}, "Judged by: the status of the pods, usage, pressure, errors, latency (istio)"),
        ({"rate": 0.001, "errors": 20}, {}, "Errors and latency were not checked, since there is too little traffic"),
        ({"errors": 20}, {"signals": "linkerd"}, "Prometheus has no metrics of its requests"),
        ({"errors": 20}, {"signals": "off"}, "signals is off"),
    ],
)
def test_verify_says_which_signals_it_had(options, config, said, site, db, command):
    serve(db, **options)
    site.run("Resource", completionStrategy=DAILY, config=config)
    db.merge()
    db.later(HOUR)

    verified = command("verify")

    assert (verified.code, said in " ".join(verified.out.split())) == (0, True), verified.out


def test_a_workload_chooses_among_the_queries_of_the_operator(site, db, tmp_path):
    (defaults := tmp_path / "defaults").write_text(OWN)
    serve(db)
    serve(db, "gateway", errors=2)
    site.run("Resource", completionStrategy=DAILY)
    db.merge()
    db.wait(HOUR)

    def choosing(name):
        key = f"config.analysis.crane.io/signals={name}"
        site.cluster.kubectl("annotate", "--overwrite", "deploy/db", "-n", site.namespace, key)
        object.__setattr__(site.services, "defaults", DefaultsFile(defaults))
        site.rerun()
        return site.advice("db")

    assert site.state(choosing("auto"), "Regressed") == ("False", "Watching")
    assert site.state(choosing("vector(1)")) == site.state(choosing("other")) == ("False", "InvalidConfig")
    assert site.state(choosing("gateway"), "Regressed") == ("True", "Errors")


def test_it_is_found_between_runs(site, db, command):
    serve(db, errors=2)
    site.run("Resource", completionStrategy=DAILY)
    db.merge()
    db.later(300)
    raw, inventory, asked = site.recommendations()["db"], Inventory(), []
    inventory.put(owner_of(raw)[0], "db", summarize(raw))
    rule = parse_rule(site.cluster.get("Analytics", "test", site.namespace), site.namespace)
    db.wait(HOUR + 600)

    ChangeWatcher(
        site.services, site.namespace, inventory, lambda: [rule], lambda *one: asked.append(one), site.clock
    ).look()

    assert asked == [(rule.key, f"apps/Deployment/{site.namespace}/db")]
    assert "nothing has watched" not in command("verify").err


def test_pods_that_wait_for_cpu_are_a_regression(site, db):
    site.run("Resource", completionStrategy=DAILY)
    db.merge()
    metric, span = "container_pressure_cpu_waiting_seconds_total", (site.clock(), site.clock() + HOUR)
    labels = ({"namespace": site.namespace, "pod": one["metadata"]["name"], "container": "app"} for one in db.life.pods)
    site.prometheus.write(series.counter(metric, one, *span, 0.4) for one in labels)

    assert site.state(db.later(HOUR), "Regressed") == ("True", "CpuPressure")
