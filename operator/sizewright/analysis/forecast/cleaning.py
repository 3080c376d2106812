"""Fill gaps and cut outliers in a table of days."""

import numpy as np

from sizewright.analysis.forecast.arrays import Floats, known_column_medians
from sizewright.analysis.forecast.grid import WEEK_DAYS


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
