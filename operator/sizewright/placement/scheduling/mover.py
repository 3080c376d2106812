"""Finds a node for a pod that is created again."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from sizewright.model.pods import PodShape
from sizewright.model.quantities import SIZED
from sizewright.placement.scheduling.nodes import Ints, Mask, has_room
from sizewright.placement.scheduling.owners import ActiveVpas
from sizewright.placement.scheduling.pods import Layout, PodTable
from sizewright.placement.scheduling.rules import Rules

_SIZED = slice(len(SIZED))


class Mover:
    def __init__(self, table: PodTable, proposed_rows: Iterable[int] = ()) -> None:
        self.table = table
        self._rules: dict[tuple[str, int], Rules] = {}
        self._weights = 1 / np.maximum(table.nodes.allocatable[_SIZED], 1)
        self.demands: Mapping[int, Ints] = dict(enumerate(map(table.nodes.demand, self._shapes(set(proposed_rows)))))
        shares = np.array([*self.demands.values()]).reshape(table.held.shape)[:, _SIZED] * self._weights.min(axis=1)
        self._sizes = shares.max(axis=1).tolist()

    def _shapes(self, proposed_rows: set[int]) -> Iterable[PodShape]:
        vpas, recreated = ActiveVpas(self.table.snapshot), dict[tuple[int, int], PodShape]()
        for row, pod in enumerate(self.table.pods):
            vpa = vpas.of(pod)
            # A VPA of our own follows the proposal.
            if vpa is None or (vpa.is_ours and row in proposed_rows):
                yield pod.shape
                continue
            if (key := (id(vpa), id(pod.shape))) not in recreated:
                recreated[key] = replace(pod.shape, containers=tuple(map(vpa.recreate, pod.shape.containers)))
            yield recreated[key]

    def rules(self, row: int) -> Rules:
        pod = self.table.pods[row]
        if (key := (pod.namespace, id(pod.constraints))) not in self._rules:
            self._rules[key] = Rules(self.table, pod.namespace, pod.constraints)
        return self._rules[key]

    def largest_first(self, rows: Iterable[int]) -> list[int]:
        return sorted(rows, key=lambda row: -self._sizes[row])

    def emptiness(self, layout: Layout) -> np.ndarray:
        """What the scheduler's default scoring prefers."""
        shares = layout.free[_SIZED] * self._weights
        return np.asarray(shares[0] + shares[1])

    def move(self, layout: Layout, row: int, open_nodes: Mask, *, pack: bool = False) -> int | None:
        """To the emptiest node, as the scheduler would; with `pack`, to the fullest. On failure it is on none."""
        layout.remove(row)
        rules, demand = self.rules(row), self.demands[row]
        possible = open_nodes & has_room(layout.free, demand)
        possible &= rules.allowed(layout.where) if rules.counts_others else rules.eligible
        emptiness = self.emptiness(layout)
        node = int(np.where(possible, -emptiness if pack else emptiness, -np.inf).argmax())
        if not possible[node]:
            return None
        layout.place(row, node, demand)
        return node
