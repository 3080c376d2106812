"""A service's requests over time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sizewright.base.units import MINUTE

STEP = 5 * MINUTE
Counts = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Traffic:
    """Each count is that of the step which ends at its time, and is 0 where there are no samples."""

    # None where the store has no series of it.
    source: str | None = None
    times: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    requests: Counts = field(default_factory=lambda: np.empty(0))
    errors: Counts | None = None
    # By the seconds within which they were answered.
    buckets: Mapping[float, Counts] = field(default_factory=dict)

    def between(self, start: float, end: float) -> "Traffic":
        """The steps that lie wholly within."""
        kept = (self.times - STEP >= start) & (self.times <= end)
        errors, buckets = None if self.errors is None else self.errors[kept], self.buckets.items()
        return Traffic(
            self.source, self.times[kept], self.requests[kept], errors, {le: one[kept] for le, one in buckets}
        )

    def bad(self, slower_than: float | None) -> tuple[Counts, Counts] | None:
        """The requests that failed, or with a bound those that were slower, and all that were counted."""
        if slower_than is None:
            return None if self.errors is None else (np.minimum(self.errors, self.requests), self.requests)
        within = next((one for le, one in self.buckets.items() if math.isclose(le, slower_than, rel_tol=1e-4)), None)
        if within is None:
            return None
        # An empty bucket beside others that are not says that the histogram has other bounds at that time.
        has_lower = sum(one for le, one in self.buckets.items() if le < slower_than) > 0
        every = np.where((within == 0) & has_lower, 0, self.buckets[math.inf])
        return np.maximum(every - within, 0), every
