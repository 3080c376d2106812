"""Find a daily or weekly cycle. Autocorrelation says that it is large; the spectrum, that it is not chance."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from sizewright.base.units import DAY
from sizewright.forecasting.arrays import Floats, moving_mean
from sizewright.forecasting.days import MAX_DAYS, WEEK_DAYS, Grid, fill_gaps, hourly_means

MIN_DAYS_FOR_DAILY = 2.5
MIN_DAILY_CORRELATION = 0.2
MIN_WEEKLY_CORRELATION = 0.3
MIN_PEAK_SIGMAS = 4.0
# Differences this small beside the series' own range are rounding, which can repeat as exactly as a cycle does.
NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class Period:
    seconds: int | None
    reason: str


def find_period(grid: Grid) -> Period:
    known_days = np.isfinite(grid.days).sum() / grid.days.shape[1]
    hours = hourly_means(grid)
    covered_days = np.isfinite(hours).sum() / hours.shape[1]
    if covered_days < MIN_DAYS_FOR_DAILY:
        return Period(None, f"No cycle: {known_days:.1f} days of samples are too few; it takes {MIN_DAYS_FOR_DAILY}.")
    hours = hours - np.nanmin(hours)
    hours /= max(np.nanmax(hours), NEGLIGIBLE)

    if len(hours) == MAX_DAYS:
        correlation, sigmas = _weekly_evidence(hours)
        if correlation >= MIN_WEEKLY_CORRELATION and sigmas >= MIN_PEAK_SIGMAS:
            reason = f"A weekly cycle: beyond the daily pattern, the two weeks have a correlation of {correlation:.2f}."
            return Period(WEEK_DAYS * DAY, reason)

    correlation, sigmas = _daily_evidence(hours)
    measured = f"the autocorrelation at one day is {correlation:.2f}"
    if correlation < MIN_DAILY_CORRELATION:
        return Period(None, f"No cycle: {measured}, under {MIN_DAILY_CORRELATION}.")
    if sigmas < MIN_PEAK_SIGMAS:
        peak = f"the spectrum's daily peak is {sigmas:.1f} sigma, under {MIN_PEAK_SIGMAS:g}"
        return Period(None, f"No cycle: {measured}, but {peak}.")
    return Period(DAY, f"A daily cycle: {measured}.")


def _daily_evidence(hours: Floats) -> tuple[float, float]:
    day_count, bins = hours.shape
    filled = fill_gaps(hours)
    # An incident would swamp the variance, so keep to the range that a third of the days reach.
    lows, highs = np.sort(filled.min(axis=1)), np.sort(filled.max(axis=1))
    held = np.clip(filled, lows[day_count // 3], highs[-1 - day_count // 3]).ravel()
    # Gaps were filled from the daily profile, and so must not count as evidence for it.
    swings = np.where(np.isfinite(hours.ravel()), held - moving_mean(held, bins), np.nan)
    harmonics = day_count * np.arange(1, (bins + 1) // 2)
    return _autocorrelation(swings, lag=bins), _peak_sigmas(swings, harmonics, reach=min((day_count - 1) // 2, 3))


def _weekly_evidence(hours: Floats) -> tuple[float, float]:
    weeks = hours.reshape(2, -1)
    # Only a range that both weeks reach can be weekly.
    held = np.clip(hours, np.nanmin(weeks, axis=1).max(), np.nanmax(weeks, axis=1).min())
    known = np.isfinite(held)
    profile = np.nansum(held, axis=0) / np.maximum(known.sum(axis=0), 1)
    rest = (held - profile).ravel()
    harmonics = np.arange(2, rest.size // 2, 2)
    not_daily = harmonics[harmonics % MAX_DAYS > 0]
    return _autocorrelation(rest, lag=rest.size // 2), _peak_sigmas(rest, not_daily, reach=1)


def _autocorrelation(series: Floats, *, lag: int) -> float:
    pairs = np.stack((series[:-lag], series[lag:]))
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    if pairs.shape[1] < max(lag / 2, 2):
        return 0.0
    earlier, later = pairs - pairs.mean(axis=1, keepdims=True)
    return float(earlier @ later / (math.sqrt((earlier @ earlier) * (later @ later)) + NEGLIGIBLE**2))


def _peak_sigmas(series: Floats, harmonics: NDArray[np.intp], *, reach: int) -> float:
    """How far the harmonics stand above the bins within `reach` of them, in standard deviations of chance.

    Neighbouring bins, not the whole spectrum: a random walk has most of its power at long periods with no cycle.
    """
    power = np.abs(fft.fft(np.where(np.isnan(series), 0.0, series))) ** 2 + NEGLIGIBLE**2
    sides = np.concatenate((np.arange(-reach, 0), np.arange(1, reach + 1)))
    around = power[harmonics[:, None] + sides].sum(axis=1)
    # Minus the log of an F test's p-value; by chance, its mean and variance are 1.
    surprise = len(sides) * np.log1p(power[harmonics] / around)
    # A smooth cycle is in the first harmonics and a sharp one in many, so take the best number of them.
    counts = np.arange(1, len(harmonics) + 1)
    return float(np.max((np.cumsum(surprise) - counts) / np.sqrt(counts), initial=0.0))
