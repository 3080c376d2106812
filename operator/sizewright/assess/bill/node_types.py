"""Cheaper instance types: those that Karpenter would swap in, and those that would suit a whole pool better."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sizewright.assess.bill.packing import Packing, like
from sizewright.assess.bill.scenario import Resident
from sizewright.base.units import CPU, MEMORY, MIB, SIZED
from sizewright.domain.cluster import INSTANCE_TYPE, Node
from sizewright.domain.constraints import Selector, selects
from sizewright.domain.prices import NodePrices

_ARCH, _OF_AWS = "kubernetes.io/arch", "karpenter.k8s.aws/instance-"
_AWS_NAME = re.compile(r"(?P<family>(?P<category>[a-z]+)(?P<generation>\d+)(?P<options>[a-z-]*))\.(?P<size>[\w-]+)")
# Their CPU runs on credits, their price is that of an accelerator, or they are long outdated.
_SPECIAL = re.compile(
    r"[cmr][123]\..*|(t|g|gr|p|inf|trn|dl|f|vt|mac)\d.*\..*|Standard_[BN].*|e2-(micro|small|medium)|[fg]1-.*"
)
_ARM = re.compile(r"a1\..*|[a-z]+\d+g[a-z-]*\..*|Standard_\w+?\d+[a-z]*p[a-z]*_v\d|(t2a|c4a|n4a)-.*")
_MOST_CANDIDATES, _MOST_SINGLES = 8, 4
# Pods do not fill a node to the brim.
_MARGINS = 1, 1.08, 1.25
# Less is not worth a new pool.
_LEAST_GAIN = 0.05
Price = Callable[[Node], float | None]


class Choice(NamedTuple):
    nodes: list[Node]
    hourly: float


class Catalogue:
    """The instance types whose size is known."""

    def __init__(self, nodes: Sequence[Node], prices: NodePrices, price: Price) -> None:
        self._seen = {node.instance_type: node for node in nodes if node.instance_type and not node.gpus}
        self._sizes = {
            **{name: one for name, one in prices.sizes.items() if not _SPECIAL.fullmatch(name)},
            **{name: node.size for name, node in self._seen.items()},
        }
        # The keys give every type the same worth for its money.
        self._price, self._is_priced = price, prices.source is not None
        self._variants: dict[object, list[tuple[float, Node]]] = {}

    def variants(self, model: Node) -> list[tuple[float, Node]]:
        """That node as each other type of its architecture, the cheapest first."""
        key = (
            model.instance_type,
            model.is_spot,
            model.zone,
            tuple(sorted(set(model.labels.items()) - {(name, model.name) for name in model.labels})),
        )
        if key not in self._variants:
            others = (self._as(model, name) for name in self._sizes if self._is_priced and not model.gpus)
            priced = ((self._price(one), one) for one in others if _is_arm(one) == _is_arm(model))
            self._variants[key] = sorted(((price, one) for price, one in priced if price), key=lambda pair: pair[0])
        return self._variants[key]

    def _as(self, model: Node, name: str) -> Node:
        own = {key: value for key, value in model.labels.items() if not _is_about_type(key)}
        if seen := self._seen.get(name):
            labels = {key: value for key, value in seen.labels.items() if _is_about_type(key)}
            return replace(model, name="", labels=own | labels, allocatable=seen.allocatable, capacity=seen.capacity)
        size = self._sizes[name]
        # The system keeps at least what it does today, and no less of a share.
        kept = {one: (model.size[one] - model.allocatable[one]) * max(1, size[one] / model.size[one]) for one in SIZED}
        allocatable = {**model.allocatable, **{one: int(size[one] - kept[one]) for one in SIZED}}
        # A smaller node has fewer addresses for pods.
        allocatable["pods"] = int(model.allocatable.get("pods", 0) * min(1, size[CPU] / model.size[CPU]))
        labels = {INSTANCE_TYPE: name, _ARCH: "arm64" if _ARM.fullmatch(name) else "amd64"}
        if match := _AWS_NAME.fullmatch(name):
            facts = {**match.groupdict(), "cpu": str(size[CPU] // 1000), "memory": str(size[MEMORY] // MIB)}
            labels |= {f"{_OF_AWS}{key}": value for key, value in facts.items()}
        return replace(model, name="", labels=own | labels, allocatable=allocatable, capacity=size)


def _is_about_type(label: str) -> bool:
    return label.endswith(("/instance-type", "/arch", "/machine-family")) or "/instance-" in label or "/sku-" in label


def _is_arm(node: Node) -> bool:
    return node.labels.get(_ARCH, "arm64" if _ARM.fullmatch(node.instance_type) else "amd64") == "arm64"


def _meets(requirements: Selector, labels: Mapping[str, str]) -> bool:
    """One on a fact of the type that is not known is not met."""
    return all(one.key in labels and one.matches(labels) for one in requirements if _is_about_type(one.key))


def swap(packing: Packing, node: int, catalogue: Catalogue, price: float) -> tuple[float, Node] | None:
    """Karpenter replaces a node by one cheaper node that holds its pods. It swaps no spot node unless a gate is on."""
    model, table = packing.nodes[node], packing.table
    policy = packing.pools.node_pool(model)
    if model.is_spot or node in packing.pins or (policy and not policy.consolidates):
        return None
    held, before = packing.layout.held[packing.rows[node]].sum(axis=0), packing.short(node)
    needs = {name: amount for name, amount in zip(table.nodes.resources, held.tolist(), strict=True) if amount}
    # Without its NodePool, only the types that it runs are known to be allowed.
    own = {
        one.instance_type
        for one, pool in zip(packing.nodes, packing.pool_of, strict=True)
        if pool == packing.pool_of[node]
    }
    rules = {table.pods[row].constraints for row in packing.movers(node)}
    for hourly, other in catalogue.variants(model):
        if hourly >= price:
            return None
        labels = {**model.labels, **dict.fromkeys(filter(_is_about_type, model.labels), ""), **other.labels}
        if (
            all(other.allocatable.get(name, 0) >= amount for name, amount in needs.items())
            and (_meets(policy.requirements, other.labels) if policy else other.instance_type in own)
            and all(
                selects(one.node_selector, labels)
                and (one.node_terms is None or any(selects(term.labels, labels) for term in one.node_terms))
                for one in rules
            )
            and packing.is_within_budget(
                packing.short(node, np.array([other.allocatable[one] for one in SIZED])), before
            )
        ):
            return hourly, other
    return None


def better_types(
    packing: Packing, own: Sequence[int], catalogue: Catalogue, price: Price, hourly: float, budget: float
) -> Choice | None:
    """For the nodes of one pool. An integer program chooses by the sums, and the placement then has the last word."""
    models = list({packing.nodes[node].zone: packing.nodes[node] for node in own}.values())
    rows, first = [row for node in own for row in packing.movers(node)], own[0]
    if not rows or any(node in packing.pins for node in own) or len({packing.nodes[node].is_spot for node in own}) > 1:
        return None
    held, names = packing.layout.held[:, : len(SIZED) + 1], packing.table.nodes.resources[: len(SIZED) + 1]
    daemons = sorted(set(packing.rows[first]) - set(rows))
    demand, largest, overhead = held[rows].sum(axis=0), held[rows].max(axis=0), held[daemons].sum(axis=0)
    rooms = (
        (cost, one, np.array([one.allocatable.get(name, 0) for name in names]) - overhead)
        for cost, one in catalogue.variants(models[0])
    )
    # About half a pod of each node stays empty.
    mean = demand / len(rows)
    # No pool is to rest on fewer than two nodes, or to leave a zone.
    least = max(packing.pools.minimum(packing.pool_of[first]), len(models), min(2, len(own)))
    fitting = sorted(
        (one for one in rooms if (one[2] >= largest).all()),
        key=lambda one: one[0] * max(least, np.ceil((demand / np.maximum(one[2] - mean / 2, 1)).max())),
    )
    fitting = fitting[:_MOST_CANDIDATES]

    def held_by(among: Sequence[tuple[float, Node, np.ndarray]]) -> Choice | None:
        for margin in _MARGINS if among else ():
            counts = _cheapest([one[0] for one in among], np.array([one[2] for one in among]).T, demand * margin, least)
            types = [one[1].instance_type for one, count in zip(among, counts, strict=True) for _ in range(count)]
            nodes = list(_nodes(types, models, catalogue))
            cost = sum(price(one) or hourly for one in nodes)
            is_same = set(types) == {packing.nodes[node].instance_type for node in own}
            if is_same or len(nodes) < len(types) or not nodes or cost > hourly * (1 - _LEAST_GAIN):
                return None
            if _holds(packing, nodes, rows, daemons, budget):
                return Choice(nodes, cost)
        return None

    # One type is simpler to run, so a mix must be clearly cheaper.
    single = next(filter(None, (held_by([one]) for one in fitting[:_MOST_SINGLES])), None)
    hourly = single.hourly if single else hourly
    return (held_by(fitting) if len(fitting) > 1 else None) or single


def _cheapest(costs: Sequence[float], rooms: np.ndarray, demand: np.ndarray, least: int) -> list[int]:
    # Importing scipy takes half a second, which a bill without other types need not pay.
    from scipy.optimize import LinearConstraint, milp

    covers = LinearConstraint(
        np.vstack([rooms / np.maximum(demand, 1)[:, None], np.ones(len(costs)) / least]), lb=np.append(demand > 0, 1)
    )
    found = milp(
        costs, constraints=covers, integrality=np.ones(len(costs)), options={"mip_rel_gap": 0.01, "node_limit": 2000}
    )
    return [0] * len(costs) if found.x is None else [round(count) for count in found.x]


def _nodes(types: Sequence[str], models: Sequence[Node], catalogue: Catalogue) -> Iterator[Node]:
    """Spread over the pool's zones, where each has that type."""
    for index, name in enumerate(types):
        variants = catalogue.variants(models[index % len(models)])
        yield from [like(one, f"new-{index}") for _, one in variants if one.instance_type == name]


def _holds(packing: Packing, nodes: list[Node], rows: Sequence[int], daemons: Sequence[int], budget: float) -> bool:
    def resident(row: int, node: str) -> Resident:
        return Resident(packing.table.pods[row]._replace(node=node), packing.peaks[row])

    pods = [*(resident(row, node.name) for node in nodes for row in daemons), *(resident(row, "") for row in rows)]
    trial = Packing(replace(packing.table.snapshot, nodes=nodes), pods, packing.pools, budget)
    return not (trial.models or trial.unplaced) and all(
        (trial.short(node) <= budget).all() for node in range(len(nodes))
    )


def counted(nodes: Sequence[Node]) -> dict[str, int]:
    return dict(Counter(one.instance_type for one in nodes).most_common())
