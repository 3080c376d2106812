"""Chooses nodes that can be drained together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sizewright.model.capacity import ClusterPod, Pin
from sizewright.model.quantities import SIZED
from sizewright.placement.scheduling.mover import Mover
from sizewright.placement.scheduling.pins import find_pins, must_move
from sizewright.placement.scheduling.pods import Layout

# Moves leave this share of a node's CPU and memory free, since the scheduler will not choose exactly as we do.
_HEADROOM = 0.1


class Move(NamedTuple):
    pod: ClusterPod
    to: str


@dataclass(frozen=True)
class DrainPlan:
    """Cordon all the nodes, then evict in the order of the moves."""

    nodes: list[str]
    moves: list[Move]
    pinned: dict[str, Pin]


def plan_drain(mover: Mover, layout: Layout) -> DrainPlan:
    return _Drain(mover, layout).plan()


class _Drain:
    def __init__(self, mover: Mover, layout: Layout) -> None:
        self._mover, self._table, self._start = mover, mover.table, layout.copy()
        sized = slice(len(SIZED))
        self._start.free[sized] -= (self._table.nodes.allocatable[sized] * _HEADROOM).astype(np.int64)
        self._pins = find_pins(self._table, layout.where)
        self._movers: defaultdict[int, list[int]] = defaultdict(list)
        for row in mover.largest_first(row for row, pod in enumerate(self._table.pods) if must_move(pod)):
            self._movers[int(layout.where[row])].append(row)

    def plan(self) -> DrainPlan:
        chosen = self._pack()
        # Packing shows that there is room. The scheduler spreads instead, so give up nodes until that works too.
        while isinstance(moves := self._replay(chosen), int):
            for node in reversed(chosen[moves:][-max((len(chosen) - moves) // 2, 1) :]):
                chosen.remove(node)
                self._pins[node] = Pin.NO_ROOM
        nodes = self._table.nodes.nodes
        return DrainPlan([nodes[n].name for n in chosen], moves, {nodes[n].name: pin for n, pin in self._pins.items()})

    def _pack(self) -> list[int]:
        layout, open_nodes, chosen = self._start.copy(), self._table.nodes.everywhere(), []
        emptiest_first = np.argsort(-self._mover.emptiness(layout), kind="stable").tolist()
        for node in emptiest_first:
            if node in self._pins:
                continue
            if any(self._mover.rules(row).is_in_doubt for row in self._movers[node]):
                self._pins[node] = Pin.NOT_MODELLED
                continue
            open_nodes[node], targets = False, []
            for row in self._movers[node]:
                if (target := self._mover.move(layout, row, open_nodes, pack=True)) is None:
                    break
                targets.append(target)
            else:
                chosen.append(node)
                self._pins = dict.fromkeys(targets, Pin.TAKES_PODS) | self._pins
                continue
            for row in self._movers[node][: len(targets) + 1]:
                layout.remove(row)
                layout.place(row, node, self._start.held[row])
            open_nodes[node], self._pins[node] = True, Pin.NO_ROOM
        return chosen

    def _replay(self, chosen: list[int]) -> list[Move] | int:
        """The moves, or how many nodes were drained before a pod found no place."""
        layout, open_nodes, moves = self._start.copy(), self._table.nodes.everywhere(), []
        open_nodes[chosen] = False
        for done, node in enumerate(chosen):
            for row in self._movers[node]:
                if (target := self._mover.move(layout, row, open_nodes)) is None:
                    return done
                moves.append(Move(self._table.pods[row], self._table.nodes.nodes[target].name))
        return moves
