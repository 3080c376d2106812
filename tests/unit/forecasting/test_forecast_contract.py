"""What holds for any input."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sizewright.forecasting.prediction import predict

pytestmark = pytest.mark.filterwarnings("error")


@st.composite
def histories(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    length = draw(st.integers(1, 30) | st.integers(1, 5000))
    history = rng.exponential(size=length) * (rng.random(length) < draw(st.sampled_from([0.01, 0.5, 1])))
    history[rng.random(length) < draw(st.sampled_from([0, 0.3, 0.99]))] = np.nan
    start = draw(st.integers(0, length))
    history[start : start + draw(st.integers(0, length))] = np.nan
    history[draw(st.integers(0, length - 1))] = 1.0
    return history


@settings(deadline=None, derandomize=True, max_examples=300)
@given(histories(), st.sampled_from([15, 60, 300, 3600, 43200, 86400]) | st.integers(15, 100_000), st.integers(0, 600))
def test_any_history_gives_a_finite_non_negative_forecast(history, step_seconds, horizon_steps):
    before = history.copy()
    result = predict(history, step_seconds=step_seconds, horizon_steps=horizon_steps)
    assert result.values.shape == result.upper.shape == (horizon_steps,)
    assert np.isfinite(result.upper).all()
    assert (result.values >= 0).all()
    assert (result.upper >= result.values).all()
    np.testing.assert_array_equal(history, before)


def busy_history(days):
    steps = np.arange(days * 288)
    return 2 + np.sin(2 * np.pi * steps / 288) + np.random.default_rng(0).exponential(0.2, len(steps))


@pytest.mark.parametrize("unit", [1e-12, 0.37, 1e15])
def test_the_unit_does_not_matter(unit):
    plain, scaled = (predict(busy_history(14) * u, step_seconds=300, horizon_steps=2016) for u in (1, unit))
    np.testing.assert_allclose(scaled.values / unit, plain.values, rtol=1e-9)
    np.testing.assert_allclose(scaled.upper / unit, plain.upper, rtol=1e-9)
    assert (scaled.period_seconds, scaled.reason) == (plain.period_seconds, plain.reason)


def test_only_the_last_14_days_count_and_always_give_the_same_answer():
    history = busy_history(20)
    history[-10:] = np.nan
    whole, recent = (predict(h, step_seconds=300, horizon_steps=288) for h in (history, history[-14 * 288 :]))
    np.testing.assert_array_equal(whole.values, recent.values)
    np.testing.assert_array_equal(whole.upper, recent.upper)


def test_one_sample_is_repeated():
    result = predict(np.array([np.nan, 0.4, np.inf]), step_seconds=300, horizon_steps=2)
    assert result.values.tolist() == result.upper.tolist() == [0.4, 0.4]
    assert (result.period_seconds, result.relative_error) == (None, None)


@pytest.mark.parametrize(
    ("history", "step_seconds", "horizon_steps", "message"),
    [
        ([], 300, 1, "no finite sample"),
        ([np.nan, np.inf], 300, 1, "no finite sample"),
        ([[1.0]], 300, 1, "one dimension"),
        ([1.0], 0, 1, "step_seconds"),
        ([1.0], 300, -1, "horizon_steps"),
    ],
)
def test_bad_input_is_named(history, step_seconds, horizon_steps, message):
    with pytest.raises(ValueError, match=message):
        predict(np.array(history), step_seconds=step_seconds, horizon_steps=horizon_steps)
