import pytest

from localcluster import Proxy
from tests.integration.support import services


@pytest.fixture
def through(cluster, prometheus):
    return services(cluster, prometheus)


@pytest.fixture
def proxy(prometheus):
    with Proxy(prometheus.url) as running:
        yield running
