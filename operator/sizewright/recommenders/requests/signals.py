"""The series that requests are sized from. Beyond usage, each is read only where it could change the advice."""

from sizewright.base.units import CPU, HOUR, MEMORY
from sizewright.config.layers import Config
from sizewright.domain.advice import Signal
from sizewright.domain.history import (
    CPU_PERIODS,
    CPU_RESETS,
    EVER_THROTTLED,
    KERNEL_PEAK,
    LIMITS,
    OOM_EVENTS,
    OOM_KILLED,
    POD_MEMORY,
    RESTARTED,
    RESTARTS,
    RSS,
    TERMINATED_AT,
    THROTTLED_PERIODS,
    WITH_CACHE,
    History,
    peak_of,
)
from sizewright.domain.pods import Role, qos_class
from sizewright.domain.workload import Workload
from sizewright.recommenders.requests.memory_need import may_hold_file_cache
from sizewright.usage.false_samples import has_lone_spike, is_over_limit
from sizewright.usage.unseen_memory import ABOUT_THE_SAME


def request_signals(config: Config) -> tuple[Signal, ...]:
    cpu, memory = (config.longest_window(CPU), config.resource.cpu_sample_interval), config.longest_window(MEMORY)
    every = (config.resource, *config.containers.values())
    # Signals are compared to form batches, so a choice by key is one between functions.
    sets_cpu, sets_memory = (any(keys.of(resource).limit.ratio for keys in every) for resource in (CPU, MEMORY))
    peaks = Signal(KERNEL_PEAK, memory, HOUR), Signal(WITH_CACHE, memory, HOUR, _has_unseen_peak)
    return (
        # Memory comes first, since it shows when the scrape interval of a stopped workload can be measured.
        Signal(MEMORY, memory, config.memory_step_seconds),
        Signal(CPU, *cpu),
        Signal(CPU_RESETS, *cpu, has_lone_spike),
        Signal(RSS, memory, config.memory_step_seconds, _may_hold_file_cache),
        Signal(POD_MEMORY, memory, HOUR, None if sets_memory else _may_hold_more_than_its_containers),
        *(peaks if sets_memory else ()),
        Signal(THROTTLED_PERIODS, *cpu, _has_cpu_limit),
        Signal(CPU_PERIODS, *cpu, _was_throttled),
        Signal(EVER_THROTTLED, config.longest_window(CPU), HOUR, _has_cpu_limit if sets_cpu else _is_guaranteed),
        Signal(LIMITS[CPU], config.longest_window(CPU), HOUR, _has_cpu_limit if sets_cpu else _needs_cpu_limits),
        Signal(OOM_KILLED, memory, HOUR),
        Signal(OOM_EVENTS, memory, HOUR, has_memory_limit),
        Signal(RESTARTED, memory, HOUR, None if sets_memory else _may_lose_memory),
        *(Signal(name, memory, HOUR, _was_killed) for name in (TERMINATED_AT, RESTARTS)),
        Signal(LIMITS[MEMORY], memory, HOUR, None if sets_memory else _needs_memory_limits),
    )


def has_memory_limit(workload: Workload, _: History) -> bool:
    return MEMORY in workload.shape.pod_limits or any(MEMORY in one.limits for one in workload.shape.containers)


def _may_hold_more_than_its_containers(workload: Workload, _: History) -> bool:
    return any(one.memory_volumes or one.role is Role.INIT for one in workload.shape.containers)


def _may_lose_memory(workload: Workload, history: History) -> bool:
    return any((one.request(MEMORY) or 0) > peak_of(history.of(MEMORY, one.name)) for one in workload.shape.running)


def _has_unseen_peak(workload: Workload, history: History) -> bool:
    names = (one.name for one in workload.shape.running)
    return any(
        peak_of(history.of(KERNEL_PEAK, one)) > peak_of(history.of(MEMORY, one)) * ABOUT_THE_SAME for one in names
    )


def _may_hold_file_cache(workload: Workload, history: History) -> bool:
    return any(may_hold_file_cache(one, peak_of(history.of(MEMORY, one.name))) for one in workload.shape.running)


def _has_cpu_limit(workload: Workload, _: History) -> bool:
    return any(CPU in one.limits for one in workload.shape.running)


def _was_throttled(_: Workload, history: History) -> bool:
    return bool(history.symptoms.get(THROTTLED_PERIODS))


def _is_guaranteed(workload: Workload, _: History) -> bool:
    return qos_class(workload.shape) == "Guaranteed"


def _needs_cpu_limits(workload: Workload, history: History) -> bool:
    is_tied = _is_guaranteed(workload, history)
    return is_tied or _was_throttled(workload, history) or is_over_limit(CPU, workload, history)


def _needs_memory_limits(workload: Workload, history: History) -> bool:
    has_events = bool(history.symptoms.get(OOM_EVENTS))
    return has_events or _was_killed(workload, history) or is_over_limit(MEMORY, workload, history)


def _was_killed(_: Workload, history: History) -> bool:
    return bool(history.symptoms.get(OOM_KILLED))
