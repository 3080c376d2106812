"""When an Analytics is due. It follows from the stored object alone, so a restart neither repeats nor loses a run."""

import math

from sizewright.model.analytics import Analytics

_FIRST_RETRY_SECONDS = 2
_LAST_RETRY_SECONDS = 300


def is_edited(analytics: Analytics) -> bool:
    return analytics.metadata.generation != analytics.status.observed_generation


def is_requested(analytics: Analytics) -> bool:
    return analytics.requested_at not in (None, analytics.status.last_handled_requested_at)


def due_at(analytics: Analytics) -> float:
    """Unix seconds: 0 for at once, infinity for never."""
    if analytics.metadata.deletion_timestamp:
        return math.inf
    if is_edited(analytics):
        return 0
    if analytics.spec.suspend:
        return math.inf
    if is_requested(analytics):
        return 0
    return analytics.status.next_run_time.timestamp() if analytics.status.next_run_time else math.inf


def period_seconds(analytics: Analytics) -> float:
    strategy = analytics.spec.completion_strategy
    return strategy.period_seconds if strategy.completion_strategy_type == "Periodical" else math.inf


def retry_delay(failures: int, jitter: float) -> float:
    """`jitter` is a random number from 0 to 1, which keeps Analytics that failed together from retrying together."""
    return min(_FIRST_RETRY_SECONDS * 2.0 ** min(failures - 1, 20), _LAST_RETRY_SECONDS) * (0.75 + jitter / 2)
