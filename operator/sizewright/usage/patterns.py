"""Finds where a container's CPU is not alike from minute to minute, or from pod to pod."""

from typing import NamedTuple

import numpy as np

from sizewright.base.units import CPU, HOUR, MINUTE, RESOURCES
from sizewright.domain.history import Series, between, count, percentile, total
from sizewright.domain.pods import START_UP_SECONDS
from sizewright.usage.samples import Usage

_BRIEF_SECONDS = 25 * MINUTE
_START_UP_FACTOR = 1.5
SKEW_FACTOR = 2


class StartUp(NamedTuple):
    peak_cores: float
    cpu_seconds: float
    # The usage without these bursts.
    steady: Usage


class Skew(NamedTuple):
    # Usual cores, of the busiest pod and of each of its peers.
    own: float
    others: float
    busiest: Usage


def start_steps(usage: Usage, series: Series) -> int:
    """How many of its first steps are a start. A series that begins with the window was only cut there."""
    return START_UP_SECONDS // series.step + 1 if series.start > usage.now - usage.window + series.step else 0


def find_start_up(usage: Usage) -> StartUp | None:
    starts, brief, steady, settled = [], {}, {}, usage.now - START_UP_SECONDS
    for pod, series in usage.pods.items():
        steps = start_steps(usage, series)
        if steps and series.end - series.start < _BRIEF_SECONDS and series.end < settled:
            brief[pod] = series
            continue
        if steps:
            starts.append(Series(series.start, series.step, series.values[:steps]))
        if rest := series.between(series.start + steps * series.step, series.end):
            steady[pod] = rest
    if not starts or not steady:
        return None
    peak = max(one.peak for one in starts)
    # A pod that came and went in minutes was doing its work, unless those that stayed began in the same way.
    lasting = max((one.peak for one in starts if one.end < settled), default=0) if brief else 0
    without = usage.of(steady | {pod: one for pod, one in brief.items() if one.peak > _START_UP_FACTOR * lasting})
    if peak < _START_UP_FACTOR * without.percentile(0.99) + RESOURCES[CPU].noise:
        return None
    usual = without.percentile(0.5)
    return StartUp(peak, max(float(np.nansum(np.maximum(one.values - usual, 0))) * one.step for one in starts), without)


def find_skew(usage: Usage) -> Skew | None:
    medians = usage.medians
    # The usual case, and much cheaper than comparing the pods step by step.
    if len(medians) < 2 or max(medians.values()) < SKEW_FACTOR * min(medians.values()):
        return None
    busiest = usage.pods[name := max(medians, key=medians.__getitem__)]
    together = list(between(usage.lasting, busiest.start, busiest.end).values())
    peers = count(together).over(busiest) - 1
    shared = (peers > 0) & ~np.isnan(busiest.values)
    if np.count_nonzero(shared) * busiest.step < HOUR:
        return None
    own = percentile(busiest.values[shared], 0.5)
    others = percentile((total(together).over(busiest) - busiest.values)[shared] / peers[shared], 0.5)
    return Skew(own, others, usage.of({name: busiest})) if own >= SKEW_FACTOR * others + RESOURCES[CPU].noise else None
