"""The margin that makes a forecast a 95% upper bound, measured on held-out residuals."""

import numpy as np

from sizewright.analysis.forecast.arrays import ROUNDING, Floats, known_column_medians, moving_mean, upper_quantile

COVERAGE = 0.95
SMOOTHING_PER_DAY = 12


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
