"""What nodes cost by the hour, and what follows from that for a core and a GiB."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from sizewright.api.bill import Bill
from sizewright.api.objects import Json
from sizewright.base.groups import grouped_by
from sizewright.base.units import CPU, GIB, MEMORY, Amounts
from sizewright.config.keys import CommonKeys
from sizewright.config.prices import PriceList, parse_prices
from sizewright.domain.cluster import Node

_THEN = ", as read with the advice"


class UnitPrices(NamedTuple):
    cpu: float
    memory: float
    currency: str | None = None
    # Someone chose them, and they are not just the built-in ones.
    is_stated: bool = False

    @classmethod
    def of(cls, keys: CommonKeys) -> Self:
        is_stated = bool(keys.model_fields_set & {"cpu_price", "mem_price", "currency"})
        return cls(keys.cpu_price, keys.mem_price, keys.currency, is_stated)

    def cost(self, amounts: Amounts) -> float:
        return amounts.get(CPU, 0) / 1000 * self.cpu + amounts.get(MEMORY, 0) / GIB * self.memory


class Offer(NamedTuple):
    instance_type: str
    is_spot: bool
    # Empty for any.
    zone: str = ""


@dataclass(frozen=True)
class NodePrices:
    """Without a source, the keys price each node by its size."""

    source: str | None = None
    currency: str | None = None
    by_node: Mapping[str, float] = field(default_factory=dict)
    by_offer: Mapping[Offer, float] = field(default_factory=dict)
    # The capacity of instance types that the cluster may not run.
    sizes: Mapping[str, Amounts] = field(default_factory=dict)
    of_pods: tuple[float, float] | None = None

    @classmethod
    def listed(cls, prices: PriceList, source: str) -> Self:
        types = prices.instance_types.items()
        offers = (
            (Offer(name, is_spot), one.spot if is_spot else one.on_demand)
            for name, one in types
            for is_spot in (False, True)
        )
        return cls(
            source,
            prices.currency,
            by_offer={offer: price for offer, price in offers if price},
            sizes={name: {CPU: one.cpu, MEMORY: one.memory} for name, one in types if one.cpu and one.memory},
            of_pods=(prices.pods.cpu, prices.pods.memory) if prices.pods else None,
        )

    @classmethod
    def of_bill(cls, bill: Bill) -> Self:
        source = f"{bill.prices.removesuffix(_THEN)}{_THEN}"
        return cls.listed(parse_prices(bill.price_list, "the bill that came with the advice"), source)

    def as_list(self, nodes: Iterable[Node], keys: UnitPrices) -> Json:
        """Enough to draw up the same bill again."""
        types: dict[str, Json] = {}
        for (name, is_spot), own in grouped_by(nodes, lambda node: (node.instance_type, node.is_spot)).items():
            if name and (prices := [price for one in own if (price := self.of(one, keys))]):
                types.setdefault(name, {})["spot" if is_spot else "onDemand"] = round(sum(prices) / len(prices), 6)
                types[name] |= (
                    {"cpu": f"{size[CPU]}m", "memory": str(size[MEMORY])} if (size := self.sizes.get(name)) else {}
                )
        pods = {"pods": dict(zip((CPU, MEMORY), self.of_pods, strict=True))} if self.of_pods else {}
        return (
            {"instanceTypes": types, **pods, **({"currency": self.currency} if self.currency else {})}
            if types or pods
            else {}
        )

    def of(self, node: Node, keys: UnitPrices) -> float | None:
        if self.source is None:
            return keys.cost(node.size)
        offer = Offer(node.instance_type, node.is_spot, node.zone)
        return self.by_node.get(node.name) or self.by_offer.get(offer) or self.by_offer.get(offer._replace(zone=""))

    def units(self, nodes: Iterable[Node], keys: UnitPrices) -> UnitPrices:
        """The keys say how a node's price divides between CPU and memory. A node with GPUs says nothing of either."""
        priced = [(price, node) for node in nodes if not node.gpus and self.source and (price := self.of(node, keys))]
        if not (by_keys := sum(keys.cost(node.size) for _, node in priced)):
            return keys._replace(currency=self.currency or keys.currency)
        factor = sum(price for price, _ in priced) / by_keys
        # Three digits hide the drift of spot prices.
        cpu, memory = (float(f"{one * factor:.3g}") for one in keys[:2])
        return UnitPrices(cpu, memory, self.currency or keys.currency, True)
