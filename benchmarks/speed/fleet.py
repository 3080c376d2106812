"""Generated fleets: Deployments in the API server, and a week of their history in Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from localcluster import DAY, Cluster, MiB, Prometheus, Series, objects, series
from localcluster.series import Array


@dataclass(frozen=True)
class Fleet:
    workloads: int
    namespaces: int
    pods: int = 3
    rollouts: int = 2
    interval: int = 60
    owner_interval: int = 60

    @property
    def namespace_names(self) -> list[str]:
        return [f"team-{index}" for index in range(self.namespaces)]

    @property
    def members(self) -> list[tuple[str, str]]:
        return [(f"team-{index % self.namespaces}", f"service-{index}") for index in range(self.workloads)]

    def load(self, cluster: Cluster, prometheus: Prometheus, end: float) -> None:
        cluster.create_all(objects.namespace(name) for name in self.namespace_names)
        containers = [objects.container(cpu="500m", memory="1Gi")]
        deployments = cluster.create_all(
            objects.deployment(*member, replicas=self.pods, containers=containers) for member in self.members
        )
        replica_sets = cluster.create_all(objects.replica_set(one, revision=self.rollouts) for one in deployments)
        cluster.create_all(pod for one in replica_sets for pod in objects.pods(one, age_seconds=DAY))
        prometheus.write(one for seed, member in enumerate(self.members) for one in self._history(*member, seed, end))

    def _history(self, namespace: str, name: str, seed: int, end: float) -> Iterator[Series]:
        random = np.random.default_rng(seed)
        cycle = series.daily_cycle(*sorted(random.uniform(0.02, 0.6, 2)), peak_hour=random.uniform(0, 24))
        size = random.uniform(100, 900) * MiB

        def cpu(times: Array) -> Array:
            return cycle(times) * random.lognormal(0, 0.15, len(times))

        def memory(times: Array) -> Array:
            return (size * random.uniform(0.9, 1, len(times))) // 4096 * 4096

        span = 7 * DAY / (self.rollouts + 1)
        for revision in range(self.rollouts + 1):
            life = (end - 7 * DAY + revision * span, end - 7 * DAY + (revision + 1) * span)
            owner = f"{name}-{objects.template_hash(name, revision)}"
            yield series.owner("ReplicaSet", namespace, owner, "Deployment", name, *life, interval=self.owner_interval)
            for pod in (objects.pod_name(owner, index) for index in range(self.pods)):
                yield series.owner("Pod", namespace, pod, "ReplicaSet", owner, *life, interval=self.owner_interval)
                yield from series.usage(namespace, pod, "app", *life, interval=self.interval, cpu=cpu, memory=memory)
