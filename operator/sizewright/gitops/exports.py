"""What an export does to each workload, in whichever form it is written."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol, Self

from sizewright.api.codec import analysed_values, proposed_values
from sizewright.api.evidence import Evidence
from sizewright.api.objects import Json, TargetRef, changed, qualified
from sizewright.api.owners import Manager, Owner
from sizewright.api.proposal import Proposal
from sizewright.api.recommendation import Recommendation
from sizewright.api.totals import HOURS_A_MONTH, TotalSaving, abridge
from sizewright.api.values import REPLICAS, REQUEST, Key, Values, differing
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, GIB, MEMORY, plural, to_usage
from sizewright.domain.change import Change
from sizewright.domain.flagger import PRIMARY
from sizewright.domain.workload import HPA
from sizewright.gitops.updates import Update


@dataclass(frozen=True)
class Export:
    advice: Recommendation
    change: Change
    # The manifest of a new one.
    autoscaler: Json | None = None
    is_revert: bool = False
    # Set once it is placed: what else its edits do, and what of the advice has no place, in sentences.
    also: tuple[str, ...] = ()
    unplaced: tuple[str, ...] = ()
    # The values that Git has already, and the files that change.
    settled: frozenset[Key] = frozenset()
    files: tuple[Path, ...] = ()

    @property
    def ref(self) -> TargetRef:
        return self.change.ref

    @property
    def today(self) -> Values:
        """What the manifest states, and for the proxy of a mesh what the pods have."""
        live = analysed_values(self.advice.status.evidence or Evidence()) if self.change.proxies else {}
        return {
            **self.change.present,
            **{key: one for key, one in live.items() if key.container in self.change.proxies},
        }

    def without(self, containers: Collection[str], why: str) -> Self | None:
        """None unless the rest holds alone: a new count or target rests on all the new requests."""
        change = self.change.only(lambda key: key.container not in containers)
        is_coupled = change.autoscaler or self.autoscaler or REPLICAS in change.proposed
        if is_coupled or change.proposed == self.change.proposed or not differing(self.today, change.proposed):
            return None
        gap = f"container {' and '.join(sorted(containers))} is not written: {why}"
        change = replace(change, proxies=change.proxies.difference(containers))
        return replace(self, change=change, unplaced=(*self.unplaced, gap))

    @property
    def saving(self) -> TotalSaving | None:
        """Of what is written, which is either the count or the autoscaler."""
        saving = None if self.is_revert else self.advice.saving
        if saving and saving.as_fixed_count:
            return saving.as_fixed_count if REPLICAS in self.change.proposed else changed(saving, as_fixed_count=None)
        if not saving or not (rest := self._unwritten()):
            return saving
        cores, gib = (
            saving.proposed_average_replicas
            * sum(to_usage(name, one) for key, one in rest.items() if key.resource == name)
            / unit
            for name, unit in ((CPU, 1), (MEMORY, GIB))
        )
        less = (cores * saving.cpu_price + gib * saving.mem_price) * HOURS_A_MONTH
        return changed(
            saving,
            cpu_cores=saving.cpu_cores - cores,
            memory_gib=saving.memory_gib - gib,
            monthly=round(saving.monthly - less, 2),
        )

    def _unwritten(self) -> dict[Key, int]:
        """What each request of the advice would free that is not part of the change."""
        status = self.advice.status
        present = analysed_values(status.evidence or Evidence())
        proposed = differing(present, proposed_values(status.proposal or Proposal()))
        left = (key for key in proposed if key.field == REQUEST and key not in self.change.proposed)
        return (
            {}
            if self.autoscaler and self.change.is_empty
            else {key: (present.get(key) or 0) - (proposed[key] or 0) for key in left}
        )

    @property
    def gaps(self) -> list[str]:
        """What of the advice is not written."""
        evidence = self.advice.status.evidence or Evidence()
        unreached = {one.container_name for one in evidence.containers or () if one.is_out_of_reach}
        names = () if self.is_revert else dict.fromkeys(key.container for key in self._unwritten())
        injected = [f"container {name} is injected, and no manifest has it" for name in names if name in unreached]
        by_vpa = [f"VPA {evidence.vpa.name} sets the requests"] if evidence.vpa and names else []
        return [*self.unplaced, *injected, *by_vpa]

    @property
    def setting(self) -> str:
        """For a group of pods: the sentence that says what holds its values."""
        return next(
            (one.message for one in self.advice.notes if one.reason == Reason.POD_GROUP), "it is a group of pods"
        )

    @property
    def deployer(self) -> Owner | None:
        """Flux or Argo CD. Helm's marks may be left from before they took the workload over."""
        own = [one for one in self.owners if one.manager in (Manager.FLUX, Manager.ARGO_CD)]
        return min(own, key=lambda one: one.kind != "HelmRelease", default=None)

    @property
    def release(self) -> Owner | None:
        return next((one for one in self.owners if one.manager is Manager.HELM), None)

    @property
    def owners(self) -> list[Owner]:
        return (self.advice.status.evidence.owners if self.advice.status.evidence else None) or []


