"""Reduces LimitRanges, quotas, disruption budgets and VPAs."""

import math
from collections.abc import Callable

from sizewright.api.objects import MANAGED_LABEL, Json
from sizewright.api.selectors import Match
from sizewright.base.units import SIZED, parse_amount, parse_amounts, parse_quantity
from sizewright.domain.pods import ObjectKey
from sizewright.domain.policies import Budget, LimitRule, Quota
from sizewright.domain.vpa import FED_BY, RECOMMENDER_NAME, USUAL_MIN_REPLICAS, Vpa, VpaPolicy
from sizewright.kube.parse_constraints import parse_label_selector


def parse_budget(raw: Json) -> Budget:
    spec = raw.get("spec") or {}
    selector = parse_label_selector(spec.get("selector"))
    return Budget(raw["metadata"]["name"], selector, spec.get("minAvailable"), spec.get("maxUnavailable"))


def parse_vpa(raw: Json) -> Vpa:
    spec = raw.get("spec") or {}
    target = spec.get("targetRef") or {}
    recommended = ((raw.get("status") or {}).get("recommendation") or {}).get("containerRecommendations") or ()
    policies = (spec.get("resourcePolicy") or {}).get("containerPolicies") or ()
    update, conditions = spec.get("updatePolicy") or {}, (raw.get("status") or {}).get("conditions") or ()
    return Vpa(
        name=raw["metadata"]["name"],
        target=ObjectKey(target.get("kind", ""), target.get("name", "")),
        is_active=update.get("updateMode") != "Off",
        is_ours=MANAGED_LABEL in (raw["metadata"].get("labels") or {}),
        is_served=[one.get("name") for one in spec.get("recommenders") or ()] == [RECOMMENDER_NAME],
        recommended={one.get("containerName", ""): _vpa_amounts(one.get("target")) for one in recommended},
        policies={one.get("containerName", "*"): _parse_vpa_policy(one) for one in policies},
        generation=raw["metadata"].get("generation", 0),
        fed_by=next(
            (one.get("message") for one in conditions if (one.get("type"), one.get("status")) == (FED_BY, "True")), None
        ),
        least_updated=math.inf
        if update.get("updateMode") == "Initial"
        else update.get("minReplicas") or USUAL_MIN_REPLICAS,
    )


def _parse_vpa_policy(raw: Json) -> VpaPolicy:
    return VpaPolicy(
        resources=() if raw.get("mode") == "Off" else tuple(raw.get("controlledResources", SIZED)),
        min_allowed=_vpa_amounts(raw.get("minAllowed")),
        max_allowed=_vpa_amounts(raw.get("maxAllowed")),
        scales_limits=raw.get("controlledValues") != "RequestsOnly",
    )


def _vpa_amounts(quantities: Json | None) -> dict[str, int]:
    """Its CRD lets negative values through, and one such VPA must not fail the list."""
    try:
        return parse_amounts(quantities)
    except ValueError:
        return {}


def parse_limit_range(raw: Json) -> list[LimitRule]:
    return [
        LimitRule(
            source=raw["metadata"]["name"],
            is_for_pod=item["type"] == "Pod",
            min=parse_amounts(item.get("min")),
            max=parse_amounts(item.get("max")),
            max_ratio={
                name: parse_quantity(str(ratio)) for name, ratio in (item.get("maxLimitRequestRatio") or {}).items()
            },
            default_limits=parse_amounts(item.get("default")),
            default_requests=parse_amounts(item.get("defaultRequest")),
        )
        for item in raw["spec"].get("limits") or ()
        if item["type"] in ("Pod", "Container")
    ]


def parse_quota(raw: Json) -> Quota:
    spec = raw.get("spec") or {}
    expressions = (spec.get("scopeSelector") or {}).get("matchExpressions") or ()
    scopes = (
        *(Match(scope, "Exists") for scope in spec.get("scopes") or ()),
        *(Match(one["scopeName"], one["operator"], tuple(one.get("values") or ())) for one in expressions),
    )
    used = _quota_amounts((raw.get("status") or {}).get("used"), max)
    return Quota(raw["metadata"]["name"], _quota_amounts(spec.get("hard"), min), used, scopes)


def _quota_amounts(quantities: Json | None, choose: Callable[[int, int], int]) -> dict[str, int]:
    """Under one name for each thing that is counted: `cpu` is `requests.cpu`."""
    amounts: dict[str, int] = {}
    for name, text in (quantities or {}).items():
        key = f"requests.{name}" if name in (*SIZED, "ephemeral-storage") else name
        amount = parse_amount(key.partition(".")[2], str(text))
        amounts[key] = choose(amounts.get(key, amount), amount)
    return amounts
