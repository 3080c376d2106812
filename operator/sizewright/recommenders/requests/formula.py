"""Sizes one container's requests from its usage."""

from sizewright.api.evidence import UsageEvidence
from sizewright.base.units import CPU, MEMORY, round_up, to_usage
from sizewright.config.keys import ResourceKeys
from sizewright.domain.advice import Sizing
from sizewright.domain.history import PodSeries, percentile, pooled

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
