"""Kubernetes label selectors."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from sizewright.api.objects import ApiModel

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_VALUES_RULE = "In and NotIn need values; Exists and DoesNotExist take none"


class Match(NamedTuple):
    """A test of one label. Only the selectors of nodes take the operators Gt and Lt."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if value is None or len(self.values) != 1 or not all(map(_INTEGER.fullmatch, (value, *self.values))):
            return False
        return int(value) > int(self.values[0]) if self.operator == "Gt" else int(value) < int(self.values[0])


class Requirement(
    ApiModel,
    json_schema_extra={
        "x-kubernetes-validations": [
            {
                "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
                "message": _VALUES_RULE,
            }
        ]
    },
):
    """A test of one label."""

    key: str
    """The label."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label is compared."""
    values: list[str] | None = None
    """Values for In and NotIn."""

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if (self.operator in ("In", "NotIn")) != bool(self.values):
            raise ValueError(_VALUES_RULE)
        return self


class LabelSelector(ApiModel):
    """Selects by labels. An empty selector selects everything."""

    match_labels: dict[str, str] | None = None
    """Labels that must all be present with these values."""
    match_expressions: list[Requirement] | None = Field(default=None, max_length=100)
    """Requirements that must all hold."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        return (self.match_labels or {}).items() <= labels.items() and all(
            Match(one.key, one.operator, tuple(one.values or ())).matches(labels)
            for one in self.match_expressions or ()
        )


_TERM = re.compile(
    r"\s*(?:(?P<not>!)?\s*(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)|\s+(?P<set>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?)\s*(?:,|$)",
    re.ASCII,
)


def parse_selector(text: str) -> LabelSelector:
    """Read the form that `kubectl -l` takes, such as `app=web,tier in (a, b),!canary`."""
    requirements = []
    position = 0
    while text[position:].strip():
        term = _TERM.match(text, position)
        if not term or (term["not"] and (term["sign"] or term["set"])):
            raise ValueError(f"{text!r} is not a label selector, such as app=web,tier!=cache")
        if term["sign"]:
            operator, values = "NotIn" if term["sign"] == "!=" else "In", [term["value"]]
        elif term["set"]:
            operator, values = "In" if term["set"] == "in" else "NotIn", [v.strip() for v in term["values"].split(",")]
        else:
            operator, values = "DoesNotExist" if term["not"] else "Exists", None
        requirements.append(Requirement.model_validate({"key": term["key"], "operator": operator, "values": values}))
        position = term.end()
    return LabelSelector(match_expressions=requirements)
