"""The guards, in the order in which they act. Every value that is proposed has been through them."""

from collections.abc import Callable
from dataclasses import replace

from sizewright.api.values import COUNTS, LIMIT, MAX_REPLICAS, MIN_REPLICAS, REPLICAS, REQUEST, TARGET, Key
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.guards import (
    bounds,
    counts,
    dead_band,
    floors,
    incidents,
    left_alone,
    limits,
    namespace,
    setbacks,
    vouching,
)
from sizewright.usage.profile import Profile

# It changes only the decisions that are open, and may read the others.
Guard = Callable[[Case, Profile, Plan], Plan]

_COUNTS = tuple(key.field for key in COUNTS)
_LEAST_COUNTS = REPLICAS.field, MIN_REPLICAS.field


def each(guard: Callable[[Case, Profile, Plan, Key], Plan], *fields: str) -> Guard:
    """From a guard of one value, one of all the values with these fields."""

    def on_each(case: Case, profile: Profile, plan: Plan) -> Plan:
        for key in plan.open(*fields):
            plan = guard(case, profile, plan, key)
        return plan

    return on_each


def optional(guard: Guard) -> Guard:
    """One that `guards: false` turns off."""
    return lambda case, profile, plan: guard(case, profile, plan) if case.is_guarded else plan


GUARDS: tuple[Guard, ...] = (
    optional(each(floors.cover_last_hour, REQUEST)),
    optional(each(floors.cover_week_ahead, REQUEST)),
    optional(each(incidents.keep_count, *_LEAST_COUNTS)),
    each(counts.allow_disruptions, *_LEAST_COUNTS),
    each(vouching.stay_vouched, REQUEST),
    each(vouching.stay_vouched, TARGET),
    each(vouching.stay_vouched, *_COUNTS),
    each(counts.stay_above_idle, MIN_REPLICAS.field),
    optional(each(counts.serve_the_load, REPLICAS.field)),
    optional(each(counts.leave_room_for_other_metrics, MAX_REPLICAS.field)),
    setbacks.cover_setbacks,
    limits.floor_limits,
    each(bounds.cover_vpa_minimum, REQUEST),
    bounds.round_to_specification,
    each(bounds.cap_request, REQUEST),
    each(dead_band.hold, REQUEST, TARGET, *_COUNTS),
    each(limits.set_limit, LIMIT),
    setbacks.lift_failed_limits,
    each(left_alone.leave_alone, REQUEST),
    optional(incidents.keep_resources),
    namespace.fit_namespace,
)


def guarded(case: Case, profile: Profile, plan: Plan) -> Plan:
    """The engine ends with this. A recommender calls it where its next value rests on one that is settled."""
    if all(one.is_settled for one in plan.decisions.values()):
        return plan
    for guard in GUARDS:
        plan = guard(case, profile.actual, plan)
    return plan.setting(
        {key: replace(one, is_settled=True) for key, one in plan.decisions.items() if not one.is_settled}
    )
