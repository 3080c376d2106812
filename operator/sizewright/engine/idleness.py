"""Works out how long a Node, a volume or a Service has been unused, and makes a status of that."""

import numpy as np

from sizewright.api.conditions import ConditionType, Finding, stamp
from sizewright.api.memory import IdleSpell, Memory
from sizewright.api.objects import changed
from sizewright.api.recommendation import RecommendationStatus
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.units import HOUR, format_duration, format_time, to_datetime
from sizewright.domain.history import Series
from sizewright.domain.idle import Candidate, InUse, Unused
from sizewright.engine.render import failed_status

# A nightly job could hide in a longer gap of the history.
_LONGEST_GAP_SECONDS = 2 * HOUR
_READY = Finding(ConditionType.READY, True, Reason.RECOMMENDATION_READY, "Recommendation is ready")
_CURRENT = Finding(ConditionType.STALE, False, Reason.UP_TO_DATE, "The last run completed")
_UNSAFE = Finding(
    ConditionType.SAFE_TO_APPLY, False, Reason.NEEDS_A_PERSON, "A deletion cannot be undone, so a person must decide"
)


def idle_status(
    candidate: Candidate, found: InUse | Unused | SizewrightError, previous: RecommendationStatus, length: int, now: int
) -> RecommendationStatus:
    if isinstance(found, SizewrightError):
        return changed(failed_status(found, previous, now=now), memory=previous.memory)
    memory = None
    if isinstance(found, InUse):
        reason, summary, sentence = Reason.IN_USE, "keep", f"{candidate.ref} is not idle: {found.why}"
    else:
        spell = previous.memory.idle if previous.memory else None
        since, source = _since(found, spell.since.timestamp() if spell and spell.uid == candidate.uid else now, now)
        memory = Memory(idle=IdleSpell(since=to_datetime(since), uid=candidate.uid))
        evidence = f"{found.why}. {source} no use since {format_time(since)}"
        if now - since >= length:
            reason, summary, sentence = Reason.IDLE, "delete: idle", f"{candidate.ref} is idle: {evidence}"
        else:
            reason, summary = Reason.NOT_IDLE_LONG_ENOUGH, "keep: not idle for long"
            sentence = (
                f"{candidate.ref} is unused: {evidence}, which is less than idle-length ({format_duration(length)})"
            )
    idle = Finding(ConditionType.IDLE, reason is Reason.IDLE, reason, sentence)
    return RecommendationStatus(
        action="Delete" if idle.status else "None",
        description=f"{sentence}.",
        summary=summary,
        memory=memory,
        conditions=stamp([_READY, idle, _UNSAFE, _CURRENT], previous.conditions, now=now),
        last_update_time=to_datetime(now),
    )


def _since(found: Unused, remembered: float, now: int) -> tuple[float, str]:
    """The earliest time that any record reaches back to, unless the history shows a later use."""
    starts = [(found.since or now, "The API server shows"), (_watched_since(found.watched, now), "The history shows")]
    since, source = min((remembered, "Sizewright's runs have seen"), *starts, key=lambda one: one[0])
    if found.used and found.used.end > since:
        return min(now, found.used.end), "The history shows"
    return since, source


def _watched_since(watched: Series | None, now: int) -> float:
    if watched is None:
        return now
    times = np.append(watched.times[~np.isnan(watched.values)], now)
    gaps = np.flatnonzero(np.diff(times) > _LONGEST_GAP_SECONDS)
    return min(now, int(times[gaps[-1] + 1 if len(gaps) else 0]))
