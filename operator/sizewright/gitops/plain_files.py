"""Manifests that are applied as they are written."""

from sizewright.gitops.drafts import Drafts, Edits
from sizewright.gitops.manifests import Manifest, namespace_of, shown
from sizewright.gitops.sites import Placement, Site, Wanted, sift


class PlainFiles(Site):
    def __init__(self, drafts: Drafts, *, is_foreign: bool = False) -> None:
        self.is_foreign, self._deployers = is_foreign, list[tuple[str, str] | None]()
        self.name, self.objects, self._drafts = "the plain files", [], drafts
        self._manifests: list[tuple[Manifest, str]] = []

    def add(self, manifest: Manifest, namespace: str = "", deployer: tuple[str, str] | None = None) -> int:
        """The namespace is what a kustomization gives it."""
        self.objects.append(manifest.body)
        self._manifests.append((manifest, namespace or namespace_of(manifest.body)))
        self._deployers.append(deployer)
        return len(self.objects) - 1

    def where(self, index: int) -> str:
        return str(shown(self._manifests[index][0].source.path))

    def deployer_at(self, index: int) -> tuple[str, str] | None:
        return self._deployers[index]

    def namespace_at(self, index: int) -> str:
        return self._manifests[index][1]

    def place(self, wanted: Wanted) -> Placement:
        edits: dict[int, Edits] = {key: {} for key in wanted}
        for key, settings in wanted.items():
            for (index, *path), value in settings.items():
                assert isinstance(index, int)
                manifest = self._manifests[index][0]
                edits[key].setdefault(manifest.source.path, {})[*manifest.path, *path] = value
        refused = sift(list(edits), lambda keys: self._drafts.contents({key: edits[key] for key in keys})[1])
        return Placement(edits, refused)
