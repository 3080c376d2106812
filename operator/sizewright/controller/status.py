"""The status of an Analytics, for every way that a run can end."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sizewright.controller.schedule import period_seconds, retry_delay
from sizewright.controller.writer import Stored
from sizewright.model.analytics import (
    MAX_LISTED_RECOMMENDATIONS,
    Analytics,
    AnalyticsStatus,
    Counts,
    RecommendationEntry,
)
from sizewright.model.capacity import NodeEstimate
from sizewright.model.conditions import Finding, cut, find, is_true, stamp
from sizewright.model.durations import to_datetime
from sizewright.model.errors import InputError, SizewrightError, describe_errors
from sizewright.model.reasons import ConditionType, Reason
from sizewright.model.recommendation import total_saving

_ENTRY_MESSAGE_LIMIT = 400


@dataclass(frozen=True, kw_only=True)
class Ending:
    # None if the run did not get as far as its workloads; the last list then stays.
    stored: Sequence[Stored] | None = None
    errors: Sequence[SizewrightError] = field(default_factory=list)
    unknown_keys: Sequence[str] = ()
    nodes: NodeEstimate | None = None
    stage_seconds: Mapping[str, float] = field(default_factory=dict)


def starting_status(analytics: Analytics, *, now: float) -> AnalyticsStatus:
    """It leaves observedGeneration alone, so a run that is cut short is still due."""
    progressing = (Reason.PROGRESSING, "The analysis is running")
    findings = [
        Finding(ConditionType.READY, None, *progressing),
        Finding(ConditionType.RECONCILING, True, *progressing),
    ]
    conditions = stamp(findings, analytics.status.conditions, now=now, generation=analytics.metadata.generation)
    return analytics.status.model_copy(update={"conditions": conditions})


def suspended_status(analytics: Analytics, *, now: float) -> AnalyticsStatus:
    paused = (Reason.SUSPENDED, "spec.suspend is true")
    generation, before = analytics.metadata.generation, analytics.status.conditions
    ready = Finding(ConditionType.READY, False, *paused)
    findings = [
        _READY if is_true(before, ConditionType.READY) else ready,
        Finding(ConditionType.SUSPENDED, True, *paused),
    ]
    conditions = stamp(findings, before, now=now, generation=generation)
    return analytics.status.model_copy(
        update={"observed_generation": generation, "next_run_time": None, "conditions": conditions}
    )


def final_status(
    analytics: Analytics, ending: Ending, *, started_at: float, now: float, jitter: float
) -> AnalyticsStatus:
    before, generation = analytics.status, analytics.metadata.generation
    # A faulty setting, such as a missing token file, is mended without an edit of the Analytics.
    stalled = any(isinstance(error, InputError) and error.reason != Reason.INVALID_SETTING for error in ending.errors)
    failures = 0
    if ending.errors:
        failures = 1 + ((before.consecutive_failures or 0) if before.observed_generation == generation else 0)
    delay = math.inf if stalled else retry_delay(failures, jitter) if failures else period_seconds(analytics)
    if ending.stored and not all(one.failure for one in ending.stored) and not stalled:
        # One faulty selector or workload must not slow down the advice for the others.
        delay = min(delay, period_seconds(analytics))
    update: dict[str, object] = {
        "observed_generation": generation,
        "last_handled_requested_at": analytics.requested_at,
        "last_update_time": to_datetime(now),
        "next_run_time": to_datetime(math.ceil(now + delay)) if delay < math.inf else None,
        "consecutive_failures": failures or None,
        "conditions": stamp(_findings(ending, stalled), before.conditions, now=now, generation=generation),
    }
    if ending.stored is not None:
        update |= _inventory(ending.stored, started_at)
        # After a failure, the estimate would leave out the advice that was kept.
        update |= {} if any(one.failure for one in ending.stored) and before.nodes else {"nodes": ending.nodes}
    return before.model_copy(update=update)


_READY = Finding(ConditionType.READY, True, Reason.ANALYTICS_READY, "Analytics is ready")


def _findings(ending: Ending, stalled: bool) -> list[Finding]:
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
    return findings


def _inventory(stored: Sequence[Stored], started_at: float) -> dict[str, object]:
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
    no_advice = len(stored) - ready - failed
    return {
        "counts": Counts(
            total=len(stored), ready=ready, no_advice=no_advice, failed=failed, by_reason=dict(reasons) or None
        ),
        "saving": total_saving(one.recommendation for one in stored),
        "recommendations": entries or None,
        "recommendations_truncated": len(entries) < len(stored) or None,
    }


def _outcome(stored: Stored) -> tuple[str, str]:
    if stored.failure:
        return stored.failure.reason, str(stored.failure)
    ready = find(stored.recommendation.status.conditions, ConditionType.READY)
    assert ready is not None
    return ready.reason, ready.message
