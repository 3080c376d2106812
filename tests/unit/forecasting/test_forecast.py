"""What the forecast finds and predicts, on generated series."""

import numpy as np
import pytest

from sizewright.forecasting.prediction import predict

DAY = 288
DAY_SECONDS = 86400
WEEK_SECONDS = 7 * DAY_SECONDS


def forecast(history, days=7):
    return predict(history, step_seconds=300, horizon_steps=days * DAY)


def cycle(days, step_seconds=300):
    return 2 + np.sin(2 * np.pi * np.arange(0, days * DAY_SECONDS, step_seconds) / DAY_SECONDS)


def noisy(series, sigma=0.05, seed=0):
    return series + np.random.default_rng(seed).normal(0, sigma, len(series))


def workweeks(count):
    """From Monday morning to Sunday night."""
    return np.tile(np.repeat([1.0] * 5 + [0.1] * 2, DAY), count)


def error(values, truth):
    return np.abs(values - truth).mean()


@pytest.mark.parametrize("sigma", [0, 0.05])
@pytest.mark.parametrize("days", [3, 3.4, 7, 10, 14, 30])
def test_a_daily_cycle_is_found_and_continued(days, sigma):
    history, future = np.split(cycle(days + 7), [round(days * DAY)])
    result = forecast(noisy(history, sigma))
    assert result.period_seconds == DAY_SECONDS
    assert "autocorrelation" in result.reason
    assert error(result.values, future[: 7 * DAY]) < 0.03


