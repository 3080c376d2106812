"""The advice in structured form, as a Recommendation stores it."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from sizewright.model.api import ApiModel, Json, Quantities
from sizewright.model.autoscaler import utilization_target


class ScaleTarget(ApiModel):
    """The workload, in the namespace of the object that refers to it."""

    api_version: str
    """API version of the workload."""
    kind: str
    """Kind of the workload."""
    name: str
    """Name of the workload."""


class Dsp(ApiModel):
    """Settings of the DSP predictor."""

    sample_interval: str = "1m"
    """The step of its input."""
    history_length: str
    """How much history it reads."""


class PredictionAlgorithm(ApiModel):
    """How the autoscaler predicts."""

    algorithm_type: Literal["dsp"] = "dsp"
    """Always dsp."""
    dsp: Dsp
    """Settings of the DSP predictor."""


class Prediction(ApiModel):
    """Lets the autoscaler scale ahead of a cycle."""

    prediction_window_seconds: int = 3600
    """How far ahead it looks."""
    prediction_algorithm: PredictionAlgorithm
    """How it predicts."""


class EffectiveHpaSpec(ApiModel):
    """A spec for an autoscaling.crane.io/v1alpha1 EffectiveHorizontalPodAutoscaler."""

    scale_target_ref: ScaleTarget
    """The workload."""
    scale_strategy: Literal["Preview"] = "Preview"
    """Preview: the autoscaler computes, and does not scale."""
    min_replicas: int
    """The least replica count."""
    max_replicas: int
    """The greatest replica count."""
    metrics: list[Json]
    """autoscaling/v2 metrics: CPU utilisation, then those inherited from the workload's HPA."""
    behavior: Json | None = None
    """autoscaling/v2 behavior, inherited from the workload's HPA."""
    prediction: Prediction | None = None
    """Present only where the load has a daily or weekly cycle."""

    def describe(self) -> str:
        return describe_autoscaler(self.min_replicas, self.max_replicas, self.metrics)


def describe_autoscaler(min_replicas: int, max_replicas: int, metrics: Iterable[Json]) -> str:
    percents = [f"{target.percent}%" for metric in metrics if (target := utilization_target(metric))]
    return f"{min_replicas}-{max_replicas}" + (f" at {'/'.join(percents)}" if percents else "")


class ContainerProposal(ApiModel):
    """Resources for one container, under the names that VPA uses."""

    container_name: str
    """The container."""
    target: Quantities
    """The proposed requests."""
    lower_bound: Quantities
    """Requests under which the container is short half of the time."""
    upper_bound: Quantities
    """Requests over which the rest is waste."""
    uncapped_target: Quantities
    """The requests that usage asks for, before the dead band and the rules of the cluster."""
    limits: Quantities | None = None
    """The proposed limits."""


class UpdatePolicy(ApiModel):
    """Whether VPA changes pods."""

    update_mode: Literal["Off"] = "Off"
    """Off: it only recommends."""


class ContainerPolicy(ApiModel):
    """The range that VPA may recommend for one container."""

    container_name: str
    """The container."""
    controlled_resources: list[str]
    """The resources that VPA sizes."""
    min_allowed: Quantities | None = None
    """The least requests."""
    max_allowed: Quantities | None = None
    """The greatest requests."""


class ResourcePolicy(ApiModel):
    """The ranges that VPA may recommend."""

    container_policies: list[ContainerPolicy]
    """One range for each container."""


class VpaSpec(ApiModel):
    """A spec for an autoscaling.k8s.io/v1 VerticalPodAutoscaler."""

    target_ref: ScaleTarget
    """The workload."""
    update_policy: UpdatePolicy = Field(default_factory=UpdatePolicy)
    """Whether VPA changes pods."""
    resource_policy: ResourcePolicy
    """The ranges that VPA may recommend."""


class Proposal(ApiModel):
    """The advice in structured form."""

    replicas: int | None = None
    """The replica count to run without an autoscaler."""
    effective_hpa: EffectiveHpaSpec | None = Field(default=None, alias="effectiveHPA")
    """A spec for an EffectiveHorizontalPodAutoscaler. With new requests, the workload's HPA must take its targets."""
    containers: list[ContainerProposal] | None = None
    """Requests and limits for each container."""
    vertical_pod_autoscaler: VpaSpec | None = None
    """A spec for a VerticalPodAutoscaler."""
