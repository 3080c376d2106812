"""The alerts, on a real Prometheus."""

import json
import time

import numpy as np
import pytest
import urllib3
import yaml

from localcluster import Prometheus, Series
from tests.integration.install.rendering import MANIFESTS

RULES = yaml.safe_load((MANIFESTS / "components/monitoring/alerts.yaml").read_text())["spec"]
EXPRESSIONS = {rule["alert"]: rule["expr"] for group in RULES["groups"] for rule in group["rules"]}
MINUTES = np.arange(120.0)
ANALYTICS = {"analytics_namespace": "shop", "analytics": "web"}
# A metric, its labels, and its values in a healthy install and in a broken one.
METRICS = [
    ("up", {}, 1, 0),
    ("sizewright_leader", {}, 1, 0),
    ("sizewright_leader", {"pod": "standby"}, 0, 0),
    ("sizewright_defaults_file_valid", {}, 1, 0),
    ("sizewright_analytics_ready", ANALYTICS, 1, 0),
    ("sizewright_stale_recommendations", ANALYTICS, 0, 3),
    ("sizewright_workload_regressed", {"owner_kind": "Deployment", "owner_name": "web"}, 0, 1),
    ("sizewright_runs_total", {"result": "success"}, MINUTES, 0),
    ("sizewright_runs_total", {"result": "failure"}, MINUTES // 60, MINUTES),
    ("sizewright_run_duration_seconds_count", {}, MINUTES, MINUTES),
    ("sizewright_run_duration_seconds_sum", {}, 10 * MINUTES, 3600 * MINUTES),
    ("sizewright_prometheus_queries_total", {"result": "success"}, 100 * MINUTES, MINUTES),
    ("sizewright_prometheus_queries_total", {"result": "failure"}, MINUTES, MINUTES),
]


@pytest.fixture(scope="module")
def ruler(needs_servers, tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "rules.yaml"
    path.write_text(json.dumps(RULES))
    with Prometheus(config=json.dumps({"rule_files": [str(path)]})) as running:
        yield running


def test_prometheus_loads_every_rule(ruler):
    [group] = urllib3.request("GET", f"{ruler.url}/api/v1/rules").json()["data"]["groups"]

    assert [rule["name"] for rule in group["rules"]] == list(EXPRESSIONS)


def test_each_alert_holds_for_a_broken_install_and_none_for_a_healthy_one(ruler):
    def holding(at):
        return {name for name, expression in EXPRESSIONS.items() if ruler.query(expression, at)}

    healthy_at, broken_at = int(time.time()) - 86400, int(time.time())
    for name, labels, *states in METRICS:
        times = np.concatenate([end - 60 * MINUTES[::-1] for end in (healthy_at, broken_at)])
        values = np.concatenate([np.zeros_like(MINUTES) + state for state in states])
        ruler.write([Series({"__name__": name, "job": "sizewright", "namespace": "tools"} | labels, times, values)])

    assert holding(healthy_at) == set()
    assert holding(broken_at) == set(EXPRESSIONS)
    assert holding(healthy_at - 86400) == {"SizewrightDown"}
