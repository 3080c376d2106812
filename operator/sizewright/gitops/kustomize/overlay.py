"""One overlay: finds the patch that sets each value, or adds one, and lets a build judge the result."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from sizewright.api.objects import Json
from sizewright.base.documents import to_yaml
from sizewright.base.paths import Steps
from sizewright.base.units import SIZED, same_quantity
from sizewright.gitops.component_files import is_marked
from sizewright.gitops.drafts import Drafts, Edits, Refusals
from sizewright.gitops.kustomize.deployers import Deployer
from sizewright.gitops.kustomize.patches import new_patch
from sizewright.gitops.kustomize.tree import Declared, Kustomization
from sizewright.gitops.manifests import Identity, namespace_of, parse, real, shown
from sizewright.gitops.places import Settings, UneditableError, beside, dumped, value_at, walk, with_settings
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.sites import Placement, Site, Wanted, sift

_FIRST_PROBE = 9_100_000
# The file and the path in it that set a place of the build, and all the places that they set.
_Setters = dict[Steps, tuple[Path, Steps, list[Steps]]]


class Overlay(Site):
    def __init__(
        self,
        root: Kustomization,
        declared: Sequence[Declared],
        deployer: Deployer | None,
        drafts: Drafts,
        sandbox: Sandbox,
    ) -> None:
        self.root, self.declared, self._drafts, self._sandbox = root, declared, drafts, sandbox
        self.name = f"overlay {shown(root.directory)}" + (
            f" as {deployer.identity} applies it" if deployer and deployer.fields else ""
        )
        self.deployer, self.namespace = (deployer.identity[1:], deployer.namespace) if deployer else (None, "")
        self._added = deployer.fields if deployer else {}
        # The files that no other build reads.
        self.own_files: Collection[Path] = ()
        self.problem: str | None = None
        try:
            self.objects = self._build({})
        except (UneditableError, OSError) as error:
            # Its manifests still show which workloads to give the reason for.
            self.problem = str(error)
            self.objects = [
                {
                    **one.manifest.body,
                    "metadata": {
                        "name": one.name_within(None),
                        "namespace": self._added.get("namespace") or one.namespace,
                    },
                }
                for one in declared
            ]

    @property
    def is_plain(self) -> bool:
        return self.root.only_lists and self._added.keys() <= {"namespace"}

    @cached_property
    def _command(self) -> list[str | Path]:
        program = (
            [found, "build"]
            if (found := shutil.which("kustomize"))
            else [found, "kustomize"]
            if (found := shutil.which("kubectl"))
            else None
        )
        if program is None:
            raise UneditableError(f"{self.name} needs the program kustomize or kubectl, and neither is on PATH")
        if remote := [name for one in self.root.closure for name in one.remote]:
            raise UneditableError(
                f"{self.name} refers to {remote[0]}, which is not on this disk, and a build has no network"
            )
        for one in self.root.closure:
            for path in (one.path, *one.references):
                self._sandbox.copy(path)
        wrapper = self._sandbox.new_directory()
        fields = {"resources": [os.path.relpath(self._sandbox.at(self.root.directory), wrapper)], **self._added}
        (wrapper / "kustomization.yaml").write_text(to_yaml(fields), encoding="utf-8")
        # Flux and Argo CD let a kustomization read files above it.
        return [*program, "--load-restrictor=LoadRestrictionsNone", wrapper]

    def _build(self, contents: Mapping[Path, bytes]) -> list[Json]:
        command, contents = self._command, dict(contents)
        for one in self.root.closure:
            # A generator plugin only adds objects, such as decrypted Secrets, so the build can do without it.
            if (one.body or {}).get("generators"):
                [body, *_] = (
                    parse(contents[real(one.path)].decode(errors="replace"), one.path)
                    if real(one.path) in contents
                    else [one.body]
                )
                contents[real(one.path)] = dumped([{**(body or {}), "generators": []}]).encode()
        with self._sandbox.changed({self._sandbox.at(path): content for path, content in contents.items()}):
            return self._sandbox.build(command, self.name)

    def place(self, wanted: Wanted) -> Placement:
        if self.problem:
            return Placement(refused=dict.fromkeys(wanted, self.problem))
        setters, placement = self._probe(wanted), Placement()

        def attempt(keys: list[int]) -> Refusals:
            contents, refused = self._drafts.contents({key: placement.edits[key] for key in keys})
            if refused:
                return refused
            built, own = self._build(contents), {key: wanted[key] for key in keys}
            return self.blame(self.surprises(built, own), built, own)

        # What does not arrive from its natural place is tried again in a patch that comes last.
        for is_last_resort in (False, True):
            keys, placement.refused = list(placement.refused if is_last_resort else wanted), {}
            for key in keys:
                try:
                    placement.edits[key] = self._edits(wanted[key], setters, is_last_resort=is_last_resort)
                except UneditableError as error:
                    placement.refused[key] = str(error)
            accepted = [key for key in wanted if key not in keys]
            placement.refused |= sift([key for key in keys if key not in placement.refused], attempt, accepted)
        return placement

    @cached_property
    def _editable(self) -> set[Path]:
        """The manifests of a base stay as they are, even while only one overlay is built on it."""
        bases = {
            one.manifest.source.path
            for one in self.declared
            if not one.manifest.source.path.is_relative_to(self.root.directory)
        }
        sources = filter(
            None,
            map(
                self._drafts.files.read,
                (path for path in self.own_files if path not in bases and path in self._drafts.files.real_paths),
            ),
        )
        return {one.path for one in sources if not is_marked(one.content)}

    def _probe(self, wanted: Wanted) -> _Setters:
        """Gives every number that could be ours a value of its own, and looks where each one arrives."""
        keys = {*SIZED, "value", "count", *(path[-1] for settings in wanted.values() for path in settings)}
        probes: dict[str, tuple[Path, Steps]] = {}
        contents = {}
        for source in filter(None, map(self._drafts.files.read, sorted(self._editable))):
            settings: Settings = {}
            for path, value in walk(source.documents):
                if (
                    path
                    and path[-1] in keys
                    and same_quantity(value, value)
                    and value_at(source.documents, (*path[:-1], "op")) != "test"
                ):
                    number = _FIRST_PROBE + len(probes)
                    settings[path] = number if isinstance(value, int) else f"{number}m"
                    probes[str(settings[path])] = source.path, path
            if settings:
                contents[source.path] = dumped(with_settings(source.documents, settings)).encode()
        fed: dict[str, list[Steps]] = {}
        with suppress(UneditableError):
            for probe, place in self.fed_by(self._build(contents), probes) if probes else ():
                fed.setdefault(probe, []).append(place)
        return {place: (*probes[probe], places) for probe, places in fed.items() for place in places}

    def _edits(self, settings: Settings, setters: _Setters, *, is_last_resort: bool) -> Edits:
        edits: Edits = {}
        unset: dict[int, Settings] = {}
        indexes = {path[0] for path in settings}
        single = {
            place: path for place, (_, path, places) in setters.items() if place[0] in indexes and len(places) == 1
        }
        for place, value in settings.items():
            index, found = place[0], None
            assert isinstance(index, int)
            if place in setters:
                file, path, places = setters[place]
                is_sole = all(one in settings and settings[one] == value for one in places)
                found = (
                    (file, path)
                    if is_sole and (value is not None or (path[-1] == place[-1] and not is_last_resort))
                    else None
                )
            elif not is_last_resort and value is not None and (neighbour := beside(place, single)):
                found = setters[neighbour[0]][0], neighbour[1]
            elif (
                not is_last_resort and (origin := self.origin(index)) and origin.manifest.source.path in self._editable
            ):
                found = origin.manifest.source.path, (*origin.manifest.path, *place[1:])
            if found:
                edits.setdefault(found[0], {})[found[1]] = value
            else:
                unset.setdefault(index, {})[place[1:]] = value
        for index, own in unset.items():
            for file, added in self._patch(index, own, is_last_resort=is_last_resort).items():
                edits.setdefault(file, {}).update(added)
        return edits

    def origin(self, index: int) -> Declared | None:
        body = self.objects[index]
        found = self._declared_as.get(Identity.of(body), [])
        found = [one for one in found if len(found) == 1 or one.namespace == namespace_of(body)]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _declared_as(self) -> dict[Identity, list[Declared]]:
        found: dict[Identity, list[Declared]] = {}
        for one in self.declared:
            name = f"{self._added.get('namePrefix', '')}{one.name_within(None)}{self._added.get('nameSuffix', '')}"
            found.setdefault(Identity.of(one.manifest.body)._replace(name=name), []).append(one)
        return found

    def _patch(self, index: int, settings: Settings, *, is_last_resort: bool) -> Edits:
        body, origin, identity = self.objects[index], self.origin(index), Identity.of(self.objects[index])
        chain = origin.chain if origin and not is_last_resort else ()
        # The innermost overlay is nearer to the workload than one that only gathers a cluster's overlays.
        homes = [
            one
            for one in chain
            if origin
            and not origin.manifest.source.path.is_relative_to(one.directory)
            and one.text("kind") != "Component"
        ]
        home = next((one for one in (*reversed(homes), self.root) if real(one.path) in self._editable), None)
        if home is None:
            raise UneditableError(f"{self.name} is part of another build too, which must not change")
        name = (
            origin.name_within(home)
            if origin
            else identity.name.removeprefix(home.text("namePrefix")).removesuffix(home.text("nameSuffix"))
        )
        is_ambiguous = len(self.indexes[identity]) > 1 and home is self.root
        return new_patch(home, body, name, namespace_of(body) if is_ambiguous else None, settings)
