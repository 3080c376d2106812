"""What the idle recommenders judge, what they are told, and what they find."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from sizewright.api.objects import TargetRef
from sizewright.api.totals import Pin
from sizewright.base.errors import Reason
from sizewright.base.units import HOUR
from sizewright.config.keys import Keys
from sizewright.domain.cluster import ClusterPod, Node
from sizewright.domain.history import Series
from sizewright.domain.pods import ObjectKey, Pod
from sizewright.domain.workload import Workload


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A Node, a PersistentVolume, a Service, or what holds GPUs."""

    ref: TargetRef
    uid: str = ""
    labels: Mapping[str, str]
    is_ignored: bool = False
    # The object that made it, and would make it again.
    owner: ObjectKey | None = None

    @property
    def namespace(self) -> str:
        """The one that it serves, if any."""
        return self.ref.namespace


@dataclass(frozen=True, kw_only=True)
class Volume(Candidate):
    # The namespace and the name of the claim that it is or was bound to.
    claim: tuple[str, str] | None
    phase: str
    # When it last changed its phase, where the API server records that.
    phase_since: float | None
    # The values that its node affinity asks for. A local volume names its node so.
    places: frozenset[str]

    @property
    def namespace(self) -> str:
        return self.claim[0] if self.claim else ""


@dataclass(frozen=True, kw_only=True)
class Service(Candidate):
    is_load_balancer: bool
    selector: Mapping[str, str]


class Claim(NamedTuple):
    namespace: str
    name: str
    # Pods on several nodes can mount it at once.
    is_shared: bool
    owner: ObjectKey | None
    # The name of the volume that it is bound to, if any.
    volume: str
    is_ignored: bool


class Gauge(NamedTuple):
    """A query over objects that are no containers. `$labels` is the place for more matchers, and `$step` its range."""

    expression: str
    # The labels that name an object.
    by: tuple[str, ...]
    step: int = HOUR


class Consumers(Protocol):
    """Whatever might use a candidate. Each raises SizewrightError where its answer would be incomplete."""

    now: int

    def pods(self, namespace: str) -> Sequence[Pod]: ...

    def workloads(self, namespace: str) -> Sequence[Workload]: ...

    def claims(self, namespace: str) -> Sequence[Claim]: ...

    def addresses(self, service: TargetRef) -> int: ...

    def node(self, name: str) -> tuple[Node, Sequence[ClusterPod]]: ...

    def local_volumes(self, node: Node) -> Sequence[Volume]: ...

    def dedicated_to(self, node: str) -> ClusterPod | None:
        """One of its pods whose DaemonSet or static manifest runs on no node that has other pods."""

    def pin(self, node: str) -> Pin | None:
        """What keeps the node from being drained along with the others that can be."""

    def history(self, gauge: Gauge) -> Mapping[tuple[str, ...], Series]:
        """Over idle-length, by the labels of each object."""


class InUse(NamedTuple):
    why: str
    reason: Reason = Reason.IN_USE


@dataclass(frozen=True)
class Unused:
    """As it is now, with what is known of its past."""

    why: str
    # The steps in which the history shows it in use, and those in which that could have been seen.
    used: Series | None = None
    watched: Series | None = None
    # From the API server's own record.
    since: float | None = None
    # When someone last did something to it that no history of use shows.
    touched: float | None = None
    # What the records show.
    state: str = "no use"
    # What to do instead of deleting it.
    advice: str | None = None


@dataclass(frozen=True, kw_only=True)
class IdleRecommender:
    kind: str
    keys: type[Keys] = Keys
    judge: Callable[[Any, Any, Consumers], InUse | Unused]
