"""A cluster's nodes and what runs on them, and what is reported about its room."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sizewright.model.api import ApiModel
from sizewright.model.errors import SizewrightError
from sizewright.model.pods import ObjectKey, PodShape
from sizewright.model.policies import Budget, Vpa
from sizewright.model.quantities import Amounts
from sizewright.model.scheduling import Constraints, Taint

NAME_LIMIT = 20


class Pin(StrEnum):
    """Why a node has to stay."""

    PROTECTED = "Protected"
    BARE_POD = "BarePod"
    LOCAL_STORAGE = "LocalStorage"
    DISRUPTION_BUDGET = "DisruptionBudget"
    NOT_MODELLED = "NotModelled"
    NO_ROOM = "NoRoom"
    TAKES_PODS = "TakesPods"


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    labels: Mapping[str, str]
    allocatable: Amounts
    # Only those that keep pods off. A cordon is one of them.
    taints: tuple[Taint, ...] = ()
    is_protected: bool = False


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


class SchedulingEvidence(ApiModel):
    """How the proposal fits the nodes as they are now."""

    eligible_nodes: int
    """Nodes that the pod's selectors, node affinity and tolerations allow."""
    replicas: int
    """Pods asked for; for a DaemonSet, one on each of its nodes."""
    replicas_that_fit: int | None = None
    """How many of them fit without preemption, in place of the workload's present pods. Absent if unknown."""
    max_replicas_fit: bool | None = None
    """Whether maxReplicas pods fit without preemption. Absent if unknown, or without a maxReplicas."""
    preempted_workloads: int | None = None
    """How many workloads of lower priority would lose pods."""
    preempts: list[str] | None = None
    """The first 20 of those. A tenant sees only those of its own namespace."""
    kubernetes_version: str
    """The version of kube-scheduler whose rules were applied."""


class NodeEstimate(ApiModel):
    """The nodes that could go, or would be needed. It is an estimate, and nothing acts on it."""

    nodes: int | None = None
    """Nodes in the cluster. Absent if they cannot be listed."""
    drainable_today: int | None = None
    """Nodes that could be drained together, with pods as they are. Absent if unknown."""
    drainable_after: int | None = None
    """Nodes that could be drained together once the proposals are applied. Absent if unknown."""
    extra_nodes_needed: int | None = None
    """Nodes, like the present ones, to add for the proposed pods that find no room. Absent if unknown."""
    unplaceable_pods: int | None = None
    """Proposed pods that another node like the present ones would not help."""
    pinned: dict[str, int] | None = None
    """The nodes that stay after the proposals, counted by what keeps each."""
    drainable_today_names: list[str] | None = None
    """The first 20 nodes that could be drained today."""
    drainable_after_names: list[str] | None = None
    """The first 20 nodes that could be drained after the proposals."""
    message: str
    """The estimate in a sentence, or why there is none."""

    def describe(self) -> list[str]:
        lines = [self.message]
        if names := self.drainable_after_names:
            lines.append(f"Drainable after the proposals: {abridge(names, self.drainable_after or 0)}")
        if self.pinned:
            lines.append(f"The rest stay for: {', '.join(f'{pin} {count}' for pin, count in self.pinned.items())}")
        return lines


def abridge(names: Sequence[str], total: int, limit: int = 5) -> str:
    shown = names[:limit]
    return ", ".join(shown) + (f" and {total - len(shown)} more" if total > len(shown) else "")
