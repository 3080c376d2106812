"""What an export must not do to a repository when nobody looks."""

import json

import pytest
import yaml

from sizewright.api.owners import Manager, Owner
from sizewright.base.errors import SizewrightError
from sizewright.gitops import updates
from tests.integration.export.repositories import SAVED_AS, deployment, snapshot, write
from tests.unit.gitops.advice import advice, export

OPERATOR = Owner(manager=Manager.OPERATOR, kind="Cluster", name="db", namespace="shop")


@pytest.mark.parametrize("later", [[advice(Ready="False")], [advice(Stale="True")], []])
def test_a_merged_patch_outlasts_a_run_without_advice(tmp_path, later):
    others = [advice("api"), advice("zoo")] if later else []
    export([advice(hpa="web", target=60, sidecars=["proxy"]), *others], "--to", tmp_path)
    before = snapshot(tmp_path)

    export([*later, *others], "--to", tmp_path)

    assert snapshot(tmp_path) == before


def test_an_incomplete_file_removes_no_patch(tmp_path):
    export([advice(), advice("api")], "--to", tmp_path / "sized")
    before = snapshot(tmp_path / "sized")
    (tmp_path / "part.json").write_text(json.dumps({"kind": "List", "items": [], "incomplete": True}))

    export([advice("api")], "--from", tmp_path / "part.json", "--to", tmp_path / "sized")

    assert snapshot(tmp_path / "sized") == before


def test_a_component_leaves_out_what_an_operator_makes(tmp_path):
    assert "made from Cluster shop/db" in export([advice(owners=[OPERATOR])], "--to", tmp_path).stderr
    assert set(snapshot(tmp_path)) == {"kustomization.yaml"}


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"requests": {"cpu": "1", "memory": "12Gi"}}, "is 12Gi in Git, but was 256Mi"),
        ({"requests": {"cpu": "1"}, "limits": {"memory": "200Mi"}}, "request of 256Mi above its limit of 200Mi"),
    ],
)
def test_a_hotfix_is_not_overwritten(tmp_path, written, said):
    manifest = deployment()
    manifest["spec"]["template"]["spec"]["containers"][0]["resources"] = written
    write(tmp_path, {"web.yaml": manifest})
    before = snapshot(tmp_path)

    assert said in export([advice()], "--edit", tmp_path).stderr
    assert snapshot(tmp_path) == before


