"""The replica count and the autoscaler for a load."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.evidence import ReplicaEvidence
from sizewright.api.hpa_metrics import ResourceTarget, pod_cpu_percent
from sizewright.api.objects import changed
from sizewright.api.proposal import Setting
from sizewright.assess.scaling import cap_in_use
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, at_least, ceil, floor
from sizewright.config.keys import ReplicaKeys
from sizewright.domain.advice import Advice, AutoscalerAdvice, Case, Cause, Origin
from sizewright.domain.history import Series, count, percentile
from sizewright.domain.load import pod_cpu
from sizewright.domain.pods import PodShape
from sizewright.domain.policies import least_replicas
from sizewright.guards.dead_band import DEAD_BAND, holds
from sizewright.guards.replica_floors import after_one_step, pods_under_limit, why_no_fewer
from sizewright.recommenders.replicas.demand import Load


class Bound(NamedTuple):
    value: int
    cause: Cause


_NEAR_TARGET = 0.85
# The API holds replica counts as 32-bit integers.
_NO_BOUND = Bound(2**31 - 1, Cause("the largest count"))


class Number(NamedTuple):
    value: int
    cause: Cause
    before_dead_band: int


class Joint(NamedTuple):
    """What requests that were sized together with the count rest on."""

    # The count for the dead band to hold.
    replicas: int | None
    # The count below which they would no longer cover a pod's own peaks.
    covering: float


def plan_replicas(case: Case, load: Load, shape: PodShape, request_cores: float, pod_p99: float) -> Advice:
    workload, keys = case.workload, case.config.replicas
    numbers = {Setting.REPLICAS: replica_count(case, load, request_cores, None)}
    elastic = elasticity(load, keys)
    autoscaler = None
    if elastic.status:
        numbers |= _autoscaler_numbers(case, load, request_cores, pod_p99)
        inherited = workload.autoscaler if keys.reference_hpa else None
        others = [metric for metric in inherited.metrics if not pod_cpu_percent([metric])] if inherited else []
        autoscaler = AutoscalerAdvice(
            min_replicas=numbers[Setting.MIN_REPLICAS].value,
            max_replicas=numbers[Setting.MAX_REPLICAS].value,
            metrics=(ResourceTarget(CPU, None, numbers[Setting.UTILIZATION].value).to_metric(), *others),
            behavior=inherited.behavior if inherited else None,
            period_seconds=load.forecast.period_seconds,
        )
    return counted(case, load, Advice(shape, autoscaler=autoscaler), numbers, request_cores, pod_p99).finding(
        elastic, load.confidence
    )


def counted(
    case: Case, load: Load, advice: Advice, numbers: Mapping[Setting, Number], request_cores: float, pod_p99: float
) -> Advice:
    """The advice with its count, and the figures behind its numbers."""
    figures = ReplicaEvidence(
        current_replicas=case.workload.replicas or 0,
        pod_request_cores=request_cores,
        pod_p99_cores=pod_p99,
        low_cores=load.low,
        high_cores=load.high,
        peak_cores=load.peak,
        percentile_cores=load.percentile,
        rules={name.value: number.cause.rule for name, number in numbers.items()},
        before_dead_band={name.value: n.before_dead_band for name, n in numbers.items() if n.cause == DEAD_BAND}
        or None,
    )
    start, step = load.summed.end + load.summed.step, load.summed.step
    return replace(
        advice,
        replicas=numbers[Setting.REPLICAS].value if Setting.REPLICAS in numbers else None,
        evidence=changed(advice.evidence, history=load.history, replicas=figures, forecast=load.forecast_evidence),
        causes={name: number.cause for name, number in numbers.items()},
        forecast=(Series(start, step, load.forecast.values), Series(start, step, load.forecast.upper)),
    ).noting(*load.notes, *filter(None, [why_no_fewer(case)] if advice.autoscaler or numbers else []))


def replica_count(case: Case, load: Load, request_cores: float, joint: Joint | None) -> Number:
    covering = joint.covering if joint else 0
    keys = case.config.replicas
    by_load = load.served / (request_cores * keys.cpu_target_utilization)
    rule = "cpu-target-utilization" if load.served == load.percentile else "the present load"
    needed = (covering, "cpu-request-percentile") if ceil(covering) > ceil(by_load) else (by_load, rule)
    present = case.workload.replicas or 0
    by_limit = Bound(
        min(present, pods_under_limit(case, load.peak)), Cause("the peak under its CPU limit", Origin.GUARD)
    )
    in_use = Bound(min(present, ceil(load.last_hour / request_cores)), Cause("the last hour", Origin.GUARD))
    return settle(
        case,
        needed,
        joint.replicas if joint else case.memory.count(Setting.REPLICAS),
        greatest(least_count(case, present), in_use, by_limit),
    )


def _autoscaler_numbers(case: Case, load: Load, request_cores: float, pod_p99: float) -> dict[Setting, Number]:
    keys, stored, hpa = case.config.replicas, case.memory.count, case.workload.autoscaler
    target = settle(
        case,
        _target_needed(case, 100 * pod_p99 / request_cores),
        stored(Setting.UTILIZATION),
        Bound(ceil(100 * keys.min_cpu_target_utilization), Cause("min-cpu-target-utilization")),
        Bound(floor(100 * keys.max_cpu_target_utilization), Cause("max-cpu-target-utilization")),
    )
    quiet = load.low / (request_cores * keys.max_cpu_target_utilization)
    low = settle(
        case,
        (quiet, "max-cpu-target-utilization"),
        stored(Setting.MIN_REPLICAS),
        least_count(case, hpa.min_replicas if hpa else case.workload.replicas),
    )

    high = max_replicas(case, load, request_cores * target.value / 100, low.value, stored(Setting.MAX_REPLICAS))
    # Without the band, the two numbers that this one rests on would differ too.
    unheld = max_replicas(case, load, request_cores * target.before_dead_band / 100, low.before_dead_band, None).value
    high = Number(high.value, high.cause if unheld == high.value else DEAD_BAND, unheld)
    return {Setting.UTILIZATION: target, Setting.MIN_REPLICAS: low, Setting.MAX_REPLICAS: high}


def max_replicas(case: Case, load: Load, point_cores: float, least: int, stored: int | None) -> Number:
    hpa, by_peak = case.workload.autoscaler, ceil(load.peak / point_cores) if case.is_guarded else 0
    bound = greatest(
        Bound(least, Cause("minReplicas")),
        Bound(by_peak, Cause("the peak load", Origin.GUARD)),
        one_step(case, hpa.max_replicas if hpa else None),
    )
    # The other metrics get the range that they have today, since no CPU tells what they need.
    if hpa and hpa.is_driven_by_more_than_cpu and case.is_guarded and case.config.replicas.reference_hpa:
        bound = greatest(bound, Bound(hpa.max_replicas, Cause("its other metrics", Origin.GUARD)))
    needed = load.percentile * case.config.replicas.max_replicas_factor / point_cores
    return settle(case, (needed, "max-replicas-factor"), stored, bound, kept_cap(case, least))


def kept_cap(case: Case, least: int) -> Bound:
    cap = cap_in_use(case) if case.config.replicas.reference_hpa else None
    return Bound(max(cap, least), Cause("its other metrics", Origin.GUARD)) if cap else _NO_BOUND


def _target_needed(case: Case, by_usage: float) -> tuple[float, str]:
    """Where an HPA holds the pods at its target, their usage only repeats that target, plus the controller's lag."""
    hpa = case.workload.autoscaler
    present = pod_cpu_percent(hpa.metrics) if hpa and case.is_guarded else None
    if hpa and present and by_usage >= _NEAR_TARGET * present:
        counts = count(list(pod_cpu(case.workload, case.history).values())).values
        if percentile(counts[~np.isnan(counts)], 0.99) > hpa.min_replicas or by_usage <= present / _NEAR_TARGET:
            return present, "the HPA's present target"
    return by_usage, "pod P99"


