"""A Deployment through time. It plays the Deployment controller and the kubelet, which do not run here."""

import time
from itertools import pairwise

import numpy as np

from localcluster import cadvisor, objects, statuses
from localcluster.api import Api, Object
from localcluster.fleet import has_cpu_limit
from localcluster.series import Array
from localcluster.stores import Store


class Life:
    """Takes over a stored Deployment. Times are Unix seconds, and may lie in the past."""

    def __init__(self, cluster: Api, store: Store, deployment: Object) -> None:
        self._cluster, self._store = cluster, store
        self.namespace, self.name = deployment["metadata"]["namespace"], deployment["metadata"]["name"]
        # Of the present pods: when they began, the end and the usage of each stretch since, and when they were killed.
        self._began = 0.0
        self._stretches: list[tuple[float, float, float]] = []
        self._kills: dict[str, list[float]] = {}

    @property
    def pods(self) -> list[Object]:
        return self._cluster.list("Pod", self.namespace, labels=f"app={self.name}")

    @property
    def _written(self) -> float:
        return self._stretches[-1][0] if self._stretches else self._began

    def set_resources(self, resources: Object, **container: str) -> None:
        """Edits the template's first container. Its pods stay as they are until `roll_out`."""
        pod = self._cluster.get("Deployment", self.name, self.namespace)["spec"]["template"]["spec"]
        pod["containers"][0] |= {"resources": resources, **container}
        self._cluster.patch("Deployment", self.name, self.namespace, {"spec": {"template": {"spec": pod}}})

    def roll_out(self, at: float, *, admitted: Object | None = None) -> None:
        """Replaces the pods. `admitted` is the resources that a webhook gives their first container."""
        old, deployment = self.pods, self._cluster.get("Deployment", self.name, self.namespace)
        revision = int(at) + deployment["metadata"]["generation"]
        pods = objects.pods(
            self._cluster.create(objects.replica_set(deployment, revision=revision)), age_seconds=time.time() - at
        )
        for pod in pods if admitted else ():
            pod["spec"]["containers"][0]["resources"] = admitted
            pod["status"] = statuses.running(pod["metadata"]["name"], pod["spec"], at)
        self._cluster.create_all(pods)
        for pod in old:
            self._cluster.delete("Pod", pod["metadata"]["name"], self.namespace)
        self._began, self._stretches, self._kills = at, [], {}

    def live(self, until: float, *, cpu: float, memory: float) -> None:
        """Continues the series of each present pod, from where the history ends."""
        written = self._written
        self._stretches.append((until, cpu, memory))
        ends, cores, sizes = np.array(self._stretches).T

        def stretch(times: Array) -> np.typing.NDArray[np.intp]:
            return np.searchsorted(ends, times)

        for pod in self.pods:
            name, is_limited = pod["metadata"]["name"], has_cpu_limit(pod["spec"]["containers"][0])
            moments = [self._began, *(at for at in self._kills.get(name, ()) if at < until), until]
            runs = [
                cadvisor.Run("app", *life, lambda t: cores[stretch(t)], lambda t: sizes[stretch(t)], is_limited)
                for life in pairwise(moments)
            ]
            self._store.write(one.between(written) for one in cadvisor.pod_series(self.namespace, name, runs))

    def kill(self, at: float, *, restarts: int = 1) -> None:
        """The kernel ends the first container of one pod for its memory."""
        pod = self.pods[0]
        name, (first, *others) = pod["metadata"]["name"], pod["status"]["containerStatuses"]
        self._kills.setdefault(name, []).append(max(at, self._written))
        killed = statuses.after_oom_kill(name, first, at, restarts=restarts)
        patch = {"status": {"containerStatuses": [killed, *others]}}
        self._cluster.patch("Pod", name, self.namespace, patch, subresource="status")
