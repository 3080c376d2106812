"""The Schedulable condition of one proposal."""

import numpy as np

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.objects import changed
from sizewright.api.totals import NAME_LIMIT, SchedulingEvidence, abridge
from sizewright.assess.scheduling.filters import Rules
from sizewright.assess.scheduling.node_table import Ints, has_room, slots
from sizewright.assess.scheduling.pod_table import Layout, NewPods, PodTable, priority_of, rows
from sizewright.base.errors import Reason
from sizewright.domain.cluster import Snapshot, workload_of
from sizewright.domain.constraints import DEFAULT_SCHEDULER, Constraints
from sizewright.domain.history import Mask
from sizewright.domain.pods import KUBERNETES_VERSION

Verdict = tuple[Finding, SchedulingEvidence | None]
_NO_CAP = 2**31


def judge(table: PodTable, proposed: NewPods, visible_namespace: str | None) -> Verdict:
    snapshot = table.snapshot
    if not snapshot.nodes:
        return unreadable(snapshot, "nodes") or _finding(None, Reason.NO_NODES, "the cluster has no nodes"), None
    if (constraints := proposed.constraints(table)) is None:
        message = "there is neither a template nor a pod to read scheduling rules from"
        return unreadable(snapshot, "pods") or _finding(None, Reason.NOT_MODELLED, message), None
    if priority_of(constraints, snapshot) is None and "priorityclasses" not in snapshot.unreadable:
        message = f"PriorityClass {constraints.priority_class} does not exist, so new pods are refused"
        return _finding(False, Reason.UNKNOWN_PRIORITY_CLASS, message), None
    if constraints.scheduler != DEFAULT_SCHEDULER or constraints.node_name:
        return _finding(None, Reason.NOT_MODELLED, "the pods are not placed by the default scheduler"), None
    return _Judge(table, proposed, constraints, visible_namespace).verdict()


def growth(table: PodTable, proposed: NewPods, taken: Ints, *, preempts: bool) -> Ints | None:
    """What each node would hold beyond today, once others have taken this much. None unless all pods fit."""
    constraints = proposed.constraints(table)
    return _Judge(table, proposed, constraints, None).growth(taken, preempts=preempts) if constraints else None


def unreadable(snapshot: Snapshot, *plurals: str) -> Finding | None:
    for plural in plurals:
        if error := snapshot.unreadable.get(plural):
            return _finding(None, error.reason, f"cannot list {plural}: {error}")
    return None


