"""Reduces the spec of a pod or a template to its containers and their resources."""

import re
from collections.abc import Iterable, Iterator, Mapping

from sizewright.api.objects import Json
from sizewright.api.values import Key
from sizewright.base.units import MEMORY, parse_amount, parse_amounts
from sizewright.domain.pods import Container, PodShape, Role
from sizewright.kube.parse_runtimes import parse_runtime

_RESIZED = re.compile(r"pod_nanny\b.*?--container[= ]([a-z0-9-]+)", re.DOTALL)
_USUAL_GRACE_SECONDS = 30


def parse_shape(spec: Json) -> PodShape:
    init, apps, resources = spec.get("initContainers") or (), spec["containers"], spec.get("resources") or {}
    in_memory = {
        one["name"]: parse_amount(MEMORY, str(one["emptyDir"].get("sizeLimit") or 0))
        for one in spec.get("volumes") or ()
        if (one.get("emptyDir") or {}).get("medium") == "Memory"
    }
    roles = [
        *(Role.SIDECAR if one.get("restartPolicy") == "Always" else Role.INIT for one in init),
        *(Role.APP for _ in apps),
    ]
    return PodShape(
        containers=tuple(
            _container(raw, role, spec, in_memory) for raw, role in zip((*init, *apps), roles, strict=True)
        ),
        pod_requests=parse_amounts(resources.get("requests")),
        pod_limits=parse_amounts(resources.get("limits")),
        overhead=parse_amounts(spec.get("overhead")),
        has_deadline="activeDeadlineSeconds" in spec,
        is_windows="windows"
        in ((spec.get("os") or {}).get("name"), (spec.get("nodeSelector") or {}).get("kubernetes.io/os")),
        settings=dict(_settings(spec)),
        resizers={
            match[1]: one["name"]
            for one in apps
            if (match := _RESIZED.search(" ".join([*(one.get("command") or ()), *(one.get("args") or ())])))
        },
    )


def _container(raw: Json, role: Role, spec: Json, in_memory: Mapping[str, int]) -> Container:
    resources, mounts = raw.get("resources") or {}, {one["name"] for one in raw.get("volumeMounts") or ()}
    return Container(
        name=raw["name"],
        role=role,
        requests=parse_amounts(resources.get("requests")),
        limits=parse_amounts(resources.get("limits")),
        image=str(raw.get("image") or ""),
        restarts_on_resize=tuple(
            policy["resourceName"]
            for policy in raw.get("resizePolicy") or ()
            if policy["restartPolicy"] == "RestartContainer"
        ),
        memory_volumes=tuple(size for name, size in in_memory.items() if name in mounts),
        # A proxy's probe often asks the program behind it.
        start_deadline=_deadline([raw]) or _deadline(spec["containers"] if role is not Role.INIT else ()),
        timed_work=_timed_work(raw, spec) if role is not Role.INIT else None,
        shows_its_start=bool(raw.get("startupProbe") or raw.get("readinessProbe")),
        claims=tuple(tuple(one.items()) for one in resources.get("claims") or ()),
        **parse_runtime(raw),
    )


def _deadline(containers: Iterable[Json]) -> int | None:
    """The first try may come at once, so the last is one period earlier than their number suggests."""
    probes = filter(None, map(_first_fatal_probe, containers))
    ends = (
        int(one.get("initialDelaySeconds") or 0)
        + (int(one.get("failureThreshold") or 3) - 1) * int(one.get("periodSeconds") or 10)
        for one in probes
    )
    return min((max(1, one) for one in ends), default=None)


def _first_fatal_probe(raw: Json) -> Json | None:
    """A port may be open long before the program answers, and the liveness probe begins then."""
    startup, liveness = raw.get("startupProbe"), raw.get("livenessProbe")
    is_early = startup and liveness and "tcpSocket" in startup and "tcpSocket" not in liveness
    return liveness if is_early else startup or liveness


def _timed_work(raw: Json, spec: Json) -> str | None:
    if any("exec" in (raw.get(f"{kind}Probe") or {}) for kind in ("startup", "liveness", "readiness")):
        return "a probe that runs a command"
    grace = int(spec.get("terminationGracePeriodSeconds") or 0)
    return f"a stop that may take {grace} seconds" if grace > _USUAL_GRACE_SECONDS else None


def _settings(spec: Json) -> Iterator[tuple[Key, str]]:
    """The values that the downward API hands to a program, each with its variable or file."""
    sources = [
        (one["name"], variable["name"], variable.get("valueFrom") or {})
        for one in (*(spec.get("initContainers") or ()), *spec["containers"])
        for variable in one.get("env") or ()
    ]
    for volume in spec.get("volumes") or ():
        for part in (volume, *((volume.get("projected") or {}).get("sources") or ())):
            sources += (("", one.get("path", ""), one) for one in (part.get("downwardAPI") or {}).get("items") or ())
    for container, name, source in sources:
        if reference := source.get("resourceFieldRef"):
            field, _, resource = reference["resource"].partition(".")
            yield Key(field, resource, reference.get("containerName") or container), name
