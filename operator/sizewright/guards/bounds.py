"""The sizes that the user allows: those of a specification, and a largest request."""

from dataclasses import replace

from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, format_amount
from sizewright.config.keys import ResourceKeys
from sizewright.domain.advice import Case, Cause, ContainerAdvice, Origin, Sizing

NO_SPECIFICATION_FITS = "NoSpecificationFits"


def round_to_specification(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    keys = case.config.of(advice.present.name)
    if not keys.specification:
        return advice
    if fitted := fit_specification(dict(advice.sizings), keys):
        return replace(advice, sizings=fitted)
    return advice.noting(
        NO_SPECIFICATION_FITS, "needs more than any size in specification-config, so it is not rounded"
    )


def fit_specification(sizings: dict[str, Sizing], keys: ResourceKeys) -> dict[str, Sizing] | None:
    """The smallest listed size that covers the requests, or None if none does."""
    for cpu, memory in keys.specification_config:
        size = {CPU: cpu, MEMORY: memory}
        if all(sizing.request <= size[resource] for resource, sizing in sizings.items()):
            return {resource: sizing.needing(size[resource], "specification") for resource, sizing in sizings.items()}
    return None


def cap_requests(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    for resource, sizing in advice.sizings.items():
        keys = case.config.of(advice.present.name).of(resource)
        if keys.most is None or sizing.request <= keys.most:
            continue
        capped = sizing.with_request(keys.most, Cause(f"{keys.prefix}-max", Origin.GUARD))
        # A limit does not follow a request under its own floor.
        is_tied = sizing.is_tied and sizing.least_limit <= keys.most
        capped = replace(capped, upper=keys.most, least_request=min(sizing.least_request, keys.most), is_tied=is_tied)
        advice = advice.with_sizing(resource, capped).noting(
            Reason.CAP_UNDER_NEED,
            f"needs {format_amount(resource, sizing.request)} of {resource} (set by {sizing.evidence.rule}), and "
            f"{keys.prefix}-max is {format_amount(resource, keys.most)}",
            objects=True,
        )
    return advice
