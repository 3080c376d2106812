"""The one form of a value that advice can change: a Key, and a number."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from sizewright.base.units import format_amount

REQUEST, LIMIT, TARGET = "requests", "limits", "target"
NOT_SET = "none"


class Percent(int):
    """A target as a share of the request. It never equals an amount."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Percent) and int(self) == int(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = int.__hash__


# Millicores, bytes, pods or percent. None where it is not set.
Value = int | None


class Key(NamedTuple):
    """Written as app.requests.cpu, app.limits.memory, replicas, maxReplicas, target.cpu or app.target.cpu."""

    # REQUEST, LIMIT, TARGET, or the name of a count.
    field: str
    resource: str = ""
    container: str = ""

    def __str__(self) -> str:
        return ".".join(filter(None, (self.container, self.field, self.resource)))

    @property
    def is_of_container(self) -> bool:
        return self.field in (REQUEST, LIMIT)

    @property
    def request(self) -> "Key":
        return Key(REQUEST, self.resource, self.container)

    @property
    def limit(self) -> "Key":
        return Key(LIMIT, self.resource, self.container)

    @property
    def setting(self) -> str:
        """In words, without the container."""
        return f"{self.resource} limit" if self.field == LIMIT else self.resource or self.field

    def text(self, value: Value) -> str:
        if value is None:
            return NOT_SET
        return f"{value}%" if isinstance(value, Percent) else format_amount(self.resource, value)

    def is_cut(self, before: Value, after: Value) -> bool:
        """Whether a pod can bear less afterwards. Setting or removing a count or a target is no cut."""
        return self._room(after) < self._room(before)

    def _room(self, value: Value) -> float:
        if value is None:
            return {REQUEST: 0, LIMIT: math.inf}.get(self.field, math.nan)
        return 1 / max(value, 1) if self.field == TARGET else value


COUNTS = REPLICAS, MIN_REPLICAS, MAX_REPLICAS = Key("replicas"), Key("minReplicas"), Key("maxReplicas")

Values = Mapping[Key, Value]


def differing(before: Values, after: Values) -> dict[Key, Value]:
    """Those of `after` that `before` does not have."""
    return {key: value for key, value in after.items() if before.get(key) != value}


def describe(values: Values) -> list[str]:
    return [f"{key} {key.text(value)}" for key, value in values.items()]
