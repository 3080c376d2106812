"""One overlay: finds the patch that sets each value, or adds one, and lets a build judge the result."""

import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from sizewright.api.objects import Json
from sizewright.base.paths import Steps
from sizewright.base.units import SIZED, same_quantity
from sizewright.gitops.component_files import is_marked
from sizewright.gitops.drafts import Edits, Refusals
from sizewright.gitops.helm.chart import ChartRef, merged
from sizewright.gitops.helm.spec import listed
from sizewright.gitops.kustomize.builds import Build, fields_of
from sizewright.gitops.kustomize.deployers import Deployer, deployers, with_fields
from sizewright.gitops.kustomize.patches import Patch, inline_patch, new_patch
from sizewright.gitops.kustomize.tree import URL, Declared, Kustomization
from sizewright.gitops.kustomize.variables import substituted, uses
from sizewright.gitops.manifests import Identity, decoded, namespace_of, parse, real, shown
from sizewright.gitops.places import Settings, UneditableError, beside, dumped, value_at, walk, with_settings
from sizewright.gitops.sites import Placement, Site, Wanted, sift
from sizewright.gitops.workspace import Workspace

_FIRST_PROBE = 9_100_000
# The file and the path in it that set a place of the build, and all the places that they set.
_Setters = dict[Steps, tuple[Path, Steps, list[Steps]]]


