"""Places the replicas of one proposal, first in free room and then by preemption."""

import numpy as np

from sizewright.placement.scheduling.nodes import Ints, Mask, has_room, slots
from sizewright.placement.scheduling.pods import Layout
from sizewright.placement.scheduling.rules import Rules


class Trial:
    def __init__(self, layout: Layout, rules: Rules, demand: Ints, capacity: Ints) -> None:
        """`capacity` is the most replicas that each node may get."""
        self._layout, self._rules, self._demand, self._capacity = layout, rules, demand, capacity
        self._added = np.zeros_like(capacity)
        self.placed = 0
        self.victims: list[int] = []

    def fill(self, wanted: int) -> None:
        """Add replicas until there are that many or none fits."""
        layout = self._layout
        room = np.minimum(slots(layout.free, self._demand), self._capacity - self._added)
        if not self._rules.counts_self:
            room *= self._rules.allowed(layout.where)
            self._add(np.clip(wanted - self.placed - (room.cumsum() - room), 0, room))
            return
        chosen = np.zeros_like(room)
        for _ in range(wanted - self.placed):
            open_room = (room - chosen) * self._rules.allowed(layout.where, self._added + chosen)
            if not open_room[node := open_room.argmax()]:
                break
            chosen[node] += 1
        self._add(chosen)

    def preempt(self, wanted: int, priority: int) -> None:
        table = self._layout.table
        levels = np.unique(table.priority[table.priority < priority]).tolist()
        # The scheduler takes the node where the most important victim is least so.
        while self.placed < wanted and any(map(self._preempt_up_to, levels)):
            self.fill(wanted)

    def _preempt_up_to(self, level: int) -> bool:
        layout, table, demand = self._layout, self._layout.table, self._demand
        lower = table.priority <= level
        room = layout.free + table.use_up_to(level) - table.use(np.flatnonzero(lower & (layout.where != table.where)))
        possible = has_room(room, demand) & (self._added < self._capacity)
        possible &= self._rules.allowed(layout.where, self._added, lower)
        if not possible.any():
            return False
        # The smallest shortfall stands in for the fewest victims.
        asked = demand.nonzero()[0]
        shortfall = (1 - layout.free[asked] / demand[asked, None]).max(axis=0)
        node = int(np.where(possible, shortfall, np.inf).argmin())
        for row in self._victims_on(node, lower & (layout.where == node), room[:, node]):
            layout.remove(row)
            self.victims.append(row)
        self._add((np.arange(table.nowhere) == node).astype(np.int64))
        return True

    def _victims_on(self, node: int, victims: Mask, room: Ints) -> list[int]:
        """All are taken off, and then as many as possible are spared, the most important first."""
        layout, asked = self._layout, self._demand > 0
        spare = (room - self._demand)[asked]
        for row in sorted(np.flatnonzero(victims), key=lambda row: -layout.table.priority[row]):
            left = spare - layout.held[row, asked]
            if left.min() < 0:
                continue
            victims[row] = False
            if self._rules.counts_others and not self._rules.allowed(layout.where, self._added, victims)[node]:
                victims[row] = True
            else:
                spare = left
        return [int(row) for row in np.flatnonzero(victims)]

    def _add(self, counts: Ints) -> None:
        self._added += counts
        self._layout.free -= np.outer(self._demand, counts)
        self.placed += int(counts.sum())
