"""Internal: type Resource, which sizes each container's requests."""

from collections.abc import Callable
from functools import cache

from sizewright.api.evidence import Evidence
from sizewright.base.units import CPU, HOUR, MEMORY
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, Signal, patched_shape
from sizewright.domain.history import (
    CPU_PERIODS,
    MEMORY_LIMIT,
    OOM_KILLED,
    RESTARTS,
    RSS,
    TERMINATED_AT,
    THROTTLED_PERIODS,
    History,
    PodSeries,
)
from sizewright.domain.pods import Container
from sizewright.domain.workload import Workload
from sizewright.guards.order import guarded
from sizewright.guards.scaling_point import cover_scaling_points, matching_autoscaler, utilization_targets
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.requests.containers import size_containers
from sizewright.recommenders.requests.cpu_need import may_be_throttled
from sizewright.recommenders.requests.memory_need import may_hold_file_cache


def request_signals(config: Config) -> tuple[Signal, ...]:
    keys = config.resource
    cpu, memory = (keys.cpu_model_history_length, keys.cpu_sample_interval), keys.mem_model_history_length
    is_cached, is_limited = _if_any(MEMORY, may_hold_file_cache), _if_any(CPU, may_be_throttled)
    return (
        # Memory comes first, since it shows when the scrape interval of a stopped workload can be measured.
        Signal(MEMORY, memory, config.memory_step_seconds),
        Signal(CPU, *cpu),
        Signal(RSS, memory, config.memory_step_seconds, is_cached),
        *(Signal(name, *cpu, is_limited) for name in (THROTTLED_PERIODS, CPU_PERIODS)),
        Signal(OOM_KILLED, memory, HOUR),
        *(Signal(name, memory, HOUR, _was_killed) for name in (TERMINATED_AT, RESTARTS, MEMORY_LIMIT)),
    )


@cache
def _if_any(resource: str, test: Callable[[Container, PodSeries], bool]) -> Callable[[Workload, History], bool]:
    """Cached, so that equal signals compare equal and are read together."""
    return lambda workload, history: any(test(one, history.of(resource, one.name)) for one in workload.shape.running)


def _was_killed(_: Workload, history: History) -> bool:
    return bool(history.symptoms.get(OOM_KILLED))


def advise_requests(case: Case, *, keeps_present: bool = False) -> Advice:
    workload, sized = case.workload, size_containers(case)
    needed = cover_scaling_points(workload, sized.containers, utilization_targets(workload))
    containers = guarded(case, needed, keeps_present=keeps_present)
    shape = patched_shape(workload, containers)
    autoscaler, notes = matching_autoscaler(workload, shape)
    evidence = Evidence(history=sized.history, notes=notes)
    return Advice(shape, containers=containers, autoscaler=autoscaler, evidence=evidence).finding(sized.confidence)


RESOURCE = Recommender(needs_scale=False, signals=request_signals, advise=advise_requests)
