"""The replica count and the autoscaler for a load."""

import math
from typing import NamedTuple

from sizewright.analysis import deadband
from sizewright.analysis.case import Case
from sizewright.analysis.load import Load
from sizewright.model.advice import Advice, AutoscalerAdvice
from sizewright.model.api import Json
from sizewright.model.autoscaler import utilization_target
from sizewright.model.conditions import Finding
from sizewright.model.evidence import Evidence, ReplicaEvidence
from sizewright.model.history import Series
from sizewright.model.keys import ReplicaKeys
from sizewright.model.quantities import CPU, at_least, ceil, floor
from sizewright.model.reasons import ConditionType, Reason

# The API holds replica counts as 32-bit integers.
_NO_BOUND = (2**31 - 1, "the largest count")


class Number(NamedTuple):
    value: int
    rule: str
    before_dead_band: int


class Joint(NamedTuple):
    """What requests that were sized together with the count rest on."""

    # The count for the dead band to hold.
    replicas: int | None
    # The count below which they would no longer cover a pod's own peaks.
    covering: float


def plan_replicas(case: Case, load: Load, request_cores: float, pod_p99: float, joint: Joint | None = None) -> Advice:
    """Its findings are Elastic, then LowConfidence."""
    workload, keys = case.workload, case.config.replicas
    numbers = {"replicas": replica_count(case, load, request_cores, joint)}
    elastic = elasticity(load, keys)
    autoscaler = None
    if elastic.status:
        numbers |= _autoscaler_numbers(case, load, request_cores, pod_p99)
        inherited = workload.autoscaler if keys.reference_hpa else None
        others = [metric for metric in inherited.metrics if not _is_cpu_utilization(metric)] if inherited else []
        autoscaler = AutoscalerAdvice(
            min_replicas=numbers["minReplicas"].value,
            max_replicas=numbers["maxReplicas"].value,
            metrics=(_cpu_metric(numbers["averageUtilization"].value), *others),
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
        rules={name: number.rule for name, number in numbers.items()},
        before_dead_band={name: n.before_dead_band for name, n in numbers.items() if n.rule == deadband.RULE} or None,
    )
    start, step = load.summed.end + load.summed.step, load.summed.step
    return Advice(
        replicas=numbers["replicas"].value,
        autoscaler=autoscaler,
        evidence=Evidence(history=load.history, replicas=figures, forecast=load.forecast_evidence),
        findings=(elastic, load.confidence),
        forecast=(Series(start, step, load.forecast.values), Series(start, step, load.forecast.upper)),
    )


def replica_count(case: Case, load: Load, request_cores: float, joint: Joint | None) -> Number:
    covering = joint.covering if joint else 0
    keys = case.config.replicas
    by_load = load.percentile / (request_cores * keys.cpu_target_utilization)
    needed = (
        (covering, "cpu-request-percentile") if ceil(covering) > ceil(by_load) else (by_load, "cpu-target-utilization")
    )
    return _settle(
        case, needed, joint.replicas if joint else deadband.stored_proposal(case).replicas, _least_count(case)
    )


def _autoscaler_numbers(case: Case, load: Load, request_cores: float, pod_p99: float) -> dict[str, Number]:
    keys, stored = case.config.replicas, deadband.stored_proposal(case).effective_hpa
    stored_target = utilization_target(stored.metrics[0]) if stored and stored.metrics else None
    target = _settle(
        case,
        (100 * pod_p99 / request_cores, "pod P99"),
        stored_target.percent if stored_target else None,
        (ceil(100 * keys.min_cpu_target_utilization), "min-cpu-target-utilization"),
        (floor(100 * keys.max_cpu_target_utilization), "max-cpu-target-utilization"),
    )
    quiet = load.low / (request_cores * keys.max_cpu_target_utilization)
    low = _settle(
        case, (quiet, "max-cpu-target-utilization"), stored.min_replicas if stored else None, _least_count(case)
    )

    def busy(percent: int) -> float:
        return load.percentile * keys.max_replicas_factor / (request_cores * percent / 100)

    high = _settle(
        case,
        (busy(target.value), "max-replicas-factor"),
        stored.max_replicas if stored else None,
        (low.value, "minReplicas"),
    )
    # Without the band, the two numbers that this one rests on would differ too.
    unheld = max(low.before_dead_band, ceil(busy(target.before_dead_band)))
    high = high._replace(
        before_dead_band=unheld, rule=high.rule if unheld >= _NO_BOUND[0] or unheld == high.value else deadband.RULE
    )
    return {"averageUtilization": target, "minReplicas": low, "maxReplicas": high}


def _least_count(case: Case) -> tuple[int, str]:
    return max((case.config.replicas.default_min_replicas, "default-min-replicas"), case.least_replicas)


def _settle(
    case: Case, needed: tuple[float, str], stored: int | None, least: tuple[int, str], most: tuple[int, str] = _NO_BOUND
) -> Number:
    """The ceiling of a need, within its bounds, unless the dead band holds the stored number."""
    exact = (ceil(needed[0]), needed[1])
    value, rule = most if max(exact[0], least[0]) > most[0] else least if least[0] > exact[0] else exact
    band = case.config.common.dead_band
    if (
        stored is not None
        and stored != value
        and least[0] <= stored <= most[0]
        and deadband.holds(stored, needed[0], band)
    ):
        return Number(stored, deadband.RULE, value)
    return Number(value, rule, value)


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


def _is_cpu_utilization(metric: Json) -> bool:
    target = utilization_target(metric)
    return target is not None and (target.resource, target.container) == (CPU, None)
