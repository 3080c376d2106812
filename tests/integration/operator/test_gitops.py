"""What Argo CD, Flux and kubectl rely on."""

import os
import subprocess
import sysconfig

import pytest

from localcluster import Operator, wait_for
from localcluster.process import isolated_env

CONFIG_SET = """
kind: ConfigSet
configs:
  - targets: [{name: api}]
    properties: {replicas.default-min-replicas: 7}
  - targets: []
    properties: {replicas.default-min-replicas: "5"}
"""


def counts(site):
    return {name: one["status"]["proposal"]["replicas"] for name, one in site.recommendations().items()}


def test_an_analytics_never_drifts_and_defaults_are_reloaded(site, operator_kubeconfig, tmp_path):
    site.deploy("web")
    site.deploy("api")
    defaults = tmp_path / "defaults.yaml"
    defaults.write_text("default-min-replicas: 3\n")
    applied = site.create()

    with Operator(
        site.prometheus.url, operator_kubeconfig, "--defaults-file", str(defaults), "--watch-namespace", site.namespace
    ) as operator:
        site.cluster.kubectl("wait", "--for=condition=Ready", "analytics/test", "-n", site.namespace, "--timeout=60s")
        stored, seen = site.cluster.get("Analytics", "test", site.namespace), [counts(site)]
        for text, logged in (
            (CONFIG_SET, "Loaded the changed"),
            ("default-min-replicas: many\n", "Keeping the last good"),
        ):
            defaults.write_text(text)
            wait_for(lambda logged=logged: logged in operator.log)
            site.request()
            site.wait_handled()
            seen.append(counts(site))
        site.edit(config={"default-min-replicas": 4})
        site.wait_handled()
        seen.append(counts(site))

    changing = ("managedFields", "resourceVersion")
    assert stored["spec"] == applied["spec"]
    assert all(
        stored["metadata"][key] == applied["metadata"].get(key) for key in stored["metadata"] if key not in changing
    )
    assert [(one["api"], one["web"]) for one in seen] == [(3, 3), (7, 5), (7, 5), (4, 4)]


@pytest.fixture
def on_path():
    return isolated_env({"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"], "COLUMNS": "80"})


def test_the_kubectl_plugin_prints_a_plain_table_of_80_columns(site, on_path):
    site.deploy("a-deployment-with-quite-a-long-name")
    kubectl = site.cluster.kubectl("version", "--client").args[0]
    flags = ["--kubeconfig", site.cluster.kubeconfig, "--prometheus-url", site.prometheus.url, "-n", site.namespace]

    table = subprocess.run(
        [kubectl, "sizewright", "recommend", *flags], env=on_path, capture_output=True, text=True, check=True
    ).stdout

    assert "1 of 1 workloads have advice" in table
    assert "\x1b" not in table
    assert max(map(len, table.splitlines())) <= 80


@pytest.mark.parametrize(
    ("command", "variables", "expected"),
    [
        (["kubectl_complete-sizewright", "rec"], {}, "recommend"),
        (["kubectl_complete-sizewright", "recommend", "--out"], {}, "--output"),
        (
            ["sizewright"],
            {"_SIZEWRIGHT_COMPLETE": "complete_bash", "COMP_WORDS": "sizewright doc", "COMP_CWORD": "1"},
            "doctor",
        ),
    ],
)
def test_completion(command, variables, expected, on_path):
    assert (
        subprocess.run(command, env=on_path | variables, capture_output=True, text=True, check=True).stdout.split()[0]
        == expected
    )
