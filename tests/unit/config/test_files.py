"""Analytics and defaults files, as people save them."""

import json

import pytest
import yaml

from sizewright.api.analytics import AnalyticsType
from sizewright.api.objects import TargetRef
from sizewright.base.documents import read_documents
from sizewright.base.errors import InputError
from sizewright.cli.analytics_input import AnalyticsOptions
from sizewright.config.defaults import parse_defaults
from sizewright.config.layers import resolve_config

CLEAN = """\
apiVersion: analysis.crane.io/v1alpha1
kind: Analytics
metadata:
  name: web
spec:
  type: Replicas
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment}
  config:
    cpu-percentile: "90"
"""
OBJECT = yaml.safe_load(CLEAN)
STORED = {**OBJECT, "metadata": {"name": "web", "uid": "1", "managedFields": []}, "status": {"observedGeneration": 1}}


def load(tmp_path, content):
    path = tmp_path / "analytics.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    [rule] = AnalyticsOptions(files=[path]).rules("shop")
    return (
        rule.reach,
        rule.selectors,
        [resolve_config(type_, [keys]).digest for type_, keys in rule.recommenders.items()],
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# café\n{CLEAN}".encode("cp1252"),
        f"---\n# empty\n---\nkind: Service\n---\n{CLEAN}...\n",
        CLEAN.replace('"90"', "0.9  # unquoted"),
        json.dumps(OBJECT, indent="\t"),
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": [STORED]}),
    ],
)
def test_the_same_analytics(content, tmp_path):
    assert load(tmp_path, content) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + '    cpu-percentile: "95"\n', "line 11: .*cpu-percentile is given twice"),
        (
            CLEAN.replace("Deployment}", "Deployment, labelSelectors: {}}"),
            r"spec.resourceSelectors\[0\].labelSelectors",
        ),
        (CLEAN.replace('"90"', "9,5"), "cpu-percentile"),
        ("{{ .Values.x }}: [", "not valid YAML"),
        ("", "holds no object"),
    ],
)
def test_a_fault_names_the_file_and_the_field(content, cause, tmp_path):
    with pytest.raises(InputError, match=f"analytics.yaml: .*{cause}"):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: " + "[" * 100 + "]" * 100, "nested deeper"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)), "aliases"),
        ("#" * 2**24, "larger than"),
    ],
    ids=["deep", "aliased", "large"],
)
def test_limits(text, cause, tmp_path):
    (tmp_path / "file").write_text(text)

    with pytest.raises(InputError, match=cause):
        read_documents(tmp_path / "file")


def least_replicas(text, namespace="shop", kind="Deployment", name="web"):
    defaults = parse_defaults(text, "defaults.yaml")
    layers = defaults.layers(
        defaults.matching(TargetRef(api_version="apps/v1", kind=kind, namespace=namespace, name=name))
    )
    return resolve_config(AnalyticsType.REPLICAS, layers).replicas.default_min_replicas


@pytest.mark.parametrize(
    "text",
    [
        "ehpa.default-min-replicas: 3",
        "replicas:\n  default-min-replicas: '3'",
        '{"configs": [{"targets": null, "properties": {"default-min-replicas": 3}}]}',
        "kind: ConfigMap\ndata:\n  defaults.yaml: |\n    default-min-replicas: 3\n",
    ],
)
def test_the_same_defaults(text):
    assert least_replicas(text) == 3


def test_the_more_specific_target_wins_in_any_order():
    targets = [
        {"namespace": "shop", "name": "web"},
        {"name": "api"},
        {"namespace": "shop"},
        {"kind": "StatefulSet"},
        {},
    ]
    configs = [
        {"targets": [target], "properties": {"default-min-replicas": 10 + n}} for n, target in enumerate(targets)
    ]

    for text in (json.dumps({"configs": configs}), json.dumps({"configs": configs[::-1]})):
        workloads = [
            {},
            {"name": "api"},
            {"name": "db", "kind": "StatefulSet"},
            {"namespace": "x", "kind": "StatefulSet"},
            {"namespace": "x"},
        ]
        assert [least_replicas(text, **workload) for workload in workloads] == [10, 11, 12, 13, 14]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("configs: [{target: [{name: web}]}]", r"configs\[0\].target"),
        ("cpu-min: lots", "cpu-min"),
        ("kind: Analytics", "kind Analytics"),
    ],
)
def test_a_faulty_defaults_file(text, cause):
    with pytest.raises(InputError, match=f"defaults.yaml: .*{cause}"):
        parse_defaults(text, "defaults.yaml")
