"""Percentiles of usage."""

import numpy as np

from sizewright.model.history import Values
from sizewright.model.quantities import floor


def percentile(values: Values, share: float, bucket: float | None = None) -> float:
    """Exact, or lifted to the upper edge of its bucket."""
    exact = float(values.max()) if share == 1 else _interpolated(values, share)
    return (floor(exact / bucket) + 1) * bucket if bucket else exact


def _interpolated(values: Values, share: float) -> float:
    # np.quantile gives the same, and its overhead is most of the analysis time of a large fleet.
    position = share * (len(values) - 1)
    below = int(position)
    parted = np.partition(values, below)
    low = float(parted[below])
    return low if position == below else low + (position - below) * (float(parted[below + 1 :].min()) - low)
