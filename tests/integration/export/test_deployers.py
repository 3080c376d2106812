"""What Flux and Argo CD add to a directory is part of its build, and can take the change."""

import pytest
import yaml

from sizewright.api.owners import Manager, Owner
from tests.integration.export.repositories import (
    NEW,
    OLD,
    SAVED_AS,
    built,
    changed_files,
    deployment,
    resources,
    snapshot,
    write,
)
from tests.unit.gitops.advice import advice, export

PLAIN = {"base/web.yaml": deployment()}
LISTED = PLAIN | {"base/kustomization.yaml": {"resources": ["web.yaml"]}}
PATCH = {"patch": yaml.safe_dump(deployment()), "target": {"kind": "Deployment"}}


def flux(name, **spec):
    head = {"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": name}}
    return head | {"spec": {"path": "./base", "targetNamespace": name, **spec}}


def argo(name, **source):
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name}}
    return head | {"spec": {"destination": {"namespace": name}, "source": {"path": "base", **source}}}


def applied(root, name, scratch=None):
    """The base with the patches of the deployer in that file."""
    spec = yaml.safe_load((root / name).read_bytes())["spec"]
    patches = (spec["source"]["kustomize"] if "source" in spec else spec)["patches"]
    scratch = scratch or root / "check"
    write(scratch, {"web.yaml": (root / "base/web.yaml").read_text("utf-8-sig")})
    write(scratch, {"kustomization.yaml": {"resources": ["web.yaml"], "patches": patches}})
    return built(scratch)


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(("deployer", "base"), [(flux, PLAIN), (flux, LISTED), (argo, LISTED)])
def test_a_directory_that_two_apply_is_patched_in_the_one(tmp_path, deployer, base, save):
    write(tmp_path, base | {"shop.yaml": deployer("shop"), "prod.yaml": deployer("prod")}, save)
    before = snapshot(tmp_path)

    export([advice(cpu="500m")], "--edit", tmp_path, "--strict")
    export([advice(present={"requests": OLD | {"cpu": "500m"}})], "--edit", tmp_path, "--strict")

    assert changed_files(tmp_path, before) == {"shop.yaml"}
    assert (tmp_path / "shop.yaml").read_bytes().count(b"cpu") == 1
    assert resources(applied(tmp_path, "shop.yaml")) == {"app": {"requests": NEW}}


def test_plain_files_that_two_applications_read_stay(tmp_path):
    write(tmp_path, PLAIN | {"shop.yaml": argo("shop"), "prod.yaml": argo("prod")})
    before = snapshot(tmp_path)

    assert "is part of another build too" in export([advice()], "--edit", tmp_path).stderr
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("deployer", [flux, argo])
def test_plain_files_take_the_namespace_of_their_deployer_without_a_build(tmp_path, deployer, monkeypatch):
    write(tmp_path, PLAIN | {"shop.yaml": deployer("shop")})
    before = snapshot(tmp_path)
    monkeypatch.setenv("PATH", "")

    result = export([advice(), advice(namespace="prod", cpu="2")], "--edit", tmp_path)

    assert "not found for namespace prod" in result.stderr
    assert snapshot(tmp_path) == before | {"base/web.yaml": before["base/web.yaml"].replace(b"'1'", b"'250m'")}


@pytest.mark.parametrize("base", [PLAIN, LISTED])
@pytest.mark.parametrize("others", [{}, {"api": OLD}])
def test_a_patch_of_the_deployer_has_the_last_word(tmp_path, base, others):
    manifests = yaml.safe_dump_all(deployment(name, requests=OLD | {"cpu": "3"}) for name in ("web", *others))
    write(tmp_path, base | {"base/web.yaml": manifests, "shop.yaml": flux("shop", patches=[PATCH])})
    before = snapshot(tmp_path)

    export([advice()], "--edit", tmp_path, "--strict")

    assert changed_files(tmp_path, before) == {"shop.yaml"}
    objects = applied(tmp_path, "shop.yaml")
    assert {name: resources(objects, name)["app"]["requests"] for _, name in objects} == {"web": NEW, **others}


def test_an_application_replaces_the_prefix_and_holds_the_count(tmp_path):
    application = argo("shop", kustomize={"namePrefix": "a-", "replicas": [{"name": "web", "count": 2}]})
    prefixed = {"base/kustomization.yaml": {"resources": ["web.yaml"], "namePrefix": "b-"}}
    write(tmp_path, PLAIN | prefixed | {"shop.yaml": application})
    before = snapshot(tmp_path)

    export([advice("a-web", type_="Replicas", containers=(), replicas=5)], "--edit", tmp_path, "--strict")

    assert snapshot(tmp_path) == before | {"shop.yaml": before["shop.yaml"].replace(b"count: 2", b"count: 5")}


def test_a_component_of_the_deployer_is_built(tmp_path):
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "patches": [PATCH]}
    write(tmp_path, LISTED | {"size/kustomization.yaml": component, "shop.yaml": flux("shop", components=["../size"])})
    before = snapshot(tmp_path)

    export([advice()], "--edit", tmp_path, "--strict")

    assert changed_files(tmp_path, before) == {"size/kustomization.yaml"}


def test_the_directory_of_one_cluster_is_the_choice_between_two(tmp_path):
    write(tmp_path, LISTED | {".git/HEAD": "", "east/shop.yaml": flux("shop"), "west/shop.yaml": flux("shop")})
    before, one = snapshot(tmp_path), advice(owners=[Owner(manager=Manager.FLUX, kind="Kustomization", name="shop")])
    assert "give --edit the path of one" in export([one], "--edit", tmp_path).stderr

    export([one], "--edit", tmp_path / "east", "--strict")

    assert changed_files(tmp_path, before) == {"east/shop.yaml"}
    assert resources(applied(tmp_path, "east/shop.yaml")) == {"app": {"requests": NEW}}


def test_a_deployer_that_two_clusters_share_takes_no_patch(tmp_path):
    clusters = {f"{one}/kustomization.yaml": {"resources": ["../shop.yaml"]} for one in ("east", "west")}
    write(tmp_path, LISTED | clusters | {"shop.yaml": flux("shop"), "prod.yaml": flux("prod")})
    before = snapshot(tmp_path)

    assert "is part of another build too" in export([advice()], "--edit", tmp_path).stderr
    assert snapshot(tmp_path) == before


def test_a_generated_manifest_is_patched_and_not_edited(tmp_path):
    head = "---\n# This manifest was generated by flux. DO NOT EDIT.\n"
    files = {
        "cluster/system/components.yaml": head + yaml.safe_dump(deployment(namespace="shop")),
        "cluster/system/sync.yaml": head + yaml.safe_dump(flux("shop", path="./cluster", targetNamespace=None)),
        "cluster/system/kustomization.yaml": {"resources": ["components.yaml", "sync.yaml"]},
    }
    write(tmp_path, files)
    before = snapshot(tmp_path)

    export([advice()], "--edit", tmp_path, "--strict")

    written = {"cluster/system/kustomization.yaml", "cluster/system/sizewright-deployment-web.yaml"}
    assert changed_files(tmp_path, before) == written
    assert resources(built(tmp_path / "cluster/system")) == {"app": {"requests": NEW}}
