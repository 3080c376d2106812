"""Lists the nodes of the whole cluster and all that decides where pods go."""

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import orjson

from sizewright.kube.client import KubeClient, KubeError, Resource
from sizewright.kube.discovery import Discovery
from sizewright.kube.pods import controller_of, parse_shape
from sizewright.kube.policies import BUDGETS, PRIORITY_CLASSES, VPAS, parse_budget, parse_vpa
from sizewright.kube.scheduling import parse_constraints
from sizewright.kube.surroundings import PODS
from sizewright.model.api import Json
from sizewright.model.capacity import ClusterPod, Node, Pin, PriorityClass, Snapshot
from sizewright.model.errors import SizewrightError
from sizewright.model.pods import Container, PodShape, Role
from sizewright.model.quantities import parse_amounts
from sizewright.model.reasons import Reason
from sizewright.model.scheduling import CORDON, Constraints, Taint

T = TypeVar("T")

NODES = Resource("v1", "nodes")
NAMESPACES = Resource("v1", "namespaces")
_AUTOSCALER = "cluster-autoscaler.kubernetes.io"
_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"


def read_snapshot(client: KubeClient, discovery: Discovery) -> Snapshot:
    """A list that fails is noted, so that only the checks that need it are Unknown."""
    unreadable: dict[str, SizewrightError] = {}

    def listed(resource: Resource, reduce: Callable[[Json], T], *, is_custom: bool = False) -> list[T]:
        try:
            return [] if is_custom and not discovery.serves(resource) else client.list(resource.path(), reduce)
        except KubeError as error:
            unreadable[resource.plural] = error
        except ValueError:
            # The cause would quote an object that may be another tenant's.
            unreadable[resource.plural] = SizewrightError(Reason.KUBERNETES_ERROR, "one holds a value out of range")
        return []

    def by_namespace(resource: Resource, parse: Callable[[Json], T], *, is_custom: bool = False) -> dict[str, list[T]]:
        found = defaultdict(list)
        for namespace, item in listed(
            resource, lambda raw: (raw["metadata"]["namespace"], parse(raw)), is_custom=is_custom
        ):
            found[namespace].append(item)
        return dict(found)

    if not (nodes := listed(NODES, parse_node)):
        return Snapshot(unreadable=unreadable)
    pods = [pod for pod in listed(PODS, PodReducer()) if pod]
    return Snapshot(
        nodes=nodes,
        pods=pods,
        priority_classes=dict(listed(PRIORITY_CLASSES, _parse_priority_class)),
        namespace_labels=dict(listed(NAMESPACES, _parse_namespace)),
        budgets=by_namespace(BUDGETS, parse_budget),
        vpas=by_namespace(VPAS, parse_vpa, is_custom=True),
        unreadable=unreadable,
    )


def parse_node(raw: Json) -> Node:
    metadata, spec = raw["metadata"], raw.get("spec") or {}
    labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
    taints = [Taint(one["key"], one.get("value", ""), one["effect"]) for one in spec.get("taints") or ()]
    if spec.get("unschedulable"):
        taints.append(CORDON)
    opt_outs = (annotations.get(f"{_AUTOSCALER}/scale-down-disabled"), annotations.get(_DO_NOT_DISRUPT))
    return Node(
        name=metadata["name"],
        labels=labels,
        allocatable=parse_amounts((raw.get("status") or {}).get("allocatable")),
        taints=tuple(taint for taint in taints if taint.effect != "PreferNoSchedule"),
        is_protected=_CONTROL_PLANE in labels or "true" in opt_outs,
    )


