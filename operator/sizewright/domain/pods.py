"""Pods and their containers, and what they take of a node or a quota, as Kubernetes 1.34 counts it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, NamedTuple

from sizewright.api.codec import container_values
from sizewright.api.values import LIMIT, REQUEST, Key, Value, Values
from sizewright.base.units import HOUR, MINUTE, SIZED, Amounts

KUBERNETES_VERSION = "1.34"
# For how long the samples of a running pod may stop, and how soon the first must come.
LONGEST_SILENCE_SECONDS, _FIRST_SAMPLES_SECONDS = 2 * HOUR, 30 * MINUTE
# A pod that starts is busy or unready for up to this long, as far as a rate over minutes can tell.
START_UP_SECONDS = 10 * MINUTE
# A runtime also needs memory outside its heap: code, stacks and buffers.
HEAP_HEADROOM = 1.25
QosClass = Literal["Guaranteed", "Burstable", "BestEffort"]


class ObjectKey(NamedTuple):
    """An object within a known namespace, as owner references and owner series name it."""

    kind: str
    name: str


class Heap(NamedTuple):
    """The most memory that a runtime was told it may take."""

    size_bytes: int
    setting: str


class OomKill(NamedTuple):
    pod: str
    container: str
    at: float
    # What it died at: 0 for no limit, None if unknown.
    limit: int | None


class Death(NamedTuple):
    """An end that nobody asked for, and that is not known to be an OOM kill."""

    pod: str
    container: str
    at: float
    # To follow the container's name.
    words: str
    # Of an eviction for memory: what it used, or 0 where the kubelet does not say.
    usage: int | None = None


class Role(StrEnum):
    APP = "app"
    SIDECAR = "sidecar"
    INIT = "init"


@dataclass(frozen=True, slots=True)
class Container:
    name: str
    role: Role = Role.APP
    requests: Amounts = field(default_factory=dict)
    limits: Amounts = field(default_factory=dict)
    heap: Heap | None = None
    # The setting by which its runtime sizes itself from the memory limit.
    sized_by_limit: str | None = None
    # The resources whose resizePolicy is RestartContainer.
    restarts_on_resize: tuple[str, ...] = ()
    image: str = ""
    # The sizes that its settings about memory name, together, and a setting whose value lies elsewhere.
    budget: Heap | None = None
    unread_setting: str | None = None
    # The sizeLimit of each volume in memory that it mounts, or 0.
    memory_volumes: tuple[int, ...] = ()
    # The seconds after which a probe ends a start, and whether a probe keeps it unready until it has started.
    start_deadline: int | None = None
    shows_its_start: bool = False
    # What else must end in time under its CPU limit, even where it has never been throttled.
    timed_work: str | None = None
    # The fields of each entry of resources.claims.
    claims: tuple[tuple[tuple[str, str], ...], ...] = ()

    def request(self, resource: str) -> int | None:
        """A limit with no request sets the request."""
        return self.requests.get(resource, self.limits.get(resource))

    @property
    def effective_requests(self) -> Amounts:
        return {**self.limits, **self.requests}

    def with_values(self, values: Values) -> "Container":
        def amounts(field: str, present: Amounts) -> dict[str, int]:
            own = {one: values[key] for one in SIZED if (key := Key(field, one, self.name)) in values}
            return {resource: amount for resource, amount in {**present, **own}.items() if amount is not None}

        return replace(self, requests=amounts(REQUEST, self.requests), limits=amounts(LIMIT, self.limits))


def values_of(containers: Iterable[Container]) -> dict[Key, Value]:
    each = (container_values(one.name, one.effective_requests, one.limits) for one in containers)
    return {key: value for values in each for key, value in values.items()}


@dataclass(frozen=True, slots=True)
class PodShape:
    """The resources of a pod or a template. Init containers come first, in their order."""

    containers: tuple[Container, ...] = ()
    pod_requests: Amounts = field(default_factory=dict)
    pod_limits: Amounts = field(default_factory=dict)
    overhead: Amounts = field(default_factory=dict)
    # Whether activeDeadlineSeconds is set, which quota scopes ask.
    has_deadline: bool = False
    # A RuntimeClass can tell a pod so and not its template.
    is_windows: bool = field(default=False, compare=False)
    # The values that its programs read, each with the name that they read it by.
    settings: Mapping[Key, str] = field(default_factory=dict)
    # The containers whose resources another container sets, each with that one's name.
    resizers: Mapping[str, str] = field(default_factory=dict)

    @property
    def running(self) -> tuple[Container, ...]:
        """App containers and native sidecars."""
        return tuple(container for container in self.containers if container.role is not Role.INIT)

    def container(self, name: str) -> Container | None:
        return next((container for container in self.containers if container.name == name), None)

    def with_values(self, values: Values) -> "PodShape":
        return replace(self, containers=tuple(one.with_values(values) for one in self.containers))

    def reserved(self, resource: str) -> int:
        """What the running pod sets aside."""
        return self.pod_requests.get(resource) or sum(container.request(resource) or 0 for container in self.running)

    def hpa_request(self, resource: str, container_name: str | None = None) -> int | None:
        """The request as the HPA controller counts it, or None where it cannot compute a utilisation."""
        if self.pod_requests.get(resource) and not container_name:
            return self.pod_requests[resource] + self.overhead.get(resource, 0)
        requests = [one.request(resource) for one in self.running if container_name in (None, one.name)]
        return None if None in requests else sum(request or 0 for request in requests) or None


@dataclass(frozen=True, slots=True)
class Pod:
    namespace: str
    name: str
    labels: Mapping[str, str]
    owner: ObjectKey | None
    shape: PodShape
    created_at: float
    ready_since: float | None
    # Neither finished nor being deleted.
    active: bool
    oom_kills: tuple[OomKill, ...] = ()
    is_crash_looping: bool = False
    node: str = ""
    # From its creation to Ready, where it has never restarted.
    startup_seconds: float | None = None
    # By container, where there were any.
    restarts: Mapping[str, int] = field(default_factory=dict)
    # The scheduler has found no node for it.
    is_unschedulable: bool = False
    claims: tuple[str, ...] = ()
    deaths: tuple[Death, ...] = ()
    # From each container's last start until the pod was Ready.
    start_seconds: Mapping[str, float] = field(default_factory=dict)
    # The kubelet's message, where it cannot carry out a resize.
    stuck_resize: str | None = None
    priority: int = 0
    # A VPA has raised its CPU for its start.
    is_boosted: bool = False

    def has_values(self, values: Values) -> bool:
        """Whether it runs with the requests and limits among them."""
        own = values_of(self.shape.containers)
        return all(own.get(key) == value for key, value in values.items() if key.is_of_container)

    def must_show_at(self, now: float) -> bool:
        """Whether it has been ready for so long that any scrape has recent samples of it."""
        return self.active and self.ready_since is not None and self.ready_since < now - _FIRST_SAMPLES_SECONDS


def pod_requests(shape: PodShape) -> dict[str, int]:
    total = _aggregate(shape, lambda container: container.effective_requests)
    # A pod-level limit sets the request only where no container asks for that resource.
    total = _pod_level(shape.pod_limits) | total | _pod_level(shape.pod_requests)
    return _add(total, shape.overhead)


def pod_limits(shape: PodShape) -> dict[str, int]:
    total = _aggregate(shape, lambda container: container.limits) | _pod_level(shape.pod_limits)
    # Overhead does not turn "no limit" into a limit.
    return _add(total, {resource: amount for resource, amount in shape.overhead.items() if total.get(resource)})


def _aggregate(shape: PodShape, amounts: Callable[[Container], Amounts]) -> dict[str, int]:
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for container in shape.containers:
        if container.role is Role.INIT:
            # Init containers come first, so only the sidecars declared before this one are running.
            peak = _greater(peak, _add(running, amounts(container)))
        else:
            running = _add(running, amounts(container))
    return _greater(running, peak)


def _pod_level(amounts: Amounts) -> dict[str, int]:
    return {name: amount for name, amount in amounts.items() if name in SIZED or name.startswith("hugepages-")}


def _add(left: Amounts, right: Amounts) -> dict[str, int]:
    return {**left, **{name: left.get(name, 0) + amount for name, amount in right.items()}}


def _greater(left: Amounts, right: Amounts) -> dict[str, int]:
    return {**left, **{name: max(left.get(name, 0), amount) for name, amount in right.items()}}


def has_pod_level_resources(shape: PodShape) -> bool:
    return any(resource in shape.pod_requests or resource in shape.pod_limits for resource in SIZED)


def qos_class(shape: PodShape) -> QosClass:
    """A zero counts as not set. Pod-level resources, where there are any, decide alone."""
    if has_pod_level_resources(shape):
        requests = pod_requests(PodShape(shape.containers, shape.pod_requests, shape.pod_limits))
        pairs = [(requests.get(resource), shape.pod_limits.get(resource)) for resource in SIZED]
    else:
        pairs = [(one.request(resource), one.limits.get(resource)) for one in shape.containers for resource in SIZED]
    if not any(request or limit for request, limit in pairs):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in pairs) else "Burstable"
