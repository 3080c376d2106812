"""`--edit` changes values, and no other character."""

import json

import pytest
import yaml

from tests.integration.support import hpa
from tests.unit.gitops.advice import advice, export

HEAD = (
    "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      containers:\n"
)
NEW = "{requests: {cpu: 250m, memory: 256Mi}}"


def manifest(*lines):
    return HEAD + "".join(f"      {line}\n" for line in lines)


PLAIN = manifest("- name: app  # é", "  resources:", "    requests:", "      cpu: '1'  # why", "      memory: 0.25Gi")


def edit(tmp_path, content, recommendations=None, *args):
    path = tmp_path / "web.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    result = export(recommendations or [advice()], "--edit", tmp_path, *args)
    return path.read_bytes() if isinstance(content, bytes) else path.read_bytes().decode(), result


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.rstrip().encode("latin-1"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# none\n---\nkind: Service\n---\n{text}...\n".encode(),
        lambda text: ("kind: List\nitems:\n- " + text.replace("\n", "\n  ")).encode(),
    ],
)
def test_only_the_value_changes(tmp_path, save):
    assert edit(tmp_path, save(PLAIN))[0] == save(PLAIN.replace("'1'", "'250m'"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            ["  args:", "  - x"],
            ["  args:", "  - x", "  resources:", "    requests:", "      cpu: 250m", "      memory: 256Mi"],
        ),
        (["  resources: {}"], [f"  resources: {NEW}"]),
        (["  resources: {requests: {}}"], [f"  resources: {NEW}"]),
        (["  resources: {requests: {memory: 256Mi}}"], [f"  resources: {NEW}"]),
        (["  resources:  # none", "  image: x"], [f"  resources: {NEW}  # none", "  image: x"]),
        (["  resources: null"], [f"  resources: {NEW}"]),
    ],
)
def test_missing_keys_are_added(tmp_path, before, after):
    assert edit(tmp_path, manifest("- name: app", *before))[0] == manifest("- name: app", *after)


def test_json_stays_json(tmp_path):
    def saved(cpu):
        return json.dumps(yaml.safe_load(PLAIN.replace("'1'", cpu)), indent="\t")

    assert edit(tmp_path, saved("1"))[0] == saved("250m")


def test_an_anchor_changes_only_if_all_of_its_users_should(tmp_path):
    text = manifest("- {name: app, resources: &r {requests: {cpu: 1, memory: 256Mi}}}", "- {name: b, resources: *r}")

    after, result = edit(tmp_path, text)

    assert after == text
    assert "an anchor shares cpu" in result.stderr
    assert edit(tmp_path, text, [advice(containers=("app", "b"))])[0] == text.replace("cpu: 1", "cpu: 250m")


def test_a_merged_value_is_overridden_in_place(tmp_path):
    text = manifest(
        "- name: app", "  resources:", "    limits: &l {cpu: 1, memory: 256Mi}", "    requests:", "      <<: *l"
    )

    assert edit(tmp_path, text)[0] == f"{text}            cpu: 250m\n"


def test_requests_travel_with_their_hpa(tmp_path):
    coupled = [advice(hpa="web", target=64)]
    after, result = edit(tmp_path, PLAIN, coupled)
    assert after == PLAIN
    assert "the requests stay too" in result.stderr

    both = f"{PLAIN}---\n{yaml.safe_dump(hpa('shop', 'web', cpu=80))}"
    assert edit(tmp_path, both, coupled)[0] == both.replace("'1'", "'250m'").replace(": 80", ": 64")


def test_a_manifest_without_a_namespace_is_not_guessed(tmp_path):
    after, result = edit(tmp_path, PLAIN, [advice(), advice(namespace="other")])

    assert after == PLAIN
    assert "choose with --namespace" in result.stderr


def test_diff_and_check_write_nothing(tmp_path):
    (tmp_path / "chart.yaml").write_text("{{- if .Values.on }}\nkind: Deployment\n{{- end }}\n")

    after, result = edit(tmp_path, PLAIN, None, "--diff", "--check")

    assert (after, result.exit_code) == (PLAIN, 3)
    assert "+            cpu: '250m'  # why\n" in result.stdout
    assert "chart.yaml: looks like a Helm template" in result.stderr
    assert edit(tmp_path, PLAIN.replace("'1'", "0.25"), None, "--check")[1].exit_code == 0


def test_mode_and_symlink_stay(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "link.yaml"
    real.write_text(PLAIN)
    real.chmod(0o640)
    link.symlink_to(real)

    export([advice()], "--edit", tmp_path)

    assert (link.is_symlink(), real.stat().st_mode & 0o777, "250m" in real.read_text()) == (True, 0o640, True)
