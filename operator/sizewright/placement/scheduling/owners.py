"""Finds a pod's workload from the name of its controller, which spares listing every ReplicaSet and Job."""

from sizewright.model.capacity import ClusterPod, Snapshot
from sizewright.model.podnames import parent_name
from sizewright.model.pods import ObjectKey
from sizewright.model.policies import Vpa

_PARENT_KINDS = {"ReplicaSet": "Deployment", "Job": "CronJob"}


def workload_of(pod: ClusterPod) -> ObjectKey:
    if pod.owner is None:
        return ObjectKey("Pod", pod.name)
    parent = parent_name(pod.owner) if pod.owner.kind in _PARENT_KINDS else None
    if parent and pod.owner.kind == "ReplicaSet" and "rollouts-pod-template-hash" in pod.constraints.labels:
        return ObjectKey("Rollout", parent)
    return ObjectKey(_PARENT_KINDS[pod.owner.kind], parent) if parent else pod.owner


class ActiveVpas:
    def __init__(self, snapshot: Snapshot) -> None:
        self._by_target = {
            (namespace, vpa.target): vpa for namespace, vpas in snapshot.vpas.items() for vpa in vpas if vpa.is_active
        }

    def of(self, pod: ClusterPod) -> Vpa | None:
        if not self._by_target or pod.owner is None:
            return None
        return self._by_target.get((pod.namespace, pod.owner)) or self._by_target.get((pod.namespace, workload_of(pod)))
