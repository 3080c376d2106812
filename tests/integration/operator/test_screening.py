"""Each reason for giving no advice, or only part of it."""

import time

import pytest
import yaml

from localcluster import HOUR, objects, series


@pytest.mark.parametrize(
    ("workload", "config", "reason", "words"),
    [
        ({"replicas": 0}, {}, "TooFewReplicas", ["0 replicas", "workload-min-replicas is 1"]),
        ({}, {"deployment-min-replicas": 3}, "TooFewReplicas", ["2 replicas", "deployment-min-replicas is 3"]),
        ({"ready": False}, {}, "PodsUnavailable", ["0 of 2", "pod-available-ratio is 0.5"]),
        ({}, {"pod-min-ready-seconds": 7200}, "PodsUnavailable", ["7200", "pod-min-ready-seconds"]),
        ({"injected": [objects.container("proxy", cpu=None)]}, {}, "MissingRequests", ["proxy"]),
        ({"days": 0}, {}, "NoMetrics", ["container_cpu_usage_seconds_total"]),
        ({}, {"min-history-length": "1d"}, "InsufficientHistory", ["min-history-length is 1d"]),
    ],
)
def test_no_advice(site, workload, config, reason, words):
    site.deploy("web", **workload)

    status = site.run(config=config)

    assert site.state(site.advice()) == ("False", reason)
    assert [word for word in words if word not in site.message(site.advice())] == []
    assert "recommendedValue" not in site.advice()
    assert site.advice()["action"] == "None"
    assert site.state(status) == ("True", "AnalyticsReady")
    assert status["recommendations"][0]["message"].startswith(reason)


def test_series_from_two_clusters(site):
    [pod, _] = site.deploy("web", series_labels={"cluster": "eu"}).pod_names
    now = time.time()
    site.prometheus.write(series.usage(site.namespace, pod, "app", now - HOUR, now, labels={"cluster": "us"}))

    site.run()

    assert site.state(site.advice()) == ("False", "AmbiguousCluster")
    assert "--prometheus-label" in site.message(site.advice())


@pytest.mark.parametrize(
    ("config", "reason", "key"),
    [
        ({}, "LowUsage", "min-cpu-usage-threshold is 10"),
        ({"min-cpu-usage-threshold": 0}, "LowFluctuation", "fluctuation-threshold is 1.5"),
        (
            {"min-cpu-usage-threshold": 0, "fluctuation-threshold": 0, "predictable": True},
            "Unpredictable",
            "predictable",
        ),
    ],
)
def test_replicas_but_no_autoscaler(site, config, reason, key):
    site.deploy("web")

    site.run("Replicas", config=config)
    site.run("HPA", name="hpa", config=config)

    assert yaml.safe_load(site.advice()["recommendedValue"]) == {"replicasRecommendation": {"replicas": 2}}
    assert site.state(site.advice(), "Elastic") == ("False", reason)
    assert key in site.message(site.advice(), "Elastic")
    assert site.state(site.advice(name="hpa")) == ("False", reason)


def test_equality_passes_and_a_short_history_lowers_confidence(site):
    [pod, _] = site.deploy("web", cpu=0.05).pod_names
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    site.cluster.patch("Pod", pod, site.namespace, unready, subresource="status")

    site.run(config={"workload-min-replicas": 2, "min-cpu-usage-threshold": 0.1, "fluctuation-threshold": 1})

    assert site.state(site.advice(), "Elastic")[0] == "True"
    assert site.state(site.advice(), "LowConfidence") == ("True", "ShortHistory")


def test_the_message_follows_the_threshold_and_the_workload(site):
    site.deploy("web")
    site.run(config={"min-history-length": "1d"})

    site.rerun(config={"min-history-length": "2d"})
    assert "min-history-length is 2d" in site.message(site.advice())

    site.rerun(config={"workload-min-replicas": 5})
    site.cluster.patch("Deployment", "web", site.namespace, {"spec": {"replicas": 4}})
    site.rerun()
    assert "4 replicas" in site.message(site.advice())
