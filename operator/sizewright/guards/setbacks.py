"""Keeps advice from repeating a cut that did harm, or that someone took back."""

from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.values import COUNTS, LIMIT, REQUEST, TARGET, Key, Percent, Value
from sizewright.base.errors import Reason
from sizewright.base.units import ceil, floor, format_time, round_up, to_usage
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.usage.profile import Profile

# A value just above the one that failed would fail too.
_CLEAR_OF_FAILED = 1.2
_RULE = "an earlier cut that failed"


def cover_setbacks(case: Case, _: Profile, plan: Plan) -> Plan:
    for failed, bound, why in _bounds(case):
        # A fixed count that was too low is too low for minReplicas as well, and that for maxReplicas.
        for key in COUNTS[COUNTS.index(failed) :] if failed in COUNTS else [failed]:
            if key in plan.open(key.field):
                plan = _cover(plan, key, bound, why)
    return plan


def _cover(plan: Plan, key: Key, bound: Value, why: str) -> Plan:
    one, least = plan[key], bound or 0
    if key.is_of_container and least > (one.present or 0):
        plan = plan.setting({key.request: replace(plan[key.request], undoes_cut=True)})
    if key.field == LIMIT:
        return plan.setting({key: one.with_floor(least)}).noting(Reason.SETBACK, why, key.container)
    if key.field == TARGET:
        is_comparable = bound and isinstance(bound, Percent) == isinstance(one.value, Percent)
        covered = one.at_most(least, _RULE) if is_comparable else one
    else:
        covered = plan[key].at_least(least, _RULE)
    if covered.value == one.value:
        return plan if key.field == REQUEST else plan.setting({key: covered})
    container = key.container if key.is_of_container else ""
    return plan.setting({key: replace(covered, lower=least)}).noting(Reason.SETBACK, why, container)


def lift_failed_limits(case: Case, _: Profile, plan: Plan) -> Plan:
    """Where what worked was no limit at all."""
    for key, bound, _why in _bounds(case):
        if bound is None and key in plan.open(LIMIT):
            request = replace(plan[key.request], is_tied=False, undoes_cut=True)
            plan = plan.setting({key.request: request, key: replace(plan[key], value=0, is_removed=True)})
    return plan


def _bounds(case: Case) -> Iterator[tuple[Key, Value, str]]:
    """Each value with the least that it may be (the most, for a target), and the reason in words."""
    for one in (case.memory.follow_up.setbacks if case.memory.follow_up else None) or ():
        key, worked = one.value, one.worked_value
        if one.reverted_at is None:
            yield key, worked, f"{key} regressed at {one.failed}, so the advice is {one.worked} or safer"
        elif case.now < (end := one.reverted_at.timestamp() + case.config.common.cool_down):
            yield key, worked, f"{key} was put back to {one.worked}, and is not cut before {format_time(end)}"
        elif failed := one.failed_value:
            bound = worked if key.is_cut(clear := _clear_of(key, failed), worked) else clear
            yield key, bound, f"{key} failed at {one.failed}, so it is not cut beyond {key.text(bound)}"


def _clear_of(key: Key, failed: int) -> int:
    amount = max(1, floor(failed / _CLEAR_OF_FAILED)) if key.field == TARGET else ceil(failed * _CLEAR_OF_FAILED)
    if isinstance(failed, Percent):
        return Percent(amount)
    return round_up(key.resource, to_usage(key.resource, amount)) if key.resource else amount
