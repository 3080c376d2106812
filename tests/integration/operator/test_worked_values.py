"""The three rows of worked values, computed from series in Prometheus."""

import numpy as np
import pytest
import yaml

from localcluster import DAY, HOUR, objects

REFERENCE = {
    "replicas.workload-min-replicas": "1",
    "replicas.fluctuation-threshold": "0",
    "replicas.min-cpu-usage-threshold": "0",
}
CRANE = {**REFERENCE, "replicas.default-min-replicas": "3", "resource.cpu-histogram-bucket-size": "0.1"}


def figures(status):
    value = yaml.safe_load(status["recommendedValue"])
    hpa = value["effectiveHPA"]
    target = hpa["metrics"][0]["resource"]["target"]["averageUtilization"]
    return target, hpa["minReplicas"], hpa["maxReplicas"], value["replicasRecommendation"]["replicas"]


def test_a_day_and_night_load(site):
    def cpu(times):
        return np.where(times % DAY < 12 * HOUR, 0.21, 0.572)

    site.deploy("web", replicas=20, containers=[objects.container(cpu="1")], cpu=cpu, memory=None, days=7)

    site.run("Replicas")
    site.run("HPA", name="hpa")

    assert figures(site.advice()) == (58, 6, 60, 23)
    hpa = yaml.safe_load(site.advice()["recommendedValue"])["effectiveHPA"]
    assert hpa["prediction"] == {
        "predictionAlgorithm": {"algorithmType": "dsp", "dsp": {"historyLength": "7d", "sampleInterval": "1m"}},
        "predictionWindowSeconds": 3600,
    }
    assert site.state(site.advice(), "LowConfidence")[0] == "False"
    assert yaml.safe_load(site.advice(name="hpa")["recommendedValue"]) == {"effectiveHPA": hpa}


@pytest.mark.parametrize(("config", "expected"), [(REFERENCE, (30, 2, 2, 2)), (CRANE, (75, 3, 3, 3))])
@pytest.mark.parametrize("cpu", [0, 0.001])
def test_idle_pods(site, cpu, config, expected):
    site.deploy("web", cpu=cpu)

    site.run(config=config)

    assert figures(site.advice()) == expected
    assert "prediction" not in site.advice()["recommendedValue"]
