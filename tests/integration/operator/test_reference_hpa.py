"""What a workload's HPA passes on to the proposed one."""

import pytest
import yaml

ELASTIC = {"fluctuation-threshold": 0, "min-cpu-usage-threshold": 0}


def resource(name, **target):
    type_ = "Utilization" if "averageUtilization" in target else "AverageValue"
    return {"type": "Resource", "resource": {"name": name, "target": {"type": type_, **target}}}


QUEUE = {"metric": {"name": "queue", "selector": {"matchLabels": {"on": "yes"}}}}
OTHERS = [
    resource("memory", averageUtilization=80),
    resource("cpu", averageValue="500m"),
    {"type": "Pods", "pods": {"metric": {"name": "rps"}, "target": {"type": "AverageValue", "averageValue": "1k"}}},
    {"type": "External", "external": {**QUEUE, "target": {"type": "Value", "value": "30"}}},
]
PROPOSED = resource("cpu", averageUtilization=50)


@pytest.fixture
def hpa(site):
    site.deploy("web", cpu=0.05)
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "maxReplicas": 10,
        "metrics": [resource("cpu", averageUtilization=90), *OTHERS],
        "behavior": {"scaleDown": {"stabilizationWindowSeconds": 600}},
    }
    header = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler"}
    return site.cluster.create({**header, "metadata": {"name": "scaler", "namespace": site.namespace}, "spec": spec})


def test_behavior_and_all_metrics_but_cpu_utilization_are_inherited(site, hpa):
    site.deploy("other", cpu=0.05)

    site.run("HPA", config=ELASTIC)

    status = site.advice()
    for proposed in (status["proposal"]["effectiveHPA"], yaml.safe_load(status["recommendedValue"])["effectiveHPA"]):
        assert proposed["metrics"] == [PROPOSED, *OTHERS]
        assert proposed["behavior"] == hpa["spec"]["behavior"]
    assert site.advice("other")["proposal"]["effectiveHPA"]["metrics"] == [PROPOSED]


def test_reference_hpa_false_takes_them_out_again(site, hpa):
    site.run("HPA", config=ELASTIC)

    site.rerun(config={"reference-hpa": False})

    proposed = site.advice()["proposal"]["effectiveHPA"]
    assert proposed["metrics"] == [PROPOSED]
    assert "behavior" not in proposed
