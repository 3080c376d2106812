"""A pod's status as a kubelet writes it. `tests/likeness.py` holds it to a real one."""

import hashlib
from datetime import UTC, datetime

from localcluster.api import Object

# From a range that is kept for documentation.
_HOST_ADDRESS, _POD_ADDRESS = "192.0.2.1", "192.0.2.2"


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def running(name: str, spec: Object, since: float, *, ready: bool = True) -> Object:
    """Its init containers are through, and its sidecars and containers have run since its start."""
    at = timestamp(since)

    def container(each: Object, *, is_through: bool = False) -> Object:
        identity = _container_id(name, each["name"], 0)
        ended = {"containerID": identity, "exitCode": 0, "reason": "Completed", "startedAt": at, "finishedAt": at}
        resources = each.get("resources") or {}
        return {
            "name": each["name"],
            "image": each["image"],
            "imageID": f"sha256:{_digest(each['image'])}",
            "containerID": identity,
            "ready": ready or is_through,
            "started": not is_through,
            "restartCount": 0,
            "state": {"terminated": ended} if is_through else {"running": {"startedAt": at}},
            "resources": resources,
            # A limit without a request sets the request.
            "allocatedResources": {**(resources.get("limits") or {}), **(resources.get("requests") or {})},
        }

    holds = {"PodReadyToStartContainers": True, "Initialized": True, "Ready": ready, "ContainersReady": ready}
    return {
        "phase": "Running",
        "observedGeneration": 1,
        "startTime": at,
        "hostIP": _HOST_ADDRESS,
        "hostIPs": [{"ip": _HOST_ADDRESS}],
        "podIP": _POD_ADDRESS,
        "podIPs": [{"ip": _POD_ADDRESS}],
        "conditions": [
            {"type": type_, "status": str(is_true), "lastTransitionTime": at, "observedGeneration": 1}
            for type_, is_true in (holds | {"PodScheduled": True}).items()
        ],
        "initContainerStatuses": [
            container(each, is_through=each.get("restartPolicy") != "Always") for each in spec.get("initContainers", ())
        ],
        "containerStatuses": [container(each) for each in spec["containers"]],
    }


def after_oom_kill(pod_name: str, status: Object, at: float, *, restarts: int = 1) -> Object:
    """The status of a running container, once the kernel has killed it and the kubelet has started it again."""
    ended = {
        "containerID": status["containerID"],
        "exitCode": 137,
        "reason": "OOMKilled",
        "startedAt": status["state"]["running"]["startedAt"],
        "finishedAt": timestamp(at),
    }
    return status | {
        "containerID": _container_id(pod_name, status["name"], restarts),
        "restartCount": restarts,
        "state": {"running": {"startedAt": timestamp(at)}},
        "lastState": {"terminated": ended},
    }


def _container_id(pod: str, container: str, restarts: int) -> str:
    return f"containerd://{_digest(f'{pod}/{container}/{restarts}')}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
