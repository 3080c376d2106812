"""Pods and their containers, reduced to what sizing needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sizewright.model.quantities import Amounts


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
