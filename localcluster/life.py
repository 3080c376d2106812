"""A Deployment through time. It plays the Deployment controller and the kubelet, which do not run here."""

import time

from localcluster import objects, series
from localcluster.api import Api, Object
from localcluster.series import Signal
from localcluster.stores import Store


class Life:
    """Takes over a stored Deployment. Times are Unix seconds, and may lie in the past."""

    def __init__(self, cluster: Api, store: Store, deployment: Object) -> None:
        self._cluster, self._store = cluster, store
        self.namespace, self.name = deployment["metadata"]["namespace"], deployment["metadata"]["name"]
        self._written = 0.0

    @property
    def pods(self) -> list[Object]:
        return self._cluster.list("Pod", self.namespace, labels=f"app={self.name}")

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
        self._cluster.create_all(pods)
        for pod in old:
            self._cluster.delete("Pod", pod["metadata"]["name"], self.namespace)
        self._written = at

    def live(self, until: float, *, cpu: Signal, memory: Signal) -> None:
        """Writes the usage of each present pod, from where the history ends."""
        start, self._written = self._written, until
        self._store.write(
            one
            for pod in self.pods
            for one in series.usage(
                self.namespace, pod["metadata"]["name"], "app", start, until, cpu=cpu, memory=memory
            )
        )

    def kill(self, at: float, *, restarts: int = 1) -> None:
        """The kernel ends the first container of one pod for its memory."""
        pod = self.pods[0]
        statuses = pod["status"]["containerStatuses"]
        ended = {"exitCode": 137, "reason": "OOMKilled", "finishedAt": objects.timestamp(at)}
        statuses[0] |= {"restartCount": restarts, "lastState": {"terminated": ended}}
        patch = {"status": {"containerStatuses": statuses}}
        self._cluster.patch("Pod", pod["metadata"]["name"], self.namespace, patch, subresource="status")
