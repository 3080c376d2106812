"""Strategic-merge patches of a workload: to its proposed values, and back to the present ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sizewright.model.advice import Advice, ContainerAdvice
from sizewright.model.api import Json
from sizewright.model.pods import Container, Role
from sizewright.model.quantities import Amounts, format_amount
from sizewright.model.workload import Workload


@dataclass(frozen=True, slots=True)
class Patches:
    proposed: Json
    # A null removes a field that the proposal adds.
    present: Json


def build_patches(workload: Workload, advice: Advice) -> Patches:
    patches = Patches({}, {})
    # Setting the count of a workload under an HPA would fight the HPA.
    if advice.replicas is not None and workload.autoscaler is None:
        _put(patches.proposed, workload.replicas_path, advice.replicas)
        _put(patches.present, workload.replicas_path, workload.replicas)
    for section in ("containers", "initContainers"):
        pairs = [
            _container_patches(container, declared)
            for container in advice.containers
            if origin(workload, container.present) == section
            and (declared := workload.template and workload.template.container(container.present.name))
        ]
        if pairs:
            path = (*workload.template_path, "spec", section)
            _put(patches.proposed, path, [pair.proposed for pair in pairs])
            _put(patches.present, path, [pair.present for pair in pairs])
    return patches


def origin(workload: Workload, container: Container) -> Literal["containers", "initContainers", "injected"]:
    if not workload.declares(container.name):
        return "injected"
    return "containers" if container.role is Role.APP else "initContainers"


def _container_patches(advice: ContainerAdvice, declared: Container) -> Patches:
    # A limit that stays as it is has no place in the patch: it may come from a LimitRange.
    limits = {
        resource: limit for resource, limit in advice.limits.items() if limit != advice.present.limits.get(resource)
    }
    proposed, present = {}, {}
    for field, new, old in (("requests", advice.requests, declared.requests), ("limits", limits, declared.limits)):
        if new:
            proposed[field], present[field] = _spelled(new, new), _spelled(new, old)
    return Patches({"name": declared.name, "resources": proposed}, {"name": declared.name, "resources": present})


def _spelled(resources: Amounts, amounts: Amounts) -> Mapping[str, str | None]:
    return {name: format_amount(name, amounts[name]) if name in amounts else None for name in resources}


def _put(document: Json, path: Sequence[str], value: Any) -> None:
    for key in path[:-1]:
        document = document.setdefault(key, {})
    document[path[-1]] = value
