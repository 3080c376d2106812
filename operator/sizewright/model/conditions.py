"""Conditions, and the findings that become them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from sizewright.model.api import ApiModel, Time
from sizewright.model.durations import to_datetime
from sizewright.model.reasons import ConditionType, Reason

_MESSAGE_LIMIT = 2000


@dataclass(frozen=True, slots=True)
class Finding:
    """A condition before it has a time. A status of None is Unknown."""

    type: ConditionType
    status: bool | None
    reason: Reason
    message: str


class Condition(ApiModel):
    """One aspect of the object's state."""

    type: str
    """The aspect."""
    status: Literal["True", "False", "Unknown"]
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
        status: Literal["True", "False", "Unknown"] = (
            "Unknown" if finding.status is None else "True" if finding.status else "False"
        )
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


def amend(conditions: Sequence[Condition] | None, findings: Iterable[Finding], *, now: float) -> list[Condition]:
    """Set some conditions and keep the others."""
    return list({c.type: c for c in (*(conditions or ()), *stamp(findings, conditions, now=now))}.values())


def cut(message: str, limit: int) -> str:
    return message if len(message) <= limit else f"{message[: limit - 3]}..."
