"""Sets each limit as its key asks, as far as there is evidence for that."""

from dataclasses import replace

from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import MEMORY, NOISE, round_up, to_usage
from sizewright.config.values import KEEP, LimitPolicy
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.meshes import LINKERD
from sizewright.domain.pods import Container, Role, has_pod_level_resources, qos_class
from sizewright.domain.policies import quotas_on
from sizewright.domain.served_vpa import limit_ratio
from sizewright.guards.vouching import bounds, noting, strictest
from sizewright.usage.profile import Profile


def floor_limits(case: Case, profile: Profile, plan: Plan) -> Plan:
    """Finds the least limit of each that follows its request, and raises the requests that must keep up."""
    shape, requests = case.workload.shape, plan.open(REQUEST)
    policies = {key: _policy(case, plan, key) for key in requests}
    stays_guaranteed = (
        bool(requests)
        and not case.config.common.qos
        and qos_class(shape) == "Guaranteed"
        and not has_pod_level_resources(shape)
        and all(policy == KEEP or policy.ratio == 1 for policy in policies.values())
    )
    for key, policy in policies.items():
        if by_vpa := limit_ratio(case.workload, plan.container(key), key.resource):
            plan = _floor_limit(case, profile, plan, key, by_vpa, is_bound=True)
        elif key.resource == MEMORY and case.workload.ties_memory and plan[key.limit].present:
            plan = _floor_limit(case, profile, plan, key, 1, is_bound=True)
        elif case.is_goal and key.resource == MEMORY and policy == KEEP:
            # It is heading for what `qos: may-change` would give.
            continue
        elif ratio := 1 if stays_guaranteed else policy.ratio:
            plan = _floor_limit(case, profile, plan, key, ratio, is_bound=stays_guaranteed)
    return plan


def _policy(case: Case, plan: Plan, key: Key) -> LimitPolicy:
    """The few samples of an init container cannot vouch for a limit."""
    return KEEP if plan.container(key).role is Role.INIT else case.keys(key).limit


def _floor_limit(case: Case, profile: Profile, plan: Plan, key: Key, ratio: float, *, is_bound: bool) -> Plan:
    """A request that is not bound to its limit rises for what usage needs, and not for a limit that merely stays."""
    request, limit, found = plan[key], plan[key.limit], list(bounds(case, profile, plan, key.limit))
    bound = strictest(key.limit, found)
    if bound and (bound.value is None or bound.value > max(request.value * ratio, limit.floor)):
        plan = noting(plan, key, bound)
    if bound and bound.value is None:
        return plan.setting({key.limit: replace(limit, is_withheld=True)})
    need = max([limit.floor, *(int(one.value or 0) for one in found if one.is_need)])
    limit = limit.with_floor(int(bound.value or 0) if bound else 0)
    least = limit.floor if ratio == 1 else round_up(key.resource, to_usage(key.resource, limit.floor) / ratio)
    is_equal_today = ratio == 1 and request.present is not None and request.present == limit.present
    if is_bound or is_equal_today:
        # A limit that stays needs no more than today's request, which may not be a round one.
        least = min(least, request.present or least) if limit.floor <= (limit.present or 0) else least
        request = replace(request, is_tied=ratio == 1).at_least(least, f"its {key.resource} limit")
    elif ratio == 1:
        request = request.at_least(need, f"its {key.resource} limit")
        request = replace(request, is_tied=request.value >= least).with_floor(min(least, request.value))
    return plan.setting({key: request, key.limit: limit})


def set_limit(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    limit, request, container, resource = plan[key], plan[key.request], plan.container(key), key.resource
    policy, name, wanted = _policy(case, plan, key), f"{case.keys(key).prefix}-limit", limit.present or 0
    if resource in case.workload.set_by_vpa(key.container):
        # A VPA can scale a limit, and neither add nor remove one.
        ratio = limit_ratio(case.workload, container, resource)
        wanted = int(request.value * ratio + NOISE) if ratio else wanted and max(wanted, request.value)
        return plan.setting(
            {key: replace(limit, value=limit.present or 0 if request.value == request.present else wanted)}
        )
    if limit.is_withheld:
        return plan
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
    policies, workload = case.policies, case.workload
    if container.name == LINKERD and workload.is_proxy(LINKERD):
        return "Linkerd would put its default in its place"
    if resource == MEMORY and workload.ties_memory:
        return "one setting gives it both its request and its limit"
    if resource in policies.container_defaults.limits:
        return "a LimitRange would put its default in its place"
    if any(resource in rule.max or resource in rule.max_ratio for rule in policies.limit_rules):
        return "a LimitRange demands one"
    if any(f"limits.{resource}" in quota.hard for quota in quotas_on(case.workload, case.workload.shape, policies)):
        return "a ResourceQuota demands one"
    if resource == MEMORY and case.is_guarded and container.sized_by_limit and MEMORY in container.limits:
        return f"its heap would then follow the size of the node ({container.sized_by_limit})"
    return None
