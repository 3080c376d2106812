"""Small queries that show what a Prometheus holds."""

from dataclasses import dataclass

import numpy as np

from sizewright.model.durations import DAY, HOUR
from sizewright.model.history import METRIC_NAMES
from sizewright.model.quantities import CPU, MEMORY
from sizewright.prom.client import PromClient
from sizewright.prom.grid import CLUSTER_LABELS, series_key
from sizewright.prom.promql import REAL_CONTAINERS, label_matchers
from sizewright.prom.scrape import snap_interval

_AGES_SECONDS = (14 * DAY, 10 * DAY, 7 * DAY, 3 * DAY, DAY, 6 * HOUR, HOUR)
_LEEWAY_SECONDS = 600
_NAMED_CONTAINERS = (REAL_CONTAINERS, 'namespace!=""', 'pod!=""')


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
