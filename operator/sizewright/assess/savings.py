"""What the advice would free, over the hours that pods really ran."""

from sizewright.api.hpa_metrics import cpu_target
from sizewright.api.objects import changed
from sizewright.api.totals import HOURS_A_MONTH, Saving, TotalSaving
from sizewright.assess.prices import hourly_cost, reserved
from sizewright.base.units import HOUR, MEMORY
from sizewright.domain.advice import Advice, Case
from sizewright.domain.history import Series, count, highest
from sizewright.usage.load import LOAD_WINDOW_SECONDS
from sizewright.usage.profile import Profile


def saving(case: Case, profile: Profile, advice: Advice) -> Saving | None:
    workload, week, hpa = case.workload, profile.last_week, case.workload.autoscaler
    # Memory's coarse steps would make a job of minutes look like one of an hour.
    if not (running := week.running or (None if workload.is_batch else _running_by_memory(case))):
        return None
    counts, proposed = running.known, advice.autoscaler
    # Pods outlive the nights in which their nodes are stopped, and cost nothing then.
    idles = workload.is_batch or profile.last_daily_stop or workload.replicas == 0 or (hpa and hpa.scales_to_zero)
    duty = min(1, len(counts) * running.step / _observed_seconds(case, running)) if idles else 1
    # A fixed count is today's, whatever ran earlier in the week.
    sets_count = advice.replicas is not None and hpa is None
    before = workload.replicas or 0 if sets_count or profile.earlier_counts else float(counts.mean())
    after = advice.replicas or 0 if sets_count else before
    fixed = None
    peak = int(counts.max()) if hpa or duty < 1 else None
    proposed_peak = peak and (advice.replicas if sets_count else peak)
    if proposed and cpu_target(proposed.metrics) and (demand := week.demand):
        fixed = _priced(case, advice, before * duty, after * duty) if sets_count else None
        replayed = demand.under(proposed, advice.shape)
        after, proposed_peak = replayed.average_replicas, int(replayed.replicas.max())
        # Advice on requests keeps the autoscaler, so only what the new targets change is counted.
        if hpa and not advice.sizes_count:
            today = demand.under(hpa, workload.shape)
            after *= before / today.average_replicas
            proposed_peak = round(proposed_peak * counts.max() / today.replicas.max())
    return Saving(
        **dict(_priced(case, advice, before * duty, after * duty)),
        replica_hours=float(counts.sum()) * running.step / HOUR,
        average_replicas=before * duty,
        proposed_average_replicas=after * duty,
        peak_replicas=peak,
        proposed_peak_replicas=proposed_peak,
        cpu_price=case.prices.cpu,
        mem_price=case.prices.memory,
        as_fixed_count=fixed,
    )


def with_waiting(step: Saving | None, goal: Saving | None) -> Saving | None:
    if not (step and goal) or (goal.monthly, goal.memory_gib) <= (step.monthly, step.memory_gib):
        return step
    waiting = TotalSaving(
        cpu_cores=goal.cpu_cores - step.cpu_cores,
        memory_gib=goal.memory_gib - step.memory_gib,
        monthly=round(goal.monthly - step.monthly, 2),
        currency=step.currency,
    )
    return changed(step, waiting=waiting)


def _priced(case: Case, advice: Advice, pods_before: float, pods_after: float) -> TotalSaving:
    freed = reserved(case.workload.shape) * pods_before - reserved(advice.shape) * pods_after
    monthly = round(hourly_cost(case.prices, freed) * HOURS_A_MONTH, 2)
    return TotalSaving(cpu_cores=freed[0], memory_gib=freed[1], monthly=monthly, currency=case.prices.currency)


def _observed_seconds(case: Case, running: Series) -> int:
    """An older sample shows that the time before the week's first run was idle too."""
    oldest = min(one.start for one in case.history.series)
    window = min(LOAD_WINDOW_SECONDS, case.config.resource.cpu_model_history_length)
    return max(case.now - running.start + running.step, min(window, case.now - oldest))


def _running_by_memory(case: Case) -> Series | None:
    containers = case.history.usage.get(MEMORY, {}).values()
    names = sorted({pod for pods in containers for pod in pods})
    return count([highest([pods[name] for pods in containers if name in pods]) for name in names]) if names else None
