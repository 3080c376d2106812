"""Internal: types Replicas and HPA, which size the count and the autoscaler for today's pod."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from sizewright.api.hpa_metrics import cpu_target, resource_target
from sizewright.api.objects import Json
from sizewright.api.values import REPLICAS as COUNT
from sizewright.api.values import TARGET, Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, HOUR, MEMORY, MINUTE
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, Signal
from sizewright.domain.history import CPU_RESETS, History, highest
from sizewright.domain.pods import PodShape
from sizewright.domain.workload import Workload
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.replicas.binding import why_count_is_bound, why_scaled_otherwise
from sizewright.recommenders.replicas.counts import plan_replicas
from sizewright.recommenders.replicas.load import FORECAST_WINDOW_SECONDS, measure_load, pod_request_cores, screen_pods
from sizewright.recommenders.replicas.schedules import with_schedule
from sizewright.usage.false_samples import has_lone_spike
from sizewright.usage.load import LOAD_WINDOW_SECONDS
from sizewright.usage.profile import Profile

_WEEK_STEPS = LOAD_WINDOW_SECONDS // (5 * MINUTE)


def _screen(case: Case) -> None:
    screen_pods(case)
    if not _lone_container(case.workload):
        pod_request_cores(case.workload.live_shape)


def _lone_container(workload: Workload) -> str | None:
    """The container that the HPA scales on, where it could not scale on the pod, since another has no request."""
    target, shape = cpu_target(workload.autoscaler.metrics) if workload.autoscaler else None, workload.live_shape
    # One pod without a request fails the metric for all.
    shapes = (shape, *(pod.shape for pod in workload.active_pods))
    lacks_request = any(one.hpa_request(CPU) is None for one in shapes)
    is_lone = target and target.container and lacks_request and shape.hpa_request(CPU, target.container)
    return target.container if target and is_lone else None


def _plan_for_container(case: Case, name: str) -> Advice:
    """The same formulas, with that container in place of the pod."""

    def renamed(metrics: Iterable[Json], old: str | None, new: str | None) -> tuple[Json, ...]:
        targets = ((metric, resource_target(metric)) for metric in metrics)
        return tuple(
            one._replace(container=new).to_metric() if one and one.subject == (CPU, old) else metric
            for metric, one in targets
        )

    workload, hpa = case.workload, case.workload.autoscaler
    alone = PodShape(tuple(one for one in workload.live_shape.containers if one.name == name))
    pods = tuple(replace(pod, shape=alone) for pod in workload.pods)
    narrowed = replace(
        workload,
        template=alone,
        pods=pods,
        autoscaler=replace(hpa, metrics=renamed(hpa.metrics, name, None)) if hpa else None,
    )
    usage = {
        resource: {name: containers[name]} for resource, containers in case.history.usage.items() if name in containers
    }
    case = replace(case, workload=narrowed, history=replace(case.history, usage=usage))
    advice = _plan(case, Profile(case), name)
    if draft := advice.plan.autoscaler_draft:
        draft = replace(draft, metrics=renamed(draft.metrics, None, name))
    return replace(advice, plan=replace(advice.plan, autoscaler_draft=draft))


def _plan(case: Case, profile: Profile, container: str = "") -> Advice:
    return plan_replicas(case, profile, measure_load(case, profile), Key(TARGET, CPU, container))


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


def _advise(case: Case, profile: Profile, *, with_count: bool = True) -> Advice:
    name = _lone_container(case.workload)
    advice = _plan_for_container(case, name) if name else _plan(case, profile)
    plan = with_schedule(case, profile, advice.plan)
    advice = replace(advice, plan=plan if with_count else plan.without(COUNT))
    if not advice.is_empty and (why := why_scaled_otherwise(case, profile)):
        message = f"{why}, and a count or an autoscaler from the formula would fight it"
        return advice.noting(Reason.SCALED_OTHERWISE, message, objects=True)
    if (plan.autoscaler or advice.replicas not in (None, case.workload.replicas)) and (why := why_count_is_bound(case)):
        message = f"{why}, so the count or autoscaler that the formula gives is not safe"
        return advice.noting(
            Reason.COUNT_IS_BOUND, f"{message}; change-stateful-replicas allows a change", objects=True
        )
    return advice


REPLICAS = Recommender(needs_scale=True, signals=_signals, screen=_screen, advise=_advise)
AUTOSCALER_ONLY = replace(REPLICAS, advise=partial(_advise, with_count=False))
