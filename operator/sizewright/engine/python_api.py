"""The public functions: the operator's analysis, on pandas Series with samples at any times."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sizewright.api.analytics import AnalyticsType
from sizewright.api.objects import TargetRef
from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, DAY, HOUR, MEMORY, MINUTE, format_duration, to_usage
from sizewright.config.layers import resolve_config
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.history import History, Series
from sizewright.domain.pods import Container
from sizewright.domain.workload import Workload
from sizewright.forecasting.arrays import Floats
from sizewright.forecasting.prediction import predict
from sizewright.guards.order import guarded
from sizewright.recommenders.replicas.load import FORECAST_WINDOW_SECONDS
from sizewright.recommenders.requests.formula import proposing, size_request, with_outlook
from sizewright.usage.profile import Profile
from sizewright.usage.samples import Usage

Seconds = NDArray[np.int64]

_USUAL_STEPS = (
    *(1, 2, 5, 10, 15, 20, 30),
    *(minutes * MINUTE for minutes in (1, 2, 3, 4, 5, 10, 15, 20, 30)),
    *(hours * HOUR for hours in (1, 2, 3, 4, 6, 12)),
    DAY,
)
# A longer silence is a gap, unless the samples are usually that far apart.
_LONGEST_PAUSE_SECONDS = 5 * MINUTE
_MICROSECONDS = 10**6


@dataclass(frozen=True, slots=True, eq=False)
class Samples:
    """Finite values, at least one, in order of time."""

    times: Seconds
    values: Floats

    def newest(self, window: int) -> Self:
        first = np.searchsorted(self.times, self.times[-1] - window, side="right")
        return type(self)(self.times[first:], self.values[first:])

    def observed_seconds(self, spacing: int) -> int:
        return spacing + int(np.minimum(np.diff(self.times), max(spacing, _LONGEST_PAUSE_SECONDS)).sum())

    def per_step(self, step: int, *, peaks: bool) -> Series:
        """The mean or the peak of the step that ends at each multiple of `step`. A step without samples is a gap."""
        slots = -(-self.times // step)
        firsts = run_starts(slots)
        grid = np.full(slots[-1] - slots[0] + 1, np.nan)
        grid[slots[firsts] - slots[0]] = (
            np.maximum.reduceat(self.values, firsts)
            if peaks
            else np.add.reduceat(self.values, firsts) / np.diff(firsts, append=len(slots))
        )
        return Series(int(slots[0]) * step, step, grid)


def run_starts(ordered: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each run of equal numbers begins."""
    return np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))


def usual_spacing(times: Seconds) -> int:
    """The step of ordered times, despite missing and jittered ones; 0 if they are all the same."""
    gaps = np.diff(times)
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return 0
    lengths, counts = np.unique(gaps, return_counts=True)
    commonest = int(lengths[counts.argmax()])
    # Any gap is a multiple of one second, so the commonest must also be common.
    if counts.max() >= 0.1 * len(gaps) and counts[lengths % commonest == 0].sum() >= 0.9 * len(gaps):
        return commonest
    # A step of 299 s, as jitter may suggest, would drift against the day.
    middle = float(np.median(gaps))
    return min(_USUAL_STEPS, key=lambda step: abs(math.log(step / middle)))


@dataclass(frozen=True, slots=True, eq=False)
class Forecast:
    """What `forecast` returns."""

    values: "pd.Series[float]"
    """The expected values, from one step after the history."""
    upper: "pd.Series[float]"
    """A 95% bound on each of them."""
    period: timedelta | None
    """A day, a week, or None where there is no cycle."""
    reason: str
    """Why this period, or none."""


@dataclass(frozen=True, slots=True)
class ContainerSize:
    """Requests. A resource with too little history has None."""

    cpu_cores: float | None
    """In whole millicores."""
    memory_bytes: int | None
    """In whole MiB."""


