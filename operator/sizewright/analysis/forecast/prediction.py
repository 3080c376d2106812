"""From a history to its forecast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DAY_SECONDS = 86400


@dataclass(frozen=True)
class Forecast:
    values: NDArray[np.float64]
    upper: NDArray[np.float64]
    period_seconds: int | None
    reason: str
    estimator: str
    relative_error: float | None


def predict(history: NDArray[np.floating], *, step_seconds: int, horizon_steps: int) -> Forecast:
    """Repeat the median day."""
    slots = max(1, round(DAY_SECONDS / step_seconds))
    samples = np.asarray(history, dtype=np.float64)[-14 * slots :]
    known = np.isfinite(samples)
    if not known.any():
        raise ValueError("the history has no finite sample")
    level = float(np.median(samples[known]))
    count = len(samples) // slots
    profile, share = np.full(slots, level), 0.0
    if count >= 3 and np.ptp(samples[known]) > 1e-5 * abs(level):
        days = np.where(known, samples, level)[-count * slots :].reshape(count, slots)
        profile = np.median(days, axis=0)
        share = float(1 - np.var(days - profile) / max(np.var(days), 1e-300))
    values = np.resize(profile, horizon_steps)
    upper = np.maximum(values, np.quantile(samples[known], 0.95))
    reason = f"The median day explains {share:.0%} of the variance."
    return Forecast(values, upper, DAY_SECONDS if share > 0.6 else None, reason, "profile", None)
