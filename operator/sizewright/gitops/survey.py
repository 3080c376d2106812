"""Surveys a repository: the sites that make its objects, and which files they share."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from sizewright.base.paths import Steps
from sizewright.gitops.component_files import is_marked
from sizewright.gitops.drafts import Drafts
from sizewright.gitops.kustomize.builds import Build, builds
from sizewright.gitops.kustomize.deployers import deployers
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.kustomize.tree import Declared, Tree
from sizewright.gitops.manifests import Files, Identity, shown
from sizewright.gitops.markers import Marker
from sizewright.gitops.places import UneditableError
from sizewright.gitops.plain_files import PlainFiles
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.sites import Found, Site


class SiteFinder:
    def __init__(
        self,
        drafts: Drafts,
        sandbox: Sandbox,
        progress: Callable[[int, int], None],
    ) -> None:
        self._drafts, self.root = drafts, drafts.files.root
        files, tree = drafts.files, Tree(drafts.files)
        self.sources = sources = [one for one in files.sources() if not is_marked(one.content)]
        found = list(builds(tree, files, sources))
        self._readers = Counter(path for one in found for path in one.root.files)
        self._plain = PlainFiles(drafts)
        self._overlays: list[Overlay] = []
        self.notes: list[str] = []
        for done, build in enumerate(found):
            progress(done, len(found))
            self._admit(build, list(tree.declared(build.root)), sandbox)
        for overlay in self._overlays:
            overlay.deployer_fields = self._own_fields(overlay.build, found)
        for source in sources:
            if source.path not in tree.files and source.path not in self._readers:
                for manifest in source.objects():
                    # Beside a kustomization that does not list it, it is most likely meant for that namespace.
                    near = tree.at(source.path.parent) if files.root.is_dir() else None
                    self._plain.add(manifest, near.text("namespace") if near else "")
        self.sites: list[Site] = [self._plain, *self._overlays]

    def _admit(self, build: Build, declared: list[Declared], sandbox: Sandbox) -> None:
        root = build.root
        own_files = {path for path in root.files if self._readers[path] == 1}
        # A mere list of its own files needs no build to be understood.
        is_plain = root.only_lists and all(
            (path := one.manifest.source.path) in own_files
            and path.is_relative_to(root.directory)
            and path in self._drafts.files.real_paths
            and not one.manifest.source.why_frozen
            for one in declared
        )
        overlay = None if is_plain and root.is_generated else Overlay(build, declared, self._drafts, sandbox)
        if overlay is None or (overlay.problem and is_plain):
            for one in declared:
                self._plain.add(one.manifest, one.namespace or (build.deployer.namespace if build.deployer else ""))
            return
        overlay.own_files = own_files
        self._overlays.append(overlay)
        if overlay.problem and not root.only_lists:
            self.notes.append(f"Not built: {overlay.problem}")

    def _own_fields(self, build: Build, others: Sequence[Build]) -> tuple[Path, Steps] | None:
        """A deployer can take a patch if it reaches one cluster only, and as it is written."""
        root, deployer, manifest = build
        if not (deployer and manifest) or (root.is_generated and not deployer.is_flux):
            return None
        path = manifest.source.path
        is_as_written = all(
            any(other[1:] == deployer[1:] for body in one.objects for other in deployers(body))
            for one in self._overlays
            if path in one.root.files
        )
        # Its patches would reach the other parts of its directory too, which this build does not show.
        is_whole = sum(one.manifest is manifest and one.deployer is deployer for one in others) == 1
        is_own = is_whole and self._readers[path] <= 1
        return (path, (*manifest.path, *deployer.place)) if is_own and is_as_written else None

    def outside_readers(self, changed: Collection[Path]) -> Iterator[str]:
        """Overlays beyond the root are not built. A single one most likely only gathers what the user has named."""
        if not changed or (top := self._drafts.files.top) in (None, self.root):
            return
        roots = Tree(Files(top or self.root)).roots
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
