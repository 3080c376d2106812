"""Keeps a count from falling under what the load, a disruption budget or another metric needs."""

from dataclasses import replace

from sizewright.api.values import MIN_REPLICAS, Key
from sizewright.base.units import CPU, ceil
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.policies import least_replicas
from sizewright.usage.profile import Profile


def allow_disruptions(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    least, budget = least_replicas(case.workload, case.policies)
    if not least or plan[key].need is None:
        return plan
    return plan.setting({key: replace(plan[key].at_least(least, budget), bound_by=budget)})


def stay_above_idle(case: Case, _: Profile, plan: Plan, key: Key) -> Plan:
    """KEDA's webhook refuses any other minimum."""
    idle = case.workload.autoscaler.idle_replicas if case.workload.autoscaler else 0
    return plan.setting({key: plan[key].at_least(idle + 1, "idleReplicaCount")}) if idle else plan


def serve_the_load(case: Case, profile: Profile, plan: Plan, key: Key) -> Plan:
    """Neither raises the count. A request may be exceeded, and a limit cannot be."""
    count, today = plan[key], case.workload.live_shape
    if count.need is None:
        return plan
    shape = plan.shape(case.workload) if plan.containers else today
    limits = [one.limits.get(CPU, 0) for one in today.running]
    for cores, millicores, rule in (
        (profile.load.last_hour, shape.hpa_request(CPU) or shape.reserved(CPU), "the last hour"),
        (profile.load.peak, sum(limits) if all(limits) else 0, "the peak under its CPU limit"),
    ):
        if cores and millicores:
            count = count.at_least(min(count.present or 0, ceil(1000 * cores / millicores)), rule)
    return plan.setting({key: count})


def leave_room_for_other_metrics(case: Case, profile: Profile, plan: Plan, key: Key) -> Plan:
    """They get the range that they have today, since no CPU tells what they need."""
    hpa, rule = case.workload.autoscaler, "its other metrics"
    if not (hpa and hpa.is_driven_by_more_than_cpu and case.config.replicas.reference_hpa):
        return plan
    most = plan[key].at_least(hpa.max_replicas, rule)
    cap = profile.cap_in_use
    return plan.setting({key: most.at_most(max(cap, plan[MIN_REPLICAS].value), rule) if cap else most})
