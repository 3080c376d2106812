"""What applied advice has saved: the cost of the pods that ran, against their cost with the earlier values."""

import math
from collections.abc import Sequence

import numpy as np

from sizewright.api.follow_up import AppliedChange, FollowUp, Realised
from sizewright.api.hpa_metrics import cpu_target
from sizewright.api.objects import changed
from sizewright.api.totals import HOURS_A_MONTH
from sizewright.api.values import REPLICAS, Values
from sizewright.assess.follow_up.rollout import unreached
from sizewright.assess.prices import hourly_cost, reserved
from sizewright.base.units import DAY, HOUR, MINUTE, to_datetime
from sizewright.domain.advice import Case
from sizewright.domain.history import Floats, Series, highest
from sizewright.domain.pods import Pod, PodShape, values_of
from sizewright.usage.demand import Demand
from sizewright.usage.load import LOAD_WINDOW_SECONDS, pod_cpu
from sizewright.usage.profile import Profile

# Newer samples may still be on their way.
_SETTLE_SECONDS = 10 * MINUTE


def realise(case: Case, known: FollowUp | None, current: FollowUp, *, is_read: bool) -> Realised | None:
    """Adds the time since the last count to it, since the history does not reach back to every merge."""
    if not current.ours:
        return current.realised
    prices, first = case.prices, current.ours[0].at
    realised = current.realised or Realised(since=first, until=first)
    if prices.is_stated:
        realised = changed(realised, cpu_price=prices.cpu, mem_price=prices.memory, currency=prices.currency)
    elif realised.cpu_price is not None and realised.mem_price is not None:
        prices = prices._replace(cpu=realised.cpu_price, memory=realised.mem_price)
    until = realised.until.timestamp()
    freed: Floats = np.zeros(2)
    changed_at = current.changes[-1].at.timestamp() if current.changes else 0
    if known and (known.values, known.baseline) != (current.values, current.baseline) and changed_at > until:
        freed, until = _freed(case, known, until, changed_at, ()), changed_at
    # Pods that a stuck rollout has not reached save nothing.
    wanted = {key: current.values.get(key) for key in current.baseline or ()}
    behind, end = [pod for pod in case.workload.pods if not pod.has_values(wanted)], case.now - _SETTLE_SECONDS
    if case.history.series and end > until:
        freed, until = freed + _freed(case, current, until, end, behind), end
    # Where no pod has run for a week, the history is empty too.
    is_unknown = not case.history.series and (not is_read or bool(case.workload.active_pods))
    if is_unknown and changed_at < end - HOUR:
        monthly = realised.monthly if current.baseline else 0
    else:
        monthly = hourly_cost(prices, _hourly(case, current, changed_at, end, behind)) * HOURS_A_MONTH
    return changed(
        realised,
        until=to_datetime(until),
        total=realised.total + hourly_cost(prices, freed),
        monthly=round(monthly, 2),
        cpu_core_hours=realised.cpu_core_hours + float(freed[0]),
        memory_gib_hours=realised.memory_gib_hours + float(freed[1]),
    )


def _hourly(case: Case, state: FollowUp, changed_at: float, end: float, behind: Sequence[Pod]) -> Floats:
    """Cores and GiB, at the rate of the last week or of the time since the last change."""
    week_ago, last = end - LOAD_WINDOW_SECONDS + HOUR, _last_resize(state)
    pods = list(pod_cpu(case.workload, case.history).values())
    if case.workload.is_batch:
        # The hours since a change may hold a whole night's job, or none.
        old, new = _shapes(case, state)
        running = sum(_hours(one, week_ago, end) for one in pods) * HOUR / (end - week_ago)
        return running * (reserved(old) - reserved(new))
    start = max(week_ago, changed_at, last.reached_at.timestamp() if last and last.reached_at else 0)
    # Where pods run all the time, a time without samples is a gap in the record.
    stops = Profile(case).idles_by_design or not case.workload.active_pods or not pods
    hours = (end - start) / HOUR if stops else _hours(highest(pods), start, end)
    return _freed(case, state, start, end, behind) / hours if hours >= 1 else _freed_now(case, state)


def _last_resize(state: FollowUp) -> AppliedChange | None:
    resizes = (one for one in state.ours if any(key.is_of_container for key in one.standing(state.values)))
    return max(resizes, key=lambda one: one.at, default=None)


def _hours(series: Series, start: float, end: float) -> float:
    within = np.minimum(series.times, end) - np.maximum(series.times - series.step, start)
    return float(np.maximum(within, 0)[~np.isnan(series.values)].sum()) / HOUR


def _freed(case: Case, state: FollowUp, start: float, end: float, behind: Sequence[Pod]) -> Floats:
    """Core-hours and GiB-hours."""
    step = max((one.step for one in case.history.series), default=0)
    profile = Profile(case, case.history.between(start + 1, end + step))
    if not (state.baseline and (pods := profile.pod_cpu)):
        return np.zeros(2)

    def hours(series: Series) -> float:
        return _hours(series, start, end)

    (old, new), last = _shapes(case, state), _last_resize(state)
    # Until the last rollout reached it, a pod had the values from before that change.
    former = new.with_values({key: last.from_[key] for key in last.standing(state.values)}) if last else new
    reached = last.reached_at.timestamp() if last and last.reached_at else math.inf
    passed_over = unreached(last, state.values, case.workload, case.history) if last else set()
    shapes = dict.fromkeys(passed_over, former) | {pod.name: pod.shape for pod in behind}

    def spending(name: str, series: Series) -> Floats:
        early = _hours(series, start, min(end, reached))
        if name in shapes:
            return hours(series) * reserved(shapes[name])
        return early * reserved(former) + (hours(series) - early) * reserved(new)

    spent = sum((spending(name, series) for name, series in pods.items()), np.zeros(2))
    ran, replicas = sum(map(hours, pods.values())), state.baseline.get(REPLICAS)
    if replicas and REPLICAS not in state.values:
        # An autoscaler has taken the place of a fixed count.
        return replicas * hours(highest(list(pods.values()))) * reserved(old) - spent
    return ran * _times_the_pods(case, state, profile.demand) * reserved(old) - spent


def _freed_now(case: Case, state: FollowUp) -> Floats:
    """Cores and GiB, by the pods that have the new values, for a change that is too fresh to have history."""
    pods = sum(pod.has_values(state.values) for pod in case.workload.active_pods)
    old, new = _shapes(case, state)
    recent = case.history.between(case.now - DAY, case.now)
    return pods * (_times_the_pods(case, state, Profile(case, recent).demand) * reserved(old) - reserved(new))


def _times_the_pods(case: Case, state: FollowUp, demand: Demand | None) -> float:
    """How many pods the earlier values would have run for each one that did."""
    earlier, hpa = {**state.values, **(state.baseline or {})}, case.workload.autoscaler
    before, after = (values.get(REPLICAS) for values in (earlier, state.values))
    if before and after:
        return before / after
    if not (hpa and demand and cpu_target(hpa.metrics)) or after:
        return 1

    def average(values: Values, shape: PodShape) -> float:
        return demand.under(hpa.with_values(values), shape).average_replicas

    old, new = _shapes(case, state)
    return (before or average(earlier, old)) / average(state.values, new)


def _shapes(case: Case, state: FollowUp) -> tuple[PodShape, PodShape]:
    unset = dict.fromkeys(values_of(case.workload.own_containers))
    new = case.workload.shape.with_values({**unset, **state.values})
    return new.with_values(state.baseline or {}), new
