"""Tells where CPU does not say how many pods a workload should have."""

from sizewright.api.hpa_metrics import cpu_target
from sizewright.domain.advice import Case
from sizewright.usage.profile import Profile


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


def why_scaled_otherwise(case: Case, profile: Profile) -> str | None:
    """A count that goes up and down without an autoscaler is set by something that a fixed count would fight."""
    if not (case.is_guarded and profile.is_scaled_otherwise):
        return None
    hours = profile.hourly_counts
    return f"something other than an HPA moves its count between {hours.min():.0f} and {hours.max():.0f}"
