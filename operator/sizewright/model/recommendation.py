"""The Recommendation resource."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

from pydantic import Field

from sizewright.model.analytics import AnalyticsType
from sizewright.model.api import ANALYTICS_NAME_LABEL, API_VERSION, ApiModel, Metadata, TargetRef, Time, shorten
from sizewright.model.conditions import Conditions
from sizewright.model.evidence import Evidence
from sizewright.model.proposal import Proposal
from sizewright.model.saving import Saving, TotalSaving


class AdoptionType(StrEnum):
    STATUS = "Status"
    STATUS_AND_ANNOTATION = "StatusAndAnnotation"
    AUTO = "Auto"


class RecommendationCompletion(ApiModel):
    """A Recommendation has no schedule of its own: its Analytics renews it."""

    completion_strategy_type: Literal["Once"] = "Once"
    """Always Once."""


class RecommendationSpec(ApiModel):
    """What the advice is for, and where else it is written."""

    type: AnalyticsType
    """The type of the Analytics."""
    target_ref: TargetRef
    """The workload."""
    completion_strategy: RecommendationCompletion = Field(default_factory=RecommendationCompletion)
    """A Recommendation has no schedule of its own: its Analytics renews it."""
    adoption_type: AdoptionType = AdoptionType.STATUS_AND_ANNOTATION
    """Status: nothing else. StatusAndAnnotation: annotations too. Auto: also autoscalers that do not act."""


class RecommendationStatus(ApiModel):
    """The advice, and how it came about."""

    recommended_value: str | None = None
    """The advice as YAML text."""
    recommended_info: str | None = None
    """The proposed values, as a JSON strategic-merge patch of the workload."""
    current_info: str | None = None
    """The present values, as a patch that undoes recommendedInfo."""
    action: Literal["Patch", "None"] | None = None
    """Patch if recommendedInfo would change the workload."""
    summary: str | None = None
    """The advice in brief."""
    proposal: Proposal | None = None
    """The advice in structured form."""
    evidence: Evidence | None = None
    """How the advice came about."""
    conditions: Conditions | None = None
    """Ready says whether there is advice; the others say how far to trust it."""
    observed_adoption_type: AdoptionType | None = None
    """The adoption type that was last acted on."""
    last_update_time: Time | None = None
    """When the advice was last written. Unchanged advice is rewritten once a day."""


class Recommendation(ApiModel):
    """Sizewright's advice for one workload, written for an Analytics."""

    api_version: str = API_VERSION
    kind: Literal["Recommendation"] = "Recommendation"
    metadata: Metadata
    spec: RecommendationSpec
    """What the advice is for, and where else it is written."""
    status: RecommendationStatus = Field(default_factory=RecommendationStatus)
    """The advice, and how it came about."""

    def is_of(self, analytics_name: str) -> bool:
        return (self.metadata.labels or {}).get(ANALYTICS_NAME_LABEL) == shorten(analytics_name)

    @property
    def saving(self) -> Saving | None:
        return self.status.evidence.saving if self.status.evidence and self.status.recommended_value else None


def total_saving(recommendations: Iterable[Recommendation]) -> TotalSaving | None:
    savings = [one.saving for one in recommendations if one.saving]
    if not savings:
        return None
    return TotalSaving(
        cpu_cores=sum(one.cpu_cores for one in savings),
        memory_gib=sum(one.memory_gib for one in savings),
        monthly=round(sum(one.monthly for one in savings), 2),
    )
