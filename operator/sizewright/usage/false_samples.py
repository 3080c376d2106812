"""Drops the samples that cannot be true, and counts them."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from sizewright.base.units import CPU, MEMORY, to_usage
from sizewright.domain.advice import Case
from sizewright.domain.history import CPU_RESETS, LIMITS, History, Mask, Series, peak_of, percentile
from sizewright.domain.workload import Workload

# More than any machine has, in cores and bytes.
_IMPOSSIBLE = {CPU: 4096.0, MEMORY: 2.0**46}
# How far over a limit a sample must be, by how sure it is that the limit held at that time.
_OVER_RECORDED, _OVER_LIVE, _OVER_TEMPLATE = 1.25, 2, 16
# One bad scrape shows in two steps of a rate.
_GLITCH_STEPS = 2


def without_false_samples(case: Case) -> Case:
    dropped = Counter[tuple[str, str]]()
    usage: dict[str, dict[str, dict[str, Series]]] = {}
    for resource, containers in case.history.usage.items():
        usage[resource] = {name: dict(pods) for name, pods in containers.items()}
        for name, pods in containers.items():
            for pod, series in pods.items():
                if (untrue := _untrue(case, resource, name, pod, series)).any():
                    dropped[resource, name] += int(untrue.sum())
                    del usage[resource][name][pod]
                    if rest := replace(series, values=np.where(untrue, np.nan, series.values)).between(0, math.inf):
                        usage[resource][name][pod] = rest
    return replace(case, history=replace(case.history, usage=usage, dropped=dropped)) if dropped else case


def _untrue(case: Case, resource: str, name: str, pod: str, series: Series) -> Mask:
    values = series.values
    # A process that runs has memory.
    untrue = (values > _IMPOSSIBLE[resource]) | (values == 0) if resource == MEMORY else values > _IMPOSSIBLE[resource]
    if resets := case.history.of(CPU_RESETS, name).get(pod) if resource == CPU else None:
        untrue |= _counter_glitches(series, resets)
    pods = () if case.is_past else case.workload.pods
    live = next((one.shape.container(name) for one in pods if one.name == pod), None)
    container = live or case.workload.shape.container(name)
    limit = to_usage(resource, container.limits.get(resource, 0)) if container else 0
    # The node that a pod runs on is certain, whatever a counter says.
    own = next((case.nodes.get(one.node) for one in pods if one.name == pod), None)
    if own and (most := to_usage(resource, own.allocatable.get(resource, 0))) and not case.workload.is_stateful:
        untrue |= values > most * _OVER_LIVE
    if recorded := case.history.of(LIMITS[resource], name).get(pod):
        return untrue | (values > _OVER_RECORDED * max(recorded.peak, limit if live else 0))
    # A limit may have been higher and a node larger, so only a lone sample among others that keep to it is doubted.
    node = to_usage(resource, case.largest_node.get(resource, 0))
    for bound, factor in ((limit, _OVER_LIVE if live else _OVER_TEMPLATE), (node, _OVER_LIVE)):
        if 0 < bound * factor < series.peak:
            lone = _lone(values > bound * _OVER_RECORDED)
            if not (~lone & (values > bound * _OVER_RECORDED)).any():
                untrue |= lone & _widened(values > bound * factor)
    return untrue


def _widened(marked: Mask) -> Mask:
    return np.asarray(marked | np.append(marked[1:], False) | np.append(False, marked[:-1]))


def _lone(marked: Mask) -> Mask:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    lone = np.zeros_like(marked)
    for start, end in edges[edges[:, 1] - edges[:, 0] <= _GLITCH_STEPS]:
        lone[start:end] = True
    return lone


def _counter_glitches(series: Series, resets: Series) -> Mask:
    """Prometheus takes any fall of a counter for a restart, and adds its whole value to the rate."""
    values, least = series.values, resets.at(series.times)
    fell = ~np.isnan(least)
    others = values[~_widened(fell) & ~np.isnan(values)]
    usual = percentile(others, 0.99) if len(others) else 0
    # After a true restart the counter is near zero, and the rate is that of a start.
    slipped = fell & ((least > max(usual, 1) * series.step) | (values > 16 * max(usual, 0.5)))
    return np.asarray(_widened(slipped) & (values > 1.05 * usual))


def has_lone_spike(_: Workload, history: History) -> bool:
    """Whether the resets of the CPU counter are worth reading."""
    reach = _GLITCH_STEPS + 1
    for values in (one.values for pods in history.usage.get(CPU, {}).values() for one in pods.values()):
        high = 4 * values + 0.5
        if (values[reach:] > high[:-reach]).any() or (values[:-reach] > high[reach:]).any():
            return True
    return False


def is_over_limit(resource: str, workload: Workload, history: History) -> bool:
    """Whether the limits of the past are worth reading."""
    limits = ((one.name, to_usage(resource, one.limits.get(resource, 0))) for one in workload.shape.running)
    return any(0 < _OVER_RECORDED * limit < peak_of(history.of(resource, name)) for name, limit in limits if limit)
