"""What an export does to each workload, in whichever form it is written."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

from sizewright.api.objects import Json, TargetRef, changed
from sizewright.api.owners import Owner
from sizewright.api.recommendation import Recommendation
from sizewright.api.totals import TotalSaving
from sizewright.api.values import REPLICAS
from sizewright.domain.change import Change
from sizewright.domain.workload import HPA
from sizewright.gitops.updates import Update


@dataclass(frozen=True)
class Export:
    advice: Recommendation
    change: Change
    # The manifest of a new one.
    autoscaler: Json | None = None
    is_revert: bool = False

    @property
    def ref(self) -> TargetRef:
        return self.change.ref

    @property
    def saving(self) -> TotalSaving | None:
        """Of what is written, which is either the count or the autoscaler."""
        saving = None if self.is_revert else self.advice.saving
        if saving and saving.as_fixed_count:
            return saving.as_fixed_count if REPLICAS in self.change.proposed else changed(saving, as_fixed_count=None)
        return saving

    @property
    def owners(self) -> list[Owner]:
        return (self.advice.status.evidence.owners if self.advice.status.evidence else None) or []


class LeftOut(NamedTuple):
    advice: Recommendation
    why: str
    # The advice was wanted, and no place was found for it.
    is_unplaced: bool = True

    @property
    def ref(self) -> TargetRef:
        return self.advice.spec.target_ref


@dataclass
class ExportPlan:
    exports: list[Export] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_revert: bool = False
    # What a revert has nothing to do with.
    untouched: list[Recommendation] = field(default_factory=list)

    def namesakes(self) -> set[tuple[str, str]]:
        """The kinds and names that occur in several namespaces, so that a manifest without one could be either."""
        homes: dict[tuple[str, str], set[str]] = {}
        for advice in (*(one.advice for one in self.exports), *(one.advice for one in self.left_out), *self.untouched):
            ref, evidence = advice.spec.target_ref, advice.status.evidence
            homes.setdefault((ref.kind, ref.name), set()).add(ref.namespace)
            if evidence and evidence.autoscaler:
                homes.setdefault((evidence.autoscaler.kind or HPA, evidence.autoscaler.name), set()).add(ref.namespace)
        return {key for key, namespaces in homes.items() if len(namespaces) > 1}


class ExportTarget(Protocol):
    """A place in Git that can take changes."""

    # Whether it removes what the input does not mention, so that a partial analysis must not reach it.
    needs_complete_input: ClassVar[bool]

    def place(self, plan: ExportPlan) -> tuple[ExportPlan, list[Update]]:
        """The plan as far as it can be placed, and the files that would change. It writes nothing."""
