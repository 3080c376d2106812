"""Replays the HPA controller's control law on a recorded load."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Self

from sizewright.api.proposal import pod_cpu_percent
from sizewright.base.units import NOISE, ceil, parse_quantity
from sizewright.domain.advice import AutoscalerAdvice
from sizewright.domain.history import Series
from sizewright.domain.workload import Autoscaler

_DEFAULT_TOLERANCE = 0.1
_DEFAULT_DOWN_WINDOW_SECONDS = 300


@dataclass(frozen=True, slots=True)
class ControlLaw:
    min_replicas: int
    max_replicas: int
    target_percent: int
    up_tolerance: float = _DEFAULT_TOLERANCE
    down_tolerance: float = _DEFAULT_TOLERANCE
    up_window_seconds: float = 0
    down_window_seconds: float = _DEFAULT_DOWN_WINDOW_SECONDS

    @classmethod
    def of(cls, hpa: Autoscaler | AutoscalerAdvice) -> Self | None:
        """None for an HPA that does not scale on the pod's CPU utilisation."""
        percent = pod_cpu_percent(hpa.metrics)
        if percent is None:
            return None
        up, down = ((hpa.behavior or {}).get(key) or {} for key in ("scaleUp", "scaleDown"))
        tolerances = (float(parse_quantity(str(rules.get("tolerance", _DEFAULT_TOLERANCE)))) for rules in (up, down))
        windows = (
            math.inf if rules.get("selectPolicy") == "Disabled" else rules.get("stabilizationWindowSeconds", default)
            for rules, default in ((up, 0), (down, _DEFAULT_DOWN_WINDOW_SECONDS))
        )
        return cls(hpa.min_replicas, hpa.max_replicas, percent, *tolerances, *windows)


@dataclass(frozen=True, slots=True)
class Scaling:
    average_replicas: float
    time_overloaded: float
    time_at_max: float


def replay(
    law: ControlLaw, load: Series, request_cores: float, *, startup_seconds: int, tick_seconds: int = 60
) -> Scaling:
    """The load holds within each step, and time stands still in a gap. It begins in balance with the first step."""
    ticks_a_step = max(1, load.step // tick_seconds)
    tick = load.step / ticks_a_step
    demands = [cores / request_cores for cores in load.values.tolist() if not math.isnan(cores)]
    replicas = _clamp(law, ceil(100 * demands[0] / law.target_percent))
    highest, lowest = _Window(law.down_window_seconds), _Window(law.up_window_seconds)
    # When each pod that is still starting will be ready.
    starting: deque[tuple[float, int]] = deque()
    unready = replica_ticks = overloaded = at_max = 0
    now = 0.0
    highest.push(now, replicas)
    lowest.push(now, -replicas)
    for demand in demands:
        for _ in range(ticks_a_step):
            now += tick
            while starting and starting[0][0] <= now:
                unready -= starting.popleft()[1]
            wanted = _recommend(law, demand, replicas)
            # Stabilisation: up to the least recent recommendation, down to the greatest.
            settled = _clamp(law, min(max(replicas, -lowest.push(now, -wanted)), highest.push(now, wanted)))
            if settled > replicas and startup_seconds:
                starting.append((now + startup_seconds, settled - replicas))
                unready += settled - replicas
            # Pods that are not ready yet are removed first.
            surplus = replicas - settled
            while surplus > 0 and starting:
                ready_at, pods = starting.pop()
                removed = min(pods, surplus)
                unready, surplus = unready - removed, surplus - removed
                if pods > removed:
                    starting.append((ready_at, pods - removed))
            replicas = settled
            replica_ticks += replicas
            overloaded += demand > (replicas - unready) * (1 + NOISE)
            at_max += replicas == law.max_replicas
    ticks = len(demands) * ticks_a_step
    return Scaling(replica_ticks / ticks, overloaded / ticks, at_max / ticks)


def _recommend(law: ControlLaw, demand: float, replicas: int) -> int:
    """Pods that are starting count as idle, and utilisation is cut to a whole percent, as in the controller."""
    ratio = int(100 * demand / replicas + 1e-4) / law.target_percent
    if 1 - law.down_tolerance - 1e-9 <= ratio <= 1 + law.up_tolerance + 1e-9:
        return replicas
    return math.ceil(ratio * replicas - 1e-9)


def _clamp(law: ControlLaw, replicas: int) -> int:
    return min(max(replicas, law.min_replicas, 1), law.max_replicas)


class _Window:
    """The greatest value within a sliding span of time."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._candidates: deque[tuple[float, int]] = deque()

    def push(self, now: float, value: int) -> int:
        candidates = self._candidates
        while candidates and candidates[-1][1] <= value:
            candidates.pop()
        while candidates and candidates[0][0] <= now - self._seconds:
            candidates.popleft()
        candidates.append((now, value))
        return candidates[0][1]
