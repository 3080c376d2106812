"""Seeded histories with bursts, steps, trends, churn and glitches, under each QoS class and policy."""

from typing import NamedTuple

import numpy as np

from sizewright.base.units import CPU, MEMORY, MIB, SIZED, round_up
from sizewright.domain.history import History, Series
from sizewright.domain.pods import Container
from sizewright.domain.workload import Workload
from tests.unit.factories import DAY_STEPS, NOW, container, daily, workload

PATTERNS = ("flat", "burst", "step", "trend", "churn", "glitch")
POLICIES = (
    {},
    {"cpu-request-percentile": 0.5, "mem-request-percentile": 0.9},
    {"cpu-limit": "none", "mem-limit": "request"},
    {"cpu-limit": "2x", "mem-limit": "1.5x"},
    {"cpu-limit": "request", "mem-limit": "request", "mem-request-percentile": 0.5},
    {"cpu-max": "500m", "mem-max": "600Mi"},
    {"max-step": "30%", "controlled-resources": "cpu"},
    {"specification": True},
    {"guards": False},
)


class Generated(NamedTuple):
    workload: Workload
    history: History
    config: dict
    # Both by resource, in cores and bytes, without the glitches.
    peak: dict
    steady: dict


def generate(seed):
    random = np.random.default_rng(seed)
    pattern, steps = PATTERNS[seed % len(PATTERNS)], 7 * DAY_STEPS
    usage, peak, steady = {}, {}, {}
    for resource, level in ((CPU, random.uniform(0.01, 0.8)), (MEMORY, random.uniform(100, 900) * MIB)):
        values = daily(level * random.uniform(0.5, 1), level) * random.lognormal(0, 0.03, steps)
        if pattern == "burst":
            values[(at := random.integers(steps - 20)) : at + random.integers(3, 20)] *= random.uniform(2, 6)
        elif pattern == "step":
            values[-random.integers(12, 100) :] *= random.uniform(1.5, 4)
        elif pattern == "trend":
            values *= np.linspace(1, random.uniform(1.3, 3), steps)
        peak[resource], steady[resource] = values.max(), np.median(values[-12:])
        if pattern == "glitch":
            values[random.integers(steps - 20)] = 2.0**64
        lives = np.array_split(np.arange(steps), random.integers(20, 60) if pattern == "churn" else 1)
        usage[resource] = {
            "app": {
                f"web-{i}": Series(NOW - (steps - 1 - int(life[0])) * 300, 300, values[life])
                for i, life in enumerate(lives)
            }
        }
    limits = {resource: round_up(resource, peak[resource] * random.uniform(1.1, 6)) for resource in SIZED}
    halves = {resource: limit // 2 for resource, limit in limits.items()}
    present = [
        container(**limits, limits=limits),
        container(**halves, limits=limits),
        container(**halves),
        Container("app"),
    ][random.integers(4)]
    return Generated(
        workload(present, replicas=1), History(usage), POLICIES[random.integers(len(POLICIES))], peak, steady
    )
