"""Sizes one container's request from its usage."""

from dataclasses import replace

from sizewright.api.values import Key
from sizewright.base.units import RESOURCES, round_up, to_usage
from sizewright.config.keys import SizingKeys
from sizewright.domain.advice import Case
from sizewright.domain.decision import Decision, Figures, Plan
from sizewright.usage.samples import Usage


def size_request(usage: Usage, keys: SizingKeys) -> Decision:
    level = usage.percentile(keys.percentile, to_usage(usage.resource, keys.bucket) if keys.bucket else None)
    request, lower, upper = (
        max(keys.least, keys.covering(usage.resource, one)) for one in (level, usage.percentile(0.5), usage.peak)
    )
    return Decision(
        present=None,
        value=request,
        rule=f"{keys.prefix}-min" if request == keys.least else f"{keys.prefix}-request-percentile",
        need=request,
        floor=keys.least,
        lower=min(request, lower),
        upper=max(request, upper),
        figures=Figures(keys.percentile, keys.margin, level, usage.mean_up_to(usage.peak), usage.peak),
    )


def with_outlook(request: Decision, usage: Usage) -> Decision:
    return request.with_figures(
        last_hour=usage.last_hour,
        week_ahead=usage.week_ahead(request.figures.percentile),
        is_trend_established=bool(usage.rise and usage.rise.is_established),
    )


def proposing(case: Case, plan: Plan, key: Key, request: Decision) -> Plan:
    """Adds a request, and with it the limit, which stays until a guard sets it."""
    container, resource = plan.container(key), key.resource
    limit, peak = container.limits.get(resource), request.figures.peak or 0
    request = replace(request, present=container.request(resource), incumbents=(case.stored(key),))
    floor = round_up(resource, peak) if RESOURCES[resource].shortage_kills else 0
    return plan.setting({key: request, key.limit: Decision(limit, limit or 0, floor=floor)})
