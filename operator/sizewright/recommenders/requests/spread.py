"""Sizes containers for another number of pods than the history had."""

from dataclasses import replace

from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, format_usage
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.recommenders.requests.containers import size_containers
from sizewright.usage.memory_load import Growth, find_growth, with_growth
from sizewright.usage.patterns import SKEW_FACTOR
from sizewright.usage.profile import Profile

# Growth within noise is not worth a note.
_NOTABLE_GROWTH = 1.05


def memory_growth(case: Case, spread: Profile) -> dict[str, Growth]:
    is_spread = case.is_guarded and spread is not spread.actual
    return find_growth(spread.actual.history, spread.history) if is_spread else {}


def size_spread(case: Case, spread: Profile, growth: dict[str, Growth]) -> tuple[Plan, Profile]:
    """With the usage that it was sized for."""
    grown = spread.changed_to(with_growth(spread.history, growth)) if growth else spread
    plan = size_containers(case, grown)
    for key in (Key(REQUEST, MEMORY, name) for name in growth):
        before, after = (one.of(MEMORY, key.container).peak for one in (spread, grown))
        if key in plan and after > before * _NOTABLE_GROWTH:
            message = (
                f"takes {format_usage(MEMORY, growth[key.container].bytes_a_core)} more memory for each core of load, "
                f"so with fewer pods it is sized for a peak of {format_usage(MEMORY, after)}, not "
                f"{format_usage(MEMORY, before)}"
            )
            plan = plan.saying(key, Reason.MEMORY_FOLLOWS_LOAD, message)
    return plan, grown


def unshared(case: Case, profile: Profile) -> Plan:
    """The CPU that more pods would not lighten: they take nothing from a leader, and throttling hides the demand."""

    def may_be(name: str) -> bool:
        medians = profile.of(CPU, name).medians.values()
        # The margin is for the bursts that are set apart before a skew is sought.
        return max(medians, default=0) > 0.75 * SKEW_FACTOR * min(medians, default=0)

    if not any(CPU in one.limits or may_be(one.name) for one in case.workload.shape.running):
        return Plan()
    plan = size_containers(case, profile)
    own = [key for key, one in plan.requests().items() if key.resource == CPU and (one.figures.skew or one.is_urgent)]
    notes = tuple(pair for pair in plan.tagged_notes if Key(REQUEST, CPU, pair[0]) in own)
    return Plan({each: plan[each] for key in own for each in (key, key.limit)}, tagged_notes=notes)


def unless_unshared(plan: Plan, own: Plan) -> Plan:
    """Each unshared container has the greater of its two CPU requests, and what was said of the pods that ran."""
    greater = [key for key, one in own.requests().items() if one.value >= plan[key].value]
    names = {key.container for key in own.decisions}
    others = (
        pair for pair in plan.tagged_notes if pair[0] not in names or pair[1].reason == Reason.MEMORY_FOLLOWS_LOAD
    )
    plan = replace(plan, tagged_notes=(*own.tagged_notes, *others))
    return plan.setting({each: own[each] for key in greater for each in (key, key.limit)})
