"""What replica counts are made from: pods that are fit to judge by, their summed CPU, and its forecast."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sizewright.api.conditions import Finding
from sizewright.api.evidence import ForecastEvidence, HistoryEvidence, Note
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, DAY, HOUR, WEEK, at_least, to_usage
from sizewright.domain.advice import Case, NoAdviceError
from sizewright.domain.history import History, Series, between, percentile, pooled, total
from sizewright.domain.load import LOAD_WINDOW_SECONDS, pod_cpu
from sizewright.domain.pods import PodShape
from sizewright.guards.replica_floors import load_to_serve
from sizewright.recommenders import coverage
from sizewright.recommenders.outlook import find_rise, last_hour

if TYPE_CHECKING:
    from sizewright.forecasting.prediction import Forecast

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
    # P, or more where a guard asks for it.
    served: float
    last_hour: float
    notes: tuple[Note, ...]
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


def measure_load(case: Case) -> Load:
    """Raises NoAdviceError if the history is too short."""
    # Importing scipy takes half a second, which a run without forecasts need not pay.
    from sizewright.forecasting.prediction import predict

    workload, config, now = case.workload, case.config, case.now
    pods = list(pod_cpu(workload, case.history).values())
    whole = total(pods) if pods else None
    summed = whole.between(now - LOAD_WINDOW_SECONDS + 1, now) if whole else None
    found = coverage.measure([summed] if summed else [], now=now, is_batch=case.idles_by_design)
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
    usual = max(percentile(seen, share), percentile(np.concatenate([seen, forecast.values]), share))
    steady, rise = last_hour([summed], now) or 0, find_rise(CPU, [summed], now)
    today = percentile(pooled([summed.between(summed.end - DAY + 1, summed.end) or summed]), share)
    served, note = load_to_serve(case, usual, steady, today + rise.weekly if rise else 0)
    losses = (coverage.loss(case, CPU, one.name, LOAD_WINDOW_SECONDS) for one in workload.live_shape.running)
    return Load(
        summed=summed,
        forecast=forecast,
        low=min(medians),
        high=max(medians),
        peak=float(seen.max()),
        percentile=usual,
        served=served,
        last_hour=steady if case.is_guarded else 0,
        notes=(note,) if note else (),
        history=coverage.history_evidence(case.history, found, LOAD_WINDOW_SECONDS),
        confidence=coverage.confidence(case, {"its CPU usage": found}, missing, losses),
    )


def pod_p99(case: Case, spread: History | None = None) -> float:
    recent = between(pod_cpu(case.workload, spread or case.history), case.now - LOAD_WINDOW_SECONDS + 1, case.now)
    bucket = case.config.resource.cpu_histogram_bucket_size
    return percentile(pooled(recent.values()), 0.99, to_usage(CPU, bucket) if bucket else None)


def _hourly_medians(series: Series) -> list[float]:
    present = ~np.isnan(series.values)
    # A point describes the step before its time, so the one at 01:00 belongs to hour 0.
    hours = ((series.times - 1) % DAY // HOUR)[present]
    values = series.values[present]
    # The first and the last step may be partly empty, so an hour that has little more than those says nothing.
    counts = np.bincount(hours)
    return [percentile(values[hours == hour], 0.5) for hour in np.flatnonzero(counts >= min(5, counts.max()))]


def screen_pods(case: Case) -> None:
    workload, keys, now = case.workload, case.config.replicas, case.now
    kind_key = {"Deployment": keys.deployment_min_replicas, "StatefulSet": keys.statefulset_min_replicas}
    least, key = kind_key.get(workload.ref.kind), f"{workload.ref.kind.lower()}-min-replicas"
    if least is None:
        least, key = keys.workload_min_replicas, "workload-min-replicas"
    if (workload.replicas or 0) < least:
        raise NoAdviceError(Reason.TOO_FEW_REPLICAS, f"it has {workload.replicas or 0} replicas, and {key} is {least}")

    pods = workload.active_pods
    settled_at = now + 1 - keys.pod_min_ready_seconds
    available = sum(pod.ready_since is not None and pod.ready_since < settled_at for pod in pods)
    if not case.is_past and not at_least(available / len(pods) if pods else 0, keys.pod_available_ratio):
        raise NoAdviceError(
            Reason.PODS_UNAVAILABLE,
            f"{available} of {len(pods)} pods have been Ready for {keys.pod_min_ready_seconds} s "
            f"(pod-min-ready-seconds), and pod-available-ratio is {keys.pod_available_ratio:g}",
        )


def pod_request_cores(shape: PodShape) -> float:
    if (millicores := shape.hpa_request(CPU)) is not None:
        return millicores / 1000
    names = ", ".join(container.name for container in shape.running if not container.request(CPU))
    raise NoAdviceError(
        Reason.MISSING_REQUESTS,
        f"an HPA needs a CPU request on every container, and there is none on: {names or 'its pods'}; "
        "an Analytics of type Resource proposes one",
    )