def least_count(case: Case, present: int | None) -> Bound:
    by_budget, budget = least_replicas(case.workload, case.policies)
    by_key = Bound(case.config.replicas.default_min_replicas, Cause("default-min-replicas"))
    in_incident = Bound((present or 0) if why_no_fewer(case) else 0, Cause("today's count", Origin.GUARD))
    return greatest(by_key, in_incident, Bound(by_budget, Cause(budget, Origin.CLUSTER)), one_step(case, present))


def one_step(case: Case, present: int | None) -> Bound:
    return Bound(after_one_step(case, present), Cause("max-step", Origin.GUARD))


def greatest(*bounds: Bound) -> Bound:
    return max(bounds, key=lambda one: one.value)


def settle(case: Case, needed: tuple[float, str], stored: int | None, least: Bound, most: Bound = _NO_BOUND) -> Number:
    """The ceiling of a need, within its bounds, unless the dead band holds the stored number."""
    need, rule = needed
    exact = Bound(ceil(need), Cause(rule))
    value, cause = most if max(exact.value, least.value) > most.value else least if least.value > exact.value else exact
    if (
        stored
        and stored != value
        and least.value <= stored <= most.value
        and holds(stored, need, case.config.common.dead_band)
    ):
        return Number(stored, DEAD_BAND, value)
    return Number(value, cause, value)


def elasticity(load: Load, keys: ReplicaKeys, peaks: float = 0) -> Finding:
    """`peaks` count where a fixed count would have to serve them, at whatever hour they come."""
    high, busiest = (
        (peaks, "its peaks have")
        if peaks > load.high < load.low * keys.fluctuation_threshold
        else (load.high, "its busiest hour has")
    )
    ratio = high / load.low if load.low > 0 else math.inf if high > 0 else 1
    fluctuation = (
        f"{busiest} {ratio:.3g} times the CPU of its quietest hour ({high:.3g} and {load.low:.3g} cores), "
        f"and fluctuation-threshold is {keys.fluctuation_threshold:g}"
    )
    if not at_least(load.peak, keys.min_cpu_usage_threshold):
        reason = Reason.LOW_USAGE
        message = (
            f"its CPU peaks at {load.peak:.3g} cores, and min-cpu-usage-threshold is {keys.min_cpu_usage_threshold:g}"
        )
    elif not at_least(ratio, keys.fluctuation_threshold):
        reason, message = Reason.LOW_FLUCTUATION, fluctuation
    elif keys.predictable and load.forecast.period_seconds is None:
        reason, message = Reason.UNPREDICTABLE, f"predictable is true, and there is no cycle: {load.forecast.reason}"
    else:
        reason, message = Reason.LOAD_FLUCTUATES, fluctuation
    return Finding(ConditionType.ELASTIC, reason is Reason.LOAD_FLUCTUATES, reason, message)
