"""What advice that is called safe never does."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest

from sizewright.api.conditions import ConditionType, is_true
from sizewright.base.units import CPU, GIB, MEMORY, MIB, NOISE, parse_amounts, to_usage
from tests.unit.factories import status_of
from tests.unit.guards.histories import generate

SEEDS = range(360)


@cache
def advised(seed):
    one = generate(seed)
    status = status_of(one.workload, one.history, config=one.config)
    [proposed] = status.proposal.containers
    return (
        one,
        parse_amounts(proposed.target),
        parse_amounts(proposed.limits),
        is_true(status.conditions, ConditionType.SAFE_TO_APPLY),
    )


def test_most_of_the_generated_advice_is_safe():
    assert 0.75 < np.mean([advised(seed)[3] for seed in SEEDS]) < 1


def test_no_limit_is_cut_under_a_true_peak():
    for seed in SEEDS:
        one, requests, limits, is_safe = advised(seed)
        for resource, limit in limits.items():
            assert limit >= requests[resource], seed
            if is_safe and not (resource == CPU and "cpu-limit" in one.config):
                assert to_usage(resource, limit) >= one.peak[resource] * (1 - NOISE), seed


def test_no_request_is_under_the_steady_usage():
    for seed in SEEDS:
        one, requests, _, is_safe = advised(seed)
        for resource, request in requests.items() if is_safe else ():
            assert to_usage(resource, request) >= one.steady[resource] * (1 - NOISE), seed


def test_a_glitch_changes_nothing_and_a_cap_holds():
    for seed in SEEDS:
        one, requests, _, _ = advised(seed)
        for resource, request in requests.items():
            assert to_usage(resource, request) < 4096 if resource == CPU else request < 64 * GIB, seed
        assert "cpu-max" not in one.config or (requests[CPU] <= 500 and requests[MEMORY] <= 600 * MIB), seed


@pytest.mark.parametrize(
    ("key", "values"),
    [("request-margin-fraction", (0, 0.1, 0.15, 0.4, 1)), ("request-percentile", (0.5, 0.9, 0.99, 1))],
)
def test_more_headroom_never_gives_less(key, values):
    for seed in SEEDS[:90]:
        one = generate(seed)
        # A listed size trades one resource for the other.
        config = {**one.config, "specification": False}
        statuses = (
            status_of(one.workload, one.history, config=config | {f"cpu-{key}": value, f"mem-{key}": value})
            for value in values
        )
        proposals = [status.proposal.containers[0] for status in statuses]
        for less, more in pairwise(proposals):
            for field in ("target", "limits"):
                before, after = parse_amounts(getattr(less, field)), parse_amounts(getattr(more, field))
                assert all(after[resource] >= before[resource] for resource in before), seed
