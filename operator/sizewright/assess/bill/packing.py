"""Adds the nodes that the pods need, and then removes those that their autoscaler would."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from sizewright.api.bill import Scaler
from sizewright.api.totals import Pin
from sizewright.assess.bill.scenario import Resident
from sizewright.assess.scheduling.drain import find_pins, must_move
from sizewright.assess.scheduling.future import Future, settle
from sizewright.assess.scheduling.node_table import Ints, NodeTable
from sizewright.assess.scheduling.pod_table import PodTable
from sizewright.base.units import SIZED
from sizewright.domain.cluster import GPU, Node, Snapshot
from sizewright.domain.constraints import CORDON, HOSTNAME
from sizewright.domain.history import Floats
from sizewright.domain.pools import NodePool, Pools

_SIZED = slice(len(SIZED))
# After so many nodes of a pool whose pods found no room, the fuller ones will not do better.
_MOST_FAILURES = 20
_GROWTH_ROUNDS, _MOST_DETOURS = 3, 8


class Stay(Enum):
    """Why a node is kept."""

    MINIMUM = auto()
    POLICY = auto()
    PINNED = auto()
    THRESHOLD = auto()
    NO_ROOM = auto()
    OVERLOAD = auto()


class Packing:
    def __init__(self, snapshot: Snapshot, pods: Sequence[Resident], pools: Pools, budget: float) -> None:
        self.pools, self._budget = pools, budget
        # For each node that had to be added, the one that it is a copy of.
        self.models: dict[str, Node] = {}
        future, self.peaks = self._grown(snapshot, list(pods))
        self.mover, self.layout, self.table = future.mover, future.layout, future.mover.table
        self.nodes = self.table.nodes.nodes
        self.pool_of = [pools.of(node) for node in self.nodes]
        self.is_open, self.stays = self.table.nodes.everywhere(), dict[int, Stay]()
        self.unplaced = int((self.layout.where == self.table.nowhere).sum())
        self.rows: defaultdict[int, list[int]] = defaultdict(list)
        self.load: Floats = np.zeros(
            (len(self.nodes) + 1, *self.peaks[0].shape) if self.peaks else (len(self.nodes) + 1, len(SIZED), 1)
        )
        for row, node in enumerate(self.layout.where.tolist()):
            self.rows[node].append(row)
            self.load[node] += self.peaks[row]
        self.pins = find_pins(self.table, self.layout.where, self._ignores)
        self.mover.hosts = self.is_open

    def _grown(self, snapshot: Snapshot, pods: list[Resident]) -> tuple[Future, list[Floats]]:
        nodes = list(snapshot.nodes)
        for attempt in range(_GROWTH_ROUNDS + 1):
            table = PodTable(snapshot, NodeTable(nodes), [one.pod for one in pods])
            future = settle(table, range(len(pods)), np.zeros_like(table.free))
            if not future.models or attempt == _GROWTH_ROUNDS:
                break
            names = [*(node.name for node in nodes), ""]
            pods = [
                one._replace(pod=one.pod._replace(node=names[at]))
                for one, at in zip(pods, future.layout.where, strict=True)
            ]
            daemons = [one for one in pods if one.pod.belongs_to_node]
            for model in [nodes[index] for index in future.models]:
                nodes.append(copy := like(model, f"{model.name}+{len(nodes)}"))
                self.models[copy.name] = self.models.get(model.name, model)
                pods += [
                    one._replace(pod=one.pod._replace(node=copy.name)) for one in daemons if one.pod.node == model.name
                ]
        return future, [one.peaks for one in pods]

    def _ignores(self, node: int, pin: Pin) -> bool:
        return pin is Pin.LOCAL_STORAGE and self.pool_of[node].scaler is Scaler.KARPENTER

    def consolidate(self) -> "Packing":
        """The emptiest node is tried first, and its pods go where the scheduler would put them."""
        counts, failures, untried = Counter(self.pool_of), Counter[object](), self.is_open.copy()
        is_cordoned = np.array([CORDON in one.taints for one in self.nodes], dtype=np.bool_)
        while untried.any():
            # A cordoned node is on its way out, however full it is.
            shares = np.where(is_cordoned, -1, self.shares())
            node = int(np.where(untried, shares, np.inf).argmin())
            untried[node], pool = False, self.pool_of[node]
            stay = self._why_it_stays(node, counts[pool], shares[node])
            if stay := stay or (Stay.NO_ROOM if failures[pool] >= _MOST_FAILURES else self._drain(node)):
                self.stays[node] = stay
                failures[pool] += stay in (Stay.NO_ROOM, Stay.OVERLOAD)
            else:
                counts[pool], failures[pool] = counts[pool] - 1, 0
        # The threshold is the cause only where the node could otherwise go.
        for node in [one for one, stay in self.stays.items() if stay is Stay.THRESHOLD]:
            is_tried = failures[pool := self.pool_of[node]] < _MOST_FAILURES
            self.stays[node] = (self._drain(node, is_trial=True) if is_tried else None) or Stay.NO_ROOM
            failures[pool] += _MOST_FAILURES if self.stays[node] is Stay.THRESHOLD else 1
        return self

    def shares(self) -> Floats:
        """How full each node is, as cluster-autoscaler counts it."""
        nodes = self.table.nodes
        used = 1 - self.layout.free / np.maximum(nodes.allocatable, 1)
        gpus = [row for row, name in enumerate(nodes.resources) if GPU.fullmatch(name)]
        of_gpus = np.where(nodes.allocatable[gpus] > 0, used[gpus], -1).max(axis=0, initial=-1)
        return np.asarray(np.where(of_gpus >= 0, of_gpus, used[_SIZED].max(axis=0)))

    def short(self, node: int, allocatable: Floats | None = None) -> Floats:
        """For each resource, the share of the time in which it would have had too little."""
        room = self.table.nodes.allocatable[_SIZED, node] if allocatable is None else allocatable
        return np.asarray((self.load[node] > room[:, None] * 1.000001).mean(axis=1))

    def is_within_budget(self, short: Floats, before: Floats) -> bool:
        return bool((short <= np.maximum(before, self._budget)).all())

    def movers(self, node: int) -> list[int]:
        return [row for row in self.rows[node] if must_move(self.table.pods[row])]

    def _why_it_stays(self, node: int, count: int, share: float) -> Stay | None:
        pool, policy = self.pool_of[node], self.pools.node_pool(self.nodes[node]) or NodePool()
        for is_so, stay in (
            (node in self.pins, Stay.PINNED),
            (not (policy.consolidates if self.movers(node) else policy.removes_empty), Stay.POLICY),
            (count <= self.pools.minimum(pool), Stay.MINIMUM),
            (
                pool.scaler is Scaler.CLUSTER_AUTOSCALER and share >= self.pools.keys.scale_down_threshold,
                Stay.THRESHOLD,
            ),
        ):
            if is_so:
                return stay
        return None

    def _drain(self, node: int, *, is_trial: bool = False) -> Stay | None:
        rows, layout = self.mover.largest_first(self.movers(node)), self.layout
        self.is_open[node] = False
        # Where each pod that has been moved came from, and what it held there.
        origins = {row: (node, layout.held[row].copy()) for row in rows}
        has_room = (np.maximum(layout.free[:, self.is_open], 0).sum(axis=1) >= layout.held[rows].sum(axis=0)).all()
        is_placed = has_room and all(
            self.mover.move(layout, row, self.is_open) is not None or self._make_room(row, origins) for row in rows
        )
        if stay := Stay.NO_ROOM if not is_placed else Stay.THRESHOLD if is_trial else self._take(origins):
            self.is_open[node] = True
            for row, origin in origins.items():
                layout.remove(row)
                layout.place(row, *origin)
            return stay
        # Its daemons go with it, and then repel nobody.
        for row in self.rows.pop(node, ()):
            layout.remove(row)
        return None

    def _make_room(self, row: int, origins: dict[int, tuple[int, Ints]]) -> bool:
        """Moves a smaller pod aside. Rollouts shuffle pods all the time, so gaps do not stay where they are."""
        layout, demand = self.layout, self.mover.demands[row]
        candidates = self.is_open & self.mover.rules(row).eligible
        for node in np.argsort(np.where(candidates, -self.mover.emptiness(layout), np.inf))[:_MOST_DETOURS].tolist():
            others = self.is_open.copy()
            others[node] = False
            movable = [one for one in self.movers(node) if candidates[node] and node not in self.pins]
            for other in self.mover.largest_first(one for one in movable if one not in origins)[::-1]:
                if ((held := layout.held[other].copy()) + layout.free[:, node] < demand).any():
                    continue
                if (
                    self.mover.move(layout, other, others) is not None
                    and self.mover.move(layout, row, self.is_open) is not None
                ):
                    origins[other] = node, held
                    return True
                layout.remove(other)
                layout.place(other, node, held)
                break
        return False

    def _take(self, origins: Mapping[int, tuple[int, Ints]]) -> Stay | None:
        moves = [(row, origin, int(self.layout.where[row])) for row, (origin, _) in origins.items()]
        targets = sorted({target for _, _, target in moves})
        touched = sorted({*targets, *(origin for _, origin, _ in moves)})
        saved, before = self.load[touched].copy(), [self.short(node) for node in targets]
        for row, origin, target in moves:
            self.load[origin] -= self.peaks[row]
            self.load[target] += self.peaks[row]
        if not all(self.is_within_budget(self.short(node), one) for node, one in zip(targets, before, strict=True)):
            self.load[touched] = saved
            return Stay.OVERLOAD
        for row, origin, target in moves:
            self.rows[origin].remove(row)
            self.rows[target].append(row)
        return None


def like(model: Node, name: str) -> Node:
    return replace(model, name=name, labels={**model.labels, HOSTNAME: name}, is_protected=False)
