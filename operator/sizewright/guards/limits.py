"""Sets each limit as its key asks, and keeps it from falling where the history cannot vouch for that."""

import math
from dataclasses import replace
from functools import partial, reduce

from sizewright.base.units import CPU, HOUR, MAX_AMOUNT, MEMORY, NOISE, format_amount, format_usage, round_up, to_usage
from sizewright.config.keys import SizingKeys
from sizewright.config.values import KEEP
from sizewright.domain.advice import Case, Cause, ContainerAdvice, Containers, Origin
from sizewright.domain.history import between, peak_of
from sizewright.domain.pods import Container, has_pod_level_resources, qos_class
from sizewright.domain.policies import quotas_on
from sizewright.domain.served_vpa import limit_ratio

# A five-minute average hides the bursts within it.
_OVER_CPU_PEAK = 2
_LARGEST_CPU_CUT = 0.5
# A start of a few CPU-seconds leaves no mark in the history, and would take minutes under less.
LEAST_CPU_LIMIT = 100


def floor_limits(case: Case, containers: Containers) -> Containers:
    """Finds the least limit of each, and raises the requests that must equal theirs."""
    shape = case.workload.shape
    policies = [case.config.of(one.present.name).of(resource).limit for one in containers for resource in one.sizings]
    is_guaranteed = qos_class(shape) == "Guaranteed" and not has_pod_level_resources(shape)
    stays_guaranteed = is_guaranteed and all(policy == KEEP or policy.ratio == 1 for policy in policies)
    return tuple(reduce(partial(_floor_limit, case, stays_guaranteed), one.sizings, one) for one in containers)


def _floor_limit(case: Case, stays_guaranteed: bool, advice: ContainerAdvice, resource: str) -> ContainerAdvice:
    container, sizing = advice.present, advice.sizings[resource]
    keys, present = case.config.of(container.name).of(resource), container.limits.get(resource, 0)
    if _why_not_added(case, advice, resource):
        return advice
    is_tied = stays_guaranteed or keys.limit.ratio == 1
    floor, why = 0, ""
    if ratio := limit_ratio(case.workload, container, resource):
        return _cover_proportional_limit(case, advice, resource, ratio)
    if case.is_guarded and (is_tied or keys.limit != KEEP):
        floor, why = _guarded_floor(case, advice, resource, keys)
    # A request is raised to its limit for what usage needs, and not for a limit that merely stays.
    is_needed = resource == MEMORY and not container.sized_by_limit and sizing.evidence.week_ahead is None
    if floor == present and not (stays_guaranteed or is_needed):
        is_tied = is_tied and floor <= max(sizing.request, container.request(resource) or 0)
    sizing = replace(sizing, least_limit=max(sizing.least_limit, floor), is_tied=is_tied)
    if is_tied:
        sizing = sizing.at_least(sizing.least_limit, Cause(f"its {resource} limit", Origin.GUARD))
    if why and floor > advice.sizings[resource].request * (keys.limit.ratio or 1) and not keys.limit.removes:
        follows = ", and so is its request" if is_tied else ""
        advice = advice.noting(
            "LimitKept", f"{why}, so its {resource} limit is kept at {format_amount(resource, floor)} or more{follows}"
        )
    return advice.with_sizing(resource, sizing)


def _cover_proportional_limit(case: Case, advice: ContainerAdvice, resource: str, ratio: float) -> ContainerAdvice:
    """A VPA takes the limit down with the request, so the request must stay high enough for the least limit."""
    keys, sizing = case.config.of(advice.present.name).of(resource)._replace(limit=KEEP), advice.sizings[resource]
    least = max(sizing.least_limit, _guarded_floor(case, advice, resource, keys)[0] if case.is_guarded else 0)
    request = round_up(resource, to_usage(resource, least) / ratio)
    if request > sizing.request:
        advice = advice.noting(
            "LimitKept",
            f"needs a {resource} limit of {format_amount(resource, least)}, and its VPA moves the limit with the "
            "request, so the request stays high enough for that; controlledValues: RequestsOnly would allow less",
        )
    sizing = replace(sizing, least_limit=least, is_tied=ratio == 1)
    return advice.with_sizing(resource, sizing.at_least(request, Cause(f"its {resource} limit", Origin.GUARD)))


