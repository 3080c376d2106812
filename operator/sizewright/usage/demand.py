"""A workload's recorded load, and how an autoscaler or a count would have served it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sizewright.api.hpa_metrics import ResourceTarget, cpu_target, resource_targets
from sizewright.api.objects import Json
from sizewright.base.units import CPU, HOUR, MINUTE, NOISE
from sizewright.domain.advice import Case
from sizewright.domain.history import Floats, History, Mask, PodSeries, Series, total
from sizewright.domain.pods import PodShape
from sizewright.domain.schedule import floors_at
from sizewright.domain.workload import Autoscaler, is_own_window
from sizewright.usage.hpa_replay import ControlLaw, Counts, control
from sizewright.usage.load import pods_sharing

_USUAL_STARTUP_SECONDS = 60
# A pod that became Ready later than this has lost its readiness since, and regained it.
_LONGEST_STARTUP_SECONDS = 20 * MINUTE
# The controller leaves a count alone within a tenth of what the load calls for.
_WITHIN_TOLERANCE = 0.9


@dataclass(frozen=True)
class Scaling:
    """By sync of the controller, without the gaps of the history."""

    replicas: Counts
    ready: Counts
    # The load over a pod's request.
    pods_needed: Floats

    @cached_property
    def is_overloaded(self) -> Mask:
        return np.asarray(self.pods_needed > self.ready * (1 + NOISE))

    @cached_property
    def time_overloaded(self) -> float:
        return int(np.count_nonzero(self.is_overloaded)) / len(self.ready)

    @cached_property
    def average_replicas(self) -> float:
        return int(self.replicas.sum()) / len(self.replicas)


class Demand:
    def __init__(self, case: Case, history: History, pods: PodSeries) -> None:
        """`pods` is the CPU of each whole pod in that history."""
        self._workload, self._history, self._pods = case.workload, history, list(pods.values())
        self._windows = case.memory.windows or ()
        self._replays: dict[object, Scaling] = {}
        self.load = total(self._pods)
        self._known = ~np.isnan(self.load.values)
        self.times, self.step = self.load.times[self._known], self.load.step
        self.startup_seconds = startup_seconds(case)

    @cached_property
    def sharing(self) -> Series:
        return pods_sharing(self._pods)

    @property
    def hours(self) -> float:
        return len(self.times) * self.step / HOUR

    @cached_property
    def ran(self) -> Counts:
        """A rollout's old and new pods count once."""
        return np.rint(self.sharing.values[self._known]).astype(np.int64)

    def cores(self, container: str | None) -> Floats:
        series = list(self._history.of(CPU, container).values()) if container else []
        return (
            np.nan_to_num(total(series).at(self.times)) if series else self.load.values[self._known] * (not container)
        )

    @cached_property
    def asked_by_others(self) -> Counts:
        """The pods that really ran, where the present autoscaler would not have run them on CPU alone."""
        hpa = self._workload.autoscaler
        if hpa is None or not hpa.is_driven_by_more_than_cpu:
            return np.zeros(len(self.times), dtype=np.int64)
        shape = self._workload.live_shape
        needs = self.by_cpu(hpa.metrics, shape)
        if any(map(is_own_window, hpa.triggers)):
            needs = np.maximum(needs, floors_at(self._windows, self.times))
        least, most = max(1, hpa.min_replicas), self._control(hpa, shape, needs)[0].reshape(len(needs), -1).max(axis=1)
        # minReplicas is exact, and any count above it is known only within the tolerance.
        explained = np.ceil(np.maximum(most * (most > least), needs) / _WITHIN_TOLERANCE)
        # A rate is taken over more than a step, so a pod shows for a step after its end.
        explained = np.maximum(explained, np.append(0, explained[:-1]))
        return np.where(self.ran > np.maximum(explained, least), self.ran, 0)

    def driver(self, metrics: Sequence[Json], shape: PodShape) -> ResourceTarget | None:
        """The CPU target that calls for the most pods. Of several that about tie, that which covers the most CPU."""
        targets = [one for one in resource_targets(metrics) if one.resource == CPU]
        if len(targets) < 2:
            return cpu_target(metrics)
        needs = {one: float(self.by_cpu([one.to_metric()], shape).mean()) for one in targets}
        binding = (one for one in targets if needs[one] >= _WITHIN_TOLERANCE * max(needs.values()))
        return max(binding, key=lambda one: (self.share(one.container), needs[one]))

    def share(self, container: str | None) -> float:
        """Of the CPU of whole pods. It is 1 where they used none."""
        whole = float(self.cores(None).mean())
        return float(self.cores(container).mean()) / whole if whole else 1

    def fixed(self, replicas: int | Counts, shape: PodShape) -> Scaling:
        counts = np.broadcast_to(replicas, len(self.times))
        return Scaling(counts, counts, self._pods_needed(shape, None))

    def under(self, hpa: Autoscaler, shape: PodShape) -> Scaling:
        """The search, the verdict, the saving and the chart all ask for the same replays."""
        requests = (
            shape.reserved(CPU),
            *(shape.hpa_request(CPU, one.container) for one in resource_targets(hpa.metrics)),
        )
        if (key := repr((hpa, requests))) not in self._replays:
            needs = np.maximum(self.by_cpu(hpa.metrics, shape), self.asked_by_others)
            if hpa.windows:
                # A floor is sure to hold in a step only if it does at the step's start.
                needs = np.maximum(needs, floors_at(hpa.windows, self.times - self.step))
            replicas, ready = self._control(hpa, shape, needs)
            subjects = {one.container for one in resource_targets(hpa.metrics) if one.resource == CPU} or {None}
            needed = np.max([self._pods_needed(shape, one) for one in subjects], axis=0)
            self._replays[key] = Scaling(replicas, ready, np.repeat(needed, len(replicas) // len(needed)))
        return self._replays[key]

    def by_step(self, values: NDArray[Any]) -> Series:
        """The mean in each step of the history."""
        means = np.full(len(self._known), np.nan)
        means[self._known] = values.reshape(len(self.times), -1).mean(axis=1)
        return replace(self.load, values=means)

    def by_cpu(self, metrics: Iterable[Json], shape: PodShape) -> Floats:
        """The pods that the CPU targets call for, in each step."""
        needs = np.zeros(len(self.times))
        for target in resource_targets(metrics):
            if target.resource == CPU and (point := target.point(shape.hpa_request(CPU, target.container))):
                needs = np.maximum(needs, 1000 * self.cores(target.container) / point)
        return needs

    def _control(self, hpa: Autoscaler, shape: PodShape, needs: Floats) -> tuple[Counts, Counts]:
        target = self.driver(hpa.metrics, shape)
        percent = target.percent if target else None
        return control(ControlLaw.of(hpa), needs, self.step, startup_seconds=self.startup_seconds, percent=percent)

    def _pods_needed(self, shape: PodShape, container: str | None) -> Floats:
        request = (container and shape.hpa_request(CPU, container)) or None
        return 1000 * self.cores(container if request else None) / (request or shape.reserved(CPU) or NOISE)


def startup_seconds(case: Case) -> float:
    if (stated := case.config.replicas.pod_startup_seconds) is not None:
        return stated
    seen = [one for pod in case.workload.pods if (one := pod.startup_seconds) and 0 < one <= _LONGEST_STARTUP_SECONDS]
    return float(np.median(seen)) if seen else _USUAL_STARTUP_SECONDS
