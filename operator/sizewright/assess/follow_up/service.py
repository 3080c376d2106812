"""Compares a service's shares of failed and slow requests with the same hours before a change, at the same load."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sizewright.api.service import ServiceBaseline, UsualShare
from sizewright.base.units import DAY, HOUR, MINUTE
from sizewright.domain.traffic import STEP, Counts, Traffic

_LEAST_REQUESTS_BEFORE, _LEAST_REQUESTS = 1000, 200
# The bounds that come nearest to these shares say what is slow: one in the body, and one in the tail.
_SLOW_SHARES, _MOST_SLOW = (0.05, 0.005), 0.4
_LEAST_SHARE, _LEAST_SPREAD, _MOST_SPREAD, _LAST_HOURS = 1e-4, 0.05, 0.7, 2
# Nothing shows what more load than this would have done before, so it gets the steepest exponent.
_MOST_MORE_LOAD, _STEEPEST = 1.25, 3
_WARM_UP_SECONDS = 5 * MINUTE
# Harm from a change begins with it or lasts for hours, and an incident passes. Every part of a window must be worse.
_FIRST_SECONDS, _FIRST_DAY_SECONDS, _LATER_SECONDS = 40 * MINUTE, 3 * HOUR, 6 * HOUR
_PARTS, _PART_RISE, _RISE, _DEVIATIONS = 4, 1.3, 1.5, 3


class Worsening(NamedTuple):
    slower_than_seconds: float | None
    share: float
    expected: float


def baseline_of(before: Traffic, chosen: str) -> ServiceBaseline:
    if before.requests.sum() < _LEAST_REQUESTS_BEFORE:
        return ServiceBaseline(chosen=chosen, source=before.source)
    hours = _Hours(before)
    found = ((bound, before.bad(bound)) for bound in (None, *_slow_bounds(before)))
    usual = [hours.usual(bound, *counts) for bound, counts in found if counts and counts[1].any()]
    return ServiceBaseline(
        chosen=chosen, source=before.source, loads=hours.loads.tolist(), highest_load=hours.load.max(), usual=usual
    )


def _slow_bounds(before: Traffic) -> list[float]:
    counted = ((bound, before.bad(bound)) for bound in sorted(before.buckets) if bound < math.inf)
    shares = {bound: max(_LEAST_SHARE, one[0].sum() / one[1].sum()) for bound, one in counted if one and one[1].any()}
    rare = {bound: share for bound, share in shares.items() if share <= _MOST_SLOW}
    return sorted({min(rare, key=lambda bound: abs(math.log(rare[bound] / one))) for one in _SLOW_SHARES if rare})


class _Hours:
    """The time before, with a row for each hour that had requests."""

    def __init__(self, before: Traffic) -> None:
        self._kept = before.requests > 0
        starts, self._row = np.unique((before.times[self._kept] - 1) // HOUR, return_inverse=True)
        self._of_day = starts % 24
        self.load = self._summed(before.requests) / np.bincount(self._row) / STEP
        self.loads = self._medians(self.load)

    def _summed(self, counts: Counts) -> Counts:
        return np.bincount(self._row, counts[self._kept]).astype(np.float64)

    def _medians(self, rows: Counts) -> Counts:
        return np.array([np.median(own) if len(own := rows[self._of_day == hour]) else 0 for hour in range(24)])

    def usual(self, bound: float | None, bad_steps: Counts, every_step: Counts) -> UsualShare:
        # Importing scipy takes half a second, which a run without a merge to judge need not pay.
        from scipy.stats import theilslopes

        bad, every, exponent = self._summed(bad_steps), np.maximum(self._summed(every_step), 1), 0.0
        if np.median(bad) >= 5 and self.load.max() > 1.2 * self.load.min():
            exponent = float(np.clip(theilslopes(np.log((bad + 0.5) / every), np.log(self.load)).slope, -1, _STEEPEST))
        weight = every * (self.load / self.loads[self._of_day]) ** exponent
        # An incident must not become the usual.
        calm = np.minimum(bad, 1.5 * self._medians(bad / weight)[self._of_day] * weight + 5)
        summed, weights = (np.bincount(self._of_day, one, 24) for one in (calm, weight))
        overall = max(_LEAST_SHARE, calm.sum() / weight.sum())
        # An hour with few bad requests may have been lucky.
        shares = np.maximum(summed / np.maximum(weights, 1), (summed + 10) / (weights + 10 / overall)).clip(
            _LEAST_SHARE
        )
        expected = shares[self._of_day] * weight
        strays = np.log((np.maximum(bad, _LEAST_SHARE * weight) + 1) / (expected + 1))
        variance = (1.5 * np.median(np.abs(strays))) ** 2 - np.median(1 / (expected + 1))
        # A fit is nearer to its own days than to others, and to a single day it is exact.
        days = len(bad) / len(set(self._of_day))
        spread = math.sqrt(max(variance, _LEAST_SPREAD**2) * (days + 1) / (days - 1)) if days >= 2 else 0.25
        # What was already worse in the last hours is not the change's doing.
        lately = (bad[-_LAST_HOURS:] / (expected[-_LAST_HOURS:] + 1)).min()
        shares = np.minimum(shares * (lately if lately >= _RISE else 1), 1)
        return UsualShare(
            slower_than_seconds=bound, shares=shares.tolist(), exponent=exponent, spread=min(spread, _MOST_SPREAD)
        )


def has_enough(baseline: ServiceBaseline, after: Traffic) -> bool:
    """In the last hours that usually have any, unless the first window has not yet passed."""
    is_early = len(after.times) * STEP < _FIRST_SECONDS
    lately = after.requests[_usual_loads(baseline, after) > 0][-_FIRST_DAY_SECONDS // STEP :]
    return bool(baseline.usual) and (is_early or lately.sum() >= _LEAST_REQUESTS)


def worsenings(baseline: ServiceBaseline, traffic: Traffic, start: float, end: float) -> Iterator[Worsening]:
    """In any window of the time since `start` that the traffic covers."""
    after = traffic.between(start + _WARM_UP_SECONDS, end)
    if not (baseline.loads and len(after.times)):
        return
    loads, hour, edges = _usual_loads(baseline, after), (after.times - 1) // HOUR % 24, _windows(after, start)
    comparable, is_unseen = (
        (loads > 0) & (after.requests > 0),
        after.requests / STEP > _MOST_MORE_LOAD * (baseline.highest_load or 0),
    )
    load = np.where(comparable, after.requests / STEP / np.maximum(loads, 1e-9), 1)
    for usual in baseline.usual or ():
        if not ((counts := after.bad(usual.slower_than_seconds)) and len(edges)):
            continue
        # More load may always hurt somewhat, whatever the fit says.
        factor = load ** np.select([is_unseen, load > 1], [_STEEPEST, max(usual.exponent, 0.5)], usual.exponent)
        steps = (*counts, counts[1] * np.minimum(np.array(usual.shares)[hour] * factor, 1))
        bad, every, expected = (np.diff(np.append(0, np.cumsum(one * comparable))[edges]) for one in steps)
        rises = (bad + 0.5) / (expected + 0.5)
        # Only the better half counts, since the other may hold incidents.
        is_calm = rises.argsort(axis=1).argsort(axis=1) < _PARTS // 2
        found, usually = ((one * is_calm).sum(axis=1) + 0.5 for one in (bad, expected))
        deviations = np.log(found / usually) / np.sqrt(usual.spread**2 + 2 / (found + usually))
        is_clear = (rises.min(axis=1) >= _PART_RISE) & (found >= _RISE * usually) & (deviations >= _DEVIATIONS)
        if len(clear := np.flatnonzero(is_clear & (every.sum(axis=1) >= _LEAST_REQUESTS))):
            share, usual_share = (float(one[clear[0]].sum() / every[clear[0]].sum()) for one in (bad, expected))
            yield Worsening(usual.slower_than_seconds, share, usual_share)


def _usual_loads(baseline: ServiceBaseline, after: Traffic) -> Counts:
    return np.asarray(np.array(baseline.loads or [0] * 24)[(after.times - 1) // HOUR % 24])


def _windows(after: Traffic, start: float) -> np.ndarray:
    """For each window, the steps at which its parts begin and end."""
    ends, age = np.arange(1, len(after.times) + 1), after.times - start
    begins = ends - np.where(age <= DAY, _FIRST_DAY_SECONDS, _LATER_SECONDS) // STEP
    is_from_the_start = age[0] <= _WARM_UP_SECONDS + 2 * STEP
    kept = (begins >= 0) | (is_from_the_start & (ends * STEP >= _FIRST_SECONDS))
    return np.rint(np.linspace(begins[kept].clip(0), ends[kept], _PARTS + 1, axis=1)).astype(np.int64)
