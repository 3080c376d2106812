"""Under an HPA a request and its target are one decision, since together they set when pods are added.

Where the HPA holds pods at its scaling point, that point stays. Where they never near it, it falls with the request.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sizewright.api.hpa_metrics import ResourceTarget, cpu_target, resource_target, resource_targets
from sizewright.api.objects import Json
from sizewright.api.values import MAX_REPLICAS, Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, RESOURCES, ceil, format_usage
from sizewright.domain.advice import Case
from sizewright.domain.decision import Decision, Plan
from sizewright.domain.history import total
from sizewright.domain.pods import PodShape
from sizewright.domain.scaling import SAME_POINT, present_targets, tuned_shape
from sizewright.domain.workload import HPA, Autoscaler, Workload
from sizewright.guards.order import guarded
from sizewright.usage.profile import Profile

# With its 10% tolerance, an HPA at this target acts by the time a pod has used its request. Above it, a pod on a full
# node might never get the CPU that would add a replica.
_HIGHEST_PERCENT = 90
# Usage must be this far under the point to leave the HPA's 10% tolerance.
_PAST_TOLERANCE = 1.12


class _Shrunk(NamedTuple):
    """A target whose scaling point falls, with the usage of a pod at that point today and afterwards."""

    target: ResourceTarget
    before: float
    after: float


def cover_scaling_points(
    case: Case, profile: Profile, plan: Plan, targets: Iterable[ResourceTarget], min_replicas: int | None = None
) -> Plan:
    """Raises requests until the usual usage adds no pod that it does not add today, and lets idle pods go."""
    workload, hpa = case.workload, case.workload.autoscaler
    least = max(1, min_replicas or (hpa.min_replicas if hpa else 1))
    for target in targets:
        resource, name = target.subject
        point = target.point(tuned_shape(case).hpa_request(resource, name))
        proposed = plan.shape(workload).hpa_request(resource, name)
        if point and proposed and resource in RESOURCES:
            usage, with_margin = _busy_usage(case, profile, target)
            # A pod's memory need not fall with the load, and the HPA drops a pod only if the rest could take its usage.
            to_fall = usage * max((least + 1) / least, _PAST_TOLERANCE) if resource == MEMORY else 0
            floor, needed = (
                min(point, one) * 100 / _highest_percent(case, target) for one in (to_fall, max(to_fall, with_margin))
            )
            shortfall = _in_grains(resource, max(0, needed - proposed))
            if shortfall and (key := largest_request(workload, plan, resource, name)):
                plan = plan.setting({key: plan[key].moved(plan[key].value + shortfall, "HPA scaling point")})
            # The dead band may hold no less than this share of each request.
            share, own = floor / (proposed + shortfall), plan.requests(name).items()
            plan = plan.setting(
                {key: one.with_floor(ceil(one.value * share)) for key, one in own if key.resource == resource}
            )
    return plan


def largest_request(workload: Workload, plan: Plan, resource: str, container: str | None = None) -> Key | None:
    """Of those that a patch can reach."""
    own = (key for key in plan.requests(container) if key.resource == resource and workload.can_resize(key.container))
    return max(own, key=lambda key: plan[key].value, default=None)


def _in_grains(resource: str, amount: float) -> int:
    return ceil(amount / RESOURCES[resource].grain) * RESOURCES[resource].grain


def _busy_usage(case: Case, profile: Profile, target: ResourceTarget) -> tuple[float, float]:
    """Of a pod or its container, without and with the margin, as amounts. Infinite where it is not known."""
    usage = with_margin = 0.0
    for one in case.workload.shape.running:
        if target.container in (None, one.name):
            own, margin = profile.of(target.resource, one.name), case.config.of(one.name).of(target.resource).margin
            busy = own.percentile(0.99) * RESOURCES[target.resource].amounts_per_unit if own.pods else math.inf
            usage, with_margin = usage + busy, with_margin + busy * (1 + margin)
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
        if (target := resource_target(metric)) is None or target.resource not in RESOURCES:
            return metric
        old, new = (shape.hpa_request(*target.subject) for shape in (tuned_shape(case), proposed))
        if not (point := target.point(old)) or not new or new == old:
            return metric
        highest = _highest_percent(case, target)
        if target.percent:
            return target._replace(percent=max(1, round(min(highest, 100 * point / new)))).to_metric()
        reach = _in_grains(target.resource, new * highest / 100)
        return target._replace(amount=min(int(point), reach)).to_metric()

    return tuple(map(adjusted, metrics))


def match_autoscaler(case: Case, profile: Profile, plan: Plan) -> Plan:
    """Gives the workload's autoscaler the targets and the range that the settled requests need."""
    workload, hpa = case.workload, case.workload.autoscaler
    if hpa is None or not (today := present_targets(workload)):
        return plan
    shape = plan.shape(workload)
    draft = Autoscaler("", max(1, hpa.min_replicas), hpa.max_replicas, retarget(case, hpa.metrics, shape), hpa.behavior)
    shrunk = list(_shrunk(zip(today, resource_targets(draft.metrics), strict=True), tuned_shape(case), shape))
    peaks = {
        one: peak for one in shrunk if one.target.resource == CPU and (peak := _peak(profile, one.target)) is not None
    }
    if peaks and not (profile.cap_in_use or hpa.is_pinned):
        # Smaller pods need a higher maxReplicas. It grows to today's capacity, as far as the load could call for it.
        factor, present = case.config.replicas.max_replicas_factor, hpa.max_replicas
        need = max(min(present * one.before, peak * factor) / one.after for one, peak in peaks.items())
        most = Decision(present, ceil(need), "max-replicas-factor", need, incumbents=(case.stored(MAX_REPLICAS),))
        plan = plan.setting({MAX_REPLICAS: most.at_least(present, "today's maxReplicas")})
    plan = guarded(case, profile, replace(plan, autoscaler_draft=draft).carrying(hpa.values, draft.values))
    new = draft.with_values(plan.values)
    pairs = zip(today, resource_targets(new.metrics), strict=True)
    changes = [f"{old.resource} target from {old.describe()} to {one.describe()}" for old, one in pairs if old != one]
    changes += [f"maxReplicas from {hpa.max_replicas} to {new.max_replicas}"] * (new.max_replicas != hpa.max_replicas)
    if changes:
        subject = f"{'HPA' if hpa.kind == HPA else hpa.kind} {hpa.name}"
        message = f"{subject} scales on these requests: change its {' and its '.join(changes)} in the same merge"
        plan = plan.noting(Reason.HPA_TARGET, message)
    losses = [
        f"serve {new.max_replicas * one.after / 1000:.3g} cores, not today's "
        f"{hpa.max_replicas * one.before / 1000:.3g}; the load has peaked at {peak / 1000:.3g}"
        for one, peak in peaks.items()
        if new.max_replicas * one.after < hpa.max_replicas * one.before * SAME_POINT
    ]
    if not cpu_target(hpa.metrics):
        losses.append(", and ".join(_lost_capacity(new.max_replicas, shrunk, workload.shape, shape)))
    for loss in filter(None, losses):
        plan = plan.noting(Reason.HPA_CAPACITY, f"at maxReplicas {new.max_replicas} its pods {loss}")
    return plan


