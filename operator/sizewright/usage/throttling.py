"""Finds whether a container's CPU limit holds it back, or did."""

import math
from typing import NamedTuple

import numpy as np

from sizewright.base.units import CPU, HOUR, to_usage
from sizewright.domain.advice import Case
from sizewright.domain.history import CPU_PERIODS, LIMITS, THROTTLED_PERIODS, Floats, Mask, Series, between, percentile
from sizewright.domain.pods import START_UP_SECONDS, Container
from sizewright.usage.patterns import start_steps
from sizewright.usage.samples import Usage

_PINNED_SHARE_OF_LIMIT = 0.95
# A step counts as throttled above the first share of periods, and a container above the second share of steps.
_THROTTLED_PERIODS_SHARE = 0.25
_THROTTLED_STEPS_SHARE = 0.01
_PERIOD_SECONDS = 0.1


class Throttling(NamedTuple):
    # Of all periods, where any was throttled.
    share: float | None
    # At today's limit; in half of the periods or more.
    is_now: bool = False
    is_severe: bool = False
    # A higher limit ended it. Only the usage since then shows the demand, once there is an hour of that.
    has_ended: bool = False
    since: Usage | None = None


def find_throttling(case: Case, usage: Usage, container: Container) -> Throttling:
    pods = usage.pods
    shares = {pod: _throttled_shares(case, container.name, pod, series) for pod, series in pods.items()}
    every = np.concatenate(list(shares.values()))
    known = np.count_nonzero(~np.isnan(every))
    share = float(np.nanmean(every)) if known and case.history.of(THROTTLED_PERIODS, container.name) else None
    shares = shares if case.workload.is_batch else {pod: _without_start(usage, pod, own) for pod, own in shares.items()}
    every = np.concatenate(list(shares.values()))
    now = np.concatenate(
        [own[_under_present_limit(case, container, pod, pods[pod], own)] for pod, own in shares.items()]
    )
    # Usage well above the limit was under an earlier, higher one.
    is_pinned = _PINNED_SHARE_OF_LIMIT <= usage.percentile(0.99) / to_usage(CPU, container.limits[CPU]) <= 1.05
    if is_pinned or 0 < _THROTTLED_STEPS_SHARE * known <= len(now):
        return Throttling(share, is_now=True, is_severe=is_pinned or percentile(now, 0.5) >= 0.5)
    if not 0 < _THROTTLED_STEPS_SHARE * known <= np.count_nonzero(every > _THROTTLED_PERIODS_SHARE):
        return Throttling(share)
    last = max(int(pods[pod].times[own > _THROTTLED_PERIODS_SHARE].max(initial=0)) for pod, own in shares.items())
    since = between(pods, last + 1, math.inf)
    return Throttling(share, has_ended=True, since=usage.of(since) if since and case.now - last >= HOUR else None)


def _throttled_shares(case: Case, name: str, pod: str, usage: Series) -> Floats:
    """At the steps of its usage. The throttled periods are read only where there are any."""
    throttled, periods = (case.history.of(signal, name).get(pod) for signal in (THROTTLED_PERIODS, CPU_PERIODS))
    if periods is None:
        return np.full(len(usage.values), np.nan)
    whole = periods.at(usage.times)
    return (np.nan_to_num(throttled.at(usage.times)) if throttled else 0) / np.where(whole > 0, whole, np.nan)


def _without_start(usage: Usage, pod: str, shares: Floats) -> Floats:
    """A start runs into nearly any limit, so each raise for it would bring new pods that ask for the next."""
    series, steps = usage.pods[pod], start_steps(usage, usage.pods[pod])
    # A pod that was throttled until it went was at its work.
    if series.end < usage.now - START_UP_SECONDS and shares[-1] > _THROTTLED_PERIODS_SHARE:
        return shares
    return np.where(np.arange(len(shares)) < steps, 0, shares)


def _under_present_limit(case: Case, container: Container, pod: str, usage: Series, shares: Floats) -> Mask:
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
