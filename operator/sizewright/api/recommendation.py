"""The Recommendation resource."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from typing import Literal, NamedTuple, Self

from pydantic import Field

from sizewright.api.analytics import AdviceType, AnalyticsType, IdleType
from sizewright.api.basis import Basis
from sizewright.api.bill import NO_GROUP, Bill
from sizewright.api.conditions import Condition, Conditions, ConditionType, Finding, Flaw, find, flaws, is_true, stamp
from sizewright.api.coverage import Coverage
from sizewright.api.evidence import Evidence, Note
from sizewright.api.follow_up import AppliedChange, FollowUp, Realised
from sizewright.api.memory import Remembered
from sizewright.api.objects import (
    ANALYTICS_NAME_LABEL,
    API_VERSION,
    CLUSTER_ANNOTATION,
    GROUP,
    RULE_NAME_LABEL,
    ApiModel,
    Json,
    Metadata,
    TargetRef,
    Time,
    changed,
    shorten,
)
from sizewright.api.proposal import Proposal
from sizewright.api.steps import Step
from sizewright.api.totals import NodeEstimate, Saving, TotalRealised, TotalSaving, common_currency
from sizewright.base.errors import Reason, SizewrightError, describe_errors

# Of several pieces of advice for one workload, the first counts. The greatest saving would hide a need for more.
PRECEDENCE = (AnalyticsType.COMBINED, AnalyticsType.RESOURCE, AnalyticsType.REPLICAS, AnalyticsType.HPA)

# Marks a saved list from which workloads may be missing, since a part of its analysis failed.
INCOMPLETE = "incomplete"


class AdoptionType(StrEnum):
    STATUS = "Status"
    STATUS_AND_ANNOTATION = "StatusAndAnnotation"
    AUTO = "Auto"


class RecommendationCompletion(ApiModel):
    """A Recommendation has no schedule of its own: its Analytics renews it."""

    completion_strategy_type: Literal["Once", "Periodical"] = "Once"
    """Sizewright writes Once."""
    period_seconds: int | None = None
    """Accepted from Crane, and not used."""


class RecommendationSpec(ApiModel):
    """What the advice is for, and where else it is written."""

    type: AdviceType
    """The type of the Analytics, or the name of the rule's recommender."""
    target_ref: TargetRef
    """The workload."""
    completion_strategy: RecommendationCompletion = Field(default_factory=RecommendationCompletion)
    """A Recommendation has no schedule of its own: its Analytics renews it."""
    adoption_type: AdoptionType = AdoptionType.STATUS_AND_ANNOTATION
    """Status: nothing else. StatusAndAnnotation: annotations too. Auto: also autoscalers that do not act."""


