"""Pools of nodes, and how their autoscaler treats them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sizewright.api.bill import Scaler
from sizewright.config.keys import CommonKeys
from sizewright.domain.cluster import CONTROL_PLANE, Node
from sizewright.domain.constraints import Selector

_KARPENTER = "karpenter.sh/nodepool"
_GROUPS = "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool", "cloud.google.com/gke-nodepool"


class NodePool(NamedTuple):
    """One of Karpenter's."""

    requirements: Selector = ()
    # It removes nodes that are empty, and nodes whose pods fit elsewhere.
    removes_empty: bool = True
    consolidates: bool = True


class Pool(NamedTuple):
    name: str
    scaler: Scaler


@dataclass(frozen=True)
class Pools:
    keys: CommonKeys
    node_pools: Mapping[str, NodePool] = field(default_factory=dict)
    # cluster-autoscaler or Karpenter has been seen.
    is_autoscaled: bool = False

    def of(self, node: Node) -> Pool:
        labels = node.labels
        if labels.get("eks.amazonaws.com/compute-type") == "fargate":
            return Pool("fargate", Scaler.FARGATE)
        if node.name.startswith("gk3-") and node.is_billed_by_pod:
            return Pool("autopilot", Scaler.AUTOPILOT)
        name = next(filter(None, map(labels.get, (self.keys.pool_label or "", _KARPENTER, *_GROUPS))), None)
        if _KARPENTER in labels:
            return Pool(name or "", Scaler.KARPENTER)
        if name is None and CONTROL_PLANE in labels:
            return Pool("control-plane", Scaler.NONE)
        is_scaled = (
            (bool(name) or self.is_autoscaled) if self.keys.nodes_on_demand is None else self.keys.nodes_on_demand
        )
        return Pool(name or "default", Scaler.CLUSTER_AUTOSCALER if is_scaled else Scaler.NONE)

    @property
    def stated_keys(self) -> dict[str, str]:
        keys = self.keys
        texts = {
            "nodes_on_demand": str(keys.nodes_on_demand).lower(),
            "pool_label": keys.pool_label or "",
            "pool_minimums": ",".join(f"{name}={count}" for name, count in keys.pool_minimums or ()),
            "scale_down_threshold": str(keys.scale_down_threshold),
        }
        return {name.replace("_", "-"): text for name, text in texts.items() if name in keys.model_fields_set}

    def node_pool(self, node: Node) -> NodePool | None:
        """None where it could not be read."""
        return self.node_pools.get(node.labels.get(_KARPENTER, ""))

    def minimum(self, pool: Pool) -> int:
        """Where none is known, a group keeps a node, and Karpenter need not."""
        return dict(self.keys.pool_minimums or ()).get(pool.name, int(pool.scaler is not Scaler.KARPENTER))
