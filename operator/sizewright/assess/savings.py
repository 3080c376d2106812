"""What the advice would free, over the hours that pods really ran."""

import math

from sizewright.api.hpa_metrics import cpu_target
from sizewright.api.totals import Saving
from sizewright.assess.scaling import Demand
from sizewright.base.units import CPU, GIB, HOUR, MEMORY, SIZED, to_usage
from sizewright.domain.advice import Advice, Case
from sizewright.domain.history import Series, between, count, highest, pooled
from sizewright.domain.load import LOAD_WINDOW_SECONDS, pod_cpu

_HOURS_A_MONTH = 730


def saving(case: Case, advice: Advice) -> Saving | None:
    workload, keys = case.workload, case.config.common
    cpu = list(between(pod_cpu(workload, case.history), case.now - LOAD_WINDOW_SECONDS + 1, math.inf).values())
    # Memory's coarse steps would make a job of minutes look like one of an hour.
    pods = cpu or ([] if workload.is_batch else _pod_memory(case))
    if not pods:
        return None
    running = count(pods)
    counts = pooled([running])
    pod_seconds = float(counts.sum()) * running.step
    # For a job or a workload scaled to zero, a step without samples is idle time; otherwise it is a gap in the record.
    idles = workload.is_batch or workload.replicas == 0
    before = pod_seconds / _observed_seconds(case, running) if idles else float(counts.mean())
    after = before
    if advice.replicas is not None and workload.autoscaler is None:
        # The patch replaces today's count, whatever ran earlier in the week.
        before, after = workload.replicas or 0, advice.replicas
    elif cpu and advice.autoscaler and cpu_target(advice.autoscaler.metrics):
        demand, hpa = (
            Demand(case, case.history.between(case.now - LOAD_WINDOW_SECONDS + 1, math.inf), cpu),
            workload.autoscaler,
        )
        after = demand.under(advice.autoscaler, advice.shape).average_replicas
        # Advice on requests keeps the autoscaler, so only what the new targets change is counted.
        if hpa and not advice.evidence.replicas:
            after *= before / demand.under(hpa, workload.shape).average_replicas
        elif idles or (hpa and not hpa.min_replicas):
            before = pod_seconds / _observed_seconds(case, running)
            after *= before / float(counts.mean())
    freed = {
        r: to_usage(r, workload.shape.reserved(r)) * before - to_usage(r, advice.shape.reserved(r)) * after
        for r in SIZED
    }
    return Saving(
        cpu_cores=freed[CPU],
        memory_gib=freed[MEMORY] / GIB,
        monthly=round((freed[CPU] * keys.cpu_price + freed[MEMORY] / GIB * keys.mem_price) * _HOURS_A_MONTH, 2),
        replica_hours=pod_seconds / HOUR,
        average_replicas=before,
        proposed_average_replicas=after,
        cpu_price=keys.cpu_price,
        mem_price=keys.mem_price,
    )


def _observed_seconds(case: Case, running: Series) -> int:
    """An older sample shows that the time before the week's first run was idle too."""
    oldest = min(one.start for one in case.history.series)
    window = min(LOAD_WINDOW_SECONDS, case.config.resource.cpu_model_history_length)
    return max(case.now - running.start + running.step, min(window, case.now - oldest))


def _pod_memory(case: Case) -> list[Series]:
    containers = case.history.usage.get(MEMORY, {}).values()
    names = sorted({pod for pods in containers for pod in pods})
    return [highest([pods[name] for pods in containers if name in pods]) for name in names]
