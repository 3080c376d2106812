"""A running Deployment and its history, in one call."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from localcluster import cadvisor, objects, series
from localcluster.api import Api, Object
from localcluster.series import DAY, Labels, MiB, Series, Signal
from localcluster.stores import Store

# One signal for every container, or one for each by name; a container that is not named has no series.
Load = Signal | Mapping[str, Signal] | None


@dataclass(frozen=True)
class Deployed:
    deployment: Object
    replica_set: Object
    pods: list[Object]

    @property
    def pod_names(self) -> list[str]:
        return [pod["metadata"]["name"] for pod in self.pods]


def deploy(
    cluster: Api,
    store: Store | None,
    namespace: str,
    name: str,
    *,
    replicas: int = 2,
    containers: Sequence[Object] | None = None,
    injected: Sequence[Object] = (),
    pod_spec: Object | None = None,
    labels: Labels | None = None,
    annotations: Labels | None = None,
    ready: bool = True,
    cpu: Load = 0.05,
    memory: Load = 100 * MiB,
    days: float = 7,
    end: float | None = None,
    interval: float = 60,
    rollouts: int = 0,
    owner_series: bool = False,
    series_labels: Labels | None = None,
) -> Deployed:
    """Create a Deployment, its ReplicaSet and its pods. Without a store or days, it has no history.

    `cpu` (cores) and `memory` (bytes) are per container of one pod. Past rollouts divide the history evenly, and
    leave only series behind.
    """
    deployment = cluster.create(
        objects.deployment(
            namespace,
            name,
            replicas=replicas,
            containers=containers,
            pod_spec=pod_spec,
            labels=labels,
            annotations=annotations,
        )
    )
    replica_set = cluster.create(objects.replica_set(deployment, revision=rollouts))
    pods = cluster.create_all(objects.pods(replica_set, ready=ready, injected=injected))

    spec = deployment["spec"]["template"]["spec"]
    sidecars = [each for each in spec.get("initContainers", ()) if each.get("restartPolicy") == "Always"]
    running = [*spec["containers"], *sidecars, *injected]
    until = time.time() if end is None else end

    def revision_history(revision: int) -> Iterator[Series]:
        span = days * DAY / (rollouts + 1)
        last = until - (rollouts - revision) * span
        window = (last - span, last)
        owner = f"{name}-{objects.template_hash(name, revision)}"
        links = [("ReplicaSet", namespace, owner, "Deployment", name)]
        for index in range(replicas):
            pod = objects.pod_name(owner, index)
            links.append(("Pod", namespace, pod, "ReplicaSet", owner))
            runs = [
                cadvisor.Run(each["name"], *window, _signal(cpu, each), _signal(memory, each), has_cpu_limit(each))
                for each in running
            ]
            yield from cadvisor.pod_series(namespace, pod, runs, interval=interval, labels=series_labels)
        if owner_series:
            yield from (series.owner(*link, *window, interval=interval, labels=series_labels) for link in links)

    if store and days:
        store.write(each for revision in range(rollouts + 1) for each in revision_history(revision))
    return Deployed(deployment, replica_set, pods)


def has_cpu_limit(container: Object) -> bool:
    return "cpu" in container.get("resources", {}).get("limits", {})


def _signal(load: Load, container: Object) -> Signal | None:
    return load.get(container["name"]) if isinstance(load, Mapping) else load
