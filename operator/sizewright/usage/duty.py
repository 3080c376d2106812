"""Tells pods that are stopped on a schedule from a record with gaps."""

import math
from collections.abc import Sequence

import numpy as np

from sizewright.base.units import DAY, HOUR
from sizewright.domain.history import History, Series, highest
from sizewright.domain.workload import Workload

_SAME_TIME_SECONDS = 1.5 * HOUR


def runs_part_time(workload: Workload, last_stop: int | None) -> bool:
    """An outage of the scrape does not end the pods."""
    return last_stop is not None and all(pod.created_at >= last_stop - HOUR for pod in workload.active_pods)


def last_daily_stop(history: History) -> int | None:
    """None unless the samples end at the same time of day, again and again."""
    # The usual case: some pod has a sample in every step.
    if not any(
        map(
            _has_gap,
            ([one for pods in containers.values() for one in pods.values()] for containers in history.usage.values()),
        )
    ):
        return None
    seen = [
        highest(own) for pods in history.usage.values() if (own := [s for one in pods.values() for s in one.values()])
    ]
    if not any(np.isnan(one.values).any() for one in seen):
        return None
    hours = np.unique(np.concatenate([-(-one.times[~np.isnan(one.values)] // HOUR) for one in seen])) * HOUR
    stops = hours[:-1][np.diff(hours) > HOUR]
    if len(stops) < 2:
        return None
    apart = np.abs((stops[:, None] - stops + DAY // 2) % DAY - DAY // 2)
    recurs = (apart <= _SAME_TIME_SECONDS) & (np.abs(stops[:, None] - stops) > DAY / 2)
    return int(stops[-1]) if recurs.any(axis=1).mean() > 0.5 else None


def _has_gap(series: Sequence[Series]) -> bool:
    reached = None
    for one in sorted(series, key=lambda one: one.start):
        if reached is not None and one.end <= reached:
            continue
        if (reached is not None and one.start > reached + one.step) or math.isnan(one.values.sum()):
            return True
        reached = one.end
    return False
