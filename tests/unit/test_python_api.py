import dataclasses
import subprocess
import sys
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pytest
from numpy.typing import ArrayLike, NDArray

import sizewright
from sizewright import ContainerSize, forecast, size_container
from sizewright.forecasting.prediction import predict

Usage: TypeAlias = "pd.Series[float]"

MIB = 2**20
DAY = timedelta(days=1)
STEP = timedelta(minutes=5)


def series(values: ArrayLike, freq: str = "5min", start: str = "2024-03-04", tz: str | None = None) -> Usage:
    array = np.asarray(values, dtype=np.float64)
    return pd.Series(array, pd.date_range(start, periods=len(array), freq=freq, tz=tz))


def wave(days: int, per_day: int = 288) -> NDArray[np.float64]:
    return 2 + np.sin(2 * np.pi * np.arange(days * per_day) / per_day)


def loaded_modules(code: str) -> list[str]:
    program = f"{code}\nimport sys\nprint(*sys.modules)"
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize("module", ["sizewright", "sizewright.cli.main"])
def test_importing_loads_neither_pandas_nor_scipy(module: str) -> None:
    assert not {"pandas", "scipy"} & set(loaded_modules(f"import {module}"))


def test_the_public_names() -> None:
    assert all(callable(getattr(sizewright, name)) and name in dir(sizewright) for name in sizewright.__all__)
    assert not hasattr(sizewright, "predict")


def test_results_are_frozen() -> None:
    results: dict[str, Any] = {"period": forecast(series(wave(1)), DAY), "cpu_cores": ContainerSize(1.0, None)}
    for field, result in results.items():
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(result, field, None)


def test_the_forecast_is_the_operators() -> None:
    history = series(wave(7) + np.random.default_rng(0).normal(0, 0.1, 7 * 288))
    result, own = forecast(history, DAY), predict(history, step_seconds=300, horizon_steps=288)
    assert result.period == DAY
    assert result.values.tolist() == own.values.tolist()
    assert result.upper.tolist() == own.upper.tolist()
    assert (
        list(result.values.index) == list(result.upper.index) == [history.index[-1] + STEP * n for n in range(1, 289)]
    )


SAME_HISTORY: dict[str, Callable[[Any], Any]] = {
    "shuffled": lambda s: s.sample(frac=1, random_state=0),
    "duplicated": lambda s: pd.concat([s, s / 2]),
    "duplicated as gaps": lambda s: pd.concat([s, s * np.nan]),
    "seconds": lambda s: s.set_axis(s.index.as_unit("s")),
    "nanoseconds": lambda s: s.set_axis(s.index.as_unit("ns") + pd.Timedelta(7)),
    "zoned": lambda s: s.tz_localize("UTC").tz_convert("Asia/Kathmandu"),
    "nullable": lambda s: s.astype("Float64").mask(s.index.hour == 3),
    "objects": lambda s: s.astype(object).mask(s.index.hour == 3, pd.NA),
    "infinite": lambda s: s.mask(s.index.hour == 3, np.inf).mask(s.index.hour == 4, -np.inf),
    "missing rows": lambda s: s[(np.random.default_rng(0).random(len(s)) < 0.45) | (s.index == s.index[-1])],
    "no time": lambda s: pd.concat([s, pd.Series([99.0], pd.DatetimeIndex([pd.NaT]))]),
    "stray epoch": lambda s: pd.concat([s, pd.Series([99.0], pd.to_datetime([0], unit="s"))]),
    "jittered": lambda s: s.set_axis(s.index + pd.to_timedelta(np.random.default_rng(0).uniform(-20, 20, len(s)), "s")),
}


@pytest.mark.parametrize("change", SAME_HISTORY)
def test_the_shape_of_the_input_does_not_matter(change: str) -> None:
    history = SAME_HISTORY[change](series(wave(7)))
    untouched = history.copy()
    result = forecast(history, DAY)
    assert result.period == DAY
    assert result.values.index[0] == history.index.max() + STEP
    assert result.values.index.dtype == history.index.dtype
    assert result.values.to_numpy() == pytest.approx(wave(1), abs=0.15)
    size = size_container(history, history * 100 * MIB)
    assert size.cpu_cores == pytest.approx(3.45, abs=0.005)
    assert size.memory_bytes == 345 * MIB
    pd.testing.assert_series_equal(history, untouched)


def test_the_forecast_follows_trailing_gaps_in_phase() -> None:
    history = series(wave(8))
    history.iloc[-72:] = np.nan
    result = forecast(history, DAY)
    assert result.values.index[0] == history.index[-1] + STEP
    assert result.values.to_numpy() == pytest.approx(wave(1), abs=0.05)


