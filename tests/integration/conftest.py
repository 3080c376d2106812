"""Real servers, shared by the tests of one worker. Each test keeps to a namespace of its own."""

import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from localcluster import Cluster, Prometheus, Proxy, VictoriaMetrics, objects, servers
from sizewright.engine.run import Services
from tests.integration.support import services


def _skip_without(find: Callable[[], object]) -> None:
    try:
        find()
    except servers.MissingServers as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def needs_servers() -> None:
    """For tests that start a Cluster or a Prometheus of their own."""
    _skip_without(servers.find)


@pytest.fixture(scope="session")
def cluster(needs_servers: None) -> Iterator[Cluster]:
    with Cluster(audit=True) as running:
        running.install()
        yield running


@pytest.fixture(scope="session")
def operator_kubeconfig(cluster: Cluster) -> Path:
    """The token of the shipped ServiceAccount."""
    return cluster.service_account_kubeconfig()


@pytest.fixture(scope="session")
def prometheus(needs_servers: None) -> Iterator[Prometheus]:
    with Prometheus() as running:
        yield running


@pytest.fixture(scope="session")
def victoria_metrics() -> Iterator[VictoriaMetrics]:
    _skip_without(servers.victoria_metrics)
    with VictoriaMetrics() as running:
        yield running


@pytest.fixture
def namespace(cluster: Cluster) -> Iterator[str]:
    name = f"test-{secrets.token_hex(4)}"
    cluster.create(objects.namespace(name))
    yield name
    # Left behind, they would keep the next test's operator busy.
    cluster.request("DELETE", f"/apis/analysis.crane.io/v1alpha1/namespaces/{name}/analytics")
    cluster.request("DELETE", "/apis/analysis.crane.io/v1alpha1/recommendationrules")
    cluster.delete("Namespace", name)


@pytest.fixture
def on_path(monkeypatch: pytest.MonkeyPatch) -> None:
    """helm, kustomize and the like."""
    monkeypatch.setenv("PATH", f"{Path(servers.binary('helm')).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def through(cluster: Cluster, prometheus: Prometheus) -> Services:
    return services(cluster, prometheus)


@pytest.fixture
def proxy(prometheus: Prometheus) -> Iterator[Proxy]:
    with Proxy(prometheus.url) as running:
        yield running