class RecommendationStatus(ApiModel):
    """The advice, and how it came about."""

    recommended_value: str | None = None
    """The advice as YAML text."""
    recommended_info: str | None = None
    """The proposed values, as a JSON strategic-merge patch of the workload."""
    current_info: str | None = None
    """The present values, as a patch that undoes recommendedInfo."""
    action: Literal["Patch", "Delete", "Create", "None"] | None = None
    """Patch if recommendedInfo would change the workload, and Delete for an idle target."""
    description: str | None = None
    """For IdleNode, IdleGPU, Volume and Service: why the target is idle, or is not."""
    target_ref: dict[str, str] | None = None
    """Accepted from Crane, and not used."""
    summary: str | None = None
    """The advice in brief."""
    present: str | None = None
    """The present values, in the form of summary."""
    monthly_saving: int | None = None
    """evidence.saving.monthly as a whole number, since kubectl cannot sort a mix of whole numbers and fractions."""
    cost_change: int | None = None
    """The opposite of monthlySaving, or 0. kubectl sorts upward, so this puts the largest saving first."""
    brief: str | None = None
    """The start of summary, as far as it fits a column of kubectl."""
    proposal: Proposal | None = None
    """The advice in structured form."""
    evidence: Evidence | None = None
    """How the advice came about."""
    steps: list[Step] | None = None
    """The values that change now or later, each with its class of harm."""
    applied: AppliedChange | None = None
    """The last change that brought our advice into the workload."""
    realised: Realised | None = None
    """What applied advice has saved. evidence.saving is the saving that is still open."""
    memory: Remembered | None = None
    """What later runs need to know. It stays when there is no advice."""
    record: str | None = None
    """The WorkloadRecord, in the workload's namespace, that holds this memory too. Absent where none could be kept."""
    basis: Basis | None = None
    """What the advice rested on, and when it expires."""
    namespace_labels: dict[str, str] | None = None
    """Those of the workload's Namespace, which stand in for the labels that it lacks."""
    pod_labels: dict[str, str] | None = None
    """For a target of kind PodGroup: the labels that its pods share."""
    conditions: Conditions | None = None
    """Ready says whether there is advice, and SafeToApply whether it can be merged unread."""
    observed_adoption_type: AdoptionType | None = None
    """The adoption type that was last acted on."""
    last_update_time: Time | None = None
    """When the advice was last written. Unchanged advice is rewritten once a day."""
    seal: str | None = None
    """For a RecommendationRule: shows the operator that this status is the one that it wrote."""

    @property
    def standing_flaws(self) -> list[tuple[Flaw, Condition]]:
        waived = (self.evidence.waived if self.evidence else None) or ()
        return [(flaw, one) for flaw, one in flaws(self.conditions) if one.type not in waived]


class Recommendation(ApiModel):
    """Sizewright's advice for one workload, written for an Analytics or a RecommendationRule."""

    api_version: str = API_VERSION
    kind: Literal["Recommendation"] = "Recommendation"
    metadata: Metadata
    spec: RecommendationSpec
    """What the advice is for, and where else it is written."""
    status: RecommendationStatus = Field(default_factory=RecommendationStatus)
    """The advice, and how it came about."""

    @property
    def source(self) -> str:
        """The name of its Analytics or RecommendationRule."""
        labels = self.metadata.labels or {}
        return labels.get(ANALYTICS_NAME_LABEL) or labels.get(RULE_NAME_LABEL, "")

    @property
    def cluster(self) -> str:
        """Empty, but among the results of several clusters."""
        return (self.metadata.annotations or {}).get(CLUSTER_ANNOTATION, "")

    def in_cluster(self, name: str) -> "Recommendation":
        annotations = {CLUSTER_ANNOTATION: name, **(self.metadata.annotations or {})}
        return changed(self, metadata=changed(self.metadata, annotations=annotations))

    @property
    def labels(self) -> dict[str, str]:
        """The workload's, and those of its Namespace that it lacks."""
        own = {**(self.status.namespace_labels or {}), **(self.metadata.labels or {})}
        return {key: value for key, value in own.items() if not key.startswith(f"{GROUP}/")}

    def group(self, by: str) -> str:
        """By namespace, by cluster, or by the key of a label."""
        fixed = {"namespace": self.spec.target_ref.namespace, "cluster": self.cluster}
        return fixed.get(by) or (self.metadata.labels or {}).get(by) or self.labels.get(by) or NO_GROUP

    def is_of(self, name: str) -> bool:
        return self.source == shorten(name)

    @property
    def is_about_idleness(self) -> bool:
        return isinstance(self.spec.type, IdleType)

    @property
    def notes(self) -> list[Note]:
        return (self.status.evidence.notes if self.status.evidence else None) or []

    @property
    def is_idle(self) -> bool:
        return is_true(self.status.conditions, ConditionType.IDLE)

    @property
    def verdict(self) -> Condition:
        """SafeToApply. Release 0.1.0 stored none, so there it follows from the other conditions."""
        stored = find(self.status.conditions, ConditionType.SAFE_TO_APPLY)
        return (
            stored
            if stored and not any(flaw.unsafe for flaw, _ in self.status.standing_flaws)
            else stamp([safe_to_apply(self.status)], None, now=0)[0]
        )

    @property
    def is_safe(self) -> bool:
        return self.verdict.status == "True"

    @property
    def is_regressed(self) -> bool:
        return is_true(self.status.conditions, ConditionType.REGRESSED)

    @property
    def follow_up(self) -> FollowUp:
        return (self.status.memory.follow_up if self.status.memory else None) or FollowUp()

    @property
    def saving(self) -> Saving | None:
        return self.status.evidence.saving if self.status.evidence and self.status.recommended_value else None


