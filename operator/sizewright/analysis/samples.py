"""Puts samples taken at any times on a regular grid."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sizewright.model.durations import DAY, HOUR, MINUTE
from sizewright.model.history import Series

Seconds = NDArray[np.int64]
Floats = NDArray[np.float64]

_USUAL_STEPS = (
    *(1, 2, 5, 10, 15, 20, 30),
    *(minutes * MINUTE for minutes in (1, 2, 3, 4, 5, 10, 15, 20, 30)),
    *(hours * HOUR for hours in (1, 2, 3, 4, 6, 12)),
    DAY,
)
# A longer silence is a gap, unless the samples are usually that far apart.
_LONGEST_PAUSE_SECONDS = 5 * MINUTE


@dataclass(frozen=True, slots=True, eq=False)
class Samples:
    """Finite values, at least one, in order of time."""

    times: Seconds
    values: Floats

    def newest(self, window: int) -> Self:
        first = np.searchsorted(self.times, self.times[-1] - window, side="right")
        return type(self)(self.times[first:], self.values[first:])

    def observed_seconds(self, spacing: int) -> int:
        return spacing + int(np.minimum(np.diff(self.times), max(spacing, _LONGEST_PAUSE_SECONDS)).sum())

    def per_step(self, step: int, *, peaks: bool) -> Series:
        """The mean or the peak of the step that ends at each multiple of `step`. A step without samples is a gap."""
        slots = -(-self.times // step)
        firsts = run_starts(slots)
        grid = np.full(slots[-1] - slots[0] + 1, np.nan)
        grid[slots[firsts] - slots[0]] = (
            np.maximum.reduceat(self.values, firsts)
            if peaks
            else np.add.reduceat(self.values, firsts) / np.diff(firsts, append=len(slots))
        )
        return Series(int(slots[0]) * step, step, grid)


def run_starts(ordered: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each run of equal numbers begins."""
    return np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))


def usual_spacing(times: Seconds) -> int:
    """The step of ordered times, despite missing and jittered ones; 0 if they are all the same."""
    gaps = np.diff(times)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return 0
    lengths, counts = np.unique(gaps, return_counts=True)
    commonest = int(lengths[counts.argmax()])
    # Any gap is a multiple of one second, so the commonest must also be common.
    if counts.max() >= 0.1 * len(gaps) and counts[lengths % commonest == 0].sum() >= 0.9 * len(gaps):
        return commonest
    # A step of 299 s, as jitter may suggest, would drift against the day.
    middle = float(np.median(gaps))
    return min(_USUAL_STEPS, key=lambda step: abs(math.log(step / middle)))
