"""The load that pods have shown they can carry. A request is no proof of that: a program may have one thread."""

from collections.abc import Iterable

import numpy as np

from sizewright.base.units import MINUTE
from sizewright.domain.history import Series, highest, pooled
from sizewright.domain.pods import START_UP_SECONDS

_SUSTAINED_SECONDS = 30 * MINUTE


def sustained(series: Series) -> float:
    """The level that it was at or above for half an hour in all, or for a tenth of a shorter history."""
    values = pooled([series])
    place = len(values) - max(1, min(_SUSTAINED_SECONDS // series.step, len(values) // 10))
    return float(np.partition(values, place)[place])


def carried(pods: Iterable[Series]) -> float:
    """By any one pod. A start may use threads that the work does not, so it counts only where there is no more."""
    whole = list(pods)
    settled = [part for one in whole if (part := one.between(one.start + START_UP_SECONDS, one.end))]
    return sustained(highest(settled or whole)) if whole else 0
