"""Sizes every container of a workload that has enough history."""

from dataclasses import dataclass

from sizewright.analysis import coverage
from sizewright.analysis.coverage import Coverage
from sizewright.analysis.requests import fit_specification, size_resource
from sizewright.model.advice import ContainerAdvice, Sizing
from sizewright.model.conditions import Finding
from sizewright.model.config import Config
from sizewright.model.durations import format_duration
from sizewright.model.evidence import HistoryEvidence, Note
from sizewright.model.history import METRIC_NAMES, History, between
from sizewright.model.keys import ResourceKeys
from sizewright.model.quantities import CPU, MEMORY, SIZED
from sizewright.model.workload import Container, Workload


@dataclass(frozen=True, slots=True)
class SizedContainers:
    containers: tuple[ContainerAdvice, ...]
    confidence: Finding
    history: HistoryEvidence


def size_containers(workload: Workload, history: History, config: Config, *, now: int) -> SizedContainers:
    """Raises NoAdviceError if not one request can be sized."""
    keys = config.resource
    windows = {CPU: keys.cpu_model_history_length, MEMORY: keys.mem_model_history_length}
    advised, missing = [], []
    used: dict[tuple[str, str], Coverage] = {}
    too_short: list[Coverage] = []
    for container in _containers(workload, history):
        sizings = {}
        found = None
        for resource in SIZED:
            pods = between(history.of(resource, container.name), now - windows[resource] + 1, 2 * now)
            found = coverage.measure(list(pods.values()), now=now, is_batch=workload.is_batch, finer=found)
            if found is None:
                missing.append(f"container {container.name} has no {METRIC_NAMES[resource]} series")
            elif found.length_seconds < config.common.min_history_length:
                too_short.append(found)
                missing.append(
                    f"container {container.name} has {format_duration(found.length_seconds)} of "
                    f"{METRIC_NAMES[resource]}, under min-history-length"
                )
            else:
                used[resource, container.name] = found
                sizings[resource] = size_resource(resource, pods, keys)
        if sizings:
            advised.append(_advice(container, sizings, keys))
    if not advised:
        if too_short:
            raise coverage.insufficient(max(too_short, key=lambda one: one.length_seconds), config.common, now=now)
        raise coverage.no_metrics(SIZED, max(windows.values()))
    # CPU has the finer steps, so it shows gaps best.
    shown = max(used, key=lambda key: (key[0] == CPU, used[key].observed_seconds))
    described = {f"the {resource} usage of container {name}": found for (resource, name), found in used.items()}
    return SizedContainers(
        containers=tuple(advised),
        confidence=coverage.confidence(workload, described, missing, config.common, now=now),
        history=coverage.history_evidence(history, used[shown], windows[shown[0]]),
    )


def _containers(workload: Workload, history: History) -> tuple[Container, ...]:
    """With neither a template nor a pod, only the series can name them."""
    names = sorted({name for containers in history.usage.values() for name in containers})
    return workload.shape.running or tuple(Container(name) for name in names)


def _advice(container: Container, sizings: dict[str, Sizing], keys: ResourceKeys) -> ContainerAdvice:
    if not keys.specification:
        return ContainerAdvice(container, sizings)
    if fitted := fit_specification(sizings, keys):
        return ContainerAdvice(container, fitted)
    message = f"container {container.name} needs more than any size in specification-config, so it is not rounded"
    return ContainerAdvice(container, sizings, (Note(reason="NoSpecificationFits", message=message),))
