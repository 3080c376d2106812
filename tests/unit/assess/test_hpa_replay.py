import pytest

from sizewright.assess.hpa_replay import ControlLaw, replay
from tests.unit.factories import autoscaler, series


def run(cores, *, startup=0, **hpa):
    return replay(ControlLaw.of(autoscaler(50, **hpa)), series(cores, step=60), 1, startup_seconds=startup)


def test_changes_within_the_tolerance_are_ignored():
    assert run([5, 5.5, 4.5, 5.5] * 5).average_replicas == 10
    assert run([5, 5.5], behavior={"scaleUp": {"tolerance": "50m"}}).average_replicas == 10.5


@pytest.mark.parametrize(
    ("rules", "minutes"), [({}, 5), ({"stabilizationWindowSeconds": 0}, 1), ({"selectPolicy": "Disabled"}, 10)]
)
def test_scaling_down_waits_for_the_window(rules, minutes):
    assert (
        run([5] + [1] * 9, behavior={"scaleDown": rules}).average_replicas == (10 * minutes + 2 * (10 - minutes)) / 10
    )


@pytest.mark.parametrize("minutes", [0, 1, 3])
def test_a_surge_overloads_until_new_pods_are_ready(minutes):
    assert run([1] + [10] * 9, startup=60 * minutes).time_overloaded == minutes / 10


def test_the_maximum_binds_and_gaps_are_skipped():
    result = run([1, float("nan"), 10], max_replicas=4)

    assert (result.average_replicas, result.time_at_max, result.time_overloaded) == (3, 0.5, 0.5)
