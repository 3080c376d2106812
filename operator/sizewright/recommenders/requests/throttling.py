"""A CPU limit hides the demand above it, so a throttled container gets a higher one."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sizewright.api.objects import changed
from sizewright.base.units import CPU, HOUR, format_amount, to_usage
from sizewright.domain.advice import Case, ContainerAdvice
from sizewright.domain.history import (
    CPU_PERIODS,
    LIMITS,
    THROTTLED_PERIODS,
    Mask,
    PodSeries,
    Series,
    Values,
    between,
    percentile,
    pooled,
)
from sizewright.domain.pods import Container
from sizewright.recommenders.requests.formula import size_resource

_PINNED_SHARE_OF_LIMIT = 0.95
# A step counts as throttled above the first share of periods, and a container above the second share of steps.
_THROTTLED_PERIODS_SHARE = 0.25
_THROTTLED_STEPS_SHARE = 0.01
_PERIOD_SECONDS = 0.1


def respect_throttling(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    container, sizing = advice.present, advice.sizings[CPU]
    keys = case.config.of(container.name)
    pods = between(case.history.of(CPU, container.name), case.now - keys.cpu_model_history_length + 1, math.inf)
    if not pods or not (limit := container.limits.get(CPU)):
        return advice
    shares = {pod: _throttled_shares(case, container.name, pod, series) for pod, series in pods.items()}
    every = np.concatenate(list(shares.values()))
    if case.history.of(THROTTLED_PERIODS, container.name) and not np.isnan(every).all():
        sizing = replace(sizing, evidence=changed(sizing.evidence, throttled_share=float(np.nanmean(every))))
        advice = advice.with_sizing(CPU, sizing)
    severe = [shares[pod][_under_present_limit(case, container, pod, pods[pod], shares[pod])] for pod in pods]
    now, least = np.concatenate(severe), _THROTTLED_STEPS_SHARE * np.count_nonzero(~np.isnan(every))
    # Usage well above the limit was under an earlier, higher one.
    is_pinned = _PINNED_SHARE_OF_LIMIT <= percentile(pooled(pods.values()), 0.99) / to_usage(CPU, limit) <= 1.05
    if not is_pinned and not 0 < least <= len(now):
        was_throttled = 0 < least <= np.count_nonzero(every > _THROTTLED_PERIODS_SHARE)
        return _after_a_raise(case, advice, pods, shares) if was_throttled and case.is_guarded else advice
    found = f"is throttled at its CPU limit of {format_amount(CPU, limit)}, which hides its demand"
    if not case.is_guarded:
        return advice.noting("Throttled", found)
    raised = math.ceil(limit * (2 if is_pinned or percentile(now, 0.5) >= 0.5 else 1.5))
    sizing = sizing.needing(max(sizing.request, container.request(CPU) or 0), "throttled")
    return advice.with_sizing(CPU, replace(sizing, least_limit=raised, is_urgent=True)).noting(
        "Throttled", f"{found}, so its request is not cut, and it needs a limit of {format_amount(CPU, raised)} or none"
    )


def _throttled_shares(case: Case, name: str, pod: str, usage: Series) -> Values:
    """At the steps of its usage. The throttled periods are read only where there are any."""
    throttled, periods = (case.history.of(signal, name).get(pod) for signal in (THROTTLED_PERIODS, CPU_PERIODS))
    if periods is None:
        return np.full(len(usage.values), np.nan)
    whole = periods.at(usage.times)
    return (np.nan_to_num(throttled.at(usage.times)) if throttled else 0) / np.where(whole > 0, whole, np.nan)


def _under_present_limit(case: Case, container: Container, pod: str, usage: Series, shares: Values) -> Mask:
    """The throttled steps that had today's limit, or a higher one."""
    limit, severe = to_usage(CPU, container.limits[CPU]) * _PINNED_SHARE_OF_LIMIT, shares > _THROTTLED_PERIODS_SHARE
    if not severe.any():
        return severe
    # A throttled period has used its whole quota, so the usage tells the most that the limit can have been.
    periods = case.history.of(THROTTLED_PERIODS, container.name)[pod].at(usage.times)
    then = usage.values / (periods * _PERIOD_SECONDS)
    live = next((one.shape.container(container.name) for one in case.workload.active_pods if one.name == pod), None)
    if live and not case.is_past and severe[-1] and usage.end > case.now - 2 * usage.step:
        then = np.full(len(then), to_usage(CPU, live.limits.get(CPU, 0)))
    if recorded := case.history.of(LIMITS[CPU], container.name).get(pod):
        then = np.where(np.isnan(known := recorded.at(usage.times)), then, known)
    return np.asarray(severe & (then >= limit))


def _after_a_raise(
    case: Case, advice: ContainerAdvice, pods: PodSeries, shares: Mapping[str, Values]
) -> ContainerAdvice:
    """Only the time since the limit was raised shows the demand."""
    last = max(int(pods[pod].times[own > _THROTTLED_PERIODS_SHARE].max(initial=0)) for pod, own in shares.items())
    since, sizing = between(pods, last + 1, math.inf), advice.sizings[CPU]
    if since and case.now - last >= HOUR:
        free = size_resource(CPU, since, case.config.of(advice.present.name))
        sizing = sizing.needing(max(sizing.request, free.request), "usage since it was throttled")
    else:
        sizing = sizing.needing(max(sizing.request, advice.present.request(CPU) or 0), "throttled")
    # The limit that ended the throttling stays until the window has shown what is needed without it.
    return advice.with_sizing(CPU, replace(sizing, least_limit=advice.present.limits[CPU]))
