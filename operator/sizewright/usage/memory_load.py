"""The memory that a pod would have used with its share of the load among fewer pods."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sizewright.base.units import CPU, MEMORY
from sizewright.domain.history import RSS, Floats, History, PodSeries, Series

_FEWEST_SAMPLES = 12
_LEAST_CORRELATION = 0.5


class Growth(NamedTuple):
    bytes_a_core: float
    # In bytes, by pod.
    extra: PodSeries


def find_growth(actual: History, spread: History) -> dict[str, Growth]:
    """By container, for those whose memory has followed their CPU."""
    found = {}
    for name, memory in actual.usage.get(MEMORY, {}).items():
        before, after = actual.of(CPU, name), spread.of(CPU, name)
        cores = {pod: _peaks(before[pod], one) for pod, one in memory.items() if pod in before and pod in after}
        if cores and (slope := _slope(cores, memory)):
            # A lighter load gives no cut, since a process need not hand memory back.
            more = {pod: np.fmax(_peaks(after[pod], memory[pod]) - one, 0) for pod, one in cores.items()}
            found[name] = Growth(slope, {pod: replace(memory[pod], values=slope * one) for pod, one in more.items()})
    return found


def bytes_a_core(history: History, name: str) -> float:
    """It is 0 where a container's memory has not followed its CPU."""
    cpu, memory = history.of(CPU, name), history.of(MEMORY, name)
    cores = {pod: _peaks(cpu[pod], one) for pod, one in memory.items() if pod in cpu}
    return _slope(cores, memory) if cores else 0


def with_growth(history: History, growth: Mapping[str, Growth]) -> History:
    """RSS grows too, or the growth would be taken for file cache."""

    def grown(signals: Mapping[str, Mapping[str, PodSeries]], signal: str) -> Mapping[str, Mapping[str, PodSeries]]:
        containers = {
            name: {
                pod: replace(one, values=one.values + np.nan_to_num(growth[name].extra[pod].at(one.times)))
                if pod in growth[name].extra
                else one
                for pod, one in pods.items()
            }
            for name, pods in signals.get(signal, {}).items()
            if name in growth
        }
        return {**signals, signal: {**signals[signal], **containers}} if containers else signals

    return replace(history, usage=grown(history.usage, MEMORY), symptoms=grown(history.symptoms, RSS))


def _peaks(cpu: Series, memory: Series) -> Floats:
    """In each step of memory, whose values are peaks too."""
    times = memory.times[:, None] - np.arange(0, memory.step, cpu.step)
    return np.asarray(np.fmax.reduce(cpu.at(times), axis=1))


def _slope(cores: Mapping[str, Floats], memory: PodSeries) -> float:
    pairs = np.concatenate([[one, memory[pod].values] for pod, one in cores.items()], axis=1, dtype=np.float64)
    load, used = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if len(load) < _FEWEST_SAMPLES or not np.ptp(load) or not np.ptp(used):
        return 0
    correlation = float(np.corrcoef(load, used)[0, 1])
    # Twice the load takes at most twice the memory. A steeper line is a coincidence over a narrow range of load.
    slope = min(correlation * float(used.std() / load.std()), float(used.mean() / load.mean()))
    return slope if correlation >= _LEAST_CORRELATION else 0
