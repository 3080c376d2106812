"""Workloads and their pods, reduced to what sizing needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from sizewright.model.api import Json, TargetRef
from sizewright.model.quantities import Amounts
from sizewright.model.scheduling import Constraints
from sizewright.model.selectors import LabelSelector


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
    # The resources whose resizePolicy is RestartContainer.
    restarts_on_resize: tuple[str, ...] = ()

    def request(self, resource: str) -> int | None:
        """A limit with no request sets the request."""
        return self.requests.get(resource, self.limits.get(resource))

    @property
    def effective_requests(self) -> Amounts:
        return {**self.limits, **self.requests}


@dataclass(frozen=True, slots=True)
class PodShape:
    """The resources of a pod or a template. Init containers come first, in their order."""

    containers: tuple[Container, ...] = ()
    pod_requests: Amounts = field(default_factory=dict)
    pod_limits: Amounts = field(default_factory=dict)
    overhead: Amounts = field(default_factory=dict)
    # Whether activeDeadlineSeconds is set, which quota scopes ask.
    has_deadline: bool = False

    @property
    def running(self) -> tuple[Container, ...]:
        """App containers and native sidecars."""
        return tuple(container for container in self.containers if container.role is not Role.INIT)

    def container(self, name: str) -> Container | None:
        return next((container for container in self.containers if container.name == name), None)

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


class UtilizationTarget(NamedTuple):
    resource: str
    # None for the whole pod.
    container: str | None
    percent: int


def metric_source(metric: Json) -> Json:
    """The part of an HPA metric that names a resource; empty for the other kinds of metric."""
    return metric.get("resource") or metric.get("containerResource") or {}


def utilization_target(metric: Json) -> UtilizationTarget | None:
    source = metric_source(metric)
    percent = source.get("target", {}).get("averageUtilization")
    return UtilizationTarget(source["name"], source.get("container"), percent) if percent else None


@dataclass(frozen=True, slots=True)
class Autoscaler:
    """An autoscaling/v2 HPA. Metrics and behaviour stay as the API gave them, since they are only passed on."""

    name: str
    min_replicas: int
    max_replicas: int
    metrics: tuple[Json, ...]
    behavior: Json | None


def scaled_count(value: int | str, total: int, *, round_up: bool = True) -> int:
    """A count, or a percentage such as `25%` of the total."""
    if isinstance(value, int):
        return value
    hundredths = int(value.removesuffix("%")) * total
    return -(-hundredths // 100) if round_up else hundredths // 100


@dataclass(frozen=True)
class Workload:
    ref: TargetRef
    uid: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    # Only those in Sizewright's own API group.
    annotations: Mapping[str, str] = field(default_factory=dict)
    selector: LabelSelector | None = None
    # None for kinds that do not scale.
    replicas: int | None = None
    replicas_path: tuple[str, ...] = ("spec", "replicas")
    template: PodShape | None = None
    template_path: tuple[str, ...] = ("spec", "template")
    constraints: Constraints | None = None
    max_surge: int | str = 0
    max_unavailable: int | str = 0
    # What the namespace's LimitRanges give a container that states nothing.
    defaults: Container = field(default_factory=lambda: Container(""))
    pods: tuple[Pod, ...] = ()
    autoscaler: Autoscaler | None = None
    # Why a custom resource could not be read as a workload.
    defect: str | None = None

    @property
    def key(self) -> ObjectKey:
        return ObjectKey(self.ref.kind, self.ref.name)

    @property
    def is_batch(self) -> bool:
        return self.ref.group == "batch"

    @property
    def active_pods(self) -> tuple[Pod, ...]:
        return tuple(pod for pod in self.pods if pod.active)

    @property
    def pod_labels(self) -> Mapping[str, str]:
        return self.constraints.labels if self.constraints else self.pods[0].labels if self.pods else {}

    @property
    def priority_class(self) -> str:
        return self.constraints.priority_class if self.constraints else ""

    @cached_property
    def live_shape(self) -> PodShape:
        """A pod as admission left it, with injected containers and defaults; the template, if there is no pod."""
        declared = {container.name for container in self.template.running} if self.template else set()
        current = [pod for pod in self.pods if declared <= {container.name for container in pod.shape.running}]
        if not current:
            return self.template or PodShape()
        return max(current, key=lambda pod: (pod.active, pod.created_at, pod.name)).shape

    @cached_property
    def shape(self) -> PodShape:
        """What the next pod will get: the template, with what admission adds to it."""
        live = self.live_shape
        if self.template is None:
            return live
        # A pod of an older template may lack an init container that the next one gets.
        members, position = list(live.containers), 0
        for own in self.template.containers:
            names = [one.name for one in members]
            if own.name in names:
                position = names.index(own.name)
            else:
                members.insert(position, own)
            position += 1
        containers = []
        for container in members:
            declared, defaults = self.template.container(container.name), self.defaults
            if declared is None:
                containers.append(container)
                continue
            # A live pod's own values count only where neither the template nor a LimitRange has one.
            requests = {**container.requests, **defaults.requests, **declared.effective_requests}
            containers.append(
                replace(declared, requests=requests, limits={**container.limits, **defaults.limits, **declared.limits})
            )
        return replace(self.template, containers=tuple(containers), overhead=live.overhead)

    def declares(self, container_name: str) -> bool:
        """False for an injected container, which a patch of the workload cannot reach."""
        return self.template is not None and self.template.container(container_name) is not None

    def can_resize(self, container_name: str) -> bool:
        """Without a template nothing shows which containers are injected, so all count as the workload's own."""
        return self.template is None or self.declares(container_name)
