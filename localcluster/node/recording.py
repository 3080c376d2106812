"""What the real node says of a few ordinary pods. `python -m localcluster.node.recording FILE` saves it."""

import gzip
import sys
import time
from pathlib import Path

import orjson

from localcluster.api import Object
from localcluster.node import Node, workloads
from localcluster.node.workloads import container
from localcluster.process import wait_for

NAMESPACE = "recorded"
# One pod can then make the node short of memory, long before the kernel is.
KUBELET = {"evictionHard": {"memory.available": "2500Mi"}}

_SAMPLES = 16
_PATIENCE_SECONDS = 600


def record(node: Node) -> Object:
    """The `series` and `objects` of `web`, which is steady, `leaky`, which is killed, and `hog`, which is evicted."""
    cluster, store = node.cluster, node.prometheus
    node.create_namespace(NAMESPACE)
    proxy = container("cpu=10 memory=40", "100m", "128Mi", name="proxy", port=None) | {"restartPolicy": "Always"}
    first = [container("life=1", "100m", "32Mi", name="setup", port=None), proxy]
    web = container("cpu=50 memory=80 start-memory=150", "300m", "256Mi", limits={"memory": "256Mi"})
    cluster.create(workloads.deployment(NAMESPACE, "web", [web], initContainers=first))
    cluster.create(workloads.deployment(NAMESPACE, "leaky", [container("memory=16 grow=1", "100m", "128Mi")]))

    def runs_with(samples: int, workload: str) -> int:
        own = f'container_memory_rss{{pod=~"{workload}-.*",container="app"}}'
        return len(store.query(f"count_over_time({own}[1h]) >= {samples}"))

    def is_complete() -> bool:
        return runs_with(_SAMPLES, "web") > 0 and runs_with(2, "leaky") > 1

    def running_pods() -> list[Object]:
        pods = cluster.list("Pod", NAMESPACE)
        return pods if all(map(workloads.is_ready, pods)) else []

    wait_for(is_complete, _PATIENCE_SECONDS, what="a kill and a few minutes of history", interval=2)
    pods = wait_for(running_pods, _PATIENCE_SECONDS, what="the killed pod to run again", interval=2)
    owners = [*cluster.list("Deployment", NAMESPACE), *cluster.list("ReplicaSet", NAMESPACE)]
    end = time.time()
    found = store.query(f'{{namespace="{NAMESPACE}"}}[1h]', end)
    objects = [*owners, *pods, _evicted_pod(node)]
    for each in objects:
        del each["metadata"]["managedFields"]
    return {"end": end, "objects": objects, "series": found}


def _evicted_pod(node: Node) -> Object:
    hog = workloads.deployment(NAMESPACE, "hog", [container("memory=1600", "100m", "32Mi", limits={})])
    template = workloads.pod_template(hog)
    metadata = {"name": "hog", "namespace": NAMESPACE, **template["metadata"]}
    node.cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})

    def evicted() -> Object | None:
        pod = node.cluster.get("Pod", "hog", NAMESPACE)
        return pod if workloads.eviction(pod) and workloads.endings(pod) else None

    return wait_for(evicted, _PATIENCE_SECONDS, what="an eviction", interval=2)


if __name__ == "__main__":
    with Node(kubelet=KUBELET) as running:
        Path(sys.argv[1]).write_bytes(gzip.compress(orjson.dumps(record(running)), mtime=0))
