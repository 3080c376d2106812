"""Holds stored numbers where they are, so that noise changes neither a Recommendation nor Git."""

from dataclasses import replace

from sizewright.analysis.case import Case
from sizewright.model.advice import ContainerAdvice
from sizewright.model.proposal import Proposal
from sizewright.model.quantities import ceil, parse_amounts, round_up

RULE = "dead-band"
# Too little is worse than too much, so the band is narrower on that side.
_RISE_SHARE = 1 / 3


def stored_proposal(case: Case) -> Proposal:
    """Empty after a change of keys, which should take effect at once."""
    evidence = case.previous.evidence
    same_keys = evidence is not None and evidence.config_hash == case.config.digest
    return (case.previous.proposal if same_keys else None) or Proposal()


def holds(stored: int | None, needed: float, band: float) -> bool:
    """Whether the stored number is what a slightly different need would give."""
    return stored is not None and ceil(needed / (1 + band * _RISE_SHARE)) <= stored <= ceil(needed * (1 + band))


def hold_requests(case: Case, advice: ContainerAdvice, *, or_present: bool = False) -> ContainerAdvice:
    """With `or_present`, a request that is already set counts as stored, so applied advice stays without any record."""
    band, proposals = case.config.common.dead_band, stored_proposal(case).containers or ()
    stored = next((one for one in proposals if one.container_name == advice.present.name), None)
    targets, lower, upper = map(
        parse_amounts, (stored.target, stored.lower_bound, stored.upper_bound) if stored else [{}] * 3
    )
    for resource, sizing in advice.sizings.items():
        # The band may eat into the margin, never into what was measured.
        measured = min(sizing.request, round_up(resource, sizing.evidence.at_percentile or 0))
        least = sizing.request if sizing.is_urgent else measured
        candidates = (targets.get(resource), advice.present.request(resource) if or_present else None)
        kept = next(
            (one for one in candidates if band and one and one >= least and holds(one, sizing.request, band)), None
        )
        if kept:
            held = sizing.with_request(kept, RULE)
            if kept == targets.get(resource) and not sizing.is_urgent:
                held = replace(held, lower=lower.get(resource, held.lower), upper=upper.get(resource, held.upper))
            advice = advice.with_sizing(resource, held)
    return advice
