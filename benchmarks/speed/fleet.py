"""Generated fleets: Deployments in the API server, and a week of their history in Prometheus."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from localcluster import DAY, Cluster, MiB, Prometheus, Series, objects, series
from localcluster.api import Object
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

    def describe(self) -> str:
        return (
            f"{self.workloads} Deployments in {self.namespaces} namespaces, {self.pods} pods each, "
            f"{self.rollouts} past rollouts, 7 days scraped every {self.interval} s"
        )

    def load(self, cluster: Cluster, prometheus: Prometheus, end: float) -> None:
        cluster.create_all(objects.namespace(name) for name in self.namespace_names)
        deployments = cluster.create_all(
            objects.deployment(*member, replicas=self.pods, containers=self._containers(index))
            for index, member in enumerate(self.members)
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

        lives, options = list(self._lives(name, seed, end)), {"interval": self.owner_interval}
        for owner, pod, start, stop in lives:
            if pod == objects.pod_name(owner):
                yield series.owner("ReplicaSet", namespace, owner, "Deployment", name, start, stop, **options)
            yield series.owner("Pod", namespace, pod, "ReplicaSet", owner, start, stop, **options)
            app = series.usage(namespace, pod, "app", start, stop, interval=self.interval, cpu=cpu, memory=memory)
            yield from (*app, *self._more(app, seed, (start, stop)))

    def _containers(self, index: int) -> list[Object]:
        return [objects.container(cpu="500m", memory="1Gi")]

    def _lives(self, name: str, index: int, end: float) -> Iterator[tuple[str, str, float, float]]:
        """Each pod's ReplicaSet, name, start and end."""
        span = 7 * DAY / (self.rollouts + 1)
        for revision in range(self.rollouts + 1):
            owner, start = f"{name}-{objects.template_hash(name, revision)}", end - 7 * DAY + revision * span
            yield from ((owner, objects.pod_name(owner, one), start, start + span) for one in range(self.pods))

    def _more(self, app: list[Series], index: int, life: tuple[float, float]) -> Iterable[Series]:
        """A pod's series beside the CPU and the memory of its first container."""
        return ()