def _shrunk(
    pairs: Iterable[tuple[ResourceTarget, ResourceTarget]], present: PodShape, proposed: PodShape
) -> Iterator[_Shrunk]:
    for old, new in pairs:
        before, after = old.point(present.hpa_request(*old.subject)), new.point(proposed.hpa_request(*new.subject))
        if before and after and after < before * SAME_POINT:
            yield _Shrunk(old, before, after)


def _peak(profile: Profile, target: ResourceTarget) -> float | None:
    """Of all pods together, in millicores."""
    containers = profile.history.usage.get(CPU, {}).items()
    series = [one for name, pods in containers if target.container in (None, name) for one in pods.values()]
    return 1000 * total(series).peak if series else None


def _lost_capacity(most: int, shrunk: Sequence[_Shrunk], present: PodShape, proposed: PodShape) -> Iterator[str]:
    """Without a CPU target, nothing tells how many pods would make up for it."""
    for one in (one for one in shrunk if one.target.resource == MEMORY):
        now, today = (format_usage(MEMORY, most * point) for point in (one.after, one.before))
        yield f"hold {now} of memory at their target, not today's {today}"
    if proposed.reserved(CPU) < present.reserved(CPU) * SAME_POINT:
        cores, today_cores = (most * one.reserved(CPU) / 1000 for one in (proposed, present))
        yield f"request {cores:.3g} cores, not today's {today_cores:.3g}"
