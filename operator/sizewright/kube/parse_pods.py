"""Reduces pods."""

from collections.abc import Iterable

from sizewright.api.objects import Json
from sizewright.base.units import parse_time
from sizewright.domain.pods import ObjectKey, Pod
from sizewright.kube.parse_endings import container_reports, oom_kills, other_deaths
from sizewright.kube.parse_shapes import parse_shape

_LOOPING_RESTARTS = 3
_BOOSTS = "vpacpustartupboost/", "startup-cpu-boost"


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
        is_crash_looping=any(map(_is_crash_looping, container_reports(status))),
        startup_seconds=_startup_seconds(created_at, status, ready) if ready else None,
        restarts={one["name"]: one["restartCount"] for one in container_reports(status) if one.get("restartCount")},
        is_unschedulable=any(
            (one["type"], one["status"], one.get("reason")) == ("PodScheduled", "False", "Unschedulable")
            for one in status.get("conditions") or ()
        ),
        node=raw["spec"].get("nodeName") or "",
        oom_kills=tuple(oom_kills(raw, created_at, shape)),
        deaths=tuple(other_deaths(raw, created_at, shape)),
        start_seconds=_start_seconds(status, ready) if ready else {},
        stuck_resize=_stuck_resize(status),
        priority=raw["spec"].get("priority") or 0,
        is_boosted=any(name.lower().startswith(_BOOSTS) for name in metadata.get("annotations") or ()),
        created_at=created_at,
        ready_since=parse_time(ready.get("lastTransitionTime") or metadata["creationTimestamp"]) if ready else None,
        active=status.get("phase") not in ("Succeeded", "Failed") and "deletionTimestamp" not in metadata,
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


def _startup_seconds(created_at: float, status: Json, ready: Json) -> float | None:
    if not ready.get("lastTransitionTime") or any(one.get("restartCount") for one in container_reports(status)):
        return None
    return parse_time(ready["lastTransitionTime"]) - created_at


def _start_seconds(status: Json, ready: Json) -> dict[str, float]:
    starts = ((one["name"], (one.get("state") or {}).get("running") or {}) for one in container_reports(status))
    end = parse_time(at) if (at := ready.get("lastTransitionTime")) else 0
    lengths = {name: end - parse_time(one["startedAt"]) for name, one in starts if one.get("startedAt")}
    return {name: seconds for name, seconds in lengths.items() if seconds >= 0}


def _stuck_resize(status: Json) -> str | None:
    stuck = (("PodResizeInProgress", "Error"), ("PodResizePending", "Infeasible"))
    conditions = status.get("conditions") or ()
    return next((one.get("message", "") for one in conditions if (one["type"], one.get("reason")) in stuck), None)


def _is_crash_looping(report: Json) -> bool:
    """Between two waits it runs for a moment, without becoming ready."""
    state = report.get("state") or {}
    is_failing = (
        not report.get("ready") and report.get("restartCount", 0) >= _LOOPING_RESTARTS and "lastState" in report
    )
    has_ended_well = (state.get("terminated") or {}).get("exitCode") == 0
    return (state.get("waiting") or {}).get("reason") == "CrashLoopBackOff" or (is_failing and not has_ended_well)
