"""Tells where CPU does not say how many pods a workload should have."""

from sizewright.api.hpa_metrics import cpu_target
from sizewright.base.errors import Reason
from sizewright.domain.advice import Advice, Case
from sizewright.usage.profile import Profile


def why_count_is_bound(case: Case, profile: Profile) -> str | None:
    """None where the pods are alike and share the load."""
    hpa = case.workload.autoscaler
    if hpa and hpa.why_left_alone:
        return hpa.why_left_alone
    if case.config.replicas.change_stateful_replicas:
        return None
    why = _why_not_alike(case, profile)
    return why and f"{why}; change-stateful-replicas allows a change"


def with_count_judged(case: Case, profile: Profile, advice: Advice) -> Advice:
    """For advice that a formula has made, whatever the pods are like."""
    is_changed = advice.autoscaler or advice.replicas not in (None, case.workload.replicas)
    if is_changed and (why := why_count_is_bound(case, profile)):
        message = f"the count or autoscaler that the formula gives is not safe, since {why}"
        return advice.noting(Reason.COUNT_IS_BOUND, message, objects=True)
    return advice


def _why_not_alike(case: Case, profile: Profile) -> str | None:
    workload, hpa = case.workload, case.workload.autoscaler
    if hpa and hpa.is_pinned:
        return f"{hpa.name} pins its count at {hpa.max_replicas}"
    if workload.replicas == 1 and not (hpa and max(hpa.min_replicas, profile.hourly_counts.max(initial=0)) > 1):
        return "it has one pod, and nothing shows that two may run at once"
    if profile.skew:
        return "one of its pods is far busier than the others, so they do not share the load"
    if hpa and cpu_target(hpa.metrics):
        return None
    if workload.is_stateful:
        return "its pods have an identity, and may hold a quorum or a share of the data"
    if devices := [name for one in workload.shape.running for name in one.effective_requests if "/" in name]:
        return f"its pods use {min(devices)}, whose load their CPU does not show"
    if claims := [name for name in workload.claims if name not in case.policies.shared_claims]:
        return f"its pods mount the claim {min(claims)}, which is not known to be shared between nodes"
    return None


def why_scaled_otherwise(case: Case, profile: Profile) -> str | None:
    """A count that goes up and down without an autoscaler is set by something that a fixed count would fight."""
    if not (case.is_guarded and profile.is_scaled_otherwise):
        return None
    hours = profile.hourly_counts
    return f"something other than an HPA moves its count between {hours.min():.0f} and {hours.max():.0f}"
