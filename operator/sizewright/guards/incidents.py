"""Holds a workload's values while some of its pods are down, since the others then carry their load."""

from dataclasses import replace

from sizewright.api.values import REQUEST, Key
from sizewright.base.errors import Reason
from sizewright.base.groups import grouped_by
from sizewright.base.units import DAY
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.pods import START_UP_SECONDS
from sizewright.usage.kills import kills_in_status
from sizewright.usage.profile import Profile

# Under these shares of the pods, the extra load on the others is within the margin.
_CRASHING_SHARE = 0.1
_UNREADY_SHARE = 1 / 3


def keep_resources(case: Case, _: Profile, plan: Plan) -> Plan:
    if not (incident := _find_incident(case)):
        return plan
    for name, own in grouped_by(plan.open(REQUEST), lambda key: key.container).items():
        # A kill may be why they crash, and its fix is wanted now.
        held = [key for key in own if not plan[key].is_fix]
        for key in held:
            plan = plan.keeping(key)
        if held == own:
            # What the other guards said was about values that are no longer proposed.
            notes = (pair for pair in plan.tagged_notes if pair[0] != name or pair[1].reason == Reason.OOM_KILLED)
            plan = replace(plan, tagged_notes=tuple(notes))
        if held:
            resources = " and ".join(key.resource for key in held)
            message = f"keeps today's {resources}: {incident[1]}, so its usage is not its usual one"
            plan = plan.saying(held[0], incident[0], message)
    return plan


def keep_count(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    count = plan[key]
    return plan.setting({key: count.at_least(count.present or 0, "today's count")}) if why_no_fewer(case) else plan


def why_no_fewer(case: Case) -> tuple[Reason, str] | None:
    """Fewer pods would each take more of the load that some of them cannot bear now."""
    kills = (
        *(kill.at for kill in (*kills_in_status(case), *case.history.oom_kills)),
        *(one.at.timestamp() for one in case.memory.kills or ()),
    )
    is_recent = max(kills, default=0) > case.now - DAY
    return _find_incident(case) or (
        (Reason.OOM_KILLED, "a pod was OOM-killed within the last day") if is_recent else None
    )


def _find_incident(case: Case) -> tuple[Reason, str] | None:
    pods = () if case.is_past else case.workload.active_pods
    crashing = sum(pod.is_crash_looping for pod in pods)
    if crashing and crashing >= _CRASHING_SHARE * len(pods):
        return Reason.CRASH_LOOP, f"{crashing} of {len(pods)} pods are in a crash loop"
    unready = sum(pod.ready_since is None and pod.created_at < case.now - START_UP_SECONDS for pod in pods)
    # A standby may be unready by design, and so may a job.
    if unready and unready >= _UNREADY_SHARE * len(pods) and not (case.workload.is_batch or case.workload.is_stateful):
        return Reason.PODS_UNREADY, f"{unready} of {len(pods)} pods are not ready"
    return None
