"""What a kubelet's cAdvisor says of one pod, as far as it bears on sizing. `tests/likeness.py` compares the two.

With containerd on cgroup v2, a pod has a cgroup of its own, and in it one for its sandbox and one for each run of each
container. Only the last have the label `container`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from localcluster import series
from localcluster.series import CPU_METRIC, MEMORY_METRIC, Array, Labels, MiB, Series, Signal

_SANDBOX_BYTES = 200 * 1024
_RSS_SHARE = 0.95
# File cache that is in the usage and not in the working set.
_INACTIVE_BYTES = 2 * MiB
_PERIODS_A_SECOND = 10


@dataclass(frozen=True)
class Run:
    """A container from one start to its end. None omits the metrics of that resource."""

    container: str
    start: float
    end: float
    cpu: Signal | None
    memory: Signal | None
    has_cpu_limit: bool = False


def pod_series(
    namespace: str, pod: str, runs: Sequence[Run], *, interval: float = 60, labels: Labels | None = None
) -> Iterator[Series]:
    """Nothing is throttled, stalled or killed in these series; a test that needs it writes that series itself."""
    start, end = min(run.start for run in runs), max(run.end for run in runs)
    usages = [
        series.usage(
            namespace,
            pod,
            run.container,
            run.start,
            run.end,
            interval=interval,
            cpu=run.cpu,
            memory=run.memory,
            labels=labels,
        )
        for run in runs
    ]
    for run, usage in zip(runs, usages, strict=True):
        yield from _with_companions(usage, run.start, has_cpu_limit=run.has_cpu_limit)

    present = [one for usage in usages for one in usage if len(one.values)]
    if not present:
        return
    own = {**series.cgroup_labels(namespace, pod, "", start), **(labels or {})}
    sandbox_labels = {**series.cgroup_labels(namespace, pod, "pause", start), **(labels or {}), "container": ""}
    idle = series.usage(
        namespace, pod, "", start, end, interval=interval, cpu=0, memory=_SANDBOX_BYTES, labels=sandbox_labels
    )
    sandbox = [_during(one, parts) for one in idle if (parts := _named(present, one.labels["__name__"]))]
    yield from _with_companions(sandbox, start, has_cpu_limit=False)
    whole = [_sum(one, _named(present, one.labels["__name__"]), own) for one in sandbox]
    yield from _with_companions(whole, start, has_cpu_limit=all(run.has_cpu_limit for run in runs))


def _with_companions(usage: Sequence[Series], born: float, *, has_cpu_limit: bool) -> Iterator[Series]:
    yield from usage
    for cpu in _named(usage, CPU_METRIC):
        yield _beside(cpu, "container_pressure_cpu_waiting_seconds_total", 0)
        if has_cpu_limit:
            yield _beside(cpu, "container_cpu_cfs_periods_total", (cpu.timestamps - born) * _PERIODS_A_SECOND)
            yield _beside(cpu, "container_cpu_cfs_throttled_periods_total", 0)
    for memory in _named(usage, MEMORY_METRIC):
        inactive = np.minimum(memory.values / 10, _INACTIVE_BYTES)
        used, rss = np.round(memory.values + inactive), np.round(memory.values * _RSS_SHARE)
        yield _beside(memory, "container_memory_rss", rss)
        yield _beside(memory, "container_memory_cache", used - rss)
        yield _beside(memory, "container_memory_usage_bytes", used)
        yield _beside(memory, "container_memory_max_usage_bytes", np.maximum.accumulate(used))
        yield _beside(memory, "container_oom_events_total", 0)
        yield _beside(memory, "container_pressure_memory_waiting_seconds_total", 0)
        yield _beside(memory, "container_start_time_seconds", int(born))


def _named(found: Sequence[Series], metric: str) -> list[Series]:
    return [one for one in found if one.labels["__name__"] == metric]


def _beside(model: Series, metric: str, values: Array | float) -> Series:
    labels = {**model.labels, "__name__": metric, "cpu": ""}
    return Series(labels, model.timestamps, np.broadcast_to(values, model.values.shape).astype(np.float64))


def _during(sandbox: Series, parts: Sequence[Series]) -> Series:
    """A scrape that failed has no sample of any cgroup."""
    scraped = np.isin(sandbox.timestamps, np.concatenate([one.timestamps for one in parts]))
    return Series(sandbox.labels, sandbox.timestamps[scraped], sandbox.values[scraped])


def _sum(sandbox: Series, parts: Sequence[Series], labels: Labels) -> Series:
    """The pod's counter keeps the CPU time of runs that have ended, and their memory is freed."""
    times, total = sandbox.timestamps, sandbox.values.copy()
    for part in parts:
        after = None if part.labels["__name__"] == CPU_METRIC else 0
        total += np.interp(times, part.timestamps, part.values, left=0, right=after)
    return Series({**sandbox.labels, **labels}, times, total)
