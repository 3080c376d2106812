"""Advice as numbers, before it is written out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from sizewright.model.api import Json
from sizewright.model.autoscaler import metric_source
from sizewright.model.conditions import Finding
from sizewright.model.errors import SizewrightError
from sizewright.model.evidence import Evidence, Note, UsageEvidence
from sizewright.model.history import Series
from sizewright.model.pods import Container, PodShape
from sizewright.model.workload import Workload


class NoAdviceError(SizewrightError):
    """The workload was analysed, and there is nothing that can be stood behind."""


@dataclass(frozen=True, slots=True)
class Sizing:
    """One resource of one container, as amounts."""

    request: int
    # What usage alone asks for.
    uncapped: int
    lower: int
    upper: int
    evidence: UsageEvidence
    limit: int | None = None
    # No limit may be lower.
    least_limit: int = 0
    # Demand is hidden, by an OOM kill or throttling, so the dead band may not hold back a rise.
    is_urgent: bool = False
    # The rule of the cluster that moved the request or the limit.
    bound_by: str = ""

    def with_request(self, request: int, rule: str) -> "Sizing":
        if request == self.request:
            return self
        evidence = self.evidence.model_copy(update={"rule": rule})
        return replace(
            self, request=request, lower=min(self.lower, request), upper=max(self.upper, request), evidence=evidence
        )

    def needing(self, request: int, rule: str) -> "Sizing":
        """A change in what usage asks for, unlike one that the dead band or the cluster imposes."""
        return replace(self.with_request(request, rule), uncapped=request)

    def showing(self, **figures: object) -> "Sizing":
        return replace(self, evidence=self.evidence.model_copy(update=figures))


@dataclass(frozen=True, slots=True)
class ContainerAdvice:
    present: Container
    # By resource. A resource without history is absent.
    sizings: Mapping[str, Sizing]
    notes: tuple[Note, ...] = ()

    @property
    def proposed(self) -> Container:
        present = self.present
        return replace(
            present, requests={**present.requests, **self.requests}, limits={**present.limits, **self.limits}
        )

    def with_sizing(self, resource: str, sizing: Sizing) -> "ContainerAdvice":
        return replace(self, sizings={**self.sizings, resource: sizing})

    def noting(self, reason: str, message: str) -> "ContainerAdvice":
        return replace(
            self, notes=(*self.notes, Note(reason=reason, message=f"container {self.present.name} {message}"))
        )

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


@dataclass(frozen=True, slots=True)
class Advice:
    replicas: int | None = None
    autoscaler: AutoscalerAdvice | None = None
    containers: tuple[ContainerAdvice, ...] = ()
    evidence: Evidence = field(default_factory=Evidence)
    findings: tuple[Finding, ...] = ()
    # The replica count that the requests were sized for, where that is not the history's own.
    spread_over: int | None = None
    # The forecast of the summed CPU, and its upper bound.
    forecast: tuple[Series, Series] | None = None

    def showing(self, **evidence: object) -> "Advice":
        return replace(self, evidence=self.evidence.model_copy(update=evidence))


def patched_shape(workload: Workload, containers: Iterable[ContainerAdvice]) -> PodShape:
    """The pod after the patch, which leaves injected containers as they are."""
    proposed = {one.present.name: one.proposed for one in containers if workload.can_resize(one.present.name)}
    shape = workload.shape
    return replace(shape, containers=tuple(proposed.get(one.name, one) for one in shape.containers))


def autoscaled_resources(workload: Workload, advice: Advice) -> set[str]:
    """Those that the present or the proposed HPA scales on."""
    metrics = (metric for hpa in (workload.autoscaler, advice.autoscaler) if hpa for metric in hpa.metrics)
    return {source["name"] for source in map(metric_source, metrics) if source}