class LeftOut(NamedTuple):
    advice: Recommendation
    why: str
    # The advice was wanted, and no place was found for it.
    is_unplaced: bool = True
    # It seems to come from another repository.
    is_elsewhere: bool = False
    is_trivial: bool = False

    @property
    def ref(self) -> TargetRef:
        return self.advice.spec.target_ref


@dataclass
class ExportPlan:
    exports: list[Export] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # About the repository, and so for whoever runs the export, and not for a team.
    asides: list[str] = field(default_factory=list)
    is_revert: bool = False
    # Without a target, no files are known.
    is_placed: bool = True
    # What a revert or a team has nothing to do with.
    untouched: list[Recommendation] = field(default_factory=list)

    @classmethod
    def of_all(cls, parts: Sequence["ExportPlan"]) -> Self:
        return cls(
            [one for part in parts for one in part.exports],
            [one for part in parts for one in part.left_out],
            list(dict.fromkeys(one for part in parts for one in part.notes)),
            list(dict.fromkeys(one for part in parts for one in part.asides)),
            any(part.is_revert for part in parts),
            all(part.is_placed for part in parts),
        )

    @property
    def written(self) -> list[Export]:
        """Without those whose values Git has already."""
        return [one for one in self.exports if one.files or not self.is_placed]

    @property
    def tally(self) -> str:
        written = self.written
        partly, settled = sum(bool(one.gaps) for one in written), len(self.exports) - len(written)
        more = f", {partly} of them in part" * bool(partly) + f", {settled} already in Git" * bool(settled)
        verb = "reverted" if self.is_revert else "exported"
        return f"Workloads: {len(written)} {verb}{more}, {len(self.left_out)} left out."

    def without_elsewhere(self) -> Self:
        gone = [one for one in self.left_out if one.is_elsewhere]
        names = abridge([qualified(one.ref.namespace, one.ref.name) for one in gone], len(gone))
        note = [f"Passed over {plural(len(gone), 'workload')} of other repositories: {names}"] if gone else []
        return replace(
            self, left_out=[one for one in self.left_out if not one.is_elsewhere], notes=[*self.notes, *note]
        )

    def namesakes(self) -> set[tuple[str, str]]:
        """The kinds and names that occur in several namespaces, so that a manifest without one could be either."""
        homes: dict[tuple[str, str], set[str]] = {}
        for advice in (*(one.advice for one in self.exports), *(one.advice for one in self.left_out), *self.untouched):
            ref, evidence = advice.spec.target_ref, advice.status.evidence or Evidence()
            scalers = [(evidence.autoscaler.kind or HPA, evidence.autoscaler.name)] if evidence.autoscaler else []
            for kind, name in ((ref.kind, ref.name), *scalers):
                homes.setdefault((kind, name.removesuffix(PRIMARY * bool(evidence.original))), set()).add(ref.namespace)
        return {key for key, namespaces in homes.items() if len(namespaces) > 1}


class ExportTarget(Protocol):
    """A place in Git that can take changes."""

    # Whether it removes what the input does not mention, so that a partial analysis must not reach it.
    needs_complete_input: ClassVar[bool]

    def place(self, plans: Sequence[ExportPlan]) -> list[tuple[ExportPlan, list[Update]]]:
        """Each plan by itself, as far as it can be placed, and the files that it would change. It writes nothing."""
