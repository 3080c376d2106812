"""Reduces pods and pod templates."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from sizewright.api.objects import Json
from sizewright.base.units import MEMORY, parse_amounts
from sizewright.domain.pods import Container, Heap, ObjectKey, OomKill, Pod, PodShape, Role

_SETTING = re.compile(
    r"(?<![\w-])(?:(?:-Xmx|-XX:MaxHeapSize=|GOMEMLIMIT=)(?P<number>[0-9]{1,15})(?P<unit>[kmgt]?)(?:i?B)?"
    r"|--max[-_]old[-_]space[-_]size=(?P<mib>[0-9]{1,9}))(?!\w)",
    re.IGNORECASE,
)


def parse_pod(raw: Json) -> Pod:
    metadata, status = raw["metadata"], raw.get("status") or {}
    created_at = parse_time(metadata["creationTimestamp"])
    ready = next((c for c in status.get("conditions") or () if (c["type"], c["status"]) == ("Ready", "True")), None)
    shape = parse_shape(raw["spec"])
    return Pod(
        namespace=metadata["namespace"],
        name=metadata["name"],
        labels=metadata.get("labels") or {},
        owner=controller_of(metadata),
        shape=shape,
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
    )


def controller_of(metadata: Json) -> ObjectKey | None:
    owners = metadata.get("ownerReferences") or ()
    return next((ObjectKey(owner["kind"], owner["name"]) for owner in owners if owner.get("controller")), None)


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _container(raw: Json, role: Role) -> Container:
    resources = raw.get("resources") or {}
    variables = (f"{variable['name']}={variable.get('value', '')}" for variable in raw.get("env") or ())
    return Container(
        name=raw["name"],
        role=role,
        requests=parse_amounts(resources.get("requests")),
        limits=parse_amounts(resources.get("limits")),
        heap=find_heap([*(raw.get("command") or ()), *(raw.get("args") or ()), *variables]),
        restarts_on_resize=tuple(
            policy["resourceName"]
            for policy in raw.get("resizePolicy") or ()
            if policy["restartPolicy"] == "RestartContainer"
        ),
    )


def _oom_kills(pod: str, created_at: float, status: Json, shape: PodShape) -> Iterator[OomKill]:
    for report in (*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())):
        for state in ("lastState", "state"):
            ending = (report.get(state) or {}).get("terminated") or {}
            if ending.get("reason") == "OOMKilled" and (container := shape.container(report["name"])):
                at = ending.get("finishedAt") or ending.get("startedAt")
                limit = container.limits.get(MEMORY) or shape.pod_limits.get(MEMORY, 0)
                yield OomKill(pod, container.name, parse_time(at) if at else created_at, limit)


def find_heap(texts: Iterable[str]) -> Heap | None:
    """The largest, since which of several settings wins depends on the image's start script."""
    return max(map(_heap, _SETTING.finditer(" ".join(texts))), default=None)


def _heap(match: re.Match[str]) -> Heap:
    number, unit = (match["mib"], "m") if match["mib"] else (match["number"], match["unit"].lower() or "b")
    return Heap(int(number) * 1024 ** "bkmgt".index(unit), match[0])
