"""The builds of a repository: each overlay, and each directory as Flux or Argo CD applies it."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sizewright.gitops.kustomize.deployers import Deployer, deployers
from sizewright.gitops.kustomize.tree import Kustomization, Tree
from sizewright.gitops.manifests import Files, Manifest, ManifestFile, real


class Build(NamedTuple):
    # With what its deployer adds.
    root: Kustomization
    deployer: Deployer | None = None
    # That of the deployer.
    manifest: Manifest | None = None


def builds(tree: Tree, files: Files, sources: Sequence[ManifestFile]) -> Iterator[Build]:
    applied = [
        (path, deployer, manifest)
        for source in sources
        for manifest in source.objects()
        for deployer in deployers(manifest.body)
        if (path := files.in_repository(deployer.path)) and path.is_relative_to(files.top or files.root)
    ]
    directories, deployed = {path for path, _, _ in applied}, set()
    for path, deployer, manifest in applied:
        roots = [own] if (own := tree.at(path)) else _within(path, deployer, tree, files, directories)
        for root in roots:
            deployed.add(root)
            yield Build(tree.applied(root, deployer.fields), deployer, manifest)
    yield from (Build(root) for root in tree.roots if root not in deployed)


def _within(
    directory: Path, deployer: Deployer, tree: Tree, files: Files, applied: Collection[Path]
) -> Iterator[Kustomization]:
    """Of a directory without a kustomization. Its parts are built apart, so that a broken one stops no other."""
    # The top is also the path of a deployer whose source is another repository.
    if not deployer.reads_files or Path(deployer.path.lstrip("/")) == Path() or not directory.is_dir():
        return
    loose: list[Path] = []
    overlays: dict[Kustomization, None] = {}
    for path in Files(directory).paths:
        between = [one for one in reversed(path.parents) if one.is_relative_to(directory)]
        if any((one / "Chart.yaml").is_file() for one in between) or any(one in applied for one in between[1:]):
            continue
        if inner := next(filter(None, map(tree.at, between)), None):
            overlays[inner] = None
        elif (deployer.recurses or len(between) == 1) and (source := files.read(path)) and any(source.objects()):
            loose.append(path)
    if deployer.is_flux:
        yield from (one for one in overlays if one in tree.roots or not one.directory.is_relative_to(files.root))
    if loose := [path for path in loose if real(path) not in tree.files]:
        yield tree.generated(directory, loose)
