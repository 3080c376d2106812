"""What is worth a pull request, and how its summary reads."""

import os
import signal

import pytest
import yaml

from sizewright.base.errors import InputError
from sizewright.gitops import updates
from sizewright.gitops.repo_file import read_repo_file
from tests.integration.export.repositories import deployment, write
from tests.unit.gitops.advice import advice, export


def using(one, cores):
    one["status"]["evidence"]["containers"] = [
        {
            "containerName": "app",
            "origin": "containers",
            "requests": {"cpu": "1", "memory": "256Mi"},
            "cpu": {"percentile": 0.99, "margin": 0, "rule": "", "atPercentile": cores},
        }
    ]
    return one


@pytest.mark.parametrize(
    ("before", "after", "sizes", "is_taken"),
    [
        ("10m", "12m", "10%", False),
        ("2", "1900m", "10%,50m", False),
        ("2", "1900m", "2%", True),
        ("10m", "12m", "0%,1m", True),
        ("1", "250m", "64Mi", True),
    ],
)
def test_min_change(before, after, sizes, is_taken):
    one = advice(cpu=after, present={"requests": {"cpu": before, "memory": "256Mi"}})
    assert ("1 exported" in export([one], "--summary", "-", "--min-change", sizes).stderr) == is_taken


def test_a_workload_that_is_short_comes_first_and_outlasts_min_saving():
    items = [
        using(advice("big", monthly=90), 0.2),
        using(advice("short", cpu="2", monthly=-20), 1.7),
        advice("small", monthly=1),
    ]
    text = export(items, "--summary", "-", "--min-saving", "5").stdout
    assert [line for line in text.splitlines() if line.startswith("| Deployment")] == [
        "| Deployment shop/short | app cpu 1 → 2 | Fix: container app uses 1700m, requests 1 | -20.00 |",
        "| Deployment shop/big | app cpu 1 → 250m | app uses 200m | 90.00 |",
    ]
    assert text.index("<details><summary>Evidence") < text.index("2 days were replayed")


def test_the_summary_claims_only_what_the_diff_does(tmp_path):
    write(tmp_path, {"a.yaml": deployment("a"), "b.yaml": deployment("b", requests={"cpu": "250m", "memory": "256Mi"})})
    text = export([advice("a"), advice("b")], "--edit", tmp_path, "--summary", "-").stdout
    assert "shop/b" not in text
    assert "1 exported, 1 already in Git" in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ignores: [a]", "ignores"),
        ("export: {minChange: 5}", "export.minChange: expected a share"),
        ("releases: [{name: a, values: absent.yaml}]", "absent.yaml does not exist"),
        ("releases: [{name: a, version: 1.10}]", "version"),
        ("- a", "expected one mapping"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / ".sizewright.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_repo_file(path)


def test_an_anchor_may_be_defined_twice_and_one_that_holds_itself_is_passed_over(tmp_path):
    text = yaml.safe_dump(deployment(labels={"a": "ONE", "b": "TWO"})).replace("ONE", "&x one").replace("TWO", "&x two")
    write(tmp_path, {"web.yaml": text, "loop.yaml": "a: &a [*a]"})
    assert "holds itself" in export([advice()], "--edit", tmp_path, "--strict").stderr
    assert (tmp_path / "web.yaml").read_text() == text.replace("'1'", "'250m'")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_waits_until_all_files_are_written(tmp_path, monkeypatch, number):
    seen, real = [], updates.replace_file
    monkeypatch.setattr(updates, "replace_file", lambda *args: (os.kill(os.getpid(), number), real(*args)))
    before = signal.signal(number, lambda *_: seen.append(len(list(tmp_path.iterdir()))))
    try:
        updates.write_all([updates.Update(tmp_path / name, None, b"x") for name in "abc"])
    finally:
        signal.signal(number, before)
    assert set(seen) == {3}
