"""Under an HPA a request and its target are one decision, since together they set when pods are added.

Where the HPA holds pods at its scaling point, that point stays. Where they never near it, it falls with the request.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sizewright.api.evidence import Note
from sizewright.api.hpa_metrics import ResourceTarget, cpu_target, resource_target, resource_targets
from sizewright.api.objects import Json
from sizewright.api.proposal import Setting
from sizewright.base.units import AMOUNTS_PER_UNIT, CPU, GRAIN, MEMORY, ceil, format_usage
from sizewright.domain.advice import (
    AutoscalerAdvice,
    Case,
    Cause,
    ContainerAdvice,
    Containers,
    Origin,
    patched_shape,
    top_up,
)
from sizewright.domain.history import History, between, percentile, pooled, total
from sizewright.domain.pods import PodShape
from sizewright.domain.workload import HPA, Autoscaler, Workload
from sizewright.guards.dead_band import holds

# With its 10% tolerance, an HPA at this target acts by the time a pod has used its request. Above it, a pod on a full
# node might never get the CPU that would add a replica.
_HIGHEST_PERCENT = 90
# A target is rounded to a whole percent.
_SAME_POINT = 0.97
# Usage must be this far under the point to leave the HPA's 10% tolerance.
_PAST_TOLERANCE = 1.12
_CAUSE = Cause("HPA scaling point", Origin.GUARD)


def present_targets(workload: Workload) -> list[ResourceTarget]:
    return resource_targets(workload.autoscaler.metrics if workload.autoscaler else ())


def cover_scaling_points(
    case: Case,
    containers: Containers,
    targets: Iterable[ResourceTarget],
    history: History,
    min_replicas: int | None = None,
) -> Containers:
    """Raises requests until the usual usage adds no pod that it does not add today, and lets idle pods go."""
    workload, hpa = case.workload, case.workload.autoscaler
    least = max(1, min_replicas or (hpa.min_replicas if hpa else 1))
    for target in targets:
        resource, name = target.subject
        point = target.point(workload.shape.hpa_request(resource, name))
        proposed = patched_shape(workload, containers).hpa_request(resource, name)
        if point and proposed and resource in GRAIN:
            usage, with_margin = _busy_usage(case, history, target)
            # A pod's memory need not fall with the load, and the HPA drops a pod only if the rest could take its usage.
            to_fall = usage * max((least + 1) / least, _PAST_TOLERANCE) if resource == MEMORY else 0
            floor, needed = (
                min(point, one) * 100 / _highest_percent(case, target) for one in (to_fall, max(to_fall, with_margin))
            )
            shortfall = ceil(max(0, needed - proposed) / GRAIN[resource]) * GRAIN[resource]
            concerned = [one for one in containers if name in (None, one.present.name)]
            raised = {one.present.name: one for one in top_up(workload, concerned, resource, shortfall, _CAUSE)}
            share = floor / (proposed + shortfall)
            containers = tuple(
                _held_above(raised[one.present.name], resource, share) if one.present.name in raised else one
                for one in containers
            )
    return containers


def _held_above(advice: ContainerAdvice, resource: str, share: float) -> ContainerAdvice:
    """Keeps the dead band from holding less than this share of the request."""
    if (sizing := advice.sizings.get(resource)) is None:
        return advice
    least = max(sizing.least_request, ceil(sizing.request * share))
    return advice.with_sizing(resource, replace(sizing, least_request=least))


def _busy_usage(case: Case, history: History, target: ResourceTarget) -> tuple[float, float]:
    """Of a pod or its container, without and with the margin, as amounts. Infinite where it is not known."""
    usage = with_margin = 0.0
    for one in case.workload.shape.running:
        if target.container in (None, one.name):
            keys = case.config.of(one.name).of(target.resource)
            values = pooled(
                between(history.of(target.resource, one.name), case.now - keys.window + 1, math.inf).values()
            )
            busy = percentile(values, 0.99) * AMOUNTS_PER_UNIT[target.resource] if len(values) else math.inf
            usage, with_margin = usage + busy, with_margin + busy * (1 + keys.margin)
    return usage, with_margin


def _highest_percent(case: Case, target: ResourceTarget) -> float:
    usual = 100 * case.config.replicas.max_cpu_target_utilization if target.resource == CPU else _HIGHEST_PERCENT
    request = case.workload.shape.hpa_request(*target.subject)
    return max(
        usual,
        target.percent or (min(_HIGHEST_PERCENT, 100 * target.amount / request) if request and target.amount else 0),
    )


def retarget(case: Case, metrics: Iterable[Json], proposed: PodShape) -> tuple[Json, ...]:
    """The same metrics, each as near to today's scaling point as the proposed request allows."""

    def adjusted(metric: Json) -> Json:
        if (target := resource_target(metric)) is None or target.resource not in GRAIN:
            return metric
        old, new = (shape.hpa_request(*target.subject) for shape in (case.workload.shape, proposed))
        if not (point := target.point(old)) or not new or new == old:
            return metric
        highest = _highest_percent(case, target)
        if target.percent:
            return target._replace(percent=max(1, round(min(highest, 100 * point / new)))).to_metric()
        reach = ceil(new * highest / 100 / GRAIN[target.resource]) * GRAIN[target.resource]
        return target._replace(amount=min(int(point), reach)).to_metric()

    return tuple(map(adjusted, metrics))


