"""A cluster's nodes, and what runs on them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sizewright.api.totals import Pin
from sizewright.base.errors import SizewrightError
from sizewright.base.units import Amounts
from sizewright.domain.constraints import Constraints, Taint
from sizewright.domain.podnames import parent_name
from sizewright.domain.pods import ObjectKey, Pod, PodShape
from sizewright.domain.policies import Budget
from sizewright.domain.vpa import Vpa
from sizewright.domain.workload import Autoscaler

CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
INSTANCE_TYPE, ZONE = "node.kubernetes.io/instance-type", "topology.kubernetes.io/zone"
GPU = re.compile(r"[\w.-]+/(gpu(\.shared)?|mig-.+)")
_SPOT = {
    "karpenter.sh/capacity-type": "spot",
    "eks.amazonaws.com/capacityType": "SPOT",
    "kubernetes.azure.com/scalesetpriority": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-preemptible": "true",
}
_PARENT_KINDS = {"ReplicaSet": "Deployment", "Job": "CronJob"}


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    labels: Mapping[str, str]
    allocatable: Amounts
    # Only those that keep pods off. A cordon is one of them.
    taints: tuple[Taint, ...] = ()
    is_protected: bool = False
    uid: str = ""
    is_ignored: bool = False
    # It bears a mark of what adds nodes on demand.
    is_autoscaled: bool = False
    capacity: Amounts = field(default_factory=dict)
    # On GKE Autopilot: no pod has chosen its hardware.
    is_billed_by_pod: bool = True

    @property
    def size(self) -> Amounts:
        return self.capacity or self.allocatable

    @property
    def instance_type(self) -> str:
        return self.labels.get(INSTANCE_TYPE) or self.labels.get("beta.kubernetes.io/instance-type", "")

    @property
    def zone(self) -> str:
        return self.labels.get(ZONE, "")

    @property
    def is_spot(self) -> bool:
        return any(self.labels.get(key) == value for key, value in _SPOT.items())

    @property
    def gpus(self) -> int:
        return sum(count for name, count in self.allocatable.items() if GPU.fullmatch(name))


class ClusterPod(NamedTuple):
    """A pod that has not finished."""

    namespace: str
    name: str
    # Empty while it is Pending, unless a node has been nominated for it.
    node: str
    owner: ObjectKey | None
    constraints: Constraints
    shape: PodShape
    # What the scheduler counts, which differs from the spec during a resize.
    held: PodShape
    priority: int = 0
    is_ready: bool = True
    is_terminating: bool = False
    is_nominated: bool = False
    pin: Pin | None = None
    # The names of its PersistentVolumeClaims.
    claims: tuple[str, ...] = ()
    # Karpenter leaves it alone until then.
    protected_until: float = 0

    @property
    def labels(self) -> Mapping[str, str]:
        return self.constraints.labels

    @property
    def belongs_to_node(self) -> bool:
        """A DaemonSet's pod or a static one, which comes and goes with its node."""
        return self.owner is not None and self.owner.kind in ("DaemonSet", "Node")


class PriorityClass(NamedTuple):
    value: int
    preempts: bool = True
    is_default: bool = False


@dataclass(frozen=True)
class Snapshot:
    nodes: Sequence[Node] = ()
    pods: Sequence[ClusterPod] = ()
    priority_classes: Mapping[str, PriorityClass] = field(default_factory=dict)
    # The next three are by namespace.
    namespace_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    budgets: Mapping[str, Sequence[Budget]] = field(default_factory=dict)
    vpas: Mapping[str, Sequence[Vpa]] = field(default_factory=dict)
    # By the plural of each kind that could not be listed.
    unreadable: Mapping[str, SizewrightError] = field(default_factory=dict)


def workload_of(pod: Pod | ClusterPod) -> ObjectKey:
    """From the name of its controller, which spares listing every ReplicaSet and Job."""
    if pod.owner is None:
        return ObjectKey("Pod", pod.name)
    parent = parent_name(pod.owner) if pod.owner.kind in _PARENT_KINDS else None
    if parent and pod.owner.kind == "ReplicaSet" and "rollouts-pod-template-hash" in pod.labels:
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


@dataclass
class Surroundings:
    """The contents of one namespace."""

    pods: list[Pod] = field(default_factory=list)
    # Every object that can own pods, with its own controller.
    owners: dict[ObjectKey, ObjectKey | None] = field(default_factory=dict)
    autoscalers: dict[ObjectKey, Autoscaler] = field(default_factory=dict)
