"""Lists the LimitRanges, quotas, disruption budgets and VPAs of namespaces."""

from collections.abc import Callable, Collection
from typing import TypeVar

from sizewright.kube.client import KubeClient, KubeError, Resource
from sizewright.kube.discovery import Discovery
from sizewright.kube.surroundings import list_in
from sizewright.model.api import MANAGED_LABEL, Json
from sizewright.model.pods import ObjectKey
from sizewright.model.policies import Budget, LimitRule, Policies, Quota, Vpa, VpaPolicy
from sizewright.model.quantities import SIZED, parse_amount, parse_amounts, parse_quantity
from sizewright.model.selectors import LabelSelector, Requirement

T = TypeVar("T")

LIMIT_RANGES = Resource("v1", "limitranges")
QUOTAS = Resource("v1", "resourcequotas")
BUDGETS = Resource("policy/v1", "poddisruptionbudgets")
VPAS = Resource("autoscaling.k8s.io/v1", "verticalpodautoscalers")
PRIORITY_CLASSES = Resource("scheduling.k8s.io/v1", "priorityclasses")


def read_policies(client: KubeClient, discovery: Discovery, namespaces: Collection[str]) -> dict[str, Policies]:
    """A kind that may not be listed is noted, and the advice still comes."""
    found = {namespace: Policies() for namespace in namespaces}

    def permitted(resource: Resource, read: Callable[[], list[T]]) -> list[T]:
        try:
            return read()
        except KubeError as error:
            if error.status != 403:
                raise
            for policies in found.values():
                policies.unreadable[resource.plural] = str(error)
            return []

    def listed(resource: Resource, parse: Callable[[Json], T]) -> list[tuple[str, T]]:
        return permitted(resource, lambda: list_in(client, resource, namespaces, parse))

    for namespace, rules in listed(LIMIT_RANGES, _parse_limit_range):
        found[namespace].limit_rules += rules
    for namespace, quota in listed(QUOTAS, _parse_quota):
        found[namespace].quotas.append(quota)
    for namespace, budget in listed(BUDGETS, parse_budget):
        found[namespace].budgets.append(budget)
    for namespace, vpa in listed(VPAS, parse_vpa) if namespaces and discovery.serves(VPAS) else ():
        found[namespace].vpas.append(vpa)
    if any(scope.key == "PriorityClass" for one in found.values() for quota in one.quotas for scope in quota.scopes):
        classes = permitted(PRIORITY_CLASSES, lambda: client.list(PRIORITY_CLASSES.path(), lambda raw: raw))
        default = min(
            ((raw["value"], raw["metadata"]["name"]) for raw in classes if raw.get("globalDefault")), default=(0, "")
        )
        for policies in found.values():
            policies.default_priority_class = default[1]
    return found


def parse_budget(raw: Json) -> Budget:
    spec = raw.get("spec") or {}
    selector = LabelSelector.model_validate(spec["selector"]) if "selector" in spec else None
    return Budget(raw["metadata"]["name"], selector, spec.get("minAvailable"), spec.get("maxUnavailable"))


def parse_vpa(raw: Json) -> Vpa:
    spec = raw.get("spec") or {}
    target = spec.get("targetRef") or {}
    recommended = ((raw.get("status") or {}).get("recommendation") or {}).get("containerRecommendations") or ()
    policies = (spec.get("resourcePolicy") or {}).get("containerPolicies") or ()
    return Vpa(
        name=raw["metadata"]["name"],
        target=ObjectKey(target.get("kind", ""), target.get("name", "")),
        is_active=(spec.get("updatePolicy") or {}).get("updateMode") != "Off",
        is_ours=MANAGED_LABEL in (raw["metadata"].get("labels") or {}),
        recommended={one.get("containerName", ""): _vpa_amounts(one.get("target")) for one in recommended},
        policies={one.get("containerName", "*"): _parse_vpa_policy(one) for one in policies},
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


def _parse_limit_range(raw: Json) -> list[LimitRule]:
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


def _parse_quota(raw: Json) -> Quota:
    spec = raw.get("spec") or {}
    expressions = (spec.get("scopeSelector") or {}).get("matchExpressions") or ()
    scopes = (
        *(Requirement(key=scope, operator="Exists") for scope in spec.get("scopes") or ()),
        *(Requirement(key=one["scopeName"], operator=one["operator"], values=one.get("values")) for one in expressions),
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
