"""Requests and a fixed replica count that fit each other.

The load is spread over a count, and requests are sized for that spread. If they would serve the load with another
count, the load is spread over that one, until the two agree. Advice that has been applied is such a point already.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sizewright.api.proposal import Setting
from sizewright.base.units import CPU, MEMORY, format_usage, round_up
from sizewright.domain.advice import Advice, Case, Cause, ContainerAdvice, Containers, patched_shape, top_up
from sizewright.domain.history import History, peak_of, pooled
from sizewright.domain.load import spread_history
from sizewright.domain.pods import PodShape
from sizewright.guards.order import guarded
from sizewright.recommenders.combined.memory_load import find_growth, with_growth
from sizewright.recommenders.replicas.counts import Joint, counted, replica_count
from sizewright.recommenders.replicas.demand import Load, pod_p99, pod_request_cores
from sizewright.recommenders.requests.containers import SizedContainers, size_containers
from sizewright.recommenders.requests.cpu_need import may_be_unshared

_MOST_ROUNDS = 100
# Growth within noise is not worth a note.
_NOTABLE = 1.05


def with_fixed_count(case: Case, load: Load) -> Advice:
    workload, own = case.workload, unshared(case)
    load, replicas = within_budget(case, load), max(workload.replicas or 0, case.config.replicas.default_min_replicas)
    tried: set[int] = set()
    while replicas not in tried and len(tried) < _MOST_ROUNDS:
        tried.add(spread_over := replicas)
        spread = spread_history(workload, case.history, replicas)
        sized = size_spread(case, spread, own)
        containers = guarded(case, _topped_up(case, load, sized.containers, replicas), keeps_present=True)
        shape = patched_shape(workload, containers)
        request = pod_request_cores(shape)
        number = replica_count(case, load, request, Joint(replicas, _covering_count(case, containers, shape, replicas)))
        replicas = number.value
    advice = Advice(shape, containers=containers, spread_over=spread_over).finding(sized.confidence)
    return counted(case, load, advice, {Setting.REPLICAS: number}, request, pod_p99(case, spread))


def budgeted_peak(case: Case, load: Load) -> float:
    return float(np.quantile(pooled([load.summed]), 1 - case.config.replicas.overload_budget, method="higher"))


def within_budget(case: Case, load: Load) -> Load:
    """A fixed count also has to serve the peaks that the percentile leaves out, short of overload-budget."""
    return replace(
        load, served=max(load.served, budgeted_peak(case, load) * case.config.replicas.cpu_target_utilization)
    )


def unshared(case: Case) -> dict[str, ContainerAdvice]:
    """More pods take nothing from a leader, and a throttled pod's demand is not known."""
    if not any(may_be_unshared(case, one) for one in case.workload.shape.running):
        return {}
    sized = size_containers(replace(case, is_trial=True)).containers
    return {
        one.present.name: one for one in sized if (cpu := one.sizings.get(CPU)) and (cpu.evidence.skew or cpu.is_urgent)
    }


def size_spread(
    case: Case, spread: History, own: Mapping[str, ContainerAdvice], for_memory: History | None = None
) -> SizedContainers:
    """`for_memory` is a later and truer spread, which leaves the CPU requests as they are."""
    growth = find_growth(case, for_memory or spread)
    grown = with_growth(spread, growth)
    sized = size_containers(replace(case, history=replace(case.history, symptoms=grown.symptoms)), grown)

    def noted(advice: ContainerAdvice) -> ContainerAdvice:
        if (name := advice.present.name) not in growth or MEMORY not in advice.sizings:
            return advice
        before, after = (peak_of(one.of(MEMORY, name)) for one in (spread, grown))
        message = (
            f"takes {format_usage(MEMORY, growth[name].bytes_a_core)} more memory for each core of load, so with "
            f"fewer pods it is sized for a peak of {format_usage(MEMORY, after)}, not {format_usage(MEMORY, before)}"
        )
        return advice.noting("MemoryFollowsLoad", message) if after > before * _NOTABLE else advice

    return replace(
        sized, containers=tuple(noted(_unless_unshared(one, own.get(one.present.name))) for one in sized.containers)
    )


def _topped_up(case: Case, load: Load, containers: Containers, replicas: int) -> Containers:
    workload = case.workload
    if CPU in workload.shape.pod_requests:
        return containers
    needed = round_up(CPU, load.served / (replicas * case.config.replicas.cpu_target_utilization))
    shortfall = needed - patched_shape(workload, containers).reserved(CPU)
    return top_up(workload, containers, CPU, shortfall, Cause("replicas.cpu-target-utilization"))


def _unless_unshared(spread: ContainerAdvice, own: ContainerAdvice | None) -> ContainerAdvice:
    if own is None:
        return spread
    cpu = max((one.sizings[CPU] for one in (own, spread)), key=lambda one: one.request)
    return replace(spread.with_sizing(CPU, cpu), notes=own.notes)


def _covering_count(case: Case, containers: Sequence[ContainerAdvice], shape: PodShape, replicas: int) -> float:
    shares = [0.0]
    for advice in containers:
        container = shape.container(advice.present.name)
        request = container.request(CPU) if container and case.workload.can_resize(container.name) else None
        if request and (sizing := advice.sizings.get(CPU)):
            need = (sizing.evidence.at_percentile or 0) * (1 + sizing.evidence.margin)
            shares.append(1000 * need / case.config.of(advice.present.name).cpu_target_utilization / request)
    return replicas * max(shares)
