"""The CPU of whole pods, and how it would be shared among another number of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sizewright.base.units import CPU, WEEK
from sizewright.domain.history import History, Series, count, highest, total
from sizewright.domain.pods import Role
from sizewright.domain.workload import Workload

LOAD_WINDOW_SECONDS = WEEK
# A rate window is longer than a step, so this many steps at either end of a pod's life may be partly empty.
_EDGE_STEPS = 2


def pod_cpu(workload: Workload, history: History) -> dict[str, Series]:
    """Each pod's CPU as the HPA controller sees it: all containers but the ordinary init ones."""
    init = {container.name for container in workload.shape.containers if container.role is Role.INIT}
    parts = defaultdict(list)
    for container, pods in sorted(history.usage.get(CPU, {}).items()):
        if container not in init:
            for pod, series in pods.items():
                parts[pod].append(series)
    return {pod: series[0] if len(series) == 1 else total(series) for pod, series in sorted(parts.items())}


def spread_history(workload: Workload, history: History, replicas: int | Series) -> History:
    """Each pod's CPU as it would have been with that many pods, with the differences between pods kept."""
    pods = list(pod_cpu(workload, history).values())
    if not pods:
        return history
    running = history.derived.get("sharing") or history.derived.setdefault("sharing", pods_sharing(pods))

    def scaled(series: Series) -> Series:
        return Series(
            series.start,
            series.step,
            series.values
            * running.over(series)
            / (replicas.at(series.times) if isinstance(replicas, Series) else replicas),
        )

    cpu = {
        name: {pod: scaled(series) for pod, series in by_pod.items()}
        for name, by_pod in history.usage[CPU].items()
        if all(running.start <= series.start and series.end <= running.end for series in by_pod.values())
    }
    return replace(history, usage={**history.usage, CPU: cpu})


def pods_sharing(pods: Sequence[Series]) -> Series:
    """How many pods share each step's load. One that comes or goes counts by its usage beside those that stay."""
    busiest = highest(pods)
    edge = _EDGE_STEPS * busiest.step
    blank = Series(busiest.start, busiest.step, np.full(len(busiest.values), np.nan))
    staying, passing = [blank], [blank]
    for pod in pods:
        # The ends of the history are not those of a pod.
        first, last = pod.start + edge * (pod.start > busiest.start), pod.end - edge * (pod.end < busiest.end)
        if part := pod.between(first, last):
            staying.append(part)
        if (first, last) != (pod.start, pod.end):
            times = pod.times
            passing.append(Series(pod.start, pod.step, np.where((times < first) | (times > last), pod.values, np.nan)))
    stayers = count(staying).values
    usual = np.where(np.isnan(stayers), busiest.values, total(staying).values / stayers)
    unit = Series(busiest.start, busiest.step, np.where(usual > 0, usual, np.nan))
    # A start-up burst is one pod, however high.
    shares = [Series(pod.start, pod.step, np.minimum(pod.values / unit.over(pod), 1)) for pod in passing]
    sharing = np.fmax(np.nan_to_num(stayers) + np.nan_to_num(total(shares).values), 1)
    return Series(busiest.start, busiest.step, sharing)
