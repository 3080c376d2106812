"""When an Analytics is due. It follows from the stored object alone, so a restart neither repeats nor loses a run."""

import math
from collections.abc import Collection

from sizewright.domain.rule import Rule

_FIRST_RETRY_SECONDS = 2
_LAST_RETRY_SECONDS = 300


def is_edited(rule: Rule) -> bool:
    return rule.metadata.generation != rule.status.observed_generation


def is_requested(rule: Rule) -> bool:
    return rule.requested_at not in (None, rule.status.last_handled_requested_at)


def due_at(rule: Rule) -> float:
    """Unix seconds: 0 for at once, infinity for never."""
    if rule.metadata.deletion_timestamp:
        return math.inf
    if is_edited(rule):
        return 0
    if rule.is_suspended:
        return math.inf
    if is_requested(rule):
        return 0
    return rule.status.next_run_time.timestamp() if rule.status.next_run_time else math.inf


def retry_delay(failures: int, jitter: float) -> float:
    """`jitter` is a random number from 0 to 1, which keeps Analytics that failed together from retrying together."""
    return min(_FIRST_RETRY_SECONDS * 2.0 ** min(failures - 1, 20), _LAST_RETRY_SECONDS) * (0.75 + jitter / 2)


def workloads_to_run(rule: Rule, now: float, asked: Collection[str] | None) -> set[str] | None:
    """Those that failed, and those that are asked for. None where the whole rule is due."""
    status = rule.status
    has_failed_whole = status.consecutive_failures and not (status.retry_selectors or status.retry_workloads)
    if asked is None or has_failed_whole or is_edited(rule) or is_requested(rule) or now >= period_end(rule):
        return None
    return {*asked, *(status.retry_workloads or ())} or (set() if status.retry_selectors else None)


def period_end(rule: Rule) -> float:
    return rule.status.last_update_time.timestamp() + rule.period_seconds if rule.status.last_update_time else 0
