"""The chart renders what Kustomize does, and refuses values that it would otherwise ignore."""

import shutil
import tomllib

import pytest
import yaml

from localcluster.servers import ROOT
from tests.integration.install.rendering import CHART, customized, helm, kustomize, pod_spec, settings, template, tool

pytestmark = pytest.mark.usefixtures("needs_servers")


def comparable(rendered):
    """Helm creates the namespace itself, and installs CRDs as they are, without our label."""
    for (kind, _), one in rendered.items():
        if kind == "CustomResourceDefinition":
            one["metadata"].pop("labels", None)
    return {key: one for key, one in rendered.items() if key[0] != "Namespace"}


@pytest.mark.parametrize(
    ("path", "values"),
    [(".", {}), ("overlays/read-only", {"readOnly": True}), ("overlays/monitoring", {"monitoring": {"enabled": True}})],
)
def test_it_renders_the_same_objects_as_kustomize(path, values):
    assert comparable(helm(values)) == comparable(kustomize(path))


def test_it_renders_the_same_objects_for_one_namespace(tmp_path):
    expected = customized(tmp_path, "overlays/single-namespace", namespace="shop")

    assert helm({"singleNamespace": True}, "shop", crds=False) == expected
    assert {one["metadata"].get("namespace") for one in expected.values()} == {"shop"}


def test_it_renders_the_same_objects_with_every_component(tmp_path):
    expected = customized(
        tmp_path, "base", components=["read-only", "single-namespace", "monitoring"], namespace="shop"
    )
    values = {"readOnly": True, "singleNamespace": True, "monitoring": {"enabled": True}}

    assert helm(values, "shop", crds=False) == expected


def test_a_packaged_chart_needs_no_checkout(tmp_path):
    assert tool("helm", "package", CHART, "--destination", tmp_path).returncode == 0

    assert helm({}, chart=next(tmp_path.glob("*.tgz"))) == helm({})


def test_a_copy_that_lost_its_links_says_so(tmp_path):
    shutil.copytree(CHART, tmp_path / "chart", ignore=shutil.ignore_patterns("files"))

    assert "is missing or a broken link" in template({}, chart=tmp_path / "chart").stderr


def test_it_has_the_version_of_the_package():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert pod_spec(helm({}))["containers"][0]["image"] == f"sizewright:{version}"


def test_values_reach_the_objects():
    pod_values = {
        "nodeSelector": {"pool": "tools"},
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": "low",
    }
    values = pod_values | {
        "defaults": {"resource.cpu-request-percentile": 0.9},
        "env": [{"name": "SIZEWRIGHT_LOG_FORMAT", "value": "text"}],
        "volumes": [{"name": "token", "secret": {"secretName": "token"}}],
        "volumeMounts": [{"name": "token", "mountPath": "/token"}],
        "monitoring": {"enabled": True, "labels": {"release": "prometheus"}},
    }

    rendered = helm(values)

    pod = pod_spec(rendered)
    [container] = pod["containers"]
    assert {key: pod[key] for key in pod_values} == pod_values
    assert pod["volumes"][-1:] == values["volumes"]
    assert container["volumeMounts"][-1:] == values["volumeMounts"]
    assert settings(rendered)["SIZEWRIGHT_LOG_FORMAT"] == "text"
    assert len(container["env"]) == len(settings(rendered))
    assert yaml.safe_load(rendered["ConfigMap", "sizewright-defaults"]["data"]["defaults.yaml"]) == values["defaults"]
    assert rendered["ServiceMonitor", "sizewright"]["metadata"]["labels"]["release"] == "prometheus"


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"readonly": True}, "readonly"),
        ({"readOnly": "false"}, "readOnly"),
        ({"replicas": -1}, "replicas"),
        ({"prometheus": {"url": "prometheus:9090"}}, "url"),
    ],
)
def test_the_schema_refuses_a_mistake_by_name(values, named):
    result = template(values)

    assert result.returncode
    assert named in result.stderr
