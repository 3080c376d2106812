"""The reference example, through kubectl and an operator process on the ServiceAccount's token."""

import json
import re

import pytest
import yaml

from localcluster import Cluster

REFERENCE = """\
apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  name: nginx-replicas
spec:
  type: Replicas
  completionStrategy:
    completionStrategyType: Periodical
    periodSeconds: 600
  resourceSelectors:
    - kind: Deployment
      apiVersion: apps/v1
      name: nginx-deployment
  config:
    replicas.workload-min-replicas: "1"
    replicas.fluctuation-threshold: "0"
    replicas.min-cpu-usage-threshold: "0"
"""
ADVICE = """\
effectiveHPA:
  maxReplicas: 2
  metrics:
  - resource:
      name: cpu
      target:
        averageUtilization: 30
        type: Utilization
    type: Resource
  minReplicas: 2
replicasRecommendation:
  replicas: 2
"""


@pytest.fixture
def kubectl(operator, site):
    """With the example applied and Ready."""

    def call(*args, **options):
        return site.cluster.kubectl("-n", site.namespace, *args, **options).stdout

    site.deploy("nginx-deployment", replicas=3, cpu=0.001)
    call("apply", "-f", "-", stdin=REFERENCE)
    call("wait", "--for=condition=Ready", "analytics/nginx-replicas", "--timeout=60s")
    return call


def test_the_stored_objects_have_the_documented_shape(site, kubectl):
    listing = kubectl("get", "recommend", "-l", "analysis.crane.io/analytics-name=nginx-replicas", "-o", "yaml")
    [stored] = yaml.safe_load(listing)["items"]
    analytics = site.cluster.get("Analytics", "nginx-replicas", site.namespace)
    metadata, status, uid = stored["metadata"], stored["status"], analytics["metadata"]["uid"]
    scale_target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "nginx-deployment"}
    target = {**scale_target, "namespace": site.namespace}

    assert re.fullmatch(r"nginx-replicas-replicas-[a-z0-9]{10}", metadata["name"])
    assert metadata["labels"] == {
        "analysis.crane.io/analytics-name": "nginx-replicas",
        "analysis.crane.io/analytics-type": "Replicas",
        "analysis.crane.io/analytics-uid": uid,
        "analysis.crane.io/recommendation-target-kind": "Deployment",
        "analysis.crane.io/recommendation-target-namespace": site.namespace,
        "analysis.crane.io/recommendation-target-name": "nginx-deployment",
    }
    owner = {"apiVersion": "analysis.crane.io/v1alpha1", "kind": "Analytics", "name": "nginx-replicas", "uid": uid}
    assert metadata["ownerReferences"] == [{**owner, "controller": False, "blockOwnerDeletion": False}]
    assert stored["spec"] == {
        "type": "Replicas",
        "targetRef": target,
        "completionStrategy": {"completionStrategyType": "Once"},
        "adoptionType": "StatusAndAnnotation",
    }
    assert status["recommendedValue"] == ADVICE
    assert json.loads(status["recommendedInfo"]) == {"spec": {"replicas": 2}}
    assert json.loads(status["currentInfo"]) == {"spec": {"replicas": 3}}
    assert status["action"] == "Patch"
    autoscaler = {**yaml.safe_load(ADVICE)["effectiveHPA"], "scaleTargetRef": scale_target, "scaleStrategy": "Preview"}
    assert status["proposal"] == {"replicas": 2, "effectiveHPA": autoscaler}
    assert (*site.state(status), site.message(status)) == ("True", "RecommendationReady", "Recommendation is ready")

    summary = analytics["status"]
    assert (*site.state(summary), site.message(summary)) == ("True", "AnalyticsReady", "Analytics is ready")
    assert [one["type"] for one in summary["conditions"]] == ["Ready"]
    assert summary["observedGeneration"] == 1
    assert "lastUpdateTime" in summary
    [entry] = summary["recommendations"]
    assert entry.pop("lastStartTime")
    place = {key: metadata[key] for key in ("name", "namespace", "uid")}
    assert entry == {**place, "targetRef": target, "message": "Success"}


def test_kubectl_prints_useful_tables(site, kubectl):
    def table(kind):
        header, row = kubectl("get", kind, "-o", "wide").splitlines()
        return {one[0].strip(): row[one.start() : one.end()].strip() for one in re.finditer(r"\S+( \S+)* *", header)}

    recommendation, analytics = table("recommend"), table("analytics")

    expected = {"KIND": "Deployment", "TARGET": "nginx-deployment", "READY": "True", "REASON": "RecommendationReady"}
    assert expected.items() <= recommendation.items()
    assert recommendation["PROPOSED"].startswith("2 replicas or HPA 2")
    assert re.fullmatch(r"\d+ replicas", recommendation["PRESENT"])
    assert {"SAVING", "SAFE", "REGRESSED"} <= recommendation.keys()
    expected = {"TYPE": "Replicas", "STRATEGY": "Periodical", "TARGETS": "1", "ADVISED": "1", "READY": "True"}
    assert expected.items() <= analytics.items()


def test_the_usual_table_fits_140_columns(site, kubectl):
    lines = kubectl("get", "recommend", "-A", "--sort-by=.status.costChange").splitlines()

    assert lines[0].split() == ["NAMESPACE", "NAME", "TARGET", "ADVICE", "SAVING", "SAFE", "REGRESSED"]
    assert max(map(len, lines)) <= 140


def test_the_service_account_is_refused_nothing_and_leaves_the_manifest_as_applied(site, kubectl, operator):
    requests = site.cluster.audit.events(Cluster.OPERATOR_USER, namespace=site.namespace)
    metadata = site.cluster.get("Analytics", "nginx-replicas", site.namespace)["metadata"]

    assert "recommendations" in {one["objectRef"]["resource"] for one in requests}
    assert [one["requestURI"] for one in requests if one["responseStatus"]["code"] == 403] == []
    assert "finalizers" not in metadata
    assert list(metadata["annotations"]) == ["kubectl.kubernetes.io/last-applied-configuration"]
    assert (operator.probe("/healthz"), operator.probe("/readyz")) == (200, 200)
