"""Six simple forecasts of the days to come, each right for a different kind of series."""

import numpy as np

from sizewright.analysis.forecast.arrays import Floats, column_medians, median
from sizewright.analysis.forecast.cleaning import drop_one_offs
from sizewright.analysis.forecast.filtering import fft_filter
from sizewright.analysis.forecast.grid import MAX_DAYS, WEEK_DAYS
from sizewright.analysis.forecast.level import daily_levels, damped_trend, settled_level, slope_per_day

NAMES = ("daily-profile", "weekly-profile", "shifted-profile", "fft", "last-day", "level")
FOLLOWS_LAST_DAY = np.array([name not in ("daily-profile", "weekly-profile") for name in NAMES])
LEVEL_FADE_DAYS = 2.0


def estimate(days: Floats, *, days_ahead: int) -> Floats:
    """One row for each of `NAMES`, over the slots of the next `days_ahead` days. `days` has no gaps."""
    slots = days.shape[1]
    lead_days = np.arange(1, days_ahead * slots + 1).reshape(days_ahead, slots) / slots
    slope = slope_per_day(days)
    if slope:
        days = days + slope * np.arange(days.size)[::-1].reshape(days.shape) / slots

    recurring = drop_one_offs(days)
    profile = column_medians(days[-WEEK_DAYS:])
    levels = daily_levels(days, profile)
    shapes = days - levels[:, None]
    shape = column_medians(shapes[-WEEK_DAYS:])
    filtered = fft_filter(column_medians(shapes), drop_one_offs(shapes))
    filtered_levels = daily_levels(days[-WEEK_DAYS:], filtered)
    settled = settled_level(filtered_levels)

    estimates = np.empty((len(NAMES), days_ahead, slots))
    estimates[0] = profile
    estimates[1] = _week(recurring, profile)[np.arange(days_ahead) % WEEK_DAYS]
    estimates[2] = shape + median(days[-1] - shape)
    estimates[3] = filtered + settled + (filtered_levels[-1] - settled) * np.exp(-lead_days / LEVEL_FADE_DAYS)
    estimates[4] = recurring[-1]
    estimates[5] = median(days[-1])
    # Moving a profile to a new level must not invent a peak or a trough.
    np.clip(estimates, days.min(), days.max(), out=estimates)
    if slope:
        estimates += damped_trend(slope, lead_days)
    return estimates.reshape(len(NAMES), -1)


def _week(days: Floats, profile: Floats) -> Floats:
    ordinary = np.broadcast_to(profile, (WEEK_DAYS, len(profile)))
    if len(days) < WEEK_DAYS:
        return ordinary
    last = days[-WEEK_DAYS:]
    if len(days) < MAX_DAYS:
        return last
    # Two weeks have no majority; the ordinary day casts the third vote.
    before = days[:WEEK_DAYS]
    return column_medians(np.stack((last, before + median(last - before), ordinary)))
