"""The control law of the HPA controller, replayed on a load that holds within each step.

The controller acts every 15 seconds, and nearly always does nothing. So only the moments at which it can act are
visited, and arrays are made from those.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sizewright.api.objects import Json
from sizewright.base.units import ceil, parse_quantity
from sizewright.domain.history import Floats
from sizewright.domain.workload import Autoscaler

SYNC_SECONDS = 15
_EDGE = 1e-9
Counts = NDArray[np.int64]


class Policy(NamedTuple):
    is_percent: bool
    value: int
    period_seconds: float


class Direction(NamedTuple):
    window_seconds: float
    policies: tuple[Policy, ...]
    tolerance: float = 0.1
    select: str = "Max"

    def under(self, rules: Json) -> "Direction":
        policies = tuple(
            Policy(one["type"] == "Percent", one["value"], one["periodSeconds"]) for one in rules.get("policies") or ()
        )
        tolerance = float(parse_quantity(str(rules.get("tolerance", self.tolerance))))
        window = rules.get("stabilizationWindowSeconds", self.window_seconds)
        return Direction(window, policies or self.policies, tolerance, rules.get("selectPolicy") or self.select)


_UP = Direction(0, (Policy(False, 4, 15), Policy(True, 100, 15)))
_DOWN = Direction(300, (Policy(True, 100, 15),))


@dataclass(frozen=True, slots=True)
class ControlLaw:
    min_replicas: int
    max_replicas: int
    up: Direction = _UP
    down: Direction = _DOWN
    # Without one, the controller heads for the greatest recent recommendation, even upwards after the load has fallen.
    # It at most doubles the count, or takes it to 4, each time that it acts.
    has_behavior: bool = False

    @classmethod
    def of(cls, hpa: Autoscaler) -> Self:
        up, down = (
            default.under((hpa.behavior or {}).get(key) or {})
            for key, default in (("scaleUp", _UP), ("scaleDown", _DOWN))
        )
        return cls(max(1, hpa.min_replicas), max(1, hpa.min_replicas, hpa.max_replicas), up, down, bool(hpa.behavior))

    def clamp(self, replicas: int) -> int:
        return min(max(replicas, self.min_replicas), self.max_replicas)


def control(
    law: ControlLaw,
    needs: Floats,
    step: int,
    *,
    startup_seconds: float,
    percent: int | None,
    sync_seconds: float = SYNC_SECONDS,
) -> tuple[Counts, Counts]:
    """The pods, and the ready ones, at each sync. It begins in balance with the first step.

    `needs` is the load of each step over a pod's scaling point. With `percent`, utilisation is cut to whole percents.
    """
    syncs = max(1, round(step / sync_seconds))
    run = _Run(law, needs.tolist(), syncs, step / syncs, startup_seconds, percent or 10**6)
    ticks, replicas, ready = np.array(run.changes(), dtype=np.int64).T
    lengths = np.diff(ticks, append=len(needs) * syncs)
    return np.repeat(replicas, lengths), np.repeat(ready, lengths)


class _Run:
    """Times are in syncs."""

    def __init__(
        self, law: ControlLaw, needs: list[float], syncs: int, seconds: float, startup_seconds: float, grain: int
    ) -> None:
        self._law, self._needs, self._syncs, self._seconds, self._grain = law, needs, syncs, seconds, grain
        self._startup = math.ceil(startup_seconds / seconds)
        self._replicas = self._ready = law.clamp(ceil(needs[0]))
        # When each group of pods that is still starting will be ready.
        self._starting: deque[tuple[int, int]] = deque()
        # Recent changes of the count, for the rate policies.
        self._rises: list[tuple[int, int]] = []
        self._falls: list[tuple[int, int]] = []

    def changes(self) -> list[tuple[int, int, int]]:
        law, starting, end = self._law, self._starting, len(self._needs) * self._syncs
        highest, lowest = (_Window(one.window_seconds / self._seconds) for one in (law.down, law.up))
        now, wanted, changes = 0, self._replicas, []
        while now < end:
            # The last recommendation was repeated at every sync since.
            most, least = highest.push(now, wanted), -lowest.push(now, -wanted)
            while starting and starting[0][0] <= now:
                self._ready += starting.popleft()[1]
            before, wanted = self._replicas, law.clamp(self._recommend(self._needs[now // self._syncs]))
            # Stabilisation: up to the least recent recommendation, down to the greatest.
            goal = max(most, wanted)
            if law.has_behavior:
                goal = min(goal, max(before, min(least, wanted)))
            if goal != before:
                self._scale(now, self._within_rate(now, goal))
            changes.append((now, self._replicas, self._ready))
            step_end = (now // self._syncs + 1) * self._syncs
            if self._replicas != before:
                following = now + 1
            elif goal != before:
                following = min(step_end, self._next_allowance(now))
            elif wanted != before:
                following = min(step_end, (highest if wanted < before else lowest).expiry())
            else:
                following = step_end if starting else self._next_disturbance(now)
            now = max(now + 1, min(following, starting[0][0]) if starting else following)
        return changes

    def _recommend(self, need: float) -> int:
        law, replicas, ready, grain = self._law, self._replicas, self._ready, self._grain
        ratio = int(grain * need / ready + 1e-4) / grain
        if ratio > 1 and ready < replicas:
            # Pods that are starting count as idle, which may hold the count but never lowers it.
            ratio, ready = max(1, int(grain * need / replicas + 1e-4) / grain), replicas
        if 1 - law.down.tolerance - _EDGE <= ratio <= 1 + law.up.tolerance + _EDGE:
            return replicas
        return math.ceil(ratio * ready - _EDGE)

    def _within_rate(self, now: int, goal: int) -> int:
        replicas, sign = self._replicas, 1 if goal > self._replicas else -1
        if not self._law.has_behavior:
            return min(goal, max(2 * replicas, 4))
        rules = self._law.up if sign > 0 else self._law.down
        reaches, events = [], self._rises + self._falls
        for is_percent, value, period in rules.policies:
            start = replicas - sum(change for at, change in events if at > now - period / self._seconds)
            by_percent = (math.ceil if sign > 0 else math.floor)(start * (1 + sign * value / 100))
            reaches.append(sign * ((by_percent if is_percent else start + sign * value) - replicas))
        reach = 0 if rules.select == "Disabled" else (min if rules.select == "Min" else max)(reaches)
        return replicas + sign * max(0, min(reach, abs(goal - replicas)))

    def _scale(self, now: int, replicas: int) -> None:
        change, starting = replicas - self._replicas, self._starting
        if change and self._law.has_behavior:
            self._record(now, change)
        if change > 0 and self._startup:
            starting.append((now + self._startup, change))
            change = 0
        # Pods that are not ready yet are removed first.
        while change < 0 and starting:
            ready_at, pods = starting.pop()
            change += pods
            if change > 0:
                starting.append((ready_at, change))
                change = 0
        self._replicas, self._ready = replicas, self._ready + change

    def _record(self, now: int, change: int) -> None:
        """The controller overwrites a change that its own direction is done with, even if the other counts it."""
        events, rules = (self._rises, self._law.up) if change > 0 else (self._falls, self._law.down)
        cutoff = now - max(one.period_seconds for one in rules.policies) / self._seconds
        slot = max((index for index, (at, _) in enumerate(events) if at <= cutoff), default=len(events))
        events[slot : slot + 1] = [(now, change)]

    def _next_allowance(self, now: int) -> int:
        periods = [one.period_seconds / self._seconds for one in (*self._law.up.policies, *self._law.down.policies)]
        ends = (math.ceil(at + period) for at, _ in self._rises + self._falls for period in periods)
        return min((end for end in ends if end > now), default=2**62)

    def _next_disturbance(self, now: int) -> int:
        """The next step whose load may move the count."""
        law, replicas, needs = self._law, self._replicas, self._needs
        low = min(replicas - 1, replicas * (1 - law.down.tolerance)) + replicas / self._grain
        high = replicas * (1 + law.up.tolerance) if replicas < law.max_replicas else math.inf
        low, index = low if replicas > law.min_replicas else -1, now // self._syncs + 1
        while index < len(needs) and low < needs[index] <= high:
            index += 1
        return index * self._syncs


class _Window:
    """The greatest of the recommendations before this sync, within a sliding span."""

    def __init__(self, syncs: float) -> None:
        self._syncs = syncs
        self._candidates: deque[tuple[float, int]] = deque()

    def push(self, now: int, value: int) -> int:
        candidates = self._candidates
        while candidates and candidates[-1][1] <= value:
            candidates.pop()
        candidates.append((now - 1 + self._syncs, value))
        while candidates and candidates[0][0] <= now:
            candidates.popleft()
        return candidates[0][1] if candidates else -(2**62)

    def expiry(self) -> int:
        return math.ceil(self._candidates[0][0])
