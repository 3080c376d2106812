"""Moves requests and limits to the nearest values that the namespace admits, and keeps whole cores whole.

Where there are none, they stay as usage asks, and `violations` says what must change.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from sizewright.base.units import CPU, GRAIN, MEMORY, SIZED
from sizewright.domain.advice import Case, Cause, ContainerAdvice, Containers, Origin, patched_shape
from sizewright.domain.pods import PodShape, has_pod_level_resources, pod_limits, pod_requests, qos_class
from sizewright.domain.policies import LimitRule, Policies, exceeds_ratio, quotas_on
from sizewright.domain.workload import Workload

_CORE = 1000
# Room for bursts, in a limit that only a rule asks for.
_ADDED_LIMIT_FACTOR = Fraction(2)
_UNBOUNDED = 2**62

# A value, and the rule that it comes from.
_Bound = tuple[int, str]


@dataclass(frozen=True, slots=True)
class _Bounds:
    least: _Bound
    most: _Bound
    ratio: tuple[Fraction, str] | None


@dataclass(slots=True)
class _Slot:
    """One resource of one container, while it is being moved."""

    resource: str
    bounds: _Bounds
    request: int
    limit: int | None
    least_limit: int
    # Request and limit move together, in these steps.
    tied: bool
    grain: int
    rule: str = ""

    def move(self, request: int, rule: str) -> None:
        if request != self.request:
            self.request, self.rule = request, rule
        if self.limit is not None:
            self.limit = request if self.tied else max(self.limit, request)

    @property
    def lowest_request(self) -> int:
        ratio = self.bounds.ratio
        by_ratio = _request_for(self.resource, self.limit, ratio[0]) if ratio and self.limit and not self.tied else 0
        return max(self.bounds.least[0], self.grain, by_ratio, self.least_limit if self.tied else 0)


def fit_namespace(case: Case, containers: Containers) -> Containers:
    policies, shape = case.policies, case.workload.shape
    is_tied = any(sizing.is_tied for one in containers for sizing in one.sizings.values())
    fitted = tuple(containers)
    if is_tied or policies.limit_rules or policies.quotas or has_pod_level_resources(shape):
        for resource in SIZED:
            fitted = _fit_resource(case, fitted, resource)
    return fitted


def _fit_resource(case: Case, containers: Containers, resource: str) -> Containers:
    workload, policies = case.workload, case.policies
    shape = patched_shape(workload, containers)
    own = _bounds([rule for rule in policies.limit_rules if not rule.is_for_pod], resource)
    whole = _bounds([rule for rule in policies.limit_rules if rule.is_for_pod], resource)
    if resource in shape.pod_limits:
        own = replace(own, most=min(own.most, (shape.pod_limits[resource], "the pod's spec.resources")))
    demand = _demand_for_limit(workload, shape, policies, resource, own, whole)
    slots = {
        one.present.name: _fit_container(case, one, resource, own, demand)
        for one in containers
        if resource in one.sizings
    }

    def advised() -> Containers:
        return tuple(
            _with_slot(one, slots[one.present.name]) if one.present.name in slots else one for one in containers
        )

    def current() -> PodShape:
        return replace(patched_shape(workload, advised()), overhead={})

    movable = [slot for name, slot in slots.items() if workload.can_resize(name)]
    if resource not in shape.pod_limits:
        _lower_limits(movable, pod_limits(current()).get(resource, 0) - whole.most[0], whole.most[1])
    if resource not in shape.pod_requests:
        limit = pod_limits(current()).get(resource)
        by_ratio = (_request_for(resource, limit, whole.ratio[0]), whole.ratio[1]) if whole.ratio and limit else (0, "")
        least = max(whole.least, by_ratio)
        if pod_requests(current()).get(resource, 0) < least[0]:
            _raise_requests(movable, least[0] - current().reserved(resource), least[1])
    needed = sum(slot.least_limit for slot in slots.values())
    if resource == MEMORY and needed > shape.pod_limits.get(resource, _UNBOUNDED):
        # Lower requests would be admitted, and the pod then killed at its own limit.
        return advised()
    pod_level = shape.pod_requests.get(resource, shape.pod_limits.get(resource, _UNBOUNDED))
    most = min(whole.most, (pod_level, "the pod's spec.resources"))
    _lower_requests(movable, PodShape(current().containers).reserved(resource) - most[0], most[1])
    return advised()


def _bounds(rules: Sequence[LimitRule], resource: str) -> _Bounds:
    def named(field: str, label: str) -> list[tuple[int, str]]:
        found = ((getattr(rule, field).get(resource), rule) for rule in rules)
        return [(value, f"LimitRange {rule.source} {label}") for value, rule in found if value is not None]

    ratio = min(named("max_ratio", "maxLimitRequestRatio"), default=None)
    return _Bounds(
        max(named("min", "min"), default=(0, "")),
        min(named("max", "max"), default=(_UNBOUNDED, "")),
        (Fraction(ratio[0]), ratio[1]) if ratio else None,
    )


def _demand_for_limit(
    workload: Workload, shape: PodShape, policies: Policies, resource: str, own: _Bounds, whole: _Bounds
) -> str | None:
    """The rule, if any, that refuses a container without a limit."""
    demands = [own.ratio[1]] if own.ratio else []
    if resource not in pod_limits(shape):
        demands += [whole.most[1], whole.ratio[1] if whole.ratio else ""]
    if not has_pod_level_resources(shape):
        demands += [
            f"ResourceQuota {q.name}" for q in quotas_on(workload, shape, policies) if f"limits.{resource}" in q.hard
        ]
    return next(filter(None, demands), None)


def _fit_container(case: Case, advice: ContainerAdvice, resource: str, bounds: _Bounds, demand: str | None) -> _Slot:
    sizing, cap = advice.sizings[resource], case.config.of(advice.present.name).of(resource).most or _UNBOUNDED
    tied = sizing.is_tied
    # The static CPU manager gives cores of their own only to Guaranteed containers that ask for whole ones.
    has_cores = (
        resource == CPU
        and tied
        and qos_class(case.workload.shape) == "Guaranteed"
        and not advice.present.limits.get(CPU, 1) % _CORE
    )
    grain = _CORE if has_cores and _round_up(sizing.request, _CORE) <= cap else GRAIN[resource]
    # Too little CPU is slow; too little memory is killed, so that limit gives way to no rule.
    least_limit = sizing.least_limit if resource == MEMORY else min(sizing.least_limit, bounds.most[0])
    slot = _Slot(resource, bounds, sizing.request, sizing.limit, least_limit, tied, grain)
    if grain == _CORE:
        slot.move(_round_up(slot.request, grain), "Guaranteed QoS")
    if least_limit > bounds.most[0] or bounds.least[0] > bounds.most[0]:
        return slot
    if slot.request < bounds.least[0]:
        slot.move(_round_up(bounds.least[0], grain), bounds.least[1])
    if slot.request > bounds.most[0]:
        whole_steps = bounds.most[0] // grain * grain
        slot.move(
            whole_steps
            if whole_steps >= slot.lowest_request or (not tied and whole_steps >= bounds.least[0])
            else bounds.most[0],
            bounds.most[1],
        )
    if slot.limit is None and demand:
        factor = min(_ADDED_LIMIT_FACTOR, bounds.ratio[0]) if bounds.ratio else _ADDED_LIMIT_FACTOR
        slot.limit, slot.rule = (
            max(int(slot.request * factor) // grain * grain, slot.request, least_limit),
            slot.rule or demand,
        )
    if slot.limit is not None and slot.limit > bounds.most[0]:
        slot.limit, slot.rule = bounds.most[0], slot.rule or bounds.most[1]
    if bounds.ratio and slot.request < slot.lowest_request:
        slot.move(slot.lowest_request, bounds.ratio[1])
    return slot


def _lower_limits(slots: Sequence[_Slot], excess: int, rule: str) -> None:
    """Headroom above the requests goes first."""
    limited = [slot for slot in slots if slot.limit is not None]
    spare = [max(0, (slot.limit or 0) - max(slot.request, slot.least_limit)) for slot in limited]
    for slot, cut in zip(limited, _shares(limited, spare, min(excess, sum(spare))), strict=True):
        if cut:
            slot.limit, slot.rule, excess = (slot.limit or 0) - cut, slot.rule or rule, excess - cut
    spare = [max(0, (slot.limit or 0) - max(slot.bounds.least[0], slot.grain, slot.least_limit)) for slot in limited]
    for slot, cut in zip(limited, _shares(limited, spare, excess), strict=True):
        if cut:
            slot.limit = (slot.limit or 0) - cut
            slot.move(min(slot.request, slot.limit), rule)


def _raise_requests(slots: Sequence[_Slot], shortfall: int, rule: str) -> None:
    """Within the present limits first, since a higher limit can break a ratio again."""
    for within_limits in (True, False):
        caps = [slot.limit if within_limits and slot.limit else slot.bounds.most[0] for slot in slots]
        room = [
            max(0, min(cap - slot.request, _round_up(shortfall, slot.grain)))
            for slot, cap in zip(slots, caps, strict=True)
        ]
        for slot, rise in zip(slots, _shares(slots, room, min(shortfall, sum(room))), strict=True):
            slot.move(slot.request + rise, rule)
            shortfall -= rise


def _lower_requests(slots: Sequence[_Slot], excess: int, rule: str) -> None:
    spare = [max(0, slot.request - slot.lowest_request) for slot in slots]
    for slot, cut in zip(slots, _shares(slots, spare, excess), strict=True):
        slot.move(slot.request - cut, rule)


def _shares(slots: Sequence[_Slot], room: Sequence[int], amount: int) -> list[int]:
    """The amount, divided in proportion to each slot's room. Nothing, if all of the room would not do."""
    if not 0 < amount <= sum(room):
        return [0] * len(slots)
    shares, left, room_left = [], amount, sum(room)
    for slot, own in zip(slots, room, strict=True):
        shares.append(min(own, _round_up(-(-max(0, left) * own // room_left), slot.grain)) if own else 0)
        left, room_left = left - shares[-1], room_left - own
    return shares


def _with_slot(advice: ContainerAdvice, slot: _Slot) -> ContainerAdvice:
    sizing = advice.sizings[slot.resource].with_request(slot.request, Cause(slot.rule, Origin.CLUSTER))
    # The bounds become a VPA's range, which must be admissible too.
    lower, upper = (
        max(sizing.lower, min(slot.bounds.least[0], slot.request)),
        min(sizing.upper, max(slot.bounds.most[0], slot.request)),
    )
    return advice.with_sizing(
        slot.resource, replace(sizing, limit=slot.limit, lower=lower, upper=upper, bound_by=slot.rule)
    )


def _request_for(resource: str, limit: int, ratio: Fraction) -> int:
    request = min(limit, _round_up(math.ceil(limit / ratio), GRAIN[resource]))
    return min(limit, request + GRAIN[resource]) if exceeds_ratio(resource, request, limit, ratio) else request


def _round_up(amount: int, grain: int) -> int:
    return -(-amount // grain) * grain