def safe_to_apply(status: RecommendationStatus, assurance: str = "No condition speaks against it") -> Finding:
    notes = (status.evidence.notes if status.evidence else None) or ()
    objections = [
        *(
            (flaw.unsafe, f"{flaw.label}: {one.reason}: {one.message}")
            for flaw, one in status.standing_flaws
            if flaw.unsafe
        ),
        *((note.reason, note.message) for note in notes if note.is_objection),
    ]
    if not objections and not (is_true(status.conditions, ConditionType.READY) and status.proposal):
        objections = [(Reason.NO_ADVICE, "not ready: it holds no proposal")]
    if not objections:
        return Finding(ConditionType.SAFE_TO_APPLY, True, Reason.NO_OBJECTION, assurance)
    # Low confidence is the reason only where it is the one objection, since export can waive it alone.
    reason = next((reason for reason, _ in objections if reason != Reason.LOW_CONFIDENCE), Reason.LOW_CONFIDENCE)
    return Finding(ConditionType.SAFE_TO_APPLY, False, reason, "; ".join(message for _, message in objections))


def by_workload(recommendations: Iterable[Recommendation]) -> list[list[Recommendation]]:
    """Each workload's advice, led by the piece that export would take. That about idleness is left out."""

    def order(one: Recommendation) -> tuple[object, ...]:
        ref, status = one.spec.target_ref, one.status
        doubts = (not status.recommended_value, one.saving is None, is_true(status.conditions, ConditionType.STALE))
        age = -status.last_update_time.timestamp() if status.last_update_time else 0
        rank = (*doubts, PRECEDENCE.index(one.spec.type), age, one.metadata.namespace, one.metadata.name)
        return ref.namespace, ref.name, ref.identity, one.cluster, rank

    ordered = sorted((one for one in recommendations if not one.is_about_idleness), key=order)
    groups = (list(own) for _, own in groupby(ordered, key=lambda one: (one.spec.target_ref.identity, one.cluster)))
    return [sorted(own, key=lambda one: not one.is_safe) if len(own) > 1 else own for own in groups]


def _total_saving(each: Iterable[TotalSaving | None]) -> TotalSaving | None:
    savings = list(filter(None, each))
    if not savings:
        return None
    return TotalSaving(
        cpu_cores=sum(one.cpu_cores for one in savings),
        memory_gib=sum(one.memory_gib for one in savings),
        monthly=round(sum(one.monthly for one in savings), 2),
        currency=common_currency(one.currency for one in savings),
    )


def _total_realised(groups: Iterable[Sequence[Recommendation]]) -> TotalRealised | None:
    each = ([one.status.realised for one in group if one.status.realised] for group in groups)
    counted = [max(own, key=lambda one: one.until) for own in each if own]
    if not counted:
        return None
    return TotalRealised(
        total=round(sum(one.total for one in counted), 2),
        monthly=round(sum(one.monthly for one in counted), 2),
        cpu_core_hours=sum(one.cpu_core_hours for one in counted),
        memory_gib_hours=sum(one.memory_gib_hours for one in counted),
        currency=common_currency(one.currency for one in counted),
    )


