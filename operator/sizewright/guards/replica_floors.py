"""Keeps a replica count from falling under the present load, and from changing where CPU does not tell it."""

from sizewright.api.evidence import Note
from sizewright.api.proposal import pod_cpu_percent
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, ceil, to_usage
from sizewright.domain.advice import Case

_NOTABLE = 1.1


def why_count_is_bound(case: Case) -> str | None:
    """None where more pods share the load, and fewer only carry more of it."""
    workload = case.workload
    hpa, replicas = workload.autoscaler, workload.replicas or 0
    if not case.is_guarded or case.config.replicas.change_stateful_replicas or (hpa and pod_cpu_percent(hpa.metrics)):
        return None
    if workload.is_stateful:
        return "its pods have an identity, and may hold a quorum or a share of the data"
    if devices := [name for one in workload.shape.running for name in one.effective_requests if "/" in name]:
        return f"its pods use {min(devices)}, whose load their CPU does not show"
    if claims := [name for name in workload.claims if name not in case.policies.shared_claims]:
        return f"its pods mount the claim {min(claims)}, which is not known to be shared between nodes"
    if workload.recreates and replicas <= 1:
        return "its strategy is Recreate, so two of its pods may not be meant to run at once"
    return None


def bound_note(why: str, *, is_kept: bool) -> Note:
    effect = "its count is kept" if is_kept else "the count or autoscaler that the formula gives is not safe"
    message = f"{why}, so {effect}; change-stateful-replicas allows a change"
    return Note(reason=Reason.COUNT_IS_BOUND, message=message, is_objection=not is_kept or None)


def load_to_serve(case: Case, usual: float, last_hour: float, week_ahead: float) -> tuple[float, Note | None]:
    """In cores: the usual load, or what keeps today's capacity while the load is higher or rising."""
    workload, target = case.workload, case.config.replicas.cpu_target_utilization
    today = (workload.replicas or 0) * to_usage(CPU, workload.live_shape.reserved(CPU))
    floor = min(max(last_hour, week_ahead), today * target) if case.is_guarded else 0
    if floor <= usual * _NOTABLE:
        return max(usual, floor), None
    found = (
        f"have used {last_hour:.3g} cores steadily in the last hour"
        if last_hour >= week_ahead
        else f"will use {week_ahead:.3g} cores in a week at this rate"
    )
    message = f"its pods {found}, against a usual {usual:.3g}, so its capacity is not cut below what that needs"
    return floor, Note(reason="RecentUsage" if last_hour >= week_ahead else "Rising", message=message)


def after_one_step(case: Case, present: int | None) -> int:
    """The least count that max-step allows."""
    step = case.config.common.max_step
    return 0 if step is None else ceil((present or 0) * (1 - step))
