"""A merge is judged by its service's errors and latency."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.service import is_alarmed, simulated
from sizewright.assess.follow_up.service import baseline_of, has_enough, worsenings
from sizewright.base.units import DAY, HOUR

SEEDS = range(5000, 5150)


@pytest.mark.parametrize("share", ["errors", "slow"])
def test_a_doubled_share_is_found_within_an_hour(share):
    assert np.mean([is_alarmed(seed, HOUR, **{share: 2}) for seed in SEEDS]) >= 0.9


def test_few_harmless_merges_raise_an_alarm():
    assert np.mean([is_alarmed(seed, 14 * DAY) for seed in SEEDS]) < 0.02


def scaled(traffic, factor):
    buckets = {bound: one * factor for bound, one in traffic.buckets.items()}
    return replace(traffic, requests=traffic.requests * factor, errors=traffic.errors * factor, buckets=buckets)


def test_a_load_that_was_never_seen_is_not_blamed_on_the_merge():
    traffic, at = simulated(1, errors=3, slow=3)
    baseline = baseline_of(traffic.between(0, at), "auto")

    assert len(list(worsenings(baseline, traffic, at, at + DAY))) == 2
    assert not list(worsenings(baseline, scaled(traffic, np.where(traffic.times > at, 10, 1)), at, at + DAY))


def with_errors(traffic, at, before, after):
    return replace(traffic, errors=np.rint(traffic.requests * np.where(traffic.times > at, after, before)))


@pytest.mark.parametrize("after", [0.02, 1])
def test_a_service_that_never_failed_is_found_failing(after):
    traffic, at = simulated(1)
    traffic = with_errors(traffic, at, 0, after)

    [found] = worsenings(baseline_of(traffic.between(0, at), "auto"), traffic, at, at + HOUR)

    assert found.share == pytest.approx(after, rel=0.01)


def test_a_storm_of_retries_does_not_hide_its_errors():
    traffic, at = simulated(1)
    traffic = with_errors(scaled(traffic, np.where(traffic.times > at, 2.5, 1)), at, 0.01, 0.6)

    assert any(worsenings(baseline_of(traffic.between(0, at), "auto"), traffic, at, at + HOUR))


def test_a_rise_from_before_the_merge_is_not_its_doing():
    traffic, at = simulated(1)
    traffic = with_errors(traffic, at - 6 * HOUR, 0.01, 0.05)

    assert not any(worsenings(baseline_of(traffic.between(0, at), "auto"), traffic, at, at + 4 * HOUR))


def test_too_little_traffic_cannot_tell():
    traffic, at = simulated(1, errors=3)
    baseline, thin = baseline_of(traffic.between(0, at), "auto"), scaled(traffic, 1e-6)

    assert has_enough(baseline, traffic.between(at, at + HOUR))
    assert not has_enough(baseline, thin.between(at, at + HOUR))
    assert not has_enough(baseline_of(thin.between(0, at), "auto"), traffic.between(at, at + HOUR))
