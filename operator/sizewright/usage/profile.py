"""The Profile: all that recommenders, guards and judges ask of a workload's history."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sizewright.api.values import Key
from sizewright.base.units import CPU, WEEK, to_usage
from sizewright.domain.advice import Case
from sizewright.domain.history import Floats, History, PodSeries, Series, count, total
from sizewright.usage.carried import carried
from sizewright.usage.coverage import Coverage, measure
from sizewright.usage.demand import Demand
from sizewright.usage.duty import last_daily_stop, runs_part_time
from sizewright.usage.load import LOAD_WINDOW_SECONDS, has_fallen_with_its_pods, hourly_counts, pod_cpu, swings
from sizewright.usage.patterns import Skew, find_skew
from sizewright.usage.samples import Usage

if TYPE_CHECKING:
    from sizewright.forecasting.prediction import Forecast


class Profile:
    """Of what the pods used, or of what they would have used had there been another number of them."""

    def __init__(self, case: Case, history: History | None = None, source: "Profile | None" = None) -> None:
        self._case, self.history, self._source = case, history or case.history, source
        self._usages: dict[tuple[str, str], Usage] = {}
        self._coverages: dict[Key, Coverage] = {}
        self._carried: dict[str, float] = {}

    @property
    def actual(self) -> "Profile":
        return self._source.actual if self._source else self

    def of(self, resource: str, container: str) -> Usage:
        """Within the window that its keys give it."""
        if (resource, container) not in self._usages:
            pods, window = self.history.of(resource, container), self._case.config.of(container).of(resource).window
            if self._source and self._source.history.of(resource, container) is pods:
                return self._source.of(resource, container)
            self._usages[resource, container] = Usage.within(resource, pods, self._case.now, window)
        return self._usages[resource, container]

    def coverage_of(self, key: Key) -> Coverage | None:
        if self._source:
            return self._source.coverage_of(key)
        if key not in self._coverages and (usage := self.of(key.resource, key.container)).pods:
            is_coarser = key.resource != CPU and CPU in self._case.config.of(key.container).sized(key.container)
            finer = self.coverage_of(key._replace(resource=CPU)) if is_coarser else None
            self._coverages[key] = measure(usage.busiest, now=usage.now, is_batch=self.idles_by_design, finer=finer)
        return self._coverages.get(key)

    @cached_property
    def idles_by_design(self) -> bool:
        """Whether a time without samples is one without pods, and no gap in the record."""
        return self._case.workload.is_batch or runs_part_time(self._case.workload, self.last_daily_stop)

    @cached_property
    def last_daily_stop(self) -> int | None:
        return last_daily_stop(self.history)

    @cached_property
    def pod_cpu(self) -> PodSeries:
        return pod_cpu(self._case.workload, self.history)

    @cached_property
    def demand(self) -> Demand | None:
        return Demand(self._case, self.history, self.pod_cpu) if self.pod_cpu else None

    @cached_property
    def load(self) -> Usage:
        """The CPU of all pods together, in the last week."""
        return Usage.within(CPU, {"": self.demand.load} if self.demand else {}, self._case.now, LOAD_WINDOW_SECONDS)

    @cached_property
    def pod_p99(self) -> float:
        bucket = self._case.config.resource.cpu_histogram_bucket_size
        recent = Usage.within(CPU, self.pod_cpu, self._case.now, LOAD_WINDOW_SECONDS)
        return recent.percentile(0.99, to_usage(CPU, bucket) if bucket else None)

    def carried(self, container: str = "") -> float:
        """The cores that a pod, or one of its containers, has shown it can use."""
        if container not in self._carried:
            pods = self.history.of(CPU, container) if container else self.pod_cpu
            self._carried[container] = carried(
                Usage.within(CPU, pods, self._case.now, LOAD_WINDOW_SECONDS).pods.values()
            )
        return self._carried[container]

    @cached_property
    def forecast(self) -> "Forecast":
        """Of the load, for a week. There must be a `demand`."""
        # Importing scipy takes half a second, which a run without forecasts need not pay.
        from sizewright.forecasting.prediction import predict

        assert self.demand is not None
        load = self.demand.load
        return predict(load.values, step_seconds=load.step, horizon_steps=WEEK // load.step)

    @cached_property
    def skew(self) -> Skew | None:
        """Between whole pods, which then do not share the load."""
        return find_skew(Usage.within(CPU, self.pod_cpu, self._case.now, LOAD_WINDOW_SECONDS))

    @cached_property
    def running(self) -> Series | None:
        """How many pods there were, at each step."""
        return count(list(self.pod_cpu.values())) if self.pod_cpu else None

    @cached_property
    def hourly_counts(self) -> Floats:
        return hourly_counts(self.running) if self.running else np.empty(0)

    @cached_property
    def is_scaled_otherwise(self) -> bool:
        """Whether something other than an HPA moves the count up and down."""
        return self._case.workload.autoscaler is None and swings(self.hourly_counts)

    @cached_property
    def earlier_counts(self) -> set[int]:
        """Where a fixed count was changed: those that it had before."""
        workload, hours = self._case.workload, self.hourly_counts
        is_scaled = workload.autoscaler and not workload.autoscaler.is_paused
        if not workload.replicas or is_scaled or workload.is_batch or (hours == workload.replicas).all():
            return set()
        return set() if self.is_scaled_otherwise else set(map(int, np.unique(hours))) - {0, workload.replicas}

    @cached_property
    def cap_in_use(self) -> int | None:
        """maxReplicas, where another metric has reached it. Nothing shows how far that metric would go without it."""
        hpa = self._case.workload.autoscaler
        if not (self._case.is_guarded and hpa and hpa.is_driven_by_more_than_cpu and self.demand):
            return None
        return hpa.max_replicas if self.demand.asked_by_others.max() >= hpa.max_replicas else None

    def since(self, moment: float) -> "Profile":
        if all(one.start >= moment for one in self.history.series):
            return self
        return Profile(self._case, self.history.between(moment, math.inf))

    @property
    def last_week(self) -> "Profile":
        """For figures of CPU alone."""
        return self._cut_to_a_week or self

    @cached_property
    def _cut_to_a_week(self) -> "Profile | None":
        moment = self._case.now - LOAD_WINDOW_SECONDS + 1
        return self.since(moment) if any(one.start < moment for one in self.pod_cpu.values()) else None

    def changed_to(self, history: History) -> "Profile":
        return Profile(self._case, history, self)

    def spread(self, replicas: int | Series) -> "Profile":
        """With that many pods. The differences between pods are kept."""
        if self.demand is None:
            return self
        sharing = self.demand.sharing

        def scaled(one: Series, _: PodSeries) -> Floats:
            return (
                one.values * sharing.over(one) / (replicas.at(one.times) if isinstance(replicas, Series) else replicas)
            )

        return self._with_cpu(scaled, sharing)

    @property
    def as_today(self) -> "Profile":
        """Where there are fewer pods than there were, each has at least its share of the load among today's."""
        replicas = self._case.workload.replicas or 0
        if not (self._case.is_guarded and max(self.earlier_counts, default=0) > replicas and self.running):
            return self
        if self.skew or (self.load.pods and has_fallen_with_its_pods(self.load.busiest, self.running, replicas)):
            return self
        sums = {id(pods): total(list(pods.values())) for pods in self.history.usage[CPU].values()}
        return self._with_cpu(
            lambda one, pods: np.maximum(one.values, sums[id(pods)].over(one) / replicas), self.running
        )

    def _with_cpu(self, values: Callable[[Series, PodSeries], Floats], span: Series) -> "Profile":
        """An init container may have run outside the span of the others, and is then left out."""
        cpu = {
            name: {pod: Series(one.start, one.step, values(one, pods)) for pod, one in pods.items()}
            for name, pods in self.history.usage[CPU].items()
            if all(span.start <= one.start and one.end <= span.end for one in pods.values())
        }
        return self.changed_to(replace(self.history, usage={**self.history.usage, CPU: cpu}))
