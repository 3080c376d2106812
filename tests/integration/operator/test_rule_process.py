"""Rules under an operator process, in a cluster of their own, since they reach all of it."""

import json
from pathlib import Path

import pytest

from localcluster import Cluster, Operator, deploy, objects, wait_for
from tests.integration.support import analytics, condition

GROUP = "analysis.crane.io"
ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def own(needs_servers):
    with Cluster() as running:
        running.install()
        yield running


def rule(name, kinds, recommenders, namespaces=None):
    spec = {
        "runInterval": "24h",
        "namespaceSelector": namespaces or {"any": True},
        "resourceSelectors": [{"kind": kind, "apiVersion": version} for kind, version in kinds.items()],
        "recommenders": [{"name": one} for one in recommenders],
    }
    return {"apiVersion": f"{GROUP}/v1alpha1", "kind": "RecommendationRule", "metadata": {"name": name}, "spec": spec}


def targets(cluster, name):
    listed = cluster.list("Recommendation", labels=f"{GROUP}/recommendation-rule-name={name}")
    return {one["metadata"]["namespace"] for one in listed}


def team(cluster, prometheus, name, **labels):
    cluster.create({**objects.namespace(name), "metadata": {"name": name}})
    deploy(cluster, prometheus, name, "web", days=0.25)
    cluster.patch("Namespace", name, None, {"metadata": {"labels": labels}})


def test_cranes_rules_are_served_and_follow_their_namespaces(own, prometheus):
    team(own, prometheus, "rule-shop", env="prod")
    team(own, prometheus, "rule-lab")
    workloads = {"Deployment": "apps/v1", "StatefulSet": "apps/v1"}
    own.create_all(
        [
            rule("workloads-rule", workloads, ["Replicas", "Resource"]),
            rule("idlenodes-rule", {"Node": "v1"}, ["IdleNode"]),
            rule("services-rule", {"Service": "v1"}, ["Service"]),
            rule("persistentvolumes-rule", {"PersistentVolume": "v1"}, ["Volume"]),
            rule("prod", workloads, ["Combined"], {"labelSelector": {"matchLabels": {"env": "prod"}}}),
        ]
    )
    with Operator(prometheus.url, own.service_account_kubeconfig(), "--follow-seconds", "1") as operator:
        own.kubectl("wait", "--for=condition=Ready", "--timeout=90s", "--all", "rr")
        assert targets(own, "prod") == {"rule-shop"}
        wait_for(lambda: 'sizewright_analytics_ready{analytics="prod",analytics_namespace=""} 1' in operator.metrics())

        own.kubectl("create", "rolebinding", "ada", "--clusterrole=view", "--user=ada", "-n", "rule-shop")
        wait_for(lambda: own.kubectl("get", "recommend", "--as=ada", "-n", "rule-shop").stdout.count("web") == 3)
        for namespace in ("rule-lab", "crane-system"):
            assert "Forbidden" in own.kubectl("get", "recommend", "--as=ada", "-n", namespace, check=False).stderr

        own.patch("Namespace", "rule-lab", None, {"metadata": {"labels": {"env": "prod"}}})
        wait_for(lambda: targets(own, "prod") == {"rule-shop", "rule-lab"}, what="the relabelled namespace")

        own.kubectl("delete", "rr", "--all")
        wait_for(lambda: not own.list("Recommendation"), what="the Recommendations to go with their rules")


def test_an_upgrade_without_its_crds_serves_analytics_and_says_what_is_missing(own, prometheus):
    own.kubectl("delete", "crd", f"recommendationrules.{GROUP}")
    removal = [{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/memory"}]
    own.kubectl("patch", "crd", f"recommendations.{GROUP}", "--type=json", "--patch", json.dumps(removal))
    team(own, prometheus, "rule-upgraded")
    own.create(analytics("rule-upgraded", config={"confident-history-length": "1h"}))

    def verdict():
        [stored] = own.list("Recommendation", "rule-upgraded", labels=f"{GROUP}/analytics-name")
        return condition(stored["status"], "SafeToApply")

    with Operator(prometheus.url, own.service_account_kubeconfig()) as operator:
        own.kubectl("wait", "--for=condition=Ready", "--timeout=90s", "-n", "rule-upgraded", "analytics/test")
        assert f"the CRD recommendationrules.{GROUP} is not installed" in operator.log
        status = own.get("Analytics", "test", "rule-upgraded")["status"]
        assert "lacks status.memory" in condition(status, "CrdsOutdated")["message"]
        assert verdict()["reason"] == "CrdOutdated"

        own.kubectl("apply", "--server-side", "--force-conflicts", "-k", ROOT / "crds")
        own.kubectl("wait", "--for=condition=Established", "crd", "--all")
        own.kubectl("apply", "-f", ROOT / "manifests" / "examples" / "cluster-rule.yaml")
        own.kubectl("wait", "--for=condition=Ready", "--timeout=90s", "rr/fleet")
        wait_for(lambda: verdict()["status"] == "True", what="the advice to be stored whole")
