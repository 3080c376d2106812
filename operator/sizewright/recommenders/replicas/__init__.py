"""Internal: types Replicas and HPA, which size the count and the autoscaler for today's pod."""

from dataclasses import replace
from functools import partial

import numpy as np

from sizewright.base.units import CPU, HOUR, MEMORY, MINUTE
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, Signal
from sizewright.domain.history import CPU_RESETS, History, highest
from sizewright.domain.load import LOAD_WINDOW_SECONDS
from sizewright.domain.workload import Workload
from sizewright.guards.false_samples import has_lone_spike
from sizewright.guards.replica_floors import bound_note, why_count_is_bound
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.replicas.counts import plan_replicas
from sizewright.recommenders.replicas.demand import (
    FORECAST_WINDOW_SECONDS,
    measure_load,
    pod_p99,
    pod_request_cores,
    screen_pods,
)

_WEEK_STEPS = LOAD_WINDOW_SECONDS // (5 * MINUTE)


def _screen(case: Case) -> None:
    screen_pods(case)
    pod_request_cores(case.workload.live_shape)


def _signals(_: Config) -> tuple[Signal, ...]:
    return (
        Signal(CPU, FORECAST_WINDOW_SECONDS, 5 * MINUTE),
        Signal(CPU_RESETS, FORECAST_WINDOW_SECONDS, 5 * MINUTE, has_lone_spike),
        Signal(MEMORY, LOAD_WINDOW_SECONDS, HOUR, _has_gaps),
    )


def _has_gaps(_: Workload, history: History) -> bool:
    """A rate needs two samples close together and a peak only one, so memory shows where CPU was lost."""
    series = history.series
    return bool(series) and int(np.isfinite(highest(series).values[-_WEEK_STEPS:]).sum()) < 0.95 * _WEEK_STEPS


def _advise(case: Case, *, with_count: bool = True) -> Advice:
    workload, load = case.workload, measure_load(case)
    plan = plan_replicas(case, load, workload.shape, pod_request_cores(workload.live_shape), pod_p99(case))
    plan = plan if with_count else replace(plan, replicas=None)
    if (plan.autoscaler or plan.replicas not in (None, workload.replicas)) and (why := why_count_is_bound(case)):
        return plan.noting(bound_note(why, is_kept=False))
    return plan


REPLICAS = Recommender(
    needs_scale=True,
    signals=_signals,
    screen=_screen,
    advise=_advise,
)
AUTOSCALER_ONLY = replace(REPLICAS, advise=partial(_advise, with_count=False))
