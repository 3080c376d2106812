"""The status of an Analytics, for every way that a run can end."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sizewright.api.analytics import MAX_LISTED_RECOMMENDATIONS, AnalyticsStatus, Counts, RecommendationEntry
from sizewright.api.bill import Bill, summed
from sizewright.api.conditions import ConditionType, Finding, amend, cut, find, is_true, stamp
from sizewright.api.objects import changed
from sizewright.api.recommendation import Totals
from sizewright.api.recommendation_rule import RuleStatus
from sizewright.api.totals import NodeEstimate
from sizewright.base.errors import InputError, Reason, SizewrightError, describe_errors
from sizewright.base.units import to_datetime
from sizewright.controller.due import period_end, retry_delay
from sizewright.controller.writer import Stored
from sizewright.domain.rule import Rule

_ENTRY_MESSAGE_LIMIT = 400
# More would swell the status.
_MOST_RETRIED, _MOST_GROUPS = 200, 500


@dataclass(frozen=True, kw_only=True)
class RunResult:
    # None if the run did not get as far as its workloads; the last list then stays.
    stored: Sequence[Stored] | None = None
    errors: Sequence[SizewrightError] = field(default_factory=list)
    faulty_selectors: Sequence[int] = ()
    # It analysed only some of the workloads, and `stored` has the others as they were.
    is_partial: bool = False
    # Why records could not be kept.
    unrecorded: SizewrightError | None = None
    unknown_keys: Sequence[str] = ()
    outdated_crds: str | None = None
    nodes: NodeEstimate | None = None
    bill: Bill | None = None
    stage_seconds: Mapping[str, float] = field(default_factory=dict)


def starting_status(rule: Rule, *, now: float) -> AnalyticsStatus:
    """It leaves observedGeneration alone, so a run that is cut short is still due."""
    progressing = (Reason.PROGRESSING, "The analysis is running")
    findings = [
        Finding(ConditionType.READY, None, *progressing),
        Finding(ConditionType.RECONCILING, True, *progressing),
    ]
    conditions = stamp(findings, rule.status.conditions, now=now, generation=rule.metadata.generation)
    return changed(rule.status, conditions=conditions)


def suspended_status(rule: Rule, *, now: float) -> AnalyticsStatus:
    paused = (Reason.SUSPENDED, "spec.suspend is true")
    generation, before = rule.metadata.generation, rule.status.conditions
    ready = Finding(ConditionType.READY, False, *paused)
    findings = [
        _READY if is_true(before, ConditionType.READY) else ready,
        Finding(ConditionType.SUSPENDED, True, *paused),
    ]
    conditions = stamp(findings, before, now=now, generation=generation)
    return changed(rule.status, observed_generation=generation or 0, next_run_time=None, conditions=conditions)


def final_status(rule: Rule, ending: RunResult, *, started_at: float, now: float, jitter: float) -> AnalyticsStatus:
    before, generation = rule.status, rule.metadata.generation
    # A faulty setting, such as a missing token file, is mended without an edit of the Analytics.
    stalled = any(isinstance(error, InputError) and error.reason != Reason.INVALID_SETTING for error in ending.errors)
    failures = 0
    if ending.errors:
        failures = 1 + ((before.consecutive_failures or 0) if before.observed_generation == generation else 0)
    rest = period_end(rule) - now if ending.is_partial else rule.period_seconds
    delay = math.inf if stalled else retry_delay(failures, jitter) if failures else rest
    failed = sorted({one.recommendation.spec.target_ref.identity for one in ending.stored or () if one.failure})
    is_retried_whole = len(failed) > _MOST_RETRIED or (bool(failed) and all(one.failure for one in ending.stored or ()))
    if ending.stored and not all(one.failure for one in ending.stored) and not stalled:
        # One faulty selector or workload must not slow down the advice for the others.
        delay = min(delay, rest)
    status = changed(
        before,
        observed_generation=generation or 0,
        last_handled_requested_at=rule.requested_at,
        last_update_time=before.last_update_time if ending.is_partial else to_datetime(now),
        next_run_time=to_datetime(math.ceil(now + delay)) if delay < math.inf else None,
        consecutive_failures=failures or None,
        retry_selectors=None if is_retried_whole else list(ending.faulty_selectors) or None,
        retry_workloads=None if is_retried_whole else failed or None,
        conditions=stamp(_findings(ending, stalled), before.conditions, now=now, generation=generation),
    )
    if isinstance(status, RuleStatus):
        status = changed(status, run_number=(status.run_number or 0) + 1)
    if ending.stored is None:
        return status
    # The estimate would leave out the advice that was kept.
    if not (ending.is_partial or (failed and before.nodes)):
        status = changed(status, nodes=ending.nodes, bill=ending.bill and _abridged(ending.bill))
    return _with_inventory(status, ending.stored, started_at)


def _abridged(bill: Bill) -> Bill:
    groups, rest = bill.groups[:-1][:_MOST_GROUPS], bill.groups[:-1][_MOST_GROUPS:]
    unpriced = bill.unpriced_nodes and bill.unpriced_nodes[:_MOST_GROUPS]
    return changed(bill, groups=[*groups, *summed(rest, "(others)"), bill.groups[-1]], unpriced_nodes=unpriced)


def retried_status(rule: Rule, ending: RunResult, *, now: float, jitter: float) -> AnalyticsStatus:
    """After the faulty selectors alone were tried, and failed again. The next whole run stays where it was."""
    before, failures = rule.status, (rule.status.consecutive_failures or 0) + 1
    due = min(now + retry_delay(failures, jitter), period_end(rule))
    conditions = amend(before.conditions, _findings(ending, False), now=now, generation=rule.metadata.generation)
    return changed(
        before, next_run_time=to_datetime(math.ceil(due)), consecutive_failures=failures, conditions=conditions
    )


_READY = Finding(ConditionType.READY, True, Reason.ANALYTICS_READY, "Analytics is ready")


def _findings(ending: RunResult, stalled: bool) -> list[Finding]:
    findings = [_READY]
    if ending.errors:
        reason, message = ending.errors[0].reason, describe_errors(ending.errors)
        retrying = Finding(ConditionType.RECONCILING, True, Reason.PROGRESSING_WITH_RETRY, message)
        findings = [
            Finding(ConditionType.READY, False, reason, message),
            Finding(ConditionType.STALLED, True, reason, message) if stalled else retrying,
        ]
    if ending.unknown_keys:
        findings.append(Finding(ConditionType.UNKNOWN_KEYS, True, Reason.UNKNOWN_KEY, "; ".join(ending.unknown_keys)))
    if ending.unrecorded:
        findings.append(Finding(ConditionType.UNRECORDED, True, ending.unrecorded.reason, str(ending.unrecorded)))
    if ending.outdated_crds:
        findings.append(Finding(ConditionType.CRDS_OUTDATED, True, Reason.CRD_OUTDATED, ending.outdated_crds))
    return findings


def _with_inventory(status: AnalyticsStatus, stored: Sequence[Stored], started_at: float) -> AnalyticsStatus:
    outcomes = [(_outcome(one), one) for one in stored]
    reasons = Counter(reason for (reason, _), _ in outcomes)
    failed = sum(one.failure is not None for one in stored)
    ready = reasons[Reason.RECOMMENDATION_READY]
    outcomes.sort(key=lambda item: (item[1].failure is None, item[0][0] == Reason.RECOMMENDATION_READY))
    entries = [
        RecommendationEntry(
            name=one.recommendation.metadata.name,
            namespace=one.recommendation.metadata.namespace,
            uid=one.uid,
            target_ref=one.recommendation.spec.target_ref,
            last_start_time=to_datetime(started_at),
            message="Success"
            if reason == Reason.RECOMMENDATION_READY
            else cut(f"{reason}: {message}", _ENTRY_MESSAGE_LIMIT),
        )
        for (reason, message), one in outcomes[:MAX_LISTED_RECOMMENDATIONS]
    ]
    no_advice, totals = len(stored) - ready - failed, Totals.of(one.recommendation for one in stored)
    return changed(
        status,
        counts=Counts(
            total=len(stored),
            ready=ready,
            unsafe=totals.unsafe or None,
            regressed=totals.regressed or None,
            no_advice=no_advice,
            failed=failed,
            by_reason=dict(reasons) or None,
        ),
        saving=totals.saving,
        unsafe_saving=totals.unsafe_saving,
        waiting_saving=totals.waiting,
        realised=totals.realised,
        recommendations=entries or None,
        recommendations_truncated=len(entries) < len(stored) or None,
    )


def _outcome(stored: Stored) -> tuple[str, str]:
    if stored.failure:
        return stored.failure.reason, str(stored.failure)
    ready = find(stored.recommendation.status.conditions, ConditionType.READY)
    assert ready is not None
    return ready.reason, ready.message
