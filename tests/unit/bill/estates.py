"""Small clusters and their advice, for bills that can be worked out by hand."""

import numpy as np

from sizewright.api.analytics import AnalyticsType
from sizewright.api.values import REQUEST, Key
from sizewright.assess.bill.estate import Estate
from sizewright.assess.bill.resizings import POINTS, Resizing, Sizing, Stage
from sizewright.assess.bill.statement import Statement
from sizewright.base.units import parse_amount
from sizewright.config.layers import resolve_config
from sizewright.config.prices import parse_prices
from sizewright.domain.cluster import INSTANCE_TYPE, Snapshot
from sizewright.domain.pods import ObjectKey
from sizewright.domain.pools import Pools
from sizewright.domain.prices import NodePrices
from sizewright.kube.parse_node_pools import parse_node_pool
from sizewright.kube.parse_nodes import PodReducer, parse_node
from tests.unit.assess.scheduling_objects import node, pod

NOW = 1_800_000_000
GROUP, KARPENTER = {"eks.amazonaws.com/nodegroup": "general"}, {"karpenter.sh/nodepool": "general"}
# A node of 8 cores and 32Gi costs 730 a month.
TYPES = {"big": {"onDemand": 1, "spot": 0.3}}


def nodes(count, labels, prefix="n", **more):
    return [node(f"{prefix}{index}", labels={INSTANCE_TYPE: "big", **labels}, **more) for index in range(count)]


def pods(app, on, each, cpu, memory="1Gi", **more):
    """So many on each of these nodes."""
    names = [one["metadata"]["name"] for one in on for _ in range(each)]
    return [pod(f"{app}-{index}", name, cpu, memory=memory, **more) for index, name in enumerate(names)]


def advice(app, *, namespace="shop", counts=(None, None), safe=True, peaks=None, labels=None, **requests):
    values = {Key(REQUEST, name, "app"): parse_amount(name, str(text)) for name, text in requests.items()}
    today, after = Sizing({}, counts[0]), Sizing(values, counts[1])
    stages = {Stage.TIDIED: today, Stage.PROPOSED: after if safe else today, Stage.WAITING: after}
    used = {("app", name): np.zeros(POINTS) for name in ("cpu", "memory")}
    used |= {("app", name): np.resize(np.array(own, float), POINTS) for name, own in (peaks or {}).items()}
    return {(namespace, ObjectKey("StatefulSet", app)): Resizing(labels or {}, stages, used, (0.1, 0.5))}


def estate(all_nodes, all_pods, *, types=TYPES, keys=None, node_pool=None, volumes=None, file=None, **rest):
    snapshot = Snapshot([*map(parse_node, all_nodes)], [*filter(None, map(PodReducer(), all_pods))], **rest)
    listed = parse_prices({"instanceTypes": types, **(file or {})}, "prices") if types else None
    node_pools = dict([parse_node_pool({"metadata": {"name": "general"}, "spec": node_pool or {}})])
    pools = Pools(resolve_config(AnalyticsType.RESOURCE, [keys or {}]).common, node_pools)
    return Estate(snapshot, pools, NodePrices.listed(listed, "file") if listed else NodePrices(), NOW, volumes or {})


def bill(all_nodes, all_pods, resizings=None, *, group_by="namespace", budget=0.001, **rest):
    return Statement(estate(all_nodes, all_pods, **rest), resizings or {}, budget, group_by, None).bill()


def counts(found, name="general"):
    [pool] = [one for one in found.pools if one.name == name]
    return pool.present.nodes, pool.tidied.nodes, pool.proposed.nodes
