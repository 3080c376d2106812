"""Puts the samples of a reply on a grid, under the workload scopes that asked for them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sizewright.model.history import Series, Values
from sizewright.model.podnames import PodScope
from sizewright.prom.promql import Signal
from sizewright.prom.replies import Samples

# Labels by which a shared store tells clusters apart.
CLUSTER_LABELS = ("cluster", "cluster_name", "cluster_id", "k8s_cluster", "k8s_cluster_name", "kubernetes_cluster")


class SeriesKey(NamedTuple):
    """Series that share a key are duplicates: second scrapes, HA replicas, or restarts of one container."""

    pod: str
    container: str
    cluster: tuple[tuple[str, str], ...]


def series_key(labels: dict[str, str]) -> SeriesKey:
    cluster = tuple((name, labels[name]) for name in CLUSTER_LABELS if labels.get(name))
    return SeriesKey(labels.get("pod", ""), labels.get("container", ""), cluster)


def by_scope(reply: Iterable[Samples], scopes: Sequence[PodScope]) -> Iterator[tuple[PodScope, Samples]]:
    stems = defaultdict(list)
    for scope in scopes:
        stems[scope.namespace].append((tuple(rule.stem for rule in scope.rules), scope))
    for samples in reply:
        pod = samples.labels.get("pod", "")
        for prefixes, scope in stems.get(samples.labels.get("namespace", ""), ()):
            if pod.startswith(prefixes) and scope.matches(pod):
                yield scope, samples


def on_grid(samples: Samples, signal: Signal, first: int, last: int) -> Series | None:
    times, values = _rates(samples) if signal.is_raw_counter else (samples.times, samples.values)
    index = np.ceil((times - first) / signal.step).astype(np.int64)
    inside = (index >= 0) & (index <= (last - first) // signal.step)
    if not inside.all():
        index, values = index[inside], values[inside]
    if not len(index):
        return None
    offset = int(index.min())
    # Rates are most of the cache and need no more than seven digits; byte counts must stay exact.
    grid: Values = np.full(int(index.max()) - offset + 1, np.nan, "f8" if signal.is_peak else "f4")
    if signal.is_raw_counter:
        counts = np.bincount(index - offset)
        np.divide(np.bincount(index - offset, values), counts, out=grid, where=counts > 0)
    else:
        grid[index - offset] = values
    return Series(first + offset * signal.step, signal.step, grid)


def _rates(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    increase, seconds = np.diff(samples.values), np.diff(samples.times)
    # A counter that fell began again from zero.
    increase = np.where(increase < 0, samples.values[1:], increase)
    apart = seconds > 0
    return samples.times[1:][apart], increase[apart] / seconds[apart]
