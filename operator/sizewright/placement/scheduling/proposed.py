"""A proposal, as the scheduler would meet it."""

from dataclasses import dataclass, replace

from sizewright.model.capacity import PriorityClass, Snapshot
from sizewright.model.pods import PodShape
from sizewright.model.scheduling import CORDON, Constraints, Toleration
from sizewright.model.workload import Workload
from sizewright.placement.scheduling.pods import PodTable

# The DaemonSet controller adds these to its pods.
_DAEMON_TOLERATIONS = (
    Toleration(CORDON.key, None, "NoSchedule"),
    *(Toleration(f"node.kubernetes.io/{state}", None, "NoExecute") for state in ("not-ready", "unreachable")),
    *(Toleration(f"node.kubernetes.io/{kind}-pressure", None, "NoSchedule") for kind in ("disk", "memory", "pid")),
)
_NO_NETWORK = Toleration("node.kubernetes.io/network-unavailable", None, "NoSchedule")


@dataclass(frozen=True, slots=True)
class Proposed:
    """Pods of this shape replace the workload's live ones."""

    workload: Workload
    shape: PodShape
    # None for kinds that do not scale.
    replicas: int | None
    max_replicas: int | None

    @property
    def is_daemon(self) -> bool:
        return (self.workload.ref.group, self.workload.ref.kind) == ("apps", "DaemonSet")

    def live_rows(self, table: PodTable) -> list[int]:
        keys = ((pod.namespace, pod.name) for pod in self.workload.pods)
        return [table.row[key] for key in keys if key in table.row]

    def constraints(self, table: PodTable) -> Constraints | None:
        live = [table.pods[row].constraints for row in self.live_rows(table)]
        constraints = self.workload.constraints or next(iter(live), None)
        if constraints is None:
            return None
        # Only the pods show a StatefulSet's claims.
        unmodelled = dict.fromkeys(rule for one in (constraints, *live) for rule in one.unmodelled)
        constraints = replace(constraints, unmodelled=tuple(unmodelled))
        if self.is_daemon:
            added = (*_DAEMON_TOLERATIONS, *((_NO_NETWORK,) if constraints.host_network else ()))
            return replace(constraints, tolerations=constraints.tolerations + added)
        return constraints


def priority_of(constraints: Constraints, snapshot: Snapshot) -> PriorityClass | None:
    """None for a class that does not exist."""
    if constraints.priority_class:
        return snapshot.priority_classes.get(constraints.priority_class)
    return min((one for one in snapshot.priority_classes.values() if one.is_default), default=PriorityClass(0))
