"""Requests and a replica count that fit each other.

The load is spread over a count, and requests are sized for that spread. If they would serve the load with another
count, the load is spread over that one, until the two agree. Advice that has been applied is such a point already.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sizewright.analysis.case import Case
from sizewright.analysis.containers import SizedContainers, size_containers, top_up
from sizewright.analysis.deadband import stored_proposal
from sizewright.analysis.load import Load, pod_cpu
from sizewright.analysis.replicas import Joint, replica_count
from sizewright.analysis.screening import pod_request_cores
from sizewright.model.advice import ContainerAdvice, patched_shape
from sizewright.model.history import History, Series, count
from sizewright.model.quantities import CPU, round_up
from sizewright.model.workload import PodShape, Workload

Finish = Callable[[Sequence[ContainerAdvice]], tuple[ContainerAdvice, ...]]

_MOST_ROUNDS = 100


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
        replicas = replica_count(
            case, load, pod_request_cores(workload.shape), Joint(stored_proposal(case).replicas, covering)
        ).value
    tried: dict[int, Balance] = {}
    while replicas not in tried and len(tried) < _MOST_ROUNDS:
        tried[replicas] = last = _size_for(case, load, replicas, finish)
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
    running = count(pods)

    def scaled(series: Series) -> Series:
        return Series(series.start, series.step, series.values * _lasting(running).over(series) / replicas)

    cpu = {
        name: {pod: scaled(series) for pod, series in by_pod.items()}
        for name, by_pod in history.usage[CPU].items()
        if all(running.start <= series.start and series.end <= running.end for series in by_pod.values())
    }
    return replace(history, usage={**history.usage, CPU: cpu})


def _lasting(running: Series) -> Series:
    """In a rollout, old and new pods share a step without sharing the load, which must not count as more pods."""
    padded = np.pad(running.values, 2, mode="edge")
    return Series(running.start, running.step, np.fmin(running.values, np.fmax(padded[:-4], padded[4:])))


def _size_for(case: Case, load: Load, replicas: int, finish: Finish) -> Balance:
    workload, spread = case.workload, spread_over(case, replicas)
    sized = size_containers(spread)
    containers = sized.containers
    if CPU not in workload.shape.pod_requests:
        needed = round_up(CPU, load.percentile / (replicas * case.config.replicas.cpu_target_utilization))
        shortfall = needed - patched_shape(workload, containers).reserved(CPU)
        containers = top_up(workload, containers, CPU, shortfall, "replicas.cpu-target-utilization")
    containers = finish(containers)
    covering = _covering_count(case, containers, patched_shape(workload, containers), replicas)
    # Under an HPA no count is applied, so only the requests can carry the advice to a later run.
    held = stored_proposal(case).replicas if workload.autoscaler else replicas
    return Balance(replicas, Joint(held, covering), replace(sized, containers=containers), spread)


def _covering_count(case: Case, containers: Sequence[ContainerAdvice], shape: PodShape, replicas: int) -> float:
    shares = [0.0]
    for advice in containers:
        container = shape.container(advice.present.name)
        request = container.request(CPU) if container and case.workload.can_resize(container.name) else None
        if request and (sizing := advice.sizings.get(CPU)):
            need = (sizing.evidence.at_percentile or 0) * (1 + sizing.evidence.margin)
            shares.append(1000 * need / case.config.resource.cpu_target_utilization / request)
    return replicas * max(shares)
