import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.base.units import MIB
from sizewright.engine.decide import advise
from tests.unit.factories import DAY_STEPS, autoscaler, case, container, daily, history, workload

REPLAYED = 2 * DAY_STEPS


def backtest(type_, usage, of=None):
    return advise(type_, case(of or workload(), usage, type_)).evidence.backtest


def fitted(result):
    scaling = result.replicas
    counts = [score.settings for score in (scaling.replicas, scaling.autoscaler) if score] if scaling else []
    return counts, [(one.proposed.requests, one.proposed.limits) for one in result.containers or ()]


@pytest.mark.parametrize("type_", AnalyticsType)
def test_nothing_from_the_replayed_part_reaches_the_fit(type_):
    load, memory = daily(4, 12), np.full(168, 300.0 * MIB)
    surge = np.concatenate([load[:-REPLAYED], load[-REPLAYED:] * 9])
    leak = np.concatenate([memory[:-48], memory[-48:] * 9])

    calm, stormy = backtest(type_, history(load, memory=memory)), backtest(type_, history(surge, memory=leak))

    assert fitted(calm) == fitted(stormy) != ([], [])
    assert calm != stormy


def test_requests_are_scored_on_the_replayed_days():
    load, memory = np.full(7 * DAY_STEPS, 1.0), np.full(168, 256.0 * MIB)
    load[-REPLAYED // 4 :] = 1.6
    memory[-3] = 700 * MIB
    of = workload(container(limits={"memory": 1024 * MIB}))

    [scores] = backtest(AnalyticsType.RESOURCE, history(load, memory=memory), of).containers

    assert (scores.present.cpu_time_above_request, scores.proposed.cpu_time_above_request) == (0, 0.25)
    assert scores.present.cpu_unused == pytest.approx(1 - 0.575)
    assert (scores.proposed.memory_days_above_request, scores.proposed.memory_days_above_limit) == (1, 0)


def test_a_present_hpa_is_replayed():
    present = backtest(
        AnalyticsType.REPLICAS, history(daily(4, 12)), workload(autoscaler=autoscaler(50, 2, 10))
    ).replicas.present

    assert present.time_at_max_replicas > 0.7
    assert present.time_overloaded == pytest.approx(1 / 3, abs=0.01)


def test_a_short_history_says_so():
    result = backtest(AnalyticsType.RESOURCE, history(daily(1, 2, days=1)))

    assert "too short" in result.message
    assert result.containers is None
