"""Time series as cAdvisor and kube-state-metrics expose them. Times are Unix seconds."""

import hashlib
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# A constant, or a function of the timestamps. NaN leaves a gap.
Signal = float | Callable[[Array], Array]
Labels = Mapping[str, str]

HOUR = 3600
DAY = 24 * HOUR
MiB = 2**20
GiB = 2**30
CPU_METRIC = "container_cpu_usage_seconds_total"
MEMORY_METRIC = "container_memory_working_set_bytes"


@dataclass(frozen=True)
class Series:
    labels: Labels
    timestamps: Array
    values: Array

    def between(self, start: float = -np.inf, end: float = np.inf) -> "Series":
        """The samples after `start` up to `end`, to write one history in instalments."""
        kept = (self.timestamps > start) & (self.timestamps <= end)
        return Series(self.labels, self.timestamps[kept], self.values[kept])


def daily_cycle(low: float, high: float, *, peak_hour: float = 14) -> Callable[[Array], Array]:
    return lambda times: low + (high - low) * (1 + np.cos(2 * np.pi * (times - peak_hour * HOUR) / DAY)) / 2


def gauge(name: str, labels: Labels, start: float, end: float, value: Signal = 1, *, interval: float = 60) -> Series:
    times = _scrape_times(start, end, interval)
    values = _sample(value, times)
    present = ~np.isnan(values)
    return Series({"__name__": name, **labels}, times[present], values[present])


def counter(name: str, labels: Labels, start: float, end: float, rate: Signal, *, interval: float = 60) -> Series:
    """Starts at zero. The rate at one scrape holds until the next."""
    times = _scrape_times(start, end, interval)
    rates = _sample(rate, times)
    totals = np.zeros_like(times)
    totals[1:] = np.nancumsum(rates[:-1]) * interval
    present = ~np.isnan(rates)
    return Series({"__name__": name, **labels}, times[present], totals[present])


def cgroup_labels(namespace: str, pod: str, container: str, started_at: float) -> dict[str, str]:
    """Of one run of a container, or without a container of the pod's own cgroup. An empty value omits a label."""
    pod_cgroup = f"/kubepods/burstable/pod{uuid.uuid5(uuid.NAMESPACE_URL, f'{namespace}/{pod}')}"
    runtime_id = hashlib.sha256(f"{namespace}/{pod}/{container}/{started_at}".encode()).hexdigest()
    return {
        "job": "kubelet",
        "metrics_path": "/metrics/cadvisor",
        "instance": "node-1:10250",
        "node": "node-1",
        "namespace": namespace,
        "pod": pod,
        "container": container,
        "image": f"example.com/{container}:1" if container else "",
        "name": runtime_id if container else "",
        "id": f"{pod_cgroup}/{runtime_id}" if container else pod_cgroup,
    }


def usage(
    namespace: str,
    pod: str,
    container: str,
    start: float,
    end: float,
    *,
    interval: float = 60,
    cpu: Signal | None = 0.1,
    memory: Signal | None = 100 * MiB,
    labels: Labels | None = None,
) -> list[Series]:
    """One container's CPU (cores) and memory (bytes). None omits a metric, and an empty value omits a label."""
    common = {**cgroup_labels(namespace, pod, container, start), **(labels or {})}
    found = []
    if cpu is not None:
        cpu_labels = {"cpu": "total", **common}
        found.append(counter(CPU_METRIC, cpu_labels, start, end, cpu, interval=interval))
    if memory is not None:
        found.append(gauge(MEMORY_METRIC, common, start, end, memory, interval=interval))
    return found


def owner(
    kind: str,
    namespace: str,
    name: str,
    owner_kind: str,
    owner_name: str,
    start: float,
    end: float,
    *,
    interval: float = 60,
    labels: Labels | None = None,
) -> Series:
    """kube_pod_owner, kube_replicaset_owner or kube_job_owner, for the kind Pod, ReplicaSet or Job."""
    name_label = {"Pod": "pod", "ReplicaSet": "replicaset", "Job": "job_name"}[kind]
    identity = {
        "job": "kube-state-metrics",
        "instance": "kube-state-metrics:8080",
        "namespace": namespace,
        name_label: name,
        "owner_kind": owner_kind,
        "owner_name": owner_name,
        "owner_is_controller": "true",
        **(labels or {}),
    }
    return gauge(f"kube_{kind.lower()}_owner", identity, start, end, interval=interval)


def _scrape_times(start: float, end: float, interval: float) -> Array:
    """On multiples of the interval, so that results do not depend on the second at which a test starts."""
    return np.arange(np.ceil(start / interval), np.floor(end / interval) + 1, dtype=np.float64) * interval


def _sample(signal: Signal, times: Array) -> Array:
    return np.full_like(times, signal(times) if callable(signal) else signal)
