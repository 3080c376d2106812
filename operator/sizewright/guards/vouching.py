"""The evidence that each cut needs. A guard stops a value where that ends, and the verdict checks it again."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.steps import Harm
from sizewright.api.values import COUNTS, LIMIT, MIN_REPLICAS, REPLICAS, REQUEST, TARGET, Key, Percent, Values
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, floor
from sizewright.domain.advice import Case
from sizewright.domain.decision import Decision, Plan
from sizewright.domain.pods import values_of
from sizewright.domain.scaling import SAME_POINT, point_of
from sizewright.guards import cpu_evidence as cpu
from sizewright.guards import load_evidence as load
from sizewright.guards import memory_evidence as memory
from sizewright.guards import pace
from sizewright.guards.harm import Bound, Evidence, harm_of
from sizewright.usage.profile import Profile

_PACE = pace.last_step, pace.one_step
# By field and resource. Of those that allow no cut at all, the first is named.
EVIDENCE: dict[tuple[str, str], tuple[Evidence, ...]] = {
    (REQUEST, CPU): (cpu.share_to_start, *_PACE),
    (REQUEST, MEMORY): (memory.no_deaths, memory.long_runs, memory.over_pod_usage, *_PACE),
    (LIMIT, CPU): (
        pace.not_a_setting,
        pace.not_rising,
        cpu.over_bursts,
        cpu.start_within_probes,
        cpu.core_for_bursts,
        *_PACE,
    ),
    (LIMIT, MEMORY): (
        memory.asked_for,
        memory.no_deaths,
        memory.long_runs,
        memory.over_budgets,
        pace.not_a_setting,
        pace.not_rising,
        memory.over_peaks,
        memory.start_seen,
        *_PACE,
    ),
    (TARGET, CPU): (load.carried_point, *_PACE),
    **{key[:2]: (load.over_domains, load.carried_share, *_PACE) for key in COUNTS},
}


def bounds(case: Case, profile: Profile, plan: Plan, key: Key, *, in_full: bool = False) -> Iterator[Bound]:
    """Unless they are wanted `in_full`, only those that move a value in this case."""
    holds = in_full or (case.is_guarded and not case.shows_formula)
    for evidence in EVIDENCE.get(key[:2], ()):
        for bound in evidence(case, profile.actual, plan, key):
            if (holds or bound.is_asked) and not (bound.waits and case.is_goal):
                yield bound
                if key.field != TARGET and bound.value == plan[key].present:
                    return


def strictest(key: Key, found: Iterator[Bound] | list[Bound]) -> Bound | None:
    sign = -1 if key.field == TARGET else 1
    return max(found, key=lambda one: math.inf if one.value is None else sign * one.value, default=None)


def stay_vouched(case: Case, profile: Profile, plan: Plan, key: Key) -> Plan:
    """For requests, counts and targets. A limit is bounded before its request, in `limits`."""
    one = plan[key]
    if key.field != TARGET and min(filter(None, (one.value, *one.incumbents)), default=0) >= (one.present or 0):
        return plan
    if not (bound := strictest(key, bounds(case, profile, plan, key))):
        return plan
    value = _in_its_terms(case, plan, key, bound)
    bounded = one.at_most(value, bound.reason) if key.field == TARGET else one.at_least(value, bound.reason)
    return (
        noting(plan.setting({key: bounded}), key, bound) if bounded.value != one.value else plan.setting({key: bounded})
    )


def highest_point(case: Case, profile: Profile, key: Key) -> float:
    """In millicores: the latest that a pod of any size may be scaled, so that minReplicas is free to fall."""
    if not case.is_guarded or case.is_goal:
        return math.inf
    plan = Plan({key: Decision(case.workload.values.get(key), 0)})
    paced = (one.value or 0 for evidence in _PACE for one in evidence(case, profile, plan, key))
    return max(1, min([1000 * load.trusted_cores(case, profile, key.container)[0], *paced]))


def noting(plan: Plan, key: Key, bound: Bound) -> Plan:
    plan = replace(plan, has_more_steps=True) if bound.waits else plan
    if key.is_of_container:
        return plan.saying(key, bound.reason, bound.why)
    return plan.noting(bound.reason, f"it {bound.why}")


def _in_its_terms(case: Case, plan: Plan, key: Key, bound: Bound) -> int:
    if key.field != TARGET:
        return int(bound.value or 0)
    if not isinstance(plan[key].value, Percent):
        return max(1, floor(bound.value or 0))
    return Percent(max(1, floor(100 * (bound.value or 0) / point_of(key, Percent(100), plan.shape(case.workload)))))


def harms(case: Case, plan: Plan) -> dict[Key, Harm]:
    """Of each value that the plan changes. Under an autoscaler the count is not applied."""
    workload = case.workload
    before: Values = {MIN_REPLICAS: workload.replicas, **workload.values, **values_of(plan.containers)}
    after = plan.values, plan.shape(workload)
    found = {key: harm_of(key, (before, workload.shape), after) for key in plan.values}
    return {
        key: harm
        for key, harm in found.items()
        if (harm is not Harm.NONE or before.get(key) != plan.values[key])
        and not (key == REPLICAS and workload.autoscaler)
    }


def with_verdict(case: Case, profile: Profile, plan: Plan) -> Plan:
    """A formula, a cap or a rule of the namespace may have taken a value past its evidence."""
    for key, harm in harms(case, plan).items():
        if harm in (Harm.NONE, Harm.MULTIPLIES):
            continue
        bound = strictest(key, bounds(case, profile, plan, key, in_full=True))
        if bound and _passes(case, plan, key, plan[key], bound):
            furthest = key.text(None if bound.value is None else _in_its_terms(case, plan, key, bound))
            subject = f"container {key.container}" if key.is_of_container else "it"
            message = (
                f"{key} of {key.text(plan[key].value)} is unproven, and {furthest} would be safe: {subject} {bound.why}"
            )
            plan = plan.objecting(key, Reason.UNPROVEN, message)
    return plan


def _passes(case: Case, plan: Plan, key: Key, one: Decision, bound: Bound) -> bool:
    if key.field == TARGET:
        return point_of(key, one.value, plan.shape(case.workload)) * SAME_POINT > (bound.value or 0)
    return bound.value is None or one.value < bound.value
