"""What replica counts are made from: pods that are fit to judge by, their summed CPU, and its forecast."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sizewright.api.conditions import Finding
from sizewright.api.evidence import ForecastEvidence, HistoryEvidence
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, DAY, HOUR, WEEK, at_least, to_usage
from sizewright.domain.advice import Case, NoAdviceError
from sizewright.domain.history import Series, percentile
from sizewright.domain.pods import PodShape
from sizewright.guards.floors import NOTABLE_FLOOR
from sizewright.usage import coverage
from sizewright.usage.load import LOAD_WINDOW_SECONDS
from sizewright.usage.profile import Profile
from sizewright.usage.samples import Usage

if TYPE_CHECKING:
    from sizewright.forecasting.prediction import Forecast

# A weekly cycle shows only in two weeks.
FORECAST_WINDOW_SECONDS = 2 * WEEK


@dataclass(frozen=True, slots=True)
class Load:
    """In cores. The letters are those of docs/reference/api.md."""

    # H
    summed: Usage
    # F
    forecast: "Forecast"
    low: float
    high: float
    # P
    percentile: float
    # P, or more where a guard asks for it.
    served: float
    note: tuple[Reason, str] | None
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


def measure_load(case: Case, profile: Profile) -> Load:
    """Raises NoAdviceError if the history is too short."""
    config, now, summed = case.config, case.now, profile.load
    if not (profile.demand and summed.pods):
        raise coverage.no_metrics(case.workload, [CPU], LOAD_WINDOW_SECONDS)
    found = coverage.measure(summed.busiest, now=now, is_batch=profile.idles_by_design)
    if found.length_seconds < config.common.min_history_length:
        raise coverage.insufficient(found, config.common, now=now)
    names, forecast = [one.name for one in case.workload.live_shape.running], profile.forecast
    usages = {name: Usage.within(CPU, profile.history.of(CPU, name), now, LOAD_WINDOW_SECONDS) for name in names}
    missing = [
        f"container {name} has no CPU series, so the load may be understated"
        for name in names
        if not profile.history.of(CPU, name)
    ]
    losses = (coverage.loss(case, usage, name) for name, usage in usages.items())
    share, medians = config.replicas.cpu_percentile, _hourly_medians(summed.busiest)
    usual = max(summed.percentile(share), percentile(np.concatenate([summed.ordered, forecast.values]), share))
    served, note = _load_to_serve(case, usual, summed) if case.is_guarded else (usual, None)
    return Load(
        summed=summed,
        forecast=forecast,
        low=min(medians),
        high=max(medians),
        percentile=usual,
        served=served,
        note=note,
        history=coverage.history_evidence(case.workload, profile.history, found, LOAD_WINDOW_SECONDS),
        confidence=coverage.confidence(case, {"its CPU usage": found}, missing, losses),
    )


def _load_to_serve(case: Case, usual: float, summed: Usage) -> tuple[float, tuple[Reason, str] | None]:
    """The usual load, or what keeps today's capacity while the load is higher or rising."""
    workload, keys = case.workload, case.config.replicas
    last_hour, week_ahead = summed.last_hour or 0, summed.week_ahead(keys.cpu_percentile) or 0
    today = (workload.replicas or 0) * to_usage(CPU, workload.live_shape.reserved(CPU))
    floor = min(max(last_hour, week_ahead), today * keys.cpu_target_utilization)
    if floor <= usual * NOTABLE_FLOOR:
        return max(usual, floor), None
    reason, found = (
        (Reason.RECENT_USAGE, f"have used {last_hour:.3g} cores steadily in the last hour")
        if last_hour >= week_ahead
        else (Reason.RISING, f"will use {week_ahead:.3g} cores in a week at this rate")
    )
    message = f"its pods {found}, against a usual {usual:.3g}, so its capacity is not cut below what that needs"
    return floor, (reason, message)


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
