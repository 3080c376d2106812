"""Conditions, and the findings that become them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from sizewright.api.objects import ApiModel, Time
from sizewright.base.errors import Reason
from sizewright.base.units import to_datetime

_MESSAGE_LIMIT = 2000
_Status = Literal["True", "False", "Unknown"]


class ConditionType(StrEnum):
    # Conditions of a rule or an Analytics
    READY = "Ready"
    """The last run completed. On a Recommendation: there is advice."""
    RECONCILING = "Reconciling"
    """An edited spec is being run, or a failed run will be tried again. Routine runs do not set it."""
    STALLED = "Stalled"
    """The spec has a fault that only an edit can mend."""
    SUSPENDED = "Suspended"
    """You have paused it."""
    UNKNOWN_KEYS = "UnknownKeys"
    """The spec has a key that is unknown, or something else that has no effect."""
    CRDS_OUTDATED = "CrdsOutdated"
    """The installed CRDs are those of an earlier release."""
    UNRECORDED = "Unrecorded"
    """The records of its workloads cannot be read or written."""

    # Conditions of a Recommendation
    ELASTIC = "Elastic"
    """The load is large and varied enough for an autoscaler."""
    LOW_CONFIDENCE = "LowConfidence"
    """The history is short or incomplete."""
    STALE = "Stale"
    """The advice is outdated, or the last run could not renew it."""
    ADOPTED = "Adopted"
    """Adoption type `Auto` has done its work. It is false while any adoption is refused."""
    ADMISSIBLE = "Admissible"
    """The namespace would admit the proposed pods."""
    SCHEDULABLE = "Schedulable"
    """The proposed pods fit the nodes."""
    SAFE_TO_APPLY = "SafeToApply"
    """The advice can be merged unread."""
    REGRESSED = "Regressed"
    """The workload has been worse since advice was applied."""
    FEEDS_VPA = "FeedsVpa"
    """A VPA that names Sizewright as its recommender has this advice."""
    IDLE = "Idle"
    """The target has been unused for `idle-length`."""


@dataclass(frozen=True, slots=True)
class Finding:
    """A condition before it has a time. A status of None is Unknown."""

    type: ConditionType
    status: bool | None
    reason: str
    message: str


class Condition(ApiModel):
    """One aspect of the object's state."""

    type: str
    """The aspect."""
    status: _Status
    """Whether it holds."""
    reason: str = ""
    """The cause, as one word that scripts can match."""
    message: str = ""
    """The cause, for people."""
    last_transition_time: Time | None = None
    """When the status last changed."""
    observed_generation: int | None = None
    """The generation that the condition describes."""


Conditions = Annotated[
    list[Condition], Field(json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]})
]


class Flaw(NamedTuple):
    """A state of a condition that speaks against merging the advice unread."""

    type: ConditionType
    status: str
    label: str
    # The reason for which it makes SafeToApply false, if it does.
    unsafe: Reason | None
    # Orders workloads in the report. 0 is no risk; 50 and more means that pods die or cannot start.
    risk: int = 0


_FLAWS = (
    # The advice then holds the fix, so it stays safe.
    Flaw(ConditionType.REGRESSED, "True", "regressed", None, 200),
    Flaw(ConditionType.STALE, "True", "stale", Reason.STALE, 10),
    Flaw(ConditionType.READY, "False", "not ready", Reason.NO_ADVICE),
    Flaw(ConditionType.ADMISSIBLE, "False", "not admissible", Reason.NOT_ADMISSIBLE, 60),
    Flaw(ConditionType.SCHEDULABLE, "False", "not schedulable", Reason.NOT_SCHEDULABLE, 60),
    Flaw(ConditionType.LOW_CONFIDENCE, "True", "low confidence", Reason.LOW_CONFIDENCE),
    Flaw(ConditionType.ELASTIC, "False", "not elastic", None),
)


def flaws(conditions: Sequence[Condition] | None) -> list[tuple[Flaw, Condition]]:
    return [(flaw, one) for flaw in _FLAWS if (one := find(conditions, flaw.type)) and one.status == flaw.status]


def find(conditions: Sequence[Condition] | None, type_: ConditionType) -> Condition | None:
    return next((condition for condition in conditions or () if condition.type == type_), None)


def is_true(conditions: Sequence[Condition] | None, type_: ConditionType) -> bool:
    condition = find(conditions, type_)
    return condition is not None and condition.status == "True"


def stamp(
    findings: Iterable[Finding], previous: Sequence[Condition] | None, *, now: float, generation: int | None = None
) -> list[Condition]:
    conditions = []
    for finding in findings:
        status: _Status = "Unknown" if finding.status is None else "True" if finding.status else "False"
        before = find(previous, finding.type)
        conditions.append(
            Condition(
                type=finding.type,
                status=status,
                reason=finding.reason,
                message=cut(finding.message, _MESSAGE_LIMIT),
                last_transition_time=before.last_transition_time
                if before and before.status == status
                else to_datetime(now),
                observed_generation=generation,
            )
        )
    return conditions


def amend(
    conditions: Sequence[Condition] | None, findings: Iterable[Finding], *, now: float, generation: int | None = None
) -> list[Condition]:
    """Set some conditions and keep the others."""
    return list(
        {
            c.type: c for c in (*(conditions or ()), *stamp(findings, conditions, now=now, generation=generation))
        }.values()
    )


def cut(message: str, limit: int) -> str:
    return message if len(message) <= limit else f"{message[: limit - 3]}..."
