"""What became of the advice: the changes that were applied, what they saved, and what they broke."""

from enum import StrEnum
from typing import Self

from pydantic import Field, model_validator

from sizewright.api.codec import StoredHistories, StoredKey, StoredValues, parse_value
from sizewright.api.objects import ApiModel, Figure, Time, changed
from sizewright.api.service import ServiceBaseline
from sizewright.api.totals import TotalRealised
from sizewright.api.values import MIN_REPLICAS, REPLICAS, Key, Value, Values
from sizewright.base.units import MEMORY

_MOST_SAVED = 1e12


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
    values: list[StoredKey]
    """The values of the change that can explain it, and are still in force."""


class AppliedChange(ApiModel):
    """A change of the workload's requests, limits, count or autoscaler."""

    at: Time
    """When it reached the workload."""
    cause: ChangeCause
    """Advice, a Revert of advice, or Other for a change that is not ours."""
    from_: StoredValues = Field(validation_alias="from", serialization_alias="from")
    """The values before it, such as app.limits.memory: 8Gi. One that was not set is none."""
    to: StoredValues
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
    service: ServiceBaseline | None = None
    """The service's errors and latency before it."""
    signals: list[str] | None = None
    """What the last run judged it by, beside the status of the pods: usage, pressure, errors and latency."""
    regression: Regression | None = None
    """Set where the workload has been worse since."""
    reverted_at: Time | None = None
    """When some of it was taken back."""

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if not {*self.to, *self.harmful} <= self.from_.keys() & self.to:
            raise ValueError("a change must give each of its values before and after")
        return self

    @property
    def earlier(self) -> dict[Key, Value]:
        """Where the change brought an autoscaler, the count that it replaced stands for its minReplicas."""
        earlier = {key: self.from_.get(key) for key in self.to}
        if earlier.get(MIN_REPLICAS, 0) is None and REPLICAS in earlier:
            earlier[MIN_REPLICAS] = earlier[REPLICAS]
        return earlier

    @property
    def harmful(self) -> list[Key]:
        return self.regression.values if self.regression else []

    def cuts(self, key: Key) -> bool:
        return key.is_cut(self.earlier[key], self.to[key])

    def standing(self, values: Values) -> dict[Key, Value]:
        """The part of it that is still in force."""
        return {key: value for key, value in self.to.items() if values.get(key) == value}

    def at_issue(self, values: Values) -> dict[Key, Value]:
        """With the values that did harm, and have since been cut further."""
        return self.standing(values) | {key: value for key, value in self.to.items() if key in self.harmful}

    def describe(self) -> str:
        return ", ".join(f"{key} from {key.text(self.from_.get(key))} to {key.text(to)}" for key, to in self.to.items())


class Setback(ApiModel):
    """A cut that did harm, or that someone took back."""

    value: StoredKey
    """The name of the value."""
    failed: str | None = None
    """What it was cut to. Absent where it was only reverted along with another value that did the harm."""
    worked: str
    """What it was before the cut, or what it was put back to."""
    at: Time
    """When the harm or the revert was seen."""
    reverted_at: Time | None = None
    """When it was taken back, which starts the cool-down."""

    @property
    def failed_value(self) -> Value:
        return parse_value(self.value, self.failed)

    @property
    def worked_value(self) -> Value:
        return parse_value(self.value, self.worked)

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        _ = self.failed_value, self.worked_value
        return self


class Realised(TotalRealised):
    """What the applied advice of one workload has saved, over the hours that its pods really ran."""

    since: Time
    """When advice was first applied."""
    until: Time
    """The end of the time that has been counted."""
    cpu_price: Figure | None = None
    """The price of a core for an hour, where a rule has set prices. One that sets none goes on with these."""
    mem_price: Figure | None = None
    """The price of a GiB for an hour."""

    @model_validator(mode="after")
    def _check_figures(self) -> Self:
        if max(map(abs, (self.total, self.monthly, self.cpu_core_hours, self.memory_gib_hours))) > _MOST_SAVED:
            raise ValueError("no workload saves that much")
        return self


class FollowUp(ApiModel):
    """What tells our advice from other changes, and what those changes led to."""

    values: StoredValues = Field(default_factory=dict)
    """The workload's values at the last run."""
    images: dict[str, str] = Field(default_factory=dict)
    """Each container's image at the last run."""
    by_vpa: list[StoredKey] | None = None
    """Those of the values that a VPA has given to the pods."""
    usual: dict[str, Figure] | None = None
    """A week's restarts and kills, by the status of the pods. Without kube-state-metrics a rollout erases them."""
    proposed: StoredHistories | None = None
    """The last few proposals for each value, since a merge may bring older numbers."""
    baseline: StoredValues | None = None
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
        return [one for one in self.ours if one.harmful]

    def with_setback(self, key: Key, failed: Value, worked: Value, at: Time, *, is_reverted: bool) -> Self:
        """A second failure at a lower value clears neither the first value that failed, nor the way back from it."""
        setbacks = {one.value: one for one in self.setbacks or ()}
        if earlier := setbacks.get(key):
            if earlier.failed and (failed is None or key.is_cut(earlier.failed_value, failed)):
                failed = earlier.failed_value
            if not (earlier.reverted_at or is_reverted) and key.is_cut(earlier.worked_value, worked):
                worked = earlier.worked_value
        text, reverted_at = None if failed is None else key.text(failed), at if is_reverted else None
        setbacks[key] = Setback(value=key, failed=text, worked=key.text(worked), at=at, reverted_at=reverted_at)
        return changed(self, setbacks=list(setbacks.values()))

    def way_back(self) -> dict[Key, Value]:
        """The earlier values of the changes that regressed. More memory stays, unless that was the harm."""
        values: dict[Key, Value] = {}
        # Of two cuts in a row that both did harm, the first has the value that worked.
        for change in reversed(self.regressed):
            back = {key: change.earlier[key] for key in change.at_issue(self.values)}
            of_memory = [key for key in back if key.resource == MEMORY]
            is_needed = any(key in change.harmful or (key.is_of_container and change.cuts(key)) for key in of_memory)
            values |= {key: value for key, value in back.items() if is_needed or key not in of_memory}
        return values
