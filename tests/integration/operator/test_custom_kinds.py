"""Kinds that Sizewright knows only through discovery."""

import json
import secrets
import time

import pytest

from localcluster import HOUR, Cluster, objects, series, wait_for

ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
SCALE = {
    "specReplicasPath": ".spec.pool.size",
    "statusReplicasPath": ".status.pool.size",
    "labelSelectorPath": ".status.podSelector",
}


def define(cluster, kind):
    group, plural = f"g{secrets.token_hex(4)}.example.com", f"{kind.lower()}s"
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": ANYTHING}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{**version, "subresources": {"scale": SCALE}}],
    }
    header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    cluster.create_crd({**header, "metadata": {"name": f"{plural}.{group}"}, "spec": spec})
    return {"apiVersion": f"{group}/v1", "kind": kind}


@pytest.fixture(scope="module")
def ungranted(cluster):
    return define(cluster, "Gadget")


@pytest.fixture(scope="module")
def granted(cluster):
    kind = define(cluster, "Widget")
    group = kind["apiVersion"].partition("/")[0]
    metadata = {"name": group, "labels": {"analysis.crane.io/aggregate-to-sizewright": "true"}}
    rules = [{"apiGroups": [group], "resources": ["widgets"], "verbs": ["list", "patch"]}]
    cluster.create(
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": rules}
    )
    attributes = {"verb": "list", "group": group, "resource": "widgets"}
    review = {"spec": {"user": Cluster.OPERATOR_USER, "resourceAttributes": attributes}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: cluster.request("POST", path, review)["status"]["allowed"], what="the aggregated role")
    return kind


def start(site, kind, name="web", *, owns_pods=True):
    """Three pods that need five. The object has no pod template and no spec.selector."""
    metadata = {"name": name, "namespace": site.namespace}
    status = {"pool": {"size": 3}, "podSelector": f"app={name}"}
    created = site.cluster.create({**kind, "metadata": metadata, "spec": {"pool": {"size": 3}}, "status": status})
    pods = objects.pods({**created, "spec": objects.deployment(site.namespace, name)["spec"]}, 3)
    now = time.time()
    for pod in pods:
        if not owns_pods:
            del pod["metadata"]["ownerReferences"]
        site.prometheus.write(
            series.usage(site.namespace, pod["metadata"]["name"], "app", now - 6 * HOUR, now, cpu=0.08)
        )
    site.cluster.create_all(pods)


@pytest.mark.parametrize("owns_pods", [True, False])
def test_a_kind_in_the_aggregated_role_gets_advice_at_its_own_scale_path(site, granted, owns_pods):
    start(site, granted, owns_pods=owns_pods)

    status = site.run("Replicas", granted)

    assert site.state(status) == ("True", "AnalyticsReady")
    assert json.loads(site.advice()["recommendedInfo"]) == {"spec": {"pool": {"size": 5}}}
    assert json.loads(site.advice()["currentInfo"]) == {"spec": {"pool": {"size": 3}}}
    annotations = site.cluster.get("{apiVersion}/{kind}".format(**granted), "web", site.namespace)["metadata"]
    assert annotations["annotations"] == {"analysis.crane.io/replicas-recommendation": "replicas: 5\n"}


def test_its_containers_are_found_on_its_pods(site, granted):
    start(site, granted)

    site.run("Resource", granted)

    assert [one["containerName"] for one in site.advice()["proposal"]["containers"]] == ["app"]


def test_an_odd_object_does_not_stop_its_neighbours(site, granted):
    start(site, granted)
    odd = {"pool": {"size": 1}, "template": {"spec": {"containers": "none"}}}
    site.cluster.create({**granted, "metadata": {"name": "odd", "namespace": site.namespace}, "spec": odd})

    site.run("Replicas", granted)

    assert site.state(site.advice("odd")) == ("False", "InvalidWorkload")
    assert site.advice()["proposal"]["replicas"] == 5


def test_a_named_target_needs_no_grant(site, ungranted):
    start(site, ungranted)

    status = site.run("Replicas", {**ungranted, "name": "web"})

    assert site.state(status) == ("True", "AnalyticsReady")
    assert json.loads(site.advice()["recommendedInfo"]) == {"spec": {"pool": {"size": 5}}}
    assert site.state(site.advice(), "Adopted") == ("False", "Forbidden")


def test_a_named_target_without_a_grant_is_pruned_once_it_is_deleted(site, ungranted):
    start(site, ungranted)
    site.run("Replicas", {**ungranted, "name": "web"})
    site.cluster.delete("{apiVersion}/{kind}".format(**ungranted), "web", site.namespace)

    assert site.state(site.rerun()) == ("False", "TargetNotFound")
    assert site.recommendations() == {}


def test_listing_without_a_grant_says_how_to_give_it(site, ungranted):
    status = site.run("Replicas", ungranted)

    assert site.state(status) == ("False", "Forbidden")
    assert "analysis.crane.io/aggregate-to-sizewright" in site.message(status)
