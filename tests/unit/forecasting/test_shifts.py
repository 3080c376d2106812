"""A new level is followed once it has held for a day; a weekend or an incident is not."""

import numpy as np
import pytest

from sizewright.forecasting.prediction import predict

pytestmark = pytest.mark.filterwarnings("error")

DAY = 288
NOW = 14 * DAY
TIME = np.arange(21 * DAY) / DAY
CYCLE = 2 + np.sin(2 * np.pi * TIME)
SHAPES = {"flat": np.full(len(TIME), 2.0), "cycle": CYCLE, "office": np.where(np.abs(TIME % 1 - 0.5) < 0.2, 4.0, 0.3)}
CHANGES = {"idle": lambda old: 0.05, "doubled": lambda old: 2 * old, "halved": lambda old: old / 2}


def noisy(truth, seed=0):
    return truth * np.random.default_rng(seed).lognormal(0, 0.05, len(truth))


def shifted(old, new, days_ago):
    return np.where(np.arange(len(old)) >= NOW - round(days_ago * DAY), new, old)


def forecast(history):
    return predict(history, step_seconds=300, horizon_steps=7 * DAY)


def miss(result, truth):
    return np.abs(result.values - truth[NOW:]).mean() / truth[NOW:].mean()


def workweeks(last_weekday, weekend=0.2):
    """The history ends on `last_weekday`, where Monday is 0."""
    return CYCLE * np.where((TIME.astype(int) + last_weekday + 1) % 7 < 5, 1.0, weekend)


@pytest.mark.parametrize("days_ago", [1, 1.3, 1.9, 2.5, 4, 6.5, 8.2, 10])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_new_level_is_forecast_with_its_shape_and_bounded(shape, change, days_ago):
    truth = shifted(SHAPES[shape], CHANGES[change](SHAPES[shape]), days_ago)
    history, future = np.split(noisy(truth), [NOW])
    result = forecast(history)
    assert miss(result, truth) < 0.04
    assert (future <= result.upper).mean() > 0.92
    assert result.upper.mean() < 1.35 * future.mean()


@pytest.mark.parametrize("days_ago", [1, 2, 3.5])
def test_a_machine_that_woke_has_its_new_shape(days_ago):
    truth = shifted(np.full(len(TIME), 0.02), CYCLE, days_ago)
    assert miss(forecast(noisy(truth)[:NOW]), truth) < 0.05


def test_a_machine_that_stopped_is_forecast_at_zero():
    assert forecast(noisy(shifted(CYCLE, 0.0, 1.2))[:NOW]).upper.max() < 0.01


def test_the_later_of_two_shifts_counts():
    truth = shifted(shifted(CYCLE, CYCLE / 3, 4), 0.05, 1.2)
    assert miss(forecast(noisy(truth)[:NOW]), truth) < 0.05


def test_an_erratic_machine_goes_idle():
    truth = shifted(CYCLE * np.repeat(np.resize([0.4, 1.6, 0.7, 2.2, 1.0], 21), DAY), 0.05, 1.2)
    assert miss(forecast(noisy(truth)[:NOW]), truth) < 0.05


@pytest.mark.parametrize("gap", [np.s_[-200:-140], np.s_[::3], np.s_[5 * DAY : 8 * DAY]])
def test_a_shift_is_found_through_gaps(gap):
    truth = shifted(CYCLE, 0.05, 1.5)
    history = noisy(truth)[:NOW]
    history[gap] = np.nan
    assert miss(forecast(history), truth) < 0.05


@pytest.mark.parametrize("weekend", [0.02, 0.5, 2])
@pytest.mark.parametrize("last_weekday", range(7))
def test_a_weekly_cycle_is_no_shift(last_weekday, weekend):
    truth = workweeks(last_weekday, weekend)
    assert miss(forecast(noisy(truth)[:NOW]), truth) < 0.06


def test_a_quieter_weekend_than_the_last_is_still_a_weekend():
    history = noisy(workweeks(6))[:NOW]
    history[-2 * DAY :] /= 4
    assert forecast(history).values[:DAY].mean() > 1.8


@pytest.mark.parametrize("change", ["idle", "doubled"])
@pytest.mark.parametrize(("last_weekday", "days_ago"), [(0, 1), (2, 1.5), (4, 3), (6, 4), (4, 6), (2, 7)])
def test_a_shift_is_told_from_the_weekly_cycle_and_keeps_it(last_weekday, days_ago, change):
    truth = shifted(workweeks(last_weekday), CHANGES[change](workweeks(last_weekday)), days_ago)
    assert miss(forecast(noisy(truth)[:NOW]), truth) < 0.08


@pytest.mark.parametrize("factor", [0, 3])
@pytest.mark.parametrize(("hours", "hours_ago"), [(3, 0), (8, 0), (11, 0), (8, 10), (8, 20)])
def test_an_incident_is_no_shift(hours, hours_ago, factor):
    history = noisy(CYCLE)[:NOW]
    history[NOW - 12 * (hours + hours_ago) : NOW - 12 * hours_ago] *= factor
    assert miss(forecast(history), CYCLE) < 0.05


def test_an_outage_of_a_day_that_is_over_is_no_shift():
    history = noisy(CYCLE)[:NOW]
    history[-DAY - 36 : -36] = 0
    assert forecast(history).values[-DAY:].mean() > 1.8


def test_the_bound_allows_for_a_machine_that_has_come_back_before():
    truth = shifted(CYCLE, 0.05, 1.2)
    truth[3 * DAY : 5 * DAY] = 0.05
    result = forecast(noisy(truth)[:NOW])
    assert result.values.max() < 0.1
    assert result.upper.min() > 2


@pytest.mark.parametrize("step_seconds", [60, 777, 3600, 21600, 86400])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_any_step_follows_a_shift(step_seconds, missing):
    days = np.arange(0, 14 * 86400, step_seconds) / 86400
    history = noisy(np.where(days < 12, 2.0, 0.1))
    history[:-1][np.random.default_rng(1).random(len(days) - 1) < missing] = np.nan
    result = predict(history, step_seconds=step_seconds, horizon_steps=len(days) // 2)
    assert result.values.mean() == pytest.approx(0.1, rel=0.1)
