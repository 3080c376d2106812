"""Fold a history into a table with a row for each day and a column for each time of day, and clean it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sizewright.base.units import DAY
from sizewright.forecasting.arrays import Floats, known_column_medians

WEEK_DAYS = 7
MAX_DAYS = 14
# Samples of a step that does not divide a day fall at other times each day; half-hour slots keep them in phase.
MIN_UNEVEN_SLOTS = 48


@dataclass(frozen=True)
class Grid:
    """Rows count back from the last known sample, not from midnight, so the last row is a full day."""

    days: Floats
    step_seconds: int
    trailing_gap_steps: int

    def slots_ahead(self, horizon_steps: int) -> NDArray[np.intp]:
        """For each step to forecast, its index among the slots that follow the table."""
        steps = self.trailing_gap_steps + np.arange(1, horizon_steps + 1)
        slots: Floats = np.rint(steps * self.step_seconds * self.days.shape[1] / DAY)
        return np.maximum(slots - 1, 0).astype(np.intp)


def recent_samples(history: Floats, *, step_seconds: int) -> tuple[Floats, int]:
    """The last 14 days without the gaps at either end, and the length of the gap that follows them."""
    known = np.flatnonzero(np.isfinite(history))
    if not known.size:
        raise ValueError("the history has no finite sample")
    window_steps = max(MAX_DAYS * DAY // step_seconds, 1)
    last = int(known[-1])
    # If the last 14 days are all gap, older samples are better than no forecast.
    end = len(history) if last >= len(history) - window_steps else last + 1
    samples = history[known[known >= end - window_steps][0] : last + 1]
    return np.where(np.isfinite(samples), samples, np.nan), len(history) - 1 - last


def fold(samples: Floats, *, step_seconds: int, trailing_gap_steps: int) -> Grid:
    slots = math.ceil(DAY / step_seconds)
    if DAY % step_seconds:
        slots = max(slots, MIN_UNEVEN_SLOTS)
    day_count = math.ceil(len(samples) * step_seconds / DAY)
    # The nearest sample, since interpolation would average away noise that the upper bound must cover.
    steps_back = np.rint(np.arange(day_count * slots)[::-1] * (DAY / slots / step_seconds)).astype(np.intp)
    newest_first = np.append(samples[::-1], np.nan)
    days = newest_first[np.minimum(steps_back, len(samples))].reshape(day_count, slots)
    return Grid(days, step_seconds, trailing_gap_steps)


def hourly_means(grid: Grid) -> Floats:
    """Means over an hour, or over a step if that is longer, so that the thresholds hold for any step."""
    bins = min(24, max(DAY // grid.step_seconds, 1))
    edges = np.arange(bins) * grid.days.shape[1] // bins
    known = np.isfinite(grid.days)
    sums = np.add.reduceat(np.where(known, grid.days, 0.0), edges, axis=1)
    counts = np.add.reduceat(known.astype(np.float64), edges, axis=1)
    means: Floats = sums / np.where(counts > 0, counts, np.nan)
    return means


def fill_gaps(days: Floats, *, weekly: bool = False) -> Floats:
    """A gap gets the usual value for its time of day (or week), moved to the level of its day."""
    if not np.isnan(days).any():
        return days
    if weekly:
        days = np.where(np.isnan(days), np.roll(days, WEEK_DAYS, axis=0), days)
    profile = _interpolate(known_column_medians(days), period=days.shape[1])
    levels = _interpolate(known_column_medians((days - profile).T))
    usual = np.clip(profile + levels[:, None], np.nanmin(days), np.nanmax(days))
    return np.where(np.isnan(days), usual, days)


def drop_one_offs(days: Floats) -> Floats:
    """Hold each sample within what some other day reached at that time of day."""
    if len(days) < 3:
        return days
    ordered = np.sort(days, axis=0)
    held: Floats = np.minimum(np.maximum(days, ordered[1]), ordered[-2])
    return held


def _interpolate(values: Floats, period: int | None = None) -> Floats:
    known = np.flatnonzero(np.isfinite(values))
    if len(known) == len(values):
        return values
    return np.asarray(np.interp(np.arange(len(values)), known, values[known], period=period))
