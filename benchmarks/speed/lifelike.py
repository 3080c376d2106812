"""A fleet like real ones: nodes, limits, sidecars, RSS and throttling series, and HPAs whose pods come and go."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.speed.fleet import Fleet
from localcluster import DAY, HOUR, Cluster, MiB, Prometheus, Series, objects, series
from localcluster.api import Object
from localcluster.series import Array

_PODS_A_NODE = 20
# Every so many workloads, one has each of these.
_SIDECAR, _CPU_LIMIT, _HPA, _THROTTLED = 3, 2, 5, 20
# An HPA adds these pods for the busiest hours of each day, and they have new names each time.
_EXTRA_PODS, _BUSY_SECONDS = 3, 8 * HOUR


@dataclass(frozen=True)
class LifelikeFleet(Fleet):
    def describe(self) -> str:
        return f"{super().describe()}; with nodes, limits, sidecars, RSS, throttling and HPAs"

    def _containers(self, index: int) -> list[Object]:
        limits = {"memory": "1Gi"} | ({} if index % _CPU_LIMIT else {"cpu": "1"})
        sidecars = [] if index % _SIDECAR else [objects.container("proxy", "100m", "128Mi")]
        return [objects.container(cpu="500m", memory="1Gi", limits=limits), *sidecars]

    def load(self, cluster: Cluster, prometheus: Prometheus, end: float) -> None:
        super().load(cluster, prometheus, end)
        pods, size = cluster.list("Pod"), {"cpu": "16", "memory": "64Gi", "pods": "110"}
        nodes = [f"node-{index}" for index in range(-(-len(pods) // _PODS_A_NODE))]
        for name in nodes:
            status = {"capacity": size, "allocatable": size}
            cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status})
            cluster.patch("Node", name, None, {"spec": {"taints": None}})
        for index, pod in enumerate(pods):
            cluster.bind(pod, nodes[index % len(nodes)])
        cluster.create_all(_hpa(*member, self.pods) for member in self.members[::_HPA])

    def _lives(self, name: str, index: int, end: float) -> Iterator[tuple[str, str, float, float]]:
        for owner, pod, start, stop in super()._lives(name, index, end):
            yield owner, pod, start, stop
            if index % _HPA == 0 and pod == objects.pod_name(owner):
                for day, begin in enumerate(np.arange(start + HOUR, stop - _BUSY_SECONDS, DAY), start=1):
                    extra = (objects.pod_name(owner, 100 * day + one) for one in range(_EXTRA_PODS))
                    yield from ((owner, one, begin, begin + _BUSY_SECONDS) for one in extra)

    def _more(self, app: list[Series], index: int, life: tuple[float, float]) -> Iterator[Series]:
        memory, options = app[1], {"interval": self.interval}
        labels = {key: value for key, value in memory.labels.items() if key != "__name__"}
        yield Series({**labels, "__name__": "container_memory_rss"}, memory.timestamps, memory.values * 0.75)
        if index % _CPU_LIMIT == 0:
            share, random = 0.3 if index % _THROTTLED == 0 else 0.02, np.random.default_rng(index)

            def throttled(times: Array) -> Array:
                return 4.0 * (random.random(len(times)) < share)

            yield series.counter("container_cpu_cfs_periods_total", labels, *life, 10, **options)
            yield series.counter("container_cpu_cfs_throttled_periods_total", labels, *life, throttled, **options)
        if index % _SIDECAR == 0:
            cpu = series.daily_cycle(0.01, 0.04)
            yield from series.usage(
                labels["namespace"], labels["pod"], "proxy", *life, cpu=cpu, memory=60 * MiB, **options
            )


def _hpa(namespace: str, name: str, least: int) -> Object:
    metric = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        "minReplicas": least,
        "maxReplicas": 20,
        "metrics": [{"type": "Resource", "resource": metric}],
    }
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec}
