"""Keeps a replica count from falling under the present load, and from changing where CPU does not tell it."""

import numpy as np

from sizewright.api.evidence import Note
from sizewright.api.hpa_metrics import cpu_target
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, DAY, HOUR, ceil, to_usage
from sizewright.domain.advice import Case
from sizewright.domain.history import Values, count
from sizewright.domain.kills import kills_in_status
from sizewright.domain.load import pod_cpu
from sizewright.guards.incidents import find_incident

_NOTABLE = 1.1
# This many rises and falls, to this share of the highest count or less.
_SWINGS, _LEAST_SWING = 2, 0.75


def why_count_is_bound(case: Case) -> str | None:
    """None where more pods share the load, and fewer only carry more of it."""
    workload = case.workload
    hpa, replicas = workload.autoscaler, workload.replicas or 0
    if not case.is_guarded or case.config.replicas.change_stateful_replicas:
        return None
    if hpa and hpa.is_pinned:
        return f"{hpa.name} pins its count at {hpa.max_replicas}"
    if hpa and cpu_target(hpa.metrics):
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


def why_scaled_otherwise(case: Case) -> str | None:
    """A count that goes up and down without an autoscaler is set by something that a fixed count would fight."""
    pods = list(pod_cpu(case.workload, case.history).values())
    if case.workload.autoscaler or not case.is_guarded or not pods:
        return None
    running = count(pods)
    # The median of an hour leaves out the surge of a rollout, and a restart.
    hours = _hourly_medians(running.values, max(1, HOUR // running.step))
    if not len(hours):
        return None
    levels = hours[np.append(True, np.diff(hours) != 0)]
    ups, downs = levels[1:] > levels[:-1], (levels[1:] < levels[:-1]) & (levels[1:] > 0)
    # An hour without samples may be an outage of the scrape, so it takes more of those.
    stops = np.count_nonzero(levels[1:] == 0)
    if (
        ups.sum() < _SWINGS
        or (downs.sum() < _SWINGS and stops < 2 * _SWINGS)
        or hours.min() > hours.max() * _LEAST_SWING
    ):
        return None
    return f"something other than an HPA moves its count between {hours.min():.0f} and {hours.max():.0f}"


def _hourly_medians(values: Values, size: int) -> Values:
    rows = np.nan_to_num(values[len(values) % size :]).reshape(-1, size)
    return np.sort(rows, axis=1)[:, size // 2]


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


def why_no_fewer(case: Case) -> Note | None:
    """Fewer pods would each take more of the load that some of them cannot bear now."""
    if not case.is_guarded:
        return None
    kills = (
        *(kill.at for kill in (*kills_in_status(case), *case.history.oom_kills)),
        *(one.at.timestamp() for one in case.memory.kills or ()),
    )
    recent_kill = (
        ("OOMKilled", "a pod was OOM-killed within the last day") if max(kills, default=0) > case.now - DAY else None
    )
    found = find_incident(case) or recent_kill
    return Note(reason=found[0], message=f"{found[1]}, so its count is not cut") if found else None


def pods_under_limit(case: Case, peak_cores: float) -> int:
    """A request may be exceeded, and a limit cannot be."""
    limits = [one.limits.get(CPU) for one in case.workload.live_shape.running]
    return ceil(1000 * peak_cores / sum(filter(None, limits))) if case.is_guarded and limits and all(limits) else 0


def after_one_step(case: Case, present: int | None) -> int:
    """The least count that max-step allows."""
    step = case.config.common.max_step
    return 0 if step is None else ceil((present or 0) * (1 - step))
