"""Whether a lack of room on today's nodes speaks against a change."""

from sizewright.api.conditions import Finding
from sizewright.assess.scheduling.pod_table import NewPods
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


def why_room_is_no_matter(schedulable: Finding, pods: NewPods, *, is_on_demand: bool) -> str | None:
    if schedulable.status is not False or schedulable.reason not in _LACKS:
        return None
    workload, before = pods.workload, pod_requests(pods.workload.shape)
    is_larger = any(amount > before.get(name, 0) for name, amount in pod_requests(pods.shape).items())
    if not is_larger and (pods.replicas or 0) <= (workload.replicas or 0):
        return "the change asks for no more room than it has today"
    # A new node has no more room for a DaemonSet's pod, and may be no larger than today's.
    if is_on_demand and not pods.is_daemon and schedulable.reason != Reason.FITS_NO_NODE:
        return "nodes come on demand"
    return None
