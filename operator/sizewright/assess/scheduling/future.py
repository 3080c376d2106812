"""The cluster once every proposal is applied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sizewright.api.totals import Pin
from sizewright.assess.scheduling.drain import Mover
from sizewright.assess.scheduling.node_table import Ints, has_room
from sizewright.assess.scheduling.pod_table import Layout, NewPods, PodTable
from sizewright.domain.cluster import ClusterPod
from sizewright.domain.constraints import HOSTNAME, Constraints, selects

# A mistaken replica count must not exhaust memory. These are the limits of a supported cluster.
_MOST_NEW_PODS = 150_000
_MOST_NEW_NODES = 5_000


@dataclass(frozen=True)
class Future:
    mover: Mover
    layout: Layout
    # For each node that must be added, the one that it is like.
    models: list[int]
    unplaceable_pods: int


def apply_proposals(today: PodTable, proposals: Sequence[NewPods]) -> Future:
    latest = {proposed.workload.ref.identity: proposed for proposed in proposals}.values()
    replaced = {row for proposed in latest for row in proposed.live_rows(today)}
    kept = [pod for row, pod in enumerate(today.pods) if row not in replaced]
    new = [pod for proposed in latest for pod in _pods(today, proposed)]
    table = PodTable(today.snapshot, today.nodes, [*kept, *new])
    return settle(table, range(len(kept), len(table.pods)), np.minimum(today.free, 0))


def settle(table: PodTable, proposed_rows: range, deficit: Ints) -> Future:
    """Finds a node for each of these rows. `deficit` is what each node already lacks."""
    mover, layout = Mover(table, proposed_rows), Layout.of(table).copy()

    # A pod stays where it is, unless its growth overfills the node.
    placed = [row for row in proposed_rows if table.where[row] != table.nowhere]
    crowded = np.asarray((layout.free < deficit).any(axis=0))
    for row in reversed(mover.largest_first(row for row in placed if crowded[table.where[row]])):
        node = table.where[row]
        is_over = layout.free[:, node] < deficit[:, node]
        if not table.pods[row].belongs_to_node and table.held[row, is_over].any():
            layout.remove(row)

    waiting = (row for row in proposed_rows if layout.where[row] == table.nowhere)
    everywhere, homeless, hopeless = table.nodes.everywhere(), [], set()
    for row in mover.largest_first(row for row in waiting if not table.pods[row].belongs_to_node):
        kind = (id(table.pods[row].constraints), id(mover.demands[row]))
        if kind in hopeless or mover.move(layout, row, everywhere) is None:
            hopeless.add(kind)
            homeless.append(row)
    return Future(mover, layout, *_extra_nodes(mover, layout, homeless))


def _pods(today: PodTable, proposed: NewPods) -> Iterator[ClusterPod]:
    live = [pod for pod in map(today.pods.__getitem__, proposed.live_rows(today)) if not pod.is_terminating]
    count = len(live) if proposed.replicas is None else min(proposed.replicas, _MOST_NEW_PODS)
    # A controller that scales down takes Pending and unready pods first.
    for pod in sorted(live, key=lambda pod: (not pod.node, not pod.is_ready))[:count]:
        yield pod._replace(shape=proposed.shape, held=proposed.shape)
    if count > len(live) and (constraints := live[0].constraints if live else proposed.constraints(today)):
        ref, pin = proposed.workload.ref, live[0].pin if live else None
        if constraints.node_name:
            pin = Pin.NOT_MODELLED
        for index in range(len(live), count):
            shape, owner = proposed.shape, proposed.workload.key
            yield ClusterPod(ref.namespace, f"{ref.name}/{index}", "", owner, constraints, shape, shape, pin=pin)


def _extra_nodes(mover: Mover, layout: Layout, homeless: list[int]) -> tuple[list[int], int]:
    """First fit onto copies of the largest eligible nodes. Returns those, and the pods that none helps."""
    table = mover.table
    limit = min(len(homeless), _MOST_NEW_NODES)
    room = np.zeros((len(table.nodes.resources), limit), dtype=np.int64)
    models = np.zeros(limit, dtype=np.int64)
    taken: dict[int, list[int]] = {}
    count = unplaceable = 0
    for row in homeless:
        constraints, demand = table.pods[row].constraints, mover.demands[row]
        suitable = mover.rules(row).open_to_new_node(layout.where) & has_room(table.empty_room, demand)
        possible = suitable[models[:count]] & has_room(room[:, :count], demand)
        possible[taken.get(id(constraints), [])] = False
        if possible.any():
            node = int(possible.argmax())
        elif suitable.any() and count < limit:
            node, count = count, count + 1
            models[node] = np.where(suitable, table.empty_room[0], -1).argmax()
            room[:, node] = table.empty_room[:, models[node]]
        else:
            unplaceable += 1
            continue
        room[:, node] -= demand
        if _is_one_per_node(constraints):
            taken.setdefault(id(constraints), []).append(node)
    return models[:count].tolist(), unplaceable


def _is_one_per_node(constraints: Constraints) -> bool:
    return bool(constraints.host_ports) or any(
        term.topology_key == HOSTNAME and selects(term.selector, constraints.labels)
        for term in constraints.anti_affinity
    )
