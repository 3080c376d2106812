"""Small queries that show what a Prometheus holds, and how often it scrapes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sizewright.base.units import CPU, DAY, HOUR, MEMORY, MINUTE
from sizewright.domain.history import METRIC_NAMES
from sizewright.domain.podnames import PodScope
from sizewright.prom.promql import BATCH_CPU, REAL_CONTAINERS, label_matchers
from sizewright.prom.reader import Reader
from sizewright.prom.replies import CLUSTER_LABELS, series_key
from sizewright.prom.session import PromClient

USUAL_INTERVAL_SECONDS = 60
_LOOKBACK_SECONDS = 11 * MINUTE
# Snapping keeps jitter from changing the query, and with it the cache's key.
_INTERVALS = np.array([5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 300, 600, 900, 1800])
_AGES_SECONDS = (14 * DAY, 10 * DAY, 7 * DAY, 3 * DAY, DAY, 6 * HOUR, HOUR)
_LEEWAY_SECONDS = 600
_NAMED_CONTAINERS = (REAL_CONTAINERS, 'namespace!=""', 'pod!=""')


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


@dataclass(frozen=True)
class Survey:
    client: PromClient
    now: int
    # None for all.
    namespace: str | None

    def ping(self) -> None:
        self.client.query("vector(1)", self.now)

    def series_count(self, metric: str, *, of_containers: bool = False, anywhere: bool = False) -> int:
        selector = metric if anywhere else self._selector(metric, *(_NAMED_CONTAINERS if of_containers else ()))
        return sum(
            int(found.values[0]) for found in self.client.query(f"count(last_over_time({selector}[15m]))", self.now)
        )

    def clusters(self) -> list[str]:
        selector = self._selector(METRIC_NAMES[MEMORY], *_NAMED_CONTAINERS)
        found = self.client.query(f"count by ({','.join(CLUSTER_LABELS)}) ({selector})", self.now)
        return sorted({",".join(map("=".join, key)) for one in found if (key := series_key(one.labels).cluster)})

    def scrape_interval(self) -> int | None:
        selector = self._selector(METRIC_NAMES[CPU], *_NAMED_CONTAINERS)
        for busiest in self.client.query(f"topk(1, count_over_time({selector}[30m]))", self.now):
            one_pod = self._selector(METRIC_NAMES[CPU], *label_matchers(busiest.labels))
            for samples in self.client.query(f"{one_pod}[30m]", self.now):
                if len(samples.times) > 1:
                    return snap_interval(np.diff(samples.times))
        return None

    def history_seconds(self) -> int:
        """The greatest of a few ages at which there are samples. A range would read them all."""
        query = f"count(last_over_time({self._selector(METRIC_NAMES[MEMORY], *_NAMED_CONTAINERS)}[15m]))"
        return next((age for age in _AGES_SECONDS if self.client.query(query, self.now - age + _LEEWAY_SECONDS)), 0)

    def _selector(self, metric: str, *matchers: str) -> str:
        labels = {**self.client.settings.labels, **({"namespace": self.namespace} if self.namespace else {})}
        return f"{metric}{{{','.join([*matchers, *label_matchers(labels)])}}}"
