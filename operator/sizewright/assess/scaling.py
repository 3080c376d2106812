"""A workload's recorded load, and how an autoscaler or a count would have served it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sizewright.api.hpa_metrics import cpu_target, resource_targets
from sizewright.api.objects import Json
from sizewright.assess.hpa_replay import ControlLaw, Counts, control
from sizewright.base.units import CPU, HOUR, MINUTE, NOISE
from sizewright.domain.advice import AutoscalerAdvice, Case
from sizewright.domain.history import History, Mask, Series, Values, total
from sizewright.domain.load import pod_cpu, pods_sharing
from sizewright.domain.pods import PodShape
from sizewright.domain.schedule import floors_at
from sizewright.domain.workload import Autoscaler

_USUAL_STARTUP_SECONDS = 60
# A pod that became Ready later than this has lost its readiness since, and regained it.
_LONGEST_STARTUP_SECONDS = 20 * MINUTE


class Scaling(NamedTuple):
    """By sync of the controller, without the gaps of the history."""

    replicas: Counts
    ready: Counts
    # The load over a pod's request.
    pods_needed: Values

    @property
    def is_overloaded(self) -> Mask:
        return np.asarray(self.pods_needed > self.ready * (1 + NOISE))

    @property
    def time_overloaded(self) -> float:
        return float(self.is_overloaded.mean())

    @property
    def average_replicas(self) -> float:
        return float(self.replicas.mean())


class Demand:
    def __init__(self, case: Case, history: History, pods: Sequence[Series]) -> None:
        self._workload, self._history, self._pods = case.workload, history, pods
        self.load = total(pods)
        self._known = ~np.isnan(self.load.values)
        self.times, self.step = self.load.times[self._known], self.load.step
        self.startup_seconds = startup_seconds(case)

    @classmethod
    def of(cls, case: Case, history: History) -> Self | None:
        pods = list(pod_cpu(case.workload, history).values())
        return cls(case, history, pods) if pods else None

    @property
    def hours(self) -> float:
        return len(self.times) * self.step / HOUR

    @cached_property
    def ran(self) -> Counts:
        """A rollout's old and new pods count once."""
        return np.rint(pods_sharing(self._pods).values[self._known]).astype(np.int64)

    def cores(self, container: str | None) -> Values:
        series = list(self._history.of(CPU, container).values()) if container else []
        return (
            np.nan_to_num(total(series).at(self.times)) if series else self.load.values[self._known] * (not container)
        )

    @cached_property
    def asked_by_others(self) -> Counts:
        """The pods that really ran, where neither CPU nor minReplicas explains them."""
        hpa = self._workload.autoscaler
        if hpa is None or not hpa.is_driven_by_more_than_cpu:
            return np.zeros(len(self.times), dtype=np.int64)
        need = self._by_cpu(hpa.metrics, self._workload.live_shape)
        # The count follows a falling load late, and within a tolerance.
        explained = np.ceil(np.maximum(need, np.append(0, need[:-1])) / 0.9)
        return np.where(self.ran > np.maximum(explained, hpa.min_replicas), self.ran, 0)

    def fixed(self, replicas: int | Counts, shape: PodShape) -> Scaling:
        counts = np.broadcast_to(replicas, len(self.times))
        return Scaling(counts, counts, self._pods_needed(shape, None))

    def under(self, hpa: Autoscaler | AutoscalerAdvice, shape: PodShape) -> Scaling:
        target = cpu_target(hpa.metrics)
        needs = np.maximum(self._by_cpu(hpa.metrics, shape), self.asked_by_others)
        if isinstance(hpa, AutoscalerAdvice) and hpa.windows:
            # A floor is sure to hold in a step only if it does at the step's start.
            needs = np.maximum(needs, floors_at(hpa.windows, self.times - self.step))
        replicas, ready = control(
            ControlLaw.of(hpa),
            needs,
            self.step,
            startup_seconds=self.startup_seconds,
            percent=target.percent if target else None,
        )
        needed = self._pods_needed(shape, target.container if target else None)
        return Scaling(replicas, ready, np.repeat(needed, len(replicas) // len(needed)))

    def by_step(self, values: NDArray[Any]) -> Series:
        """The mean in each step of the history."""
        means = np.full(len(self._known), np.nan)
        means[self._known] = values.reshape(len(self.times), -1).mean(axis=1)
        return replace(self.load, values=means)

    def _by_cpu(self, metrics: Iterable[Json], shape: PodShape) -> Values:
        needs = np.zeros(len(self.times))
        for target in resource_targets(metrics):
            if target.resource == CPU and (point := target.point(shape.hpa_request(CPU, target.container))):
                needs = np.maximum(needs, 1000 * self.cores(target.container) / point)
        return needs

    def _pods_needed(self, shape: PodShape, container: str | None) -> Values:
        request = (container and shape.hpa_request(CPU, container)) or None
        return 1000 * self.cores(container if request else None) / (request or shape.reserved(CPU) or NOISE)


def startup_seconds(case: Case) -> float:
    if (stated := case.config.replicas.pod_startup_seconds) is not None:
        return stated
    seen = [one for pod in case.workload.pods if (one := pod.startup_seconds) and 0 < one <= _LONGEST_STARTUP_SECONDS]
    return float(np.median(seen)) if seen else _USUAL_STARTUP_SECONDS
