"""Sizes one container's request from its usage."""

from sizewright.api.evidence import UsageEvidence
from sizewright.base.units import MEMORY, round_up, to_usage
from sizewright.config.keys import ResourceKeys
from sizewright.domain.advice import Sizing
from sizewright.domain.history import PodSeries, percentile, pooled


def size_resource(resource: str, pods: PodSeries, keys: ResourceKeys) -> Sizing:
    own, values = keys.of(resource), pooled(pods.values())
    usage = percentile(values, own.percentile, to_usage(resource, own.bucket) if own.bucket else None)
    peak = float(values.max())
    request, lower, upper = (
        max(own.least, own.covering(resource, level)) for level in (usage, percentile(values, 0.5), peak)
    )
    rule = f"{own.prefix}-min" if request == own.least else f"{own.prefix}-request-percentile"
    return Sizing(
        request=request,
        uncapped=request,
        lower=min(request, lower),
        upper=max(request, upper),
        least_request=own.least,
        least_limit=round_up(resource, peak) if resource == MEMORY else 0,
        evidence=UsageEvidence(
            percentile=own.percentile,
            at_percentile=usage,
            margin=own.margin,
            mean=float(values.mean()),
            peak=peak,
            rule=rule,
        ),
    )
