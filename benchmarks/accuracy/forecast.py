"""Score the forecast: its error, its upper bound, the periods that it finds, and its speed."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from statistics import geometric_mean, median

import numpy as np
from numpy.typing import NDArray

import sizewright
from benchmarks.accuracy.traces import DAY_SECONDS, Traces
from sizewright.forecasting.prediction import predict

NOISE_STEP_SECONDS = 300
NOISE_DAYS = (3, 7, 14)
NOISE_SEEDS = 200


@dataclass(frozen=True)
class Score:
    series: int
    relative_error: float  # geometric mean over the series
    coverage: float  # share of all test samples at or under the upper bound
    median_ms: float


def score(traces: Traces) -> Score:
    ratios, covered, seconds = [], [], []
    for history, actual in zip(*traces.split(traces.cpu), strict=True):
        if np.nanmean(history) <= traces.source.idle_cores:
            continue
        series, horizon = traces.as_series(history), timedelta(seconds=len(actual) * traces.step_seconds)
        started = time.perf_counter()
        forecast = sizewright.forecast(series, horizon)
        seconds.append(time.perf_counter() - started)
        known = np.isfinite(actual)
        covered.append((actual <= forecast.upper.to_numpy())[known])
        last_day = np.resize(_last_day(history, traces.step_seconds), len(actual))
        error, last_day_error = (
            np.abs(values - actual)[known].sum() for values in (forecast.values.to_numpy(), last_day)
        )
        # A ratio of zero or infinity would decide the geometric mean alone.
        if error > 0 and last_day_error > 0:
            ratios.append(error / last_day_error)
    return Score(len(ratios), geometric_mean(ratios), float(np.concatenate(covered).mean()), 1000 * median(seconds))


def periods_found(traces: Traces) -> dict[str, bool]:
    """For each series with an asserted period, whether the forecast finds that one."""
    histories, _ = traces.split(traces.cpu)
    return {
        name: sizewright.forecast(traces.as_series(history), timedelta(hours=1)).period == timedelta(days=days)
        for name, history, days in zip(traces.names, histories, traces.period_days or [], strict=False)
        if days
    }


def false_period_share(*, days: int, walk: bool) -> float:
    """The share of seeded white noise, or of random walks, in which a period is found."""
    noise = np.random.default_rng(days).normal(size=(NOISE_SEEDS, days * DAY_SECONDS // NOISE_STEP_SECONDS))
    forecasts = (
        predict(series, step_seconds=NOISE_STEP_SECONDS, horizon_steps=1)
        for series in (noise.cumsum(axis=1) if walk else noise)
    )
    return sum(forecast.period_seconds is not None for forecast in forecasts) / NOISE_SEEDS


def report(sets: Sequence[Traces]) -> Iterator[str]:
    """Lines of Markdown."""
    scores = {traces.source.name: score(traces) for traces in sets}
    yield "| Set | Series | Error over last day's | 95% bound covers | Median ms a series |"
    yield "|---|---|---|---|---|"
    for name, result in scores.items():
        figures = f"{result.relative_error:.3f} | {result.coverage:.1%} | {result.median_ms:.1f}"
        yield f"| {name} | {result.series} | {figures} |"
    yield f"| geometric mean | | {geometric_mean(result.relative_error for result in scores.values()):.3f} | | |"
    yield ""
    found = {name: hit for traces in sets for name, hit in periods_found(traces).items()}
    missed = ", ".join(name for name, hit in found.items() if not hit) or "none"
    yield f"Asserted periods found: {sum(found.values())} of {len(found)} (missed: {missed})."
    for kind, walk in (("white noise", False), ("random walks", True)):
        shares = ", ".join(f"{false_period_share(days=days, walk=walk):.1%} at {days} days" for days in NOISE_DAYS)
        yield f"Periods found in {kind}: {shares}."


def _last_day(history: NDArray[np.float64], step_seconds: int) -> NDArray[np.float64]:
    """The baseline, with its gaps interpolated."""
    known = np.flatnonzero(np.isfinite(history))
    steps = np.arange(len(history))[-DAY_SECONDS // step_seconds :]
    return np.asarray(np.interp(steps, known, history[known]))
