"""Workloads that the real node can run, and what becomes of their pods."""

from collections.abc import Mapping, Sequence

from localcluster import objects
from localcluster.api import Object
from localcluster.node import images

# `load` and the JVM's service open it once they have started.
PORT = 8080
# With these, three minutes of history give advice that counts as sure.
SHORT_HISTORY_KEYS = {
    "min-history-length": "1m",
    "confident-history-length": "1m",
    "cpu-sample-interval": "1m",
    "mem-sample-interval": "1m",
}


def container(
    arguments: str,
    cpu: str,
    memory: str,
    *,
    limits: Mapping[str, str] | None = None,
    name: str = "app",
    image: images.Image = images.LOAD,
    port: int | None = PORT,
) -> Object:
    """Without `limits` they equal the requests. It is Ready once `port` is open. `load.c` lists its arguments."""
    built = objects.container(name, cpu, memory, limits={"cpu": cpu, "memory": memory} if limits is None else limits)
    probe = {"readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 5, "timeoutSeconds": 5}} if port else {}
    return built | {"image": image.name, "args": arguments.split(), **probe}


def deployment(namespace: str, name: str, containers: Sequence[Object], **pod_spec: object) -> Object:
    """Its one pod goes before the next comes, since the node has no room for both."""
    built = objects.deployment(namespace, name, containers=containers, pod_spec=_lean(pod_spec))
    built["spec"]["strategy"] = {"type": "Recreate"}
    return built


def cron_job(namespace: str, name: str, containers: Sequence[Object]) -> Object:
    """It runs every minute, with one try."""
    built = objects.cron_job(namespace, name, containers=containers, pod_spec=_lean({}))
    keep = {"successfulJobsHistoryLimit": 20, "failedJobsHistoryLimit": 20}
    built["spec"] |= {"schedule": "* * * * *", "concurrencyPolicy": "Forbid", **keep}
    built["spec"]["jobTemplate"]["spec"]["backoffLimit"] = 0
    return built


def pod_template(workload: Object) -> Object:
    spec = workload["spec"]
    template: Object = (spec["jobTemplate"]["spec"] if "jobTemplate" in spec else spec)["template"]
    return template


def is_ready(pod: Object) -> bool:
    conditions = pod["status"].get("conditions", ())
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def eviction(pod: Object) -> str | None:
    """The kubelet's message. A pod that exits with 0 when it is evicted has the phase Succeeded, and no reason."""
    conditions = pod["status"].get("conditions", ())
    return next((each["message"] for each in conditions if each.get("reason") == "TerminationByKubelet"), None)


def container_statuses(pod: Object) -> list[Object]:
    return [*pod["status"].get("initContainerStatuses", ()), *pod["status"].get("containerStatuses", ())]


def endings(pod: Object) -> list[Object]:
    """The `terminated` states of its containers, present and last."""
    states = (status.get(which, {}) for status in container_statuses(pod) for which in ("state", "lastState"))
    return [state["terminated"] for state in states if "terminated" in state]


def _lean(pod_spec: Mapping[str, object]) -> Object:
    return {"automountServiceAccountToken": False, "terminationGracePeriodSeconds": 5, **pod_spec}
