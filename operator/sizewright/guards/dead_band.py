"""Holds stored numbers where they are, so that noise changes neither a Recommendation nor Git."""

import math
from dataclasses import replace

from sizewright.base.units import ceil, round_up
from sizewright.domain.advice import Case, Cause, ContainerAdvice, Origin

DEAD_BAND = Cause("dead-band", Origin.DEAD_BAND)
# Too little is worse than too much, so the band is narrower on that side.
_RISE_SHARE = 1 / 3


def holds(stored: int | None, needed: float, band: float) -> bool:
    """Whether the stored number is what a slightly different need would give."""
    return stored is not None and ceil(needed / (1 + band * _RISE_SHARE)) <= stored <= ceil(needed * (1 + band))


def hold_requests(case: Case, advice: ContainerAdvice, *, or_present: bool = False) -> ContainerAdvice:
    """With `or_present`, a request that is already set counts as stored, so applied advice stays without any record."""
    band = case.config.common.dead_band
    for resource, sizing in advice.sizings.items():
        stored = case.memory.of(resource, advice.present.name)
        # The band may eat into the margin, never into what was measured.
        measured = min(sizing.request, round_up(resource, sizing.evidence.at_percentile or 0))
        least = sizing.request if sizing.is_urgent else max(measured, sizing.least_request)
        most = case.config.of(advice.present.name).of(resource).most or math.inf
        candidates = (stored.value if stored else None, advice.present.request(resource) if or_present else None)
        kept = next(
            (one for one in candidates if band and one and least <= one <= most and holds(one, sizing.request, band)),
            None,
        )
        if kept:
            held = sizing.with_request(kept, DEAD_BAND)
            if stored and kept == stored.value and not sizing.is_urgent:
                held = replace(held, lower=stored.lower_bound or held.lower, upper=stored.upper_bound or held.upper)
            advice = advice.with_sizing(resource, held)
    return advice
