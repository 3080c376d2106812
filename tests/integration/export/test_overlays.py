"""`--edit` on Kustomize repositories, judged by the real kustomize."""

import pytest
import yaml

from sizewright.api.owners import Manager, Owner
from sizewright.gitops.sandbox import Sandbox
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
from tests.integration.support import hpa
from tests.unit.gitops.advice import advice, export

CPU_PATH = "/spec/template/spec/containers/0/resources/requests/cpu"
PATCH = yaml.safe_dump(deployment())
OPERATION = f"- op: replace\n  path: {CPU_PATH}\n  value: '1'  # why\n"


def repository(root, staging=None, files=None, containers=("app",), requests=OLD, save=str.encode):
    autoscaler = hpa("", "web", cpu=80)
    del autoscaler["metadata"]["namespace"]
    base = {
        "base/web.yaml": deployment(containers=containers, requests=requests),
        "base/hpa.yaml": autoscaler,
        "base/kustomization.yaml": {"resources": ["web.yaml", "hpa.yaml"]},
        "prod/kustomization.yaml": {"namespace": "prod", "resources": ["../base"]},
        "staging/kustomization.yaml": {"namespace": "staging", "resources": ["../base"], **(staging or {})},
    }
    write(root, base | (files or {}), save)
    return snapshot(root)


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("directory", [".", "staging"])
def test_a_shared_base_gets_a_patch_in_the_one_overlay(tmp_path, directory, save):
    before, one = repository(tmp_path, {"namePrefix": "s-"}, save=save), advice("s-web", namespace="staging")

    export([one], "--edit", tmp_path / directory, "--strict")

    assert changed_files(tmp_path, before) == {"staging/kustomization.yaml", "staging/sizewright-deployment-s-web.yaml"}
    assert resources(built(tmp_path / "staging"), "s-web") == {"app": {"requests": NEW}}
    assert export([one], "--edit", tmp_path, "--check", "--strict").exit_code == 0


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    ("staging", "files", "edited"),
    [
        ({"patches": [{"path": "sub/p.yaml"}]}, {"staging/sub/p.yaml": PATCH}, "sub/p.yaml"),
        ({"patchesStrategicMerge": ["p.yaml"]}, {"staging/p.yaml": PATCH}, "p.yaml"),
        ({"patches": [{"patch": PATCH}]}, {}, "kustomization.yaml"),
        ({"patches": [{"path": "p.yaml", "target": {"kind": "Deployment"}}]}, {"staging/p.yaml": OPERATION}, "p.yaml"),
        (
            {"components": ["c"]},
            {
                "staging/c/kustomization.yaml": {
                    "apiVersion": "kustomize.config.k8s.io/v1alpha1",
                    "kind": "Component",
                    "patches": [{"path": "p.yaml"}],
                },
                "staging/c/p.yaml": PATCH,
            },
            "c/p.yaml",
        ),
    ],
)
def test_the_patch_that_sets_the_value_is_changed(tmp_path, staging, files, edited, save):
    before = repository(tmp_path, staging, files, requests={**OLD, "cpu": "3"}, save=save)

    export([advice(namespace="staging")], "--edit", tmp_path, "--strict")

    assert changed_files(tmp_path, before) == {f"staging/{edited}"}
    assert resources(built(tmp_path / "staging")) == {"app": {"requests": NEW}}


def test_an_inline_patch_keeps_every_other_byte(tmp_path):
    inline = "".join(f"    {line}\n" for line in OPERATION.splitlines())
    text = f"namespace: staging\nresources: [../base]\npatches:\n- patch: |-\n{inline}  target: {{kind: Deployment}}\n"
    repository(tmp_path, files={"staging/kustomization.yaml": text})

    export([advice(namespace="staging")], "--edit", tmp_path)

    assert (tmp_path / "staging/kustomization.yaml").read_text() == text.replace("'1'", "'250m'")


def test_a_request_and_its_hpa_arrive_together_in_one_overlay(tmp_path):
    repository(tmp_path, {"patches": [{"path": "p.yaml"}]}, {"staging/p.yaml": PATCH})
    prod = built(tmp_path / "prod")

    export([advice(namespace="staging", hpa="web", target=64)], "--edit", tmp_path, "--strict")

    objects = built(tmp_path / "staging")
    [metric] = objects["HorizontalPodAutoscaler", "web"]["spec"]["metrics"]
    assert (metric["resource"]["target"]["averageUtilization"], resources(objects)) == (64, {"app": {"requests": NEW}})
    assert built(tmp_path / "prod") == prod


