"""The workloads and Analytics of the soak, and their seeded churn."""

import random
import time
from contextlib import suppress

from localcluster import DAY, ApiError, Cluster, Deployed, MiB, Prometheus, Series, deploy, objects, series
from localcluster.api import Object

NAMESPACES = ("shop", "search", "billing", "media")
WORKLOADS = 40
_NAMES = [(namespace, f"app-{index}") for namespace in NAMESPACES for index in range(12)]
_REPLICAS = 2
# Samples are stored ahead of their time, so that a later run at the same instant reads the same history.
_LEAD_SECONDS = 300
# The namespace, the type, and whether the dead band is off.
_ANALYTICS = (
    ("shop", "Resource", True),
    ("shop", "Replicas", False),
    ("search", "Combined", True),
    ("billing", "Resource", False),
    ("billing", "HPA", True),
    ("media", "Replicas", True),
)


def analytics(namespace: str, type_: str, exact: bool) -> Object:
    spec = {
        "type": type_,
        "resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}],
        "completionStrategy": {"completionStrategyType": "Periodical", "periodSeconds": 10},
        "config": {"min-cpu-usage-threshold": 0.1} | ({"dead-band": 0} if exact else {}),
    }
    metadata = {"namespace": namespace, "name": type_.lower()}
    return {"apiVersion": "analysis.crane.io/v1alpha1", "kind": "Analytics", "metadata": metadata, "spec": spec}


class World:
    def __init__(self, cluster: Cluster, prometheus: Prometheus, seed: int, seconds: float) -> None:
        self.cluster, self.prometheus = cluster, prometheus
        self.random = random.Random(seed)
        self.analytics = [analytics(*row) for row in _ANALYTICS]
        self.workloads: dict[tuple[str, str], Deployed] = {}
        self.created_at: dict[tuple[str, str], float] = {}
        # The UIDs of Recommendations that were deleted on purpose.
        self.deleted_by_hand: set[str] = set()
        self.changes = 0
        self._fed_until = 0.0
        now = time.time()
        self._history = [one for key in _NAMES for one in self._usage(*key, now - DAY, now + seconds + 1800)]

    def populate(self) -> None:
        self.feed()
        self.cluster.create_all(map(objects.namespace, NAMESPACES))
        for key in self.random.sample(_NAMES, WORKLOADS):
            self.create(key)
        self.cluster.create_all(self.analytics)

    def feed(self) -> None:
        until = time.time() + _LEAD_SECONDS
        if until - self._fed_until >= 60:
            self.prometheus.write(one.between(self._fed_until, until) for one in self._history)
            self._fed_until = until

    def churn(self) -> None:
        self.changes += 1
        if self.random.random() < 0.5:
            namespace, name = self.pick()
            container = objects.container(cpu=f"{self.random.randrange(200, 900, 50)}m")
            self.cluster.patch(
                "Deployment", name, namespace, {"spec": {"template": {"spec": {"containers": [container]}}}}
            )
        elif len(self.workloads) >= WORKLOADS:
            self.delete(self.pick())
        else:
            self.create(self.random.choice([key for key in _NAMES if key not in self.workloads]))

    def pick(self) -> tuple[str, str]:
        return self.random.choice(sorted(self.workloads))

    def create(self, key: tuple[str, str]) -> None:
        containers = [objects.container(cpu="500m")]
        self.workloads[key] = deploy(self.cluster, None, *key, replicas=_REPLICAS, containers=containers)
        self.created_at[key] = time.monotonic()

    def delete(self, key: tuple[str, str]) -> None:
        """Does not wait for the garbage collector, since the names may be needed again at once."""
        deployed = self.workloads.pop(key)
        del self.created_at[key]
        for one in (deployed.deployment, deployed.replica_set, *deployed.pods):
            with suppress(ApiError):
                self.cluster.delete(one["kind"], one["metadata"]["name"], key[0])

    def _usage(self, namespace: str, name: str, start: float, end: float) -> list[Series]:
        peak, memory = self.random.uniform(0.3, 2), self.random.uniform(100, 900) * MiB
        cpu = series.daily_cycle(peak / 4, peak, peak_hour=self.random.uniform(0, 24))
        pods = (objects.pod_name(f"{name}-{objects.template_hash(name)}", index) for index in range(_REPLICAS))
        cycle = series.daily_cycle(memory / 2, memory)
        return [one for pod in pods for one in series.usage(namespace, pod, "app", start, end, cpu=cpu, memory=cycle)]
