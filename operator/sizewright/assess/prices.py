"""What reserving pods costs. Every figure in money comes from here."""

import re

import numpy as np

from sizewright.base.units import CPU, GIB, MEMORY, SIZED, to_usage
from sizewright.domain.cluster import GPU, Node
from sizewright.domain.history import Floats
from sizewright.domain.pods import PodShape, pod_requests
from sizewright.domain.prices import UnitPrices


def reserved(shape: PodShape) -> Floats:
    """Cores and GiB, by what the scheduler sets aside, which an init container may decide."""
    requests = pod_requests(shape)
    return np.array([to_usage(CPU, requests.get(CPU, 0)), requests.get(MEMORY, 0) / GIB])


def hourly_cost(prices: UnitPrices, cores_and_gib: Floats) -> float:
    return float(cores_and_gib[0] * prices.cpu + cores_and_gib[1] * prices.memory)


def node_rates(node: Node, price: float, units: UnitPrices) -> dict[str, float]:
    """The price of one of each allocatable unit. What a node with GPUs costs beyond its size is the GPUs' part."""
    worth = {name: units.cost({name: node.size.get(name, 0)}) for name in SIZED}
    cards = {name: count * _cards(name) for name, count in node.allocatable.items() if count and GPU.fullmatch(name)}
    worth |= {name: max(0, price - sum(worth.values())) * own / sum(cards.values()) for name, own in cards.items()}
    whole = sum(worth.values()) or 1
    return {name: price * one / whole / (node.allocatable.get(name) or 1) for name, one in worth.items()}


def _cards(resource: str) -> float:
    """A MIG profile names its sevenths of a card."""
    return int(found[1]) / 7 if (found := re.search(r"/mig-(\d+)g", resource)) else 1
