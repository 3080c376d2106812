"""Moves pods to other nodes, to find those that can be drained together and what keeps the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sizewright.api.totals import Pin
from sizewright.assess.scheduling.filters import Rules
from sizewright.assess.scheduling.node_table import Ints, has_room
from sizewright.assess.scheduling.pod_table import Layout, PodTable
from sizewright.base.units import SIZED
from sizewright.domain.cluster import ActiveVpas, ClusterPod
from sizewright.domain.constraints import DEFAULT_SCHEDULER
from sizewright.domain.history import Mask
from sizewright.domain.pods import PodShape
from sizewright.domain.policies import Budget
from sizewright.domain.workload import scaled_count

_SIZED = slice(len(SIZED))
# Moves leave this share of a node's CPU and memory free, since the scheduler will not choose exactly as we do.
_HEADROOM = 0.1


class Mover:
    def __init__(self, table: PodTable, proposed_rows: Iterable[int] = ()) -> None:
        self.table = table
        self._rules: dict[tuple[str, int], Rules] = {}
        self._weights = 1 / np.maximum(table.nodes.allocatable[_SIZED], 1)
        self.demands: Mapping[int, Ints] = dict(enumerate(map(table.nodes.demand, self._shapes(set(proposed_rows)))))
        shares = np.array([*self.demands.values()]).reshape(table.held.shape)[:, _SIZED] * self._weights.min(
            axis=1, initial=1
        )
        self._sizes = shares.max(axis=1).tolist()
        # Set where nodes are deleted, and not only cordoned: those that are left.
        self.hosts: Mask | None = None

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
        shares = layout.free[_SIZED] * self._weights
        return np.asarray(shares[0] + shares[1])

    def move(self, layout: Layout, row: int, open_nodes: Mask, *, pack: bool = False) -> int | None:
        """To the emptiest node, as the scheduler would; with `pack`, to the fullest. On failure it is on none."""
        layout.remove(row)
        rules, demand = self.rules(row), self.demands[row]
        possible = open_nodes & has_room(layout.free, demand)
        possible &= rules.allowed(layout.where, hosts=self.hosts) if rules.counts_others else rules.eligible
        if not possible.any():
            return None
        # The scheduler's scores for emptiness and for balance add up to the share of the scarcer resource.
        left = ((layout.free[_SIZED] - demand[_SIZED, None]) * self._weights).min(axis=0)
        node = int(np.where(possible, -self.emptiness(layout) if pack else left, -np.inf).argmax())
        layout.place(row, node, demand)
        return node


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
        self._pins = {node: pin for node, (pin, _) in find_pins(self._table, layout.where).items()}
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


def must_move(pod: ClusterPod) -> bool:
    return not pod.belongs_to_node and not pod.is_terminating


def find_pins(
    table: PodTable, where: Ints, ignores: Callable[[int, Pin], bool] = lambda node, pin: False
) -> dict[int, tuple[Pin, ClusterPod | None]]:
    """By node, with the pod that is the cause."""
    pins: dict[int, tuple[Pin, ClusterPod | None]] = {
        index: (Pin.PROTECTED, None) for index, node in enumerate(table.nodes.nodes) if node.is_protected
    }
    blocked = _blocked_by_budgets(table)
    for row, (pod, node) in enumerate(zip(table.pods, where.tolist(), strict=True)):
        if node == table.nowhere or not must_move(pod):
            continue
        if pod.pin and not ignores(node, pod.pin):
            pins.setdefault(node, (pod.pin, pod))
        elif row in blocked:
            pins.setdefault(node, (Pin.DISRUPTION_BUDGET, pod))
        elif pod.constraints.unmodelled or pod.constraints.scheduler != DEFAULT_SCHEDULER:
            pins.setdefault(node, (Pin.NOT_MODELLED, pod))
    return pins


def _blocked_by_budgets(table: PodTable) -> set[int]:
    """One allowed disruption is enough, since a drain waits for each replacement."""
    covered, blocked = set[int](), set[int]()
    for namespace, budgets in table.snapshot.budgets.items():
        for budget in budgets:
            rows = table.selected(namespace, budget.selector)
            pods = [table.pods[row] for row in rows if not table.pods[row].is_terminating]
            # The eviction API refuses a pod that has two budgets.
            blocked |= covered.intersection(rows)
            covered.update(rows)
            if sum(pod.is_ready for pod in pods) <= _must_stay(budget, len(pods)):
                blocked.update(rows)
    return blocked


def _must_stay(budget: Budget, expected: int) -> int:
    if budget.max_unavailable is not None:
        return expected - scaled_count(budget.max_unavailable, expected)
    # A budget that sets neither allows no disruption.
    return expected if budget.min_available is None else scaled_count(budget.min_available, expected)
