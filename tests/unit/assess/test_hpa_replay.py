"""Each step of a load is a minute, which is four syncs of the controller. The target is half a core for each pod."""

import pytest

from sizewright.domain.history import History
from sizewright.usage.profile import Profile
from tests.unit.factories import autoscaler, case, series, workload

AT_ONCE = {"stabilizationWindowSeconds": 0}


def run(cores, *, startup=0, step=60, **hpa):
    usage = History({"cpu": {"app": {"web-0": series(cores, step=step)}}})
    subject = case(workload(), usage, config={"pod-startup-seconds": startup})
    return Profile(subject).demand.under(autoscaler(50, **hpa), subject.workload.shape)


def counts(cores, **options):
    return run(cores, **options).replicas.tolist()


def policy(type_, value, seconds=60):
    return {"type": type_, "value": value, "periodSeconds": seconds}


def test_changes_within_the_tolerance_are_ignored():
    assert set(counts([5, 5.5, 4.5, 5.59] * 5)) == {10}
    assert counts([5, 5.6])[-1] == 12
    assert counts([5, 5.5], behavior={"scaleUp": {"tolerance": "50m"}})[-1] == 11


# The window opens at the last sync that saw the high load.
@pytest.mark.parametrize(("rules", "syncs"), [({}, 3 + 20), (AT_ONCE, 4), ({"selectPolicy": "Disabled"}, 40)])
def test_scaling_down_waits_for_the_window(rules, syncs):
    assert counts([5] + [1] * 9, behavior={"scaleDown": rules}) == [10] * syncs + [2] * (40 - syncs)


def test_scaling_up_waits_for_its_own_window():
    behavior = {"scaleUp": {"stabilizationWindowSeconds": 120}}

    assert counts([1, 2, 1, 2, 2, 2], behavior=behavior) == [2] * 19 + [4] * 5


@pytest.mark.parametrize(("behavior", "rise"), [(None, [4, 8, 16, 20]), ({"scaleDown": AT_ONCE}, [6, 12, 20, 20])])
def test_the_default_rate_differs_once_there_is_a_behavior(behavior, rise):
    assert counts([1, 10], behavior=behavior)[4:] == rise


@pytest.mark.parametrize(("behavior", "last"), [(None, 20), ({"scaleUp": AT_ONCE}, 6)])
def test_without_a_behavior_the_count_keeps_rising_after_a_spike(behavior, last):
    assert counts([1, 10, 1, 1, 1], step=15, behavior=behavior)[-1] == last


@pytest.mark.parametrize(
    ("select", "by_minute"), [("Max", [80, 72, 64, 57, 51, 45, 40, 36, 32, 28]), ("Min", list(range(80, 43, -4)))]
)
def test_rate_policies_allow_one_change_in_each_period(select, by_minute):
    rules = AT_ONCE | {"selectPolicy": select, "policies": [policy("Pods", 4), policy("Percent", 10)]}

    assert counts([40] + [5] * 9, behavior={"scaleDown": rules}) == [one for one in by_minute for _ in range(4)]


def test_a_fall_is_measured_from_before_the_last_rise_alone():
    behavior = {"scaleDown": AT_ONCE | {"policies": [policy("Pods", 1, 90)]}}

    assert counts([1, 7, 7, 7, 1, 1], step=15, behavior=behavior) == [2, 6, 12, 14, 11, 11]


# The third doubling, two syncs after the first, is the one that covers ten cores.
@pytest.mark.parametrize("minutes", [0, 1, 3])
def test_a_surge_overloads_until_new_pods_are_ready(minutes):
    assert run([1] + [10] * 9, startup=60 * minutes).time_overloaded == (2 + 4 * minutes) / 40


def test_the_maximum_binds_and_gaps_are_skipped():
    result = run([1, float("nan"), 10], max_replicas=4)

    assert (result.replicas.tolist(), result.time_overloaded) == ([2] * 4 + [4] * 4, 0.5)
