"""The replica count and the autoscaler for a load."""

import math
from dataclasses import replace

from sizewright.api.codec import setting_of
from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.evidence import Evidence, ReplicaEvidence
from sizewright.api.hpa_metrics import ResourceTarget, pod_cpu_percent
from sizewright.api.values import MAX_REPLICAS, MIN_REPLICAS, REPLICAS, TARGET, Key, Percent
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, at_least, ceil, floor
from sizewright.config.keys import ReplicaKeys
from sizewright.domain.advice import Advice, Case
from sizewright.domain.decision import Decision, Plan
from sizewright.domain.history import Series, percentile
from sizewright.domain.workload import Autoscaler
from sizewright.guards.dead_band import DEAD_BAND
from sizewright.guards.incidents import why_no_fewer
from sizewright.guards.order import guarded
from sizewright.recommenders.replicas.load import Load, pod_request_cores
from sizewright.usage.profile import Profile

_NEAR_TARGET = 0.85
# The API holds replica counts as 32-bit integers.
_LARGEST_COUNT = 2**31 - 1


def plan_replicas(case: Case, profile: Profile, load: Load, target: Key) -> Advice:
    hpa, keys, request = case.workload.autoscaler, case.config.replicas, pod_request_cores(case.workload.live_shape)
    plan, elastic = Plan({REPLICAS: replica_count(case, load, request)}), elasticity(load, keys)
    if elastic.status:
        least = least_count(
            case, MIN_REPLICAS, load.low / (request * keys.max_cpu_target_utilization), "max-cpu-target-utilization"
        )
        plan = guarded(
            case, profile, plan.setting({target: _target(case, profile, target, request), MIN_REPLICAS: least})
        )
        plan = _with_max_replicas(case, profile, plan, load, target, request)
        inherited = hpa if keys.reference_hpa else None
        others = [metric for metric in inherited.metrics if not pod_cpu_percent([metric])] if inherited else []
        metrics = (ResourceTarget(CPU, None, int(plan[target].value)).to_metric(), *others)
        range_, behavior = (
            (plan[MIN_REPLICAS].value, plan[MAX_REPLICAS].value),
            inherited.behavior if inherited else None,
        )
        draft = Autoscaler("", *range_, metrics, behavior, period_seconds=load.forecast.period_seconds)
        plan = replace(plan, autoscaler_draft=draft)
    advice = Advice(guarded(case, profile, plan))
    return counted(case, load, advice, request, profile.pod_p99).finding(elastic, load.confidence)


def counted(case: Case, load: Load, advice: Advice, request_cores: float, pod_p99: float) -> Advice:
    """Adds the figures behind the counts and the target, which must be settled."""
    plan, order = advice.plan, (REPLICAS.field, TARGET, MIN_REPLICAS.field, MAX_REPLICAS.field)
    numbers = {
        setting_of(key).value: one
        for field in order
        for key, one in plan.decisions.items()
        if key.field == field and one.rule
    }
    figures = ReplicaEvidence(
        current_replicas=case.workload.replicas or 0,
        pod_request_cores=request_cores,
        pod_p99_cores=pod_p99,
        low_cores=load.low,
        high_cores=load.high,
        peak_cores=load.summed.peak,
        percentile_cores=load.percentile,
        rules={name: one.rule for name, one in numbers.items()},
        before_dead_band={name: int(one.unheld or 0) for name, one in numbers.items() if one.rule == DEAD_BAND} or None,
    )
    if load.note:
        plan = plan.noting(*load.note)
    if case.is_guarded and (numbers or plan.autoscaler_draft) and (why := why_no_fewer(case)):
        plan = plan.noting(why[0], f"{why[1]}, so its count is not cut")
    start, step = load.summed.busiest.end + load.summed.busiest.step, load.summed.busiest.step
    return replace(
        advice,
        plan=plan,
        sizes_count=True,
        evidence=Evidence(history=load.history, replicas=figures, forecast=load.forecast_evidence),
        forecast=(Series(start, step, load.forecast.values), Series(start, step, load.forecast.upper)),
    )


