"""Advice as numbers: one Decision for each value, and the Plan that holds them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from sizewright.api.evidence import Note
from sizewright.api.objects import changed
from sizewright.api.values import REQUEST, Key, Value, Values
from sizewright.base.errors import Reason
from sizewright.base.units import MAX_AMOUNT
from sizewright.domain.pods import Container, PodShape
from sizewright.domain.workload import Autoscaler, Workload


@dataclass(frozen=True)
class Figures:
    """What the history says of one request, in cores or bytes. UsageEvidence stores them, and describes each."""

    percentile: float = 1
    margin: float = 0
    at_percentile: float | None = None
    mean: float | None = None
    peak: float | None = None
    last_hour: float | None = None
    week_ahead: float | None = None
    # Usage has been rising for days, and not only for hours.
    is_trend_established: bool = False
    dropped_samples: int | None = None
    start_up_peak: float | None = None
    start_up_cpu_seconds: float | None = None
    skew: float | None = None
    throttled_share: float | None = None
    rss_peak: float | None = None
    oom_killed_at: datetime | None = None
    oom_level: int | None = None
    evicted_at: datetime | None = None


@dataclass(frozen=True)
class Decision:
    present: Value
    # It is 0 for a limit that is not to be set.
    value: int
    # The key, guard or rule of the cluster that set the value, for people to read.
    rule: str = ""
    # What usage alone asks for. None for a value that is only carried along, or that follows another.
    need: float | None = None
    floor: int = 0
    ceiling: int = MAX_AMOUNT
    # The numbers that the dead band may keep in its place, in order, and the value that it had before one was kept.
    incumbents: tuple[Value, ...] = ()
    unheld: int | None = None
    # The rule of the cluster that moved it, or its limit.
    bound_by: str = ""
    # It has been through the guards.
    is_settled: bool = False

    # Of a request: the figures behind it, and the range within which a VPA leaves a pod alone.
    figures: Figures = field(default_factory=Figures)
    lower: int = 0
    upper: int = 0
    # Its limit is to equal it.
    is_tied: bool = False
    # Demand is hidden, by an OOM kill or throttling, so the dead band may not hold back a rise.
    is_urgent: bool = False
    # It takes back a cut that did harm, which is wanted even in an incident.
    undoes_cut: bool = False
    # Of a limit: the manifest is to have none.
    is_removed: bool = False
    # Of a limit: its key asks for one, and there is no evidence for any.
    is_withheld: bool = False

    @property
    def is_fix(self) -> bool:
        return bool(self.figures.oom_killed_at or self.figures.evicted_at or self.undoes_cut)

    def moved(self, value: int, rule: str) -> "Decision":
        if value == self.value:
            return self
        return replace(self, value=value, rule=rule, lower=min(self.lower, value), upper=max(self.upper, value))

    def with_floor(self, floor: int) -> "Decision":
        """It binds what comes later, and leaves the value."""
        return replace(self, floor=floor) if floor > self.floor else self

    def at_least(self, floor: int, rule: str) -> "Decision":
        return self.moved(max(floor, self.value), rule).with_floor(floor)

    def at_most(self, ceiling: int, rule: str) -> "Decision":
        lower = self.moved(min(ceiling, self.value), rule)
        return replace(lower, floor=min(ceiling, self.floor), ceiling=min(ceiling, self.ceiling))

    def needing(self, need: int, rule: str) -> "Decision":
        """A change in what usage asks for, unlike one that a guard or the cluster imposes."""
        return replace(self.moved(need, rule), need=need)

    def with_figures(self, **figures: Any) -> "Decision":
        return replace(self, figures=replace(self.figures, **figures))


@dataclass(frozen=True)
class Plan:
    decisions: Mapping[Key, Decision] = field(default_factory=dict)
    # Those that it sizes, as they are today.
    containers: tuple[Container, ...] = ()
    # What the proposed autoscaler has beside its numbers, such as other metrics and a schedule.
    autoscaler_draft: Autoscaler | None = None
    # Each with the name of its container, if it has one.
    tagged_notes: tuple[tuple[str, Note], ...] = ()
    # Those of the notes that object to one value.
    objections: tuple[tuple[Key, Note], ...] = ()
    # A value stops short of what usage asks for, until time or a key lets it go on.
    has_more_steps: bool = False

    def __getitem__(self, key: Key) -> Decision:
        return self.decisions[key]

    def __contains__(self, key: Key) -> bool:
        return key in self.decisions

    @cached_property
    def values(self) -> dict[Key, Value]:
        return {key: one.value or None for key, one in self.decisions.items() if one.value or one.is_removed}

    @property
    def autoscaler(self) -> Autoscaler | None:
        return self.autoscaler_draft and self.autoscaler_draft.with_values(self.values)

    @property
    def notes(self) -> list[Note]:
        """Container by container, and then those of the workload."""
        names = [*(one.name for one in self.containers), ""]
        return [note for name, note in sorted(self.tagged_notes, key=lambda pair: names.index(pair[0]))]

    @property
    def has_objection(self) -> bool:
        return any(one.is_objection for one in self.notes)

    def open(self, *fields: str) -> list[Key]:
        """The values that are still to go through the guards."""
        return [key for key, one in self.decisions.items() if key.field in fields and not one.is_settled]

    def requests(self, container: str | None = None) -> dict[Key, Decision]:
        decisions = self.decisions.items()
        return {key: one for key, one in decisions if key.field == REQUEST and container in (None, key.container)}

    def container(self, key: Key) -> Container:
        return next(one for one in self.containers if one.name == key.container)

    def shape(self, workload: Workload) -> PodShape:
        """The pod after the patch, which leaves most injected containers as they are."""
        own = {key: value for key, value in self.values.items() if workload.can_resize(key.container)}
        return workload.shape.with_values(own)

    def setting(self, decisions: Mapping[Key, Decision]) -> "Plan":
        rest = self.containers, self.autoscaler_draft, self.tagged_notes, self.objections, self.has_more_steps
        return Plan({**self.decisions, **decisions}, *rest)

    def keeping(self, key: Key) -> "Plan":
        """With today's request and limit."""
        request, limit = self[key], self[key.limit].present
        if not request.present:
            return self.without(key, key.limit)
        kept = replace(request.moved(request.present, "today's value"), is_tied=False)
        return self.setting({key: kept, key.limit: Decision(limit, limit or 0, floor=limit or 0)})

    def without(self, *keys: Key) -> "Plan":
        return replace(self, decisions={key: one for key, one in self.decisions.items() if key not in keys})

    def carrying(self, present: Values, values: Values) -> "Plan":
        """With those of the values that it has no decision on."""
        return self.setting(
            {key: Decision(present.get(key), one or 0) for key, one in values.items() if key not in self}
        )

    def keeping_present(self) -> "Plan":
        """The dead band may then hold a request that is already set, so applied advice stays without any record."""
        requests = self.requests().items()
        return self.setting({key: replace(one, incumbents=(*one.incumbents, one.present)) for key, one in requests})

    def noting(self, reason: Reason, message: str, container: str = "", *, objects: bool = False) -> "Plan":
        """A note is made once, however often a guard has cause for it."""
        tagged = container, Note(reason=reason, message=message, is_objection=objects or None)
        return self if tagged in self.tagged_notes else replace(self, tagged_notes=(*self.tagged_notes, tagged))

    def saying(self, key: Key, reason: Reason, message: str, *, objects: bool = False) -> "Plan":
        """A note that begins with the name of the key's container."""
        message = f"container {key.container} {message}"
        return (
            self.objecting(key, reason, message, key.container)
            if objects
            else self.noting(reason, message, key.container)
        )

    def objecting(self, key: Key, reason: Reason, message: str, container: str = "") -> "Plan":
        objection = key, Note(reason=reason, message=message, is_objection=True)
        return replace(self.noting(reason, message, container, objects=True), objections=(*self.objections, objection))

    def without_objections(self, held: Collection[Key]) -> "Plan":
        """To the requests that are held, and their limits. The notes stay, and say why."""
        lifted = [note for key, note in self.objections if key.request in held]
        notes = (
            (name, changed(note, is_objection=None) if note in lifted else note) for name, note in self.tagged_notes
        )
        return replace(self, tagged_notes=tuple(notes))
