"""Real servers on loopback, and data to fill them, for the demo, the tests and the benchmarks."""

from localcluster.api import ApiError
from localcluster.cluster import Cluster
from localcluster.fleet import Deployed, deploy
from localcluster.operator_process import Operator
from localcluster.process import free_port, wait_for
from localcluster.proxy import Proxy, Reply, Request
from localcluster.series import DAY, HOUR, GiB, MiB, Series
from localcluster.stores import Prometheus, VictoriaMetrics

__all__ = [
    "DAY",
    "HOUR",
    "ApiError",
    "Cluster",
    "Deployed",
    "GiB",
    "MiB",
    "Operator",
    "Prometheus",
    "Proxy",
    "Reply",
    "Request",
    "Series",
    "VictoriaMetrics",
    "deploy",
    "free_port",
    "wait_for",
]
