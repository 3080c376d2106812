"""A small fleet that shows the range of outcomes."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from localcluster import objects
from localcluster.cluster import Cluster
from localcluster.fleet import deploy
from localcluster.series import Array, GiB, MiB, Signal, daily_cycle
from localcluster.stores import Store


@dataclass(frozen=True)
class Member:
    namespace: str
    name: str
    story: str
    replicas: int
    requests: tuple[str, str]
    cpu_cores: Signal
    memory_bytes: Signal
    tier: str = "web"
    days: float = 14
    team: str = "shop"


FLEET = (
    Member("default", "storefront", "a daily cycle", 12, ("1", "1Gi"), daily_cycle(0.12, 0.6), 700 * MiB),
    Member("default", "search", "a flat load", 4, ("1", "2Gi"), 0.5, 1.5 * GiB),
    Member(
        "default", "catalog", "over-provisioned", 6, ("2", "4Gi"), daily_cycle(0.05, 0.12), 400 * MiB, team="content"
    ),
    Member("default", "checkout", "under-provisioned", 3, ("250m", "256Mi"), daily_cycle(0.3, 0.7), 450 * MiB),
    Member("default", "reviews", "no metrics", 2, ("500m", "512Mi"), 0, 0, days=0),
    Member("default", "nginx-deployment", "idle", 3, ("100m", "128Mi"), 0.001, 12 * MiB, tier="edge"),
    Member(
        "default", "mailer", "its advice is merged", 3, ("1", "2Gi"), 0.1, 300 * MiB, tier="backend", team="accounts"
    ),
    Member(
        "default",
        "sessions",
        "its advice is merged, and does harm",
        2,
        ("1", "4Gi"),
        0.2,
        GiB,
        tier="backend",
        team="accounts",
    ),
    Member("billing", "invoices", "six hours old", 2, ("500m", "1Gi"), 0.2, 300 * MiB, days=0.25, team="billing"),
)
MERGED = ("mailer", "sessions")
NODES = tuple(f"node-{number}" for number in range(1, 7))
# Made-up types at made-up prices.
PRICES = {"currency": "USD", "instanceTypes": {"general-8": {"onDemand": 0.4}, "gpu-8": {"onDemand": 1.5}}}
_TYPE = "node.kubernetes.io/instance-type"
_NODE_SIZE = {"cpu": "8", "memory": "32Gi", "pods": "110"}


def load(cluster: Cluster, store: Store) -> None:
    cluster.create_all(objects.namespace(name) for name in {member.namespace for member in FLEET} - {"default"})
    for name in NODES:
        add_node(cluster, name, {"karpenter.sh/nodepool": "general", _TYPE: "general-8"})
    add_node(cluster, "gpu-1", {"eks.amazonaws.com/nodegroup": "gpu", _TYPE: "gpu-8"}, {"nvidia.com/gpu": "1"}, "gpu")
    for member in FLEET:
        deploy(
            cluster,
            store,
            member.namespace,
            member.name,
            replicas=member.replicas,
            containers=[objects.container("app", *member.requests)],
            labels={"tier": member.tier, "team": member.team},
            cpu=_noisy(member.cpu_cores, 0.05, member.name),
            memory=_noisy(member.memory_bytes, 0.01, member.name),
            days=member.days,
            rollouts=2,
            owner_series=True,
        )
    schedule(cluster)


def schedule(cluster: Cluster) -> None:
    """No scheduler runs, so pods are spread as it would: each to the emptiest node."""
    requested = dict.fromkeys(NODES, 0.0)
    for pod in sorted(cluster.list("Pod"), key=lambda one: "nodeName" not in one["spec"]):
        node = pod["spec"].get("nodeName") or min(NODES, key=requested.__getitem__)
        requested[node] += _cores(pod["spec"]["containers"][0]["resources"].get("requests", {}).get("cpu", "0"))
        if "nodeName" not in pod["spec"]:
            cluster.bind(pod, node)


def add_node(
    cluster: Cluster, name: str, labels: Mapping[str, str], size: Mapping[str, str] | None = None, taint: str = ""
) -> None:
    metadata, room = {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}}, _NODE_SIZE | dict(size or {})
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
    # The API server taints a new node as not ready, and no controller runs to lift that.
    cluster.patch("Node", name, None, {"spec": {"taints": [{"key": taint, "effect": "NoSchedule"}] if taint else None}})


def _cores(quantity: str) -> float:
    return float(quantity.replace("m", "e-3"))


def _noisy(signal: Signal, spread: float, seed: str) -> Callable[[Array], Array]:
    generator = np.random.default_rng(zlib.crc32(seed.encode()))
    return lambda times: generator.normal(1, spread, len(times)) * (signal(times) if callable(signal) else signal)
