"""Surveys a repository: the sites that make its objects, and which files they share."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from sizewright.base.paths import Steps
from sizewright.gitops.component_files import is_marked
from sizewright.gitops.discovery import Discovery
from sizewright.gitops.kustomize import variables
from sizewright.gitops.kustomize.builds import Build
from sizewright.gitops.kustomize.deployers import deployers
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.kustomize.tree import Declared, Tree
from sizewright.gitops.manifests import Files, Identity, shown
from sizewright.gitops.markers import Marker
from sizewright.gitops.places import UneditableError
from sizewright.gitops.plain_files import PlainFiles
from sizewright.gitops.sites import Found, Site
from sizewright.gitops.workspace import Workspace


class SiteFinder:
    def __init__(self, work: Workspace, progress: Callable[[int, int], None]) -> None:
        self._drafts, self.root = work.drafts, work.files.root
        files, tree = work.files, Tree(work.files)
        self.sources = sources = [one for one in files.sources() if not is_marked(one.content)]
        self.discovery = discovery = Discovery(work, tree, sources)
        found, self._readers = discovery.builds, Counter[Path]()
        for build in found:
            self._readers.update(dict.fromkeys(build.root.files, build.applied.times if build.applied else 1))
        self._foreign = _reached(found, files.scope.directories(of_others=True))
        self._own = _reached(found, files.scope.directories(of_others=False))
        self._plain, self._foreign_plain = PlainFiles(work.drafts), PlainFiles(work.drafts, is_foreign=True)
        self._overlays: list[Overlay] = []
        self.notes = [f"Not expanded: {name}, since {why}" for name, why in discovery.unexpanded.items()]
        for done, build in enumerate(found):
            progress(done, len(found))
            self._admit(build, list(tree.declared(build.root)))
        uses = Counter(name for one in sources if "${" in one.text for name in variables.uses(one.text))
        for overlay in self._overlays:
            overlay.deployer_fields = self._own_fields(overlay.build, found)
            overlay.own_variables = self._own_variables(overlay, uses)
        for source in sources:
            if source.path not in tree.files and source.path not in self._readers:
                for manifest in source.objects():
                    # Beside a kustomization that does not list it, it is most likely meant for that namespace.
                    near = tree.at(source.path.parent) if files.root.is_dir() else None
                    plain = self._foreign_plain if self._is_foreign({source.path}) else self._plain
                    plain.add(manifest, near.text("namespace") if near else "")
        for site, homes in discovery.derived.items():
            site.is_foreign = self._is_foreign(homes)
        self.all_sites: list[Site] = [self._plain, self._foreign_plain, *self._overlays, *discovery.derived]
        self.sites = [one for one in self.all_sites if not (one.is_foreign or one.is_derived)]
        own = (one for one in discovery.declarations if not self._is_foreign(one.homes))
        # By kind and name, those of this cluster.
        self.deployers = {
            each[1:] for one in own for each in (Identity.of(one.body), *(own.identity for own in deployers(one.body)))
        }

    def _is_foreign(self, homes: Collection[Path]) -> bool:
        return _leads_to(self._foreign, homes) and not _leads_to(self._own, homes)

    def _admit(self, build: Build, declared: list[Declared]) -> None:
        root, deployer = build.root, build.deployer
        own_files = {path for path in root.files if self._readers[path] == 1}
        is_foreign = self._is_foreign(build.applied.homes if build.applied else {root.path})
        has_variables = (
            deployer
            and deployer.variables_from is not None
            and any("${" in one.manifest.source.text for one in declared)
        )
        # A mere list of its own files needs no build to be understood.
        is_plain = (
            root.only_lists
            and not has_variables
            and all(
                (path := one.manifest.source.path) in own_files
                and path.is_relative_to(root.directory)
                and path in self._drafts.files.real_paths
                and not one.manifest.source.why_frozen
                for one in declared
            )
        )
        overlay = None if (is_plain and root.is_generated) or is_foreign else self.discovery.overlay(build)
        if overlay is None or (overlay.problem and is_plain):
            for one in declared:
                namespace = one.namespace or (deployer.namespace if deployer else "")
                (self._foreign_plain if is_foreign else self._plain).add(
                    one.manifest, namespace, deployer and deployer.identity[1:]
                )
            return
        overlay.own_files = own_files
        self._overlays.append(overlay)
        if overlay.problem and not root.only_lists:
            self.notes.append(f"Not built: {overlay.problem}")

    def _own_fields(self, build: Build, others: Sequence[Build]) -> tuple[Path, Steps] | None:
        """A deployer can take a patch if it reaches one cluster only, and as it is written."""
        deployer, manifest = build.deployer, build.manifest
        if not (deployer and manifest) or (build.root.is_generated and not deployer.is_flux):
            return None
        # Its patches would reach the other parts of its directory too, which this build does not show.
        is_whole = sum(one.manifest is manifest and one.deployer is deployer for one in others) == 1
        is_own = is_whole and self._readers[manifest.source.path] <= 1
        return (manifest.source.path, (*manifest.path, *deployer.place)) if is_own else None

    def _own_variables(self, overlay: Overlay, uses: Counter[str]) -> dict[Path, list[Steps]]:
        """Those that are used once, and that no other build takes from the same ConfigMap."""
        found: dict[Path, list[Steps]] = {}
        texts = {one.manifest.source.path: one.manifest.source.text for one in overlay.declared}
        for held in overlay.build.applied.variables if overlay.build.applied else ():
            others = [one for one in self.discovery.builds if one.applied and held in one.applied.variables]
            own = (path for path in texts if sum(path in one.root.files for one in others) == 1)
            names = [name for path in own for name in variables.uses(texts[path]) if uses[name] == 1]
            if self._readers[held.source.path] <= 1 and not held.source.why_frozen:
                found.setdefault(held.source.path, []).extend((*held.path, "data", name) for name in names)
        return found

    def outside_readers(self, changed: Collection[Path]) -> Iterator[str]:
        """Overlays beyond the root are not built. A single one most likely only gathers what the user has named."""
        if not changed or (top := self._drafts.files.top) in (None, self.root):
            return
        roots = Tree(Files(top or self.root, self._drafts.files.scope)).roots
        for path in changed:
            readers = [one.directory for one in roots if path in one.files]
            outside = [str(shown(one)) for one in readers if not one.is_relative_to(self.root)]
            if outside and len(readers) > 1:
                yield f"{shown(path)} also reaches overlays outside --edit, which change with it: {', '.join(outside)}"

    def holder(self, marker: Marker, namespace: str) -> Found:
        """The block is changed in the object that an overlay builds from it, so that the build judges that too."""
        path, identity = marker.manifest.source.path, Identity.of(marker.manifest.body)
        overlays = [one for one in self._overlays if path in one.root.files]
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


def _leads_to(reached: Collection[Path], homes: Collection[Path]) -> bool:
    return any(one in reached for home in homes for one in (home, *home.parents))


def _reached(found: Sequence[Build], directories: Sequence[Path]) -> set[Path]:
    """The directories of a cluster, and the files that its deployers lead to."""
    reached, pending = set(directories), list(found)
    while near := [one for one in pending if _leads_to(reached, one.applied.homes if one.applied else {one.root.path})]:
        pending = [one for one in pending if all(one is not other for other in near)]
        reached |= {path for one in near for path in (one.root.path, *one.root.files)}
    return reached