def test_all_files_are_written_or_none(tmp_path, monkeypatch):
    write(tmp_path, {"a.yaml": deployment("a"), "b.yaml": deployment("b")})
    before, replace_file = snapshot(tmp_path), updates.replace_file

    def full_disk(path, content):
        if path.name == "b.yaml":
            raise OSError(28, "No space left on device")
        replace_file(path, content)

    monkeypatch.setattr(updates, "replace_file", full_disk)
    with pytest.raises(SizewrightError, match="No space left"):
        export([advice("a"), advice("b")], "--edit", tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("recommendations", [[advice()], []])
def test_strict_fails_where_nothing_was_found(tmp_path, recommendations):
    with pytest.raises(SizewrightError, match="--strict"):
        export(recommendations, "--edit", tmp_path, "--check", "--strict")


def test_odd_files_are_passed_over_or_edited(tmp_path):
    head = yaml.safe_dump(deployment(containers=()), sort_keys=False).replace(" []", "")
    text = f"{head}\t# note\n      - name: app\t# why\n        args: [\n          a,\n        ]\n"
    write(tmp_path, {"other.yaml": "a: !!bool x\n", "web.yaml": text})

    export([advice()], "--edit", tmp_path, "--strict")

    assert (
        (tmp_path / "web.yaml").read_text()
        == f"{text}        resources:\n          requests:\n            cpu: 250m\n            memory: 256Mi\n"
    )


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_comment_shows_the_block_of_an_operators_resource(tmp_path, save):
    block = "  resources:\n    requests: {cpu: '1', memory: 256Mi}\n"
    text = (
        f"apiVersion: x.io/v1\nkind: Cluster\nmetadata: {{name: db}}\nspec:\n  # sizewright: "
        f"shop/Deployment/web/app\n{block}"
    )
    write(tmp_path, {"db.yaml": text}, save)

    result = export([advice(owners=[OPERATOR]), advice("api", owners=[OPERATOR])], "--edit", tmp_path)

    assert (tmp_path / "db.yaml").read_bytes() == save(text.replace("'1'", "'250m'"))
    assert "put `# sizewright: shop/Deployment/api/app` above" in result.stderr


def test_a_summary_fits_a_pull_request():
    many = [advice(f"web-{n}", monthly=n) for n in range(600)] + [advice("late", Stale="True")]

    markdown = export(many, "--summary", "-").stdout

    assert len(markdown) <= 65_000
    assert markdown.splitlines()[4].startswith("| Deployment shop/web-599 | app cpu 1 → 250m |")
    assert "- Deployment shop/late: stale" in markdown
    assert "There is no room here" in markdown


@pytest.mark.parametrize(("other", "is_changed"), [([], False), (["2"], False), (["250m"], True)])
def test_a_block_with_two_comments_changes_only_for_equal_advice(tmp_path, other, is_changed):
    comments = "".join(f"# sizewright: shop/Deployment/{name}/app\n" for name in ("web", "api"))
    write(tmp_path, {"db.yaml": f"{comments}resources:\n  requests: {{cpu: '1', memory: 256Mi}}\n"})

    export([advice(), *(advice("api", cpu=cpu) for cpu in other)], "--edit", tmp_path)

    requests = yaml.safe_load((tmp_path / "db.yaml").read_text())["resources"]["requests"]
    assert requests["cpu"] == ("250m" if is_changed else "1")


def rollout(name="front", **options):
    return advice(name, kind="argoproj.io/v1alpha1/Rollout", template_from="web", **options)


def test_two_rollouts_on_one_template_are_left_out_of_a_component(tmp_path):
    result = export([rollout(), rollout("back", cpu="2")], "--to", tmp_path)

    assert result.stderr.count("shares its pod template") == 2
    assert set(snapshot(tmp_path)) == {"kustomization.yaml"}


def test_the_patch_of_a_rollouts_deployment_stays_until_the_rollout_is_gone(tmp_path):
    export([rollout(), advice("api")], "--to", tmp_path)
    before = snapshot(tmp_path)

    export([rollout(Ready="False"), advice("api")], "--to", tmp_path)
    assert snapshot(tmp_path) == before
    export([advice("api")], "--to", tmp_path)
    assert before.keys() - snapshot(tmp_path).keys() == {"shop_deployment_web.patch.yaml"}


@pytest.mark.parametrize(
    ("later", "kept"),
    [
        (advice(), b"replicas: 5"),
        (advice(type_="Replicas", containers=(), replicas=6), b"cpu: 250m"),
    ],
)
def test_advice_of_another_type_keeps_what_is_in_force(tmp_path, later, kept):
    export([advice(type_="Combined", replicas=5)], "--to", tmp_path)
    later["status"]["memory"] = {"followUp": {"values": {"replicas": "5", "app.requests.cpu": "250m"}}}

    export([later], "--to", tmp_path)

    assert kept in snapshot(tmp_path)["shop_deployment_web.patch.yaml"]


@pytest.mark.parametrize(
    ("head", "said"),
    [
        ("# Autogenerated.\n# Do not manually edit.\n", "says that it is generated"),
        ("sops: {mac: 'ENC[x]'}\n", "is encrypted with SOPS"),
        ("# Do not edit the count.\n", "1 exported"),
    ],
)
def test_a_generated_or_encrypted_file_stays(tmp_path, head, said):
    write(tmp_path, {"web.yaml": head + yaml.safe_dump(deployment())})

    assert said in export([advice()], "--edit", tmp_path).stderr
    assert ("250m" in (tmp_path / "web.yaml").read_text()) is (said == "1 exported")
