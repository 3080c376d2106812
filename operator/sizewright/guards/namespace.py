"""Moves requests and limits to the nearest values that the namespace admits, and keeps whole cores whole.

Where there are none, they stay as usage asks, and `violations` says what must change.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, RESOURCES, SIZED
from sizewright.domain.advice import Case
from sizewright.domain.decision import Decision, Plan
from sizewright.domain.pods import PodShape, has_pod_level_resources, pod_limits, pod_requests, qos_class
from sizewright.domain.policies import LimitRule, Policies, exceeds_ratio, quotas_on
from sizewright.domain.workload import Workload
from sizewright.guards.dead_band import DEAD_BAND
from sizewright.usage.profile import Profile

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
    # The request that it had before the dead band, or else the present one.
    unheld: int
    rule: str = ""

    def move(self, request: int, rule: str) -> None:
        if request != self.request:
            self.request, self.rule = request, rule
        if self.limit is not None:
            self.limit = request if self.tied else max(self.limit, request)

    def credit(self, rule: str, *, is_floor: bool) -> None:
        """A held request that lies on a bound would no longer name the rule that first put it there."""
        if self.unheld != self.request and (self.unheld < self.request) == is_floor:
            self.rule = self.rule or rule

    @property
    def lowest_request(self) -> int:
        ratio = self.bounds.ratio
        by_ratio = _request_for(self.resource, self.limit, ratio[0]) if ratio and self.limit and not self.tied else 0
        return max(self.bounds.least[0], self.grain, by_ratio, self.least_limit if self.tied else 0)


def fit_namespace(case: Case, _: Profile, plan: Plan) -> Plan:
    policies, requests = case.policies, plan.open(REQUEST)
    has_rules = policies.limit_rules or policies.quotas or has_pod_level_resources(case.workload.shape)
    for resource in SIZED if requests and (has_rules or any(plan[key].is_tied for key in requests)) else ():
        plan = _fit_resource(case, plan, resource)
    return plan


def _fit_resource(case: Case, plan: Plan, resource: str) -> Plan:
    workload, policies, shape = case.workload, case.policies, plan.shape(case.workload)
    own = _bounds([rule for rule in policies.limit_rules if not rule.is_for_pod], resource)
    whole = _bounds([rule for rule in policies.limit_rules if rule.is_for_pod], resource)
    if resource in shape.pod_limits:
        own = replace(own, most=min(own.most, (shape.pod_limits[resource], "the pod's spec.resources")))
    demand = _demand_for_limit(workload, shape, policies, resource, own, whole)
    slots = {
        key: _fit_container(case, plan, key, own, demand) for key in plan.open(REQUEST) if key.resource == resource
    }

    for key, slot in slots.items():
        if slot.grain == _CORE and plan[key].value < slot.request == plan[key].present:
            why = "keeps its whole cores, which a node may reserve for it, as no smaller whole number fits its usage or"
            plan = plan.saying(key, Reason.WHOLE_CORES, f"{why} max-step; qos: may-change cuts the request anyway")

    def current() -> PodShape:
        return replace(_with_slots(plan, slots).shape(workload), overhead={})

    movable = [slot for key, slot in slots.items() if workload.can_resize(key.container)]
    if resource not in shape.pod_limits:
        _lower_limits(movable, pod_limits(current()).get(resource, 0) - whole.most[0], whole.most[1])
    if resource not in shape.pod_requests:
        limit = pod_limits(current()).get(resource)
        by_ratio = (_request_for(resource, limit, whole.ratio[0]), whole.ratio[1]) if whole.ratio and limit else (0, "")
        least = max(whole.least, by_ratio)
        if pod_requests(current()).get(resource, 0) <= least[0]:
            _raise_requests(movable, least[0] - current().reserved(resource), least[1])
    needed = sum(slot.least_limit for slot in slots.values())
    # Lower requests would be admitted, and the pod then killed at its own limit.
    if not (RESOURCES[resource].shortage_kills and needed > shape.pod_limits.get(resource, _UNBOUNDED)):
        pod_level = shape.pod_requests.get(resource, shape.pod_limits.get(resource, _UNBOUNDED))
        most = min(whole.most, (pod_level, "the pod's spec.resources"))
        _lower_requests(movable, PodShape(current().containers).reserved(resource) - most[0], most[1])
    return _with_slots(plan, slots)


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


def _fit_container(case: Case, plan: Plan, key: Key, bounds: _Bounds, demand: str | None) -> _Slot:
    request, limit, resource, tied = plan[key], plan[key.limit], key.resource, plan[key].is_tied
    # The static CPU manager gives cores of their own only to Guaranteed containers that ask for whole ones.
    has_cores = (
        resource == CPU and tied and qos_class(case.workload.shape) == "Guaranteed" and not (limit.present or 1) % _CORE
    )
    grain = _CORE if has_cores and _round_up(request.value, _CORE) <= request.ceiling else RESOURCES[resource].grain
    # A limit that would kill gives way to no rule.
    least_limit = limit.floor if RESOURCES[resource].shortage_kills else min(limit.floor, bounds.most[0])
    unheld = request.unheld if request.rule == DEAD_BAND and request.unheld else request.value
    slot = _Slot(resource, bounds, request.value, limit.value or None, least_limit, tied, grain, unheld)
    if grain == _CORE:
        slot.move(_round_up(slot.request, grain), "Guaranteed QoS")
        slot.credit("Guaranteed QoS", is_floor=True)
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
    # A limit that follows its request meets the ratio at any request.
    is_fixed = not case.keys(key).limit.ratio or limit.value == limit.floor
    lowest = (slot.lowest_request, bounds.ratio[1] if bounds.ratio and is_fixed else "")
    for (bound, rule), is_floor in ((bounds.least, True), (lowest, True), (bounds.most, False)):
        if slot.request == bound:
            slot.credit(rule, is_floor=is_floor)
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
            if len(slots) == 1:
                slot.credit(rule, is_floor=True)


def _lower_requests(slots: Sequence[_Slot], excess: int, rule: str) -> None:
    spare = [max(0, slot.request - slot.lowest_request) for slot in slots]
    for slot, cut in zip(slots, _shares(slots, spare, excess), strict=True):
        slot.move(slot.request - cut, rule)
        if not excess and len(slots) == 1:
            slot.credit(rule, is_floor=False)


def _shares(slots: Sequence[_Slot], room: Sequence[int], amount: int) -> list[int]:
    """The amount, divided in proportion to each slot's room. Nothing, if all of the room would not do."""
    if not 0 < amount <= sum(room):
        return [0] * len(slots)
    shares, left, room_left = [], amount, sum(room)
    for slot, own in zip(slots, room, strict=True):
        shares.append(min(own, _round_up(-(-max(0, left) * own // room_left), slot.grain)) if own else 0)
        left, room_left = left - shares[-1], room_left - own
    return shares


def _with_slots(plan: Plan, slots: Mapping[Key, _Slot]) -> Plan:
    decisions: dict[Key, Decision] = {}
    for key, slot in slots.items():
        request = plan[key].moved(slot.request, slot.rule)
        rule = slot.rule if slot.rule and slot.unheld != slot.request else request.rule
        # The bounds become a VPA's range, which must be admissible too.
        lower = max(request.lower, min(slot.bounds.least[0], slot.request))
        upper = min(request.upper, max(slot.bounds.most[0], slot.request))
        decisions[key] = replace(request, rule=rule, lower=lower, upper=upper, bound_by=slot.rule)
        decisions[key.limit] = replace(plan[key.limit], value=slot.limit or 0)
    return plan.setting(decisions)


def _request_for(resource: str, limit: int, ratio: Fraction) -> int:
    request = min(limit, _round_up(math.ceil(limit / ratio), grain := RESOURCES[resource].grain))
    return min(limit, request + grain) if exceeds_ratio(resource, request, limit, ratio) else request


def _round_up(amount: int, grain: int) -> int:
    return -(-amount // grain) * grain
