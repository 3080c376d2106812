"""Stands in for metrics-server, behind the API server's aggregator."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit

from localcluster.api import Object
from localcluster.cluster import Cluster
from localcluster.process import LOOPBACK, wait_for
from localcluster.proxy import Proxy, Reply, Request
from localcluster.statuses import timestamp

_GROUP, _VERSION = "metrics.k8s.io", "v1beta1"
_API_VERSION = f"{_GROUP}/{_VERSION}"
_SERVICE = {"name": "metrics-server", "namespace": "default"}

# From a namespace and a label selector to millicores, by pod and container.
Usage = Callable[[str, str], Mapping[str, Mapping[str, int]]]


@contextmanager
def metrics_api(cluster: Cluster, usage: Usage) -> Iterator[None]:
    """For a cluster of one's own: the registration stays, and a dead API blocks the deletion of namespaces."""

    def answer(request: Request) -> Reply:
        match request.path.removeprefix(f"/apis/{_API_VERSION}").split("/"):
            case [""]:
                pods = {"name": "pods", "kind": "PodMetrics", "namespaced": True, "verbs": ["get", "list"]}
                header = {"apiVersion": "v1", "kind": "APIResourceList"}
                return Reply.of_json(header | {"groupVersion": _API_VERSION, "resources": [pods]})
            case ["", "namespaces", namespace, "pods"]:
                found = usage(namespace, request.params.get("labelSelector", ""))
                items = [_pod_metrics(namespace, *each) for each in found.items()]
                return Reply.of_json({"apiVersion": _API_VERSION, "kind": "PodMetricsList", "items": items})
        return Reply(404)

    with Proxy(cluster.url, hook=answer, tls=True) as server:
        address = {"type": "ExternalName", "externalName": LOOPBACK}
        cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": _SERVICE, "spec": address})
        name = f"{_VERSION}.{_GROUP}"
        spec = {
            "group": _GROUP,
            "version": _VERSION,
            "service": {**_SERVICE, "port": urlsplit(server.url).port},
            # The throwaway certificate names the address, and the aggregator would look for the Service's name.
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        }
        header = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
        cluster.create({**header, "metadata": {"name": name}, "spec": spec})
        wait_for(lambda: _is_available(cluster.get("APIService", name)), what="the metrics API")
        yield


def _pod_metrics(namespace: str, name: str, millicores: Mapping[str, int]) -> Object:
    return {
        "metadata": {"name": name, "namespace": namespace},
        "timestamp": timestamp(time.time()),
        "window": "15s",
        "containers": [{"name": each, "usage": {"cpu": f"{amount}m"}} for each, amount in millicores.items()],
    }


def _is_available(service: Object) -> bool:
    conditions = service["status"].get("conditions") or ()
    return any(each["type"] == "Available" and each["status"] == "True" for each in conditions)