class PodReducer:
    """Replicas share one copy of their shape and constraints, which the planner also caches by."""

    def __init__(self) -> None:
        self._shapes: dict[bytes, PodShape] = {}
        self._constraints: dict[tuple[frozenset[tuple[str, str]], Constraints], Constraints] = {}

    def __call__(self, raw: Json) -> ClusterPod | None:
        metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or {}
        if status.get("phase") in ("Succeeded", "Failed"):
            return None
        conditions = {one["type"]: one for one in status.get("conditions") or ()}
        is_infeasible = conditions.get("PodResizePending", {}).get("reason") == "Infeasible"
        shape = self._shape(spec)
        constraints = parse_constraints({"metadata": metadata, "spec": {**spec, "nodeName": ""}})
        return ClusterPod(
            namespace=sys.intern(metadata["namespace"]),
            name=metadata["name"],
            node=sys.intern(spec.get("nodeName") or status.get("nominatedNodeName") or ""),
            owner=controller_of(metadata),
            constraints=self._constraints.setdefault((frozenset(constraints.labels.items()), constraints), constraints),
            shape=shape,
            held=_held(shape, status, is_infeasible=is_infeasible),
            priority=spec.get("priority", 0),
            is_ready=conditions.get("Ready", {}).get("status") == "True",
            is_terminating="deletionTimestamp" in metadata,
            is_nominated=not spec.get("nodeName") and bool(status.get("nominatedNodeName")),
            pin=_pin(metadata, spec),
        )

    def _shape(self, spec: Json) -> PodShape:
        bare = {key: spec.get(key) for key in ("resources", "overhead")} | {
            kind: [
                {key: one.get(key) for key in ("name", "resources", "restartPolicy")} for one in spec.get(kind) or ()
            ]
            for kind in ("initContainers", "containers")
        }
        if (key := orjson.dumps(bare)) not in self._shapes:
            self._shapes[key] = parse_shape(bare)
        return self._shapes[key]


def _held(shape: PodShape, status: Json, *, is_infeasible: bool) -> PodShape:
    """The greatest of spec, actuated and allocated, for each container: so it is up to Kubernetes 1.36."""
    reports = {
        one["name"]: one for kind in ("containerStatuses", "initContainerStatuses") for one in status.get(kind) or ()
    }

    def held(container: Container) -> Container:
        report = reports.get(container.name, {})
        if container.role is Role.INIT or report.get("resources") is None:
            return container
        views = [parse_amounts(report["resources"].get("requests")), parse_amounts(report.get("allocatedResources"))]
        if not is_infeasible:
            views.append(dict(container.requests))
        requests = {name: max(view.get(name, 0) for view in views) for one in views for name in one}
        return container if requests == container.requests else Container(container.name, container.role, requests)

    containers = tuple(map(held, shape.containers))
    return shape if containers == shape.containers else replace(shape, containers=containers)


def _pin(metadata: Json, spec: Json) -> Pin | None:
    """As the cluster autoscaler decides, with Karpenter's opt-out."""
    annotations = metadata.get("annotations") or {}
    safe = annotations.get(f"{_AUTOSCALER}/safe-to-evict")
    if safe == "false" or annotations.get(_DO_NOT_DISRUPT) == "true":
        return Pin.PROTECTED
    if safe == "true":
        return None
    if controller_of(metadata) is None:
        return Pin.BARE_POD
    disposable = annotations.get(f"{_AUTOSCALER}/safe-to-evict-local-volumes", "").split(",")
    for volume in spec.get("volumes") or ():
        is_local = "hostPath" in volume or ("emptyDir" in volume and volume["emptyDir"].get("medium") != "Memory")
        if is_local and volume["name"] not in disposable:
            return Pin.LOCAL_STORAGE
    return None


def _parse_priority_class(raw: Json) -> tuple[str, PriorityClass]:
    preempts = raw.get("preemptionPolicy") != "Never"
    return raw["metadata"]["name"], PriorityClass(raw.get("value", 0), preempts, bool(raw.get("globalDefault")))


def _parse_namespace(raw: Json) -> tuple[str, dict[str, str]]:
    return raw["metadata"]["name"], raw["metadata"].get("labels") or {}
