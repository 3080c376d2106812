"""Answers the idle recommenders' questions from the cluster and from Prometheus, asking each at most once."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from sizewright.api.objects import TargetRef
from sizewright.api.totals import Pin
from sizewright.assess.scheduling.drain import DrainPlan
from sizewright.assess.scheduling.planner import Planner
from sizewright.base.groups import grouped_by
from sizewright.domain.cluster import ClusterPod, Node, Snapshot
from sizewright.domain.history import Series
from sizewright.domain.idle import Claim, Gauge, Volume
from sizewright.domain.pods import Pod
from sizewright.domain.workload import Workload
from sizewright.kube.client import Resource
from sizewright.kube.cluster_view import OWNER_KINDS, ClusterView
from sizewright.kube.parse_objects import parse_endpoint_slice
from sizewright.prom.failures import PromError
from sizewright.prom.gauges import read_gauge
from sizewright.prom.reader import Reader

_SLICES = Resource("discovery.k8s.io/v1", "endpointslices")
_TEMPLATES = (
    *((resource.api_version, kind) for kind, resource in OWNER_KINDS.items()),
    ("v1", "ReplicationController"),
)
_ROLLOUTS = Resource("argoproj.io/v1alpha1", "rollouts")


class ClusterConsumers:
    def __init__(self, cluster: ClusterView, reader: Reader, scope: Collection[str] | None, window: int) -> None:
        self._cluster, self._reader, self._scope, self._window = cluster, reader, scope, window
        self.now = reader.now
        self._histories: dict[Gauge, Mapping[tuple[str, ...], Series] | PromError] = {}

    def pods(self, namespace: str) -> Sequence[Pod]:
        return self._pods.get(namespace, ())

    def workloads(self, namespace: str) -> Sequence[Workload]:
        return self._workloads.get(namespace, ())

    def claims(self, namespace: str) -> Sequence[Claim]:
        return self._claims.get(namespace, ())

    def addresses(self, service: TargetRef) -> int:
        return sum(count for _, count in self._slices.get((service.namespace, service.name), ()))

    def node(self, name: str) -> tuple[Node, Sequence[ClusterPod]]:
        return self._cluster.nodes[name], self._node_pods.get(name, ())

    def local_volumes(self, node: Node) -> Sequence[Volume]:
        names = {node.name, node.labels.get("kubernetes.io/hostname")}
        return [one for one in self._volumes if not one.places.isdisjoint(names)]

    def dedicated_to(self, node: str) -> ClusterPod | None:
        daemons = (pod for pod in self._node_pods.get(node, ()) if pod.belongs_to_node)
        return next((pod for pod in daemons if _daemon(pod) not in self._common_daemons), None)

    def pin(self, node: str) -> Pin | None:
        return None if node in self._drain.nodes else self._drain.pinned.get(node, Pin.NO_ROOM)

    def history(self, gauge: Gauge) -> Mapping[tuple[str, ...], Series]:
        # After one failure the other candidates fail without asking.
        if gauge not in self._histories:
            try:
                self._histories[gauge] = read_gauge(self._reader, gauge, self._window)
            except PromError as error:
                self._histories[gauge] = error
        if isinstance(found := self._histories[gauge], PromError):
            raise found
        return found

    @cached_property
    def _pods(self) -> dict[Hashable, list[Pod]]:
        return grouped_by(self._cluster.pods(self._scope), lambda pod: pod.namespace)

    @cached_property
    def _claims(self) -> dict[Hashable, list[Claim]]:
        return grouped_by(self._cluster.claims(self._scope), lambda claim: claim.namespace)

    @cached_property
    def _slices(self) -> dict[Hashable, list[tuple[tuple[str, str], int]]]:
        return grouped_by(self._cluster.listed(_SLICES, parse_endpoint_slice, self._scope), lambda one: one[0])

    @cached_property
    def _workloads(self) -> dict[Hashable, list[Workload]]:
        """ReplicaSets and Jobs stand for the custom kinds that make them."""
        cluster, discovery = self._cluster, self._cluster.discovery
        kinds = [*_TEMPLATES, *([(_ROLLOUTS.api_version, "Rollout")] if discovery.serves(_ROLLOUTS) else [])]
        scalers = {(home, key): one for home, (key, one) in cluster.scaled_objects(self._scope)}
        found = (one for kind in kinds for one in cluster.workloads(discovery.kind(*kind), self._scope))
        scaled = (replace(one, autoscaler=scalers.get((one.ref.namespace, one.key))) for one in found)
        return grouped_by(scaled, lambda one: one.ref.namespace)

    @cached_property
    def _snapshot(self) -> Snapshot:
        snapshot = self._cluster.snapshot()
        for error in snapshot.unreadable.values():
            raise error
        return snapshot

    @cached_property
    def _node_pods(self) -> dict[Hashable, list[ClusterPod]]:
        return grouped_by(self._snapshot.pods, lambda pod: pod.node)

    @cached_property
    def _common_daemons(self) -> set[Hashable]:
        busy = {pod.node for pod in self._snapshot.pods if not pod.belongs_to_node}
        return {_daemon(pod) for pod in self._snapshot.pods if pod.belongs_to_node and pod.node and pod.node in busy}

    @cached_property
    def _volumes(self) -> list[Volume]:
        listed = self._cluster.candidates("PersistentVolume", None)
        return [one for one in listed if isinstance(one, Volume) and one.places]

    @cached_property
    def _drain(self) -> DrainPlan:
        return Planner(self._snapshot).drain_plan()


def _daemon(pod: ClusterPod) -> Hashable:
    """The same on every node. The name of a static pod ends in that of its node."""
    is_static = pod.owner is not None and pod.owner.kind == "Node"
    return pod.namespace, pod.name.removesuffix(pod.node) if is_static else pod.owner
