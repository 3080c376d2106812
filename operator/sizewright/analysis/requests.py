"""Sizes one container's requests from its usage."""

from dataclasses import replace

from sizewright.analysis.percentiles import percentile
from sizewright.model.advice import Sizing
from sizewright.model.evidence import UsageEvidence
from sizewright.model.history import PodSeries, pooled
from sizewright.model.keys import ResourceKeys
from sizewright.model.quantities import CPU, MEMORY, round_up, to_usage

_KEY_PREFIX = {CPU: "cpu", MEMORY: "mem"}


def size_resource(resource: str, pods: PodSeries, keys: ResourceKeys) -> Sizing:
    prefix = _KEY_PREFIX[resource]
    share, margin, utilization, bucket, least = (
        getattr(keys, f"{prefix}_{key}")
        for key in (
            "request_percentile",
            "request_margin_fraction",
            "target_utilization",
            "histogram_bucket_size",
            "min",
        )
    )
    values = pooled(pods.values())
    usage = percentile(values, share, to_usage(resource, bucket) if bucket else None)
    peak = float(values.max())

    def request_for(level: float) -> int:
        return max(int(least), round_up(resource, level * (1 + margin) / utilization))

    request = request_for(usage)
    rule = f"{prefix}-min" if request == least else f"{prefix}-request-percentile"
    return Sizing(
        request=request,
        uncapped=request,
        lower=min(request, request_for(percentile(values, 0.5))),
        upper=max(request, request_for(peak)),
        least_limit=round_up(resource, peak) if resource == MEMORY else 0,
        evidence=UsageEvidence(
            percentile=share, at_percentile=usage, margin=margin, mean=float(values.mean()), peak=peak, rule=rule
        ),
    )


def fit_specification(sizings: dict[str, Sizing], keys: ResourceKeys) -> dict[str, Sizing] | None:
    """The smallest listed size that covers the requests, or None if none does."""
    for cpu, memory in keys.specification_config:
        size = {CPU: cpu, MEMORY: memory}
        if all(sizing.request <= size[resource] for resource, sizing in sizings.items()):
            return {
                resource: replace(sizing.with_request(size[resource], "specification"), uncapped=size[resource])
                for resource, sizing in sizings.items()
            }
    return None
