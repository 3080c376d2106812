"""The little that the operator remembers of each stored Recommendation, to notice a deletion and to serve gauges."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass

from sizewright.api.analytics import AnalyticsType
from sizewright.api.basis import Basis
from sizewright.api.follow_up import FollowUp
from sizewright.api.objects import RUN_NUMBER_ANNOTATION, Json, TargetRef
from sizewright.base.units import parse_quantity, parse_time


@dataclass(frozen=True, slots=True)
class Summary:
    target: TargetRef
    is_stale: bool
    replicas: int | None
    # Container, resource, and cores or bytes.
    requests: tuple[tuple[str, str, float], ...]
    type: str = AnalyticsType.RESOURCE
    run_number: int = 0
    follow_up: FollowUp | None = None
    basis: Basis | None = None
    written_at: float = 0


# The namespace and the UID of a rule.
Owner = tuple[str, str]


def owner_of(raw: Json) -> tuple[Owner, str] | None:
    """With its name. An Analytics is always in the object's own namespace, whatever the reference claims."""
    for reference in raw["metadata"].get("ownerReferences") or ():
        if reference["kind"] == "Analytics":
            return (raw["metadata"]["namespace"], reference["uid"]), reference["name"]
        if reference["kind"] == "RecommendationRule":
            return ("", reference["uid"]), reference["name"]
    return None


def summarize(raw: Json) -> Summary:
    status = raw.get("status") or {}
    proposal = status.get("proposal") or {}
    follow_up = (status.get("memory") or {}).get("followUp")
    return Summary(
        type=raw["spec"]["type"],
        run_number=int((raw["metadata"].get("annotations") or {}).get(RUN_NUMBER_ANNOTATION, 1)),
        follow_up=FollowUp.model_validate(follow_up) if follow_up else None,
        basis=Basis.model_validate(status["basis"]) if "basis" in status else None,
        written_at=parse_time(status["lastUpdateTime"]) if "lastUpdateTime" in status else 0,
        target=TargetRef.model_validate(raw["spec"]["targetRef"]),
        is_stale=any((one["type"], one["status"]) == ("Stale", "True") for one in status.get("conditions") or ()),
        replicas=proposal.get("replicas"),
        requests=tuple(
            (container["containerName"], resource, float(parse_quantity(text)))
            for container in proposal.get("containers") or ()
            for resource, text in container["target"].items()
        ),
    )


class Inventory:
    """It goes by the namespace and the name of each Recommendation."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_owner: dict[Owner, dict[str, Summary]] = {}
        self._grown_at: dict[Owner, float] = {}
        self._listed_at = time.monotonic()

    def note_listing(self) -> None:
        self._listed_at = time.monotonic()

    def put(self, owner: Owner, name: str, summary: Summary) -> None:
        with self._lock:
            if name not in self._by_owner.setdefault(owner, {}):
                self._grown_at[owner] = time.monotonic()
            self._by_owner[owner][name] = summary

    def remove(self, owner: Owner, name: str) -> None:
        with self._lock:
            self._by_owner.get(owner, {}).pop(name, None)
            if not self._by_owner.get(owner):
                self._by_owner.pop(owner, None)
                self._grown_at.pop(owner, None)

    def retain(self, owner: Owner, names: Collection[str]) -> None:
        """A watch that had to start again does not report what was deleted meanwhile."""
        for name in set(self.of(owner)) - set(names):
            self.remove(owner, name)

    def of(self, owner: Owner) -> dict[str, Summary]:
        with self._lock:
            return dict(self._by_owner.get(owner, {}))

    def get(self, owner: Owner, name: str) -> Summary | None:
        return self._by_owner.get(owner, {}).get(name)

    def names(self) -> list[tuple[Owner, str]]:
        with self._lock:
            return [(owner, name) for owner, names in self._by_owner.items() for name in names]

    def targets(self) -> list[TargetRef]:
        with self._lock:
            return [one.target for own in self._by_owner.values() for one in own.values()]

    def count(self, owner: Owner) -> int:
        return len(self._by_owner.get(owner, ()))

    def quiet_seconds(self, owner: Owner) -> float:
        """While its objects are still arriving, one that is missing may only be late. Other owners do not count."""
        return time.monotonic() - max(self._listed_at, self._grown_at.get(owner, self._listed_at))