def matching_autoscaler(case: Case, proposed: PodShape, cap: int | None) -> tuple[AutoscalerAdvice | None, list[Note]]:
    """With a `cap`, maxReplicas stays."""
    workload, hpa = case.workload, case.workload.autoscaler
    if hpa is None or not present_targets(workload):
        return None, []
    metrics = retarget(case, hpa.metrics, proposed)
    pairs = list(zip(present_targets(workload), resource_targets(metrics), strict=True))
    changes = [f"{old.resource} target from {old.describe()} to {new.describe()}" for old, new in pairs if old != new]
    on_cpu = [pair for pair in pairs if pair[0].resource == CPU]
    most, notes = _range_for(case, hpa, on_cpu, proposed, may_rise=not (cap or hpa.is_pinned))
    if not cpu_target(hpa.metrics) and (losses := list(_lost_capacity(case, most, pairs, proposed))):
        notes.append(Note(reason="HpaCapacity", message=f"at maxReplicas {most} its pods {', and '.join(losses)}"))
    changes += [f"maxReplicas from {hpa.max_replicas} to {most}"] if most != hpa.max_replicas else []
    if changes:
        subject = f"{'HPA' if hpa.kind == HPA else hpa.kind} {hpa.name}"
        message = f"{subject} scales on these requests: change its {' and its '.join(changes)} in the same merge"
        notes.insert(0, Note(reason="HpaTarget", message=message))
    return AutoscalerAdvice(max(1, hpa.min_replicas), most, metrics, hpa.behavior), notes


def _lost_capacity(
    case: Case, most: int, pairs: Sequence[tuple[ResourceTarget, ResourceTarget]], proposed: PodShape
) -> Iterator[str]:
    """Without a CPU target, nothing tells how many pods would make up for it."""
    present = case.workload.shape
    for old, new in pairs:
        before, after = old.point(present.hpa_request(*old.subject)), new.point(proposed.hpa_request(*new.subject))
        if old.resource == MEMORY and before and after and after < before * _SAME_POINT:
            now, today = (format_usage(MEMORY, most * one) for one in (after, before))
            yield f"hold {now} of memory at their target, not today's {today}"
    if proposed.reserved(CPU) < present.reserved(CPU) * _SAME_POINT:
        cores, today_cores = (most * one.reserved(CPU) / 1000 for one in (proposed, present))
        yield f"request {cores:.3g} cores, not today's {today_cores:.3g}"


def _range_for(
    case: Case,
    hpa: Autoscaler,
    pairs: Sequence[tuple[ResourceTarget, ResourceTarget]],
    proposed: PodShape,
    *,
    may_rise: bool,
) -> tuple[int, list[Note]]:
    """Smaller pods need a higher maxReplicas. It grows to today's capacity, as far as the load could call for it."""
    most, shrunk = hpa.max_replicas, []
    for old, new in pairs:
        before, after = (
            old.point(case.workload.shape.hpa_request(*old.subject)),
            new.point(proposed.hpa_request(*new.subject)),
        )
        usage = [
            one
            for name, pods in case.history.usage.get(CPU, {}).items()
            if old.container in (None, name)
            for one in pods.values()
        ]
        if before and after and after < before * _SAME_POINT and usage:
            peak = 1000 * total(usage).peak
            wanted = min(hpa.max_replicas * before, peak * case.config.replicas.max_replicas_factor) / after
            stored = case.memory.count(Setting.MAX_REPLICAS)
            is_held = holds(stored, wanted, case.config.common.dead_band)
            most = max(most, stored if stored and is_held else ceil(wanted)) if may_rise else most
            shrunk.append((before, after, peak))
    messages = (
        f"at maxReplicas {most} its pods serve {most * after / 1000:.3g} cores, not today's "
        f"{hpa.max_replicas * before / 1000:.3g}; "
        f"the load has peaked at {peak / 1000:.3g}"
        for before, after, peak in shrunk
        if most * after < hpa.max_replicas * before * _SAME_POINT
    )
    return most, [Note(reason="HpaCapacity", message=message) for message in messages]
