"""Reduces pods and pod templates."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from sizewright.api.objects import Json
from sizewright.base.units import MEMORY, parse_amounts
from sizewright.domain.pods import Container, ObjectKey, OomKill, Pod, PodShape, Role
from sizewright.kube.parse_runtimes import find_heap, find_limit_reader

_LOOPING_RESTARTS = 3


def parse_pod(raw: Json) -> Pod:
    metadata, status = raw["metadata"], raw.get("status") or {}
    created_at = min(parse_time(at) for at in (metadata["creationTimestamp"], status.get("startTime")) if at)
    ready = next((c for c in status.get("conditions") or () if (c["type"], c["status"]) == ("Ready", "True")), None)
    shape = parse_shape(raw["spec"])
    return Pod(
        namespace=metadata["namespace"],
        name=metadata["name"],
        labels=metadata.get("labels") or {},
        owner=owner_of(metadata),
        claims=claims_in(raw["spec"].get("volumes") or ()),
        shape=shape,
        is_crash_looping=any(map(_is_crash_looping, _reports(status))),
        startup_seconds=_startup_seconds(created_at, status, ready) if ready else None,
        restarts={one["name"]: one["restartCount"] for one in _reports(status) if one.get("restartCount")},
        is_unschedulable=any(
            (one["type"], one["status"], one.get("reason")) == ("PodScheduled", "False", "Unschedulable")
            for one in status.get("conditions") or ()
        ),
        node=raw["spec"].get("nodeName") or "",
        oom_kills=tuple(_oom_kills(metadata["name"], created_at, status, shape)),
        created_at=created_at,
        ready_since=parse_time(ready.get("lastTransitionTime") or metadata["creationTimestamp"]) if ready else None,
        active=status.get("phase") not in ("Succeeded", "Failed") and "deletionTimestamp" not in metadata,
    )


def parse_shape(spec: Json) -> PodShape:
    init = [
        _container(raw, Role.SIDECAR if raw.get("restartPolicy") == "Always" else Role.INIT)
        for raw in spec.get("initContainers") or ()
    ]
    resources = spec.get("resources") or {}
    return PodShape(
        containers=(*init, *(_container(raw, Role.APP) for raw in spec["containers"])),
        pod_requests=parse_amounts(resources.get("requests")),
        pod_limits=parse_amounts(resources.get("limits")),
        overhead=parse_amounts(spec.get("overhead")),
        has_deadline="activeDeadlineSeconds" in spec,
        is_windows="windows"
        in ((spec.get("os") or {}).get("name"), (spec.get("nodeSelector") or {}).get("kubernetes.io/os")),
    )


def controller_of(metadata: Json) -> ObjectKey | None:
    owners = metadata.get("ownerReferences") or ()
    return next((ObjectKey(owner["kind"], owner["name"]) for owner in owners if owner.get("controller")), None)


def owner_reference(metadata: Json) -> Json | None:
    """Some operators do not mark themselves as the controller of what they make, so a sole owner counts too."""
    owners = metadata.get("ownerReferences") or ()
    return next((owner for owner in owners if owner.get("controller") or len(owners) == 1), None)


def owner_of(metadata: Json) -> ObjectKey | None:
    return ObjectKey(owner["kind"], owner["name"]) if (owner := owner_reference(metadata)) else None


def claims_in(volumes: Iterable[Json]) -> tuple[str, ...]:
    return tuple(filter(None, ((one.get("persistentVolumeClaim") or {}).get("claimName") for one in volumes)))


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _container(raw: Json, role: Role) -> Container:
    resources = raw.get("resources") or {}
    return Container(
        name=raw["name"],
        role=role,
        requests=parse_amounts(resources.get("requests")),
        limits=parse_amounts(resources.get("limits")),
        heap=find_heap(raw),
        image=str(raw.get("image") or ""),
        sized_by_limit=find_limit_reader(raw),
        restarts_on_resize=tuple(
            policy["resourceName"]
            for policy in raw.get("resizePolicy") or ()
            if policy["restartPolicy"] == "RestartContainer"
        ),
    )


def _startup_seconds(created_at: float, status: Json, ready: Json) -> float | None:
    if not ready.get("lastTransitionTime") or any(one.get("restartCount") for one in _reports(status)):
        return None
    return parse_time(ready["lastTransitionTime"]) - created_at


def _reports(status: Json) -> list[Json]:
    return [*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())]


def _is_crash_looping(report: Json) -> bool:
    """Between two waits it runs for a moment, without becoming ready."""
    state = report.get("state") or {}
    is_failing = (
        not report.get("ready") and report.get("restartCount", 0) >= _LOOPING_RESTARTS and "lastState" in report
    )
    has_ended_well = (state.get("terminated") or {}).get("exitCode") == 0
    return (state.get("waiting") or {}).get("reason") == "CrashLoopBackOff" or (is_failing and not has_ended_well)


def _oom_kills(pod: str, created_at: float, status: Json, shape: PodShape) -> Iterator[OomKill]:
    for report in _reports(status):
        for state in ("lastState", "state"):
            ending = (report.get(state) or {}).get("terminated") or {}
            if ending.get("reason") == "OOMKilled" and (container := shape.container(report["name"])):
                at = ending.get("finishedAt") or ending.get("startedAt")
                limit = container.limits.get(MEMORY) or shape.pod_limits.get(MEMORY, 0)
                yield OomKill(pod, container.name, parse_time(at) if at else created_at, limit)
