"""A patch leaves the component only once the cluster shows that its workload is gone."""

import pytest
from typer.testing import CliRunner

from localcluster import objects
from sizewright.cli.main import app
from tests.integration.export.repositories import snapshot
from tests.unit.gitops.advice import advice, regressed


@pytest.fixture
def exported(cluster, namespace, tmp_path):
    """Exports the stored advice of `web` and `api`, and gives a way to do that again."""
    for name in ("web", "api"):
        cluster.create(objects.deployment(namespace, name))
        cluster.create(advice(name, namespace=namespace))

    def run(*args, kubeconfig=cluster.kubeconfig):
        command = ["export", "--kubeconfig", kubeconfig, "-n", namespace, "--to", tmp_path / "sized", *args]
        CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
        return snapshot(tmp_path / "sized")

    run()
    return run


def test_a_patch_outlasts_its_recommendation_and_goes_with_its_workload(cluster, namespace, exported):
    before = exported()

    cluster.delete("Recommendation", "web-resource", namespace)
    assert exported() == before
    cluster.delete("Deployment", "web", namespace)
    assert before.keys() - exported().keys() == {f"{namespace}_deployment_web.patch.yaml"}


def test_an_empty_list_removes_nothing(cluster, namespace, exported):
    before = exported()
    for name in ("web", "api"):
        cluster.delete("Recommendation", f"{name}-resource", namespace)
    cluster.delete("Deployment", "web", namespace)

    assert exported() == before


def test_a_workload_that_may_not_be_read_is_not_gone(cluster, namespace, exported):
    before, metadata = exported(), {"name": "reader", "namespace": namespace}
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": metadata}
    rules = [{"apiGroups": ["analysis.crane.io"], "resources": ["recommendations"], "verbs": ["list"]}]
    binding = {"roleRef": {"kind": "Role", "name": "reader"}, "subjects": [{"kind": "ServiceAccount", **metadata}]}
    cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    cluster.create_all([rbac | {"kind": "Role", "rules": rules}, rbac | {"kind": "RoleBinding", **binding}])
    cluster.delete("Recommendation", "web-resource", namespace)
    cluster.delete("Deployment", "web", namespace)

    assert exported(kubeconfig=cluster.service_account_kubeconfig(namespace, "reader")) == before


def test_a_revert_reads_the_stored_regression_and_removes_nothing(cluster, namespace, exported):
    before, patch = exported(), f"{namespace}_deployment_web.patch.yaml"
    one = regressed(advice(namespace=namespace), {"app.requests.cpu": ("1", "250m")})
    cluster.patch("Recommendation", "web-resource", namespace, {"status": one["status"]})
    cluster.delete("Recommendation", "api-resource", namespace)
    cluster.delete("Deployment", "api", namespace)

    assert exported("--revert") == before | {patch: before[patch].replace(b"250m", b"'1'")}
