"""Draws up the bill of one cluster."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from sizewright.api.bill import NO_GROUP, Bill, Cost, Monthly, OtherTypes, PinnedNode, PoolBill, Scaler
from sizewright.api.totals import HOURS_A_MONTH, NAME_LIMIT
from sizewright.assess.bill.estate import BY_POD, Estate
from sizewright.assess.bill.groups import Share, groups_of, part_of, table_of
from sizewright.assess.bill.node_types import Catalogue, better_types, counted, swap
from sizewright.assess.bill.packing import Packing, Stay
from sizewright.assess.bill.pod_billing import billed_size
from sizewright.assess.bill.resizings import Resizing, Stage
from sizewright.assess.bill.scenario import Resident, residents
from sizewright.assess.coverage import Place
from sizewright.assess.prices import node_rates
from sizewright.base.groups import grouped_by
from sizewright.base.units import CPU, GIB, MEMORY, RESOURCES, plural
from sizewright.domain.cluster import GPU, ZONE, ClusterPod, Node, workload_of
from sizewright.domain.pods import pod_requests
from sizewright.domain.pools import Pool

if TYPE_CHECKING:
    import pandas as pd

BY_NAMESPACE, BY_CLUSTER = "namespace", "cluster"
_KEYS = "the keys cpu-price and mem-price"


class Outcome:
    """The nodes of one stage."""

    def __init__(self, estate: Estate, pods: Sequence[Resident], catalogue: Catalogue, budget: float) -> None:
        self.pods, self.hourly, self.counts = pods, defaultdict[Pool, float](float), Counter[Pool]()
        homes = {place: estate.nodes.get(own[0].node) for place, own in estate.by_place.items()}
        on_nodes, unpriced = [], {one.name for one in estate.unpriced}
        for one in pods:
            home = estate.nodes.get(one.pod.node) or homes[one.pod.namespace, workload_of(one.pod)]
            if home and estate.scaler(home.name) in BY_POD:
                pool = estate.pools.of(home)
                self.hourly[pool] += estate.pod_units.cost(billed_size(pool.scaler, one.pod))
                self.counts[pool] += pool.scaler is Scaler.FARGATE
            elif not home or home.name not in unpriced:
                on_nodes.append(one)
        # They stay as they are, since pods that moved there would seem to cost nothing.
        self.counts.update(map(estate.pools.of, estate.unpriced))
        self.packing = packing = Packing(estate.packed, on_nodes, estate.pools, budget).consolidate()
        self.kept = grouped_by(
            (node for node in range(len(packing.nodes)) if packing.is_open[node]), packing.pool_of.__getitem__
        )
        self.swapped: defaultdict[Pool, list[Node]] = defaultdict(list)
        for pool, node in ((pool, node) for pool, own in self.kept.items() for node in own):
            price = estate.price(packing.models.get(packing.nodes[node].name, packing.nodes[node])) or 0
            if pool.scaler is Scaler.KARPENTER and (cheaper := swap(packing, node, catalogue, price)):
                price = cheaper[0]
                self.swapped[pool].append(cheaper[1])
            self.hourly[pool] += price
            self.counts[pool] += 1

    def cost(self, pool: Pool, present: Cost) -> Cost:
        nodes = present.nodes if pool.scaler is Scaler.AUTOPILOT else self.counts[pool]
        return Cost(nodes=nodes, monthly=_monthly(self.hourly[pool]))


class Statement:
    def __init__(
        self, estate: Estate, resizings: Mapping[Place, Resizing], budget: float, group_by: str, cluster: str | None
    ) -> None:
        self.estate, self._resizings, self._budget, self._group_by, self._cluster = (
            estate,
            resizings,
            budget,
            group_by,
            cluster,
        )
        self._catalogue = Catalogue(estate.packed.nodes, estate.prices, estate.price)
        self._suggested: list[Node] = []
        self._tidied = self._outcome(Stage.TIDIED)
        self.proposed = self._outcome(Stage.PROPOSED, (Stage.TIDIED, self._tidied))

    def _outcome(self, stage: Stage, earlier: tuple[Stage, Outcome] | None = None) -> Outcome:
        if earlier and all(one.stages[stage] == one.stages[earlier[0]] for one in self._resizings.values()):
            return earlier[1]
        pods = residents(
            self.estate.by_place, self._resizings, stage, lambda node: self.estate.scaler(node) is Scaler.NONE
        )
        return Outcome(self.estate, list(pods), self._catalogue, self._budget)

    def bill(self) -> Bill:
        estate, waiting = self.estate, self._outcome(Stage.WAITING, (Stage.PROPOSED, self.proposed))
        members = grouped_by(estate.nodes.values(), estate.pools.of)
        pools = sorted(
            (self._pool(pool, own) for pool, own in members.items()), key=lambda one: (-one.present.monthly, one.name)
        )
        totals = {
            name: round(sum(getattr(one, name).monthly for one in pools), 2)
            for name in ("present", "tidied", "proposed")
        }
        swapped = (
            one for stage in (self._tidied, self.proposed, waiting) for own in stage.swapped.values() for one in own
        )
        named = [*estate.packed.nodes, *swapped, *self._suggested]
        return Bill(
            cluster=self._cluster,
            prices=estate.prices.source or f"{_KEYS} ({estate.units.cpu:g} a core, {estate.units.memory:g} a GiB)",
            currency=estate.units.currency,
            price_list=(estate.prices.as_list(named, estate.units) or None) if estate.prices.source else None,
            keys=estate.pools.stated_keys or None,
            monthly=Monthly(**totals, waiting=round(sum(map(_monthly, waiting.hourly.values())), 2)),
            pools=pools,
            grouped_by=self._group_by,
            groups=groups_of(self.shares, pools),
            unpriced_nodes=sorted(one.name for one in estate.unpriced) or None,
            notes=list(self._notes(members)) or None,
            coverage=estate.coverage,
        )

    def _pool(self, pool: Pool, nodes: Sequence[Node]) -> PoolBill:
        estate, after = self.estate, self.proposed
        hourly = sum(estate.price(one) or 0 for one in nodes)
        if pool.scaler in BY_POD:
            pods = (pod for own in estate.by_place.values() for pod in own if estate.scaler(pod.node) is pool.scaler)
            hourly = sum(estate.pod_units.cost(billed_size(pool.scaler, pod)) for pod in pods)
        present, packing, kept = (
            Cost(nodes=len(nodes), monthly=_monthly(hourly)),
            after.packing,
            after.kept.get(pool, []),
        )
        short = [max((float(packing.short(node)[row]) for node in kept), default=None) for row in (0, 1)]
        pins = ((packing.nodes[node].name, *packing.pins[node]) for node in kept if node in packing.pins)
        better = (
            better_types(packing, kept, self._catalogue, estate.price, after.hourly[pool], self._budget)
            if kept
            else None
        )
        self._suggested += better.nodes if better else ()
        return PoolBill(
            name=pool.name,
            scaler=pool.scaler,
            present=present,
            tidied=self._tidied.cost(pool, present),
            proposed=after.cost(pool, present),
            bound_by="pod sizes" if pool.scaler in BY_POD else "no price" if not hourly else _bound_by(packing, kept),
            under_threshold=False if any(packing.stays[node] is Stay.THRESHOLD for node in kept) else None,
            time_short_of_cpu=short[0],
            time_short_of_memory=short[1],
            pinned=[
                PinnedNode(node=name, reason=pin, pod=pod and f"{pod.namespace}/{pod.name}") for name, pin, pod in pins
            ][:NAME_LIMIT]
            or None,
            swapped_to=counted(after.swapped[pool]) or None,
            other_types=better
            and OtherTypes(types=counted(better.nodes), saving=_monthly(after.hourly[pool] - better.hourly)),
        )

    def group_of(self, place: Place, pod_labels: Mapping[str, str]) -> str:
        if self._group_by in (BY_NAMESPACE, BY_CLUSTER):
            return place[0] if self._group_by == BY_NAMESPACE else self._cluster or NO_GROUP
        own = self._resizings[place].labels if place in self._resizings else pod_labels
        return (
            own.get(self._group_by)
            or self.estate.snapshot.namespace_labels.get(place[0], {}).get(self._group_by)
            or NO_GROUP
        )

    @cached_property
    def shares(self) -> "pd.DataFrame":
        return table_of(self._shares())

    def _shares(self) -> Iterator[Share]:
        estate, freed = self.estate, defaultdict[Place, float](float)
        by_unit = {name: node_rates(node, estate.price(node) or 0, estate.units) for name, node in estate.nodes.items()}
        pools, known = {name: estate.pools.of(node) for name, node in estate.nodes.items()}, dict[int, dict[str, int]]()

        def requests_of(pod: ClusterPod) -> dict[str, int]:
            if id(pod.shape) not in known:
                known[id(pod.shape)] = pod_requests(pod.shape)
            return known[id(pod.shape)]

        for sign, outcome in ((1, self._tidied), (-1, self.proposed)):
            for one in outcome.pods:
                freed[one.pod.namespace, workload_of(one.pod)] += sign * estate.units.cost(requests_of(one.pod))
        for place, own in estate.by_place.items():
            pods, name = [pod for pod in own if pod.node in pools], self.group_of(place, own[0].constraints.labels)
            used = self._resizings[place].used if place in self._resizings else (0, 0)
            for pod in pods:
                pool, requests = pools[pod.node], requests_of(pod)
                cost = (
                    estate.pod_units.cost(billed_size(pool.scaler, pod))
                    if pool.scaler in BY_POD
                    else part_of(requests, by_unit[pod.node])
                )
                requested = (
                    requests.get(CPU, 0) / 1000,
                    requests.get(MEMORY, 0) / GIB,
                    sum(one for key, one in requests.items() if GPU.fullmatch(key)),
                )
                yield Share(
                    name,
                    place[0],
                    pool.name,
                    cost * HOURS_A_MONTH,
                    *requested,
                    used[0],
                    used[1],
                    freed[place] / len(pods),
                )

    def _notes(self, members: Mapping[Pool, Sequence[Node]]) -> Iterator[str]:
        estate, packing = self.estate, self.proposed.packing
        keys, pending = estate.pools.keys, sum(not pod.node for own in estate.by_place.values() for pod in own)
        if estate.prices.source is None:
            has_gpus = any(one.gpus for one in estate.packed.nodes)
            yield f"They price each node by its size{', and no GPU' * has_gpus}; give --prices for what you really pay"
        if pending:
            yield f"The figures after today's include nodes for {plural(pending, 'Pending pod')}"
        if unknown := [name for name, _ in keys.pool_minimums or () if all(pool.name != name for pool in members)]:
            yield f"A minimum is given for {', '.join(unknown)}, and there is no such pool"
        if keys.pool_label and all(keys.pool_label not in one.labels for one in estate.nodes.values()):
            yield f"No node has the label {keys.pool_label}"
        if set(self.shares["name"]) == {NO_GROUP}:
            yield f"No workload or Namespace has the label {self._group_by}"
        if estate.prices.source and not estate.prices.of_pods and any(pool.scaler in BY_POD for pool in members):
            yield f"Pods on Fargate or Autopilot are priced by {_KEYS}; give pods in the price file"
        if any(pool.scaler is Scaler.KARPENTER and not estate.pools.node_pool(own[0]) for pool, own in members.items()):
            yield "Karpenter's NodePools cannot be read, so each is taken to consolidate within the types that it runs"
        if packing.unplaced:
            yield f"No node like today's would take {plural(packing.unplaced, 'pod')}, which no figure includes"


def _monthly(hourly: float) -> float:
    return round(hourly * HOURS_A_MONTH, 2)


def _fullest(packing: Packing, kept: Sequence[int]) -> tuple[str, bool]:
    """The resource of which the pool has least to spare, and whether the sums would fit one node fewer."""
    nodes = packing.table.nodes
    allocatable = nodes.allocatable[:, kept]
    used = (allocatable - packing.layout.free[:, kept]).sum(axis=1)
    shares = {
        name: (one / whole if (whole := int(own.sum())) else 0)
        for name, one, own in zip(nodes.resources, used, allocatable, strict=True)
    }
    name = max(shares, key=lambda one: (bool(GPU.fullmatch(one) and shares[one]), shares[one]))
    return name, bool((used <= allocatable.sum(axis=1) - allocatable.min(axis=1)).all())


def _bound_by(packing: Packing, kept: Sequence[int]) -> str:
    if not kept:
        return "nothing"
    (name, has_room), stays = _fullest(packing, kept), {packing.stays[node] for node in kept}
    resource = "GPUs" if GPU.fullmatch(name) else RESOURCES[name].label if name in RESOURCES else name
    has_rules = any(packing.mover.rules(row).counts_others for node in kept for row in packing.movers(node))
    has_zones = any(
        one.key == ZONE
        for node in kept
        for row in packing.movers(node)
        for one in packing.table.pods[row].constraints.node_selector
    )
    for is_so, words in (
        (resource == "GPUs" and not has_room, resource),
        (Stay.POLICY in stays, "its NodePool"),
        (Stay.MINIMUM in stays and (has_room or packing.pools.minimum(packing.pool_of[kept[0]]) == 1), "its minimum"),
        (not has_room and stays != {Stay.PINNED}, resource),
        (stays == {Stay.PINNED}, "pinned pods"),
        (Stay.OVERLOAD in stays, "peaks of usage"),
        (Stay.NO_ROOM in stays and has_rules, "placement rules"),
        (Stay.NO_ROOM in stays and has_zones, "zones"),
    ):
        if is_so:
            return words
    return resource
