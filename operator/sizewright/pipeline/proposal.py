"""Writes advice in the forms that a Recommendation offers: a proposal, YAML text and a summary."""

from sizewright.model.advice import Advice, AutoscalerAdvice, ContainerAdvice, autoscaled_resources
from sizewright.model.analytics import AnalyticsType
from sizewright.model.api import Json
from sizewright.model.durations import DAY
from sizewright.model.proposal import (
    ContainerPolicy,
    ContainerProposal,
    Dsp,
    EffectiveHpaSpec,
    Prediction,
    PredictionAlgorithm,
    Proposal,
    ResourcePolicy,
    ScaleTarget,
    VpaSpec,
)
from sizewright.model.quantities import SIZED, format_amounts
from sizewright.model.workload import Workload


def build_proposal(workload: Workload, advice: Advice) -> Proposal:
    target = ScaleTarget(api_version=workload.ref.api_version, kind=workload.ref.kind, name=workload.ref.name)
    containers = [_container(container) for container in advice.containers]
    # A VPA and an HPA on one resource would fight.
    policies = [_policy(container, autoscaled_resources(workload, advice)) for container in containers]
    vpa = None
    if any(policy.controlled_resources for policy in policies):
        vpa = VpaSpec(target_ref=target, resource_policy=ResourcePolicy(container_policies=policies))
    return Proposal(
        replicas=advice.replicas,
        effective_hpa=_effective_hpa(target, advice.autoscaler) if advice.autoscaler else None,
        containers=containers or None,
        vertical_pod_autoscaler=vpa,
    )


def recommended_parts(type_: AnalyticsType, proposal: Proposal) -> dict[str, Json]:
    """The sections of `recommendedValue`."""
    parts: dict[str, Json] = {}
    if proposal.replicas is not None:
        parts["replicasRecommendation"] = {"replicas": proposal.replicas}
    if proposal.effective_hpa and type_.sizes_autoscaler:
        spec = proposal.effective_hpa.to_json()
        parts["effectiveHPA"] = {
            key: value for key, value in spec.items() if key not in ("scaleTargetRef", "scaleStrategy")
        }
    if proposal.containers:
        containers = [{"containerName": one.container_name, "target": one.target} for one in proposal.containers]
        parts["resourceRequest"] = {"containers": containers}
    return parts


def summarize(proposal: Proposal) -> str:
    parts = [f"{proposal.replicas} replicas"] if proposal.replicas is not None else []
    if autoscaler := proposal.effective_hpa:
        parts.append(f"HPA {autoscaler.describe()}")
    for container in proposal.containers or ():
        parts.append(
            f"{container.container_name} {'/'.join(container.target.get(resource, '-') for resource in SIZED)}"
        )
    return ", ".join(parts if len(parts) <= 4 else [*parts[:3], f"{len(parts) - 3} more"])


def _effective_hpa(target: ScaleTarget, advice: AutoscalerAdvice) -> EffectiveHpaSpec:
    prediction = None
    if advice.period_seconds:
        dsp = Dsp(history_length="14d" if advice.period_seconds > DAY else "7d")
        prediction = Prediction(prediction_algorithm=PredictionAlgorithm(dsp=dsp))
    return EffectiveHpaSpec(
        scale_target_ref=target,
        min_replicas=advice.min_replicas,
        max_replicas=advice.max_replicas,
        metrics=list(advice.metrics),
        behavior=advice.behavior,
        prediction=prediction,
    )


def _container(advice: ContainerAdvice) -> ContainerProposal:
    sizings = advice.sizings.items()
    return ContainerProposal(
        container_name=advice.present.name,
        target=format_amounts(advice.requests),
        lower_bound=format_amounts({resource: sizing.lower for resource, sizing in sizings}),
        upper_bound=format_amounts({resource: sizing.upper for resource, sizing in sizings}),
        uncapped_target=format_amounts({resource: sizing.uncapped for resource, sizing in sizings}),
        limits=format_amounts(advice.limits) or None,
    )


def _policy(container: ContainerProposal, excluded: set[str]) -> ContainerPolicy:
    resources = [resource for resource in container.target if resource not in excluded]
    return ContainerPolicy(
        container_name=container.container_name,
        controlled_resources=resources,
        min_allowed={resource: container.lower_bound[resource] for resource in resources} or None,
        max_allowed={resource: container.upper_bound[resource] for resource in resources} or None,
    )
