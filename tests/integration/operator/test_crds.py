"""Defaults, validation and documentation, as the API server applies them."""

import pytest

from localcluster import ApiError

DEPLOYMENTS = {"apiVersion": "apps/v1", "kind": "Deployment"}


def test_defaults(site):
    created = site.create()

    assert created["spec"]["completionStrategy"] == {"completionStrategyType": "Once", "periodSeconds": 86400}
    assert site.status()["observedGeneration"] == -1


def test_config_values_may_be_quoted_or_not(site):
    config = {"default-min-replicas": 3, "cpu-percentile": 0.9, "reference-hpa": False, "max-replicas-factor": "2"}

    assert site.create(config=config)["spec"]["config"] == config
    assert site.state(site.reconcile()) == ("True", "AnalyticsReady")


def requirement(**fields):
    return {"resourceSelectors": [{**DEPLOYMENTS, "labelSelector": {"matchExpressions": [{"key": "a", **fields}]}}]}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"type": None}, "spec.type"),
        ({"type": "Replica"}, "spec.type"),
        ({"resourceSelectors": []}, "spec.resourceSelectors"),
        ({"resourceSelectors": [{"kind": "Deployment"}]}, "apiVersion"),
        ({"resourceSelectors": [{"apiVersion": "apps/v1"}]}, "kind"),
        ({"resourceSelectors": [{**DEPLOYMENTS, "apiVersion": "apps/v1/deployments"}]}, "apiVersion"),
        ({"resourceSelectors": [{**DEPLOYMENTS, "name": "web/*"}]}, "name"),
        ({"completionStrategy": {"completionStrategyType": "Daily"}}, "completionStrategyType"),
        ({"completionStrategy": {"periodSeconds": 0}}, "periodSeconds"),
        (requirement(operator="Near"), "operator"),
        (requirement(operator="In"), "need values"),
        (requirement(operator="Exists", values=["b"]), "take none"),
    ],
)
def test_an_invalid_spec_is_refused(cluster, spec, field):
    manifest = {
        "apiVersion": "analysis.crane.io/v1alpha1",
        "kind": "Analytics",
        "metadata": {"name": "invalid"},
        "spec": {"type": "Replicas", "resourceSelectors": [DEPLOYMENTS], **spec},
    }

    with pytest.raises(ApiError, match=f"^422: .*is invalid: .*{field}"):
        cluster.create(manifest, dry_run=True)


def test_an_unknown_adoption_type_is_refused(site):
    site.deploy("web", days=0)
    site.run()
    name = site.recommendations()["web"]["metadata"]["name"]

    with pytest.raises(ApiError, match=r"spec\.adoptionType"):
        site.cluster.patch("Recommendation", name, site.namespace, {"spec": {"adoptionType": "Always"}})


def undescribed(schema, path):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        if "description" not in field:
            yield f"{path}.{name}"
        yield from undescribed(field, f"{path}.{name}")


@pytest.mark.parametrize(("plural", "subresources"), [("analytics", ["status"]), ("recommendations", [])])
def test_every_field_is_described(cluster, plural, subresources):
    [version] = cluster.get("CustomResourceDefinition", f"{plural}.analysis.crane.io")["spec"]["versions"]
    fields = version["schema"]["openAPIV3Schema"]["properties"]

    assert [path for part in ("spec", "status") for path in undescribed(fields[part], part)] == []
    assert list(version.get("subresources", ())) == subresources


@pytest.mark.parametrize(
    ("path", "words"),
    [("analytics.spec.completionStrategy", "periodSeconds"), ("recommend.status.proposal.effectiveHPA", "minReplicas")],
)
def test_kubectl_explain(cluster, path, words):
    text = cluster.kubectl("explain", path).stdout

    assert words in text
    assert "<no description>" not in text
