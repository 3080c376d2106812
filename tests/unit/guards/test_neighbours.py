"""Variations on the histories that the guards are for."""

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import ConditionType, find
from sizewright.base.errors import Reason
from sizewright.base.units import GIB, MIB, parse_amounts
from sizewright.domain.history import History
from sizewright.domain.pods import Heap, OomKill, Pod, PodShape
from sizewright.domain.policies import LimitRule, Policies, Quota
from sizewright.engine.decide import advise
from tests.unit.factories import (
    DAY_STEPS,
    NOW,
    case,
    container,
    daily,
    followed,
    history,
    series,
    started,
    status_of,
    with_kernel_peak,
    workload,
)

COUNTING = [AnalyticsType.REPLICAS, AnalyticsType.COMBINED]
IDLE = np.full(7 * DAY_STEPS, 0.01)
HOURS = np.arange(-167, 1)


def guaranteed(cpu=1000, memory=4 * GIB, **fields):
    return container(cpu=cpu, memory=memory, limits={"cpu": cpu, "memory": memory}, **fields)


def limits(status):
    return parse_amounts(status.proposal.containers[0].limits)


def verdict(status):
    return find(status.conditions, ConditionType.SAFE_TO_APPLY).reason


@pytest.mark.parametrize(
    ("swing", "hours", "per_hour"), [(250, 72, 8), (250, 96, 8), (100, 36, 8), (0, 24, 8), (0, 11, 40)]
)
def test_a_leak_that_began_lately_keeps_its_limit(swing, hours, per_hour):
    memory = (600 + swing * (1 - np.cos(2 * np.pi * HOURS / 24)) / 2 + per_hour * np.maximum(HOURS + hours, 0)) * MIB

    assert limits(status_of(workload(guaranteed()), history(IDLE, memory=memory)))["memory"] == 4 * GIB


@pytest.mark.parametrize(
    ("runtime", "limit"), [({"heap": Heap(4 * GIB, "-Xmx4g")}, 5 * GIB), ({"sized_by_limit": "a JVM"}, None)]
)
def test_no_limit_is_added_under_a_heap(runtime, limit):
    of = started(workload(container(memory=5 * GIB, **runtime)))

    status = status_of(of, with_kernel_peak(history(IDLE)), config={"mem-limit": "request"})

    assert limits(status).get("memory") == limit


def test_no_limit_is_added_to_a_young_leak():
    usage = history(IDLE, memory=(600 + 30 * np.maximum(HOURS + 12, 0)) * MIB)

    assert limits(status_of(workload(), usage, config={"mem-limit": "request"})) == {}


@pytest.mark.parametrize(
    "policies",
    [
        Policies(quotas=[Quota("team", {"limits.cpu": 10**6})]),
        Policies(limit_rules=[LimitRule("ratio", max_ratio={"cpu": 1000})]),
    ],
)
def test_a_limit_that_the_namespace_demands_stays(policies):
    of = workload(container(limits={"cpu": 2000}))

    assert limits(status_of(of, history(IDLE), config={"cpu-limit": "none"}, policies=policies)) == {"cpu": 2000}


@pytest.mark.parametrize("type_", COUNTING)
@pytest.mark.parametrize(
    "trouble", [{"is_crash_looping": True}, {"oom_kills": (OomKill("web-0", "app", NOW - 1800, GIB),)}]
)
def test_no_count_is_cut_in_an_incident(type_, trouble):
    shape = PodShape((container(),))
    pods = tuple(Pod("shop", f"web-{i}", {}, None, shape, 0, 0, True, **(trouble if i < 2 else {})) for i in range(8))

    assert status_of(workload(replicas=8, pods=pods), history(IDLE, pods=8), type_).proposal.replicas == 8


@pytest.mark.parametrize("type_", COUNTING)
def test_a_count_serves_the_peak_within_its_limits(type_):
    load = np.full(7 * DAY_STEPS, 2.0)
    load[-600:-592] = 19

    assert status_of(workload(guaranteed(), replicas=20), history(load, pods=20), type_).proposal.replicas >= 19


def test_a_limit_range_under_the_week_ahead_is_not_safe():
    usage, policies = (
        history(IDLE, memory=(900 + HOURS * 80 / 24) * MIB),
        Policies(limit_rules=[LimitRule("cap", max={"memory": GIB})]),
    )

    assert verdict(status_of(workload(guaranteed(memory=GIB)), usage, policies=policies)) == Reason.CAP_UNDER_NEED


def test_a_ratio_lets_the_container_start():
    usage = History({"cpu": {"app": {"web-0": series([1.5, 1.5] + [0.02] * 1000)}}})

    assert limits(status_of(workload(guaranteed(2000)), usage, config={"cpu-limit": "2x"}))["cpu"] == 1500


def test_a_limit_that_throttles_half_the_time_is_not_safe():
    config = {"cpu-limit": "request", "cpu-request-percentile": 0.5}

    assert verdict(status_of(workload(), history(daily(0.2, 1.8)), config=config)) == Reason.REPLAY_FAILED


def test_a_limit_is_not_halved_again_on_the_same_history():
    first = status_of(workload(guaranteed(600)), history(IDLE))

    second = advise(
        AnalyticsType.RESOURCE, followed(case(workload(guaranteed(300)), history(IDLE), previous=first), first)
    )

    assert limits(first)["cpu"] == second.shape.container("app").limits["cpu"] == 300
