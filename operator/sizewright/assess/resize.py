"""Whether running pods can take new requests without a restart, in Kubernetes 1.34."""

import orjson

from sizewright.api.evidence import ResizeEvidence
from sizewright.api.objects import changed
from sizewright.base.units import CPU, MAX_AMOUNT, MEMORY, SIZED, format_amounts
from sizewright.domain.pods import Container, PodShape, Role, has_pod_level_resources, qos_class


def resize_verdict(present: PodShape, proposed: PodShape) -> ResizeEvidence:
    before, after = qos_class(present), qos_class(proposed)
    changes = [(new, _changes(old, new)) for old, new in zip(present.containers, proposed.containers, strict=True)]
    changes = [(container, resources) for container, resources in changes if resources]
    restarting = [container.name for container, resources in changes if resources & set(container.restarts_on_resize)]
    verdict = ResizeEvidence(qos_class=before, proposed_qos_class=after, in_place=True, message="Nothing changes")
    if not changes:
        return verdict
    pairs = list(zip(present.containers, proposed.containers, strict=True))
    lowers_memory = any(
        new.limits.get(MEMORY, MAX_AMOUNT) < old.limits.get(MEMORY, MAX_AMOUNT) and MEMORY not in new.restarts_on_resize
        for old, new in pairs
    )
    for is_barred, cause in (
        (before != after, "The QoS class changes"),
        (any(one.role is Role.INIT for one, _ in changes), "An init container changes"),
        (has_pod_level_resources(present), "Pods with pod-level resources cannot be resized"),
        (any(old.limits.keys() - new.limits.keys() for old, new in pairs), "A running pod cannot lose a limit"),
        (present.is_windows, "Pods on Windows cannot be resized"),
        (lowers_memory, "The kubelet refuses a memory limit under a running pod's usage with its file cache"),
    ):
        if is_barred:
            return changed(verdict, in_place=False, message=f"{cause}, so it needs new pods")
    message = "Running pods can take it without a restart"
    if restarting:
        message = f"Running pods can take it, but resizePolicy restarts {', '.join(restarting)}"
    if before == "Guaranteed" and any(CPU in resources and not one.limits[CPU] % 1000 for one, resources in changes):
        message += "; a node with the static CPU manager will refuse"
    spec: dict[str, list[object]] = {}
    for container, _ in changes:
        resources = {"requests": format_amounts(container.requests), "limits": format_amounts(container.limits)}
        entry = {"name": container.name, "resources": {field: values for field, values in resources.items() if values}}
        spec.setdefault("containers" if container.role is Role.APP else "initContainers", []).append(entry)
    return changed(verdict, in_place=not restarting, message=message, patch=orjson.dumps({"spec": spec}).decode())


def _changes(old: Container, new: Container) -> set[str]:
    return {r for r in SIZED if (old.request(r), old.limits.get(r)) != (new.request(r), new.limits.get(r))}
