"""The default formulas of three other recommenders. Each takes one series' history and returns a request."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from benchmarks.accuracy.traces import DAY_SECONDS
from sizewright.base.units import CPU, MEMORY, MIB

Floats = NDArray[np.float64]
Formula = Callable[[str, Floats, int], float]

MARGIN = 1.15
VPA_BUCKET_GROWTH = 1.05


def krr(resource: str, history: Floats, step_seconds: int) -> float:
    """P95 of 14 days for CPU; their peak and a margin for memory."""
    usage = _last_days(history, 14, step_seconds)
    if resource == CPU:
        return max(float(np.nanquantile(usage, 0.95)), 0.01)
    return max(float(np.nanmax(usage)) * MARGIN, 100 * MIB)


def vpa(resource: str, history: Floats, step_seconds: int) -> float:
    """P90 of 8 days, or of their daily peaks for memory, with weights that halve each day."""
    usage = _last_days(history, 8, step_seconds)
    if resource == MEMORY:
        usage, step_seconds = daily_peaks(usage, step_seconds), DAY_SECONDS
    age_days = np.arange(len(usage))[::-1] * step_seconds / DAY_SECONDS
    level = _weighted_percentile(usage, 0.5**age_days, 0.9)
    first_bucket, least = (0.01, 0.025) if resource == CPU else (1e7, 250 * MIB)
    scale = first_bucket / (VPA_BUCKET_GROWTH - 1)
    buckets = math.floor(math.log(level / scale + 1, VPA_BUCKET_GROWTH)) + 1
    return max(scale * (VPA_BUCKET_GROWTH**buckets - 1) * MARGIN, least)


def crane(resource: str, history: Floats, step_seconds: int) -> float:
    """P99 of 7 days, with each sample weighted by its own value."""
    usage = _last_days(history, 7, step_seconds)
    bucket = 0.1 if resource == CPU else 100 * MIB
    return (_weighted_percentile(usage, usage, 0.99) // bucket + 1) * bucket * MARGIN


PEERS: dict[str, Formula] = {"KRR": krr, "VPA": vpa, "Crane": crane}


def daily_peaks(usage: Floats, step_seconds: int) -> Floats:
    """Of whole days along the last axis; NaN for a day without samples."""
    return np.asarray(np.fmax.reduce(usage.reshape(*usage.shape[:-1], -1, DAY_SECONDS // step_seconds), axis=-1))


def _last_days(history: Floats, days: int, step_seconds: int) -> Floats:
    return history[-days * DAY_SECONDS // step_seconds :]


def _weighted_percentile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    reached = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(reached, share * reached[-1])]])
