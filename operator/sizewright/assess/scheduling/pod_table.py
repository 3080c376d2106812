"""Pods as the rows of arrays, with indexes that spare a rule from looking at each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sizewright.assess.scheduling.node_table import Ints, NodeTable
from sizewright.domain.cluster import ClusterPod, PriorityClass, Snapshot
from sizewright.domain.constraints import CORDON, Constraints, HostPort, PodTerm, Selector, Toleration, selects
from sizewright.domain.pods import PodShape
from sizewright.domain.workload import Workload

Label = tuple[str, str]
# The DaemonSet controller adds these to its pods.
_DAEMON_TOLERATIONS = (
    Toleration(CORDON.key, None, "NoSchedule"),
    *(Toleration(f"node.kubernetes.io/{state}", None, "NoExecute") for state in ("not-ready", "unreachable")),
    *(Toleration(f"node.kubernetes.io/{kind}-pressure", None, "NoSchedule") for kind in ("disk", "memory", "pid")),
)
_NO_NETWORK = Toleration("node.kubernetes.io/network-unavailable", None, "NoSchedule")


class PodTable:
    def __init__(self, snapshot: Snapshot, nodes: NodeTable, pods: Sequence[ClusterPod]) -> None:
        self.snapshot, self.nodes, self.pods = snapshot, nodes, pods
        # One past the last node: the place of a pod that is on none.
        self.nowhere = nodes.count
        self.where: Ints = np.array([nodes.index.get(pod.node, self.nowhere) for pod in pods], dtype=np.int64)
        self.held: Ints = np.array([nodes.demand(pod.held) for pod in pods], np.int64).reshape(-1, len(nodes.resources))
        self.priority: Ints = np.array([pod.priority for pod in pods], dtype=np.int64)
        self.is_terminating = np.array([pod.is_terminating for pod in pods], dtype=np.bool_)
        self.nominated = [row for row, pod in enumerate(pods) if pod.is_nominated]
        self.row = {(pod.namespace, pod.name): row for row, pod in enumerate(pods)}
        self.free = nodes.allocatable - self.use(np.arange(len(pods)))
        self.empty_room = nodes.allocatable - self.use(rows(r for r, pod in enumerate(pods) if pod.belongs_to_node))
        self._selected: dict[tuple[str, Selector], list[int]] = {}
        self._use_up_to: dict[int, Ints] = {}
        self._index()

    def _index(self) -> None:
        alike = defaultdict(list)
        for row, pod in enumerate(self.pods):
            alike[pod.namespace, id(pod.constraints)].append(row)
        # Groups of pods that are alike, by namespace and each label; None holds them all.
        self._groups: dict[str, defaultdict[Label | None, list[list[int]]]] = {}
        self._ports: defaultdict[HostPort, list[int]] = defaultdict(list)
        self._repelling: defaultdict[Label | None, dict[tuple[str, PodTerm], list[int]]] = defaultdict(dict)
        for (namespace, _), group in alike.items():
            constraints = self.pods[group[0]].constraints
            by_label = self._groups.setdefault(namespace, defaultdict(list))
            for label in (None, *constraints.labels.items()):
                by_label[label].append(group)
            for port in constraints.host_ports:
                self._ports[port] += group
            for term in constraints.anti_affinity:
                for label in _anchors(term.selector or ()):
                    self._repelling[label].setdefault((namespace, term), []).extend(group)

    def use(self, chosen: Ints) -> Ints:
        """What these pods hold on each node where they started."""
        total = np.zeros((self.nowhere + 1, self.held.shape[1]), dtype=np.int64)
        np.add.at(total, self.where[chosen], self.held[chosen])
        return np.ascontiguousarray(total[:-1].T)

    def use_up_to(self, priority: int) -> Ints:
        if priority not in self._use_up_to:
            self._use_up_to[priority] = self.use(np.flatnonzero(self.priority <= priority))
        return self._use_up_to[priority]

    def selected(self, namespace: str, selector: Selector | None) -> list[int]:
        if selector is None or namespace not in self._groups:
            return []
        if (namespace, selector) not in self._selected:
            groups = (group for label in _anchors(selector) for group in self._groups[namespace].get(label, ()))
            self._selected[namespace, selector] = [
                row for group in groups if selects(selector, self.pods[group[0]].constraints.labels) for row in group
            ]
        return self._selected[namespace, selector]

    def covers(self, term: PodTerm, home: str, namespace: str) -> bool:
        """Whether a term of a pod in `home` looks at that namespace. In doubt it does."""
        if term.namespace_selector is None:
            return namespace in (term.namespaces or (home,))
        labels = self.snapshot.namespace_labels.get(namespace, {})
        return namespace in term.namespaces or self.is_in_doubt(term) or selects(term.namespace_selector, labels)

    def is_in_doubt(self, term: PodTerm) -> bool:
        return bool(term.namespace_selector) and "namespaces" in self.snapshot.unreadable

    def matching(self, term: PodTerm, home: str) -> Ints:
        candidates = (term.namespaces or (home,)) if term.namespace_selector is None else self._groups
        namespaces = {namespace for namespace in candidates if self.covers(term, home, namespace)}
        return rows(row for namespace in namespaces for row in self.selected(namespace, term.selector))

    def repelling(self, namespace: str, constraints: Constraints) -> Iterator[tuple[PodTerm, Ints]]:
        """The anti-affinity terms of other pods that match this one, each with the pods that have it."""
        for label in (None, *constraints.labels.items()):
            for (home, term), holders in self._repelling.get(label, {}).items():
                if self.covers(term, home, namespace) and selects(term.selector, constraints.labels):
                    yield term, rows(holders)

    def clashing(self, ports: Sequence[HostPort]) -> Ints:
        return rows(row for used, holders in self._ports.items() if any(map(used.clashes, ports)) for row in holders)


@dataclass
class Layout:
    """One arrangement of a table's pods."""

    table: PodTable
    where: Ints
    free: Ints
    held: Ints

    @classmethod
    def of(cls, table: PodTable) -> "Layout":
        return cls(table, table.where.copy(), table.free.copy(), table.held)

    def copy(self) -> "Layout":
        """One in which pods can also be placed, at another size."""
        return Layout(self.table, self.where.copy(), self.free.copy(), self.held.copy())

    def remove(self, row: int) -> None:
        if self.where[row] != self.table.nowhere:
            self.free[:, self.where[row]] += self.held[row]
            self.where[row] = self.table.nowhere

    def place(self, row: int, node: int, demand: Ints) -> None:
        self.where[row], self.held[row] = node, demand
        self.free[:, node] -= demand


