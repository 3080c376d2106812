"""Measures how a workload fared over a period of time. Each figure is named by its symptom and its container."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sizewright.api.values import LIMIT, MAX_REPLICAS, MIN_REPLICAS, REQUEST, Key, Values
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, DAY, MEMORY, MINUTE, NOISE, WEEK, to_usage
from sizewright.domain.history import (
    CPU_PERIODS,
    PRESSURE,
    RESTARTS,
    THROTTLED_PERIODS,
    History,
    Series,
    between,
    highest,
    pooled,
)
from sizewright.domain.pods import START_UP_SECONDS, Pod
from sizewright.domain.workload import Workload
from sizewright.usage.load import pod_cpu, pods_sharing

# A cluster autoscaler needs a few minutes to bring a node.
_PENDING_SECONDS = 5 * MINUTE
PRESSURES = {CPU: Reason.CPU_PRESSURE, MEMORY: Reason.MEMORY_PRESSURE}


class Symptom(NamedTuple):
    reason: Reason
    container: str = ""

    def __str__(self) -> str:
        return ".".join(filter(None, (self.container, self.reason)))


class Measure(NamedTuple):
    # A count, or a share of the time.
    value: float
    seconds: float = 0


@dataclass(frozen=True)
class Observation:
    workload: Workload
    history: History
    # The values in force.
    values: Values
    start: float
    end: float
    # Pods that ran with other values.
    others: Collection[str] = ()

    def events(self) -> Iterator[tuple[Symptom, Measure]]:
        pods = [pod for pod in self.workload.pods if pod.name not in self.others]
        for name in (one.name for one in self.workload.shape.containers):
            yield Symptom(Reason.OOM_KILLS, name), Measure(self._kills(pods, name))
            evictions = (one for pod in pods for one in pod.deaths if one.container == name and one.usage is not None)
            yield Symptom(Reason.EVICTIONS, name), Measure(sum(self.start <= one.at <= self.end for one in evictions))
            yield Symptom(Reason.RESTARTS, name), Measure(self._restarts(pods, name))
        waiting = (pod for pod in pods if pod.active and pod.is_unschedulable)
        pending = sum(self.start <= pod.created_at <= self.end - _PENDING_SECONDS for pod in waiting)
        yield Symptom(Reason.PENDING_PODS), Measure(pending)

    def shares(self) -> Iterator[tuple[Symptom, Measure]]:
        for name in (one.name for one in self.workload.shape.running):
            for resource, reason in ((CPU, Reason.CPU_ABOVE_REQUEST), (MEMORY, Reason.MEMORY_ABOVE_REQUEST)):
                request, usage = self.values.get(Key(REQUEST, resource, name)), self._series(resource, name)
                if request and usage:
                    share = np.mean(pooled(usage) > to_usage(resource, request) * (1 + NOISE))
                    yield Symptom(reason, name), Measure(float(share), _seconds(usage))
            for resource, reason in PRESSURES.items():
                if waits := self._series(PRESSURE[resource], name):
                    yield Symptom(reason, name), Measure(min(1, float(pooled(waits).mean())), _seconds(waits))
            if periods := self._series(CPU_PERIODS, name):
                share = pooled(self._series(THROTTLED_PERIODS, name)).sum() / max(pooled(periods).sum(), NOISE)
                yield Symptom(Reason.THROTTLING, name), Measure(min(1, float(share)), _seconds(periods))
        least, most = (self.values.get(one) for one in (MIN_REPLICAS, MAX_REPLICAS))
        pods = list(between(pod_cpu(self.workload, self.history), self.start + START_UP_SECONDS, self.end).values())
        if pods and most and most != least:
            share = np.mean(np.rint(pooled([pods_sharing(pods)])) >= most)
            yield Symptom(Reason.AT_MAX_REPLICAS), Measure(float(share), _seconds(pods))

    def _series(self, signal: str, name: str) -> list[Series]:
        """The steps that lie wholly within the period, and after the start of their pod."""
        usage, parts = self.history.of(CPU, name), []
        # A job may be all start-up.
        start_up = 0 if self.workload.is_batch else START_UP_SECONDS
        for pod, one in self.history.of(signal, name).items():
            began = max(self.start, usage[pod].start if pod in usage and signal != MEMORY else 0)
            if pod not in self.others and (part := one.between(began + max(one.step, start_up), self.end)):
                parts.append(part)
        return parts

    def _kills(self, pods: Sequence[Pod], name: str) -> int:
        """Only a container's last kill is on record, so this counts the pods that had one."""
        limit = self.values.get(Key(LIMIT, MEMORY, name))
        kills = (*(kill for pod in pods for kill in pod.oom_kills), *self.history.oom_kills)
        return len(
            {
                kill.pod
                for kill in kills
                if kill.container == name
                and self.start <= kill.at <= self.end
                and kill.pod not in self.others
                and not (limit and kill.limit and kill.limit != limit)
            }
        )

    def _restarts(self, pods: Sequence[Pod], name: str) -> int:
        counts = {pod.name: pod.restarts.get(name, 0) for pod in pods if self.start <= pod.created_at <= self.end}
        oldest = min((one.start for one in self.history.series), default=0)
        for pod, series in self.history.of(RESTARTS, name).items():
            if pod not in self.others and (part := series.between(self.start, self.end + series.step - 1)):
                totals = pooled([part])
                # A counter that began within the period began at zero, and one that fell is that of a new pod.
                is_new = series.start - series.step >= max(self.start, oldest)
                rises = np.diff(totals, prepend=0 if is_new else totals[0])
                counts[pod] = max(counts.get(pod, 0), int(np.where(rises < 0, totals, rises).sum()))
        container = self.workload.shape.container(name)
        # A resize in place restarts such a container once, as its policy asks.
        is_resized = self.workload.vpa and container and container.restarts_on_resize
        resized = {pod.name for pod in pods if is_resized and pod.created_at < self.start}
        return sum(max(0, number - (pod in resized)) for pod, number in counts.items())


def usual_events(workload: Workload, now: float) -> dict[str, float]:
    """A week's worth, by the live pods alone. One digit is enough, and does not change with every run."""
    figures = defaultdict[str, float](float)
    for pod in workload.pods:
        for name, restarts in pod.restarts.items():
            figures[str(Symptom(Reason.RESTARTS, name))] += restarts * WEEK / max(now - pod.created_at, DAY)
        for name in {kill.container for kill in pod.oom_kills if kill.at > now - WEEK}:
            figures[str(Symptom(Reason.OOM_KILLS, name))] += 1
    return {name: float(f"{figure:.1g}") for name, figure in figures.items() if figure >= 1}


def _seconds(series: Sequence[Series]) -> float:
    return len(pooled([highest(series)])) * series[0].step
