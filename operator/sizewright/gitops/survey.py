"""Surveys a repository: the sites that make its objects, and which files they share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from sizewright.api.objects import Json
from sizewright.gitops.component_files import is_marked
from sizewright.gitops.drafts import Drafts
from sizewright.gitops.kustomize.deployers import Deployer, deployers
from sizewright.gitops.kustomize.overlay import Overlay
from sizewright.gitops.kustomize.tree import Kustomization, Tree
from sizewright.gitops.manifests import Identity, shown
from sizewright.gitops.markers import Marker
from sizewright.gitops.places import UneditableError
from sizewright.gitops.plain_files import PlainFiles
from sizewright.gitops.sandbox import Sandbox
from sizewright.gitops.sites import Found, Site


class Survey:
    def __init__(
        self,
        drafts: Drafts,
        sandbox: Sandbox,
        progress: Callable[[int, int], None],
    ) -> None:
        self._drafts, self.root = drafts, drafts.files.root
        files, tree = drafts.files, Tree(drafts.files)
        self.sources = sources = [one for one in files.sources() if not is_marked(one.content)]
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

    def holder(self, marker: Marker, namespace: str) -> Found:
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