def forecast(history: "pd.Series[Any]", horizon: timedelta) -> Forecast:
    """Forecast a Series on a DatetimeIndex, at its own step, from up to 14 days of it.

    The step is the commonest interval between rows, or for irregular times the round interval nearest to their median.
    Raises ValueError without a finite sample, or without two timestamps to tell the step.
    """
    if not isinstance(horizon, timedelta | np.timedelta64):
        raise TypeError(f"horizon must be a timedelta, not {type(horizon).__name__}")
    span = pd.Timedelta(horizon)
    if not span > timedelta(0):
        raise ValueError(f"horizon must be positive, not {horizon}")
    samples, step = _read(history, "history")
    if samples is None:
        raise ValueError("history has no finite sample")
    if not step:
        raise ValueError("history needs two timestamps at least a second apart, to tell its step")

    index = pd.DatetimeIndex(history.index)
    last = index.max()
    # Steps are centred on the last row's time and count back from it, so jitter moves no sample into a neighbour.
    origin = int(_nearest_second(np.array(last.to_datetime64(), "datetime64[us]").astype(np.int64))) + step // 2
    recent = samples.newest(FORECAST_WINDOW_SECONDS)
    grid = Samples(recent.times - origin, recent.values).per_step(step, peaks=False)
    values = np.append(grid.values, np.full(-grid.end // step, np.nan))
    spacing = pd.Timedelta(seconds=step)
    result = predict(values, step_seconds=step, horizon_steps=-(-span // spacing))

    # In UTC, where a change of the clocks neither skips nor repeats a step.
    start = last.tz_convert("UTC") if index.tz else last
    future = pd.date_range(start, periods=len(result.values) + 1, freq=spacing, unit=index.unit, name=index.name)[1:]
    if index.tz:
        future = future.tz_convert(index.tz)
    return Forecast(
        values=pd.Series(result.values, future, name=history.name),
        upper=pd.Series(result.upper, future, name=history.name),
        period=timedelta(seconds=result.period_seconds) if result.period_seconds else None,
        reason=result.reason,
    )


def size_container(
    cpu: "pd.Series[Any] | None", memory: "pd.Series[Any] | None", config: Mapping[str, object] | None = None
) -> ContainerSize:
    """Requests for one container, from its usage in cores and bytes. `config` takes the keys of an Analytics.

    Each series is read back from its own last sample, and negative usage counts as zero. The guards for the last hour
    and the week ahead apply, as do `cpu-max` and `mem-max`. What needs a cluster does not: deaths, limits, throttling,
    a pod's start, autoscalers and the dead band.

    An unknown key gives a warning, and so does a resource with less than `min-history-length` of samples. Raises
    ValueError for a bad value in `config`, and if neither resource has that much.
    """
    if not isinstance(config, Mapping | None):
        raise TypeError(f"config must be a mapping of keys to values, not {type(config).__name__}")
    resolved = resolve_config(AnalyticsType.RESOURCE, [config or {}])
    for message in resolved.unknown_keys:
        warnings.warn(message, stacklevel=2)
    keys, least = resolved.resource, resolved.common.min_history_length

    case = Case(Workload(TargetRef(api_version="", kind="", namespace="", name="")), History(), resolved, 0)
    plan = Plan(containers=(Container(name := "in question"),))
    too_short = []
    for resource, usage, window, step in (
        (CPU, cpu, keys.cpu_model_history_length, keys.cpu_sample_interval),
        (MEMORY, memory, keys.mem_model_history_length, resolved.memory_step_seconds),
    ):
        samples, spacing = (None, 0) if usage is None else _read(usage, resource)
        if samples is None or resource not in keys.controlled_resources:
            continue
        recent = samples.newest(window)
        if (observed := recent.observed_seconds(spacing)) < least:
            too_short.append(
                f"{resource} has {format_duration(observed)} of history, "
                f"and min-history-length is {format_duration(least)}"
            )
            continue
        series = Samples(recent.times, np.maximum(recent.values, 0)).per_step(step, peaks=resource == MEMORY)
        own = Usage(resource, {"": series}, series.end, window)
        plan = proposing(
            case, plan, Key(REQUEST, resource, name), with_outlook(size_request(own, keys.of(resource)), own)
        )
    if not plan.decisions:
        raise ValueError("; ".join(too_short) or "neither cpu nor memory has a finite sample")
    for message in too_short:
        warnings.warn(message, stacklevel=2)

    plan = guarded(case, Profile(case), plan)
    for note in plan.notes:
        if note.is_objection or note.reason == Reason.NO_SPECIFICATION_FITS:
            warnings.warn(f"the {note.message}", stacklevel=2)
    millicores, memory_bytes = (plan.values.get(Key(REQUEST, resource, name)) for resource in (CPU, MEMORY))
    return ContainerSize(to_usage(CPU, millicores) if millicores else None, memory_bytes)


def _read(series: "pd.Series[Any]", name: str) -> tuple[Samples | None, int]:
    """The finite samples, if any, and the usual seconds between rows."""
    if not isinstance(series, pd.Series):
        raise TypeError(f"{name} must be a pandas Series, not {type(series).__name__}")
    if series.empty:
        return None, 0
    if not isinstance(series.index, pd.DatetimeIndex):
        raise TypeError(f"{name} must have a DatetimeIndex, not {type(series.index).__name__}; see pandas.to_datetime")
    # These would convert to floats without complaint.
    if series.dtype.kind in "mMc":
        raise TypeError(f"{name} must hold real numbers, not {series.dtype}")
    try:
        values = series.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold real numbers: {error}") from None

    stamps = series.index.to_numpy(dtype="datetime64[us]")
    rows = np.flatnonzero(~np.isnat(stamps))
    rows = rows[np.argsort(stamps[rows].astype(np.int64), kind="stable")]
    times, values = stamps[rows].astype(np.int64), values[rows]
    spacing = usual_spacing(_nearest_second(times))
    finite = np.isfinite(values)
    if not finite.any():
        return None, spacing
    times, values = times[finite], values[finite]
    # As with a container that is scraped twice, the higher of two samples at one time counts.
    firsts = run_starts(times)
    return Samples(_nearest_second(times[firsts]), np.maximum.reduceat(values, firsts)), spacing


def _nearest_second(microseconds: Seconds) -> Seconds:
    return (microseconds + _MICROSECONDS // 2) // _MICROSECONDS
