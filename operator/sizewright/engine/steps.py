"""Names each change with its class of harm, and each value with where it is heading."""

from sizewright.api.steps import Harm, Step
from sizewright.api.values import REPLICAS, differing
from sizewright.domain.advice import Advice, Case
from sizewright.guards.vouching import harms


def steps(case: Case, advice: Advice, goal: Advice | None) -> tuple[Step, ...]:
    found, later = harms(case, advice.plan), differing(advice.plan.values, goal.plan.values) if goal else {}
    if case.workload.autoscaler:
        later.pop(REPLICAS, None)
    return tuple(
        Step(value=key, harm=found.get(key, Harm.NONE), heading=key.text(later[key]) if key in later else None)
        for key in {**found, **later}
    )
