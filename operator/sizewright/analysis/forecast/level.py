"""How the level moves from day to day: trend, lasting shifts and weekends."""

import numpy as np

from sizewright.analysis.forecast.arrays import ROUNDING, Floats, column_medians, median
from sizewright.analysis.forecast.grid import WEEK_DAYS

MIN_TREND_DAYS = 5
TREND_FADE_DAYS = 4.0
SHIFT_OVER_USUAL_CHANGE = 8.0
WEEKEND_SHARE = 0.85


def daily_levels(days: Floats, profile: Floats) -> Floats:
    """Each day's height above the profile; a median, so that an incident of some hours does not move it."""
    return column_medians((days - profile).T)


def slope_per_day(days: Floats) -> float:
    """The usual daily change if nearly every day moved the same way, and otherwise 0."""
    if len(days) < MIN_TREND_DAYS:
        return 0.0
    changes = column_medians((days[1:] - days[:-1]).T)
    slope = median(changes)
    exceptions = np.count_nonzero(changes * np.sign(slope) <= ROUNDING)
    return slope if exceptions <= len(changes) // WEEK_DAYS else 0.0


def damped_trend(slope: float, lead_days: Floats) -> Floats:
    """Growth that fades, and never adds more than `TREND_FADE_DAYS` days' worth."""
    growth: Floats = -slope * TREND_FADE_DAYS * np.expm1(-lead_days / TREND_FADE_DAYS)
    return growth


def settled_level(levels: Floats) -> float:
    """The median level of the last week, or of the days since a shift that has lasted two days or more."""
    week = levels[-WEEK_DAYS:]
    if len(week) > 3:
        changes = np.abs(week[1:] - week[:-1])
        shifts = np.flatnonzero(changes > SHIFT_OVER_USUAL_CHANGE * median(changes) + ROUNDING)
        if shifts.size and shifts[-1] < len(changes) - 1:
            week = week[shifts[-1] + 1 :]
    return median(week)


def may_be_weekend(days: Floats) -> bool:
    """Whether the last day was quiet, and the same day of the week before was quiet too or is unknown."""
    means = days.mean(axis=1)
    quiet = WEEKEND_SHARE * median(means[-WEEK_DAYS:])
    return bool(quiet > 0 and (means[::-WEEK_DAYS] < quiet).all())
