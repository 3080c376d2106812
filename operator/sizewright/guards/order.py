"""The guards, in the order in which they act."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from sizewright.domain.advice import Case, ContainerAdvice, Containers, Origin
from sizewright.guards.bounds import cap_requests, round_to_specification
from sizewright.guards.dead_band import hold_requests
from sizewright.guards.floors import cover_last_hour, cover_week_ahead, limit_step
from sizewright.guards.incidents import hold_in_incident
from sizewright.guards.limits import floor_limits, set_limits
from sizewright.guards.namespace import fit_namespace
from sizewright.guards.setbacks import cover_setbacks, lift_failed_limits

Guard = Callable[[Case, Containers], Containers]


def each(step: Callable[[Case, ContainerAdvice], ContainerAdvice]) -> Guard:
    return lambda case, containers: tuple(step(case, one) for one in containers)


def guarded(case: Case, containers: Containers, *, keeps_present: bool = False) -> Containers:
    """With `keeps_present`, the dead band also holds a request that is already set."""

    def through(*dead_band: Guard) -> Containers:
        guards = (
            each(cover_last_hour),
            each(cover_week_ahead),
            each(limit_step),
            each(cover_setbacks),
            floor_limits,
            each(round_to_specification),
            each(cap_requests),
            *dead_band,
            each(set_limits),
            each(lift_failed_limits),
            each(hold_in_incident),
            fit_namespace,
        )
        return reduce(lambda result, guard: guard(case, result), guards, containers)

    held = through(each(partial(hold_requests, or_present=keeps_present)))
    if any(sizing.origin is Origin.DEAD_BAND for one in held for sizing in one.sizings.values()):
        held = tuple(map(_with_rules_of, held, through()))
    return held


def _with_rules_of(held: ContainerAdvice, unheld: ContainerAdvice) -> ContainerAdvice:
    """A held value already meets the rule that set it, and would otherwise no longer name that rule."""
    for resource, sizing in held.sizings.items():
        cold = unheld.sizings[resource]
        if cold.bound_by and (cold.request, cold.limit) == (sizing.request, sizing.limit):
            held = held.with_sizing(
                resource, replace(sizing, bound_by=cold.bound_by, origin=cold.origin, evidence=cold.evidence)
            )
    return held
