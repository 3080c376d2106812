"""The guards, in the order in which they act."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from sizewright.domain.advice import Case, ContainerAdvice, Containers, Origin
from sizewright.guards.dead_band import hold_requests
from sizewright.guards.limits import keep_limits
from sizewright.guards.namespace import fit_namespace
from sizewright.guards.specification import round_to_specification

Guard = Callable[[Case, Containers], Containers]


def each(step: Callable[[Case, ContainerAdvice], ContainerAdvice]) -> Guard:
    return lambda case, containers: tuple(step(case, one) for one in containers)


def guarded(case: Case, containers: Containers, *, keeps_present: bool = False) -> Containers:
    """With `keeps_present`, the dead band also holds a request that is already set."""

    def through(*dead_band: Guard) -> Containers:
        guards = (each(round_to_specification), *dead_band, each(keep_limits), fit_namespace)
        return reduce(lambda result, guard: guard(case, result), guards, containers)

    held = through(each(partial(hold_requests, or_present=keeps_present)))
    if any(sizing.origin is Origin.DEAD_BAND for one in held for sizing in one.sizings.values()):
        return tuple(map(_with_rules_of, held, through()))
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
