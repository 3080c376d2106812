"""Works out how long a Node, a volume, a Service or a GPU has been unused, and makes a status of that."""

import numpy as np

from sizewright.api.conditions import ConditionType, Finding, stamp
from sizewright.api.memory import IdleSpell, Remembered
from sizewright.api.objects import changed
from sizewright.api.recommendation import RecommendationStatus
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.units import DAY, HOUR, format_duration, format_time, to_datetime
from sizewright.domain.history import Series
from sizewright.domain.idle import Candidate, InUse, Unused
from sizewright.engine.render import failed_status

# A nightly job could hide in a longer gap of the history.
_LONGEST_GAP_SECONDS = 2 * HOUR
# Runs that lie further apart do not vouch for the time between them. An unchanged status is written once a day.
_LONGEST_PAUSE_SECONDS = 2 * DAY + _LONGEST_GAP_SECONDS
_READY = Finding(ConditionType.READY, True, Reason.RECOMMENDATION_READY, "Recommendation is ready")
_CURRENT = Finding(ConditionType.STALE, False, Reason.UP_TO_DATE, "The last run completed")
_UNSAFE = Finding(
    ConditionType.SAFE_TO_APPLY, False, Reason.NEEDS_A_PERSON, "Only a person can decide to give something up"
)


def idle_status(
    candidate: Candidate, found: InUse | Unused | SizewrightError, previous: RecommendationStatus, length: int, now: int
) -> RecommendationStatus:
    if isinstance(found, SizewrightError):
        # The time stays that of the last run that saw the target.
        failed = failed_status(found, previous, now=now)
        seen_at = previous.last_update_time or failed.last_update_time
        return changed(failed, memory=previous.memory, last_update_time=seen_at)
    memory = None
    if isinstance(found, InUse):
        reason, summary, sentence = found.reason, "keep", f"{candidate.ref} is not idle: {found.why}"
    else:
        since, source = _since(found, _remembered(previous, candidate.uid, now), now)
        memory = Remembered(idle=IdleSpell(since=to_datetime(since), uid=candidate.uid))
        evidence = f"{found.why}. {source} {found.state} since {format_time(since)}"
        if now - since >= length:
            reason, summary = Reason.IDLE, f"{found.advice or 'delete'}: idle"
            sentence = f"{candidate.ref} {'has idle GPUs' if found.advice else 'is idle'}: {evidence}"
        else:
            reason, summary = Reason.NOT_IDLE_LONG_ENOUGH, "keep: not idle for long"
            sentence = (
                f"{candidate.ref} {'has unused GPUs' if found.advice else 'is unused'}: {evidence}, "
                f"which is less than idle-length ({format_duration(length)})"
            )
    idle = Finding(ConditionType.IDLE, reason is Reason.IDLE, reason, sentence)
    return RecommendationStatus(
        action="Delete" if idle.status and isinstance(found, Unused) and not found.advice else "None",
        description=f"{sentence}.",
        summary=summary,
        memory=memory,
        conditions=stamp([_READY, idle, _UNSAFE, _CURRENT], previous.conditions, now=now),
        last_update_time=to_datetime(now),
    )


def _remembered(previous: RecommendationStatus, uid: str, now: int) -> float:
    spell, seen_at = previous.memory.idle if previous.memory else None, previous.last_update_time
    is_unbroken = seen_at is not None and now - seen_at.timestamp() <= _LONGEST_PAUSE_SECONDS
    return spell.since.timestamp() if spell and spell.uid == uid and is_unbroken else now


def _since(found: Unused, remembered: float, now: int) -> tuple[float, str]:
    """The earliest time that any record reaches back to, unless another shows a later use."""
    server, history = "The API server shows", "The history shows"
    starts = [(found.since or now, server), (_watched_since(found.watched, now), history)]
    earliest = min((remembered, "Sizewright has seen"), *starts, key=lambda one: one[0])
    uses = [(found.touched or 0, server), (found.used.end if found.used else 0, history)]
    since, source = max(earliest, *uses, key=lambda one: one[0])
    return min(now, since), source


def _watched_since(watched: Series | None, now: int) -> float:
    if watched is None:
        return now
    times = np.append(watched.times[~np.isnan(watched.values)], now)
    gaps = np.flatnonzero(np.diff(times) > _LONGEST_GAP_SECONDS)
    return min(now, int(times[gaps[-1] + 1 if len(gaps) else 0]))
