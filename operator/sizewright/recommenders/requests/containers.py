"""Sizes every container of a workload that has enough history."""

import math
from dataclasses import dataclass

from sizewright.api.conditions import Finding
from sizewright.api.evidence import HistoryEvidence
from sizewright.base.units import CPU, MEMORY, SIZED, format_duration
from sizewright.domain.advice import Case, ContainerAdvice, Containers
from sizewright.domain.history import METRIC_NAMES, PodSeries, between
from sizewright.domain.pods import Container
from sizewright.recommenders import coverage
from sizewright.recommenders.coverage import Coverage
from sizewright.recommenders.requests.cpu_need import size_cpu
from sizewright.recommenders.requests.memory_need import size_memory


@dataclass(frozen=True, slots=True)
class SizedContainers:
    containers: Containers
    confidence: Finding
    # None where the advice rests on an OOM kill alone.
    history: HistoryEvidence | None


def size_containers(case: Case) -> SizedContainers:
    """Raises NoAdviceError if not one request can be sized."""
    workload, config, now = case.workload, case.config, case.now
    windows = {CPU: config.resource.cpu_model_history_length, MEMORY: config.resource.mem_model_history_length}
    advised, missing = [], []
    used: dict[tuple[str, str], Coverage] = {}
    too_short: list[Coverage] = []
    for container in _containers(case):
        usable: dict[str, PodSeries] = {}
        found = None
        for resource in SIZED:
            pods = between(case.history.of(resource, container.name), now - windows[resource] + 1, math.inf)
            found = coverage.measure(list(pods.values()), now=now, is_batch=workload.is_batch, finer=found)
            if found is None:
                missing.append(f"container {container.name} has no {METRIC_NAMES[resource]} series")
            elif found.length_seconds < config.common.min_history_length:
                too_short.append(found)
                length = format_duration(found.length_seconds)
                missing.append(
                    f"container {container.name} has {length} of {METRIC_NAMES[resource]}, under min-history-length"
                )
            else:
                used[resource, container.name], usable[resource] = found, pods
        advice = ContainerAdvice(container, {})
        advice = size_cpu(case, advice, usable[CPU]) if CPU in usable else advice
        advice = size_memory(case, advice, usable.get(MEMORY, {}))
        if advice.sizings:
            advised.append(advice)
    if not advised:
        if too_short:
            raise coverage.insufficient(max(too_short, key=lambda one: one.length_seconds), config.common, now=now)
        raise coverage.no_metrics(SIZED, max(windows.values()))
    # CPU has the finer steps, so it shows gaps best.
    shown = max(used, key=lambda key: (key[0] == CPU, used[key].observed_seconds), default=None)
    described = {f"the {resource} usage of container {name}": found for (resource, name), found in used.items()}
    return SizedContainers(
        containers=tuple(advised),
        confidence=coverage.confidence(workload, described, missing, config.common, now=now),
        history=coverage.history_evidence(case.history, used[shown], windows[shown[0]]) if shown else None,
    )


def _containers(case: Case) -> tuple[Container, ...]:
    """With neither a template nor a pod, only the series can name them."""
    names = sorted({name for containers in case.history.usage.values() for name in containers})
    return case.workload.shape.running or tuple(Container(name) for name in names)
