"""The Analytics resource."""

from collections.abc import Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from sizewright.api.bill import Bill
from sizewright.api.conditions import Conditions
from sizewright.api.objects import API_VERSION, ApiModel, Metadata, TargetRef, Time
from sizewright.api.selectors import LabelSelector
from sizewright.api.totals import NodeEstimate, TotalRealised, TotalSaving
from sizewright.base.units import DAY

MAX_SELECTORS = 200
MAX_CONFIG_ENTRIES = 200
MAX_LISTED_RECOMMENDATIONS = 500
LABEL_KEY = r"^([a-z0-9.-]+/)?[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?$"


class AnalyticsType(StrEnum):
    REPLICAS = "Replicas"
    HPA = "HPA"
    RESOURCE = "Resource"
    COMBINED = "Combined"

    @property
    def sizes_requests(self) -> bool:
        return self in (AnalyticsType.RESOURCE, AnalyticsType.COMBINED)

    @property
    def sizes_autoscaler(self) -> bool:
        return self is not AnalyticsType.RESOURCE


class IdleType(StrEnum):
    """The recommenders whose advice is to give something up. Only a RecommendationRule has them."""

    NODE = "IdleNode"
    VOLUME = "Volume"
    SERVICE = "Service"
    GPU = "IdleGPU"

    @property
    def sizes_requests(self) -> bool:
        return False

    @property
    def sizes_autoscaler(self) -> bool:
        return False


AdviceType = AnalyticsType | IdleType


class CompletionStrategy(ApiModel):
    """When the analysis runs."""

    completion_strategy_type: Literal["Once", "Periodical"] = "Once"
    """Once, or again every periodSeconds."""
    period_seconds: int = Field(default=DAY, ge=1, le=366 * DAY)
    """Seconds from the end of a Periodical run to the start of the next."""


class ResourceSelector(ApiModel):
    """Selects workloads of one kind."""

    kind: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9]*$", max_length=63)
    """Any kind with a scale subresource. Type Resource takes any kind that owns pods."""
    api_version: str = Field(pattern=r"^([a-z0-9][a-z0-9.-]*/)?[a-z][a-z0-9-]*$", max_length=317)
    """Group and version of the kind, such as apps/v1."""
    name: str | None = Field(default=None, pattern=r"^([a-z0-9][a-z0-9.-]*)?$", max_length=253)
    """Selects only the workload of this name."""
    label_selector: LabelSelector | None = None
    """Matches the workload's labels, with its spec.selector.matchLabels filling in absent keys."""
    group_pods_by: list[Annotated[str, Field(pattern=LABEL_KEY, max_length=317)]] | None = Field(
        default=None, min_length=1, max_length=10
    )
    """For kind Pod: the pods without a lasting owner that share the values of these labels are one workload."""


class NamespaceSelector(ApiModel):
    """Selects namespaces. One that is empty selects none."""

    any: bool | None = None
    """All namespaces, whatever matchNames says. Nodes and PersistentVolumes need it."""
    match_names: list[str] | None = Field(default=None, max_length=1000)
    """Only the namespaces of these names."""
    label_selector: LabelSelector | None = None
    """Only the namespaces with these labels."""
    exclude_names: list[str] | None = Field(default=None, max_length=1000)
    """Names or globs, such as kube-*, of namespaces that are left out."""

    @property
    def names(self) -> list[str] | None:
        """None where any name may match."""
        is_open = self.any or (not self.match_names and (self.label_selector or self.exclude_names))
        return None if is_open else self.match_names or []

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        return (
            (self.names is None or name in self.names)
            and (self.label_selector is None or self.label_selector.matches(labels))
            and not any(fnmatchcase(name, glob) for glob in self.exclude_names or ())
        )


