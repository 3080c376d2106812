"""A container's CPU request, allowing for start-up bursts and uneven pods."""

import math
from dataclasses import replace

import numpy as np

from sizewright.api.objects import changed
from sizewright.base.units import CPU, HOUR, MINUTE, format_usage
from sizewright.domain.advice import Case, ContainerAdvice
from sizewright.domain.history import (
    PodSeries,
    Series,
    between,
    count,
    percentile,
    pooled,
    total,
)
from sizewright.domain.pods import Container
from sizewright.recommenders.outlook import with_outlook
from sizewright.recommenders.requests.formula import size_resource
from sizewright.recommenders.requests.throttling import respect_throttling

# The rate window smears a burst in a pod's first minutes over the steps of this time.
_START_UP_SECONDS = 10 * MINUTE
_BRIEF_SECONDS = 25 * MINUTE
_START_UP_FACTOR = 1.5
_SKEW_FACTOR = 2
# Differences under this many cores are not worth a remark.
_NOTABLE_CORES = 0.02


def size_cpu(case: Case, advice: ContainerAdvice, pods: PodSeries) -> ContainerAdvice:
    advice = advice.with_sizing(CPU, size_resource(CPU, pods, case.config.of(advice.present.name)))
    # A job's start is its work, and its pods are not peers.
    if not case.workload.is_batch:
        advice, pods = _set_start_up_apart(case, advice, pods)
        advice = _cover_busiest_pod(case, advice, pods)
    return respect_throttling(case, advice.with_sizing(CPU, with_outlook(advice.sizings[CPU], CPU, pods, case.now)))


def may_be_unshared(case: Case, container: Container) -> bool:
    """A cheap test: only a container with a limit is throttled, and a skew shows in the pods' medians."""
    since = case.now - case.config.of(container.name).cpu_model_history_length + 1
    pods = between(case.history.of(CPU, container.name), since, math.inf).values()
    medians = [percentile(pooled([one]), 0.5) for one in pods if one.end - one.start >= HOUR]
    # The margin is for the bursts that are set apart before a skew is sought.
    return CPU in container.limits or max(medians, default=0) > 0.75 * _SKEW_FACTOR * min(medians, default=0)


def _set_start_up_apart(case: Case, advice: ContainerAdvice, pods: PodSeries) -> tuple[ContainerAdvice, PodSeries]:
    """Also gives the series without the bursts that it found."""
    keys = case.config.of(advice.present.name)
    starts, brief, steady = [], {}, {}
    for pod, series in pods.items():
        # A series that begins with the window was only cut there.
        is_new = series.start > case.now - keys.cpu_model_history_length + series.step
        steps = _START_UP_SECONDS // series.step + 1 if is_new else 0
        if is_new and series.end - series.start < _BRIEF_SECONDS and series.end < case.now - _START_UP_SECONDS:
            brief[pod] = series
            continue
        if steps:
            starts.append(Series(series.start, series.step, series.values[:steps]))
        if rest := series.between(series.start + steps * series.step, series.end):
            steady[pod] = rest
    if not starts or not steady:
        return advice, pods
    peak = float(pooled(starts).max())
    # A pod that came and went in minutes was doing its work, unless those that stayed began in the same way.
    lasting = [one.peak for one in starts if one.end < case.now - _START_UP_SECONDS]
    steady |= {pod: series for pod, series in brief.items() if series.peak > _START_UP_FACTOR * max(lasting, default=0)}
    values = pooled(steady.values())
    if peak < _START_UP_FACTOR * percentile(values, 0.99) + _NOTABLE_CORES:
        return advice, pods
    usual = percentile(values, 0.5)
    seconds = max(float(np.nansum(np.maximum(one.values - usual, 0))) * one.step for one in starts)
    sizing = size_resource(CPU, steady, keys) if case.is_guarded else advice.sizings[CPU]
    sizing = replace(sizing, evidence=changed(sizing.evidence, start_up_peak=peak, start_up_cpu_seconds=seconds))
    return advice.with_sizing(CPU, sizing).noting(
        "StartUp",
        f"needs about {seconds:.0f} extra CPU-seconds to start, and averages up to {format_usage(CPU, peak)} "
        f"in its first minutes{'; the request leaves that out' if case.is_guarded else ''}",
    ), steady


def _cover_busiest_pod(case: Case, advice: ContainerAdvice, pods: PodSeries) -> ContainerAdvice:
    lasting = {pod: series for pod, series in pods.items() if series.end - series.start >= HOUR}
    if len(lasting) < 2:
        return advice
    medians = {pod: percentile(pooled([series]), 0.5) for pod, series in lasting.items()}
    name = max(medians, key=medians.__getitem__)
    # The usual case, and much cheaper than comparing the pods step by step.
    if medians[name] < _SKEW_FACTOR * min(medians.values()):
        return advice
    busiest = lasting[name]
    together = list(between(lasting, busiest.start, busiest.end).values())
    peers = count(together).over(busiest) - 1
    shared = (peers > 0) & ~np.isnan(busiest.values)
    if np.count_nonzero(shared) * busiest.step < HOUR:
        return advice
    own = percentile(busiest.values[shared], 0.5)
    others = percentile((total(together).over(busiest) - busiest.values)[shared] / peers[shared], 0.5)
    if own < _SKEW_FACTOR * others + _NOTABLE_CORES:
        return advice
    sizing, alone = advice.sizings[CPU], size_resource(CPU, {name: busiest}, case.config.of(advice.present.name))
    if alone.request > sizing.request and case.is_guarded:
        sizing = replace(sizing, evidence=changed(sizing.evidence, at_percentile=alone.evidence.at_percentile))
        sizing = sizing.needing(alone.request, "busiest pod")
    sizing = replace(sizing, evidence=changed(sizing.evidence, skew=own / max(others, 0.001)))
    return advice.with_sizing(CPU, sizing).noting(
        "Skew",
        f"is loaded unevenly: one pod usually takes {format_usage(CPU, own)} and its peers "
        f"{format_usage(CPU, others)}, and all get the same request",
    )
