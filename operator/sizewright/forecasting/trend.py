"""Finds a steady rise, with the Theil-Sen estimator, which an incident or a single step does not move."""

import math

import numpy as np
from numpy.typing import NDArray

from sizewright.base.units import WEEK
from sizewright.forecasting.arrays import Floats, median

# Under this share of the level in a week, a rise is not worth acting on.
_LEAST_WEEKLY_SHARE = 0.05
# Standard deviations, for a confidence of 95%.
_CONFIDENCE = 1.959964
# Each half of the time must show this much of the slope, or it was one step.
_LEAST_SHARE_IN_HALVES = 0.3
_FEWEST_LEVELS = 4


def bucket_levels(values: NDArray[np.floating], size: int, share: float = 1) -> Floats:
    """A high quantile of each run of `size` values, counted back from the last. NaN where all are gaps."""
    rows = np.sort(np.append(np.full(-len(values) % size, np.nan), values).reshape(-1, size), axis=1)
    known = np.isfinite(rows).sum(axis=1)
    levels: Floats = rows[np.arange(len(rows)), np.maximum(np.ceil(share * known).astype(int) - 1, 0)]
    return levels


def weekly_growth(levels: Floats, bucket_seconds: int) -> float:
    """What the level gains in the next week; 0 unless it rose throughout."""
    at = np.flatnonzero(np.isfinite(levels))
    if len(at) < _FEWEST_LEVELS:
        return 0
    known, ahead = levels[at], WEEK / bucket_seconds
    first, second = slice(len(at) // 2 + 1), slice((len(at) - 1) // 2, None)
    least = _LEAST_WEEKLY_SHARE * median(known[second]) / ahead
    if median(known[second]) - median(known[first]) <= least * (at[-1] - at[0]) / 4:
        return 0
    slope, lowest = theil_sen(known, at)
    early, late = (theil_sen(known[half], at[half])[0] for half in (first, second))
    if slope <= least or lowest <= 0 or min(early, late) < _LEAST_SHARE_IN_HALVES * slope:
        return 0
    growth = float(max(slope, min(late, 2 * slope)) * ahead)
    if known.min() > 0 and late > early:
        # Growth by a share a day outruns any straight line.
        rate, _ = theil_sen(np.log(known), at)
        start, straight = median(np.log(known) - rate * at), known - slope * at
        if np.abs(known - np.exp(start + rate * at)).sum() < np.abs(straight - median(straight)).sum() / 2:
            growth = max(growth, min(float(known[-1] * np.expm1(min(rate * ahead, 2))), 3 * growth))
    return growth


def theil_sen(values: Floats, at: NDArray[np.intp]) -> tuple[float, float]:
    """The slope and its lower bound. scipy.stats has this too, but each worker would spend a second importing it."""
    later, earlier = np.nonzero(at[:, None] > at)
    slopes = np.sort((values[later] - values[earlier]) / (at[later] - at[earlier]))
    # Ties narrow the spread that Kendall's statistic has by chance.
    whole, *tied = (n * (n - 1) * (2 * n + 5) for n in (len(at), *np.unique(values, return_counts=True)[1].tolist()))
    rank = round((len(slopes) - _CONFIDENCE * math.sqrt((whole - sum(tied)) / 18)) / 2) - 1
    return median(slopes), float(slopes[max(rank, 0)])