@pytest.mark.parametrize("step_seconds", [15, 60, 420, 777, 3600, 7000, 10800, 18000, 21600])
def test_any_step_keeps_the_cycle_in_phase(step_seconds):
    history, future = np.split(cycle(17, step_seconds), [10 * DAY_SECONDS // step_seconds])
    result = predict(noisy(history, 0.02), step_seconds=step_seconds, horizon_steps=len(future))
    assert result.period_seconds == DAY_SECONDS
    assert error(result.values, future) < (0.06 if step_seconds <= 3600 else 0.2)


def test_a_short_nightly_job_is_a_cycle_and_keeps_its_height():
    history = np.ones((7, DAY))
    history[:, 24:27] = 5
    result = forecast(noisy(history.ravel()))
    assert result.period_seconds == DAY_SECONDS
    assert result.values[24:27] == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize("days", [3, 7, 14])
@pytest.mark.parametrize("walk", [False, True])
def test_noise_and_random_walks_rarely_have_a_period(days, walk):
    noise = np.random.default_rng(1).normal(size=(100, days * DAY))
    results = [forecast(series, days=1) for series in (noise.cumsum(axis=1) if walk else noise)]
    assert sum(result.period_seconds is not None for result in results) < 5


@pytest.mark.parametrize(
    "history",
    [
        np.zeros(14 * DAY),
        np.full(14 * DAY, 0.3),
        noisy(np.full(14 * DAY, 0.3), 2e-8).astype(np.float32),
        (0.3 + 3e-8 * cycle(14)).astype(np.float32),
    ],
)
def test_a_flat_line_has_no_period_and_says_so(history):
    result = forecast(history)
    assert result.period_seconds is None
    assert "flat" in result.reason
    assert result.values == pytest.approx(float(history[0]))


@pytest.mark.parametrize("days", [3, 7, 14])
@pytest.mark.parametrize("sigma", [0, 0.01])
def test_a_ramp_a_step_or_one_spike_is_no_cycle(days, sigma):
    time = np.linspace(0, 1, days * DAY)
    for history in (1 + time, 1.0 + (time > 0.5), 1.0 + (time > 0.3), 1.0 + (np.abs(time - 0.7) < 0.01)):
        assert forecast(noisy(history, sigma)).period_seconds is None


def test_two_days_are_too_few_for_a_period():
    result = forecast(cycle(2))
    assert result.period_seconds is None
    assert "2.0 days" in result.reason


@pytest.mark.parametrize("sigma", [0, 0.03])
@pytest.mark.parametrize("missing", [0, 1, 5, 100])
def test_two_weeks_show_the_weekend(missing, sigma):
    result = forecast(noisy(workweeks(2), sigma)[missing:])
    assert result.period_seconds == WEEK_SECONDS
    assert result.estimator.startswith("weekly-profile")
    assert error(result.values, workweeks(1)) < 0.04


def test_a_week_is_found_through_a_gap_and_an_incident():
    history = noisy(workweeks(2) * cycle(14), 0.02)
    history[12 * DAY : 12 * DAY + 144] = np.nan
    history[-100:-50] += 20
    result = forecast(history)
    assert result.period_seconds == WEEK_SECONDS
    assert error(result.values, workweeks(1) * cycle(7)) < 0.05
    assert result.values.max() < 3.3


@pytest.mark.parametrize("sigma", [0, 0.03])
@pytest.mark.parametrize("days", [5, 7, 8, 10, 13])
def test_monday_is_high_from_sunday_night_with_under_two_weeks(days, sigma):
    assert forecast(noisy(workweeks(2), sigma)[-days * DAY :]).values[:DAY].mean() > 0.9


@pytest.mark.parametrize("days", [3, 7, 14])
@pytest.mark.parametrize(("start", "length"), [(100, 24), (60, 72), (DAY - 36, 36)])
def test_an_incident_on_the_last_day_does_not_recur(days, start, length):
    history = noisy(cycle(days))
    history[-DAY:][start : start + length] += 20
    result = forecast(history)
    assert result.period_seconds == DAY_SECONDS
    assert np.abs(result.values - cycle(7)).max() < 0.3


@pytest.mark.parametrize("hour", range(24))
@pytest.mark.parametrize("edge", [[7.0], [6.1, 9.9]])
def test_a_square_wave_does_not_ring(hour, edge):
    day = np.repeat([4.2, 11.44], DAY // 2)
    day[: len(edge)], day[DAY // 2 :][: len(edge)] = edge[::-1], edge
    history = np.tile(np.roll(day, 12 * hour), 7)
    values = forecast(history).values
    assert values.max() == 11.44
    assert values == pytest.approx(history)


@pytest.mark.parametrize("days", [7, 14])
def test_a_trend_is_followed_but_fades(days):
    history, future = np.split(cycle(days + 7) + 0.2 * np.arange((days + 7) * DAY) / DAY, [days * DAY])
    result = forecast(noisy(history))
    assert result.period_seconds == DAY_SECONDS
    assert error(result.values[:DAY], future[:DAY]) < 0.05
    assert history.max() < result.values.max() < history.max() + 5 * 0.2


def test_a_falling_trend_stops_at_zero():
    assert forecast(np.linspace(7, 0.1, 7 * DAY)).values.min() == 0


@pytest.mark.parametrize(
    ("days", "days_ago", "shift"), [(7, 2, 3), (7, 4, -0.9), (14, 2, -0.9), (14, 3.3, 3), (14, 7, 3)]
)
def test_a_level_shift_lasts(days, days_ago, shift):
    history = noisy(cycle(days))
    history[-round(days_ago * DAY) :] += shift
    result = forecast(history)
    assert result.period_seconds == DAY_SECONDS
    assert error(result.values, cycle(7) + shift) < 0.1


@pytest.mark.parametrize(
    "gap", [np.s_[:400], np.s_[2 * DAY : 2 * DAY + 72], np.s_[DAY : 4 * DAY], np.s_[-400:], np.s_[::3]]
)
def test_a_gap_is_neither_zero_nor_the_end(gap):
    history = noisy(cycle(7))
    history[gap] = np.nan
    result = forecast(history)
    assert result.period_seconds == DAY_SECONDS
    assert error(result.values, cycle(7)) < 0.04


@pytest.mark.parametrize("days", [1, 3, 7, 14])
@pytest.mark.parametrize("skewed", [False, True])
def test_the_bound_covers_95_percent(days, skewed):
    covered = []
    for seed in range(10):
        noise = noisy(np.zeros((days + 7) * DAY), 0.3, seed)
        history, future = np.split(cycle(days + 7) * np.exp(noise) if skewed else 5 + noise, [days * DAY])
        covered.append(future <= forecast(history).upper)
    assert 0.93 < np.mean(covered) < 0.98


def test_held_out_error_beats_the_last_day_on_a_noisy_cycle():
    assert 0.65 < forecast(noisy(cycle(14), 0.3)).relative_error < 0.8
