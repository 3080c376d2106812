"""Sets each limit as its key asks, and keeps it from falling where the history cannot vouch for that."""

import math
from dataclasses import replace

from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, HOUR, MAX_AMOUNT, MEMORY, NOISE, format_usage, round_up, to_usage
from sizewright.config.values import KEEP, LimitPolicy
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.pods import Container, Role, has_pod_level_resources, qos_class
from sizewright.domain.policies import quotas_on
from sizewright.domain.served_vpa import limit_ratio
from sizewright.usage.profile import Profile

# A five-minute average hides the bursts within it.
_OVER_CPU_PEAK = 2
_LARGEST_CPU_CUT = 0.5
# A start of a few CPU-seconds leaves no mark in the history, and would take minutes under less.
LEAST_CPU_LIMIT = 100


def floor_limits(case: Case, profile: Profile, plan: Plan) -> Plan:
    """Finds the least limit of each, and raises the requests that must equal theirs."""
    shape, requests = case.workload.shape, plan.open(REQUEST)
    policies = (_policy(case, plan, key) for key in requests)
    is_guaranteed = bool(requests) and qos_class(shape) == "Guaranteed" and not has_pod_level_resources(shape)
    stays_guaranteed = is_guaranteed and all(policy == KEEP or policy.ratio == 1 for policy in policies)
    for key in (key for key in requests if not _why_not_added(case, plan, key)):
        if ratio := limit_ratio(case.workload, plan.container(key), key.resource):
            plan = _cover_proportional_limit(case, profile, plan, key, ratio)
        elif stays_guaranteed or _policy(case, plan, key) != KEEP:
            plan = _floor_limit(case, profile, plan, key, stays_guaranteed=stays_guaranteed)
    return plan


def _policy(case: Case, plan: Plan, key: Key) -> LimitPolicy:
    """The few samples of an init container cannot vouch for a limit."""
    return KEEP if plan.container(key).role is Role.INIT else case.keys(key).limit


def _floor_limit(case: Case, profile: Profile, plan: Plan, key: Key, *, stays_guaranteed: bool) -> Plan:
    request, limit, policy = plan[key], plan[key.limit], _policy(case, plan, key)
    floor, why = _least_limit(case, profile, plan, key, policy)
    is_tied = stays_guaranteed or policy.ratio == 1
    # A request is raised to its limit for what usage needs, and not for a limit that merely stays.
    is_needed = key.resource == MEMORY and not plan.container(key).sized_by_limit and request.figures.week_ahead is None
    if floor == (limit.present or 0) and not (stays_guaranteed or is_needed):
        is_tied = is_tied and floor <= max(request.value, request.present or 0)
    if why and floor > request.value * (policy.ratio or 1) and not policy.removes:
        follows = ", and so is its request" if is_tied else ""
        message = f"{why}, so its {key.resource} limit is kept at {key.text(floor)} or more{follows}"
        plan = plan.saying(key, Reason.LIMIT_KEPT, message)
    limit = limit.with_floor(floor)
    if is_tied:
        request = replace(request, is_tied=True).at_least(limit.floor, f"its {key.resource} limit")
    return plan.setting({key: request, key.limit: limit})


def _cover_proportional_limit(case: Case, profile: Profile, plan: Plan, key: Key, ratio: float) -> Plan:
    """A VPA takes the limit down with the request, so the request must stay high enough for the least limit."""
    limit = plan[key.limit].with_floor(_least_limit(case, profile, plan, key, KEEP)[0])
    least = round_up(key.resource, to_usage(key.resource, limit.floor) / ratio)
    if least > plan[key].value:
        message = (
            f"needs a {key.resource} limit of {key.text(limit.floor)}, and its VPA moves the limit with the "
            "request, so the request stays high enough for that; controlledValues: RequestsOnly would allow less"
        )
        plan = plan.saying(key, Reason.LIMIT_KEPT, message)
    request = replace(plan[key], is_tied=ratio == 1).at_least(least, f"its {key.resource} limit")
    return plan.setting({key: request, key.limit: limit})