def rows(numbers: Iterable[int]) -> Ints:
    return np.fromiter(numbers, dtype=np.int64)


def _anchors(selector: Selector) -> Sequence[Label | None]:
    """Labels of which a selected pod has exactly one; None where the selector demands no value."""
    match = next((match for match in selector if match.operator == "In"), None)
    return [(match.key, value) for value in dict.fromkeys(match.values)] if match else [None]


@dataclass(frozen=True, slots=True)
class NewPods:
    """Pods of this shape replace the workload's live ones."""

    workload: Workload
    shape: PodShape
    # None for kinds that do not scale.
    replicas: int | None
    max_replicas: int | None

    @property
    def is_daemon(self) -> bool:
        return (self.workload.ref.group, self.workload.ref.kind) == ("apps", "DaemonSet")

    def live_rows(self, table: PodTable) -> list[int]:
        keys = ((pod.namespace, pod.name) for pod in self.workload.pods)
        return [table.row[key] for key in keys if key in table.row]

    def constraints(self, table: PodTable) -> Constraints | None:
        live = [table.pods[row].constraints for row in self.live_rows(table)]
        constraints = self.workload.constraints or next(iter(live), None)
        if constraints is None:
            return None
        # Only the pods show a StatefulSet's claims.
        unmodelled = dict.fromkeys(rule for one in (constraints, *live) for rule in one.unmodelled)
        constraints = replace(constraints, unmodelled=tuple(unmodelled))
        if self.is_daemon:
            added = (*_DAEMON_TOLERATIONS, *((_NO_NETWORK,) if constraints.host_network else ()))
            return replace(constraints, tolerations=constraints.tolerations + added)
        return constraints


def priority_of(constraints: Constraints, snapshot: Snapshot) -> PriorityClass | None:
    """None for a class that does not exist."""
    if constraints.priority_class:
        return snapshot.priority_classes.get(constraints.priority_class)
    return min((one for one in snapshot.priority_classes.values() if one.is_default), default=PriorityClass(0))