class AnalyticsSpec(ApiModel):
    """What to analyse, how and when."""

    type: AnalyticsType
    """Replicas: a count and an autoscaler. HPA: the autoscaler alone. Resource: requests. Combined: all, as one set."""
    resource_selectors: list[ResourceSelector] = Field(min_length=1, max_length=MAX_SELECTORS)
    """The workloads, in this namespace; an Analytics in the system namespace reaches all namespaces."""
    namespace_selector: NamespaceSelector | None = None
    """Narrows the namespaces that an Analytics in the system namespace reaches."""
    completion_strategy: CompletionStrategy = Field(
        default_factory=CompletionStrategy, json_schema_extra={"default": {}}
    )
    """When the analysis runs. A spec edit or a new analysis.crane.io/requested-at annotation also runs it."""
    config: dict[str, Any] | None = Field(default=None, max_length=MAX_CONFIG_ENTRIES)
    """Configuration keys, such as replicas.default-min-replicas. Values may be quoted or not."""
    suspend: bool | None = None
    """Pauses runs and keeps the Recommendations."""


class Counts(ApiModel):
    """Selected workloads by outcome."""

    total: int = 0
    """All selected workloads."""
    ready: int = 0
    """Those with advice from this run."""
    unsafe: int | None = None
    """Those with advice, from any run, that is not safe to apply."""
    regressed: int | None = None
    """Those that have been worse since advice was applied."""
    no_advice: int = 0
    """Those that were analysed and got no advice."""
    failed: int = 0
    """Those that could not be analysed or stored; earlier advice stays."""
    by_reason: dict[str, int] | None = None
    """All of them, by the reason of their outcome."""


class RecommendationEntry(ApiModel):
    """The outcome for one workload."""

    name: str
    """Name of the Recommendation."""
    namespace: str
    """Namespace of the Recommendation."""
    uid: str | None = None
    """UID of the Recommendation."""
    target_ref: TargetRef
    """The workload."""
    last_start_time: Time | None = None
    """When its last analysis began."""
    message: str = ""
    """Success, or why there is no new advice."""


class AnalyticsStatus(ApiModel):
    """The outcome of the last run."""

    observed_generation: int = -1
    """The generation of the spec that was last handled."""
    last_handled_requested_at: str | None = None
    """The value of analysis.crane.io/requested-at that was last handled."""
    last_update_time: Time | None = None
    """When the last run ended."""
    next_run_time: Time | None = None
    """When the next run or retry is due. Absent if there will be none."""
    consecutive_failures: int | None = None
    """Failed runs since the last good one."""
    retry_selectors: list[int] | None = None
    """The indexes of the faulty selectors, where the rest completed. Until the next period only these are tried."""
    retry_workloads: list[str] | None = None
    """The same for the workloads that failed, each as GROUP/KIND/NAMESPACE/NAME."""
    counts: Counts | None = None
    """Selected workloads by outcome."""
    saving: TotalSaving | None = None
    """What its advice that is safe to apply would save."""
    unsafe_saving: TotalSaving | None = None
    """What the rest of its advice would save."""
    waiting_saving: TotalSaving | None = None
    """What later steps of its safe advice would add, or a key that allows them."""
    realised: TotalRealised | None = None
    """What its advice that was applied has saved."""
    nodes: NodeEstimate | None = None
    """For an Analytics that reaches all namespaces: the nodes that its advice would free, or need."""
    bill: Bill | None = None
    """For an Analytics that reaches all namespaces: what the nodes cost, and would cost after its advice."""
    conditions: Conditions | None = None
    """Ready, Reconciling, Stalled, Suspended, UnknownKeys and CrdsOutdated."""
    recommendations: list[RecommendationEntry] | None = None
    """Up to 500 outcomes, failures first."""
    recommendations_truncated: bool | None = None
    """True when more workloads were selected than the list holds."""


class Analytics(ApiModel):
    """Asks Sizewright to analyse workloads, and to write one Recommendation for each."""

    api_version: str = API_VERSION
    kind: Literal["Analytics"] = "Analytics"
    metadata: Metadata
    spec: AnalyticsSpec
    """What to analyse, how and when."""
    status: AnalyticsStatus = Field(default_factory=AnalyticsStatus, json_schema_extra={"default": {}})
    """The outcome of the last run."""


def describe_invalid(error: ValidationError) -> str:
    """The first fault of an object, with the path of its field."""
    first = error.errors()[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    return f"{path}: {first['msg'].removeprefix('Value error, ')}"
