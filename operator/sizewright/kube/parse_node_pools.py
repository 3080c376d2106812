"""Reduces Karpenter's NodePools."""

from sizewright.api.objects import Json
from sizewright.domain.pools import NodePool
from sizewright.kube.client import Resource
from sizewright.kube.parse_constraints import parse_label_selector

NODE_POOLS = Resource("karpenter.sh/v1", "nodepools")


def parse_node_pool(raw: Json) -> tuple[str, NodePool]:
    spec = raw.get("spec") or {}
    disruption = spec.get("disruption") or {}

    def may(reason: str) -> bool:
        # A budget with a schedule only delays it.
        forbidding = (one for one in disruption.get("budgets") or () if str(one.get("nodes")) in ("0", "0%"))
        is_forbidden = any(reason in (one.get("reasons") or [reason]) for one in forbidding if not one.get("schedule"))
        return not (is_forbidden or "replicas" in spec or disruption.get("consolidateAfter") == "Never")

    requirements = ((spec.get("template") or {}).get("spec") or {}).get("requirements")
    return raw["metadata"]["name"], NodePool(
        parse_label_selector({"matchExpressions": requirements}) or (),
        may("Empty"),
        may("Underutilized") and disruption.get("consolidationPolicy") != "WhenEmpty",
    )
