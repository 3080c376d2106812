"""The CPU of whole pods, and how many of them shared it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sizewright.base.units import CPU, HOUR, WEEK
from sizewright.domain.history import Floats, History, Series, count, highest, percentile, total
from sizewright.domain.pods import Role
from sizewright.domain.workload import Workload

LOAD_WINDOW_SECONDS = WEEK
# A rate window is longer than a step, so this many steps at either end of a pod's life may be partly empty.
_EDGE_STEPS = 2
# This many rises and falls, to this share of the highest count or less.
_SWINGS, _LEAST_SWING = 2, 0.75


def pod_cpu(workload: Workload, history: History) -> dict[str, Series]:
    """Each pod's CPU as the HPA controller sees it: all containers but the ordinary init ones."""
    init = {container.name for container in workload.shape.containers if container.role is Role.INIT}
    parts = defaultdict(list)
    for container, pods in sorted(history.usage.get(CPU, {}).items()):
        if container not in init:
            for pod, series in pods.items():
                parts[pod].append(series)
    return {pod: series[0] if len(series) == 1 else total(series) for pod, series in sorted(parts.items())}


def hourly_counts(running: Series) -> Floats:
    """The median of each hour, which leaves out the surge of a rollout, and a restart. It is 0 without samples."""
    size = max(1, HOUR // running.step)
    rows = np.nan_to_num(running.values[len(running.values) % size :]).reshape(-1, size)
    return np.sort(rows, axis=1)[:, size // 2]


def swings(hours: Floats) -> bool:
    """Whether the count goes up and down, again and again."""
    levels = hours[np.diff(hours, prepend=-1) != 0]
    ups, downs = levels[1:] > levels[:-1], (levels[1:] < levels[:-1]) & (levels[1:] > 0)
    # An hour without samples may be an outage of the scrape, so it takes more of those.
    falls = downs.sum() >= _SWINGS or np.count_nonzero(levels[1:] == 0) >= 2 * _SWINGS
    return bool(ups.sum() >= _SWINGS and falls and hours.min() <= hours.max() * _LEAST_SWING)


def has_fallen_with_its_pods(load: Series, running: Series, replicas: int) -> bool:
    """Whether the load of the last hour is far under any that more pods had, so that today's did not inherit it."""
    earlier, size = load.values[running.at(load.times) > replicas], max(1, HOUR // load.step)
    return len(earlier) > 0 and bool(np.fmax.reduce(load.values[-size:]) < percentile(earlier, 0.05) / 2)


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
