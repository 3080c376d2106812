"""Finds the cheapest target and range for a pod whose replay stays within overload-budget."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sizewright.api.codec import target_key, target_values
from sizewright.api.hpa_metrics import ResourceTarget, resource_target
from sizewright.api.memory import Window
from sizewright.api.values import MAX_REPLICAS, MIN_REPLICAS
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, ceil, floor, to_usage
from sizewright.domain.advice import Case
from sizewright.domain.decision import Decision, Plan
from sizewright.domain.workload import Autoscaler
from sizewright.guards.dead_band import DEAD_BAND, kept
from sizewright.guards.order import guarded
from sizewright.recommenders.replicas.counts import count
from sizewright.recommenders.replicas.load import pod_request_cores
from sizewright.recommenders.replicas.schedules import find_windows, noting_schedule, stored_windows
from sizewright.recommenders.scaling_point import retarget
from sizewright.usage.demand import Demand, Scaling
from sizewright.usage.profile import Profile

# Targets are tried in coarse steps, since a finer fit is a fit to noise.
_TARGET_STEP = 10
# A floor is fitted to the worst moments that were seen, and next week's will be others.
_BUDGET_FOR_FLOORS = 0.5
_LEAST_GAIN = 0.03
_NEARLY_AS_FEW = 1.05
# Where no target meets the budget, a lower one must end this much more overload to be worth its pods.
_NEARLY_AS_SAFE = 1.25
_BY_REPLAY = "overload-budget"


class Choice(NamedTuple):
    percent: int
    min_replicas: int
    windows: tuple[Window, ...] = ()


class Search:
    def __init__(
        self,
        case: Case,
        profile: Profile,
        demand: Demand,
        requests: Plan,
        driver: ResourceTarget,
        bounds: Plan,
        period: int | None,
        top: float,
    ) -> None:
        """The form of the `driver` stays: on the pod or a container, as a percentage or an amount."""
        self._case, self._profile, self._demand, self._driver, self._bounds = case, profile, demand, driver, bounds
        self.requests, self.shape, self._period = requests, requests.shape(case.workload), period
        self._request = self.shape.hpa_request(CPU, driver.container) or round(1000 * pod_request_cores(self.shape))
        self._least, self._most = bounds[MIN_REPLICAS].value, bounds[MAX_REPLICAS].ceiling
        self._scales_to_zero = bool((hpa := case.workload.autoscaler) and hpa.scales_to_zero)
        self._top_percent = 100 * top / self._request
        self._replays: dict[str, Scaling] = {}

    def choose(self) -> tuple[Choice, Choice, Choice]:
        """With the cheapest of all, and the cheapest that has no schedule."""
        plain = best = self._cheapest(())
        top = (
            self._autoscaler(Choice(max(self._targets()), self._least)) if self._case.config.replicas.schedule else None
        )
        if top and (windows := find_windows(self._case, self._demand, top, self.shape)):
            scheduled = self._cheapest(windows)
            best = scheduled if self._pods(scheduled) <= self._pods(plain) * (1 - _LEAST_GAIN) else plain
        return kept(self._case, self._incumbents(), lambda one: self._is_as_good(one, best)) or best, best, plain

    def plan(self, choice: Choice, best: Choice) -> Plan:
        """The requests, with the choice as the guards leave it."""
        [(key, target)] = target_values([self._target(choice.percent).to_metric()]).items()
        hpa, least = self._case.workload.autoscaler, self._bounds[MIN_REPLICAS]
        rule = least.rule if best.min_replicas == least.value else _BY_REPLAY
        numbers = {
            key: Decision(hpa.values.get(key) if hpa else None, target or 0, _BY_REPLAY, choice.percent),
            MIN_REPLICAS: replace(least, value=choice.min_replicas, rule=rule, is_settled=False),
        }
        for one, value, unheld in zip(list(numbers), choice[:2], best[:2], strict=True):
            numbers[one] = numbers[one] if value == unheld else replace(numbers[one], rule=DEAD_BAND, unheld=unheld)
        plan = replace(self.requests, tagged_notes=(*self.requests.tagged_notes, *self._bounds.tagged_notes))
        plan = replace(plan, has_more_steps=plan.has_more_steps or self._bounds.has_more_steps)
        if choice.percent + 1 > self._top_percent < 100 * self._case.config.replicas.max_cpu_target_utilization:
            plan = replace(plan, has_more_steps=True)
        plan = guarded(self._case, self._profile, plan.setting(numbers))
        if (settled := plan[key].value) != target:
            choice = choice._replace(
                percent=int(settled) if self._driver.percent else round(100 * settled / self._request)
            )
        choice = choice._replace(min_replicas=plan[MIN_REPLICAS].value)
        return replace(self._with_max_replicas(plan, choice), autoscaler_draft=self._autoscaler(choice))

    def with_remarks(self, plan: Plan, choice: Choice, plain: Choice) -> Plan:
        overloaded, budget = self.replay(choice).time_overloaded, self._case.config.replicas.overload_budget
        if choice.windows:
            gain = (
                f"they need {1 - self._pods(choice) / self._pods(plain):.0%} fewer pods within the same overload-budget"
            )
            plan = noting_schedule(plan, choice.windows, gain)
        message = f"in the replay it is overloaded {overloaded:.2%} of the time, and overload-budget is {budget:.2%}"
        if self._scales_to_zero:
            message += "; it scales to zero, so it gets no higher minimum"
        elif choice.min_replicas >= self._most:
            message += "; its maxReplicas stays, since another metric has reached it"
        return plan.noting(Reason.OVER_BUDGET, message) if overloaded > budget else plan

    def replay(self, choice: Choice) -> Scaling:
        if (key := repr(choice)) not in self._replays:
            self._replays[key] = self._demand.under(self._autoscaler(choice), self.shape)
        return self._replays[key]

    def _target(self, percent: int) -> ResourceTarget:
        driver = self._driver
        return (
            driver._replace(percent=percent)
            if driver.percent
            else driver._replace(amount=ceil(self._request * percent / 100))
        )

    def _autoscaler(self, choice: Choice) -> Autoscaler:
        case = self._case
        hpa = case.workload.autoscaler if case.config.replicas.reference_hpa else None
        others = (one for one in (hpa.metrics if hpa else ()) if resource_target(one) != self._driver)
        metrics = (self._target(choice.percent).to_metric(), *retarget(case, others, self.shape))
        least = Plan({MIN_REPLICAS: self._bounds[MIN_REPLICAS]})
        most = self._with_max_replicas(least, choice)[MAX_REPLICAS].value
        return Autoscaler(
            "",
            choice.min_replicas,
            most,
            metrics,
            hpa.behavior if hpa else None,
            period_seconds=self._period,
            windows=choice.windows,
        )

    def _with_max_replicas(self, plan: Plan, choice: Choice) -> Plan:
        """Room to grow costs nothing until it is needed, so it is counted from the peak, and never taken away."""
        case, keys = self._case, self._case.config.replicas
        # The load is that of whole pods, and the point may be a container's.
        point = to_usage(CPU, self._request) * choice.percent / 100 / (self._demand.share(self._driver.container) or 1)
        most = count(
            case, MAX_REPLICAS, self._demand.load.peak * max(1, keys.max_replicas_factor) / point, "max-replicas-factor"
        )
        most = most.at_least(max([choice.min_replicas, *(one.replicas for one in choice.windows)]), "minReplicas")
        most = most.at_least(most.present or 0, "today's maxReplicas") if keys.reference_hpa else most
        most = replace(most, incumbents=(most.present, *most.incumbents))
        return guarded(case, self._profile, plan.setting({MAX_REPLICAS: most}))

    def _targets(self) -> list[int]:
        keys = self._case.config.replicas
        low, high = ceil(100 * keys.min_cpu_target_utilization), floor(100 * keys.max_cpu_target_utilization)
        high = floor(min(high, self._top_percent))
        return sorted({max(low, high), low, *(one for one in range(0, high, _TARGET_STEP) if one > low)}, reverse=True)

    def _cheapest(self, windows: tuple[Window, ...]) -> Choice:
        """For each target, one replay shows which minReplicas would end its overload, and at what cost."""
        if self._scales_to_zero:
            return self._by_target_alone(windows)
        budget, best, fewest = self._case.config.replicas.overload_budget, Choice(0, 0), math.inf
        for percent in self._targets():
            scaling = self.replay(choice := Choice(percent, self._least, windows))
            # Lower targets only run more pods.
            if scaling.average_replicas >= fewest:
                break
            if scaling.time_overloaded > budget:
                choice = choice._replace(min_replicas=self._floor(scaling, budget * _BUDGET_FOR_FLOORS))
            if (pods := float(np.maximum(scaling.replicas, choice.min_replicas).mean())) < fewest:
                best, fewest = choice, pods
        # A higher floor also shifts the moments at which the controller acts.
        while (scaling := self.replay(best)).time_overloaded > budget and (
            higher := self._floor(scaling, budget)
        ) > best.min_replicas:
            best = best._replace(min_replicas=higher)
        return best

    def _by_target_alone(self, windows: tuple[Window, ...]) -> Choice:
        overloaded = {}
        for percent in self._targets():
            choice = Choice(percent, self._least, windows)
            overloaded[choice] = self.replay(choice).time_overloaded
            if overloaded[choice] <= self._case.config.replicas.overload_budget:
                return choice
        return next(one for one in overloaded if overloaded[one] <= min(overloaded.values()) * _NEARLY_AS_SAFE)

    def _floor(self, scaling: Scaling, budget: float) -> int:
        needed = np.sort(scaling.pods_needed[scaling.is_overloaded])[::-1]
        wanted = ceil(float(needed[min(int(budget * len(scaling.ready)), len(needed) - 1)]))
        return min(max(self._least, wanted), self._most)

    def _incumbents(self) -> Iterator[Choice]:
        """What is in force comes first, so that applied advice stays without any record of it."""
        case, hpa, windows = self._case, self._case.workload.autoscaler, stored_windows(self._case)
        if hpa and (point := self._driver.point(self._request)):
            yield Choice(round(100 * point / self._request), max(1, hpa.min_replicas), windows)
        if (percent := case.stored(target_key(self._driver))) and (least := case.stored(MIN_REPLICAS)):
            yield Choice(percent, least, windows)

    def _is_as_good(self, choice: Choice, best: Choice) -> bool:
        targets, keys = self._targets(), self._case.config.replicas
        if (
            not min(targets) <= choice.percent <= max(targets)
            or not self._least <= choice.min_replicas <= (self._least if self._scales_to_zero else self._most)
            or bool(choice.windows) != bool(best.windows)
        ):
            return False
        is_within = self.replay(choice).time_overloaded <= max(keys.overload_budget, self.replay(best).time_overloaded)
        return is_within and self._pods(choice) <= self._pods(best) * _NEARLY_AS_FEW

    def _pods(self, choice: Choice) -> float:
        return self.replay(choice).average_replicas
