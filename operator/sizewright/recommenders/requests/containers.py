"""Sizes every container of a workload that has enough history."""

from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.conditions import Finding
from sizewright.api.evidence import HistoryEvidence
from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, MEMORY, SIZED, format_duration
from sizewright.domain.advice import Case, NoAdviceError
from sizewright.domain.decision import Plan
from sizewright.domain.history import METRIC_NAMES
from sizewright.domain.pods import Container
from sizewright.recommenders.requests.cpu_need import size_cpu
from sizewright.recommenders.requests.init_containers import recover_init_containers
from sizewright.recommenders.requests.memory_need import size_memory
from sizewright.recommenders.requests.node_classes import compare_node_classes
from sizewright.usage import coverage
from sizewright.usage.profile import Profile


def size_containers(case: Case, profile: Profile) -> Plan:
    """Raises NoAdviceError if none can be."""
    config, containers, usable = case.config, _containers(case), _usable(case, profile)
    if containers and not _wanted(case):
        raise NoAdviceError(Reason.EXCLUDED, "exclude-containers leaves out all of its containers")
    plan = Plan(containers=containers)
    for key in _wanted(case):
        if key.resource == MEMORY:
            plan = size_memory(case, profile, plan, key, has_samples=key in usable)
        elif key in usable:
            plan = size_cpu(case, profile, plan, key)
    plan = recover_init_containers(case, plan)
    for name, resizer in case.workload.shape.resizers.items():
        plan = plan.noting(Reason.LEFT_ALONE, f"container {name} is left to {resizer}, which sets its resources")
    for key in plan.requests():
        if dropped := profile.history.dropped.get((key.resource, key.container)):
            plan = plan.setting({key: plan[key].with_figures(dropped_samples=dropped)})
        plan = compare_node_classes(case, profile, plan, key)
    if plan.decisions:
        return replace(plan, containers=tuple(one for one in plan.containers if plan.requests(one.name)))
    if too_short := [found for key in _wanted(case) if (found := profile.coverage_of(key))]:
        raise coverage.insufficient(max(too_short, key=lambda one: one.length_seconds), config.common, now=case.now)
    if profile.history.dropped:
        raise NoAdviceError(Reason.NO_METRICS, "; ".join(_missing(case, profile)))
    raise coverage.no_metrics(
        case.workload, config.resource.controlled_resources, max(map(config.longest_window, SIZED))
    )


def judge_history(case: Case, profile: Profile) -> tuple[Finding, HistoryEvidence | None]:
    """There is no evidence where the advice rests on an OOM kill alone."""
    used = _usable(case, profile)
    described = {f"the {key.resource} usage of container {key.container}": found for key, found in used.items()}
    losses = (coverage.loss(case, profile.of(key.resource, key.container), key.container) for key in used)
    # CPU has the finer steps, so it shows gaps best.
    shown = max(used, key=lambda key: (key.resource == CPU, used[key].observed_seconds), default=None)
    evidence = (
        coverage.history_evidence(case.workload, profile.history, used[shown], case.keys(shown).window)
        if shown
        else None
    )
    return coverage.confidence(case, described, list(_missing(case, profile)), losses), evidence


def unsure_requests(case: Case, profile: Profile) -> set[Key]:
    """Those whose own history gives low confidence. What one resource shows to be lost, the other has lost too."""
    usable = _usable(case, profile)
    lost = {
        key.container for key in usable if coverage.loss(case, profile.of(key.resource, key.container), key.container)
    }
    sure = (key for key, found in usable.items() if not coverage.confidence(case, {"": found}, (), ()).status)
    return set(_wanted(case)) - {key for key in sure if key.container not in lost}


def _usable(case: Case, profile: Profile) -> dict[Key, coverage.Coverage]:
    found = ((key, profile.coverage_of(key)) for key in _wanted(case))
    return {key: one for key, one in found if one and one.length_seconds >= case.config.common.min_history_length}


def _missing(case: Case, profile: Profile) -> Iterator[str]:
    for key in _wanted(case):
        if (found := profile.coverage_of(key)) is None:
            yield coverage.describe_absence(
                profile.history, key.resource, key.container, is_batch=case.workload.is_batch
            )
        elif found.length_seconds < case.config.common.min_history_length:
            length = format_duration(found.length_seconds)
            yield f"container {key.container} has {length} of {METRIC_NAMES[key.resource]}, under min-history-length"


def _wanted(case: Case) -> list[Key]:
    names = (one.name for one in _containers(case) if one.name not in case.workload.shape.resizers)
    return [Key(REQUEST, resource, name) for name in names for resource in case.config.of(name).sized(name)]


def _containers(case: Case) -> tuple[Container, ...]:
    """With neither a template nor a pod, only the series can name them."""
    names = (name for containers in case.history.usage.values() for name in containers)
    return case.workload.shape.running or tuple(map(Container, sorted(set(names))))