def test_a_count_goes_to_the_replicas_field(tmp_path):
    without_hpa = {"base/kustomization.yaml": {"resources": ["web.yaml"]}}
    before = repository(tmp_path, {"replicas": [{"name": "web", "count": 2}]}, without_hpa)

    export([advice(namespace="staging", type_="Replicas", containers=(), replicas=5)], "--edit", tmp_path)

    assert changed_files(tmp_path, before) == {"staging/kustomization.yaml"}
    assert built(tmp_path / "staging")["Deployment", "web"]["spec"]["replicas"] == 5


def test_containers_keep_their_order(tmp_path):
    repository(tmp_path, containers=("first", "app"))

    export([advice(namespace="staging")], "--edit", tmp_path)

    assert list(resources(built(tmp_path / "staging")).items()) == [
        ("first", {"requests": OLD}),
        ("app", {"requests": NEW}),
    ]


def test_a_patch_for_many_workloads_is_overridden_for_one(tmp_path):
    staging = {
        "resources": ["../base", "api.yaml"],
        "patches": [{"patch": OPERATION, "target": {"kind": "Deployment"}}],
    }
    repository(tmp_path, staging, {"staging/api.yaml": deployment("api")})

    export([advice(namespace="staging")], "--edit", tmp_path)

    objects = built(tmp_path / "staging")
    assert (resources(objects)["app"]["requests"], resources(objects, "api")["app"]["requests"]) == (NEW, OLD)


def test_what_a_replacement_overrides_is_left_out_whole(tmp_path):
    source = {"kind": "ConfigMap", "name": "sizes", "fieldPath": "data.cpu"}
    target = {
        "select": {"kind": "Deployment"},
        "fieldPaths": ["spec.template.spec.containers.0.resources.requests.cpu"],
    }
    staging = {
        "configMapGenerator": [{"name": "sizes", "literals": ["cpu=1"]}],
        "replacements": [{"source": source, "targets": [target]}],
    }
    before = repository(tmp_path, staging)

    result = export([advice(namespace="staging", hpa="web", target=64)], "--edit", tmp_path)

    assert "would still give 1 for" in result.stderr
    assert snapshot(tmp_path) == before


def test_two_overlays_need_a_choice_unless_an_owner_makes_it(tmp_path):
    def applies(name):
        return {
            "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
            "kind": "Kustomization",
            "metadata": {"name": name},
            "spec": {"path": f"./{name}"},
        }

    before = repository(
        tmp_path, {"namespace": "prod"}, {"flux/a.yaml": applies("prod"), "flux/b.yaml": applies("staging")}
    )
    assert "more than once" in export([advice(namespace="prod")], "--edit", tmp_path).stderr

    export(
        [advice(namespace="prod", owners=[Owner(manager=Manager.FLUX, kind="Kustomization", name="staging")])],
        "--edit",
        tmp_path,
    )

    assert {name.partition("/")[0] for name in changed_files(tmp_path, before)} == {"staging"}


@pytest.mark.parametrize(
    ("staging", "said"),
    [
        ({"resources": ["../base"], "components": ["https://example.invalid/x.yaml"]}, "has no network"),
        ({"patches": [{"path": "gone.yaml"}]}, "cannot build"),
    ],
)
def test_an_overlay_that_cannot_be_built_is_not_changed(tmp_path, staging, said):
    before = repository(tmp_path, staging)

    assert said in export([advice(namespace="staging")], "--edit", tmp_path).stderr
    assert snapshot(tmp_path) == before


def test_without_the_program_only_plain_files_change(tmp_path, monkeypatch):
    before = repository(
        tmp_path, files={"api/api.yaml": deployment("api"), "api/kustomization.yaml": {"resources": ["api.yaml"]}}
    )
    monkeypatch.setenv("PATH", "")

    result = export([advice(namespace="staging"), advice("api")], "--edit", tmp_path)

    assert "needs the program kustomize" in result.stderr
    assert changed_files(tmp_path, before) == {"api/api.yaml"}


