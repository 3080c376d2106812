"""Which advice `--to` takes, and what a second export does."""

import pytest
import yaml

from sizewright.base.errors import InputError
from tests.unit.gitops.advice import advice, export

PATCH, AUTOSCALER = "shop_deployment_web.patch.yaml", "shop_deployment_web.autoscaler.yaml"


def contents(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


@pytest.mark.parametrize(
    ("flaw", "said"),
    [
        ({"Stale": "True"}, "stale"),
        ({"Ready": "False"}, "not ready"),
        ({"Admissible": "False"}, "not admissible"),
        ({"LowConfidence": "True"}, "low confidence"),
        ({"kind": "batch/v1/Job"}, "immutable"),
        ({"monthly": 1}, "under --min-saving"),
    ],
)
def test_doubtful_advice_is_named_and_left_out(tmp_path, flaw, said):
    result = export([advice(Admissible="Unknown"), advice("bad", **flaw)], "--to", tmp_path, "--min-saving", 5)

    assert set(contents(tmp_path)) == {"kustomization.yaml", PATCH}
    assert said in result.stderr


@pytest.mark.parametrize(
    ("other", "said"),
    [(advice(type_="Replicas", containers=(), replicas=3), "Combined"), (advice(cpu="1"), "differing")],
)
def test_conflicting_advice_is_refused(tmp_path, other, said):
    with pytest.raises(InputError, match=said):
        export([advice(), other], "--to", tmp_path)
    assert not contents(tmp_path)


def test_a_second_export_gives_the_same_bytes_and_removes_only_its_own(tmp_path):
    (tmp_path / "mine.yaml").write_text("a: 1\n")
    export([advice(), advice("../Old")], "--to", tmp_path)
    assert len(contents(tmp_path)) == 4
    assert export([advice("../Old"), advice(monthly=3)], "--to", tmp_path, "--check").exit_code == 0

    export([advice()], "--to", tmp_path)

    assert set(contents(tmp_path)) == {"kustomization.yaml", "mine.yaml", PATCH}


def test_a_kustomization_of_the_user_is_not_overwritten(tmp_path):
    (tmp_path / "kustomization.yaml").write_text("resources: []\n")

    with pytest.raises(InputError, match="was not written by an export"):
        export([advice()], "--to", tmp_path)


@pytest.mark.parametrize("flags", [(), ("--min-saving", 5)])
def test_adopted_values_are_not_undone(tmp_path, flags):
    combined = {"type_": "Combined", "target": 60}
    export([advice(**combined, replicas=4, limits={"memory": "1Gi"})], "--to", tmp_path, "--autoscaler", "hpa")
    first = contents(tmp_path)
    present = {"requests": {"cpu": "250m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}}

    export([advice(**combined, hpa="web", present=present, monthly=0)], "--to", tmp_path, "--autoscaler", "hpa", *flags)

    assert "replicas" not in yaml.safe_load(first[PATCH])["spec"]
    assert AUTOSCALER in first
    assert contents(tmp_path) == first


@pytest.mark.parametrize("kind", ["hpa", "ehpa"])
def test_a_present_hpa_gets_no_rival(tmp_path, kind):
    export([advice(type_="Combined", target=60, hpa="old")], "--to", tmp_path, "--autoscaler", kind)

    assert AUTOSCALER not in contents(tmp_path)
    assert "name: old" in contents(tmp_path)["shop_deployment_web.hpa-patch.yaml"]


def test_the_summary_keeps_names_as_text():
    markdown = export([advice("<b>|[x]"), advice("b", Stale="True")], "--summary", "-").stdout

    assert r"| Deployment shop/&lt;b&gt;\|\[x\]" in markdown
    assert "10.00 a month" in markdown
    assert "Backtest: 2 days were replayed" in markdown
    assert "- Deployment shop/b: stale" in markdown
