"""Request, target and range as one decision: the cheapest set whose replay stays within overload-budget."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sizewright.api.evidence import Note
from sizewright.api.hpa_metrics import ResourceTarget, resource_target
from sizewright.api.memory import Window
from sizewright.api.proposal import Setting
from sizewright.assess.scaling import Demand, Scaling
from sizewright.base.units import CPU, MEMORY, ceil, floor, to_usage
from sizewright.domain.advice import Advice, AutoscalerAdvice, Case, Cause, Containers, Origin, patched_shape
from sizewright.domain.history import History, Series
from sizewright.domain.load import pod_cpu, spread_history
from sizewright.domain.pods import PodShape
from sizewright.guards.dead_band import DEAD_BAND, holds
from sizewright.guards.order import guarded
from sizewright.guards.scaling_point import cover_scaling_points, present_targets, retarget
from sizewright.recommenders.combined.fixed_count import size_spread, unshared, within_budget
from sizewright.recommenders.combined.memory_load import find_growth, with_growth
from sizewright.recommenders.combined.pod_size import choose_request, share_out
from sizewright.recommenders.replicas.counts import (
    Bound,
    Number,
    counted,
    greatest,
    kept_cap,
    least_count,
    one_step,
    replica_count,
    settle,
)
from sizewright.recommenders.replicas.demand import Load, pod_p99, pod_request_cores
from sizewright.recommenders.replicas.schedules import find_windows, held_windows, schedule_note
from sizewright.recommenders.requests.containers import SizedContainers, size_containers

# Targets are tried in coarse steps, since a finer fit is a fit to noise.
_TARGET_STEP = 10
# A floor is fitted to the worst moments that were seen, and next week's will be others.
_BUDGET_FOR_FLOORS = 0.5
_LEAST_GAIN = 0.03
_NEARLY_AS_FEW = 1.05
# Where no target meets the budget, a lower one must end this much more overload to be worth its pods.
_NEARLY_AS_SAFE = 1.25
_BY_REPLAY = Cause("overload-budget")


class _Choice(NamedTuple):
    percent: int
    min_replicas: int
    windows: tuple[Window, ...] = ()


def with_autoscaler(case: Case, load: Load) -> Advice:
    workload, keys, hpa = case.workload, case.config.replicas, case.workload.autoscaler
    demand = Demand(case, case.history, list(pod_cpu(workload, case.history).values()))
    driver = (demand.driver(hpa.metrics, workload.live_shape) if hpa else None) or ResourceTarget(CPU, None, 1)
    least = least_count(case, hpa.min_replicas if hpa else workload.replicas)
    # An autoscaler that scales to zero goes on doing so.
    least = Bound(1, Cause("its scale to zero")) if hpa and hpa.scales_to_zero else least
    most = kept_cap(case, least.value)
    own, usual = unshared(case), size_containers(replace(case, is_trial=True)).containers
    wanted = choose_request(case, demand, usual, driver.container, least.value, most.value)
    pods = np.ceil(1000 * demand.cores(driver.container) / (wanted * keys.max_cpu_target_utilization))
    counts = demand.by_step(np.maximum(np.maximum(pods, demand.asked_by_others), least.value))
    spread = spread_history(workload, case.history, counts)
    others = [one for one in present_targets(workload) if one != driver and keys.reference_hpa]

    def size(min_replicas: int, replayed: History) -> SizedContainers:
        sized = size_spread(case, spread, own, replayed)
        shared = share_out(case, sized.containers, wanted, driver.container, own)
        covered = cover_scaling_points(
            case, shared, others, with_growth(spread, find_growth(case, replayed)), min_replicas
        )
        return replace(sized, containers=guarded(case, covered, keeps_present=True))

    def search_for(containers: Containers) -> _Search:
        shape = patched_shape(workload, containers)
        request = shape.hpa_request(CPU, driver.container) or round(1000 * pod_request_cores(shape))
        return _Search(case, load, demand, shape, driver, request, least, most)

    sized = size(least.value, spread)
    search = search_for(sized.containers)
    choice, numbers, notes = search.choose()
    # Memory may rest on the counts, which rest on CPU alone. So it is sized again, unless that would move the CPU.
    if any(one.resource == MEMORY for one in others) or find_growth(case, spread):
        again = size(choice.min_replicas, spread_history(workload, case.history, search.ready_pods(choice)))
        if [one.requests.get(CPU) for one in again.containers] == [one.requests.get(CPU) for one in sized.containers]:
            sized, search = again, search_for(again.containers)
    containers, shape = sized.containers, search.shape
    cores = to_usage(CPU, shape.reserved(CPU))
    numbers = {Setting.REPLICAS: replica_count(case, within_budget(case, load), cores, None), **numbers}
    advice = Advice(shape, autoscaler=search.autoscaler(choice), containers=containers, is_joint=True).finding(
        sized.confidence
    )
    return counted(case, replace(load, notes=()), advice, numbers, cores, pod_p99(case, spread)).noting(*notes)


@dataclass
class _Search:
    case: Case
    load: Load
    demand: Demand
    shape: PodShape
    # The CPU target, whose form stays: on the pod or a container, as a percentage or an amount.
    driver: ResourceTarget
    request: int
    least: Bound
    most: Bound
    _replays: dict[str, Scaling] = field(default_factory=dict)

    def choose(self) -> tuple[_Choice, dict[Setting, Number], list[Note]]:
        plain = best = self._cheapest(())
        top = self.autoscaler(_Choice(max(self._targets()), self.least.value))
        if windows := find_windows(self.case, self.load, self.demand, top, self.shape):
            scheduled = self._cheapest(windows)
            best = scheduled if self._pods(scheduled) <= self._pods(plain) * (1 - _LEAST_GAIN) else plain
        choice = next((one for one in self._incumbents() if self._is_as_good(one, best)), best)
        notes = []
        if choice.windows:
            gain = (
                f"they need {1 - self._pods(choice) / self._pods(plain):.0%} fewer pods within the same overload-budget"
            )
            notes = [schedule_note(self.autoscaler(choice), gain)]
        notes += self._over_budget(choice)
        by_least = self.least.cause if best.min_replicas == self.least.value else _BY_REPLAY
        numbers = {
            setting: Number(value, cause if value == unheld else DEAD_BAND, unheld)
            for setting, value, unheld, cause in (
                (Setting.UTILIZATION, choice.percent, best.percent, _BY_REPLAY),
                (Setting.MIN_REPLICAS, choice.min_replicas, best.min_replicas, by_least),
            )
        }
        return choice, numbers | {Setting.MAX_REPLICAS: self._max_replicas(choice)}, notes

    def autoscaler(self, choice: _Choice) -> AutoscalerAdvice:
        case, driver = self.case, self.driver
        hpa = case.workload.autoscaler if case.config.replicas.reference_hpa else None
        own = (
            driver._replace(percent=choice.percent)
            if driver.percent
            else driver._replace(amount=ceil(self.request * choice.percent / 100))
        )
        inherited = (
            retarget(case, (one for one in hpa.metrics if resource_target(one) != driver), self.shape) if hpa else ()
        )
        return AutoscalerAdvice(
            min_replicas=choice.min_replicas,
            max_replicas=self._max_replicas(choice).value,
            metrics=(own.to_metric(), *inherited),
            behavior=hpa.behavior if hpa else None,
            period_seconds=self.load.forecast.period_seconds,
            windows=choice.windows,
        )

    def ready_pods(self, choice: _Choice) -> Series:
        return self.demand.by_step(self._replay(choice).ready)

    @property
    def _scales_to_zero(self) -> bool:
        return bool((hpa := self.case.workload.autoscaler) and hpa.scales_to_zero)

    def _over_budget(self, choice: _Choice) -> list[Note]:
        overloaded, budget = self._replay(choice).time_overloaded, self.case.config.replicas.overload_budget
        if overloaded <= budget:
            return []
        message = f"in the replay it is overloaded {overloaded:.2%} of the time, and overload-budget is {budget:.2%}"
        if self._scales_to_zero:
            message += "; it scales to zero, so it gets no higher minimum"
        elif choice.min_replicas >= self.most.value:
            message += "; its maxReplicas stays, since another metric has reached it"
        return [Note(reason="OverBudget", message=message)]

    def _targets(self) -> list[int]:
        keys = self.case.config.replicas
        low, high = ceil(100 * keys.min_cpu_target_utilization), floor(100 * keys.max_cpu_target_utilization)
        return sorted({max(low, high), low, *(one for one in range(0, high, _TARGET_STEP) if one > low)}, reverse=True)

    def _cheapest(self, windows: tuple[Window, ...]) -> _Choice:
        """For each target, one replay shows which minReplicas would end its overload, and at what cost."""
        if self._scales_to_zero:
            return self._by_target_alone(windows)
        budget, best, fewest = self.case.config.replicas.overload_budget, _Choice(0, 0), math.inf
        for percent in self._targets():
            scaling = self._replay(choice := _Choice(percent, self.least.value, windows))
            # Lower targets only run more pods.
            if scaling.average_replicas >= fewest:
                break
            if scaling.time_overloaded > budget:
                choice = choice._replace(min_replicas=self._floor(scaling, budget * _BUDGET_FOR_FLOORS))
            if (pods := float(np.maximum(scaling.replicas, choice.min_replicas).mean())) < fewest:
                best, fewest = choice, pods
        # A higher floor also shifts the moments at which the controller acts.
        while (scaling := self._replay(best)).time_overloaded > budget and (
            higher := self._floor(scaling, budget)
        ) > best.min_replicas:
            best = best._replace(min_replicas=higher)
        return best

    def _by_target_alone(self, windows: tuple[Window, ...]) -> _Choice:
        overloaded = {}
        for percent in self._targets():
            choice = _Choice(percent, self.least.value, windows)
            overloaded[choice] = self._replay(choice).time_overloaded
            if overloaded[choice] <= self.case.config.replicas.overload_budget:
                return choice
        return next(one for one in overloaded if overloaded[one] <= min(overloaded.values()) * _NEARLY_AS_SAFE)

    def _floor(self, scaling: Scaling, budget: float) -> int:
        needed = np.sort(scaling.pods_needed[scaling.is_overloaded])[::-1]
        wanted = ceil(float(needed[min(int(budget * len(scaling.ready)), len(needed) - 1)]))
        return min(max(self.least.value, wanted), self.most.value)

    def _incumbents(self) -> Iterator[_Choice]:
        """What is in force comes first, so that applied advice stays without any record of it."""
        case, hpa, windows = self.case, self.case.workload.autoscaler, held_windows(self.case)
        if not case.config.common.dead_band:
            return
        if hpa and (point := self.driver.point(self.request)):
            yield _Choice(round(100 * point / self.request), max(1, hpa.min_replicas), windows)
        if (percent := case.memory.count(Setting.UTILIZATION)) and (least := case.memory.count(Setting.MIN_REPLICAS)):
            yield _Choice(percent, least, windows)

    def _is_as_good(self, choice: _Choice, best: _Choice) -> bool:
        targets, keys = self._targets(), self.case.config.replicas
        if (
            not min(targets) <= choice.percent <= max(targets)
            or not self.least.value <= choice.min_replicas <= (self.least if self._scales_to_zero else self.most).value
            or bool(choice.windows) != bool(best.windows)
        ):
            return False
        is_within = self._replay(choice).time_overloaded <= max(
            keys.overload_budget, self._replay(best).time_overloaded
        )
        return is_within and self._pods(choice) <= self._pods(best) * _NEARLY_AS_FEW

    def _max_replicas(self, choice: _Choice) -> Number:
        """Room to grow costs nothing until it is needed, so it is counted from the peak, and never taken away."""
        case, hpa = self.case, self.case.workload.autoscaler
        # The load is that of whole pods, and the point may be a container's.
        share = self.demand.share(self.driver.container) or 1
        point = to_usage(CPU, self.request) * choice.percent / 100 / share
        today = hpa.max_replicas if hpa else 0
        least = greatest(
            Bound(max([choice.min_replicas, *(window.replicas for window in choice.windows)]), Cause("minReplicas")),
            Bound(today if case.config.replicas.reference_hpa else 0, Cause("today's maxReplicas", Origin.GUARD)),
            one_step(case, today),
        )
        needed = self.demand.load.peak * max(1, case.config.replicas.max_replicas_factor) / point
        is_kept = holds(today, needed, case.config.common.dead_band)
        stored = today if is_kept else case.memory.count(Setting.MAX_REPLICAS)
        return settle(case, (needed, "max-replicas-factor"), stored, least, self.most)

    def _pods(self, choice: _Choice) -> float:
        return self._replay(choice).average_replicas

    def _replay(self, choice: _Choice) -> Scaling:
        if (key := repr(choice)) not in self._replays:
            self._replays[key] = self.demand.under(self.autoscaler(choice), self.shape)
        return self._replays[key]
