"""Rounds requests up to one of the listed sizes."""

from dataclasses import replace

from sizewright.base.units import CPU, MEMORY
from sizewright.config.keys import ResourceKeys
from sizewright.domain.advice import Case, ContainerAdvice, Sizing


def round_to_specification(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    keys = case.config.resource
    if not keys.specification:
        return advice
    if fitted := fit_specification(dict(advice.sizings), keys):
        return replace(advice, sizings=fitted)
    return advice.noting(
        "NoSpecificationFits", "needs more than any size in specification-config, so it is not rounded"
    )


def fit_specification(sizings: dict[str, Sizing], keys: ResourceKeys) -> dict[str, Sizing] | None:
    """The smallest listed size that covers the requests, or None if none does."""
    for cpu, memory in keys.specification_config:
        size = {CPU: cpu, MEMORY: memory}
        if all(sizing.request <= size[resource] for resource, sizing in sizings.items()):
            return {resource: sizing.needing(size[resource], "specification") for resource, sizing in sizings.items()}
    return None
