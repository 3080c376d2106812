"""Reads the prices of nodes from the series of OpenCost or of Karpenter."""

from collections.abc import Iterator, Sequence

from sizewright.base.units import CPU, MEMORY
from sizewright.domain.cluster import Node
from sizewright.domain.prices import NodePrices, Offer
from sizewright.prom.other_sources import RECHECK_SECONDS
from sizewright.prom.promql import label_matchers
from sizewright.prom.session import PromClient

OPENCOST, KARPENTER = "OpenCost's series", "Karpenter's series"
NODE_COST = "node_total_hourly_cost"
_OF_A_TYPE = "karpenter_cloudprovider_instance_type"


def read_prices(client: PromClient, nodes: Sequence[Node], now: int) -> NodePrices:
    """The first source that knows any of these nodes. Its answer serves for a while."""
    with client.learned.lock:
        at, known = client.learned.prices
        if abs(now - at) > RECHECK_SECONDS:
            known = _of_opencost(client, nodes, now) or _of_karpenter(client, nodes, now) or NodePrices()
            client.learned.prices = now, known
    return known


def _latest(client: PromClient, metric: str, by: str, now: int) -> Iterator[tuple[dict[str, str], float]]:
    query = f"max by ({by}) (last_over_time({metric}{{{','.join(label_matchers(client.settings.labels))}}}[1h])) > 0"
    return ((one.labels, float(one.values[0])) for one in client.query(query, now) if len(one.values))


def _of_opencost(client: PromClient, nodes: Sequence[Node], now: int) -> NodePrices | None:
    # A scrape without honor_labels may give `node` to the exporter's own.
    found = _latest(client, NODE_COST, "node, exported_node", now)
    by_node = {labels.get("exported_node") or labels.get("node", ""): price for labels, price in found}
    known = [node for node in nodes if node.name in by_node]
    by_offer = {Offer(one.instance_type, one.is_spot): by_node[one.name] for one in known if one.instance_type}
    return NodePrices(OPENCOST, by_node=by_node, by_offer=by_offer) if known else None


def _of_karpenter(client: PromClient, nodes: Sequence[Node], now: int) -> NodePrices | None:
    found = _latest(client, f"{_OF_A_TYPE}_offering_price_estimate", "instance_type, capacity_type, zone", now)
    by_offer = {
        Offer(labels.get("instance_type", ""), labels["capacity_type"] == "spot", labels.get("zone", "")): price
        for labels, price in found
        if labels.get("capacity_type") in ("spot", "on-demand")
    }
    if not {offer.instance_type for offer in by_offer} & {node.instance_type for node in nodes}:
        return None
    cores, sizes = (
        {
            labels.get("instance_type", ""): value
            for labels, value in _latest(client, f"{_OF_A_TYPE}_{name}", "instance_type", now)
        }
        for name in ("cpu_cores", "memory_bytes")
    )
    both = {name: {CPU: int(1000 * cores[name]), MEMORY: int(sizes[name])} for name in cores.keys() & sizes}
    return NodePrices(KARPENTER, "USD", by_offer=by_offer, sizes=both)
