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
from sizewright.recommenders.replicas.binding import why_scaled_otherwise, with_count_judged
from sizewright.recommenders.replicas.counts import plan_replicas
from sizewright.recommenders.replicas.load import FORECAST_WINDOW_SECONDS, measure_load, pod_request_cores, screen_pods
from sizewright.recommenders.replicas.schedules import with_schedule
from sizewright.recommenders.requests.signals import has_memory_limit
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
        Signal(MEMORY, LOAD_WINDOW_SECONDS, HOUR, _needs_memory),
    )


def _needs_memory(workload: Workload, history: History) -> bool:
    """Fewer pods may reach a limit. And a peak needs one sample and a rate two, so memory shows where CPU was lost."""
    if not (series := history.series):
        return False
    is_whole = int(np.isfinite(highest(series).values[-_WEEK_STEPS:]).sum()) >= 0.95 * _WEEK_STEPS
    return not is_whole or has_memory_limit(workload, history)


def _advise(case: Case, profile: Profile, *, with_count: bool = True) -> Advice:
    name = _lone_container(case.workload)
    advice = _plan_for_container(case, name) if name else _plan(case, profile)
    plan = with_schedule(case, profile, advice.plan)
    advice = replace(advice, plan=plan if with_count else plan.without(COUNT))
    if not advice.is_empty and (why := why_scaled_otherwise(case, profile)):
        message = f"{why}, and a count or an autoscaler from the formula would fight it"
        return advice.noting(Reason.SCALED_OTHERWISE, message, objects=True)
    return with_count_judged(case, profile, advice)


REPLICAS = Recommender(needs_scale=True, signals=_signals, screen=_screen, advise=_advise, shows_formula=True)
AUTOSCALER_ONLY = replace(REPLICAS, advise=partial(_advise, with_count=False))
