"""Surveys a repository, and finds the site that makes each object of a change."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sizewright.api.objects import Json, api_group
from sizewright.api.owners import Manager, Owner
from sizewright.domain.change import RESOURCE_FIELDS, Change
from sizewright.gitops.autoscalers import API_VERSIONS
from sizewright.gitops.component_files import is_marked
from sizewright.gitops.drafts import Drafts
from sizewright.gitops.exports import Export
from sizewright.gitops.helm.release import Release, ReleaseSpec
from sizewright.gitops.helm.releases import HelmChoice, Releases
from sizewright.gitops.kustomize.deployers import Deployer, deployers
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.kustomize.tree import Kustomization, Tree
from sizewright.gitops.manifests import Identity, shown
from sizewright.gitops.markers import Marker, Markers, comment
from sizewright.gitops.places import Settings, UneditableError, value_at
from sizewright.gitops.plain_files import PlainFiles
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.settings import autoscaler_settings, checked, workload_settings
from sizewright.gitops.sites import Site


class Found(NamedTuple):
    site: Site
    at: int

    @property
    def body(self) -> Json:
        return self.site.objects[self.at]


class AbsentError(UneditableError):
    """No site makes the object."""


class Survey:
    def __init__(
        self,
        drafts: Drafts,
        sandbox: Sandbox,
        choice: HelmChoice,
        namesakes: Collection[tuple[str, str]],
        progress: Callable[[int, int], None],
    ) -> None:
        self._drafts, self._sandbox, self._choice, self._namesakes = drafts, sandbox, choice, namesakes
        files, tree = drafts.files, Tree(drafts.files)
        sources = [one for one in files.sources() if not is_marked(one.content)]
        builds = list(self._builds(tree, (one.body for source in sources for one in source.objects())))
        self._overlays: list[Overlay] = []
        for root, deployer in builds:
            progress(len(self._overlays), len(builds))
            self._overlays.append(Overlay(root, list(tree.declared(root)), deployer, drafts, sandbox))
        self._readers = Counter(path for one in self._overlays for path in one.root.files)
        self._plain = PlainFiles(drafts)
        self.sites: list[Site] = [self._plain]
        for overlay in self._overlays:
            self._admit(overlay)
        for source in sources:
            if source.path not in tree.files:
                for manifest in source.objects():
                    # Beside a kustomization that does not list it, it is most likely meant for that namespace.
                    near = tree.at(source.path.parent) if files.root.is_dir() else None
                    self._plain.add(manifest, near.text("namespace") if near else "")
        self._releases = Releases(files, self.sites, choice, sandbox)
        self._rendered: dict[object, Release | UneditableError] = {}
        self._markers = Markers(drafts, list(dict.fromkeys([*sources, *filter(None, map(files.read, choice.values))])))
        self.notes = [f"Not built: {one.problem}" for one in self._overlays if one.problem and not one.is_plain]

    def _builds(self, tree: Tree, bodies: Iterable[Json]) -> Iterator[tuple[Kustomization, Deployer | None]]:
        files, deployed = self._drafts.files, set()
        for deployer in (one for body in bodies for one in deployers(body)):
            path = files.in_repository(deployer.path)
            if path and path.is_relative_to(files.root) and (root := tree.at(path)):
                deployed.add(root)
                yield root, deployer
        yield from ((root, None) for root in tree.roots if root not in deployed)

    def _admit(self, overlay: Overlay) -> None:
        overlay.own_files = {path for path in overlay.root.files if self._readers[path] == 1}
        manifests = {one.manifest.source.path for one in overlay.declared}
        is_own = all(path in overlay.own_files and path.is_relative_to(overlay.root.directory) for path in manifests)
        # A mere list of its own files needs no build to be understood.
        if overlay.problem and overlay.is_plain and is_own:
            for one, body in zip(overlay.declared, overlay.objects, strict=True):
                self._plain.add(one.manifest, body["metadata"]["namespace"] or overlay.namespace)
        else:
            self.sites.append(overlay)

    def settings(self, export: Export) -> dict[Site, Settings]:
        """Each path begins with the index of an object of that site."""
        located: list[tuple[Found, Settings]] = []
        for change in export.change.by_object():
            if change.of_workload:
                located += self._of_workload(export, change)
        if key := export.change.autoscaler:
            identity = Identity(api_group(API_VERSIONS[key.kind]), *key)
            try:
                found = self._find(export, identity, [one.site for one, _ in located])
                located.append((found, autoscaler_settings(found.body, export.change)))
            except UneditableError as error:
                coupled = (
                    "; the requests stay too, since they need its new targets" if export.change.sets_resources else ""
                )
                raise UneditableError(f"{error}{coupled}") from None
        settings: dict[Site, Settings] = {}
        for found, own in located:
            for path, value in own.items():
                settings.setdefault(found.site, {})[found.at, *path] = value
        return settings

    def _of_workload(self, export: Export, change: Change) -> Iterator[tuple[Found, Settings]]:
        ref, names = change.ref, list(dict.fromkeys(one.container.name for one in change.of_workload if one.container))
        try:
            if operator := next((one for one in export.owners if one.manager is Manager.OPERATOR), None):
                raise AbsentError(f"it is made from {operator}")
            found = self._find(export, Identity(ref.group, ref.kind, ref.name), [])
        except AbsentError as error:
            if not names or any(one.container is None for one in change.of_workload):
                raise
            if missing := [f"`{comment(ref, name)}`" for name in names if not self._markers.has(ref, name)]:
                raise UneditableError(
                    f"{error}. To place it by hand, put {' and '.join(missing)} above the resources block of its "
                    "container"
                ) from None
            yield from (self._marked(export, change, name) for name in names)
            return
        if isinstance(found.site, Overlay) and found.site.problem:
            raise UneditableError(found.site.problem)
        # Where a rendering lacks a value that the cluster has, the release has values that we do not see.
        yield found, workload_settings(found.body, change, is_whole=isinstance(found.site, Release))

    def _marked(self, export: Export, change: Change, name: str) -> tuple[Found, Settings]:
        marker = self._markers.find(change.ref, name)
        found = self._holder(marker, change.ref.namespace)
        entries = {
            (*marker.block, *RESOURCE_FIELDS[one.field]): one
            for one in change.of_workload
            if one.container and one.container.name == name
        }
        proposed: Settings = {path: one.proposed for path, one in entries.items()}
        evidence = export.advice.status.evidence
        if not value_at(found.body, marker.block) and evidence:
            # Today's values then come from a default, which the first value in the block may displace.
            limits = next((one.limits for one in evidence.containers or () if one.container_name == name), None) or {}
            proposed |= {
                path: limit
                for resource, limit in limits.items()
                if (path := (*marker.block, "limits", resource)) not in proposed
            }
        return found, checked(found.body, proposed, {path: one.present for path, one in entries.items()})

    def _holder(self, marker: Marker, namespace: str) -> Found:
        """The block is changed in the object that an overlay builds from it, so that the build judges that too."""
        path, identity = marker.manifest.source.path, Identity.of(marker.manifest.body)
        overlays = [one for one in self._overlays if path in one.root.files and one in self.sites]
        if problem := next((one.problem for one in overlays if one.problem), None):
            raise UneditableError(problem)
        built = [
            Found(site, index)
            for site in overlays
            for index, body in enumerate(site.objects)
            if identity == Identity.of(body)
            or ((origin := site.origin(index)) and identity == Identity.of(origin.manifest.body))
        ]
        built = [one for one in built if one.site.namespace_at(one.at) == namespace] or built
        if len(built) > 1 or (not built and self._readers[path] > 1):
            raise UneditableError(
                f"its comment is in {shown(path)}, which several overlays build; move it to a patch of one"
            )
        return built[0] if built else Found(self._plain, self._plain.add(marker.manifest))

    def _find(self, export: Export, identity: Identity, near: Sequence[Site]) -> Found:
        """`near` holds the site of the workload, where its autoscaler most likely is."""
        is_helm = any(one.manager is Manager.HELM or one.kind == "HelmRelease" for one in export.owners)
        groups: list[Callable[[], Sequence[Site]]] = [lambda: self.sites, lambda: self._releases_of(export)]
        problems = []
        for sites in (lambda: near, *(reversed(groups) if is_helm else groups)):
            try:
                if found := self._among(sites(), identity, export):
                    return found
            except AbsentError as error:
                problems.append(str(error))
        elsewhere = (
            f" for namespace {export.ref.namespace}" if any(identity in site.indexes for site in self.sites) else ""
        )
        raise AbsentError(
            problems[0] if problems else f"{identity} was not found{elsewhere} in {shown(self._drafts.files.root)}"
        )

    def _among(self, sites: Iterable[Site], identity: Identity, export: Export) -> Found | None:
        deployers = {(one.kind, one.name) for one in export.owners if one.kind in ("Kustomization", "Application")}
        candidates = [Found(site, index) for site in dict.fromkeys(sites) for index in site.indexes.get(identity, ())]
        candidates = [
            one for one in candidates if not (deployers and one.site.deployer) or one.site.deployer in deployers
        ]
        found = [one for one in candidates if one.site.namespace_at(one.at) == export.ref.namespace]
        if not found:
            found = [one for one in candidates if not one.site.namespace_at(one.at)]
            if found and identity[1:] in self._namesakes and found[0].site.deployer not in deployers:
                raise UneditableError(
                    f"{identity} in {found[0].site.where(found[0].at)} has no namespace, and several have one of "
                    "that name; choose with --namespace"
                )
        found = [one for one in found if one.site.deployer in deployers] or found
        # The directory that the user named may have further overlays within it.
        found = [
            one for one in found if isinstance(one.site, Overlay) and one.site.root.directory == self._drafts.files.root
        ] or found
        if len(found) > 1:
            places = ", ".join(one.site.where(one.at) for one in found)
            raise UneditableError(f"{identity} occurs more than once ({places}); give --edit the path of one")
        return found[0] if found else None

    def _releases_of(self, export: Export) -> list[Release]:
        owners = [one for one in export.owners if one.kind in ("HelmRelease", "Application")]
        release = next((one for one in export.owners if one.manager is Manager.HELM), None)
        declared = [one for one in self._releases.declared if _may_make(one, owners, release, export.ref.namespace)]
        if declared and not self._choice.values:
            return self._render_all(
                [(spec, replace(spec, namespace=spec.namespace or export.ref.namespace)) for spec in declared]
            )
        name = (
            self._choice.release
            or (release and release.name)
            or next((one.name for one in owners if self._choice.values), None)
        )
        if release and release.name != name:
            raise AbsentError(f"it is made from {release}, and --release is {name}")
        namespace = (release and release.namespace) or export.ref.namespace
        specs = list(self._releases.by_hand(name or "", namespace, release.chart if release else None))
        if any(one.kind == "HelmRelease" for one in owners) and not self._choice.values:
            raise AbsentError(f"it is made from {owners[0]}, which was not found")
        if specs and not name:
            raise AbsentError("it was not found, and its metadata names no Helm release; for a chart, give --release")
        if release and not specs:
            raise AbsentError(
                f"it is made from {release}, whose chart is not at hand; give it with --chart and --values"
            )
        return self._render_all([((name, namespace, spec.chart), spec) for spec in specs])

    def _render_all(self, specs: Sequence[tuple[object, ReleaseSpec]]) -> list[Release]:
        for key, spec in specs:
            if key not in self._rendered:
                try:
                    self._rendered[key] = Release(spec, self._drafts, self._sandbox)
                except UneditableError as error:
                    self._rendered[key] = error
        results = [self._rendered[key] for key, _ in specs]
        releases = [one for one in results if isinstance(one, Release)]
        if results and not releases:
            raise AbsentError(str(results[0]))
        return releases

    def values_files(self, exports: Iterable[Export]) -> dict[Path, set[Release]]:
        """Each values file with the releases of these workloads that would be changed in it."""
        found: dict[Path, set[Release]] = {}
        for export in exports:
            with suppress(UneditableError):
                for release in self._releases_of(export) if export.owners or self._choice.release else ():
                    if (
                        release.spec.file
                        and Identity(export.ref.group, export.ref.kind, export.ref.name) in release.indexes
                    ):
                        found.setdefault(release.spec.file, set()).add(release)
        return found


def _may_make(spec: ReleaseSpec, owners: Sequence[Owner], release: Owner | None, namespace: str) -> bool:
    kind, home, name = spec.declared_by or ("", "", "")
    if owners:
        return any(
            (one.kind, one.name) == (kind, name) and (not home or one.namespace in (None, home)) for one in owners
        )
    return spec.namespace in ("", (release and release.namespace) or namespace) and (
        release is None or release.name == spec.name
    )
