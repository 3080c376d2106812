"""What today's nodes have left while one raise after another takes its part."""

import numpy as np

from sizewright.assess.scheduling.node_table import Ints
from sizewright.assess.scheduling.pod_table import NewPods, PodTable
from sizewright.assess.scheduling.schedulable import growth

# By a workload's identity, and then by resource and node. Names outlast the snapshot of one run.
Claims = dict[str, dict[tuple[str, str], int]]


class SpareRoom:
    """Room that advice would free is not counted, since that advice may never be merged."""

    def __init__(self, table: PodTable, claims: Claims) -> None:
        self._table, self._claims = table, claims
        self._taken = sum(map(self._claimed, claims), np.zeros_like(table.free))

    def take(self, proposed: NewPods, *, preempts: bool = False) -> bool:
        """Nothing is taken unless all pods fit."""
        identity, nodes = proposed.workload.ref.identity, self._table.nodes
        by_others = self._taken - self._claimed(identity)
        if (more := growth(self._table, proposed, by_others, preempts=preempts)) is None:
            return False
        self._taken = by_others + more
        self._claims[identity] = {
            (nodes.resources[row], nodes.nodes[node].name): int(more[row, node]) for row, node in np.argwhere(more)
        }
        return True

    def _claimed(self, identity: str) -> Ints:
        nodes, amounts = self._table.nodes, np.zeros_like(self._table.free)
        for (resource, node), amount in self._claims.get(identity, {}).items():
            if resource in nodes.resources and node in nodes.index:
                amounts[nodes.resources.index(resource), nodes.index[node]] = amount
        return amounts
