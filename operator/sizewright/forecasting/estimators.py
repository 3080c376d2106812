"""Six simple forecasts of the days to come, each right for a different kind of series."""

import numpy as np
from scipy import fft

from sizewright.forecasting.arrays import ROUNDING, Floats, column_medians, median
from sizewright.forecasting.days import MAX_DAYS, WEEK_DAYS, drop_one_offs

NAMES = ("daily-profile", "weekly-profile", "shifted-profile", "fft", "last-day", "level")
FOLLOWS_LAST_DAY = np.array([name not in ("daily-profile", "weekly-profile") for name in NAMES])
LEVEL_FADE_DAYS = 2.0
MEDIAN_VARIANCE_OVER_MEAN = np.pi / 2
BAND = np.full(9, 1 / 9)
# A harmonic this far above its band's mean power is a line, such as an hourly job's, and is judged alone.
LINE_OVER_BAND = 3.0
MIN_TREND_DAYS = 5
TREND_FADE_DAYS = 4.0
SHIFT_OVER_USUAL_CHANGE = 8.0
WEEKEND_SHARE = 0.85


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


def fft_filter(profile: Floats, days: Floats) -> Floats:
    """Shrink each harmonic of the days' median `profile` by the share of it that their disagreement explains."""
    if len(days) < 2 or len(profile) < 2 * len(BAND):
        return profile
    spectrum = fft.rfft(profile)
    power = np.abs(spectrum) ** 2
    power[0] = 0.0
    signal = np.maximum(np.convolve(power, BAND, "same"), power / LINE_OVER_BAND)
    scatter = (np.abs(fft.rfft(days - profile)) ** 2).sum(axis=0) / (len(days) * (len(days) - 1))
    noise = MEDIAN_VARIANCE_OVER_MEAN * np.convolve(scatter, BAND, "same")
    gain = np.maximum(signal - noise, 0.0) / np.maximum(signal, np.finfo(np.float64).tiny)
    gain[0] = 1.0
    # Sharp edges ring; the profile's own range is the limit.
    filtered: Floats = np.clip(fft.irfft(spectrum * gain, len(profile)), profile.min(), profile.max())
    return filtered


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
