"""Sizes every container of a workload that has enough history."""

import math
from dataclasses import dataclass, replace

from sizewright.api.conditions import Finding
from sizewright.api.evidence import HistoryEvidence
from sizewright.api.objects import changed
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, SIZED, format_duration
from sizewright.domain.advice import Case, ContainerAdvice, Containers, NoAdviceError
from sizewright.domain.history import METRIC_NAMES, History, PodSeries, between
from sizewright.domain.pods import Container
from sizewright.recommenders import coverage
from sizewright.recommenders.coverage import Coverage
from sizewright.recommenders.requests.cpu_need import size_cpu
from sizewright.recommenders.requests.memory_need import size_memory
from sizewright.recommenders.requests.node_classes import compare_node_classes


@dataclass(frozen=True, slots=True)
class SizedContainers:
    containers: Containers
    confidence: Finding
    # None where the advice rests on an OOM kill alone.
    history: HistoryEvidence | None


def size_containers(case: Case, spread: History | None = None) -> SizedContainers:
    """`spread` is the usage to size for, where that is not what the pods had. Raises NoAdviceError if none can be."""
    config, now, history = case.config, case.now, spread or case.history
    wanted = {one.name: config.of(one.name).sized(one.name) for one in _containers(case)}
    if wanted and not any(wanted.values()):
        raise NoAdviceError(Reason.EXCLUDED, "exclude-containers leaves out all of its containers")
    advised, missing, idles = [], [], case.idles_by_design
    used: dict[tuple[str, str], Coverage] = {}
    too_short: list[Coverage] = []
    for container in _containers(case):
        name, usable, found = container.name, dict[str, PodSeries](), None
        for resource in wanted[name]:
            pods = between(history.of(resource, name), now - config.of(name).of(resource).window + 1, math.inf)
            found = coverage.measure(list(pods.values()), now=now, is_batch=idles, finer=found)
            if found is None:
                missing.append(coverage.describe_absence(history, resource, name))
            elif found.length_seconds < config.common.min_history_length:
                too_short.append(found)
                length = format_duration(found.length_seconds)
                missing.append(f"container {name} has {length} of {METRIC_NAMES[resource]}, under min-history-length")
            else:
                used[resource, name], usable[resource] = found, pods
        advice = ContainerAdvice(container, {})
        advice = size_cpu(case, advice, usable[CPU]) if CPU in usable else advice
        advice = size_memory(case, advice, usable.get(MEMORY, {})) if MEMORY in wanted[name] else advice
        if advice.sizings:
            advised.append(_counting_dropped(history, compare_node_classes(case, advice)))
    if not advised:
        if too_short:
            raise coverage.insufficient(max(too_short, key=lambda one: one.length_seconds), config.common, now=now)
        if history.dropped:
            raise NoAdviceError(Reason.NO_METRICS, "; ".join(missing))
        raise coverage.no_metrics(config.resource.controlled_resources, max(map(config.longest_window, SIZED)))
    # CPU has the finer steps, so it shows gaps best.
    shown = max(used, key=lambda key: (key[0] == CPU, used[key].observed_seconds), default=None)
    described = {f"the {resource} usage of container {name}": found for (resource, name), found in used.items()}
    losses = (coverage.loss(case, resource, name, config.of(name).of(resource).window) for resource, name in used)
    return SizedContainers(
        containers=tuple(advised),
        confidence=coverage.confidence(case, described, missing, losses),
        history=coverage.history_evidence(history, used[shown], config.of(shown[1]).of(shown[0]).window)
        if shown
        else None,
    )


def _counting_dropped(history: History, advice: ContainerAdvice) -> ContainerAdvice:
    for resource, sizing in advice.sizings.items():
        if dropped := history.dropped.get((resource, advice.present.name)):
            advice = advice.with_sizing(
                resource, replace(sizing, evidence=changed(sizing.evidence, dropped_samples=dropped))
            )
    return advice


def _containers(case: Case) -> tuple[Container, ...]:
    """With neither a template nor a pod, only the series can name them."""
    names = sorted({name for containers in case.history.usage.values() for name in containers})
    return case.workload.shape.running or tuple(Container(name) for name in names)
