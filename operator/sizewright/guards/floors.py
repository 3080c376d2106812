"""Keeps a request from falling under what is used now, or will be in a week, and from falling too far at once."""

from dataclasses import replace

from sizewright.base.units import format_amount, format_usage, round_up, to_usage
from sizewright.domain.advice import Case, Cause, ContainerAdvice, Origin

# A floor within noise of the formula is not worth a note.
_NOTABLE = 1.1


def cover_last_hour(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    for resource, sizing in advice.sizings.items():
        if not case.is_guarded or (steady := sizing.evidence.last_hour) is None:
            continue
        wanted = case.config.of(advice.present.name).of(resource).covering(resource, steady)
        # An hour is reason enough not to cut, and too little to add a margin on.
        floor = max(round_up(resource, steady), min(wanted, advice.present.request(resource) or 0))
        raised = sizing.with_request(max(floor, sizing.request), Cause("the last hour", Origin.GUARD))
        least = max(sizing.least_request, round_up(resource, steady))
        advice = advice.with_sizing(resource, replace(raised, least_request=least))
        if round_up(resource, steady) > sizing.request or floor > sizing.request * _NOTABLE:
            advice = advice.noting(
                "RecentUsage",
                f"has used {format_usage(resource, steady)} of {resource} steadily in the last hour, so its request is "
                f"{format_amount(resource, floor)} and not the {format_amount(resource, sizing.request)} that the "
                "whole history gives",
            )
    return advice


def cover_week_ahead(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    for resource, sizing in advice.sizings.items():
        if not case.is_guarded or (ahead := sizing.evidence.week_ahead) is None:
            continue
        keys = case.config.of(advice.present.name).of(resource)
        # Part of the margin is there for growth, which the projection already holds.
        floor = keys._replace(margin=keys.margin / 2).covering(resource, ahead)
        effect = "it needs a request for that"
        if not sizing.is_trend_established:
            floor = min(floor, advice.present.request(resource) or 0)
            effect = "it has not risen for long enough to raise the request, which is not cut below that"
        raised = sizing.with_request(max(floor, sizing.request), Cause("the week ahead", Origin.GUARD))
        if sizing.is_trend_established:
            raised = replace(raised, uncapped=max(raised.uncapped, floor))
        raised = replace(raised, least_request=max(sizing.least_request, min(floor, round_up(resource, ahead))))
        advice = advice.with_sizing(resource, raised).noting(
            "Rising",
            f"uses more and more {resource}, and at this rate needs {format_usage(resource, ahead)} in a week; "
            f"{effect}, and no limit is lowered",
        )
    return advice


def limit_step(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    step = case.config.common.max_step
    for resource, sizing in advice.sizings.items():
        if step is not None and (present := advice.present.request(resource)):
            floor = min(present, round_up(resource, to_usage(resource, present) * (1 - step)))
            advice = advice.with_sizing(resource, sizing.at_least(floor, Cause("max-step", Origin.GUARD)))
    return advice
