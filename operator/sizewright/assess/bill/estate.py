"""A cluster as the bill sees it: its priced nodes, and the pods that need them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from sizewright.api.bill import Scaler
from sizewright.api.coverage import Coverage
from sizewright.api.selectors import Match
from sizewright.api.totals import Pin
from sizewright.assess.bill.pod_billing import AUTOPILOT_CLASSES, compute_class
from sizewright.assess.coverage import Place, Places
from sizewright.base.groups import grouped_by
from sizewright.domain.cluster import ZONE, ClusterPod, Node, Snapshot, workload_of
from sizewright.domain.constraints import VOLUME_TOPOLOGY, Constraints
from sizewright.domain.pools import Pools
from sizewright.domain.prices import NodePrices, UnitPrices

# cluster-autoscaler neither keeps nor adds a node for a pod under this priority.
_EXPENDABLE_PRIORITY = -10
BY_POD = Scaler.FARGATE, Scaler.AUTOPILOT


@dataclass(frozen=True)
class Estate:
    snapshot: Snapshot
    pools: Pools
    prices: NodePrices
    now: int
    # For each claim, by namespace and name, the zones or nodes that its volume is tied to.
    volume_places: Mapping[tuple[str, str], frozenset[str]] = field(default_factory=dict)
    places: Places = field(default_factory=lambda: Places({}))

    @cached_property
    def nodes(self) -> dict[str, Node]:
        """Autopilot bills the whole node where a pod has chosen its hardware."""
        chosen = {pod.node for pod in self.snapshot.pods if compute_class(pod) not in AUTOPILOT_CLASSES}
        return {
            node.name: replace(node, is_billed_by_pod=False) if node.gpus or node.name in chosen else node
            for node in self.snapshot.nodes
        }

    @cached_property
    def packed(self) -> Snapshot:
        """With only the nodes that are billed as such, at a known price."""
        return replace(
            self.snapshot,
            nodes=[
                one
                for one in self.nodes.values()
                if self.scaler(one.name) not in BY_POD and self.price(one) is not None
            ],
        )

    @cached_property
    def unpriced(self) -> list[Node]:
        return [one for one in self.nodes.values() if self.scaler(one.name) not in BY_POD and self.price(one) is None]

    @cached_property
    def units(self) -> UnitPrices:
        return self.prices.units(self.packed.nodes, UnitPrices.of(self.pools.keys))

    @property
    def pod_units(self) -> UnitPrices:
        return UnitPrices(*self.prices.of_pods) if self.prices.of_pods else UnitPrices.of(self.pools.keys)

    @cached_property
    def _scalers(self) -> dict[str, Scaler]:
        return {name: self.pools.of(node).scaler for name, node in self.nodes.items()}

    def scaler(self, node_name: str) -> Scaler | None:
        return self._scalers.get(node_name)

    def price(self, node: Node) -> float | None:
        return self.prices.of(node, UnitPrices.of(self.pools.keys))

    @cached_property
    def by_place(self) -> dict[Place, list[ClusterPod]]:
        """A workload's pods that have a node come first."""
        pods = sorted(self._pods(), key=lambda pod: not pod.node)
        return grouped_by(pods, lambda pod: (pod.namespace, workload_of(pod)))

    @property
    def coverage(self) -> Coverage:
        return self.places.coverage(pod for pod in self.snapshot.pods if not pod.is_terminating)

    def _pods(self) -> Iterator[ClusterPod]:
        in_zone: dict[tuple[int, str], Constraints] = {}
        for pod in self.snapshot.pods:
            node, rules = self.nodes.get(pod.node), pod.constraints
            is_expendable = pod.priority < _EXPENDABLE_PRIORITY and self.scaler(pod.node) is Scaler.CLUSTER_AUTOSCALER
            if pod.is_terminating or is_expendable or (pod.belongs_to_node and not node):
                continue
            if not pod.belongs_to_node and (key_of_advice := self.places.of(pod)[1]) != workload_of(pod):
                pod = pod._replace(owner=key_of_advice)
            if pod.protected_until > self.now:
                pod = pod._replace(pin=Pin.PROTECTED)
            if node and VOLUME_TOPOLOGY in rules.unmodelled:
                places = [self.volume_places.get((pod.namespace, claim)) for claim in pod.claims]
                is_local = any(node.name in one for one in places if one)
                # A volume that cannot be read is taken to be in one zone, as a cloud's disks are.
                zone = node.zone if not places or any(one is None or one for one in places) else ""
                if (key := (id(rules), zone)) not in in_zone:
                    selector = rules.node_selector + ((Match(ZONE, "In", (zone,)),) if zone else ())
                    unmodelled = tuple(one for one in rules.unmodelled if one != VOLUME_TOPOLOGY)
                    in_zone[key] = replace(rules, node_selector=selector, unmodelled=unmodelled)
                pod = pod._replace(constraints=in_zone[key], pin=Pin.LOCAL_VOLUME if is_local else pod.pin)
            yield pod
