"""Advice as numbers, before it is written out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sizewright.model.api import Json
from sizewright.model.conditions import Finding
from sizewright.model.errors import SizewrightError
from sizewright.model.evidence import Evidence, Note, UsageEvidence
from sizewright.model.workload import Container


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

    def with_request(self, request: int, rule: str) -> "Sizing":
        if request == self.request:
            return self
        evidence = self.evidence.model_copy(update={"rule": rule})
        return replace(
            self, request=request, lower=min(self.lower, request), upper=max(self.upper, request), evidence=evidence
        )


@dataclass(frozen=True, slots=True)
class ContainerAdvice:
    present: Container
    # By resource. A resource without history is absent.
    sizings: Mapping[str, Sizing]
    notes: tuple[Note, ...] = ()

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
