"""A workload's summed CPU, its forecast, and the figures that replica counts are made from."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sizewright.analysis import coverage
from sizewright.analysis.case import Case
from sizewright.analysis.percentiles import percentile
from sizewright.model.conditions import Finding
from sizewright.model.durations import DAY, HOUR, WEEK
from sizewright.model.evidence import ForecastEvidence, HistoryEvidence
from sizewright.model.history import History, Series, between, pooled, total
from sizewright.model.pods import Role
from sizewright.model.quantities import CPU, to_usage
from sizewright.model.workload import Workload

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
    history: HistoryEvidence
    confidence: Finding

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


def measure_load(case: Case) -> Load:
    """Raises NoAdviceError if the history is too short."""
    # Importing scipy takes half a second, which a run without forecasts need not pay.
    from sizewright.analysis.forecast import predict

    workload, config, now = case.workload, case.config, case.now
    pods = list(pod_cpu(workload, case.history).values())
    whole = total(pods) if pods else None
    summed = whole.between(now - LOAD_WINDOW_SECONDS + 1, now) if whole else None
    found = coverage.measure([summed] if summed else [], now=now, is_batch=False)
    if whole is None or summed is None or found is None:
        raise coverage.no_metrics([CPU], LOAD_WINDOW_SECONDS)
    if found.length_seconds < config.common.min_history_length:
        raise coverage.insufficient(found, config.common, now=now)
    missing = [
        f"container {container.name} has no CPU series, so the load may be understated"
        for container in workload.live_shape.running
        if not case.history.of(CPU, container.name)
    ]
    forecast = predict(whole.values, step_seconds=whole.step, horizon_steps=WEEK // whole.step)
    seen, share, medians = pooled([summed]), config.replicas.cpu_percentile, _hourly_medians(summed)
    return Load(
        summed=summed,
        forecast=forecast,
        low=min(medians),
        high=max(medians),
        peak=float(seen.max()),
        percentile=max(percentile(seen, share), percentile(np.concatenate([seen, forecast.values]), share)),
        history=coverage.history_evidence(case.history, found, LOAD_WINDOW_SECONDS),
        confidence=coverage.confidence(workload, {"its CPU usage": found}, missing, config.common, now=now),
    )


def pod_p99(case: Case) -> float:
    recent = between(pod_cpu(case.workload, case.history), case.now - LOAD_WINDOW_SECONDS + 1, case.now)
    bucket = case.config.resource.cpu_histogram_bucket_size
    return percentile(pooled(recent.values()), 0.99, to_usage(CPU, bucket) if bucket else None)


def _hourly_medians(series: Series) -> list[float]:
    present = ~np.isnan(series.values)
    # A point describes the step before its time, so the one at 01:00 belongs to hour 0.
    hours = ((series.times - 1) % DAY // HOUR)[present]
    values = series.values[present]
    return [percentile(values[hours == hour], 0.5) for hour in np.flatnonzero(np.bincount(hours))]
