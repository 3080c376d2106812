"""Which workloads an Analytics selects."""

from dataclasses import replace

import pytest

from localcluster import objects


def create(site, kind, name, namespace=None, **options):
    return site.cluster.create(objects.workload(kind, namespace or site.namespace, name, **options))


def expression(key, operator, *values):
    return {"labelSelector": {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}}


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        ([{}], {"web", "cache", "plain"}),
        ([{"labelSelector": {}}], {"web", "cache", "plain"}),
        ([{"name": ""}], {"web", "cache", "plain"}),
        ([{"name": "web"}], {"web"}),
        ([{"name": "ignored"}], set()),
        ([{"name": "web", "labelSelector": {"matchLabels": {"tier": "back"}}}], set()),
        ([{"labelSelector": {"matchLabels": {"tier": "front"}}}], {"web"}),
        # Each has app=<name> in spec.selector, which only cache's own labels contradict.
        ([{"labelSelector": {"matchLabels": {"app": "plain"}}}], {"plain"}),
        ([{"labelSelector": {"matchLabels": {"app": "cache"}}}], set()),
        ([expression("tier", "In", "front", "back")], {"web", "cache"}),
        ([expression("tier", "NotIn", "front")], {"cache", "plain"}),
        ([expression("tier", "DoesNotExist")], {"plain"}),
        ([{"name": "web"}, expression("tier", "Exists")], {"web", "cache"}),
    ],
)
def test_selectors(site, selectors, expected):
    create(site, "Deployment", "web", labels={"tier": "front"})
    create(site, "Deployment", "cache", labels={"tier": "back", "app": "redis"})
    create(site, "Deployment", "plain", annotations={"analysis.crane.io/ignore": "false"})
    create(site, "Deployment", "ignored", labels={"tier": "front"}, annotations={"analysis.crane.io/ignore": "true"})

    status = site.run("Replicas", *(site.selector(**fields) for fields in selectors))

    assert site.state(status) == ("True", "AnalyticsReady")
    assert set(site.recommendations()) == expected
    assert status["counts"]["total"] == len(expected)


def test_resource_takes_every_built_in_kind_and_tells_namesakes_apart(site):
    kinds = ["CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "StatefulSet"]
    created = [create(site, kind, "same") for kind in kinds]

    status = site.run("Resource", *(site.selector(one["kind"], one["apiVersion"]) for one in created))

    stored = site.cluster.list("Recommendation", site.namespace)
    assert site.state(status) == ("True", "AnalyticsReady")
    assert sorted(one["spec"]["targetRef"]["kind"] for one in stored) == kinds


@pytest.fixture
def ours(site):
    """Selects one workload in the test's namespace and one in another."""
    other, labels = f"{site.namespace}-other", {"test": site.namespace}
    site.cluster.create(objects.namespace(other))
    site.deploy("near", labels=labels)
    site.deploy("far", namespace=other, labels=labels)
    yield site.selector(labelSelector={"matchLabels": labels})
    site.cluster.delete("Namespace", other)


def test_reach_is_its_own_namespace_unless_that_is_the_system_namespace(site, ours):
    site.run("Replicas", ours)
    assert set(site.recommendations()) == {"near"}
    assert site.state(site.run("Replicas", site.selector(name="far"), name="named")) == ("False", "TargetNotFound")

    site.settings = replace(site.settings, system_namespace=site.namespace)
    site.rerun()
    assert set(site.recommendations()) == {"near", "far"}


def test_crane_system_reaches_all_and_holds_the_recommendations(site, ours):
    name, site.namespace = site.namespace, "crane-system"
    try:
        status = site.run("Replicas", ours, name=name)
        targets = {one["spec"]["targetRef"]["namespace"] for one in site.recommendations(name).values()}
    finally:
        site.cluster.delete("Analytics", name, "crane-system")

    assert status["counts"]["ready"] == 2
    assert targets == {name, f"{name}-other"}
