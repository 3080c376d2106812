"""A cluster without Sizewright's CRDs."""

import json

import pytest
import yaml

from localcluster import Cluster, deploy
from tests.integration import support


@pytest.fixture(scope="module")
def bare(needs_servers):
    with Cluster(audit=True) as running:
        yield running


def test_recommend_only_reads(bare, prometheus, recommend):
    deploy(bare, prometheus, "default", "uninstalled", days=0.25)
    manifest = yaml.safe_dump(support.analytics("default", "Replicas"))

    from_file = support.recommend(bare, prometheus, "-f", "-", "-o", "json", stdin=manifest)
    from_flags = recommend("-A", kubeconfig=bare.kubeconfig)

    assert (from_file.returncode, from_file.stderr) == (0, "")
    assert [one["status"]["proposal"] for one in json.loads(from_file.stdout)["items"]] == [{"replicas": 2}]
    assert "1 of 1 workloads have advice" in from_flags.stdout
    assert {event["verb"] for event in bare.audit.events(Cluster.ADMIN_USER)} == {"get", "list"}


def test_the_operator_says_what_to_install(bare, prometheus):
    servers = ("--kubeconfig", bare.kubeconfig, "--prometheus-url", prometheus.url)

    finished = support.sizewright("run", *servers, "--health-address", "off")

    [line] = finished.stderr.splitlines()
    assert finished.returncode == 1
    assert "kubectl apply -k crds" in line
