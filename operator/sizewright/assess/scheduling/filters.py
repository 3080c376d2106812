"""kube-scheduler's filters other than room, for one kind of pod."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from sizewright.assess.scheduling.node_table import Domains, Ints
from sizewright.assess.scheduling.pod_table import PodTable, rows
from sizewright.domain.constraints import HOSTNAME, Constraints, PodTerm, Spread, selects
from sizewright.domain.history import Mask


class _Tally(NamedTuple):
    """The pods that a rule counts."""

    rows: Ints
    counts_self: bool
    domains: Domains


class _Scene(NamedTuple):
    where: Ints
    added: Ints | None
    victims: Mask | None

    def by_node(self, tally: _Tally) -> tuple[Ints, Ints | int]:
        """On each node: the pods, and the victims among them."""
        size, places = len(tally.domains.of_node), self.where[tally.rows]
        present = np.bincount(places, minlength=size + 1)[:size]
        if self.added is not None and tally.counts_self:
            present += self.added
        if self.victims is None:
            return present, 0
        return present, np.bincount(places[self.victims[tally.rows]], minlength=size + 1)[:size]


class Rules:
    def __init__(self, table: PodTable, namespace: str, constraints: Constraints) -> None:
        nodes = table.nodes
        self._table, self._namespace, self._labels = table, namespace, constraints.labels
        selected, tolerated = nodes.selected(constraints), nodes.tolerated(constraints.tolerations)
        spread_over = reduce(
            np.logical_and,
            (nodes.domains(one.topology_key).has_label for one in constraints.spreads),
            nodes.everywhere(),
        )
        # What no other pod can change.
        self.eligible: Mask = selected & tolerated & spread_over
        for term in constraints.affinity:
            self.eligible &= nodes.domains(term.topology_key).has_label

        repelling = list(table.repelling(namespace, constraints))
        self._apart = [
            *(self._tally(term) for term in constraints.anti_affinity),
            *(_Tally(holders, False, nodes.domains(term.topology_key)) for term, holders in repelling),
        ]
        if constraints.host_ports:
            each_node = Domains(np.arange(nodes.count), nodes.everywhere(), [])
            self._apart.append(_Tally(table.clashing(constraints.host_ports), True, each_node))
        self._near = self._together([self._tally(term) for term in constraints.affinity])
        self._spreads = [
            (
                spread,
                self._spread_tally(spread),
                spread_over & (selected | (not spread.honours_affinity)) & (tolerated | (not spread.honours_taints)),
            )
            for spread in constraints.spreads
        ]
        tallies = (*self._apart, *self._near, *(tally for _, tally, _ in self._spreads))
        self.counts_others = bool(tallies)
        self.counts_self = any(tally.counts_self for tally in tallies)
        terms = (*constraints.affinity, *constraints.anti_affinity, *(term for term, _ in repelling))
        self.is_in_doubt = any(map(table.is_in_doubt, terms))

    def allowed(
        self, where: Ints, added: Ints | None = None, victims: Mask | None = None, hosts: Mask | None = None
    ) -> Mask:
        """`added` counts more pods of this kind on each node. Each node is judged as if its own victims were gone.

        A spread over nodes sees only the `hosts`. One over zones still sees all, so that none is given up.
        """
        scene = _Scene(where, added, victims)
        mask = self.eligible.copy()
        for tally in self._apart:
            present, leaving = scene.by_node(tally)
            mask &= (tally.domains.total(present) == leaving) | ~tally.domains.has_label
        for spread, tally, everywhere in self._spreads:
            counted = everywhere & hosts if hosts is not None and spread.topology_key == HOSTNAME else everywhere
            present, leaving = scene.by_node(tally)
            totals = tally.domains.total(present * counted)
            is_short = spread.min_domains > 1 and len(np.unique(tally.domains.of_node[counted])) < spread.min_domains
            least = 0 if is_short else totals.min(where=counted, initial=2**31)
            mask &= totals - leaving + tally.counts_self - least <= spread.max_skew
        return mask & self._has_company(scene) if self._near else mask

    def has_company(self, where: Ints) -> Mask:
        """Pod affinity alone."""
        return self._has_company(_Scene(where, None, None)) if self._near else self.eligible

    def open_to_new_node(self, where: Ints) -> Mask:
        """The nodes of which an empty copy would be allowed. It shares their zone, but not their hostname."""
        mask, scene = self.has_company(where).copy(), _Scene(where, None, None)
        hosts = self._table.nodes.domains(HOSTNAME)
        for tally in self._apart:
            if tally.domains.values and tally.domains is not hosts:
                mask &= (tally.domains.total(scene.by_node(tally)[0]) == 0) | ~tally.domains.has_label
        return mask

    def _has_company(self, scene: _Scene) -> Mask:
        mask, is_first = self.eligible.copy(), self.eligible.copy()
        for tally in self._near:
            present, leaving = scene.by_node(tally)
            mask &= tally.domains.total(present) > leaving
            # The first of a group that only wants its own kind may go anywhere.
            is_first &= tally.counts_self & (present[tally.domains.has_label].sum() == leaving)
        return mask | is_first

    def _tally(self, term: PodTerm) -> _Tally:
        table, home = self._table, self._namespace
        counts_self = table.covers(term, home, home) and selects(term.selector, self._labels)
        return _Tally(table.matching(term, home), counts_self, table.nodes.domains(term.topology_key))

    def _spread_tally(self, spread: Spread) -> _Tally:
        # Unlike elsewhere, an empty selector counts no pod.
        selector = spread.selector or None
        found = rows(self._table.selected(self._namespace, selector))
        domains = self._table.nodes.domains(spread.topology_key)
        return _Tally(found[~self._table.is_terminating[found]], selects(selector, self._labels), domains)

    @staticmethod
    def _together(tallies: list[_Tally]) -> list[_Tally]:
        """A pod counts for affinity only if it matches every term."""
        if len(tallies) < 2:
            return tallies
        common = reduce(np.intersect1d, (tally.rows for tally in tallies))
        return [_Tally(common, all(one.counts_self for one in tallies), tally.domains) for tally in tallies]
