"""A site is what Git makes objects from: plain files, an overlay or a Helm release."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.base.paths import Steps
from sizewright.gitops.drafts import Edits, Refusals
from sizewright.gitops.manifests import Identity, namespace_of
from sizewright.gitops.places import Settings, UneditableError, differences, spelled, value_at, walk, with_settings

# By the number of a workload. Each path begins with the index of one of the site's objects.
Wanted = Mapping[int, Settings]


@dataclass
class Placement:
    edits: dict[int, Edits] = field(default_factory=dict)
    refused: Refusals = field(default_factory=dict)
    # The containers that a refusal is about, where the others have a place.
    placeless: dict[int, set[str]] = field(default_factory=dict)
    # For the site that holds this one's values.
    passed_on: dict[int, Settings] = field(default_factory=dict)
    # What else the edits do, in sentences.
    also: dict[int, list[str]] = field(default_factory=dict)


class Site(ABC):
    name: str
    objects: list[Json]
    # That of objects which state none.
    namespace: str = ""
    # The Flux Kustomization or Argo CD Application that applies it, by kind and name.
    deployer: tuple[str, str] | None = None
    holder: "Site | None" = None
    # It is of another cluster, and counts only as a reader of its files.
    is_foreign = False
    # Its objects are written nowhere as they are.
    is_derived = False
    # What differs between two builds of the same files, such as a generated password.
    _random: frozenset[Steps] = frozenset()

    @abstractmethod
    def place(self, wanted: Wanted) -> Placement: ...

    def where(self, index: int) -> str:
        return self.name

    def deployer_at(self, index: int) -> tuple[str, str] | None:
        return self.deployer

    def namespace_at(self, index: int) -> str:
        return namespace_of(self.objects[index]) or self.namespace

    @cached_property
    def indexes(self) -> dict[Identity, list[int]]:
        found: dict[Identity, list[int]] = {}
        for index, body in enumerate(self.objects):
            found.setdefault(Identity.of(body), []).append(index)
        return found

    def describe(self, place: Steps) -> str:
        return f"{spelled(place)} of {Identity.of(value_at(self.objects, place[:1]))}"

    def fed_by(self, probed: Sequence[Json], probes: Collection[str]) -> Iterator[tuple[str, Steps]]:
        """The places that each probe value has reached in another build."""
        own = {(Identity.of(body), namespace_of(body)): index for index, body in enumerate(self.objects)}
        for body in probed:
            if (index := own.get((Identity.of(body), namespace_of(body)))) is not None:
                yield from (
                    (str(value), path)
                    for path, value in walk(body, (index,))
                    if isinstance(value, str | int) and str(value) in probes
                )

    def surprises(self, built: list[Json], wanted: Wanted, build_again: Callable[[], list[Json]]) -> list[Steps]:
        """Where a build is not what it was plus what is wanted."""
        settings = {path: value for own in wanted.values() for path, value in own.items()}
        found = [one for one in differences(with_settings(self.objects, settings), built) if one not in self._random]
        if found:
            # After the edited build, so that a time stamp has moved on in this one too.
            self._random |= set(differences(self.objects, build_again())) - {()}
        return [place for place in found if place not in self._random]

    def blame(self, surprises: Sequence[Steps], built: list[Json], wanted: Wanted) -> Refusals:
        """Raises where something is wrong, and nothing shows whose edit did it."""
        refused: Refusals = {}
        for place in surprises:
            if missed := [key for key, own in wanted.items() if place in own]:
                found = value_at(built, place)
                if found is None:
                    found = "a null, which counts as 0," if wanted[missed[0]][place] is None else "nothing"
                refused |= dict.fromkeys(
                    missed,
                    f"{self.name} would still give {found} for {self.describe(place)}",
                )
            elif len(users := [key for key, own in wanted.items() if any(path[:1] == place[:1] for path in own)]) == 1:
                refused.setdefault(users[0], self._also(place))
        if surprises and not refused:
            raise UneditableError(self._also(surprises[0]))
        return refused

    def _also(self, place: Steps) -> str:
        return f"the edit would also change {self.describe(place) if place else 'the number of objects'} in {self.name}"


class Derived(Site):
    """The Applications that an ApplicationSet or a chart makes."""

    is_derived = True

    def __init__(self, name: str, objects: list[Json]) -> None:
        self.name, self.objects, self.deployer = name, objects, ("", name)

    def place(self, wanted: Wanted) -> Placement:
        why = f"its values would have to go into {self.name}, which makes other apps too; give it a values file"
        return Placement(refused=dict.fromkeys(wanted, why))


class Found(NamedTuple):
    site: Site
    at: int

    @property
    def body(self) -> Json:
        return self.site.objects[self.at]


def sift(keys: Sequence[int], attempt: Callable[[list[int]], Refusals], accepted: Sequence[int] = ()) -> Refusals:
    """Those that cannot be made together with the others. All are tried at once, and halved only where that fails."""
    kept, pending = list(accepted), [list(keys)]
    refused: Refusals = {}
    while pending:
        if not (batch := pending.pop()):
            continue
        try:
            found = attempt([*kept, *batch])
            if found and found.keys().isdisjoint(batch):
                raise UneditableError(next(iter(found.values())))
        except UneditableError as error:
            if len(batch) == 1:
                refused[batch[0]] = str(error)
            else:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            continue
        refused |= {key: found[key] for key in batch if key in found}
        if found:
            pending.append([key for key in batch if key not in found])
        else:
            kept += batch
    return refused
