"""From a history to its forecast: fold, find the period and any shift, try the estimators, blend, bound."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sizewright.base.units import DAY
from sizewright.forecasting.arrays import Floats, median, upper_quantile
from sizewright.forecasting.blending import COVERAGE, blend, describe, hold_out, margin
from sizewright.forecasting.days import WEEK_DAYS, fill_gaps, fold, recent_samples
from sizewright.forecasting.estimators import estimate
from sizewright.forecasting.period import Period, find_period
from sizewright.forecasting.shifts import find_shift

# A few roundings of a float32.
FLAT_RANGE = 1e-6


@dataclass(frozen=True)
class Forecast:
    values: Floats
    upper: Floats  # a 95% bound on each sample
    period_seconds: int | None  # a day, a week or None
    reason: str  # why this period, or none
    estimator: str  # the main estimators and their weights
    relative_error: float | None  # held-out error over that of repeating the last day; None if not measurable


def predict(history: ArrayLike, *, step_seconds: int, horizon_steps: int) -> Forecast:
    """Forecast the steps that follow `history`, a regular series with NaN for gaps.

    The result is finite, and non-negative if the history is. Raises ValueError if no sample is finite.
    """
    series = np.asarray(history, dtype=np.float64)
    if series.ndim != 1:
        raise ValueError(f"the history must have one dimension, not {series.ndim}")
    if step_seconds <= 0:
        raise ValueError(f"step_seconds must be positive, not {step_seconds}")
    if horizon_steps < 0:
        raise ValueError(f"horizon_steps must not be negative, not {horizon_steps}")

    samples, trailing_gap_steps = recent_samples(series, step_seconds=step_seconds)
    known = samples[np.isfinite(samples)]
    # Working in shares of the peak makes every threshold independent of the unit.
    unit = float(np.abs(known).max()) or 1.0
    grid = fold(samples / unit, step_seconds=step_seconds, trailing_gap_steps=trailing_gap_steps)
    variation = float(np.ptp(known / unit))
    if variation <= FLAT_RANGE and known.size > 1:
        flat = Period(None, f"No cycle: the series is flat, varying by {variation:.4%} of its level.")
        return _level_only(known, flat, horizon_steps)

    period = find_period(grid)
    shift = find_shift(grid)
    if shift:
        grid = replace(grid, days=shift.days)
    days = fill_gaps(grid.days, weekly=period.seconds == WEEK_DAYS * DAY)
    trial = hold_out(days, np.isfinite(grid.days))
    if trial is None:
        return _level_only(known, period, horizon_steps)

    slots = grid.slots_ahead(horizon_steps)
    days_ahead = int(slots.max(initial=0)) // days.shape[1] + 1
    estimates = estimate(days, days_ahead=days_ahead)[:, slots]
    values = _snap(unit * blend(estimates, trial.weights[:, None]), known, unit)
    margins = (shift.margin if shift else margin)(trial.residuals, days_ahead=days_ahead)[slots]
    upper = values + unit * margins
    return Forecast(values, upper, period.seconds, period.reason, describe(trial.weights), trial.relative_error)


def _level_only(known: Floats, period: Period, horizon_steps: int) -> Forecast:
    values = np.full(horizon_steps, median(known))
    upper = np.full(horizon_steps, upper_quantile(known, COVERAGE))
    return Forecast(values, upper, period.seconds, period.reason, "level 100%", None)


def _snap(values: Floats, known: Floats, unit: float) -> Floats:
    """Keep rounding from lifting the peak, since callers take ceilings, and a falling trend from crossing zero."""
    peak = known.max()
    values = np.where(np.abs(values - peak) < 1e-12 * unit, peak, values)
    return np.maximum(values, 0.0) if known.min() >= 0 else values
