"""Internal: type Resource, which sizes each container's requests."""

from sizewright.api.evidence import Evidence
from sizewright.base.errors import Reason
from sizewright.base.units import plural
from sizewright.domain.advice import Advice, Case
from sizewright.domain.scaling import present_targets
from sizewright.guards.order import guarded
from sizewright.recommenders.recommender import Recommender
from sizewright.recommenders.requests.containers import judge_history
from sizewright.recommenders.requests.signals import request_signals
from sizewright.recommenders.requests.spread import memory_growth, size_spread
from sizewright.recommenders.scaling_point import cover_scaling_points, match_autoscaler
from sizewright.usage.profile import Profile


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
