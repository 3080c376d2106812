"""Reduces nodes, and pods as the scheduler sees them."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import orjson

from sizewright.api.objects import Json, is_ignored
from sizewright.api.totals import Pin
from sizewright.base.units import parse_amounts, parse_duration, parse_time
from sizewright.domain.cluster import CONTROL_PLANE, ClusterPod, Node, PriorityClass
from sizewright.domain.constraints import CORDON, Constraints, Taint
from sizewright.domain.pods import Container, PodShape, Role
from sizewright.kube.parse_constraints import parse_constraints
from sizewright.kube.parse_pods import controller_of
from sizewright.kube.parse_shapes import parse_shape

_AUTOSCALER = "cluster-autoscaler.kubernetes.io"
_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_ON_DEMAND = _AUTOSCALER, "karpenter.sh/", "eks.amazonaws.com/compute-type"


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
        is_protected=CONTROL_PLANE in labels or "true" in opt_outs,
        uid=metadata.get("uid", ""),
        is_ignored=is_ignored(annotations),
        capacity=parse_amounts((raw.get("status") or {}).get("capacity")),
        is_autoscaled=any(name.startswith(_ON_DEMAND) for name in (*labels, *annotations)),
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
            claims=tuple(_claims(spec)),
            protected_until=_protected_until(metadata, status),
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


def _claims(spec: Json) -> Iterator[str]:
    for volume in spec.get("volumes") or ():
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"].get("claimName", "")


def _protected_until(metadata: Json, status: Json) -> float:
    text = (metadata.get("annotations") or {}).get(_DO_NOT_DISRUPT)
    with suppress(ValueError):
        if text and (start := status.get("startTime") or metadata.get("creationTimestamp")):
            return parse_time(start) + parse_duration(text)
    return 0


def parse_priority_class(raw: Json) -> tuple[str, PriorityClass]:
    preempts = raw.get("preemptionPolicy") != "Never"
    return raw["metadata"]["name"], PriorityClass(raw.get("value", 0), preempts, bool(raw.get("globalDefault")))
