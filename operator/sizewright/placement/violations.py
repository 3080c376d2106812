"""The checks that admission and validation make on one pod."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from sizewright.model.pods import PodShape
from sizewright.model.policies import LimitRule, Policies
from sizewright.model.quantities import CPU, SIZED, Amounts, format_amount
from sizewright.model.reasons import Reason
from sizewright.model.workload import Workload
from sizewright.placement.footprint import pod_limits, pod_requests
from sizewright.placement.qos import has_pod_level_resources
from sizewright.placement.quota import quotas_on


class Violation(NamedTuple):
    reason: Reason
    message: str


def violations(workload: Workload, shape: PodShape, policies: Policies) -> Iterator[Violation]:
    without_overhead = replace(shape, overhead={})
    for rule in policies.limit_rules:
        subjects = [(f"container {one.name}", one.effective_requests, one.limits) for one in shape.containers]
        if rule.is_for_pod:
            subjects = [("the pod", pod_requests(without_overhead), pod_limits(without_overhead))]
        for subject, requests, limits in subjects:
            for fault in _faults(rule, requests, limits):
                yield Violation(Reason.LIMIT_RANGE, f"LimitRange {rule.source} {fault} for {subject}")
    for one in shape.containers:
        for resource, limit in one.limits.items():
            if one.requests.get(resource, 0) > limit:
                message = f"the {resource} request of container {one.name} is above the default limit that it gets"
                yield Violation(Reason.LIMIT_RANGE, message)
    if has_pod_level_resources(shape):
        yield from _pod_level(shape)
        return
    for quota in quotas_on(workload, shape, policies):
        for one in shape.containers:
            stated = {f"requests.{r}" for r in one.effective_requests} | {f"limits.{r}" for r in one.limits}
            for key in (f"{field}.{resource}" for field in ("requests", "limits") for resource in SIZED):
                if key in quota.hard and key not in stated:
                    yield Violation(
                        Reason.QUOTA_NEEDS_VALUES, f"ResourceQuota {quota.name} needs {key} on container {one.name}"
                    )


def exceeds_ratio(resource: str, request: int, limit: int, ratio: Fraction) -> bool:
    """In the API server's floating-point arithmetic, which refuses some exact ratios."""
    scale = 1 if resource == CPU else 1000
    return float(limit * scale) / float(request * scale) * 1000 > ratio * 1000


def _faults(rule: LimitRule, requests: Amounts, limits: Amounts) -> Iterator[str]:
    def has(resource: str) -> str:
        values = (("request", requests.get(resource)), ("limit", limits.get(resource)))
        return " and ".join(
            f"{name} {'none' if value is None else format_amount(resource, value)}" for name, value in values
        )

    for resource, least in rule.min.items():
        if resource not in requests or min(requests[resource], limits.get(resource, least)) < least:
            yield f"has a {resource} min of {format_amount(resource, least)}, which refuses {has(resource)}"
    for resource, most in rule.max.items():
        if resource not in limits or max(limits[resource], requests.get(resource, 0)) > most:
            yield f"has a {resource} max of {format_amount(resource, most)}, which refuses {has(resource)}"
    for resource, ratio in rule.max_ratio.items():
        request, limit = requests.get(resource), limits.get(resource)
        if not request or not limit or exceeds_ratio(resource, request, limit, ratio):
            yield f"has a {resource} maxLimitRequestRatio of {float(ratio):g}, which refuses {has(resource)}"


def _pod_level(shape: PodShape) -> Iterator[Violation]:
    together = pod_requests(PodShape(shape.containers))
    for resource in SIZED:
        cap = shape.pod_requests.get(resource, shape.pod_limits.get(resource))
        if cap is not None and together.get(resource, 0) > cap:
            yield Violation(
                Reason.POD_LEVEL_RESOURCES,
                f"the containers request {format_amount(resource, together[resource])} of {resource}; raise the pod's "
                f"spec.resources from {format_amount(resource, cap)}",
            )
        for one in shape.containers:
            if resource in shape.pod_limits and one.limits.get(resource, 0) > shape.pod_limits[resource]:
                message = (
                    f"the {resource} limit of container {one.name} is above the pod's; raise spec.resources.limits"
                )
                yield Violation(Reason.POD_LEVEL_RESOURCES, message)
