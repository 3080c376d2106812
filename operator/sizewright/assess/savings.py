"""What the advice would free, over the hours that pods really ran."""

import math

from sizewright.api.hpa_metrics import cpu_target
from sizewright.api.totals import HOURS_A_MONTH, Saving, TotalSaving
from sizewright.assess.scaling import Demand
from sizewright.base.units import GIB, HOUR, MEMORY, SIZED, to_usage
from sizewright.domain.advice import Advice, Case
from sizewright.domain.history import Series, count, highest, pooled
from sizewright.domain.load import LOAD_WINDOW_SECONDS, pod_cpu
from sizewright.domain.pods import pod_requests


def saving(case: Case, advice: Advice) -> Saving | None:
    workload, keys = case.workload, case.config.common
    recent = case.history.between(case.now - LOAD_WINDOW_SECONDS + 1, math.inf)
    cpu = list(pod_cpu(workload, recent).values())
    # Memory's coarse steps would make a job of minutes look like one of an hour.
    pods = cpu or ([] if workload.is_batch else _pod_memory(case))
    if not pods:
        return None
    running, hpa = count(pods), workload.autoscaler
    counts = pooled([running])
    idles = case.idles_by_design or workload.replicas == 0 or (hpa and hpa.scales_to_zero)
    duty = min(1, len(counts) * running.step / _observed_seconds(case, running)) if idles else 1
    before = after = float(counts.mean())
    fixed = None
    if advice.replicas is not None and hpa is None:
        # The patch replaces today's count, whatever ran earlier in the week.
        before, after = workload.replicas or 0, advice.replicas
        fixed = _priced(case, advice, before * duty, after * duty)
    is_scaled = bool(cpu and advice.autoscaler and cpu_target(advice.autoscaler.metrics))
    if is_scaled and advice.autoscaler:
        demand = Demand(case, recent, cpu)
        after = demand.under(advice.autoscaler, advice.shape).average_replicas
        # Advice on requests keeps the autoscaler, so only what the new targets change is counted.
        if hpa and not advice.evidence.replicas:
            after *= before / demand.under(hpa, workload.shape).average_replicas
    return Saving(
        **dict(_priced(case, advice, before * duty, after * duty)),
        replica_hours=float(counts.sum()) * running.step / HOUR,
        average_replicas=before * duty,
        proposed_average_replicas=after * duty,
        cpu_price=keys.cpu_price,
        mem_price=keys.mem_price,
        as_fixed_count=fixed if is_scaled else None,
    )


def _priced(case: Case, advice: Advice, pods_before: float, pods_after: float) -> TotalSaving:
    """By what the scheduler sets aside, which an init container may decide."""
    keys, old, new = case.config.common, pod_requests(case.workload.shape), pod_requests(advice.shape)
    cores, memory = (
        to_usage(one, old.get(one, 0)) * pods_before - to_usage(one, new.get(one, 0)) * pods_after for one in SIZED
    )
    monthly = round((cores * keys.cpu_price + memory / GIB * keys.mem_price) * HOURS_A_MONTH, 2)
    return TotalSaving(cpu_cores=cores, memory_gib=memory / GIB, monthly=monthly, currency=keys.currency)


def _observed_seconds(case: Case, running: Series) -> int:
    """An older sample shows that the time before the week's first run was idle too."""
    oldest = min(one.start for one in case.history.series)
    window = min(LOAD_WINDOW_SECONDS, case.config.resource.cpu_model_history_length)
    return max(case.now - running.start + running.step, min(window, case.now - oldest))


def _pod_memory(case: Case) -> list[Series]:
    containers = case.history.usage.get(MEMORY, {}).values()
    names = sorted({pod for pods in containers for pod in pods})
    return [highest([pods[name] for pods in containers if name in pods]) for name in names]
