"""What a revert leaves as it is."""

import json

import pytest
import yaml

from tests.integration.export.repositories import NEW, deployment, snapshot
from tests.unit.gitops.advice import advice, export, regressed

PATCH, AUTOSCALER = "shop_deployment_web.patch.yaml", "shop_deployment_web.autoscaler.yaml"
CUT = {"app.requests.cpu": ("1", "250m")}
COMBINED = {"type_": "Combined", "replicas": 5, "containers": ("log", "app"), "limits": {"memory": "1Gi"}}


def with_earlier_cpu(files):
    head, _, tail = files[PATCH].rpartition(b"cpu: 250m")
    return files | {PATCH: head + b"cpu: '1'" + tail}


@pytest.mark.parametrize(
    ("own", "flags"),
    [
        (COMBINED, ()),
        (COMBINED | {"target": 60}, ("--autoscaler", "hpa")),
        (COMBINED | {"target": 60, "hpa": "web", "sidecars": ["proxy"]}, ()),
        (COMBINED | {"target": 60, "hpa": "web", "triggers": ["kafka", "cpu"]}, ()),
    ],
)
@pytest.mark.parametrize("is_alone", [True, False])
def test_a_component_changes_in_the_reverted_value_alone(tmp_path, own, flags, is_alone):
    others = [advice("api", hpa="api", target=60, sidecars=["proxy"]), advice(namespace="prod", hpa="web", target=60)]
    export([advice(**own), *others], "--to", tmp_path, *flags)
    before = snapshot(tmp_path)

    result = export([regressed(advice(**own), CUT), *([] if is_alone else others)], "--revert", "--to", tmp_path)

    assert snapshot(tmp_path) == with_earlier_cpu(before)
    assert "earlier export" not in result.stderr


def test_a_namesake_in_the_input_does_not_narrow_the_patch(tmp_path):
    export([advice(sidecars=["proxy"])], "--to", tmp_path)
    before = snapshot(tmp_path)

    export([regressed(advice(), CUT), advice(namespace="prod")], "--revert", "--to", tmp_path)

    assert snapshot(tmp_path) == with_earlier_cpu(before)


def test_without_a_regression_nothing_is_written(tmp_path):
    export([advice(), advice("api")], "--to", tmp_path / "sized")
    before = snapshot(tmp_path)

    for directory in ("sized", "new"):
        export([advice()], "--revert", "--to", tmp_path / directory, "--strict")

    assert snapshot(tmp_path) == before


def test_an_exported_scaled_object_keeps_its_schedule(tmp_path):
    first = advice(type_="Combined", target=60)
    cron = {"name": "sizewright-1", "timezone": "UTC", "start": "0 8 * * *", "end": "0 9 * * *", "targetReplicas": 4}
    first["status"]["proposal"]["effectiveHPA"]["crons"] = [cron]
    export([first], "--to", tmp_path, "--autoscaler", "keda")
    expected = yaml.safe_load((tmp_path / AUTOSCALER).read_text())
    later = advice(type_="Combined", target=60, hpa="web", triggers=["cpu", "cron"])
    changes = {"minReplicas": ("none", "3"), "replicas": ("6", "none"), "target.cpu": ("none", "60%")}

    result = export([regressed(later, changes, maxReplicas="9")], "--revert", "--to", tmp_path, "--summary", "-")

    expected["spec"]["minReplicaCount"] = 6
    assert len(expected["spec"]["triggers"]) == 2
    assert yaml.safe_load((tmp_path / AUTOSCALER).read_text()) == expected
    assert "| Deployment shop/web | minReplicas 6 | worse |" in result.stdout
    assert "target.cpu was not set before, and stays in ScaledObject web" in result.stdout


@pytest.mark.parametrize(
    ("changes", "unchanged", "said"),
    [
        (CUT, {"app.limits.cpu": "500m"}, "above its limit of 500m"),
        (CUT | {"minReplicas": ("4", "2")}, {}, "does not name its autoscaler"),
        (CUT | {"proxy.requests.cpu": ("1", "10m")}, {}, "does not describe container proxy"),
    ],
)
def test_a_revert_that_would_be_partial_or_invalid_gives_the_values_instead(tmp_path, changes, unchanged, said):
    result = export([regressed(advice(), changes, **unchanged)], "--revert", "--to", tmp_path)

    assert f"{said}; the earlier values are app.requests.cpu 1" in result.stderr
    assert not snapshot(tmp_path)


@pytest.mark.parametrize("indent", [None, 2])
def test_json_that_loses_its_last_keys_stays_json(tmp_path, indent):
    kept = {"ephemeral-storage": "1Gi"}
    (tmp_path / "web.json").write_text(json.dumps(deployment(requests=kept | NEW), indent=indent))
    one = regressed(advice(), {f"app.requests.{name}": ("none", text) for name, text in NEW.items()})

    export([one], "--revert", "--edit", tmp_path, "--strict")

    assert (tmp_path / "web.json").read_text() == json.dumps(deployment(requests=kept), indent=indent)
