"""The advice in structured form, as a Recommendation stores it."""

from enum import StrEnum
from typing import Literal, Self

from pydantic import Field

from sizewright.api.analytics import AnalyticsType
from sizewright.api.hpa_metrics import describe_autoscaler
from sizewright.api.objects import ApiModel, Json, Quantities
from sizewright.base.units import DAY


class AutoscalerKind(StrEnum):
    HPA = "hpa"
    EHPA = "ehpa"
    VPA = "vpa"
    KEDA = "keda"


class Setting(StrEnum):
    """A value that advice can set. The first two are requests."""

    CPU = "cpu"
    MEMORY = "memory"
    CPU_LIMIT = "cpuLimit"
    MEMORY_LIMIT = "memoryLimit"
    REPLICAS = "replicas"
    MIN_REPLICAS = "minReplicas"
    MAX_REPLICAS = "maxReplicas"
    UTILIZATION = "averageUtilization"
    METRICS = "metrics"
    CRONS = "crons"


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

    @classmethod
    def of(cls, period_seconds: int) -> Self:
        dsp = Dsp(history_length="14d" if period_seconds > DAY else "7d")
        return cls(prediction_algorithm=PredictionAlgorithm(dsp=dsp))


class Cron(ApiModel):
    """A recurring window in which the count has a floor."""

    name: str
    """Its name."""
    description: str | None = None
    """The window in words."""
    timezone: str
    """An IANA time zone."""
    start: str
    """When it begins, as a cron schedule."""
    end: str
    """When it ends, as a cron schedule."""
    target_replicas: int
    """The least count while it lasts."""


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
    """autoscaling/v2 behavior, inherited from the workload's HPA, without the tolerances that the CRD refuses."""
    crons: list[Cron] | None = None
    """With the key schedule: floors that rise ahead of recurring peaks."""
    prediction: Prediction | None = None
    """Present only where the load has a daily or weekly cycle."""

    def describe(self) -> str:
        return describe_autoscaler(self.min_replicas, self.max_replicas, self.metrics, len(self.crons or ()))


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
    removed_limits: list[str] | None = None
    """The resources whose limit is to be removed, as cpu-limit or mem-limit asks."""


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
    controlled_values: Literal["RequestsOnly", "RequestsAndLimits"] | None = None
    """Whether limits follow their requests."""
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
    effective_hpa: EffectiveHpaSpec | None = Field(
        default=None, validation_alias="effectiveHPA", serialization_alias="effectiveHPA"
    )
    """A spec for an EffectiveHorizontalPodAutoscaler. With new requests, the workload's HPA must take its targets."""
    containers: list[ContainerProposal] | None = None
    """Requests and limits for each container."""
    vertical_pod_autoscaler: VpaSpec | None = None
    """A spec for a VerticalPodAutoscaler."""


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