class _Judge:
    def __init__(self, table: PodTable, proposed: NewPods, constraints: Constraints, visible: str | None) -> None:
        self._table, self._proposed, self._constraints, self._visible = table, proposed, constraints, visible
        self._priority = priority_of(constraints, table.snapshot)
        self._rules = Rules(table, proposed.workload.ref.namespace, constraints)
        self._demand = table.nodes.demand(proposed.shape)
        self._layout = Layout.of(table)
        self._empty_room = table.empty_room
        self._capacity = np.full(table.nowhere, 1 if proposed.is_daemon else _NO_CAP)
        self._live = live = proposed.live_rows(table)
        for row in live:
            self._layout.remove(row)
        for row in table.nominated:
            # A nomination holds room only against pods that are no more important.
            if self._priority and table.priority[row] < self._priority.value:
                self._layout.remove(row)
        if proposed.is_daemon:
            self._rules.eligible[[node for node in table.where[live] if node != table.nowhere]] = True
            self._empty_room = table.nodes.allocatable
        self._eligible = int(self._rules.eligible.sum())
        if proposed.replicas is not None:
            self._wanted = proposed.replicas
        else:
            self._wanted = self._eligible if proposed.is_daemon else max(len(proposed.workload.active_pods), 1)
        self._evidence = SchedulingEvidence(
            eligible_nodes=self._eligible, replicas=self._wanted, kubernetes_version=KUBERNETES_VERSION
        )

    def verdict(self) -> Verdict:
        return self._finding(), self._evidence

    def growth(self, taken: Ints, *, preempts: bool) -> Ints | None:
        table, live = self._table, rows(self._live)
        self._layout.free -= taken
        # Pods stay where they can, since a move would count at their whole size.
        today = np.bincount(table.where[live], minlength=table.nowhere + 1)[:-1]
        trial = SchedulingAttempt(self._layout, self._rules, self._demand, np.minimum(today, self._capacity))
        trial.fill(self._wanted)
        trial.capacity = self._capacity
        trial.fill(self._wanted)
        if preempts and self._priority:
            trial.preempt(self._wanted, self._priority.value)
        more: Ints = np.maximum(np.outer(self._demand, trial.added) - table.use(live), 0)
        return more if trial.placed == self._wanted else None

    def _finding(self) -> Finding:
        snapshot, wanted, most = self._table.snapshot, self._wanted, self._proposed.max_replicas
        if not self._eligible and (wanted or self._proposed.is_daemon):
            self._evidence = changed(self._evidence, replicas_that_fit=0)
            message = "no node is uncordoned, tolerated and labelled as the pod requires"
            return _finding(False, Reason.NO_ELIGIBLE_NODE, message)
        doubt = unreadable(snapshot, "pods", *(("namespaces",) if self._rules.is_in_doubt else ()))
        if doubt:
            return self._too_large() or doubt

        trial = SchedulingAttempt(self._layout, self._rules, self._demand, self._capacity)
        trial.fill(wanted)
        fit = trial.placed
        if fit == wanted and most:
            trial.fill(most)
        max_fits = trial.placed >= most if most else None
        if (fit < wanted or not self._priority) and (doubt := unreadable(snapshot, "priorityclasses")):
            return self._too_large() or doubt
        if fit < wanted and self._priority and self._priority.preempts:
            trial.preempt(wanted, self._priority.value)

        # Rules that are not modelled only rule out more nodes, so "no" stays certain and "yes" does not.
        if unmodelled := self._constraints.unmodelled:
            if trial.placed >= wanted:
                return _finding(None, Reason.NOT_MODELLED, f"not modelled: {', '.join(unmodelled)}")
            return self._refusal(f"at most {fit}")
        self._evidence = changed(self._evidence, replicas_that_fit=fit, max_replicas_fit=max_fits)
        if fit == wanted:
            growth = f"; maxReplicas {most} would not" if max_fits is False else ""
            return _finding(True, Reason.FITS, f"{wanted} of {wanted} pods fit{growth}")
        victims = self._name_victims(trial.victims)
        if trial.placed == wanted:
            return _finding(True, Reason.NEEDS_PREEMPTION, f"{fit} of {wanted} pods fit; the rest preempt {victims}")
        return self._refusal(str(fit), f", and {trial.placed - fit} more by preempting {victims}" if victims else "")

    def _refusal(self, fit: str, preemption: str = "") -> Finding:
        if too_large := self._too_large():
            return too_large
        if not self._rules.has_company(self._layout.where).any():
            return _finding(False, Reason.NO_ELIGIBLE_NODE, "no eligible node is near the pods that affinity asks for")
        if self._proposed.is_daemon:
            remedy = "other pods must leave the remaining nodes first"
        elif (has_room(self._layout.free, self._demand) & self._rules.eligible).any():
            remedy = "there is room, but affinity, spread or host ports call for another node"
        else:
            remedy = "the rest need another node"
        return _finding(False, Reason.NEEDS_ANOTHER_NODE, f"{fit} of {self._wanted} pods fit{preemption}; {remedy}")

    def _too_large(self) -> Finding | None:
        eligible = self._rules.eligible
        too_small = int((eligible & ~has_room(self._empty_room, self._demand)).sum())
        if not too_small or (too_small < self._eligible and not self._proposed.is_daemon):
            return None
        lacking = (self._empty_room[:, eligible] < self._demand[:, None]).any(axis=1) & (self._demand > 0)
        names = (self._table.nodes.resources[index] or "a resource that no node has" for index in lacking.nonzero()[0])
        message = f"{too_small} of {self._eligible} eligible nodes are too small even when empty, in {', '.join(names)}"
        return _finding(False, Reason.FITS_NO_NODE, message)

    def _name_victims(self, victims: list[int]) -> str:
        pods = (self._table.pods[row] for row in victims)
        if not (workloads := sorted({(pod.namespace, workload_of(pod)) for pod in pods})):
            return ""
        names = [f"{key.kind} {home}/{key.name}" for home, key in workloads if self._visible in (None, home)]
        self._evidence = changed(
            self._evidence, preempted_workloads=len(workloads), preempts=names[:NAME_LIMIT] or None
        )
        return abridge(names, len(workloads)) if names else f"{len(workloads)} of other namespaces' workloads"


def _finding(status: bool | None, reason: Reason, message: str) -> Finding:
    return Finding(ConditionType.SCHEDULABLE, status, reason, message)


class SchedulingAttempt:
    def __init__(self, layout: Layout, rules: Rules, demand: Ints, capacity: Ints) -> None:
        """`capacity` is the most replicas that each node may get."""
        self._layout, self._rules, self._demand, self.capacity = layout, rules, demand, capacity
        self.added = np.zeros_like(capacity)
        self.placed = 0
        self.victims: list[int] = []

    def fill(self, wanted: int) -> None:
        """Add replicas until there are that many or none fits."""
        layout = self._layout
        room = np.minimum(slots(layout.free, self._demand), self.capacity - self.added)
        if not self._rules.counts_self:
            room *= self._rules.allowed(layout.where)
            self._add(np.clip(wanted - self.placed - (room.cumsum() - room), 0, room))
            return
        chosen = np.zeros_like(room)
        for _ in range(wanted - self.placed):
            open_room = (room - chosen) * self._rules.allowed(layout.where, self.added + chosen)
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
        possible = has_room(room, demand) & (self.added < self.capacity)
        possible &= self._rules.allowed(layout.where, self.added, lower)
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
            if self._rules.counts_others and not self._rules.allowed(layout.where, self.added, victims)[node]:
                victims[row] = True
            else:
                spare = left
        return [int(row) for row in np.flatnonzero(victims)]

    def _add(self, counts: Ints) -> None:
        self.added += counts
        self._layout.free -= np.outer(self._demand, counts)
        self.placed += int(counts.sum())
