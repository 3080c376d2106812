"""Measures the scrape interval, which the rate window must follow."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from sizewright.model.durations import HOUR, MINUTE
from sizewright.model.podnames import PodScope
from sizewright.prom.promql import BATCH_CPU
from sizewright.prom.reader import Reader

USUAL_INTERVAL_SECONDS = 60
_LOOKBACK_SECONDS = 11 * MINUTE
# Snapping keeps jitter from changing the query, and with it the cache's key.
_INTERVALS = np.array([5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 300, 600, 900, 1800])


def scrape_intervals(
    reader: Reader, scopes: Sequence[PodScope], last_seen: Mapping[PodScope, int]
) -> dict[PodScope, int]:
    """A scope without recent samples takes the longest interval of the others. Empty if none can be measured."""
    measured = _measure(reader, scopes, reader.now, _LOOKBACK_SECONDS)
    silent = [scope for scope in scopes if scope not in measured and scope in last_seen]
    if silent:
        at = min(reader.now, max(last_seen[scope] for scope in silent))
        measured |= _measure(reader, silent, at, 2 * HOUR)
    return {scope: measured.get(scope, max(measured.values())) for scope in scopes} if measured else {}


def snap_interval(gaps: np.ndarray) -> int:
    return int(_INTERVALS[np.abs(np.log(_INTERVALS / np.median(gaps))).argmin()])


def _measure(reader: Reader, scopes: Sequence[PodScope], at: int, window: int) -> dict[PodScope, int]:
    gaps = defaultdict(list)
    for scope, samples in reader.instant(BATCH_CPU, scopes, at=at, window=window):
        if len(samples.times) > 1:
            gaps[scope].append(np.maximum(np.diff(samples.times), 1))
    return {scope: snap_interval(np.concatenate(found)) for scope, found in gaps.items()}
