"""What became of the advice: the changes that were applied, what they saved, and what they broke."""

from enum import StrEnum

from pydantic import Field

from sizewright.api.objects import ApiModel, Figure, Time
from sizewright.api.totals import money

# By the name of each value, such as app.requests.cpu, app.limits.memory, replicas, maxReplicas or target.cpu.
NamedValues = dict[str, str]


class ChangeCause(StrEnum):
    ADVICE = "Advice"
    REVERT = "Revert"
    OTHER = "Other"


class Regression(ApiModel):
    """How the workload has been worse since a change."""

    at: Time
    """When that was first seen."""
    reason: str
    """The gravest symptom."""
    message: str
    """The figures after the change and before it."""
    values: list[str]
    """The values of the change that can explain it, and are still in force."""


class AppliedChange(ApiModel):
    """A change of the workload's requests, limits, count or autoscaler."""

    at: Time
    """When it reached the workload."""
    cause: ChangeCause
    """Advice, a Revert of advice, or Other for a change that is not ours."""
    from_: NamedValues = Field(validation_alias="from", serialization_alias="from")
    """The values before it, such as app.limits.memory: 8Gi. One that was not set is none."""
    to: NamedValues
    """The values after it."""
    reached_at: Time | None = None
    """When the first pod ran with these values."""
    lacks_history: bool | None = None
    """True where the last run had no recent history to judge it by."""
    images: dict[str, str] | None = None
    """Each container's image before it."""
    before: dict[str, Figure] | None = None
    """The symptoms of up to a week before it, which the time after it is compared with."""
    before_seconds: int | None = None
    """The time that those figures cover."""
    tolerated_share: Figure | None = None
    """The share of the time that the percentile keys leave above a request."""
    released_at: Time | None = None
    """The first new image more than a day later. From then on only an OOM kill counts against the change."""
    regression: Regression | None = None
    """Set where the workload has been worse since."""
    reverted_at: Time | None = None
    """When some of it was taken back."""


class Setback(ApiModel):
    """A cut that did harm, or that someone took back."""

    value: str
    """The name of the value."""
    failed: str | None = None
    """What it was cut to. Absent where it was only reverted along with another value that did the harm."""
    worked: str
    """What it was before the cut, or what it was put back to."""
    at: Time
    """When the harm or the revert was seen."""
    reverted_at: Time | None = None
    """When it was taken back, which starts the cool-down."""


class TotalRealised(ApiModel):
    """What applied advice has saved. Negative figures are a cost."""

    total: Figure = 0
    """Money so far."""
    monthly: Figure = 0
    """Money in 730 hours, at the rate of the last week."""
    cpu_core_hours: Figure = 0
    """CPU requests that were not reserved."""
    memory_gib_hours: Figure = Field(default=0, validation_alias="memoryGiBHours", serialization_alias="memoryGiBHours")
    """Memory requests that were not reserved."""
    currency: str | None = None
    """The key currency."""

    def describe(self) -> str:
        return f"{money(self.total, self.currency)} so far, and now {money(self.monthly, self.currency)} a month"


class Realised(TotalRealised):
    """What the applied advice of one workload has saved, over the hours that its pods really ran."""

    since: Time
    """When advice was first applied."""
    until: Time
    """The end of the time that has been counted."""


class FollowUp(ApiModel):
    """What tells our advice from other changes, and what those changes led to."""

    values: NamedValues = Field(default_factory=dict)
    """The workload's values at the last run."""
    images: dict[str, str] = Field(default_factory=dict)
    """Each container's image at the last run."""
    usual: dict[str, Figure] | None = None
    """A week's restarts and kills, by the status of the pods. Without kube-state-metrics a rollout erases them."""
    proposed: dict[str, list[str]] | None = None
    """The last few proposals for each value, since a merge may bring older numbers."""
    baseline: NamedValues | None = None
    """For each value that our advice has set, what it was before. The realised saving is counted against these."""
    changes: list[AppliedChange] | None = None
    """The last few changes, oldest first."""
    setbacks: list[Setback] | None = None
    """The cuts that are not to be proposed again."""
    realised: Realised | None = None
    """What applied advice has saved."""

    @property
    def ours(self) -> list[AppliedChange]:
        return [one for one in self.changes or () if one.cause is ChangeCause.ADVICE]

    @property
    def regressed(self) -> list[AppliedChange]:
        return [one for one in self.ours if one.regression and one.regression.values]
