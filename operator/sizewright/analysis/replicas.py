"""The replica count and the autoscaler for a load."""

from dataclasses import dataclass

from sizewright.analysis.load import Load
from sizewright.model.advice import AutoscalerAdvice
from sizewright.model.api import Json
from sizewright.model.conditions import Finding
from sizewright.model.evidence import ReplicaEvidence
from sizewright.model.keys import ReplicaKeys
from sizewright.model.quantities import CPU, at_least, ceil, floor
from sizewright.model.reasons import ConditionType, Reason
from sizewright.model.workload import Workload, utilization_target

# The API holds replica counts as 32-bit integers.
_MOST_REPLICAS = 2**31 - 1


@dataclass(frozen=True, slots=True)
class ReplicaPlan:
    replicas: int
    # None where the load is not elastic.
    autoscaler: AutoscalerAdvice | None
    elastic: Finding
    evidence: ReplicaEvidence


def plan_replicas(workload: Workload, load: Load, request_cores: float, keys: ReplicaKeys) -> ReplicaPlan:
    least = (keys.default_min_replicas, "default-min-replicas")
    replicas = _at_least(
        least, load.percentile / (request_cores * keys.cpu_target_utilization), "cpu-target-utilization"
    )
    rules = {"replicas": replicas[1]}
    elastic = _elasticity(load, keys)
    autoscaler = None
    if elastic.status:
        target = _target_percent(load.pod_p99 / request_cores, keys)
        low = _at_least(
            least, load.low / (request_cores * keys.max_cpu_target_utilization), "max-cpu-target-utilization"
        )
        needed = load.percentile * keys.max_replicas_factor / (request_cores * target[0] / 100)
        high = _at_least((low[0], "minReplicas"), needed, "max-replicas-factor")
        rules |= {"averageUtilization": target[1], "minReplicas": low[1], "maxReplicas": high[1]}
        inherited = workload.autoscaler if keys.reference_hpa else None
        others = [metric for metric in inherited.metrics if not _is_cpu_utilization(metric)] if inherited else []
        autoscaler = AutoscalerAdvice(
            min_replicas=low[0],
            max_replicas=high[0],
            metrics=(_cpu_metric(target[0]), *others),
            behavior=inherited.behavior if inherited else None,
            period_seconds=load.forecast.period_seconds,
        )
    evidence = ReplicaEvidence(
        current_replicas=workload.replicas or 0,
        pod_request_cores=request_cores,
        pod_p99_cores=load.pod_p99,
        low_cores=load.low,
        high_cores=load.high,
        peak_cores=load.peak,
        percentile_cores=load.percentile,
        rules=rules,
    )
    return ReplicaPlan(replicas[0], autoscaler, elastic, evidence)


def _at_least(bound: tuple[int, str], needed: float, rule: str) -> tuple[int, str]:
    """A count, with the rule that set it."""
    return bound if bound[0] > ceil(needed) else (min(ceil(needed), _MOST_REPLICAS), rule)


def _target_percent(utilization: float, keys: ReplicaKeys) -> tuple[int, str]:
    least = (ceil(100 * keys.min_cpu_target_utilization), "min-cpu-target-utilization")
    most = (floor(100 * keys.max_cpu_target_utilization), "max-cpu-target-utilization")
    target = _at_least(least, 100 * utilization, "pod P99")
    return most if target[0] > most[0] else target


def _elasticity(load: Load, keys: ReplicaKeys) -> Finding:
    ratio = load.high / load.low if load.low > 0 else float("inf") if load.high > 0 else 1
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
