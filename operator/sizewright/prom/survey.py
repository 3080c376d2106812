"""Small queries that show what a Prometheus holds, and how often it scrapes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sizewright.base.units import CPU, DAY, HOUR, MEMORY, MINUTE, WEEK
from sizewright.domain.history import METRIC_NAMES
from sizewright.domain.podnames import PodScope
from sizewright.prom.failures import PromError, TooLargeError
from sizewright.prom.owner_series import AZURE_INDEX_SECONDS, from_index
from sizewright.prom.promql import BATCH_CPU, REAL_CONTAINERS, label_matchers, namespace_matchers
from sizewright.prom.reader import Reader
from sizewright.prom.replies import CLUSTER_LABELS, series_key
from sizewright.prom.session import LONGEST_QUERY_STRING, PromClient

USUAL_INTERVAL_SECONDS = 60
_LOOKBACK_SECONDS = 11 * MINUTE
# Snapping keeps jitter from changing the query, and with it the cache's key.
_INTERVALS = np.array([5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 300, 600, 900, 1800])
_AGES_SECONDS = (14 * DAY, 10 * DAY, 7 * DAY, 3 * DAY, DAY, 6 * HOUR, HOUR)
_LEEWAY_SECONDS = 600
NAMED_PODS = ('namespace!=""', 'pod!=""')
NAMED_CONTAINERS = (REAL_CONTAINERS, *NAMED_PODS)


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
class StoreProbe:
    client: PromClient
    now: int
    # None for all.
    namespace: str | None

    def ping(self) -> None:
        self.client.query("vector(1)", self.now)

    def series_count(self, metric: str, *matchers: str, anywhere: bool = False) -> int | None:
        """None if they are more than the store lets one query read. A run asks for less."""
        selector = metric if anywhere else self._selector(metric, *matchers)
        return self._count(f"last_over_time({selector}[15m])", self.now)

    def lacked_label(self, metric: str) -> str | None:
        """One that --prometheus-label demands, and that some series of the metric do not have at all."""
        wanted = (name for name, value in self.client.settings.labels.items() if value)
        return next((name for name in wanted if self._count(f'{metric}{{{name}=""}}', self.now) != 0), None)

    def pods_without_containers(self, metric: str) -> tuple[int, int]:
        """How many pods have only the series of the whole pod, and how many have any."""
        every, named = (
            f"count by (namespace, pod) ({self._selector(metric, *one)})" for one in (NAMED_PODS, NAMED_CONTAINERS)
        )
        return self._count(f"{every} unless {named}", self.now) or 0, self._count(every, self.now) or 0

    def clusters(self) -> list[str]:
        selector = self._selector(METRIC_NAMES[MEMORY], *NAMED_CONTAINERS)
        try:
            found = self.client.query(f"count by ({','.join(CLUSTER_LABELS)}) ({selector})", self.now)
        except PromError as error:
            if not error.is_bad_query:
                raise
            # A store that cannot parse a label with dots has none.
            plain = (name for name in CLUSTER_LABELS if "." not in name)
            found = self.client.query(f"count by ({','.join(plain)}) ({selector})", self.now)
        return sorted({",".join(map("=".join, key)) for one in found if (key := series_key(one.labels).cluster)})

    def scrape_interval(self) -> int | None:
        selector = self._selector(METRIC_NAMES[CPU], *NAMED_CONTAINERS)
        for busiest in self.client.query(f"topk(1, count_over_time({selector}[30m]))", self.now):
            for samples in self.client.query(f"{self._one_container(busiest.labels)}[30m]", self.now):
                if len(samples.times) > 1:
                    return snap_interval(np.diff(samples.times))
        return None

    def history_seconds(self) -> int:
        """The greatest of a few ages at which there are samples. A range would read them all."""
        query = f"last_over_time({self._selector(METRIC_NAMES[MEMORY], *NAMED_CONTAINERS)}[15m])"
        return next((age for age in _AGES_SECONDS if self._count(query, self.now - age + _LEEWAY_SECONDS) != 0), 0)

    def read_range(self, *, is_long: bool) -> None:
        """A week of rates, as a run asks for them. A batch of many workloads makes a query long, and so a POST."""
        names = {"namespace": self.namespace or "default", "pod": "x" * (LONGEST_QUERY_STRING if is_long else 1)}
        query = f"rate({self._one_container(names)}[10m])"
        self.client.query_range(query, self.now - WEEK, self.now, 5 * MINUTE)

    def index(self) -> Literal["whole", "unused", "cut"]:
        """How the index answers for owner series. It is cut if it lacks a pod that a query finds in the past."""
        owners, gone = self._selector("kube_pod_owner"), {}
        for age in (DAY, 3 * DAY, WEEK):
            query = (
                f"topk(1, last_over_time({owners}[15m] offset {age}s) "
                f"unless on (namespace, pod) last_over_time({owners}[{AZURE_INDEX_SECONDS + HOUR}s]))"
            )
            if gone := next((one.labels for one in self.client.query(query, self.now)), {}):
                break
        namespace = gone.get("namespace") or self.namespace or "default"
        matchers = namespace_matchers([namespace], self.client.settings.labels)
        if (found := from_index(self.client, matchers, self.now - 2 * WEEK, self.now)) is None:
            return "unused"
        return "cut" if gone and not any(one.get("pod") == gone.get("pod") for one in found) else "whole"

    def _count(self, expression: str, at: int) -> int | None:
        try:
            return sum(int(found.values[0]) for found in self.client.query(f"count({expression})", at))
        except TooLargeError as error:
            if error.timed_out:
                raise
            return None

    def _one_container(self, labels: Mapping[str, str]) -> str:
        names = {name: labels[name] for name in ("namespace", "pod", "container") if name in labels}
        return self._selector(METRIC_NAMES[CPU], *label_matchers(names))

    def _selector(self, metric: str, *matchers: str) -> str:
        labels = {**self.client.settings.labels, **({"namespace": self.namespace} if self.namespace else {})}
        return f"{metric}{{{','.join([*matchers, *label_matchers(labels)])}}}"
