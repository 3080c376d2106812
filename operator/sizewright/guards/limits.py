"""Keeps limits in step with the proposed requests."""

from dataclasses import replace

from sizewright.domain.advice import Case, ContainerAdvice


def keep_limits(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    """A limit stays where it is unless it must rise, and none is added."""
    sizings = dict(advice.sizings)
    for resource, sizing in advice.sizings.items():
        if present := advice.present.limits.get(resource):
            sizings[resource] = replace(sizing, limit=max(present, sizing.request, sizing.least_limit))
    return replace(advice, sizings=sizings)
