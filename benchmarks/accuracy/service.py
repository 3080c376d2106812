"""How soon a service that got worse is found, and how often a harmless merge raises an alarm, in simulations."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from sizewright.assess.follow_up.changes import FOLLOWED_SECONDS
from sizewright.assess.follow_up.service import baseline_of, worsenings
from sizewright.base.units import DAY, HOUR, WEEK
from sizewright.domain.traffic import STEP, Counts, Traffic

SLOW_SECONDS = 0.5
# The thresholds were chosen on the first 300.
SEEDS = range(1000, 2000)


def simulated(seed: int, *, errors: float = 1, slow: float = 1) -> tuple[Traffic, int]:
    """A week before a merge and two after it, with its time. From then on each share is that many times as high."""
    random = np.random.default_rng(seed)
    merged_at = 20_000 * DAY + int(random.integers(WEEK // STEP)) * STEP
    times = np.arange(merged_at - WEEK, merged_at + FOLLOWED_SECONDS + 1, STEP)

    def between(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    def noise(of_a_step: float, of_hours: float) -> Counts:
        memory = math.exp(-STEP / (2 * HOUR))
        drift = lfilter([math.sqrt(1 - memory**2)], [1, -memory], random.normal(0, of_hours, len(times)))
        return np.asarray(np.exp(random.normal(0, of_a_step, len(times)) + drift))

    day = 1 + random.uniform(0.2, 0.7) * np.sin(2 * np.pi * (times / DAY + random.random()))
    load = day * np.where(times // DAY % 7 < 2, random.uniform(0.6, 1), 1) * noise(0.05, 0.05)
    requests = random.poisson(between(10, 300) * STEP * load)

    def bad(usual: float, exponent: float, factor: float) -> Counts:
        share = usual * load**exponent * noise(0.2, 0.08) * np.where(times > merged_at, factor, 1)
        # An incident of up to half an hour every third day, which no merge has caused.
        for start in random.integers(len(times), size=random.poisson(7)):
            share[start : start + random.integers(1, 7)] *= between(3, 20)
        return random.binomial(requests, np.minimum(share, 1)).astype(np.float64)

    failed, late = (
        bad(between(0.002, 0.02), random.uniform(0, 0.5), errors),
        bad(between(0.005, 0.1), random.uniform(0, 1.5), slow),
    )
    every = requests.astype(np.float64)
    return Traffic("simulated", times, every, failed, {SLOW_SECONDS: every - late, math.inf: every}), merged_at


def is_alarmed(seed: int, seconds: int, **factors: float) -> bool:
    traffic, merged_at = simulated(seed, **factors)
    baseline = baseline_of(traffic.between(0, merged_at), "auto")
    return any(worsenings(baseline, traffic, merged_at, merged_at + seconds))


def report(seeds: range) -> Iterator[str]:
    yield f"| Of {len(seeds):,} merges | Raised an alarm |\n|---|---|"
    for title, seconds, factors in (
        ("Twice the errors, within an hour", HOUR, {"errors": 2}),
        ("Twice the slow requests, within an hour", HOUR, {"slow": 2}),
        ("Twice the errors, within a day", DAY, {"errors": 2}),
        ("Twice the slow requests, within a day", DAY, {"slow": 2}),
        ("Harmless, within 14 days", FOLLOWED_SECONDS, {}),
    ):
        yield f"| {title} | {np.mean([is_alarmed(seed, seconds, **factors) for seed in seeds]):.1%} |"
