"""The questions that a run asks of one snapshot."""

from collections import Counter
from collections.abc import Sequence

from sizewright.api.totals import NAME_LIMIT, NodeEstimate
from sizewright.assess.room import has_node_autoscaler
from sizewright.assess.scheduling.drain import DrainPlan, Mover, plan_drain
from sizewright.assess.scheduling.future import apply_proposals
from sizewright.assess.scheduling.node_table import NodeTable
from sizewright.assess.scheduling.pod_table import Layout, NewPods, PodTable
from sizewright.assess.scheduling.schedulable import Verdict, judge, unreadable
from sizewright.assess.scheduling.spare_room import Claims, SpareRoom
from sizewright.domain.cluster import Snapshot


class Planner:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._table = PodTable(snapshot, NodeTable(snapshot.nodes), snapshot.pods)
        self.has_node_autoscaler = has_node_autoscaler(snapshot)

    def check(self, proposed: NewPods, *, visible_namespace: str | None) -> Verdict:
        """With a visible namespace, the objects of others are counted and not named. Nodes are never named."""
        return judge(self._table, proposed, visible_namespace)

    def spare_room(self, claims: Claims) -> SpareRoom:
        return SpareRoom(self._table, claims)

    def drain_plan(self) -> DrainPlan:
        """For the cluster as it is."""
        return plan_drain(Mover(self._table), Layout.of(self._table))

    def estimate_nodes(self, proposals: Sequence[NewPods]) -> NodeEstimate:
        total = len(self._snapshot.nodes)
        if doubt := unreadable(self._snapshot, "nodes", "pods", "poddisruptionbudgets", "verticalpodautoscalers"):
            return NodeEstimate(nodes=total or None, message=f"No estimate of nodes: {doubt.message}")
        if not total:
            return NodeEstimate(nodes=0, message="No estimate of nodes: the cluster has none")
        today = self.drain_plan()
        future = apply_proposals(self._table, proposals)
        after = plan_drain(future.mover, future.layout)
        message = (
            f"Of {total} nodes, {len(today.nodes)} could be drained today and {len(after.nodes)} after the proposals"
        )
        if future.models:
            message += f", which need {len(future.models)} more"
        if future.unplaceable_pods:
            message += f"; another node would not help {future.unplaceable_pods} of the proposed pods"
        return NodeEstimate(
            nodes=total,
            drainable_today=len(today.nodes),
            drainable_after=len(after.nodes),
            extra_nodes_needed=len(future.models),
            unplaceable_pods=future.unplaceable_pods or None,
            pinned=dict(Counter(sorted(pin.value for pin in after.pinned.values())).most_common()) or None,
            drainable_today_names=sorted(today.nodes)[:NAME_LIMIT] or None,
            drainable_after_names=sorted(after.nodes)[:NAME_LIMIT] or None,
            message=message,
        )
