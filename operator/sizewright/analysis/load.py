"""A workload's summed CPU, its forecast, and the figures that replica counts are made from."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sizewright.analysis.percentiles import percentile
from sizewright.model.config import Config
from sizewright.model.durations import DAY, HOUR, WEEK
from sizewright.model.evidence import ForecastEvidence
from sizewright.model.history import History, PodSeries, Series, between, pooled, total
from sizewright.model.quantities import CPU, to_usage
from sizewright.model.workload import Role, Workload

if TYPE_CHECKING:
    from sizewright.analysis.forecast import Forecast

LOAD_WINDOW_SECONDS = WEEK
# A weekly cycle shows only in two weeks.
FORECAST_WINDOW_SECONDS = 2 * WEEK


@dataclass(frozen=True, slots=True)
class Load:
    """In cores. The letters are those of docs/method.md."""

    # H
    summed: Series
    # F
    forecast: "Forecast"
    low: float
    high: float
    peak: float
    # P
    percentile: float
    pod_p99: float

    @property
    def forecast_evidence(self) -> ForecastEvidence:
        return ForecastEvidence(
            period_seconds=self.forecast.period_seconds,
            reason=self.forecast.reason,
            estimator=self.forecast.estimator,
            relative_error=self.forecast.relative_error,
            peak_cores=float(self.forecast.values.max()),
            upper_peak_cores=float(self.forecast.upper.max()),
        )


def pod_cpu(workload: Workload, history: History) -> dict[str, Series]:
    """Each pod's CPU as the HPA controller sees it: all containers but the ordinary init ones."""
    init = {container.name for container in workload.shape.containers if container.role is Role.INIT}
    parts = defaultdict(list)
    for container, pods in sorted(history.usage.get(CPU, {}).items()):
        if container not in init:
            for pod, series in pods.items():
                parts[pod].append(series)
    return {pod: series[0] if len(series) == 1 else total(series) for pod, series in sorted(parts.items())}


def measure_load(pods: PodSeries, config: Config, *, now: int) -> Load:
    """The pods must have a sample within the load window."""
    # Importing scipy takes half a second, which a run without forecasts need not pay.
    from sizewright.analysis.forecast import predict

    whole = total(list(pods.values()))
    forecast = predict(whole.values, step_seconds=whole.step, horizon_steps=WEEK // whole.step)
    since = now - LOAD_WINDOW_SECONDS + 1
    summed = whole.between(since, now) or whole
    seen = pooled([summed])
    share, bucket = config.replicas.cpu_percentile, config.resource.cpu_histogram_bucket_size
    medians = _hourly_medians(summed)
    return Load(
        summed=summed,
        forecast=forecast,
        low=min(medians),
        high=max(medians),
        peak=float(seen.max()),
        percentile=max(percentile(seen, share), percentile(np.concatenate([seen, forecast.values]), share)),
        pod_p99=percentile(pooled(between(pods, since, now).values()), 0.99, to_usage(CPU, bucket) if bucket else None),
    )


def _hourly_medians(series: Series) -> list[float]:
    present = ~np.isnan(series.values)
    # A point describes the step before its time, so the one at 01:00 belongs to hour 0.
    hours = ((series.times - 1) % DAY // HOUR)[present]
    values = series.values[present]
    return [percentile(values[hours == hour], 0.5) for hour in np.flatnonzero(np.bincount(hours))]
