"""Requests and a replica count that fit each other.

The load is spread over a count, and requests are sized for that spread. If they would serve the load with another
count, the load is spread over that one, until the two agree. Advice that has been applied is such a point already.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sizewright.analysis.case import Case
from sizewright.analysis.containers import SizedContainers, size_containers, top_up
from sizewright.analysis.deadband import stored_proposal
from sizewright.analysis.load import Load, pod_cpu
from sizewright.analysis.replicas import Joint, replica_count
from sizewright.analysis.screening import pod_request_cores
from sizewright.model.advice import ContainerAdvice, patched_shape
from sizewright.model.history import History, Series, count, highest, total
from sizewright.model.pods import PodShape
from sizewright.model.quantities import CPU, round_up
from sizewright.model.workload import Workload

Finish = Callable[[Sequence[ContainerAdvice]], tuple[ContainerAdvice, ...]]

_MOST_ROUNDS = 100
# A rate window is longer than a step, so this many steps at either end of a pod's life may be partly empty.
_EDGE_STEPS = 2


@dataclass(frozen=True, slots=True)
class Balance:
    replicas: int
    joint: Joint
    sized: SizedContainers
    # The case with its CPU spread over that many pods.
    spread: Case


def balance(case: Case, load: Load, finish: Finish) -> Balance:
    """`finish` takes requests through the dead band and the rules of the cluster."""
    workload = case.workload
    replicas = max(workload.replicas or 0, case.config.replicas.default_min_replicas)
    # An HPA's count moves through the day, so the present request is the steadier place to start.
    if workload.autoscaler and workload.shape.hpa_request(CPU):
        containers = size_containers(spread_over(case, replicas)).containers
        covering = _covering_count(case, containers, workload.shape, replicas)
        request = pod_request_cores(workload.shape)
        replicas = replica_count(case, load, request, _under_hpa(case, load, request, covering)).value
    # More pods take nothing from a leader, and a throttled pod's demand is not known.
    unshared = {
        one.present.name: one
        for one in size_containers(case).containers
        if (cpu := one.sizings.get(CPU)) and (cpu.evidence.skew or cpu.is_urgent)
    }
    tried: dict[int, Balance] = {}
    while replicas not in tried and len(tried) < _MOST_ROUNDS:
        tried[replicas] = last = _size_for(case, load, replicas, unshared, finish)
        request = pod_request_cores(patched_shape(workload, last.sized.containers))
        replicas = replica_count(case, load, request, last.joint).value
    return last


def spread_over(case: Case, replicas: int) -> Case:
    return replace(case, history=spread_history(case.workload, case.history, replicas))


def spread_history(workload: Workload, history: History, replicas: int) -> History:
    """Each pod's CPU as it would have been with that many pods, with the differences between pods kept."""
    pods = list(pod_cpu(workload, history).values())
    if not pods:
        return history
    running = _sharing(pods)

    def scaled(series: Series) -> Series:
        return Series(series.start, series.step, series.values * running.over(series) / replicas)

    cpu = {
        name: {pod: scaled(series) for pod, series in by_pod.items()}
        for name, by_pod in history.usage[CPU].items()
        if all(running.start <= series.start and series.end <= running.end for series in by_pod.values())
    }
    return replace(history, usage={**history.usage, CPU: cpu})


def _sharing(pods: Sequence[Series]) -> Series:
    """How many pods share each step's load. One that comes or goes counts by its usage beside those that stay."""
    busiest = highest(pods)
    edge = _EDGE_STEPS * busiest.step
    blank = Series(busiest.start, busiest.step, np.full(len(busiest.values), np.nan))
    staying, passing = [blank], [blank]
    for pod in pods:
        # The ends of the history are not those of a pod.
        first, last = pod.start + edge * (pod.start > busiest.start), pod.end - edge * (pod.end < busiest.end)
        if part := pod.between(first, last):
            staying.append(part)
        if (first, last) != (pod.start, pod.end):
            times = pod.times
            passing.append(Series(pod.start, pod.step, np.where((times < first) | (times > last), pod.values, np.nan)))
    stayers = count(staying).values
    usual = np.where(np.isnan(stayers), busiest.values, total(staying).values / stayers)
    unit = Series(busiest.start, busiest.step, np.where(usual > 0, usual, np.nan))
    # A start-up burst is one pod, however high.
    shares = [Series(pod.start, pod.step, np.minimum(pod.values / unit.over(pod), 1)) for pod in passing]
    sharing = np.fmax(np.nan_to_num(stayers) + np.nan_to_num(total(shares).values), 1)
    return Series(busiest.start, busiest.step, sharing)


def _size_for(
    case: Case, load: Load, replicas: int, unshared: Mapping[str, ContainerAdvice], finish: Finish
) -> Balance:
    workload, spread = case.workload, spread_over(case, replicas)
    sized = size_containers(spread)
    containers = tuple(_unless_unshared(one, unshared.get(one.present.name)) for one in sized.containers)
    if CPU not in workload.shape.pod_requests:
        needed = round_up(CPU, load.percentile / (replicas * case.config.replicas.cpu_target_utilization))
        shortfall = needed - patched_shape(workload, containers).reserved(CPU)
        containers = top_up(workload, containers, CPU, shortfall, "replicas.cpu-target-utilization")
    containers = finish(containers)
    shape = patched_shape(workload, containers)
    covering = _covering_count(case, containers, shape, replicas)
    joint = (
        _under_hpa(case, load, pod_request_cores(shape), covering) if workload.autoscaler else Joint(replicas, covering)
    )
    return Balance(replicas, joint, replace(sized, containers=containers), spread)


def _unless_unshared(spread: ContainerAdvice, unshared: ContainerAdvice | None) -> ContainerAdvice:
    if unshared is None:
        return spread
    return unshared if unshared.requests[CPU] >= spread.requests[CPU] else replace(spread, notes=unshared.notes)


def _under_hpa(case: Case, load: Load, request_cores: float, covering: float) -> Joint:
    """No count is applied, so only the requests can carry the advice to a later run.

    They fit their count exactly, so the least noise would add a pod unless the dead band holds the nearest count.
    """
    by_load = load.percentile / (request_cores * case.config.replicas.cpu_target_utilization)
    return Joint(stored_proposal(case).replicas or round(max(covering, by_load)), covering)


def _covering_count(case: Case, containers: Sequence[ContainerAdvice], shape: PodShape, replicas: int) -> float:
    shares = [0.0]
    for advice in containers:
        container = shape.container(advice.present.name)
        request = container.request(CPU) if container and case.workload.can_resize(container.name) else None
        if request and (sizing := advice.sizings.get(CPU)):
            need = (sizing.evidence.at_percentile or 0) * (1 + sizing.evidence.margin)
            shares.append(1000 * need / case.config.resource.cpu_target_utilization / request)
    return replicas * max(shares)
