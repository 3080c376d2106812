"""A container's CPU request, allowing for start-up bursts, uneven pods and throttling."""

from dataclasses import replace

import numpy as np

from sizewright.api.objects import changed
from sizewright.base.units import CPU, HOUR, MINUTE, format_amount, format_usage, round_up, to_usage
from sizewright.domain.advice import Case, ContainerAdvice
from sizewright.domain.history import (
    CPU_PERIODS,
    THROTTLED_PERIODS,
    PodSeries,
    Series,
    between,
    count,
    percentile,
    pooled,
    total,
)
from sizewright.domain.pods import Container
from sizewright.recommenders.requests.formula import size_resource

# The rate window smears a burst in a pod's first minutes over the steps of this time.
_START_UP_SECONDS = 10 * MINUTE
_START_UP_FACTOR = 1.5
_SKEW_FACTOR = 2
# Differences under this many cores are not worth a remark.
_NOTABLE_CORES = 0.02
_PINNED_SHARE_OF_LIMIT = 0.95
# A step counts as throttled above the first share of periods, and a container above the second share of steps.
_THROTTLED_PERIODS_SHARE = 0.25
_THROTTLED_STEPS_SHARE = 0.01


def size_cpu(case: Case, advice: ContainerAdvice, pods: PodSeries) -> ContainerAdvice:
    keys = case.config.resource
    advice = advice.with_sizing(CPU, size_resource(CPU, pods, keys))
    # A job's start is its work, and its pods are not peers.
    if not case.workload.is_batch:
        advice, steady = _set_start_up_apart(case, advice, pods)
        advice = _cover_busiest_pod(case, advice, steady)
    return _respect_throttling(case, advice, pods)


def may_be_throttled(container: Container, pods: PodSeries) -> bool:
    """Whether the throttling counters are worth reading. Where request and limit are equal, a cut lowers both."""
    limit = container.limits.get(CPU)
    if not limit or not pods:
        return False
    return limit == container.request(CPU) or float(pooled(pods.values()).max()) >= to_usage(CPU, limit) / 2


def _set_start_up_apart(case: Case, advice: ContainerAdvice, pods: PodSeries) -> tuple[ContainerAdvice, PodSeries]:
    """Also gives the series without the bursts that it found."""
    window_start = case.now - case.config.resource.cpu_model_history_length
    starts, steady = [], {}
    for pod, series in pods.items():
        # A series that begins with the window was only cut there.
        steps = _START_UP_SECONDS // series.step + 1 if series.start > window_start + series.step else 0
        if steps:
            starts.append(Series(series.start, series.step, series.values[:steps]))
        if rest := series.between(series.start + steps * series.step, series.end):
            steady[pod] = rest
    if not starts or not steady:
        return advice, pods
    peak, values = float(pooled(starts).max()), pooled(steady.values())
    if peak < _START_UP_FACTOR * percentile(values, 0.99) + _NOTABLE_CORES:
        return advice, pods
    usual = percentile(values, 0.5)
    seconds = max(float(np.nansum(np.maximum(one.values - usual, 0))) * one.step for one in starts)
    plain = case.config.resource.is_plain(CPU)
    sizing = advice.sizings[CPU] if plain else size_resource(CPU, steady, case.config.resource)
    # A limit that comes down with the request must still let the pod start.
    least_limit = min(round_up(CPU, peak), advice.present.limits.get(CPU, 0))
    evidence = changed(sizing.evidence, start_up_peak=peak, start_up_cpu_seconds=seconds)
    sizing = replace(sizing, least_limit=least_limit, evidence=evidence)
    return advice.with_sizing(CPU, sizing).noting(
        "StartUp",
        f"needs about {seconds:.0f} extra CPU-seconds to start, and averages up to {format_usage(CPU, peak)} "
        f"in its first minutes{'' if plain else '; the request leaves that out'}",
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
    sizing, alone = advice.sizings[CPU], size_resource(CPU, {name: busiest}, case.config.resource)
    if alone.request > sizing.request and not case.config.resource.is_plain(CPU):
        sizing = replace(sizing, evidence=changed(sizing.evidence, at_percentile=alone.evidence.at_percentile))
        sizing = sizing.needing(alone.request, "busiest pod")
    sizing = replace(sizing, evidence=changed(sizing.evidence, skew=own / max(others, 0.001)))
    return advice.with_sizing(CPU, sizing).noting(
        "Skew",
        f"is loaded unevenly: one pod usually takes {format_usage(CPU, own)} and its peers "
        f"{format_usage(CPU, others)}, and all get the same request",
    )


def _respect_throttling(case: Case, advice: ContainerAdvice, pods: PodSeries) -> ContainerAdvice:
    container, sizing = advice.present, advice.sizings[CPU]
    if not may_be_throttled(container, pods):
        return advice
    limit = container.limits[CPU]
    periods, throttled = (
        case.history.of(CPU_PERIODS, container.name),
        case.history.of(THROTTLED_PERIODS, container.name),
    )
    shares = pooled(_ratio(throttled[pod], periods[pod]) for pod in throttled if pod in periods)
    if len(shares):
        sizing = replace(sizing, evidence=changed(sizing.evidence, throttled_share=float(shares.mean())))
    # Usage well above the limit was under an earlier, higher one, or is another replica count's.
    pinned = _PINNED_SHARE_OF_LIMIT <= percentile(pooled(pods.values()), 0.99) / to_usage(CPU, limit) <= 1.05
    if not pinned and not (len(shares) and np.mean(shares > _THROTTLED_PERIODS_SHARE) >= _THROTTLED_STEPS_SHARE):
        return advice.with_sizing(CPU, sizing)
    sizing = sizing.needing(max(sizing.request, container.request(CPU) or 0), "throttled")
    return advice.with_sizing(CPU, replace(sizing, least_limit=limit, is_urgent=True)).noting(
        "Throttled",
        f"is throttled at its CPU limit of {format_amount(CPU, limit)}, which hides its demand, so its request is not "
        "cut; raise the limit to see the true need",
    )


def _ratio(part: Series, whole: Series) -> Series:
    both = total([part, whole])
    parts, wholes = (total([one, Series(both.start, both.step, both.values * 0)]).values for one in (part, whole))
    return Series(both.start, both.step, parts / np.where(wholes > 0, wholes, np.nan))
