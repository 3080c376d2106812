"""Boils history and forecast down to what a chart can show."""

import math
from collections.abc import Iterable

import numpy as np

from sizewright.api.chart import Chart, ContainerChart, LoadChart, Trace
from sizewright.api.hpa_metrics import cpu_target
from sizewright.api.objects import changed
from sizewright.base.units import CPU, MEMORY, to_datetime, to_usage
from sizewright.domain.advice import Advice, Case
from sizewright.domain.history import Series, highest
from sizewright.domain.schedule import floors_at
from sizewright.usage.profile import Profile

# Two hours each in a week, which still shows a daily cycle.
_POINTS = 84
_GAP = 101
_WORDS = [*map(str, range(_GAP)), ""]


def chart(case: Case, profile: Profile, advice: Advice) -> Chart | None:
    containers = [
        ContainerChart(
            container_name=name,
            cpu=_busiest(case.history.of(CPU, name).values()),
            memory=_busiest(case.history.of(MEMORY, name).values()),
        )
        for name in (one.name for one in advice.plan.containers if advice.plan.requests(one.name))
    ]
    load = _load(case, profile, advice, *advice.forecast) if advice.forecast else None
    return Chart(containers=containers or None, load=load) if containers or load else None


def trace(series: Series) -> Trace | None:
    """Keeps peaks, since a mean would hide what a request has to cover."""
    length = len(series.values)
    if not length:
        return None
    width = math.ceil(length / _POINTS)
    # The last span ends with the series, so it is the first that may be short.
    edges = np.arange(-(-length % width), length, width)
    peaks = np.fmax.reduceat(series.values, np.maximum(edges, 0)).astype(np.float64)
    present = np.isfinite(peaks)
    if not present.any():
        return None
    peak = max(float(peaks[present].max()), 0.0)
    percents = np.where(present, np.ceil(np.maximum(peaks, 0) / (peak or 1) * 100 - 1e-4), _GAP)
    return Trace(
        start=to_datetime(series.end - len(edges) * width * series.step),
        step_seconds=width * series.step,
        peak=peak,
        percents=",".join([_WORDS[percent] for percent in percents.astype(int).tolist()]),
    )


def _busiest(pods: Iterable[Series]) -> Trace | None:
    series = list(pods)
    return trace(highest(series)) if series else None


def _load(case: Case, profile: Profile, advice: Advice, forecast: Series, bound: Series) -> LoadChart | None:
    usage, expected, upper = trace(profile.load.busiest) if profile.load.pods else None, trace(forecast), trace(bound)
    if not (usage and expected and upper):
        return None
    millicores = case.workload.live_shape.hpa_request(CPU)
    request = to_usage(CPU, millicores) if millicores else None
    drawn = LoadChart(usage=usage, forecast=expected, upper=upper, present_pod_request_cores=request)
    if not ((hpa := advice.autoscaler) and cpu_target(hpa.metrics) and (demand := profile.last_week.demand)):
        return drawn
    replayed = demand.under(hpa, advice.shape).replicas.reshape(len(demand.times), -1).max(axis=1)
    return changed(
        drawn,
        pods_ran=trace(demand.by_step(demand.ran)),
        pods_replayed=trace(demand.by_step(replayed)),
        pods_scheduled=trace(demand.by_step(floors_at(hpa.windows, demand.times))) if hpa.windows else None,
    )
