"""What the operator process tells of itself: metrics, logs and probes."""

import json
import re

import pytest
import urllib3

from localcluster import GiB, Operator, Reply, free_port, servers, wait_for
from localcluster.process import LOOPBACK
from tests.integration import support
from tests.integration.scraping import families, samples, value

REPLICAS, RESOURCE = "crane_analysis_replicas_recommendation", "crane_analysis_resource_recommendation"
STAGES = {"select", "attribute", "follow", "analyse", "check", "render", "write"}


@pytest.fixture
def start(site, operator_kubeconfig):
    return lambda *flags, url=site.prometheus.url: Operator(
        url, operator_kubeconfig, "--watch-namespace", site.namespace, *flags
    )


def test_every_metric_follows_a_good_run_and_a_failed_one(site, start, proxy, tmp_path):
    site.deploy("web", cpu=0.02)
    defaults = tmp_path / "defaults.yaml"
    defaults.write_text("dead-band: 10%\n")
    with start("--log-format", "json", "--defaults-file", str(defaults), url=proxy.url) as operator:

        def of_test(name):
            return value(operator, f"sizewright_{name}", analytics_namespace=site.namespace, analytics="test")

        operator.wait_ready()
        site.create("Resource", config={"confident-history-length": "1h"})
        saving = site.wait_handled()["saving"]
        wait_for(lambda: of_test("analytics_ready") == 1, what="the gauges")
        assert of_test("saving_cores") == saving["cpuCores"] > 0
        assert of_test("saving_bytes") == pytest.approx(saving["memoryGiB"] * GiB)
        assert of_test("saving_monthly") == saving["monthly"]
        assert of_test("stale_recommendations") == 0
        assert of_test("last_run_timestamp_seconds") >= value(operator, "process_start_time_seconds") - 5
        good_runs = value(operator, "sizewright_runs_total", result="success")
        assert good_runs == value(operator, "sizewright_run_duration_seconds_count") >= 1
        assert value(operator, "sizewright_runs_total", result="failure") == 0
        assert {one.labels["stage"] for one in samples(operator, "sizewright_stage_duration_seconds_sum")} == STAGES
        assert 0 < value(operator, "sizewright_prometheus_queries_total", result="success") <= len(proxy.requests)
        assert value(operator, "sizewright_cache_bytes") > 0
        assert value(operator, "sizewright_leader") == value(operator, "sizewright_defaults_file_valid") == 1

        proxy.hook = lambda _: Reply(200, b"garbage")
        defaults.write_text("dead-band: [\n")
        site.request()
        reason = site.state(site.wait_handled())[1]
        wait_for(lambda: (of_test("analytics_ready"), of_test("stale_recommendations")) == (0, 1), what="staleness")
        wait_for(lambda: value(operator, "sizewright_defaults_file_valid") == 0, what="the refusal of the file")
        assert value(operator, "sizewright_runs_total", result="failure") >= 1
        assert value(operator, "sizewright_run_failures_total", reason=reason) >= 1
        assert value(operator, "sizewright_prometheus_queries_total", result="failure") >= 1

        served = {
            family.name + ("_total" if family.type == "counter" else "")
            for family in families(operator.health_url)
            if not family.name.startswith("process_") and not family.name.endswith("_created")
        }
        manual = (servers.ROOT / "docs/reference/metrics.md").read_text()
        assert served == set(re.findall(r"\| `((?:sizewright|crane_analysis)_\w+)`", manual))

        assert operator.stop() == 0
        lines = [json.loads(line) for line in operator.log.splitlines()]
    assert all({"timestamp", "level", "logger", "message"} <= line.keys() for line in lines)
    assert {line["level"] for line in lines if f"{site.namespace}/test:" in line["message"]} >= {"INFO", "WARNING"}


def test_cranes_gauges_survive_a_restart_and_go_with_their_workload(site, start):
    for name in ("web", "api"):
        site.deploy(name)
    with start() as operator:

        def gauges():
            found = (one for name in (REPLICAS, RESOURCE) for one in samples(operator, name))
            return {frozenset(one.labels.items()): one.value for one in found}

        def expected(*names):
            values = {}
            for name in names:
                labels = {"apiversion": "apps/v1", "owner_kind": "Deployment", "namespace": site.namespace}
                labels["owner_name"] = name
                values[frozenset(labels.items())] = site.advice(name, "counts")["proposal"]["replicas"]
                amounts = support.amounts(site.advice(name, "requests"))
                for resource, amount in (("cpu", amounts["cpu"] / 1000), ("memory", amounts["memory"])):
                    values[frozenset((labels | {"container": "app", "resource": resource}).items())] = amount
            return values

        operator.wait_ready()
        site.create("Replicas", name="counts")
        site.create("Resource", name="requests")
        site.wait_handled("counts")
        site.wait_handled("requests")
        both, web_alone = expected("web", "api"), expected("web")
        wait_for(lambda: gauges() == both, what="the gauges")

        operator.kill()
        operator.start()
        operator.wait_ready()
        wait_for(lambda: gauges() == both, what="the gauges after a restart")
        assert value(operator, "sizewright_runs_total") == 0

        site.cluster.delete("Deployment", "api", site.namespace)
        site.request("counts")
        site.request("requests")
        wait_for(lambda: gauges() == web_alone, what="the gauges of the deleted workload to go")

        site.cluster.delete("Analytics", "requests", site.namespace)
        wait_for(lambda: not samples(operator, RESOURCE), what="the gauges of the deleted Analytics to go")
        assert len(gauges()) == 1


def test_metrics_can_have_an_address_of_their_own(start):
    address = f"{LOOPBACK}:{free_port()}"
    with start("--metrics-address", address) as operator:
        operator.wait_ready()
        assert "sizewright_leader" in {family.name for family in families(f"http://{address}")}
        assert (operator.probe("/healthz"), operator.probe("/metrics")) == (200, 404)
        assert urllib3.request("GET", f"http://{address}/healthz", timeout=30).status == 404


def test_an_address_that_is_taken_is_refused_by_the_name_of_its_flag(site, start):
    with start("--metrics-address", site.prometheus.url.removeprefix("http://")) as operator:
        assert wait_for(operator.process.poll, what="the exit") > 0
        assert "--metrics-address takes a free HOST:PORT" in operator.log
        assert "Traceback" not in operator.log
