"""Internal: type Resource, which sizes each container's requests."""

from sizewright.api.evidence import Evidence
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, HOUR, MEMORY, plural
from sizewright.config.layers import Config
from sizewright.domain.advice import Advice, Case, Signal
from sizewright.domain.history import (
    CPU_PERIODS,
    CPU_RESETS,
    LIMITS,
    OOM_KILLED,
    RESTARTS,
    RSS,
    TERMINATED_AT,
    THROTTLED_PERIODS,
    History,
    peak_of,
)
from sizewright.domain.workload import Workload
from sizewright.guards.order import guarded
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.requests.containers import judge_history
from sizewright.recommenders.requests.memory_need import may_hold_file_cache
from sizewright.recommenders.requests.spread import memory_growth, size_spread
from sizewright.recommenders.scaling_point import cover_scaling_points, match_autoscaler, present_targets
from sizewright.usage.false_samples import has_lone_spike, is_over_limit
from sizewright.usage.profile import Profile


def request_signals(config: Config) -> tuple[Signal, ...]:
    cpu, memory = (config.longest_window(CPU), config.resource.cpu_sample_interval), config.longest_window(MEMORY)
    return (
        # Memory comes first, since it shows when the scrape interval of a stopped workload can be measured.
        Signal(MEMORY, memory, config.memory_step_seconds),
        Signal(CPU, *cpu),
        Signal(CPU_RESETS, *cpu, has_lone_spike),
        Signal(RSS, memory, config.memory_step_seconds, _may_hold_file_cache),
        Signal(THROTTLED_PERIODS, *cpu, _has_cpu_limit),
        Signal(CPU_PERIODS, *cpu, _was_throttled),
        Signal(LIMITS[CPU], config.longest_window(CPU), HOUR, _needs_cpu_limits),
        Signal(OOM_KILLED, memory, HOUR),
        *(Signal(name, memory, HOUR, _was_killed) for name in (TERMINATED_AT, RESTARTS)),
        Signal(LIMITS[MEMORY], memory, HOUR, _needs_memory_limits),
    )


def _may_hold_file_cache(workload: Workload, history: History) -> bool:
    return any(may_hold_file_cache(one, peak_of(history.of(MEMORY, one.name))) for one in workload.shape.running)


def _has_cpu_limit(workload: Workload, _: History) -> bool:
    return any(CPU in one.limits for one in workload.shape.running)


def _was_throttled(_: Workload, history: History) -> bool:
    return bool(history.symptoms.get(THROTTLED_PERIODS))


def _needs_cpu_limits(workload: Workload, history: History) -> bool:
    return _was_throttled(workload, history) or is_over_limit(CPU, workload, history)


def _needs_memory_limits(workload: Workload, history: History) -> bool:
    return _was_killed(workload, history) or is_over_limit(MEMORY, workload, history)


def _was_killed(_: Workload, history: History) -> bool:
    return bool(history.symptoms.get(OOM_KILLED))


def advise_requests(case: Case, profile: Profile, *, keeps_present: bool = False) -> Advice:
    workload, today = case.workload, profile.as_today
    plan, _ = size_spread(case, today, memory_growth(case, today))
    if today is not profile:
        message = (
            f"it ran up to {max(profile.earlier_counts)} pods in the history, so its requests are for the same load "
            f"on today's {plural(workload.replicas or 0, 'pod')}"
        )
        plan = plan.noting(Reason.FEWER_PODS, message)
    plan = cover_scaling_points(case, profile, plan, present_targets(workload))
    plan = match_autoscaler(case, profile, guarded(case, profile, plan.keeping_present() if keeps_present else plan))
    confidence, history = judge_history(case, profile)
    return Advice(plan, Evidence(history=history)).finding(confidence)


RESOURCE = Recommender(needs_scale=False, signals=request_signals, advise=advise_requests)
