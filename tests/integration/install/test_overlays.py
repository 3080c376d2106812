"""The operator works with the token and the settings that each overlay gives it."""

import pytest
import yaml

from localcluster import Cluster, Operator, deploy, objects, wait_for
from localcluster.servers import ROOT
from tests.integration import support
from tests.integration.install.rendering import CHART, customized, kustomize, settings, tool


@pytest.fixture(scope="module")
def bare(needs_servers):
    """The shared cluster has the base installed, whose roles would hide one that an overlay lacks."""
    with Cluster() as cluster:
        cluster.kubectl("apply", "-k", ROOT / "crds")
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
        yield cluster


def may(cluster, home, verb, resource, namespace):
    user = f"system:serviceaccount:{home}:sizewright"
    answer = cluster.kubectl("auth", "can-i", verb, resource, "-n", namespace, "--as", user, check=False)
    return {"yes": True, "no": False}[answer.stdout.split()[0]]


def advise(cluster, prometheus, rendered, namespace, directory):
    """Install it, run it as its pod would, and return the Recommendation and the workload's annotations."""
    cluster.kubectl("apply", "-f", "-", stdin=yaml.dump_all(rendered.values()))
    home = rendered["Deployment", "sizewright"]["metadata"]["namespace"]
    defaults = directory / "defaults.yaml"
    defaults.write_text(rendered["ConfigMap", "sizewright-defaults"]["data"]["defaults.yaml"])
    outside_a_pod = {
        "SIZEWRIGHT_DEFAULTS_FILE": str(defaults),
        "SIZEWRIGHT_METRICS_ADDRESS": "off",
        "SIZEWRIGHT_LEADER_ELECT_NAMESPACE": home,
    }
    with Operator(prometheus.url, cluster.service_account_kubeconfig(home), env=settings(rendered) | outside_a_pod):
        deploy(cluster, prometheus, namespace, "web", days=0.25)
        cluster.create(support.analytics(namespace, name="web", target="web"))
        cluster.kubectl("wait", "--for=condition=Ready", "analytics/web", "-n", namespace, "--timeout=40s")
    [recommendation] = cluster.list("Recommendation", namespace)
    assert support.condition(recommendation["status"], "Ready")["status"] == "True"
    assert support.condition(recommendation["status"], "Adopted") is None
    assert cluster.list("Lease", home)
    return recommendation, cluster.get("Deployment", "web", namespace)["metadata"].get("annotations", {})


def test_one_namespace_needs_only_roles_there(bare, prometheus, tmp_path):
    bare.create(objects.namespace("single"))
    rendered = customized(tmp_path, "overlays/single-namespace", namespace="single")

    _, annotations = advise(bare, prometheus, rendered, "single", tmp_path)

    assert "analysis.crane.io/resource-recommendation" in annotations
    assert not may(bare, "single", "list", "pods", "default")


def test_read_only_advises_without_the_right_to_write_workloads(bare, prometheus, tmp_path):
    bare.create(objects.namespace("read-only"))

    recommendation, annotations = advise(bare, prometheus, kustomize("overlays/read-only"), "read-only", tmp_path)

    assert recommendation["spec"]["adoptionType"] == "Status"
    assert not annotations
    assert not may(bare, "crane-system", "patch", "deployments", "read-only")


def test_helm_installs_and_upgrades_it(bare):
    def upgrade(*options):
        where = ("--kubeconfig", bare.kubeconfig, "--namespace", "helm", "--create-namespace", "--skip-crds")
        result = tool(
            "helm", "upgrade", "--install", "sizewright", CHART, *where, "--set=singleNamespace=true", *options
        )
        assert result.returncode == 0, result.stderr

    upgrade()
    wait_for(lambda: may(bare, "helm", "patch", "deployments", "helm"), what="the writing role")
    bare.kubectl("apply", "--server-side", "--force-conflicts", "-k", ROOT / "crds")
    upgrade("--set=readOnly=true", "--set=replicas=2")

    wait_for(lambda: not may(bare, "helm", "patch", "deployments", "helm"), what="the writing role to go")
    assert bare.get("Deployment", "sizewright", "helm")["spec"]["replicas"] == 2
