"""What a pod says about where it may run. Only hard rules are kept, since preferences never leave a pod Pending."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sizewright.api.selectors import Match

DEFAULT_SCHEDULER = "default-scheduler"
HOSTNAME = "kubernetes.io/hostname"
ANY_ADDRESS = "0.0.0.0"
VOLUME_TOPOLOGY = "volume topology"

# All must hold.
Selector = tuple[Match, ...]


def selects(selector: Selector | None, labels: Mapping[str, str]) -> bool:
    return selector is not None and all(match.matches(labels) for match in selector)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


class Toleration(NamedTuple):
    """An empty key or effect, and a value of None, stand for any."""

    key: str
    value: str | None = None
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        return self.key in ("", taint.key) and self.value in (None, taint.value) and self.effect in ("", taint.effect)


class NodeTerm(NamedTuple):
    labels: Selector
    fields: Selector


class PodTerm(NamedTuple):
    """With neither namespaces nor a selector for them, it looks in the pod's own."""

    selector: Selector | None
    topology_key: str
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None


class Spread(NamedTuple):
    selector: Selector | None
    topology_key: str
    max_skew: int
    min_domains: int = 1
    honours_affinity: bool = True
    honours_taints: bool = False


class HostPort(NamedTuple):
    port: int
    protocol: str = "TCP"
    address: str = ANY_ADDRESS

    def clashes(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (self.address == other.address or ANY_ADDRESS in (self.address, other.address))


@dataclass(frozen=True, slots=True)
class Constraints:
    labels: Mapping[str, str] = field(default_factory=dict, hash=False)
    priority_class: str = ""
    scheduler: str = DEFAULT_SCHEDULER
    # Set in a template, it bypasses the scheduler. In a pod it is only where the pod runs.
    node_name: str = ""
    node_selector: Selector = ()
    # Any one must hold. None where there is no required node affinity.
    node_terms: tuple[NodeTerm, ...] | None = None
    tolerations: tuple[Toleration, ...] = ()
    affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spreads: tuple[Spread, ...] = ()
    host_network: bool = False
    host_ports: tuple[HostPort, ...] = ()
    # Rules that can only rule out more nodes, and are not modelled.
    unmodelled: tuple[str, ...] = ()
