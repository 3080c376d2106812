"""Order statistics by plain sorting, which on arrays this small is several times faster than numpy's own."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Differences under this share of the series' peak are rounding, and must tie whatever the unit.
ROUNDING = 1e-9


def median(values: Floats) -> float:
    """The median of all the values, which must be finite."""
    return float(column_medians(values.ravel()))


def column_medians(rows: Floats) -> Floats:
    ordered = np.sort(rows, axis=0)
    middle: Floats = (ordered[(len(rows) - 1) // 2] + ordered[len(rows) // 2]) / 2
    return middle


def known_column_medians(rows: Floats) -> Floats:
    """Medians that ignore gaps; NaN for a column that is all gaps."""
    ordered = np.sort(rows, axis=0)
    count = np.isfinite(rows).sum(axis=0)
    columns = np.arange(rows.shape[1])
    middle: Floats = (ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2
    return middle


def upper_quantile(values: Floats, share: float) -> float:
    """The value that one more sample stays under with probability `share`, or else the greatest."""
    rank = min(math.ceil(share * (values.size + 1)), values.size)
    return float(np.sort(values, axis=None)[rank - 1])


def moving_mean(values: Floats, width: int) -> Floats:
    """A centred mean, over fewer values at either end."""
    sums = np.concatenate(([0.0], np.cumsum(values)))
    starts = np.arange(len(values)) - width // 2
    low, high = np.maximum(starts, 0), np.minimum(starts + width, len(values))
    means: Floats = (sums[high] - sums[low]) / (high - low)
    return means
