"""What an export does to each workload, in whichever form it is written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import Any, NamedTuple

from sizewright.model.api import Json, TargetRef
from sizewright.model.quantities import parse_quantity
from sizewright.model.recommendation import Recommendation

HPA = "HorizontalPodAutoscaler"


class AutoscalerKind(StrEnum):
    HPA = "hpa"
    EHPA = "ehpa"
    VPA = "vpa"


class Named(NamedTuple):
    """A step of a path: the list item with this name."""

    name: str


Steps = tuple[str | int | Named, ...]


class HpaChange(NamedTuple):
    name: str
    spec: Json


@dataclass(frozen=True)
class Change:
    advice: Recommendation
    # A strategic-merge patch of the workload.
    patch: Json
    # For the HPA that the workload has.
    hpa: HpaChange | None = None
    # The manifest of a new one.
    autoscaler: Json | None = None

    @property
    def ref(self) -> TargetRef:
        return self.advice.spec.target_ref

    @property
    def sets_resources(self) -> bool:
        return any("resources" in path for path, _ in leaves(self.patch))


class LeftOut(NamedTuple):
    advice: Recommendation
    why: str

    @property
    def ref(self) -> TargetRef:
        return self.advice.spec.target_ref


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def namesakes(self) -> set[tuple[str, str]]:
        """The kinds and names that occur in several namespaces, so that a manifest without one could be either."""
        homes: dict[tuple[str, str], set[str]] = {}
        for advice in (*(one.advice for one in self.changes), *(one.advice for one in self.left_out)):
            ref, evidence = advice.spec.target_ref, advice.status.evidence
            homes.setdefault((ref.kind, ref.name), set()).add(ref.namespace)
            if evidence and evidence.autoscaler:
                homes.setdefault((HPA, evidence.autoscaler.name), set()).add(ref.namespace)
        return {key for key, namespaces in homes.items() if len(namespaces) > 1}


def leaves(value: Any, path: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """The values that a strategic-merge patch sets."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves(child, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves({key: item[key] for key in item if key != "name"}, (*path, Named(str(item["name"]))))
    else:
        yield path, value


def patch_of(values: dict[Steps, Any]) -> Json:
    """The inverse of `leaves`."""
    patch: Json = {}
    for path, value in values.items():
        at: Any = patch
        for step, following in pairwise(path):
            if isinstance(step, Named):
                if all(item["name"] != step.name for item in at):
                    at.append({"name": step.name})
                at = next(item for item in at if item["name"] == step.name)
            else:
                at = at.setdefault(step, [] if isinstance(following, Named) else {})
        at[path[-1]] = value
    return patch


def container_of(path: Steps) -> str | None:
    return next((step.name for step in path if isinstance(step, Named)), None)


def same_quantity(one: object, other: object) -> bool:
    try:
        return parse_quantity(str(one)) == parse_quantity(str(other))
    except ValueError:
        return False
