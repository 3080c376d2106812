"""Nodes as arrays, so that one pod is tried on all of them at once."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sizewright.api.selectors import Match
from sizewright.base.units import SIZED
from sizewright.domain.cluster import Node
from sizewright.domain.constraints import Constraints, Selector, Taint, Toleration
from sizewright.domain.history import Mask
from sizewright.domain.pods import PodShape, pod_requests

Ints = NDArray[np.int64]

# Far beyond any node, and small enough to add up in 64 bits.
_HUGE = 2**53
_PODS = "pods"


class Domains(NamedTuple):
    """The values of one label, numbered. Nodes without it share a number of their own."""

    of_node: Ints
    has_label: Mask
    values: list[str | None]

    def total(self, by_node: Ints) -> Ints:
        """For each node, the sum over its domain."""
        return np.bincount(self.of_node, by_node).astype(np.int64)[self.of_node]


class NodeTable:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.count = len(nodes)
        self.index = {node.name: index for index, node in enumerate(nodes)}
        # CPU and memory come first. The last stands for every resource that no node has.
        self.resources = [*dict.fromkeys((*SIZED, _PODS, *(name for node in nodes for name in node.allocatable))), ""]
        self.allocatable: Ints = np.array(
            [[min(node.allocatable.get(name, 0), _HUGE) for node in nodes] for name in self.resources], dtype=np.int64
        )
        self._tainted: defaultdict[Taint, list[int]] = defaultdict(list)
        for index, node in enumerate(nodes):
            for taint in node.taints:
                self._tainted[taint].append(index)
        self._domains: dict[str, Domains] = {}
        self._matches: dict[Match, Mask] = {}
        self._tolerated: dict[tuple[Toleration, ...], Mask] = {}
        self._demands: dict[int, tuple[PodShape, Ints]] = {}

    def demand(self, shape: PodShape) -> Ints:
        # Replicas share one shape. The entry keeps it alive, so that its id is not reused.
        if id(shape) not in self._demands:
            requests = pod_requests(shape) | {_PODS: 1}
            amounts = [min(requests.pop(name, 0), _HUGE) for name in self.resources[:-1]]
            self._demands[id(shape)] = shape, np.array([*amounts, any(requests.values())], dtype=np.int64)
        return self._demands[id(shape)][1]

    def everywhere(self) -> Mask:
        return np.ones(self.count, dtype=np.bool_)

    def domains(self, key: str) -> Domains:
        if key not in self._domains:
            numbers: dict[str | None, int] = {None: 0}
            of_node = np.array(
                [numbers.setdefault(node.labels.get(key), len(numbers)) for node in self.nodes], np.int64
            )
            self._domains[key] = Domains(of_node, of_node > 0, list(numbers))
        return self._domains[key]

    def selected(self, constraints: Constraints) -> Mask:
        """By `nodeSelector` and required node affinity."""
        mask = self._labelled(constraints.node_selector)
        if constraints.node_terms is None:
            return mask
        any_term = ~self.everywhere()
        for term in constraints.node_terms:
            # An empty term selects nothing.
            if term.labels or term.fields:
                any_term |= self._labelled(term.labels) & self._named(term.fields)
        return mask & any_term

    def tolerated(self, tolerations: tuple[Toleration, ...]) -> Mask:
        if tolerations not in self._tolerated:
            mask = self._tolerated[tolerations] = self.everywhere()
            for taint, indexes in self._tainted.items():
                if not any(toleration.tolerates(taint) for toleration in tolerations):
                    mask[indexes] = False
        return self._tolerated[tolerations]

    def _labelled(self, selector: Selector) -> Mask:
        mask = self.everywhere()
        for match in selector:
            if match not in self._matches:
                domains = self.domains(match.key)
                verdicts = [match.matches({} if value is None else {match.key: value}) for value in domains.values]
                self._matches[match] = np.array(verdicts)[domains.of_node]
            mask &= self._matches[match]
        return mask

    def _named(self, selector: Selector) -> Mask:
        mask = self.everywhere()
        for match in selector:
            named = ~self.everywhere()
            named[[self.index[name] for name in match.values if name in self.index]] = True
            mask &= named if match.operator == "In" else ~named
        return mask


def slots(room: Ints, demand: Ints) -> Ints:
    """How many such pods each node has room for. A resource that is not asked for may be overcommitted."""
    asked = demand.nonzero()[0]
    counts: Ints = np.maximum((room[asked] // demand[asked, None]).min(axis=0), 0)
    return counts


def has_room(room: Ints, demand: Ints) -> Mask:
    asked = demand.nonzero()[0]
    return np.asarray((room[asked] >= demand[asked, None]).all(axis=0))
