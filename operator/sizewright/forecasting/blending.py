"""Weigh the estimators by their error on days that they had not seen, combine them, and bound the result."""

from dataclasses import dataclass

import numpy as np

from sizewright.domain.history import Mask
from sizewright.forecasting.arrays import ROUNDING, Floats, known_column_medians, moving_mean, upper_quantile
from sizewright.forecasting.days import WEEK_DAYS, drop_one_offs
from sizewright.forecasting.estimators import FOLLOWS_LAST_DAY, NAMES, estimate, may_be_weekend

# Twice the error earns a sixteenth of the weight: a clear winner is chosen, and near ties are averaged.
SHARPNESS = 4
TRIMMED_SHARE = 0.25
COVERAGE = 0.95
SMOOTHING_PER_DAY = 12


@dataclass(frozen=True)
class Validation:
    """The outcome of forecasting each of the last days from the days before it."""

    weights: Floats
    residuals: Floats  # actual less blend, a row for each held-out day; NaN where not scored
    relative_error: float | None


def hold_out(days: Floats, known: Mask) -> Validation | None:
    """None if too few samples can be compared with the same time on an earlier day."""
    first = max(len(days) - WEEK_DAYS, 1)
    # A time of day seen for the first time had its past filled in from itself.
    scored = known[first:] & np.logical_or.accumulate(known, axis=0)[first - 1 : -1]
    if not scored.any() or (scored.sum() < days.shape[1] / 2 and len(days) < 3):
        return None
    estimates = np.stack([estimate(days[:end], days_ahead=1) for end in range(first, len(days))], axis=1)
    # An incident adds the same error to every estimator, which would hide the differences between them.
    errors = (np.abs(estimates - drop_one_offs(days)[first:]) * scored).sum(axis=2) / scored.sum()
    total = errors.sum(axis=1, keepdims=True)

    # Each day is blended with weights from the other days, or its residuals would flatter the blend.
    residuals = np.where(scored, days[first:] - blend(estimates, _weights(total - errors)[..., None]), np.nan)
    last_day_error = np.abs(days[first:] - days[first - 1 : -1])[scored].mean()
    error = np.abs(residuals[scored]).mean()

    if may_be_weekend(days):
        total[FOLLOWS_LAST_DAY] = np.inf
    return Validation(
        weights=_weights(total)[:, 0],
        residuals=residuals,
        relative_error=float(error / last_day_error) if last_day_error > ROUNDING else None,
    )


def blend(estimates: Floats, weights: Floats) -> Floats:
    """The weighted mean of the middle half of the estimates, so that a stray one has no say."""
    order = np.argsort(estimates, axis=0)
    ordered_weights = np.take_along_axis(np.broadcast_to(weights, estimates.shape), order, axis=0)
    reached = np.clip(np.cumsum(ordered_weights, axis=0), TRIMMED_SHARE, 1 - TRIMMED_SHARE)
    kept = np.diff(reached, axis=0, prepend=TRIMMED_SHARE)
    blended: Floats = (np.take_along_axis(estimates, order, axis=0) * kept).sum(axis=0) / (1 - 2 * TRIMMED_SHARE)
    return blended


def describe(weights: Floats) -> str:
    """The estimators with a tenth of the weight or more, heaviest first."""
    percents = np.rint(100 * weights)
    return ", ".join(
        f"{NAMES[i]} {percents[i]:.0f}%" for i in np.argsort(-percents, kind="stable") if percents[i] >= 10
    )


def _weights(errors: Floats) -> Floats:
    errors = np.maximum(errors, ROUNDING)
    merit = (errors.min(axis=0) / errors) ** SHARPNESS
    weights: Floats = merit / merit.sum(axis=0)
    return weights


def margin(residuals: Floats, *, days_ahead: int) -> Floats:
    """What to add at each slot of the next `days_ahead` days. `residuals` are one day ahead, a row a day."""
    spread = _spread_by_time_of_day(residuals)
    scaled = (residuals / spread)[np.isfinite(residuals)]
    # A week whose surprises all happened to be drops is no promise about the next, so drops count too.
    width = max(upper_quantile(scaled, COVERAGE), upper_quantile(np.abs(scaled), 2 * COVERAGE - 1))
    # Whatever moves the level of a whole day adds up over further days, as in a random walk.
    drift = np.sqrt(np.nanmean(known_column_medians(residuals.T) ** 2))
    margins: Floats = width * spread + drift * np.sqrt(np.arange(days_ahead))[:, None]
    return margins.ravel()


def _spread_by_time_of_day(residuals: Floats) -> Floats:
    """Busy hours are noisier. A few days say little about each hour, so go only halfway from the day's mean."""
    typical = known_column_medians(np.abs(residuals))
    known = np.isfinite(typical)
    mean = float(typical[known].mean())
    if mean < ROUNDING:
        return np.ones(len(typical))
    smooth = moving_mean(np.where(known, typical, mean), max(len(typical) // SMOOTHING_PER_DAY, 1))
    return (smooth / mean + 1) / 2
