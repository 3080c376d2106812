"""What the shipped ServiceAccount may not do."""

import pytest

from localcluster import Cluster


@pytest.mark.parametrize(
    ("verb", "group", "resource", "allowed"),
    [
        ("list", "", "pods", True),
        ("get", "", "secrets", False),
        ("list", "", "secrets", False),
        ("delete", "", "pods", False),
        ("delete", "apps", "deployments", False),
        ("patch", "apps", "deployments/scale", False),
        ("patch", "autoscaling", "horizontalpodautoscalers", False),
        ("patch", "analysis.crane.io", "analytics", False),
    ],
)
def test_it_has_only_the_rights_that_it_needs(cluster, verb, group, resource, allowed):
    name, _, subresource = resource.partition("/")
    attributes = {"verb": verb, "group": group, "resource": name, "subresource": subresource, "namespace": "default"}
    review = {"spec": {"user": Cluster.OPERATOR_USER, "resourceAttributes": attributes}}

    answer = cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)

    assert answer["status"]["allowed"] is allowed
