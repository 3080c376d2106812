"""The RecommendationRule resource."""

from typing import Any, Literal

from pydantic import Field

from sizewright.api.analytics import (
    MAX_CONFIG_ENTRIES,
    MAX_SELECTORS,
    AnalyticsStatus,
    NamespaceSelector,
    ResourceSelector,
)
from sizewright.api.objects import API_VERSION, ApiModel, Metadata
from sizewright.api.recommendation import AdoptionType


class RuleSelector(ResourceSelector):
    """Selects objects of one kind."""

    api_version: str = Field(
        default_factory=str, pattern=r"^(([a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*)?$", max_length=317
    )
    """Group and version of the kind, such as apps/v1. A built-in kind may go without."""


class RecommenderSpec(ApiModel):
    """One recommender, with its keys."""

    name: str = Field(max_length=63)
    """Resource, Replicas, HPA, Combined, IdleNode, IdleGPU, Volume or Service."""
    config: dict[str, Any] | None = Field(default=None, max_length=MAX_CONFIG_ENTRIES)
    """Configuration keys, such as cpu-request-percentile. Values may be quoted or not."""


class RuleSpec(ApiModel):
    """What to analyse, how and when."""

    resource_selectors: list[RuleSelector] = Field(min_length=1, max_length=MAX_SELECTORS)
    """The targets. Each gets advice from those of the recommenders that take its kind."""
    namespace_selector: NamespaceSelector
    """The namespaces of the targets."""
    recommenders: list[RecommenderSpec] = Field(min_length=1, max_length=20)
    """Each writes one Recommendation for each target."""
    run_interval: str | None = Field(default=None, max_length=63)
    """The time from the end of a run to the start of the next, such as 24h or 1d. Without it, the rule runs once."""
    adoption_type: AdoptionType | None = None
    """For all its Recommendations, whatever they are edited to. The default is the operator's."""
    suspend: bool | None = None
    """Pauses runs and keeps the Recommendations."""


class RuleStatus(AnalyticsStatus):
    """The outcome of the last run."""

    run_number: int | None = None
    """How many runs have ended."""
    seal_key: str | None = None
    """Signs its Recommendations, so that the operator does not act on what others have written into them."""


class RecommendationRule(ApiModel):
    """Asks Sizewright to analyse many namespaces, and to write each Recommendation beside its target."""

    api_version: str = API_VERSION
    kind: Literal["RecommendationRule"] = "RecommendationRule"
    metadata: Metadata
    spec: RuleSpec
    """What to analyse, how and when."""
    status: RuleStatus = Field(default_factory=RuleStatus, json_schema_extra={"default": {}})
    """The outcome of the last run."""
