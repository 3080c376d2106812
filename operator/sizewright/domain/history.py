"""Usage over time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sizewright.base.units import CPU, MEMORY
from sizewright.domain.origins import ClusterLabels, Origin
from sizewright.domain.pods import OomKill
from sizewright.domain.traffic import Traffic

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

METRIC_NAMES = {CPU: "container_cpu_usage_seconds_total", MEMORY: "container_memory_working_set_bytes"}
RSS = "container_memory_rss"
CPU_PERIODS = "container_cpu_cfs_periods_total"
THROTTLED_PERIODS = "container_cpu_cfs_throttled_periods_total"
# That counter itself, which also remembers a start that no rate shows.
EVER_THROTTLED = "ever-throttled"
# The kernel's own peak since the container's start, and the usage that it is the peak of. Both include file cache.
KERNEL_PEAK, WITH_CACHE = "container_memory_max_usage_bytes", "container_memory_usage_bytes"
# The working set of the pod's own cgroup, under the empty container name.
POD_MEMORY = "pod-memory"
OOM_EVENTS = "container_oom_events_total"
# The least value of the CPU counter, in the steps in which it fell.
CPU_RESETS = "cpu-resets"
# The share of the time in which some task waited for it.
PRESSURE = {resource: f"container_pressure_{resource}_waiting_seconds_total" for resource in (CPU, MEMORY)}
RATES = (CPU, CPU_PERIODS, THROTTLED_PERIODS, CPU_RESETS, *PRESSURE.values())
# From kube-state-metrics.
OOM_KILLED, TERMINATED_AT, RESTARTS = "oom-killed", "terminated-at", "restarts"
# The restarts of only those containers that have had any.
RESTARTED = "restarted"
LIMITS = {CPU: "cpu-limit", MEMORY: "memory-limit"}


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    """Values on a regular grid, with NaN for gaps. Each describes the step that ends at its time."""

    start: int
    step: int
    values: Floats = field(repr=False)

    @property
    def end(self) -> int:
        return self.start + (len(self.values) - 1) * self.step

    @property
    def times(self) -> NDArray[np.int64]:
        return self.start + np.arange(len(self.values), dtype=np.int64) * self.step

    def over(self, other: "Series") -> Floats:
        """Its values at the times of another series, which it must span."""
        return self.values[(other.start - self.start) // self.step :][: len(other.values)]

    def at(self, times: NDArray[np.int64]) -> Floats:
        """The value of the step that each time lies in; NaN outside the series."""
        index = -((self.start - times) // self.step)
        inside = (index >= 0) & (index < len(self.values))
        return np.where(inside, self.values[np.where(inside, index, 0)], np.nan)

    @property
    def known(self) -> Floats:
        """Its values without the gaps."""
        values = self.values
        return np.compress(~np.isnan(values), values) if math.isnan(values.sum()) else values

    @property
    def peak(self) -> float:
        return float(np.fmax.reduce(self.values))

    def between(self, first: float, last: float) -> Self | None:
        """The part from `first` to `last` inclusive, without gaps at its ends; None if it is empty."""
        values = self.values
        if first <= self.start and self.end <= last and len(values) and not math.isnan(values[0] + values[-1]):
            return self
        low = max(0, int(-((self.start - first) // self.step)))
        high = max(0, int((min(last, self.end) - self.start) // self.step) + 1)
        part = values[low:high]
        if len(part) and math.isnan(part[0] + part[-1]):
            present = np.flatnonzero(~np.isnan(part))
            low, part = (low + int(present[0]), part[present[0] : present[-1] + 1]) if len(present) else (0, part[:0])
        return type(self)(self.start + low * self.step, self.step, part) if len(part) else None


# One container's series, by pod name.
PodSeries = Mapping[str, Series]


@dataclass(frozen=True, slots=True)
class History:
    """What Prometheus holds on every pod that a workload had."""

    # By resource, then by container.
    usage: Mapping[str, Mapping[str, PodSeries]] = field(default_factory=dict)
    # The other signals, by container. They are fetched only where they could change the advice.
    symptoms: Mapping[str, Mapping[str, PodSeries]] = field(default_factory=dict)
    oom_kills: tuple[OomKill, ...] = ()
    # How many samples were dropped as untrue, by resource and container.
    dropped: Mapping[tuple[str, str], int] = field(default_factory=dict)
    scrape_interval_seconds: int | None = None
    # Whether owner series, and not only pod names, tied past pods to the workload.
    by_owner_series: bool = False
    # Of its usage series.
    origins: Mapping[ClusterLabels, Origin] = field(default_factory=dict)
    # Whether memory is what Windows has committed, and not the working set.
    has_committed_memory: bool = False
    # One that the settings demand of every series, and that those of kube-state-metrics lack.
    label_hiding_kills: str | None = None
    # Read only while a change is followed.
    traffic: Traffic | None = None

    @property
    def series(self) -> list[Series]:
        """Of usage."""
        return [one for containers in self.usage.values() for pods in containers.values() for one in pods.values()]

    def of(self, resource: str, container: str) -> PodSeries:
        return (self.usage.get(resource) or self.symptoms.get(resource, {})).get(container, {})

    def between(self, first: float, last: float) -> "History":
        def cut(signals: Mapping[str, Mapping[str, PodSeries]]) -> dict[str, dict[str, PodSeries]]:
            return {
                signal: {name: part for name, pods in containers.items() if (part := between(pods, first, last))}
                for signal, containers in signals.items()
            }

        kills = tuple(kill for kill in self.oom_kills if first <= kill.at <= last)
        return replace(self, usage=cut(self.usage), symptoms=cut(self.symptoms), oom_kills=kills)


def between(pods: PodSeries, first: float, last: float) -> dict[str, Series]:
    return {pod: part for pod, series in pods.items() if (part := series.between(first, last))}


def peak_of(pods: PodSeries) -> float:
    return max((one.peak for one in pods.values()), default=0)


def pooled(series: Iterable[Series]) -> Floats:
    """All samples in one array, without gaps."""
    values: Floats = np.concatenate([np.empty(0), *(one.values for one in series)])
    return np.compress(~np.isnan(values), values) if math.isnan(values.sum()) else values


def highest(series: Sequence[Series]) -> Series:
    """The greatest value at each step."""
    if len(series) == 1:
        return series[0]
    start, values = _blank(series, series[0].values.dtype)
    for one in series:
        window = values[(one.start - start) // one.step :][: len(one.values)]
        np.fmax(window, one.values, out=window)
    return Series(start, series[0].step, values)


def total(series: Sequence[Series]) -> Series:
    """The sum at each step. A step that no series covers stays a gap."""
    start, values = _blank(series, np.dtype(np.float64))
    for one in series:
        window = values[(one.start - start) // one.step :][: len(one.values)]
        window[:] = np.where(np.isnan(window), one.values, window + np.where(np.isnan(one.values), 0, one.values))
    return Series(start, series[0].step, values)


def count(series: Sequence[Series]) -> Series:
    """How many series have a value at each step."""
    start, values = _blank(series, np.dtype(np.float64))
    values[:] = 0
    for one in series:
        values[(one.start - start) // one.step :][: len(one.values)] += ~np.isnan(one.values)
    return Series(start, series[0].step, np.where(values > 0, values, np.nan))


def _blank(series: Sequence[Series], dtype: np.dtype[Any]) -> tuple[int, Floats]:
    start = min(one.start for one in series)
    return start, np.full((max(one.end for one in series) - start) // series[0].step + 1, np.nan, dtype)


def percentile(values: Floats, share: float) -> float:
    return in_order(np.sort(values), share)


def in_order(ordered: Floats, share: float) -> float:
    """As np.quantile, whose overhead would be most of the analysis time of a large fleet."""
    position = share * (len(ordered) - 1)
    low = float(ordered[below := int(position)])
    return low if position == below else low + (position - below) * (float(ordered[below + 1]) - low)