def test_builds_grow_with_the_overlays_alone(tmp_path, monkeypatch):
    names, places, calls, build = [f"web{n}" for n in range(25)], ["a", "b", "c"], [], Sandbox.build
    write(
        tmp_path,
        {
            "base/all.yaml": yaml.safe_dump_all(map(deployment, names)),
            "base/kustomization.yaml": {"resources": ["all.yaml"]},
        },
    )
    write(tmp_path, {f"{one}/kustomization.yaml": {"namespace": one, "resources": ["../base"]} for one in places})
    monkeypatch.setattr(Sandbox, "build", lambda *args: calls.append(1) or build(*args))

    result = export([advice(name, namespace=one) for name in names for one in places], "--edit", tmp_path)

    assert "75 exported" in result.stderr
    assert len(calls) <= 3 * len(places)


@pytest.mark.parametrize("variant", ["canary", "far/canary"])
def test_an_overlay_that_another_is_built_on_is_a_build_too(tmp_path, variant):
    above = "../" * len(variant.split("/"))
    derived = {f"{variant}/kustomization.yaml": {"namespace": "canary", "resources": [f"{above}staging"]}}
    repository(tmp_path, {"patches": [{"path": "p.yaml"}]}, {"staging/p.yaml": PATCH, **derived})
    staging = built(tmp_path / "staging")

    result = export([advice(namespace="canary"), advice(namespace="staging", cpu="2")], "--edit", tmp_path)

    assert "staging is part of another build too" in result.stderr
    assert resources(built(tmp_path / variant)) == {"app": {"requests": NEW}}
    assert built(tmp_path / "staging") == staging


def test_a_list_of_overlays_leaves_the_patch_to_the_overlay(tmp_path):
    before = repository(tmp_path, files={"all/kustomization.yaml": {"resources": ["../staging", "../prod"]}})

    export([advice(namespace="staging")], "--edit", tmp_path, "--strict")

    assert changed_files(tmp_path, before) == {"staging/kustomization.yaml", "staging/sizewright-deployment-web.yaml"}


def test_what_a_merge_would_tidy_away_stays(tmp_path):
    manifest, variables = deployment(), [{"name": "A", "value": one} for one in "12"]
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] = variables
    repository(tmp_path, files={"base/web.yaml": manifest})

    export([advice(namespace="staging")], "--edit", tmp_path, "--strict")

    [container] = built(tmp_path / "staging")["Deployment", "web"]["spec"]["template"]["spec"]["containers"]
    assert (container["env"], container["resources"]) == (variables, {"requests": NEW})


def test_a_kustomization_that_cannot_be_parsed_is_named(tmp_path):
    repository(tmp_path, files={"staging/kustomization.yaml": "resources:\n- ../base\npatches:\n- path: a\n\tb: c\n"})

    result = export([advice(namespace="staging")], "--edit", tmp_path)

    assert "staging/kustomization.yaml, which cannot be parsed" in result.stderr


@pytest.mark.parametrize(("directory", "is_named"), [("base", True), ("staging", False)])
def test_overlays_beyond_the_directory_that_change_too_are_named(tmp_path, directory, is_named):
    repository(tmp_path, files={".git/HEAD": "", "cluster/kustomization.yaml": {"resources": ["../staging"]}})

    summary = export([advice(namespace="staging")], "--edit", tmp_path / directory, "--summary", "-").stdout

    assert ("also reaches overlays outside --edit" in summary) is is_named
    assert (resources(built(tmp_path / "prod"))["app"]["requests"] == NEW) is is_named


def test_an_edit_that_overrides_an_exported_component_says_so(tmp_path):
    repository(tmp_path, {"components": ["sized"]})
    export([advice(namespace="staging")], "--to", tmp_path / "staging/sized")

    result = export([advice(namespace="staging", cpu="300m", present={"requests": NEW})], "--edit", tmp_path)

    assert "--to no longer changes those values" in result.stderr
    assert resources(built(tmp_path / "staging"))["app"]["requests"]["cpu"] == "300m"


def test_no_count_is_written_beside_an_hpa_that_only_git_has_yet(tmp_path):
    before = repository(tmp_path)

    result = export([advice(namespace="staging", type_="Combined", replicas=5)], "--edit", tmp_path)

    assert "Git has HorizontalPodAutoscaler web for it" in result.stderr
    assert snapshot(tmp_path) == before
