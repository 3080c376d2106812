"""The stored form of type Resource."""

import json

import yaml

from localcluster import MiB, objects
from tests.integration.support import NO_MARGIN

PLAIN = {"cpu-request-percentile": 0.99, "mem-request-percentile": 1, **NO_MARGIN}


def test_the_patch_applies_and_leaves_nothing_to_do(site):
    site.deploy("web", containers=[objects.container("app", "1", "1Gi")], cpu=0.12, memory=256 * MiB)
    site.run("Resource", config=PLAIN)
    status, target = site.advice(), {"cpu": "120m", "memory": "256Mi"}

    assert yaml.safe_load(status["recommendedValue"]) == {
        "resourceRequest": {"containers": [{"containerName": "app", "target": target}]}
    }
    vpa = status["proposal"]["verticalPodAutoscaler"]
    assert vpa["targetRef"] == {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    assert vpa["updatePolicy"] == {"updateMode": "Off"}
    [policy] = vpa["resourcePolicy"]["containerPolicies"]
    assert set(policy) == {"containerName", "controlledResources", "controlledValues", "minAllowed"}
    assert policy["controlledValues"] == "RequestsOnly"
    assert status["action"] == "Patch"

    patch = ("-n", site.namespace, "patch", "deployment", "web", "-o", "json", "-p", status["recommendedInfo"])
    [container] = json.loads(site.cluster.kubectl(*patch).stdout)["spec"]["template"]["spec"]["containers"]
    site.rerun()

    assert container["resources"] == {"requests": target}
    assert site.advice()["action"] == "None"


def test_the_bounds_of_the_vpa_come_from_the_keys_alone(site):
    site.deploy("web", containers=[objects.container("app", "1", "1Gi")], cpu=0.12, memory=256 * MiB)
    site.run("Resource", config={"cpu-min": "50m", "mem-min": "64Mi", "mem-max": "2Gi"})

    [policy] = site.advice()["proposal"]["verticalPodAutoscaler"]["resourcePolicy"]["containerPolicies"]

    assert (policy["minAllowed"], policy["maxAllowed"]) == ({"cpu": "50m", "memory": "64Mi"}, {"memory": "2Gi"})