class Totals(NamedTuple):
    """Each workload counts once. Advice that is not safe is counted apart, since nobody should plan on its saving."""

    saving: TotalSaving | None
    unsafe_saving: TotalSaving | None
    unsafe: int
    realised: TotalRealised | None
    regressed: int
    # Of the safe advice.
    waiting: TotalSaving | None

    @classmethod
    def of(
        cls, recommendations: Iterable[Recommendation], written: Mapping[TargetRef, TotalSaving | None] | None = None
    ) -> Self:
        """`written` has the savings of an export, which may take only one form of the advice."""
        groups = by_workload(recommendations)
        advised = [
            ((written or {}).get(first.spec.target_ref, first.saving), first.is_safe)
            for first, *_ in groups
            if first.status.recommended_value
        ]
        unsafe = [one for one, is_safe in advised if not is_safe]
        saving, apart = _total_saving(one for one, is_safe in advised if is_safe), _total_saving(unsafe)
        nothing = apart and changed(apart, cpu_cores=0, memory_gib=0, monthly=0)
        regressed = sum(any(one.is_regressed for one in group) for group in groups)
        waiting = _total_saving(first.saving.waiting for first, *_ in groups if first.saving and first.is_safe)
        return cls(saving or nothing, apart, len(unsafe), _total_realised(groups), regressed, waiting)


class AdviceSource(StrEnum):
    FRESH = "Fresh"
    STORED = "Stored"
    SAVED = "Saved"


@dataclass(frozen=True)
class RecommendationList:
    """What a command prints, or reads back."""

    recommendations: Sequence[Recommendation]
    # From an analysis of all namespaces.
    nodes: NodeEstimate | None = None
    # What failed in a fresh analysis.
    errors: Sequence[SizewrightError] = ()
    # Whether it has only some of the advice that its bills were drawn up with, or is pieced together.
    is_cut: bool = False
    # For a workload that it does not mention: whether that one is known to be deleted, or outside the filters.
    shows_gone: Callable[[TargetRef], bool] = lambda ref: True
    source: AdviceSource = AdviceSource.FRESH
    # What could not be read, and what is lost by that.
    warnings: Sequence[str] = ()
    # Why nothing can vouch for what was applied to these.
    unwatched: Mapping[TargetRef, str] = field(default_factory=dict)
    # The names of the clusters that it is of, as far as they are known.
    clusters: Sequence[str] = ()
    # As they were drawn up with the advice, each for all of one cluster's.
    bills: Sequence[Bill] = ()
    coverage: Coverage | None = None

    @classmethod
    def of_all(cls, parts: Sequence["RecommendationList"]) -> "RecommendationList":
        if len(parts) == 1:
            return parts[0]
        clusters = list(dict.fromkeys(name for part in parts for name in part.clusters))

        def of(part: RecommendationList, text: object) -> str:
            return f"{part.clusters[0]}: {text}" if len(clusters) > 1 and len(part.clusters) == 1 else str(text)

        return cls(
            [
                one.in_cluster(part.clusters[0]) if len(clusters) > 1 else one
                for part in parts
                for one in part.recommendations
            ],
            errors=[SizewrightError(one.reason, of(part, one)) for part in parts for one in part.errors],
            shows_gone=lambda ref: all(part.shows_gone(ref) for part in parts),
            source=parts[0].source,
            warnings=[of(part, one) for part in parts for one in part.warnings],
            unwatched={ref: of(part, why) for part in parts for ref, why in part.unwatched.items()},
            clusters=clusters,
            bills=[bill for part in parts for bill in part.bills],
            is_cut=len(clusters) < len(parts),
            coverage=Coverage.of_all([part.coverage for part in parts]) if len(clusters) == len(parts) else None,
        )

    def raise_errors(self) -> None:
        if self.errors:
            raise SizewrightError(self.errors[0].reason, describe_errors(self.errors))

    def to_json(self) -> Json:
        listing: Json = {"apiVersion": "v1", "kind": "List", "items": [one.to_json() for one in self.recommendations]}
        listing["source"] = self.source.value
        listing |= {INCOMPLETE: True} if self.errors or self.is_cut else {}
        listing |= {"clusters": list(self.clusters)} if self.clusters else {}
        listing |= {"bills": [one.to_json() for one in self.bills]} if self.bills else {}
        listing |= {"coverage": self.coverage.to_json()} if self.coverage else {}
        return {**listing, "nodes": self.nodes.to_json()} if self.nodes else listing
