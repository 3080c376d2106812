"""Reads from a pod's status how its containers have died."""

import re
from collections.abc import Iterator

from sizewright.api.objects import Json
from sizewright.base.units import MEMORY, parse_amount, parse_time
from sizewright.domain.pods import Death, OomKill, PodShape, Role

_USAGE = re.compile(r"Container (\S+) was using ([0-9]{1,18}(?:[KMGT]i)?), ")
# The kubelet gives this to the containers that it finds gone after the node has restarted.
_NODE_RESTARTED = (255, "Unknown")


def container_reports(status: Json) -> list[Json]:
    return [*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())]


def oom_kills(raw: Json, created_at: float, shape: PodShape) -> Iterator[OomKill]:
    for report in container_reports(raw.get("status") or {}):
        for state in ("lastState", "state"):
            ending = (report.get(state) or {}).get("terminated") or {}
            if ending.get("reason") == "OOMKilled" and (container := shape.container(report["name"])):
                at, limit = _time(ending, created_at), container.limits.get(MEMORY) or shape.pod_limits.get(MEMORY, 0)
                is_resized = _may_be_resized_since(raw["metadata"], at)
                yield OomKill(raw["metadata"]["name"], container.name, at, None if is_resized else limit)


def other_deaths(raw: Json, created_at: float, shape: PodShape) -> Iterator[Death]:
    """A runtime that runs out of memory exits as it does on any error, and a kill may be reported as one."""
    name, status = raw["metadata"]["name"], raw.get("status") or {}
    disruption: Json = next((one for one in status.get("conditions") or () if one["type"] == "DisruptionTarget"), {})
    yield from _evictions(name, status, disruption, created_at, shape)
    # What ends with its pod was told to.
    is_stopping = disruption.get("status") == "True" or "deletionTimestamp" in raw["metadata"] or "reason" in status
    for report in container_reports(status):
        container, state = shape.container(report["name"]), report.get("state") or {}
        endings = [(report.get("lastState") or {}).get("terminated")]
        if report.get("restartCount") and not endings[0]:
            at = _time(state.get("running") or state.get("terminated") or {}, created_at)
            yield Death(name, report["name"], at, "was restarted with no cause on record")
        if container and container.role is not Role.SIDECAR and not is_stopping:
            endings.append(state.get("terminated"))
        for ending in filter(None, endings):
            code, reason = ending.get("exitCode"), ending.get("reason")
            if code and reason != "OOMKilled" and (code, reason) != _NODE_RESTARTED:
                yield Death(name, report["name"], _time(ending, created_at), f"ended with exit code {code}")


def _evictions(pod: str, status: Json, disruption: Json, created_at: float, shape: PodShape) -> Iterator[Death]:
    """One that exits with 0 when it is evicted has only the condition. One that a node refuses has never run."""
    message = status.get("message") or disruption.get("message") or ""
    if ("low on resource" not in message and status.get("reason") != "Evicted") or "had condition" in message:
        return
    endings = [(one.get("state") or {}).get("terminated") or {} for one in container_reports(status)]
    since = parse_time(at) if (at := disruption.get("lastTransitionTime")) else created_at
    latest = max([since, *(_time(one, since) for one in endings)])
    is_for_memory = "resource: memory" in message
    used = dict(_USAGE.findall(message)) if is_for_memory else {}
    for one in shape.running:
        usage = parse_amount(MEMORY, used.get(one.name, "0")) if is_for_memory else None
        yield Death(pod, one.name, latest, "was evicted" + " for memory" * is_for_memory, usage)


def _time(state: Json, otherwise: float) -> float:
    return parse_time(at) if (at := state.get("finishedAt") or state.get("startedAt")) else otherwise


def _may_be_resized_since(metadata: Json, moment: float) -> bool:
    edits = [one for one in metadata.get("managedFields") or () if one.get("subresource") == "resize"]
    if times := [parse_time(one["time"]) for one in edits if one.get("time")]:
        return max(times) >= moment
    return bool(metadata.get("generation", 1) > 1)
