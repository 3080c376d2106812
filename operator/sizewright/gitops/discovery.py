"""Follows Flux and Argo CD through a repository: from deployers to what they build, and to the deployers in that."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sizewright.api.objects import Json
from sizewright.base.errors import InputError
from sizewright.base.groups import grouped_by
from sizewright.gitops.application_sets import Expansion
from sizewright.gitops.helm.argo import argo_releases
from sizewright.gitops.helm.release import Release
from sizewright.gitops.helm.spec import ReleaseSpec
from sizewright.gitops.kustomize.artifacts import path_in_repository
from sizewright.gitops.kustomize.builds import Applied, Build, builds
from sizewright.gitops.kustomize.deployers import Deployer, argo_git_source, argo_sources, deployers, git_source
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.kustomize.tree import Tree
from sizewright.gitops.manifests import Identity, Manifest, ManifestFile, shown
from sizewright.gitops.places import UneditableError, value_at
from sizewright.gitops.remotes import GitSource
from sizewright.gitops.sites import Derived, Site
from sizewright.gitops.workspace import Workspace

_ARGO, _SET = "argoproj.io", "ApplicationSet"
_ROUNDS = 6


@dataclass(eq=False)
class Declaration:
    """A Flux Kustomization, an Application or an ApplicationSet, as it reaches the cluster."""

    body: Json
    # The files that lead to it.
    homes: set[Path]
    # None where it is not written as it is.
    manifest: Manifest | None = None
    # The builds that hold it.
    parents: set[object] = field(default_factory=set)


def is_declaration(body: Json) -> bool:
    return Identity.of(body)[:2] in ((_ARGO, "Application"), (_ARGO, _SET)) or any(deployers(body))


def _shared_depth(manifest: Manifest, reader: Declaration) -> int:
    return max(sum(map(home.is_relative_to, manifest.source.path.parents)) for home in reader.homes)


class Discovery:
    def __init__(self, work: Workspace, tree: Tree, sources: Sequence[ManifestFile]) -> None:
        self._work, self._tree = work, tree
        manifests = [one for source in sources for one in source.objects()]
        self._by_name = grouped_by(manifests, lambda one: Identity.of(one.body)[1:])
        self._written = [Declaration(one.body, {one.source.path}, one) for one in manifests if is_declaration(one.body)]
        self._overlays: dict[object, Overlay] = {}
        self._opened: dict[object, list[Declaration]] = {}
        # What ApplicationSets and charts make, each with the files that lead to it.
        self.derived: dict[Site, set[Path]] = {}
        self.unexpanded: dict[str, str] = {}
        self.objections: dict[tuple[str, str], UneditableError] = {}
        work.remotes.assume(self._urls())
        self.declarations, self.builds = [*self._written], list[Build]()
        for _ in range(_ROUNDS):
            self.builds = list(builds(tree, work.files, list(self._applied())))
            before, self.declarations = self.declarations, self._followed()
            if [one.body for one in before] == [one.body for one in self.declarations]:
                break
        self.builds = list(builds(tree, work.files, list(self._applied())))

    def overlay(self, build: Build) -> Overlay:
        if build.key not in self._overlays:
            self._overlays[build.key] = Overlay(build, list(self._tree.declared(build.root)), self._work)
        self._overlays[build.key].build = build
        return self._overlays[build.key]

    def _urls(self) -> Iterator[str]:
        for body in (one.body for one in self._written):
            named = (own for _, own in argo_sources(body) if "path" in own)
            yield from (argo_git_source(one).url for one in named if self._work.files.in_repository(str(one["path"])))
            for one in deployers(body):
                if one.is_flux and Path(one.path) != Path() and self._work.files.in_repository(one.path):
                    yield self._source_of(one).url

    def _source_of(self, deployer: Deployer) -> GitSource:
        named = self._by_name.get(("GitRepository", deployer.source_name), [])
        sources = {git_source(one.body) for one in named}
        return sources.pop() if len(sources) == 1 else deployer.source

    def _applied(self) -> Iterator[Applied]:
        self.objections.clear()
        for one in self.declarations:
            for deployer in (self._unpacked(own, one) for own in deployers(one.body)):
                if objection := self._work.remotes.objection(self._source_of(deployer), deployer.identity):
                    self.objections[deployer.identity[1:]] = objection
                    continue
                maps = [self._variables(name, one) for name in deployer.variables_from or ()]
                ignored = [
                    value_at(own.body, ("spec", "ignore"))
                    for own in self._by_name.get(("GitRepository", deployer.source_name), [])
                ]
                text = next((own for own in ignored if isinstance(own, str)), "")
                yield Applied(
                    deployer,
                    one.manifest,
                    frozenset(one.homes),
                    max(len(one.parents), 1),
                    tuple(filter(None, maps)),
                    text,
                )

    def _unpacked(self, deployer: Deployer, declared: Declaration) -> Deployer:
        source = value_at(declared.body, ("spec", "sourceRef"))
        if value_at(source, ("kind",)) != "ExternalArtifact":
            return deployer
        generators = (one for (kind, _), own in self._by_name.items() if kind == "ArtifactGenerator" for one in own)
        paths = [(one, path_in_repository(one.body, str(source.get("name")), deployer.path)) for one in generators]
        near = [(one, path) for one, path in paths if path]
        # Each cluster has a generator of the same name, beside its Kustomizations.
        near.sort(key=lambda pair: _shared_depth(pair[0], declared))
        return deployer._replace(path=near[-1][1]) if near else deployer

    def _variables(self, name: str, reader: Declaration) -> Manifest | None:
        """Of several ConfigMaps of that name, the cluster's own, or else the one nearest to the reader."""
        own = self._work.files.scope.directories(of_others=False)

        def nearness(one: Manifest) -> tuple[bool, int]:
            return any(map(one.source.path.is_relative_to, own)), _shared_depth(one, reader)

        found = sorted(self._by_name.get(("ConfigMap", name), []), key=nearness, reverse=True)
        return found[0] if found and not (found[1:] and nearness(found[0]) == nearness(found[1])) else None

    def _followed(self) -> list[Declaration]:
        found: dict[str, Declaration] = {}
        built = set[int]()
        for build in self.builds:
            declared = {id(one.manifest.body): one for one in self._tree.declared(build.root)}
            own = [one for one in self._written if id(one.body) in declared]
            built |= set(map(id, own))
            for one in self._as_built(build, own) if own else ():
                known = found.setdefault(repr((one.body, one.manifest and one.manifest.source.path)), one)
                known.homes |= one.homes
                known.parents.add(build.key)
        current = [*(one for one in self._written if id(one) not in built), *found.values()]
        for one in current:
            if (key := repr(one.body)) not in self._opened:
                self._opened[key] = list(self._children(one))
            current += (child for child in self._opened[key] if all(child.body != other.body for other in current))
        return [*current, *self._bootstrapped(current)]

    def _as_built(self, build: Build, written: Sequence[Declaration]) -> Iterator[Declaration]:
        homes, has_variables = {build.root.path}, build.deployer and build.deployer.variables_from is not None
        if (build.root.only_lists and not has_variables) or (overlay := self.overlay(build)).problem:
            yield from (Declaration(one.body, {*homes}, one.manifest) for one in written)
            return
        for body in filter(is_declaration, overlay.objects):
            same = (
                one
                for one in written
                if Identity.of(one.body) == Identity.of(body) and one.body.get("spec") == body.get("spec")
            )
            own = next(same, None)
            yield Declaration(own.body if own else body, {*homes}, own.manifest if own else None)

    def _children(self, parent: Declaration) -> Iterator[Declaration]:
        identity, sites = Identity.of(parent.body), list[Site]()
        if identity.kind == _SET:
            try:
                sites.append(Derived(str(identity), Expansion(self._work, parent.body).applications()))
            except (UneditableError, InputError) as error:
                self.unexpanded[str(identity)] = str(error)
        holder = Derived(str(identity), [parent.body])
        sites += (site for spec in argo_releases(self._work, holder, 0) for site in self._apps_of(spec))
        for site in sites:
            self.derived[site] = parent.homes
            yield from (Declaration(body, parent.homes) for body in site.objects if is_declaration(body))

    def _apps_of(self, spec: ReleaseSpec) -> Iterator[Site]:
        """Only a chart of the repository, or Argo CD's own chart of apps, is looked into."""
        with suppress(UneditableError):
            is_apps = spec.directory is None and "applications" in repr(spec.layers)
            if (spec.directory or is_apps) and spec.chart().makes_applications:
                yield Derived(spec.title, Release(spec, self._work).objects)

    def _bootstrapped(self, known: Sequence[Declaration]) -> Iterator[Declaration]:
        """A chart of apps that no Application names was installed by hand."""
        files = self._work.files
        used = {
            files.in_repository(str(own["path"])) for one in known for _, own in argo_sources(one.body) if "path" in own
        }
        for path in sorted(files.chart_directories - used):
            if path not in self._opened:
                chart = self._work.charts.at(path)
                spec = ReleaseSpec(
                    f"chart {shown(path)}", chart.name, "argocd", partial(self._work.charts.at, path), directory=path
                )
                sites, homes = list(self._apps_of(spec)), {path / "Chart.yaml"}
                self.derived |= dict.fromkeys(sites, homes)
                own = [Declaration(body, homes) for site in sites for body in site.objects if is_declaration(body)]
                for one in own:
                    own += (child for child in self._children(one) if all(child.body != other.body for other in own))
                self._opened[path] = own
            yield from self._opened[path]
