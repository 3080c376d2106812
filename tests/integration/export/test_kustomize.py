"""The component, built by Kustomize and applied to a real API server."""

import pytest
import yaml

from localcluster import deploy, objects
from tests.integration.export.overlay import build
from tests.integration.export.repositories import built, write
from tests.integration.support import hpa, recommend, sizewright
from tests.unit.gitops.advice import advice, export

pytestmark = pytest.mark.usefixtures("needs_servers")


def test_only_the_intended_fields_change(cluster, prometheus, namespace, tmp_path):
    containers = [objects.container(cpu="1", memory="1Gi")]
    deploy(cluster, prometheus, namespace, "web", containers=containers, cpu=0.1, days=0.2)
    cluster.create(hpa(namespace, "web", cpu=80))
    base = [objects.deployment(namespace, "web", containers=containers), hpa(namespace, "web", cpu=80)]
    for one in base:
        del one["metadata"]["namespace"]
    base[0]["spec"].pop("replicas")

    def specs():
        listing = cluster.kubectl("get", "deployment,hpa", "-n", namespace, "-o", "yaml").stdout
        return [one["spec"] for one in yaml.safe_load(listing)["items"]]

    expected = specs()
    printed = recommend(cluster, prometheus, "-n", namespace, "-o", "json").stdout
    result = sizewright("export", "--from", "-", "--to", tmp_path / "sized", "--include-low-confidence", stdin=printed)
    assert result.returncode == 0, result.stderr
    built = build(tmp_path, base, namespace)
    assert built.returncode == 0, built.stderr
    cluster.kubectl("apply", "-f", "-", stdin=built.stdout)

    proposal = yaml.safe_load(printed)["items"][0]["status"]["proposal"]
    assert proposal["containers"][0]["target"]["cpu"] != "1"
    expected[0]["template"]["spec"]["containers"][0]["resources"]["requests"] = proposal["containers"][0]["target"]
    expected[1]["metrics"] = proposal["effectiveHPA"]["metrics"]
    assert specs() == expected


def test_a_new_hpa_is_accepted(cluster, namespace, tmp_path):
    one = advice(namespace=namespace, type_="Combined", replicas=7, target=60)
    export([one], "--to", tmp_path / "sized", "--autoscaler", "hpa")

    cluster.kubectl("apply", "-f", "-", stdin=build(tmp_path, [objects.deployment(namespace, "web")], namespace).stdout)

    assert cluster.find("HorizontalPodAutoscaler", "web", namespace)["spec"]["maxReplicas"] == 9
    assert cluster.find("Deployment", "web", namespace)["spec"]["replicas"] == 1


@pytest.mark.parametrize("written", ["shop", None])
@pytest.mark.parametrize("kind", ["apps/v1/Deployment", "argoproj.io/v1alpha1/Rollout"])
def test_lists_keep_their_items_and_order(tmp_path, kind, written):
    api_version, _, name = kind.rpartition("/")
    sidecar = {"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "1"}}}
    pod = {
        "initContainers": [{"name": "proxy-init", "image": "x"}, sidecar],
        "containers": [{"name": "app", "image": "x"}, {"name": "other", "image": "y"}],
    }
    metadata = {"name": "web", **({"namespace": written} if written else {})}
    manifest = {"apiVersion": api_version, "kind": name, "metadata": metadata, "spec": {"template": {"spec": pod}}}
    export([advice(kind=kind, sidecars=["proxy"])], "--to", tmp_path / "sized")

    built = build(tmp_path, [manifest], "shop")

    assert built.returncode == 0, built.stderr
    metadata["namespace"] = "shop"
    sidecar["resources"] = pod["containers"][0]["resources"] = {"requests": {"cpu": "250m", "memory": "256Mi"}}
    assert list(yaml.safe_load_all(built.stdout)) == [manifest]


def test_the_build_fails_where_requests_would_arrive_without_their_hpa(tmp_path):
    export([advice(hpa="web", target=60)], "--to", tmp_path / "sized")

    built = build(tmp_path, [objects.deployment("shop", "web")], "shop")

    assert built.returncode != 0
    assert "HorizontalPodAutoscaler" in built.stderr


def test_an_empty_component_builds(tmp_path):
    export([advice(Stale="True")], "--to", tmp_path / "sized")

    assert build(tmp_path, [objects.deployment("shop", "web")], "shop").returncode == 0


@pytest.mark.parametrize("target", ["--edit", "--to"])
def test_the_users_own_crons_stay(tmp_path, target):
    one = advice(type_="HPA", hpa="web", target=60, containers=())
    window = {"timezone": "UTC", "start": "0 8 * * *", "end": "0 18 * * *", "targetReplicas": 5}
    one["status"]["evidence"]["autoscaler"]["kind"] = kind = "EffectiveHorizontalPodAutoscaler"
    one["status"]["proposal"]["effectiveHPA"]["crons"] = [ours := {"name": "sizewright-1", **window}]
    crons = [theirs := {"name": "sale", **window}, ours | {"targetReplicas": 9}]
    spec = {"minReplicas": 2, "maxReplicas": 50, "crons": crons}
    manifest = {"apiVersion": "autoscaling.crane.io/v1alpha1", "kind": kind, "metadata": {"name": "web"}, "spec": spec}
    write(
        tmp_path,
        {
            "hpa.yaml": manifest,
            "kustomization.yaml": {"resources": ["hpa.yaml"]} | ({"components": ["sized"]} if target == "--to" else {}),
        },
    )
    export([one], target, tmp_path / "sized" if target == "--to" else tmp_path, "--strict")
    assert sorted(built(tmp_path)[kind, "web"]["spec"]["crons"], key=lambda one: one["name"]) == [theirs, ours]