def _guarded_floor(case: Case, advice: ContainerAdvice, resource: str, keys: SizingKeys) -> tuple[int, str]:
    """With the reason, where no other note gives it."""
    container, evidence = advice.present, advice.sizings[resource].evidence
    present = container.limits.get(resource, 0)
    # For type Combined the evidence is of another count, and the pods that did run count too.
    peak = max(
        evidence.peak or 0,
        peak_of(between(case.history.of(resource, container.name), case.now - keys.window + 1, math.inf)),
    )
    if resource == MEMORY and container.sized_by_limit and present:
        return present, f"sizes its heap from its limit ({container.sized_by_limit})"
    if evidence.week_ahead is not None and present:
        return present, ""
    if resource == MEMORY:
        return min(present or MAX_AMOUNT, round_up(MEMORY, peak * (1 + keys.margin))), ""
    if keys.limit != KEEP:
        return min(present or MAX_AMOUNT, round_up(CPU, evidence.start_up_peak or 0)), "needs that much to start"
    by_peak, by_step = (
        round_up(CPU, _OVER_CPU_PEAK * peak),
        max(math.ceil(present * _LARGEST_CPU_CUT), min(present, LEAST_CPU_LIMIT)),
    )
    # A limit that is our own last cut falls again only once a pod has been seen to start.
    if (
        (held := case.memory.of(CPU, container.name))
        and held.value == present
        and not _has_started(case, container.name)
    ):
        by_step = present
    if by_peak >= by_step:
        return min(present, by_peak), f"has peaked at {format_usage(CPU, peak)}, with bursts above that"
    return by_step, "may need more to start than the history shows, and a CPU limit falls by at most half at a time"


def _has_started(case: Case, name: str) -> bool:
    starts = [one.start for one in case.history.of(CPU, name).values()]
    return max(starts, default=0) > min(starts, default=0) + HOUR


def _why_not_added(case: Case, advice: ContainerAdvice, resource: str) -> str | None:
    container, sizing = advice.present, advice.sizings[resource]
    if (
        not case.is_guarded
        or resource in container.limits
        or not case.config.of(container.name).of(resource).limit.ratio
    ):
        return None
    if resource == MEMORY and container.sized_by_limit:
        return f"its heap would then follow that limit ({container.sized_by_limit})"
    return "its usage is rising" if sizing.evidence.week_ahead is not None and not sizing.is_trend_established else None


def set_limits(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    for resource, sizing in advice.sizings.items():
        keys, present = case.config.of(advice.present.name).of(resource), advice.present.limits.get(resource)
        if resource in case.workload.set_by_vpa(advice.present.name):
            # A VPA can scale a limit, and neither add nor remove one.
            ratio = limit_ratio(case.workload, advice.present, resource)
            limit = int(sizing.request * ratio + NOISE) if ratio else present and max(present, sizing.request)
            advice = advice.with_sizing(resource, replace(sizing, limit=limit))
            continue
        if why := _why_not_added(case, advice, resource):
            advice = advice.noting(
                "LimitKept", f"gets no {resource} limit although {keys.prefix}-limit asks for one: {why}"
            )
            continue
        if keys.limit.removes:
            if not (why := _why_not_removed(case, advice.present, resource)):
                advice = advice.with_sizing(resource, replace(sizing, removes_limit=True))
                continue
            advice = advice.noting(
                "LimitKept", f"keeps its {resource} limit although {keys.prefix}-limit is none: {why}"
            )
        wanted = present
        if sizing.is_tied:
            wanted = sizing.request
        elif keys.limit.ratio:
            wanted = round_up(resource, to_usage(resource, sizing.request) * keys.limit.ratio)
        limit = max(wanted, sizing.request, sizing.least_limit) if wanted else None
        advice = advice.with_sizing(resource, replace(sizing, limit=limit))
    return advice


def _why_not_removed(case: Case, container: Container, resource: str) -> str | None:
    if resource in case.policies.container_defaults.limits:
        return "a LimitRange would put its default in its place"
    policies = case.policies
    by_rule = any(resource in rule.max or resource in rule.max_ratio for rule in policies.limit_rules)
    if by_rule or any(
        f"limits.{resource}" in quota.hard for quota in quotas_on(case.workload, case.workload.shape, policies)
    ):
        return f"a {'LimitRange' if by_rule else 'ResourceQuota'} demands one"
    if resource == MEMORY and case.is_guarded and container.sized_by_limit and MEMORY in container.limits:
        return f"its heap would then follow the size of the node ({container.sized_by_limit})"
    return None
