"""Small queries that show what a Prometheus holds."""

from dataclasses import dataclass

import numpy as np

from sizewright.model.durations import DAY, HOUR
from sizewright.model.history import METRIC_NAMES
from sizewright.model.quantities import CPU, MEMORY
from sizewright.prom.client import PromClient
from sizewright.prom.grid import CLUSTER_LABELS, series_key
from sizewright.prom.promql import REAL_CONTAINERS, label_matchers, quote
from sizewright.prom.scrape import snap_interval

RETENTION_PROBE_SECONDS = 15 * DAY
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
        """To the hour, and no further back than sizing looks. Only one namespace is read."""
        selector = self._selector(METRIC_NAMES[MEMORY], *_NAMED_CONTAINERS)
        counted = self.client.query(f"count by (namespace) (last_over_time({selector}[15m]))", self.now)
        # kube-system is as old as the cluster.
        names = sorted((one.labels["namespace"] for one in counted), key=lambda name: (name != "kube-system", name))
        if not names:
            return 0
        one_namespace = self._selector(METRIC_NAMES[MEMORY], REAL_CONTAINERS, f"namespace={quote(names[0])}")
        found = self.client.query_range(f"count({one_namespace})", self.now - RETENTION_PROBE_SECONDS, self.now, HOUR)
        return self.now - int(found[0].times[0]) if found else 0

    def _selector(self, metric: str, *matchers: str) -> str:
        labels = {**self.client.settings.labels, **({"namespace": self.namespace} if self.namespace else {})}
        return f"{metric}{{{','.join([*matchers, *label_matchers(labels)])}}}"
