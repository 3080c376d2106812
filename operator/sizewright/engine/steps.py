"""Names each change with its class of harm, and each value with where it is heading."""

from sizewright.api.steps import Harm, Step
from sizewright.api.values import REPLICAS, differing
from sizewright.domain.advice import Advice, Case
from sizewright.guards.vouching import harms


def passes_its_goal(case: Case, advice: Advice, goal: Advice) -> bool:
    """Pods that are still too large would call for fewer of them than there will be in the end."""
    now, later = advice.replicas, goal.replicas
    return bool(now and later and now < min(later, case.workload.replicas or 0) and not case.workload.autoscaler)


def steps(case: Case, advice: Advice, goal: Advice | None) -> tuple[Step, ...]:
    found, later = harms(case, advice.plan), differing(advice.plan.values, goal.plan.values) if goal else {}
    if case.workload.autoscaler:
        later.pop(REPLICAS, None)
    return tuple(
        Step(value=key, harm=found.get(key, Harm.NONE), heading=key.text(later[key]) if key in later else None)
        for key in {**found, **later}
    )
