"""Finds what earlier runs stored for a target, and wraps its new status into a Recommendation."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sizewright.api.analytics import AdviceType, AnalyticsType, IdleType
from sizewright.api.objects import SYSTEM_NAMESPACE, TargetRef, changed
from sizewright.api.recommendation import AdoptionType, Recommendation, RecommendationSpec, RecommendationStatus
from sizewright.api.record import WorkloadRecord
from sizewright.assess.scheduling.spare_room import Claims
from sizewright.base.errors import SizewrightError
from sizewright.base.groups import grouped_by
from sizewright.domain.advice import NoAdviceError
from sizewright.domain.rule import Rule
from sizewright.domain.workload import Workload
from sizewright.engine.records import Records

_COLUMN_WIDTH = 32


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    now: int
    # Whether `now` is earlier than what the API server shows.
    is_past: bool = False
    # What earlier runs stored for the target of an identity.
    previous: Callable[[str], Sequence[Recommendation]] = lambda identity: ()
    # Whether the target of an identity is wanted, for a run of only a part of the rule.
    takes: Callable[[str], bool] = lambda identity: True
    system_namespace: str = SYSTEM_NAMESPACE
    adoption_type: AdoptionType = AdoptionType.STATUS_AND_ANNOTATION
    # Makes all advice unsafe, with this reason.
    objection: SizewrightError | None = None
    # More than one only where no other threads are at work, since they are forked.
    processes: int = 1
    # With the backtest, the chart and the estimate of nodes, which a table does not show.
    in_full: bool = True
    # Where the rule reaches all namespaces.
    with_bill: bool = False
    # The caller will account for all pods in the rule's namespaces.
    with_coverage: bool = False
    # The room that raises have taken, which the runs of one command share.
    claims: dict[AnalyticsType, Claims] = field(default_factory=dict)
    # Read all history again instead of using the cache.
    fresh: bool = False
    # Raises CancelledError once the run is no longer wanted.
    checkpoint: Callable[[], None] = lambda: None
    # Told how many workloads are done, and how many there are.
    progress: Callable[[int, int], None] = lambda done, total: None


def by_target(recommendations: Iterable[Recommendation]) -> Callable[[str], Sequence[Recommendation]]:
    found = grouped_by(recommendations, lambda one: one.spec.target_ref.identity)
    return lambda identity: found.get(identity, ())


class Draft(NamedTuple):
    """A Recommendation before it is stored."""

    workload: Workload
    recommendation: Recommendation
    # Set where the workload could not be analysed. A verdict of no advice is not a failure.
    failure: SizewrightError | None

    def in_record(self, name: str) -> "Draft":
        own = self.recommendation
        return self._replace(recommendation=changed(own, status=changed(own.status, record=name)))


def _brief(summary: str | None) -> str | None:
    return summary and textwrap.shorten(summary, _COLUMN_WIDTH, placeholder=" ...")


class Drafter:
    def __init__(self, rule: Rule, options: RunOptions, records: Records) -> None:
        self.rule, self.options, self._records = rule, options, records

    def own(self, type_: AdviceType, ref: TargetRef) -> Recommendation | None:
        name = self.rule.result_name(type_, ref)
        return next((one for one in self.options.previous(ref.identity) if one.metadata.name == name), None)

    def status(self, type_: AdviceType, ref: TargetRef) -> RecommendationStatus:
        return own.status if (own := self.own(type_, ref)) else RecommendationStatus()

    def record(self, ref: TargetRef) -> WorkloadRecord:
        return self._records.of(ref, self.options.previous(ref.identity), self.rule.metadata.uid or "")

    def draft(self, type_: AdviceType, workload: Workload, status: RecommendationStatus, outcome: object) -> Draft:
        rule, own = self.rule, self.own(type_, workload.ref)
        status = changed(status, pod_labels=dict(workload.group.labels)) if workload.group else status
        status = changed(status, cost_change=-(status.monthly_saving or 0), brief=_brief(status.summary))
        edited = own.spec.adoption_type if own and not rule.is_among_tenants else None
        adoption_type = edited or rule.adoption_type or self.options.adoption_type
        spec = RecommendationSpec(
            type=type_,
            target_ref=workload.ref,
            adoption_type=AdoptionType.STATUS if isinstance(type_, IdleType) or workload.group else adoption_type,
        )
        failure = outcome if isinstance(outcome, SizewrightError) and not isinstance(outcome, NoAdviceError) else None
        return Draft(
            workload, Recommendation(metadata=rule.result_metadata(type_, workload), spec=spec, status=status), failure
        )
