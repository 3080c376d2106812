"""Whether a lack of room on today's nodes speaks against a change."""

from dataclasses import replace

from sizewright.api.conditions import Finding
from sizewright.assess.scheduling.pod_table import NewPods
from sizewright.assess.scheduling.spare_room import SpareRoom
from sizewright.base.errors import Reason
from sizewright.domain.cluster import Snapshot
from sizewright.domain.pods import pod_requests

_LACKS = Reason.NEEDS_ANOTHER_NODE, Reason.NO_ELIGIBLE_NODE, Reason.FITS_NO_NODE
_AUTOSCALERS = "cluster-autoscaler", "karpenter"


def has_node_autoscaler(snapshot: Snapshot) -> bool:
    """One that a cloud runs in its own control plane leaves no sure sign, and needs the key nodes-on-demand."""
    names = (pod.name for pod in snapshot.pods)
    return any(node.is_autoscaled for node in snapshot.nodes) or any(
        one in name for name in names for one in _AUTOSCALERS
    )


def sharing_room(schedulable: Finding, pods: NewPods, spare: SpareRoom, *, is_on_demand: bool) -> Finding:
    """Raises that each fit may not fit together, and export takes all that are safe."""
    preempts, gets_a_node = schedulable.reason == Reason.NEEDS_PREEMPTION, is_on_demand and not pods.is_daemon
    if not schedulable.status or gets_a_node or not _asks_for_more(pods) or spare.take(pods, preempts=preempts):
        return schedulable
    message = "its pods fit, but not beside the raises of other workloads; merge the safe advice first, or make room"
    return replace(schedulable, status=False, reason=Reason.NEEDS_ANOTHER_NODE, message=message)


def why_room_is_no_matter(schedulable: Finding, pods: NewPods, *, is_on_demand: bool) -> str | None:
    if schedulable.status is not False or schedulable.reason not in _LACKS:
        return None
    if not _asks_for_more(pods):
        return "the change asks for no more room than it has today"
    # A new node has no more room for a DaemonSet's pod, and may be no larger than today's.
    if is_on_demand and not pods.is_daemon and schedulable.reason != Reason.FITS_NO_NODE:
        return "nodes come on demand"
    return None


def _asks_for_more(pods: NewPods) -> bool:
    before = pod_requests(pods.workload.shape)
    is_larger = any(amount > before.get(name, 0) for name, amount in pod_requests(pods.shape).items())
    return is_larger or (pods.replicas or 0) > (pods.workload.replicas or 0)
