"""Layouts that public repositories have, and that `export --edit .` must see through."""

from pathlib import Path

import yaml

from tests.integration.export.repositories import NEW, OLD, built, deployment, rendered, resources, write
from tests.integration.export.test_deployers import flux
from tests.integration.export.test_whole_repository import SIZED, TEMPLATE, by, chart, helm, repo
from tests.unit.gitops.advice import advice

__all__ = ["repo"]


def test_a_path_inside_a_generated_artifact_is_followed_to_its_source(repo):
    copy = {"from": "@repo/apps/prod/**", "to": "@artifact/own/"}
    generator = {
        "apiVersion": "source.extensions.fluxcd.io/v1beta1",
        "kind": "ArtifactGenerator",
        "metadata": {"name": "all"},
        "spec": {"artifacts": [{"name": "apps", "copy": [copy]}]},
    }
    source = {"kind": "ExternalArtifact", "name": "apps"}
    files = {"cluster/generator.yaml": generator, "cluster/shop.yaml": flux("shop", path="./own", sourceRef=source)}
    for name in ("prod", "staging"):
        files |= {f"apps/{name}/web.yaml": deployment(), f"apps/{name}/kustomization.yaml": {"resources": ["web.yaml"]}}
    assert repo.export(files, [advice(owners=[by("Kustomization", "shop")])]) == {"apps/prod/web.yaml"}


def test_a_helmfile_of_another_name_needs_no_key_to_its_secrets(repo):
    text = "releases:\n- name: web\n  namespace: shop\n  chart: ../chart\n  values:\n  - ../web.yaml\n"
    files = chart() | {"clusters/prod.yaml": f"{text}  secrets:\n  - ../secrets/web.yaml\n", "web.yaml": SIZED}
    assert repo.export(files, [advice(owners=[helm()])]) == {"web.yaml"}
    assert resources(rendered("chart", "web.yaml")) == {"app": {"requests": NEW}}


def test_two_workloads_each_get_a_patch_in_their_deployer(repo):
    base = {"base/web.yaml": deployment(), "base/api.yaml": deployment("api")}
    files = base | {"base/kustomization.yaml": {"resources": ["web.yaml", "api.yaml"]}}
    files |= {f"{name}.yaml": flux(name) for name in ("shop", "other")}
    both = [advice(name, owners=[by("Kustomization", "shop")]) for name in ("web", "api")]
    assert repo.export(files, both) == {"shop.yaml"}
    patches = yaml.safe_load(Path("shop.yaml").read_text())["spec"]["patches"]
    write(repo.root, {"check/kustomization.yaml": {"resources": ["../base"], "patches": patches}})
    assert [resources(built("check"), name)["app"]["requests"] for name in ("web", "api")] == [NEW, NEW]


def test_a_container_that_no_value_reaches_does_not_hold_up_the_other(repo):
    fixed = '      - name: agent\n        resources: {requests: {cpu: "1", memory: 256Mi}}\n'
    assert repo.export(chart(template=TEMPLATE + fixed), [advice(containers=("app", "agent"), owners=[helm()])])
    assert resources(rendered("chart")) == {"app": {"requests": NEW}, "agent": {"requests": OLD}}
    assert "container agent is not written" in repo.said


def test_an_init_container_that_shares_the_value_moves_along_and_is_named(repo):
    init = "      initContainers:\n      - name: migrate\n        resources: {{ toJson .Values.resources }}\n"
    assert repo.export(chart(template=TEMPLATE + init), [advice(owners=[helm()])]) == {"chart/values.yaml"}
    assert resources(rendered("chart")) == {"app": {"requests": NEW}}
    assert "migrate" in repo.said


def test_a_kustomization_beside_a_chart_is_not_taken_for_its_values(repo):
    files = chart() | {"base/kustomization.yaml": {"resources": ["api.yaml"]}, "base/api.yaml": deployment("api")}
    assert repo.export(files, [advice(owners=[helm()])]) == {"chart/values.yaml"}
