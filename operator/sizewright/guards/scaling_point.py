"""An HPA scales at request times target, so under one the two are a single decision."""

import copy
from collections.abc import Iterable, Sequence

from sizewright.api.evidence import Note
from sizewright.api.objects import Json
from sizewright.api.proposal import UtilizationTarget, metric_source, utilization_target
from sizewright.base.units import GRAIN, ceil
from sizewright.domain.advice import AutoscalerAdvice, ContainerAdvice, Containers, patched_shape, top_up
from sizewright.domain.pods import PodShape
from sizewright.domain.workload import Workload

# With its 10% tolerance, an HPA at this target acts by the time a pod has used its request. Above it, a pod on a full
# node might never get the CPU that would add a replica.
_HIGHEST_TARGET_PERCENT = 90


def utilization_targets(workload: Workload) -> list[UtilizationTarget]:
    metrics = workload.autoscaler.metrics if workload.autoscaler else ()
    return [target for metric in metrics if (target := utilization_target(metric))]


def cover_scaling_points(
    workload: Workload, containers: Sequence[ContainerAdvice], targets: Iterable[UtilizationTarget]
) -> Containers:
    """The HPA lets a pod's usage rise to its scaling point, so the request must reach that far."""
    containers = tuple(containers)
    for resource, name, percent in targets:
        present = workload.shape.hpa_request(resource, name)
        proposed = patched_shape(workload, containers).hpa_request(resource, name)
        if present and proposed and resource in GRAIN:
            needed = present * percent / max(percent, _HIGHEST_TARGET_PERCENT)
            shortfall = ceil(max(0, needed - proposed) / GRAIN[resource]) * GRAIN[resource]
            concerned = [one for one in containers if name in (None, one.present.name)]
            raised = {
                one.present.name: one for one in top_up(workload, concerned, resource, shortfall, "HPA scaling point")
            }
            containers = tuple(raised.get(one.present.name, one) for one in containers)
    return containers


def retarget(metrics: Iterable[Json], present: PodShape, proposed: PodShape) -> tuple[Json, ...]:
    """The same metrics, scaling at the same usage under the proposed requests."""
    adjusted = tuple(copy.deepcopy(metric) for metric in metrics)
    for metric in adjusted:
        if target := utilization_target(metric):
            old, new = (shape.hpa_request(target.resource, target.container) for shape in (present, proposed))
            if old and new:
                metric_source(metric)["target"]["averageUtilization"] = max(1, round(target.percent * old / new))
    return adjusted


def matching_autoscaler(workload: Workload, proposed: PodShape) -> tuple[AutoscalerAdvice | None, list[Note]]:
    hpa = workload.autoscaler
    if hpa is None or not utilization_targets(workload):
        return None, []
    metrics = retarget(hpa.metrics, workload.shape, proposed)
    changes = [
        f"{old.resource} target from {old.percent}% to {new.percent}%"
        for old, new in zip(utilization_targets(workload), filter(None, map(utilization_target, metrics)), strict=True)
        if old != new
    ]
    message = f"HPA {hpa.name} scales on these requests: change its {' and its '.join(changes)} in the same merge"
    notes = [Note(reason="HpaTarget", message=message)] if changes else []
    return AutoscalerAdvice(hpa.min_replicas, hpa.max_replicas, metrics, hpa.behavior), notes