def count(case: Case, key: Key, need: float, rule: str) -> Decision:
    workload, hpa = case.workload, case.workload.autoscaler
    # A fixed count is the least that there is today.
    present = (
        (hpa.values if hpa else {MIN_REPLICAS: workload.replicas}).get(key) if key != REPLICAS else workload.replicas
    )
    needed = Decision(present, ceil(need), rule, need, incumbents=(case.stored(key),))
    return needed.at_most(_LARGEST_COUNT, "the largest count")


def least_count(case: Case, key: Key, need: float, rule: str) -> Decision:
    return count(case, key, need, rule).at_least(case.config.replicas.default_min_replicas, "default-min-replicas")


def replica_count(case: Case, load: Load, request_cores: float, covering: float = 0) -> Decision:
    """Under `covering` pods, requests that were sized with the count would no longer cover a pod's own peaks."""
    by_load = load.served / (request_cores * case.config.replicas.cpu_target_utilization)
    if ceil(covering) > ceil(by_load):
        return least_count(case, REPLICAS, covering, "cpu-request-percentile")
    rule = "cpu-target-utilization" if load.served == load.percentile else "the present load"
    return least_count(case, REPLICAS, by_load, rule)


def _target(case: Case, profile: Profile, key: Key, request_cores: float) -> Decision:
    hpa, keys, stored = case.workload.autoscaler, case.config.replicas, case.stored(key)
    present, need, rule = (
        pod_cpu_percent(hpa.metrics) if hpa else None,
        100 * profile.pod_p99 / request_cores,
        "pod P99",
    )
    if case.is_guarded and hpa and present and profile.running and need >= _NEAR_TARGET * present:
        # Where an HPA holds the pods at its target, their usage only repeats that target, plus the controller's lag.
        is_held = percentile(profile.running.known, 0.99) > hpa.min_replicas or need <= present / _NEAR_TARGET
        need, rule = (present, "the HPA's present target") if is_held else (need, rule)
    target = Decision(
        present and Percent(present), Percent(ceil(need)), rule, need, incumbents=(stored and Percent(stored),)
    )
    target = target.at_least(Percent(ceil(100 * keys.min_cpu_target_utilization)), "min-cpu-target-utilization")
    return target.at_most(Percent(floor(100 * keys.max_cpu_target_utilization)), "max-cpu-target-utilization")


def _with_max_replicas(case: Case, profile: Profile, plan: Plan, load: Load, target: Key, request_cores: float) -> Plan:
    def most(percent: int, least: int) -> Decision:
        point = request_cores * percent / 100
        needed = count(
            case,
            MAX_REPLICAS,
            load.percentile * case.config.replicas.max_replicas_factor / point,
            "max-replicas-factor",
        )
        by_peak = ceil(load.summed.peak / point) if case.is_guarded else 0
        return needed.at_least(least, "minReplicas").at_least(by_peak, "the peak load")

    percent, least = plan[target], plan[MIN_REPLICAS]
    held = guarded(case, profile, plan.setting({MAX_REPLICAS: most(percent.value, least.value)}))
    if not (percent.unheld or least.unheld):
        return held
    # Without the band, the two numbers that this one rests on would differ too.
    fresh = replace(most(percent.unheld or percent.value, least.unheld or least.value), incumbents=())
    unheld = guarded(case, profile, plan.setting({MAX_REPLICAS: fresh}))[MAX_REPLICAS].value
    own = held[MAX_REPLICAS]
    return held.setting(
        {MAX_REPLICAS: replace(own, rule=own.rule if unheld == own.value else DEAD_BAND, unheld=unheld)}
    )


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
    if not at_least(load.summed.peak, keys.min_cpu_usage_threshold):
        reason = Reason.LOW_USAGE
        message = (
            f"its CPU peaks at {load.summed.peak:.3g} cores, and min-cpu-usage-threshold is "
            f"{keys.min_cpu_usage_threshold:g}"
        )
    elif not at_least(ratio, keys.fluctuation_threshold):
        reason, message = Reason.LOW_FLUCTUATION, fluctuation
    elif keys.predictable and load.forecast.period_seconds is None:
        reason, message = Reason.UNPREDICTABLE, f"predictable is true, and there is no cycle: {load.forecast.reason}"
    else:
        reason, message = Reason.LOAD_FLUCTUATES, fluctuation
    return Finding(ConditionType.ELASTIC, reason is Reason.LOAD_FLUCTUATES, reason, message)
