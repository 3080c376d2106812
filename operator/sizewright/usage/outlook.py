"""What usage is at now, and where it is heading. A percentile of the whole window shows neither."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sizewright.base.units import CPU, DAY, HOUR, MEMORY, MINUTE, RESOURCES
from sizewright.domain.history import Floats, Series, highest, percentile, pooled
from sizewright.forecasting.trend import bucket_levels, weekly_growth

# A pod that was there for less of the last hour has not yet used anything steadily.
_LEAST_STEADY_SECONDS = 30 * MINUTE
_DAY_SHARE = {CPU: 0.95, MEMORY: 1}
_ESTABLISHED_DAYS = 5
_RECENT_DAYS = 2
_BUCKETS = 12
_NEW_HEIGHT, _STILL_GROWING = 1.12, 1.025
_MOST_DIPS = 0.2


class Rise(NamedTuple):
    weekly: float
    # It has lasted for days. Over hours, a warm-up looks the same as a leak.
    is_established: bool


def last_hour(pods: Iterable[Series], now: int) -> float | None:
    """The median of the busiest pod; that of all together, for pods that come and go."""
    recent = [part for one in pods if (part := one.between(now - HOUR + 1, math.inf))]
    if not recent:
        return None
    each = [values for one in recent if len(values := pooled([one])) * one.step >= _LEAST_STEADY_SECONDS]
    together = pooled(recent)
    is_enough = (
        len(together) * recent[0].step >= _LEAST_STEADY_SECONDS
        and len(pooled([highest(recent)])) * recent[0].step >= _LEAST_STEADY_SECONDS
    )
    return max(percentile(values, 0.5) for values in (*each, together)) if is_enough else None


def find_rise(resource: str, pods: Iterable[Series], busiest: Series, now: int) -> Rise | None:
    if now - busiest.end > DAY:
        return None
    size = max(1, DAY // busiest.step)
    # The first day may be a few hours, whose level says little.
    days = bucket_levels(busiest.values, size, _DAY_SHARE[resource])[-max(1, round(len(busiest.values) / size)) :]
    rises = [
        Rise(weekly_growth(part, size * busiest.step), len(part) >= _ESTABLISHED_DAYS)
        for part in ([days, days[-7:]] if len(days) > 7 else [days])
        # A level that has fallen back is no longer rising. Two days allow for a restart.
        if np.fmax.reduce(part[-_RECENT_DAYS:]) >= percentile(part[np.isfinite(part)], 0.8)
    ]
    rises.append(_new_height(busiest, days))
    if resource == MEMORY:
        rises += [_leak(pod, span) for pod in pods if pod.end == busiest.end for span in (3 * DAY, DAY)]
    notable = [one for one in rises if one.weekly > RESOURCES[resource].noise]
    return max(notable, key=lambda one: (one.is_established, one.weekly), default=None)


def _new_height(busiest: Series, days: Floats) -> Rise:
    """A rise that began in the last days has no slope over the window, and shows as a record that is still growing."""
    hours = bucket_levels(busiest.values[-2 * DAY // busiest.step :], max(1, HOUR // busiest.step), 0.5)
    a_day = max(1, DAY // max(HOUR, busiest.step))
    if len(hours) <= a_day or not hours[-1] > hours[-1 - a_day] * _STILL_GROWING:
        return Rise(0, False)
    for count in range(1, min(_ESTABLISHED_DAYS, len(days) - 1)):
        if not days[-count] > np.fmax.reduce(days[:-count]) * _STILL_GROWING:
            break
        if days[-1] > np.fmax.reduce(days[:-count]) * _NEW_HEIGHT:
            return Rise(7 * float(days[-1] - np.fmax.reduce(days[:-1])), False)
    return Rise(0, False)


def _leak(pod: Series, span: int) -> Rise:
    """Within one pod, since every restart takes a leak back to its start."""
    values, day = pod.values[-span // pod.step :], DAY // pod.step
    if len(values) * pod.step < span / 2 or not values[-1] > values[0]:
        return Rise(0, False)
    # Memory that fills every day, and empties again, is no higher than a day ago.
    if len(pod.values) > day >= 1 and not pod.values[-1] > pod.values[-1 - day] * 1.005:
        return Rise(0, False)
    size = max(1, len(values) // _BUCKETS)
    levels = bucket_levels(values, size)
    # Over so short a time, only a climb without a pause, to a new height, is more than the load's own swing.
    if np.mean(np.diff(levels) < 0) > _MOST_DIPS or levels[-1] < percentile(pooled([pod]), 0.99):
        return Rise(0, False)
    return Rise(weekly_growth(levels, size * pod.step), len(values) * pod.step >= 3 * DAY - HOUR)
