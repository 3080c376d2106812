"""Decides whether a workload gets replica advice at all."""

from sizewright.model.advice import NoAdviceError
from sizewright.model.keys import ReplicaKeys
from sizewright.model.pods import PodShape
from sizewright.model.quantities import CPU, at_least
from sizewright.model.reasons import Reason
from sizewright.model.workload import Workload


def screen(workload: Workload, keys: ReplicaKeys, *, now: int) -> None:
    kind_key = {"Deployment": keys.deployment_min_replicas, "StatefulSet": keys.statefulset_min_replicas}
    least, key = kind_key.get(workload.ref.kind), f"{workload.ref.kind.lower()}-min-replicas"
    if least is None:
        least, key = keys.workload_min_replicas, "workload-min-replicas"
    if (workload.replicas or 0) < least:
        raise NoAdviceError(Reason.TOO_FEW_REPLICAS, f"it has {workload.replicas or 0} replicas, and {key} is {least}")

    pods = workload.active_pods
    settled_at = now + 1 - keys.pod_min_ready_seconds
    available = sum(pod.ready_since is not None and pod.ready_since < settled_at for pod in pods)
    if not at_least(available / len(pods) if pods else 0, keys.pod_available_ratio):
        raise NoAdviceError(
            Reason.PODS_UNAVAILABLE,
            f"{available} of {len(pods)} pods have been Ready for {keys.pod_min_ready_seconds} s "
            f"(pod-min-ready-seconds), and pod-available-ratio is {keys.pod_available_ratio:g}",
        )


def pod_request_cores(shape: PodShape) -> float:
    if (millicores := shape.hpa_request(CPU)) is not None:
        return millicores / 1000
    names = ", ".join(container.name for container in shape.running if not container.request(CPU))
    raise NoAdviceError(
        Reason.MISSING_REQUESTS,
        f"an HPA needs a CPU request on every container, and there is none on: {names or 'its pods'}; "
        "an Analytics of type Resource proposes one",
    )
