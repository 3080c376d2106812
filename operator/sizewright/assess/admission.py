"""The Admissible condition, for the proposals of one namespace."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.values import COUNTS
from sizewright.assess.quota import QuotaDemand, overruns
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, SIZED, Amounts, format_amount
from sizewright.domain.advice import Advice
from sizewright.domain.pods import PodShape, has_pod_level_resources, pod_limits, pod_requests
from sizewright.domain.policies import LimitRule, Policies, blocking, exceeds_ratio, quotas_on
from sizewright.domain.workload import Workload


class Violation(NamedTuple):
    reason: Reason
    message: str


def admissibility(proposals: Sequence[tuple[Workload, Advice]], policies: Policies) -> list[Finding]:
    claims = [_claim(workload, advice) for workload, advice in proposals]
    over_quota = defaultdict(list)
    for index, message in overruns(claims, policies):
        over_quota[index].append(Violation(Reason.QUOTA_EXCEEDED, message))
    return [
        _finding(
            [*violations(workload, claim.shape, policies), *over_quota[index], *_conflicts(workload, advice, policies)],
            advice,
            policies,
        )
        for index, ((workload, advice), claim) in enumerate(zip(proposals, claims, strict=True))
    ]


def _claim(workload: Workload, advice: Advice) -> QuotaDemand:
    counts = [(advice.replicas, "replicas")] if advice.replicas and not workload.autoscaler else []
    if autoscaler := advice.autoscaler or workload.autoscaler:
        counts.append((autoscaler.max_replicas, "maxReplicas"))
    present = max(1, len(workload.active_pods)) if workload.replicas is None else workload.replicas
    return QuotaDemand(workload, advice.shape, *max(counts, default=(present, "as now")))


def _conflicts(workload: Workload, advice: Advice, policies: Policies) -> Iterator[Violation]:
    if advice.sizes_count:
        for budget in blocking(workload, policies):
            message = f"PodDisruptionBudget {budget.name} allows no disruption at any count, so drains hang; loosen it"
            yield Violation(Reason.DISRUPTION_BUDGET, message)
    for vpa in policies.vpas.get(workload.key, ()):
        if vpa.is_active and vpa != workload.vpa:
            controlled = {resource for one in workload.shape.running for resource in vpa.policy(one.name).resources}
            if both := controlled & advice.autoscaled_resources(workload):
                cause = (
                    f"an HPA would fight it over {' and '.join(sorted(both))}; take that out of its controlledResources"
                )
            elif any(key.resource in vpa.policy(key.container).resources for key in advice.plan.requests()):
                cause = "it would overwrite these requests; set its updateMode to Off"
            elif CPU in controlled:
                cause = "it changes the request that the count rests on; set its updateMode to Off"
            else:
                continue
            yield Violation(Reason.VPA_CONFLICT, f"VerticalPodAutoscaler {vpa.name} is active, and {cause}")


def _finding(faults: Sequence[Violation], advice: Advice, policies: Policies) -> Finding:
    if faults:
        messages = "; ".join(dict.fromkeys(fault.message for fault in faults))
        return Finding(ConditionType.ADMISSIBLE, False, faults[0].reason, messages)
    adjustments = list(_adjustments(advice))
    if policies.unreadable:
        cause = f"cannot read {', '.join(policies.unreadable)}: {next(iter(policies.unreadable.values()))}"
        return Finding(ConditionType.ADMISSIBLE, None, Reason.FORBIDDEN, "; ".join([cause, *adjustments]))
    if adjustments:
        return Finding(ConditionType.ADMISSIBLE, True, Reason.ADJUSTED, "; ".join(adjustments))
    return Finding(ConditionType.ADMISSIBLE, True, Reason.ADMISSIBLE, "The namespace admits the proposal as it is")


def _adjustments(advice: Advice) -> Iterator[str]:
    plan = advice.plan
    for key, one in plan.requests().items():
        if one.bound_by:
            limit = f" and limit {key.text(plan[key.limit].value)}" if plan[key.limit].value else ""
            yield (
                f"{one.bound_by} gives container {key.container} the {key.resource} request {key.text(one.value)}"
                f"{limit}, where usage asks for {key.text(int(one.need or 0))}"
            )
    for key in (key for key in COUNTS if key in plan and plan[key].bound_by == plan[key].rule != ""):
        yield f"{plan[key].bound_by} raises {key}, so that a pod can be evicted"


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
