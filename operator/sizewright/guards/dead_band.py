"""Holds numbers where they are, so that noise changes neither a Recommendation nor Git."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from sizewright.api.values import Key
from sizewright.base.units import ceil, round_up
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.usage.profile import Profile

T = TypeVar("T")

DEAD_BAND = "dead-band"
# Too little is worse than too much, so the band is narrower on that side.
_RISE_SHARE = 1 / 3


def kept(case: Case, incumbents: Iterable[T | None], is_as_good: Callable[[T], object]) -> T | None:
    """The first of what is stored or in force that will do. Nothing else keeps an old number."""
    return next((one for one in incumbents if one and is_as_good(one)), None) if case.config.common.dead_band else None


def hold(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    """A number stays if a slightly different need would have given it."""
    one, band = plan[key], case.config.common.dead_band
    # The band may eat into the margin, never into what was measured.
    measured = min(one.value, round_up(key.resource, one.figures.at_percentile or 0))
    least = one.value if one.is_urgent else max(measured, one.floor)
    # One pod more is a large step, so a count is compared with its need before that was rounded.
    need = one.value if key.is_of_container else one.need or 0
    low, high = max(least, ceil(need / (1 + band * _RISE_SHARE))), min(one.ceiling, ceil(need * (1 + band)))
    if (number := kept(case, one.incumbents, lambda number: low <= number <= high)) is None:
        return plan
    held = replace(one.moved(number, DEAD_BAND), unheld=one.value) if number != one.value else one
    if (stored := case.held(key)) and stored.value == number and not one.is_urgent:
        held = replace(held, lower=stored.lower_bound or held.lower, upper=stored.upper_bound or held.upper)
    return plan.setting({key: held})