class Overlay(Site):
    def __init__(self, build: Build, declared: Sequence[Declared], work: Workspace) -> None:
        self.build, self.root, self.declared = build, build.root, declared
        self._drafts, self._sandbox, self._charts, deployer = work.drafts, work.sandbox, work.charts, build.deployer
        self.name = f"{'directory' if self.root.is_generated else 'overlay'} {shown(self.root.directory)}" + (
            f" as {deployer.identity} applies it" if deployer and (deployer.fields or self.root.is_generated) else ""
        )
        self.deployer, self.namespace = (deployer.identity[1:], deployer.namespace) if deployer else (None, "")
        # The files that no other build reads.
        self.own_files: Collection[Path] = ()
        # The file and the place in it where its deployer has patches, if they are for this build alone.
        self.deployer_fields: tuple[Path, Steps] | None = None
        # The places of the variables in ConfigMaps that nothing else uses, by their file.
        self.own_variables: dict[Path, list[Steps]] = {}
        self.problem: str | None = None
        try:
            self.objects = self._build({})
        except (UneditableError, OSError) as error:
            # Its manifests still show which workloads to give the reason for.
            self.problem = str(error)
            self.objects = [
                {
                    **one.manifest.body,
                    "metadata": {"name": one.name_within(None), "namespace": one.namespace},
                }
                for one in declared
            ]

    @cached_property
    def _command(self) -> list[str | Path]:
        program: list[str] | None = (
            [found, "build"]
            if (found := shutil.which("kustomize"))
            else [found, "kustomize"]
            if (found := shutil.which("kubectl"))
            else None
        )
        if program is None:
            raise UneditableError(f"{self.name} needs the program kustomize or kubectl, and neither is on PATH")
        if broken := [one.path for one in self.root.closure if one.body is None]:
            raise UneditableError(f"{self.name} needs {shown(broken[0])}, which cannot be parsed")
        if remote := [name for one in self.root.closure for name in one.remote]:
            raise UneditableError(
                f"{self.name} refers to {remote[0]}, which is not on this disk, and a build has no network"
            )
        for one in self.root.closure:
            for path in (one.directory if one.is_generated else one.path, *one.references):
                self._sandbox.copy(path)
        program += ["--enable-helm"] if sum(map(self._copy_charts, self.root.closure)) else []
        # Flux and Argo CD let a kustomization read files above it.
        return [*program, "--load-restrictor=LoadRestrictionsNone", self._sandbox.at(self.root.directory)]

    def _copy_charts(self, own: Kustomization) -> int:
        """To where Kustomize looks before it would pull them."""
        entries = [merged(one) for one in listed(value_at(own.body, ("helmCharts",)))]
        home = own.directory / str(value_at(own.body, ("helmGlobals", "chartHome")) or "charts")
        for one in entries:
            ref = ChartRef(*(str(one.get(key) or "") for key in ("name", "version", "repo")))
            path = home / (f"{ref.name}-{ref.version}" if ref.version and ref.repository else "") / ref.name
            chart = self._charts.at(path) if (path / "Chart.yaml").is_file() else self._charts.find(ref)
            chart.copy_to(self._sandbox.at(real(path)))
        return len(entries)

    def _build(self, contents: Mapping[Path, bytes]) -> list[Json]:
        command, fields = self._command, self._added(contents)
        own = {path: content for path, content in contents.items() if path in self.root.files or not path.exists()}
        for one in self.root.closure:
            added = fields if one is self.root else {}
            # A generator plugin only adds objects, such as decrypted Secrets, so the build can do without it.
            local = {
                key: [name for name in names if not URL.match(str(name))]
                for key in ("resources", "bases")
                if (names := listed(value_at(one.body, (key,)))) and any(URL.match(str(name)) for name in names)
            }
            if one.body is not None and (added or local or one.is_generated or one.body.get("generators")):
                written = {"resources": one.body["resources"]} if one.is_generated else self._first(one.path, contents)
                own[real(one.path)] = dumped(
                    [with_fields(written, added) | local | {"generators": [], "buildMetadata": []}]
                ).encode()
        with self._sandbox.changed({self._sandbox.at(path): content for path, content in own.items()}):
            built = self._sandbox.build(command, self.name)
        variables = self._variables(contents)
        return built if variables is None else [substituted(body, variables) for body in built]

    def _variables(self, contents: Mapping[Path, bytes]) -> dict[str, str] | None:
        applied, deployer = self.build.applied, self._deployer(contents)
        if not (applied and deployer) or deployer.variables_from is None:
            return None
        maps = (value_at(self._documents(one.source.path, contents), (*one.path, "data")) for one in applied.variables)
        return {str(name): str(value) for name, value in merged(*maps, deployer.variables).items()}

    def _documents(self, path: Path, contents: Mapping[Path, bytes]) -> list[Any]:
        if real(path) in contents:
            return parse(decoded(contents[real(path)])[0], path)
        return source.documents if (source := self._drafts.files.read(path)) else []

    def _first(self, path: Path, contents: Mapping[Path, bytes]) -> Json:
        return next((one for one in self._documents(path, contents) if isinstance(one, dict)), {})

    def _added(self, contents: Mapping[Path, bytes]) -> Json:
        return fields_of(deployer, self.root.directory) if (deployer := self._deployer(contents)) else {}

    def _deployer(self, contents: Mapping[Path, bytes]) -> Deployer | None:
        """As edited."""
        deployer, manifest = self.build.deployer, self.build.manifest
        if not (deployer and manifest):
            return deployer
        body = value_at(self._documents(manifest.source.path, contents), manifest.path)
        return next(one for one in deployers(body) if one.place == deployer.place)

    def place(self, wanted: Wanted) -> Placement:
        if self.problem:
            return Placement(refused=dict.fromkeys(wanted, self.problem))
        setters, placement = self._probe(wanted), Placement()

        def attempt(keys: list[int]) -> Refusals:
            contents, refused = self._drafts.contents({key: placement.edits[key] for key in keys})
            if refused:
                return refused
            built, own = self._build(contents), {key: wanted[key] for key in keys}
            return self.blame(self.surprises(built, own, lambda: self._build({})), built, own)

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
        return {one.path for one in sources if not (is_marked(one.content) or one.why_frozen)}

    def overridden(self, wanted: Wanted) -> Iterator[str]:
        """A later export with --to would still report success."""
        changed = {Identity.of(value_at(self.objects, path[:1])) for own in wanted.values() for path in own}
        for path in sorted(one for one in self.root.files if one.name.endswith("patch.yaml")):
            source = self._drafts.files.read(path)
            if (
                source
                and is_marked(source.content)
                and any(Identity.of(one.body) in changed for one in source.objects())
            ):
                yield f"{self.name} now overrides {shown(path)}, so --to no longer changes those values"

    def _probe(self, wanted: Wanted) -> _Setters:
        """Gives every number that could be ours a value of its own, and looks where each one arrives."""
        keys = {*SIZED, "value", "count", *(path[-1] for settings in wanted.values() for path in settings)}
        probes: dict[str, tuple[Path, Steps]] = {}
        contents = {}
        parts: dict[Path, Steps] = dict(filter(None, [self.deployer_fields])) | dict.fromkeys(self._editable, ())
        for source in filter(None, map(self._drafts.files.read, sorted(parts.keys() | self.own_variables))):
            settings: Settings = {}
            variables, part = self.own_variables.get(source.path, []), parts.get(source.path)
            found = [(path, value_at(source.documents, path)) for path in variables]
            for path, value in (*found, *(() if part is None else walk(value_at(source.documents, part), part))):
                is_variable = path in variables or path[-2:-1] == ("substitute",)
                if (
                    path
                    and (path[-1] in keys or is_variable)
                    and same_quantity(value, value)
                    and value_at(source.documents, (*path[:-1], "op")) != "test"
                ):
                    number = _FIRST_PROBE + len(probes)
                    settings[path] = number if isinstance(value, int) else f"{number}{'m' * (not is_variable)}"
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
            if (place not in setters or is_last_resort) and (names := self._variables_at(index, place)):
                raise UneditableError(
                    f"{self.describe(place)} comes from the variable {names[0]}, which cannot change for it alone"
                )
            if place in setters:
                file, path, places = setters[place]
                is_sole = all(one in settings and settings[one] == value for one in places)
                if is_sole and value is not None:
                    # A variable is text, also where it is a count.
                    is_text = isinstance(value_at(self._documents(file, {}), path), str) and isinstance(value, int)
                    found, value = (file, path), str(value) if is_text else value
                elif is_sole and not is_last_resort and path[-1] in (place[-1], "value"):
                    # An operation of a JSON patch goes together with its value.
                    found = file, path[:-1] if path[-1] == "value" else path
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

    def _variables_at(self, index: int, place: Steps) -> list[str]:
        origin = self.origin(index)
        return uses(str(value_at(origin.manifest.body, place[1:]))) if origin else []

    def origin(self, index: int) -> Declared | None:
        body = self.objects[index]
        found = self._declared_as.get(Identity.of(body), [])
        found = [one for one in found if len(found) == 1 or one.namespace == namespace_of(body)]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _declared_as(self) -> dict[Identity, list[Declared]]:
        found: dict[Identity, list[Declared]] = {}
        variables = self._variables({})
        for one in self.declared:
            name = one.name_within(None)
            name = str(substituted({"metadata": {"name": name}}, variables)["metadata"]["name"]) if variables else name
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
        namespace = namespace_of(body) if len(self.indexes[identity]) > 1 else None
        if self.deployer_fields and (home is None or (is_last_resort and self._added({}).get("patches"))):
            name = self._name_within(self.root, index)
            return inline_patch(*self.deployer_fields, Patch(body, name, namespace, settings, is_last_resort))
        if (
            home is None
            and (own := self._drafts.files.read(self.root.path) if self.root.path.exists() else None)
            and own.why_frozen
        ):
            raise UneditableError(f"{shown(own.path)} {own.why_frozen}")
        if home is None:
            raise UneditableError(f"{self.name} is part of another build too, which must not change")
        name, namespace = self._name_within(home, index), namespace if home is self.root else None
        return new_patch(home, Patch(body, name, namespace, settings, is_last_resort))

    def _name_within(self, home: Kustomization, index: int) -> str:
        if origin := self.origin(index):
            return origin.name_within(home)
        name = Identity.of(self.objects[index]).name
        return name.removeprefix(home.text("namePrefix")).removesuffix(home.text("nameSuffix"))
