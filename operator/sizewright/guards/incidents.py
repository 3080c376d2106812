"""Holds a workload's values while some of its pods are down, since the others then carry their load."""

from dataclasses import replace

from sizewright.base.units import MINUTE
from sizewright.domain.advice import Case, Cause, ContainerAdvice, Origin

# Under these shares of the pods, the extra load on the others is within the margin.
_CRASHING_SHARE = 0.1
_UNREADY_SHARE = 1 / 3
_START_SECONDS = 10 * MINUTE


def hold_in_incident(case: Case, advice: ContainerAdvice) -> ContainerAdvice:
    if not case.is_guarded or not (incident := find_incident(case)):
        return advice
    # A kill may be why they crash, and its fix is wanted now.
    held = [
        resource
        for resource, sizing in advice.sizings.items()
        if not (sizing.evidence.oom_killed_at or sizing.undoes_cut)
    ]
    sizings = dict(advice.sizings)
    for resource in held:
        if request := advice.present.request(resource):
            sizing = sizings[resource].with_request(request, Cause("today's value", Origin.GUARD))
            limit = advice.present.limits.get(resource)
            sizings[resource] = replace(sizing, limit=limit, least_limit=limit or 0, removes_limit=False, is_tied=False)
        else:
            del sizings[resource]
    if not held:
        return advice
    # What the other guards said was about values that are no longer proposed.
    notes = tuple(one for one in advice.notes if one.reason == "OOMKilled" or len(held) < len(advice.sizings))
    reason, message = incident
    return replace(advice, sizings=sizings, notes=notes).noting(
        reason, f"keeps today's {' and '.join(held)}: {message}, so its usage is not its usual one"
    )


def find_incident(case: Case) -> tuple[str, str] | None:
    pods = () if case.is_past else case.workload.active_pods
    crashing = sum(pod.is_crash_looping for pod in pods)
    if crashing and crashing >= _CRASHING_SHARE * len(pods):
        return "CrashLoop", f"{crashing} of {len(pods)} pods are in a crash loop"
    unready = sum(pod.ready_since is None and pod.created_at < case.now - _START_SECONDS for pod in pods)
    # A standby may be unready by design, and so may a job.
    if unready and unready >= _UNREADY_SHARE * len(pods) and not (case.workload.is_batch or case.workload.is_stateful):
        return "PodsUnready", f"{unready} of {len(pods)} pods are not ready"
    return None
