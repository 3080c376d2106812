"""What advice is made from, and the advice as numbers, before it is written out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from typing import NamedTuple

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.evidence import Evidence, Note, UsageEvidence
from sizewright.api.hpa_metrics import describe_autoscaler, resource_targets
from sizewright.api.memory import Memory, Window
from sizewright.api.objects import Json, changed
from sizewright.api.proposal import Setting
from sizewright.base.errors import SizewrightError
from sizewright.base.units import Amounts
from sizewright.config.layers import Config
from sizewright.domain.cluster import Node
from sizewright.domain.duty import runs_part_time
from sizewright.domain.history import History, Series
from sizewright.domain.pods import Container, PodShape
from sizewright.domain.policies import Policies
from sizewright.domain.workload import Workload


@dataclass(frozen=True, slots=True)
class Case:
    workload: Workload
    history: History
    config: Config
    now: int
    # Without the numbers that a change of keys has released.
    memory: Memory = field(default_factory=Memory)
    policies: Policies = field(default_factory=Policies)
    # By name. Empty where they cannot be listed.
    nodes: Mapping[str, Node] = field(default_factory=dict)

    # The most of each resource that any of them has.
    largest_node: Amounts = field(default_factory=dict)
    # Only the numbers of its advice are wanted, and no confidence.
    is_trial: bool = False
    # The pods are today's and `now` is earlier, so their state says nothing about the end of the history.
    is_past: bool = False

    @property
    def is_guarded(self) -> bool:
        return self.config.common.guards

    @property
    def idles_by_design(self) -> bool:
        """Whether a time without samples is one without pods, and no gap in the record."""
        return self.workload.is_batch or runs_part_time(self.workload, self.history)

    def as_of(self, moment: int) -> "Case":
        """What was known then. The memory is left out, since it has seen what came later."""
        pods = tuple(
            replace(pod, oom_kills=tuple(kill for kill in pod.oom_kills if kill.at <= moment))
            for pod in self.workload.pods
        )
        workload, history = replace(self.workload, pods=pods), self.history.between(0, moment)
        return replace(self, workload=workload, history=history, now=moment, memory=Memory(), is_trial=True)


class Signal(NamedTuple):
    """A kind of series that a recommender reads, with its window and step in seconds."""

    name: str
    window: int
    step: int
    # Told what was read before it, so that a signal is read only where it could change the advice.
    is_wanted: Callable[[Workload, History], bool] | None = None


class NoAdviceError(SizewrightError):
    """The workload was analysed, and there is nothing that can be stood behind."""


class Origin(IntEnum):
    USAGE = auto()
    GUARD = auto()
    DEAD_BAND = auto()
    CLUSTER = auto()


class Cause(NamedTuple):
    """What set a number: a rule for people to read, and its kind for code to test."""

    rule: str
    origin: Origin = Origin.USAGE


@dataclass(frozen=True, slots=True)
class Sizing:
    """One resource of one container, as amounts."""

    request: int
    # What usage alone asks for.
    uncapped: int
    lower: int
    upper: int
    evidence: UsageEvidence
    origin: Origin = Origin.USAGE
    limit: int | None = None
    # No limit may be lower.
    least_limit: int = 0
    # Nor may the dead band hold a lower request.
    least_request: int = 0
    # Request and limit are to be equal.
    is_tied: bool = False
    # The present limit is to go.
    removes_limit: bool = False
    # Usage is rising, and has been for days and not only for hours.
    is_trend_established: bool = False
    # Demand is hidden, by an OOM kill or throttling, so the dead band may not hold back a rise.
    is_urgent: bool = False
    # It takes back a cut that did harm, which is wanted even in an incident.
    undoes_cut: bool = False
    # The rule of the cluster that moved the request or the limit.
    bound_by: str = ""

    def with_request(self, request: int, cause: Cause) -> "Sizing":
        if request == self.request:
            return self
        lower, upper, evidence = (
            min(self.lower, request),
            max(self.upper, request),
            changed(self.evidence, rule=cause.rule),
        )
        return replace(self, request=request, lower=lower, upper=upper, evidence=evidence, origin=cause.origin)

    def at_least(self, request: int, cause: Cause) -> "Sizing":
        return replace(
            self.with_request(max(request, self.request), cause), least_request=max(request, self.least_request)
        )

    def needing(self, request: int, rule: str) -> "Sizing":
        """A change in what usage asks for, unlike one that the dead band or the cluster imposes."""
        return replace(self.with_request(request, Cause(rule)), uncapped=request)


@dataclass(frozen=True, slots=True)
class ContainerAdvice:
    present: Container
    # By resource. A resource without history is absent.
    sizings: Mapping[str, Sizing]
    notes: tuple[Note, ...] = ()

    @property
    def proposed(self) -> Container:
        present, removed = self.present, self.removed_limits
        limits = {name: limit for name, limit in {**present.limits, **self.limits}.items() if name not in removed}
        return replace(present, requests={**present.requests, **self.requests}, limits=limits)

    @property
    def removed_limits(self) -> list[str]:
        return [resource for resource, sizing in self.sizings.items() if sizing.removes_limit and sizing.limit is None]

    def with_sizing(self, resource: str, sizing: Sizing) -> "ContainerAdvice":
        return replace(self, sizings={**self.sizings, resource: sizing})

    def noting(self, reason: str, message: str, *, objects: bool = False) -> "ContainerAdvice":
        note = Note(reason=reason, message=f"container {self.present.name} {message}", is_objection=objects or None)
        return replace(self, notes=(*self.notes, note))

    @property
    def requests(self) -> dict[str, int]:
        return {resource: sizing.request for resource, sizing in self.sizings.items()}

    @property
    def limits(self) -> dict[str, int]:
        return {resource: sizing.limit for resource, sizing in self.sizings.items() if sizing.limit is not None}


@dataclass(frozen=True, slots=True)
class AutoscalerAdvice:
    min_replicas: int
    max_replicas: int
    metrics: tuple[Json, ...]
    behavior: Json | None = None
    period_seconds: int | None = None
    windows: tuple[Window, ...] = ()

    def describe(self) -> str:
        return describe_autoscaler(self.min_replicas, self.max_replicas, self.metrics, len(self.windows))


Containers = tuple[ContainerAdvice, ...]


@dataclass(frozen=True, slots=True)
class Advice:
    # The pod after the patch.
    shape: PodShape
    replicas: int | None = None
    autoscaler: AutoscalerAdvice | None = None
    containers: Containers = ()
    evidence: Evidence = field(default_factory=Evidence)
    findings: Mapping[ConditionType, Finding] = field(default_factory=dict)
    # What set each count, and the autoscaler's target.
    causes: Mapping[Setting, Cause] = field(default_factory=dict)
    # The replica count that the requests were sized for, where that is not the history's own and no autoscaler's.
    spread_over: int | None = None
    # The requests are for the counts that the proposed autoscaler would have run.
    is_joint: bool = False
    # The forecast of the summed CPU, and its upper bound.
    forecast: tuple[Series, Series] | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.replicas or self.autoscaler or any(one.sizings for one in self.containers))

    def finding(self, *findings: Finding) -> "Advice":
        """Each replaces an earlier one of its type."""
        return replace(self, findings={**self.findings, **{one.type: one for one in findings}})

    def noting(self, *notes: Note) -> "Advice":
        return replace(self, evidence=changed(self.evidence, notes=[*(self.evidence.notes or ()), *notes]))


def patched_shape(workload: Workload, containers: Iterable[ContainerAdvice]) -> PodShape:
    """The pod after the patch, which leaves injected containers as they are."""
    proposed = {one.present.name: one.proposed for one in containers if workload.can_resize(one.present.name)}
    shape = workload.shape
    return replace(shape, containers=tuple(proposed.get(one.name, one) for one in shape.containers))


def autoscaled_resources(workload: Workload, advice: Advice) -> set[str]:
    """Those that the present or the proposed HPA scales on."""
    metrics = (metric for hpa in (workload.autoscaler, advice.autoscaler) if hpa for metric in hpa.metrics)
    return {target.resource for target in resource_targets(metrics)}


def top_up(
    workload: Workload, containers: Sequence[ContainerAdvice], resource: str, shortfall: int, cause: Cause
) -> Containers:
    """Adds to the largest request that a patch can reach."""
    reachable = [one for one in containers if resource in one.sizings and workload.can_resize(one.present.name)]
    if shortfall <= 0 or not reachable:
        return tuple(containers)
    largest = max(reachable, key=lambda one: one.requests[resource])
    sizing = largest.sizings[resource]
    sizing = sizing.with_request(sizing.request + shortfall, cause)
    raised = largest.with_sizing(
        resource, replace(sizing, uncapped=sizing.request) if cause.origin is Origin.USAGE else sizing
    )
    return tuple(raised if one is largest else one for one in containers)