def test_steps_stay_even_when_the_clocks_change() -> None:
    result = forecast(series(wave(7, 24), "1h", "2024-03-24", "Europe/Berlin"), 2 * DAY)
    assert len(result.values) == 48
    assert set(result.values.index.to_series().diff().dropna()) == {timedelta(hours=1)}


@pytest.mark.parametrize("freq", ["1s", "15s", "7min", "1h", "1D"])
def test_the_forecast_keeps_the_step_and_covers_the_horizon(freq: str) -> None:
    history, step = series([3, 3], freq), pd.Timedelta(freq)
    result = forecast(history, 2.5 * step)
    assert list(result.values.items()) == [(history.index[-1] + n * step, 3) for n in (1, 2, 3)]
    assert result.period is None


@pytest.mark.parametrize(
    ("history", "horizon", "error", "message"),
    [
        (pd.Series(dtype=float), DAY, ValueError, "no finite sample"),
        (series([np.nan, np.inf]), DAY, ValueError, "no finite sample"),
        (series([1]), DAY, ValueError, "two timestamps"),
        (series([1, 2]), timedelta(0), ValueError, "positive"),
        (series([1, 2]), 3600, TypeError, "timedelta"),
        (pd.Series([1.0, 2.0]), DAY, TypeError, "DatetimeIndex"),
        (series([1, 2]).to_frame(), DAY, TypeError, "Series"),
        (series([1, 2]).map(lambda _: "250m"), DAY, TypeError, "real numbers"),
        (series([1, 2]).index.to_series(), DAY, TypeError, "real numbers"),
    ],
)
def test_bad_input_is_named(history: Any, horizon: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        forecast(history, horizon)


def test_sizes_are_plain_numbers() -> None:
    size = size_container(series([0.2] * 3), series([400 * MIB] * 3).astype("Int64"))
    assert size == ContainerSize(0.23, 460 * MIB)
    assert (type(size.cpu_cores), type(size.memory_bytes)) == (float, int)


@pytest.mark.parametrize("absent", [None, pd.Series(dtype=float), series([np.nan] * 9)])
def test_a_resource_without_samples_has_no_size(absent: Any) -> None:
    assert size_container(absent, series([0] * 9)) == ContainerSize(None, 32 * MIB)
    assert size_container(series([0] * 9), absent) == ContainerSize(0.01, None)
    with pytest.raises(ValueError, match="finite sample"):
        size_container(absent, absent)


def test_a_short_history_has_no_size() -> None:
    short = series([0.2] * 10, "1min")
    with pytest.raises(ValueError, match="cpu has 10m of history, and min-history-length is 15m"):
        size_container(short, None)
    with pytest.warns(UserWarning, match="cpu has 10m"):
        assert size_container(short, series([400 * MIB] * 9)) == ContainerSize(None, 460 * MIB)
    assert size_container(short.iloc[:1], None, {"min-history-length": "0s"}).cpu_cores == 0.23


def test_each_resource_has_its_own_window() -> None:
    usage = series([9] * 288 + [2] * 7 * 288 + [1] * 7 * 288 + [np.nan] * 288)
    assert size_container(usage, usage * 100 * MIB) == ContainerSize(1.15, 230 * MIB)
    windows = {"cpu-model-history-length": "8d", "resource.mem-model-history-length": "168h"}
    assert size_container(usage, usage * 100 * MIB, windows) == ContainerSize(2.3, 115 * MIB)


def test_cpu_is_averaged_over_a_step_and_memory_is_its_peak() -> None:
    usage = series([6, 1, 1, 1, 1] * 288, "1min", "2024-03-04 00:01")
    assert size_container(usage, usage * 100 * MIB, {"mem-request-percentile": 0.5}) == ContainerSize(2.3, 690 * MIB)
    assert size_container(usage, None, {"cpu-sample-interval": "1m"}).cpu_cores == 6.9


def test_coarse_samples_are_not_filled_in() -> None:
    # Held or interpolated through its gap, the first sample would lift the median.
    usage = series([9, *[np.nan] * 20, 1, 1], "1h").dropna()
    assert size_container(usage, None, {"cpu-request-percentile": "50%"}).cpu_cores == 1.15


def test_config_mistakes_are_named() -> None:
    usage = series([1] * 9)
    with pytest.warns(UserWarning, match="nearest known key is 'cpu-min'") as caught:
        assert size_container(usage, None, {"cpu_min": "2"}).cpu_cores == 1.15
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="cpu-request-percentile"):
        size_container(usage, None, {"cpu-request-percentile": "high"})


def test_specifications() -> None:
    cpu, memory = series([1] * 9), series([400 * MIB] * 9)
    assert size_container(cpu, memory, {"specification": True}) == ContainerSize(2.0, 2048 * MIB)
    with pytest.warns(UserWarning, match="not rounded"):
        assert size_container(cpu, memory, {"specification": True, "specification-config": "1c1g"}).cpu_cores == 1.15
