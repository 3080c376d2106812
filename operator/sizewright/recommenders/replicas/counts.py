"""The replica count and the autoscaler for a load."""

import math
from typing import NamedTuple

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.evidence import Evidence, ReplicaEvidence
from sizewright.api.objects import Json
from sizewright.api.proposal import Setting, pod_cpu_percent
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, at_least, ceil, floor
from sizewright.config.keys import ReplicaKeys
from sizewright.domain.advice import Advice, AutoscalerAdvice, Case, Cause, Origin
from sizewright.domain.history import Series
from sizewright.domain.pods import PodShape
from sizewright.domain.policies import least_replicas
from sizewright.guards.dead_band import DEAD_BAND, holds
from sizewright.guards.replica_floors import after_one_step
from sizewright.recommenders.replicas.demand import Load


class Bound(NamedTuple):
    value: int
    cause: Cause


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


def plan_replicas(
    case: Case, load: Load, shape: PodShape, request_cores: float, pod_p99: float, joint: Joint | None = None
) -> Advice:
    workload, keys = case.workload, case.config.replicas
    numbers = {Setting.REPLICAS: replica_count(case, load, request_cores, joint)}
    elastic = elasticity(load, keys)
    autoscaler = None
    if elastic.status:
        numbers |= _autoscaler_numbers(case, load, request_cores, pod_p99)
        inherited = workload.autoscaler if keys.reference_hpa else None
        others = [metric for metric in inherited.metrics if not pod_cpu_percent([metric])] if inherited else []
        autoscaler = AutoscalerAdvice(
            min_replicas=numbers[Setting.MIN_REPLICAS].value,
            max_replicas=numbers[Setting.MAX_REPLICAS].value,
            metrics=(_cpu_metric(numbers[Setting.UTILIZATION].value), *others),
            behavior=inherited.behavior if inherited else None,
            period_seconds=load.forecast.period_seconds,
        )
    figures = ReplicaEvidence(
        current_replicas=workload.replicas or 0,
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
    return (
        Advice(
            shape,
            replicas=numbers[Setting.REPLICAS].value,
            autoscaler=autoscaler,
            evidence=Evidence(history=load.history, replicas=figures, forecast=load.forecast_evidence),
            causes={name: number.cause for name, number in numbers.items()},
            forecast=(Series(start, step, load.forecast.values), Series(start, step, load.forecast.upper)),
        )
        .finding(elastic, load.confidence)
        .noting(*load.notes)
    )


def replica_count(case: Case, load: Load, request_cores: float, joint: Joint | None) -> Number:
    covering = joint.covering if joint else 0
    keys = case.config.replicas
    by_load = load.served / (request_cores * keys.cpu_target_utilization)
    rule = "cpu-target-utilization" if load.served == load.percentile else "the present load"
    needed = (covering, "cpu-request-percentile") if ceil(covering) > ceil(by_load) else (by_load, rule)
    present = case.workload.replicas or 0
    in_use = Bound(min(present, ceil(load.last_hour / request_cores)), Cause("the last hour", Origin.GUARD))
    return _settle(
        case,
        needed,
        joint.replicas if joint else case.memory.count(Setting.REPLICAS),
        _greatest(_least_count(case, present), in_use),
    )


def _autoscaler_numbers(case: Case, load: Load, request_cores: float, pod_p99: float) -> dict[Setting, Number]:
    keys, stored, hpa = case.config.replicas, case.memory.count, case.workload.autoscaler
    target = _settle(
        case,
        (100 * pod_p99 / request_cores, "pod P99"),
        stored(Setting.UTILIZATION),
        Bound(ceil(100 * keys.min_cpu_target_utilization), Cause("min-cpu-target-utilization")),
        Bound(floor(100 * keys.max_cpu_target_utilization), Cause("max-cpu-target-utilization")),
    )
    quiet = load.low / (request_cores * keys.max_cpu_target_utilization)
    low = _settle(
        case,
        (quiet, "max-cpu-target-utilization"),
        stored(Setting.MIN_REPLICAS),
        _least_count(case, hpa.min_replicas if hpa else case.workload.replicas),
    )

    def by_peak(percent: int) -> Bound:
        pods = ceil(load.peak / (request_cores * percent / 100)) if case.is_guarded else 0
        return Bound(min(pods, _NO_BOUND.value), Cause("the peak load", Origin.GUARD))

    def busy(percent: int) -> float:
        return load.percentile * keys.max_replicas_factor / (request_cores * percent / 100)

    high = _settle(
        case,
        (busy(target.value), "max-replicas-factor"),
        stored(Setting.MAX_REPLICAS),
        _greatest(
            Bound(low.value, Cause("minReplicas")),
            by_peak(target.value),
            _one_step(case, hpa.max_replicas if hpa else None),
        ),
    )
    # Without the band, the two numbers that this one rests on would differ too.
    stepped = after_one_step(case, hpa.max_replicas if hpa else None)
    unheld = max(
        low.before_dead_band, ceil(busy(target.before_dead_band)), by_peak(target.before_dead_band).value, stepped
    )
    high = Number(high.value, high.cause if unheld >= _NO_BOUND.value or unheld == high.value else DEAD_BAND, unheld)
    return {Setting.UTILIZATION: target, Setting.MIN_REPLICAS: low, Setting.MAX_REPLICAS: high}


def _least_count(case: Case, present: int | None) -> Bound:
    by_budget, budget = least_replicas(case.workload, case.policies)
    by_key = Bound(case.config.replicas.default_min_replicas, Cause("default-min-replicas"))
    return _greatest(by_key, Bound(by_budget, Cause(budget, Origin.CLUSTER)), _one_step(case, present))


def _one_step(case: Case, present: int | None) -> Bound:
    return Bound(after_one_step(case, present), Cause("max-step", Origin.GUARD))


def _greatest(*bounds: Bound) -> Bound:
    return max(bounds, key=lambda one: one.value)


def _settle(case: Case, needed: tuple[float, str], stored: int | None, least: Bound, most: Bound = _NO_BOUND) -> Number:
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


def elasticity(load: Load, keys: ReplicaKeys) -> Finding:
    ratio = load.high / load.low if load.low > 0 else math.inf if load.high > 0 else 1
    fluctuation = (
        f"its busiest hour has {ratio:.3g} times the CPU of its quietest ({load.high:.3g} and {load.low:.3g} cores), "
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


def _cpu_metric(percent: int) -> Json:
    return {
        "type": "Resource",
        "resource": {"name": CPU, "target": {"type": "Utilization", "averageUtilization": percent}},
    }