def _least_limit(case: Case, profile: Profile, plan: Plan, key: Key, policy: LimitPolicy) -> tuple[int, str]:
    """With the reason, where no other note gives it."""
    container, figures, present = plan.container(key), plan[key].figures, plan[key.limit].present or 0
    if not case.is_guarded:
        return 0, ""
    # For type Combined the figures are of another count, and the pods that did run count too.
    peak = max(figures.peak or 0, profile.of(key.resource, key.container).peak)
    if key.resource == MEMORY and container.sized_by_limit and present:
        return present, f"sizes its heap from its limit ({container.sized_by_limit})"
    if figures.week_ahead is not None and present:
        return present, ""
    if key.resource == MEMORY:
        return min(present or MAX_AMOUNT, round_up(MEMORY, peak * (1 + case.keys(key).margin))), ""
    if policy != KEEP:
        return min(present or MAX_AMOUNT, round_up(CPU, figures.start_up_peak or 0)), "needs that much to start"
    by_peak = round_up(CPU, _OVER_CPU_PEAK * peak)
    by_step = max(math.ceil(present * _LARGEST_CPU_CUT), min(present, LEAST_CPU_LIMIT))
    # A limit that is our own last cut falls again only once a pod has been seen to start.
    starts = [one.start for one in profile.history.of(CPU, key.container).values()]
    if case.stored(key) == present and max(starts, default=0) <= min(starts, default=0) + HOUR:
        by_step = present
    if by_peak >= by_step:
        return min(present, by_peak), f"has peaked at {format_usage(CPU, peak)}, with bursts above that"
    return by_step, "may need more to start than the history shows, and a CPU limit falls by at most half at a time"


def _why_not_added(case: Case, plan: Plan, key: Key) -> str | None:
    container, figures = plan.container(key), plan[key.request].figures
    if not case.is_guarded or key.resource in container.limits or not _policy(case, plan, key).ratio:
        return None
    if key.resource == MEMORY and container.sized_by_limit:
        return f"its heap would then follow that limit ({container.sized_by_limit})"
    return "its usage is rising" if figures.week_ahead is not None and not figures.is_trend_established else None


def set_limit(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    limit, request, container, resource = plan[key], plan[key.request], plan.container(key), key.resource
    policy, name, wanted = _policy(case, plan, key), f"{case.keys(key).prefix}-limit", limit.present or 0
    if resource in case.workload.set_by_vpa(key.container):
        # A VPA can scale a limit, and neither add nor remove one.
        ratio = limit_ratio(case.workload, container, resource)
        wanted = int(request.value * ratio + NOISE) if ratio else wanted and max(wanted, request.value)
        return plan.setting({key: replace(limit, value=wanted)})
    if why := _why_not_added(case, plan, key):
        return plan.saying(key, Reason.LIMIT_KEPT, f"gets no {resource} limit although {name} asks for one: {why}")
    if policy.removes:
        if not (why := _why_not_removed(case, container, resource)):
            return plan.setting({key: replace(limit, value=0, is_removed=True)})
        plan = plan.saying(key, Reason.LIMIT_KEPT, f"keeps its {resource} limit although {name} is none: {why}")
    if request.is_tied:
        wanted = request.value
    elif policy.ratio:
        wanted = round_up(resource, to_usage(resource, request.value) * policy.ratio)
    return plan.setting({key: replace(limit, value=max(wanted, request.value, limit.floor))}) if wanted else plan


def _why_not_removed(case: Case, container: Container, resource: str) -> str | None:
    policies = case.policies
    if resource in policies.container_defaults.limits:
        return "a LimitRange would put its default in its place"
    if any(resource in rule.max or resource in rule.max_ratio for rule in policies.limit_rules):
        return "a LimitRange demands one"
    if any(f"limits.{resource}" in quota.hard for quota in quotas_on(case.workload, case.workload.shape, policies)):
        return "a ResourceQuota demands one"
    if resource == MEMORY and case.is_guarded and container.sized_by_limit and MEMORY in container.limits:
        return f"its heap would then follow the size of the node ({container.sized_by_limit})"
    return None
