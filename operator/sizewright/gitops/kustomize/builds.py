"""The builds of a repository: each overlay, and each directory as Flux or Argo CD applies it."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.gitops.kustomize.deployers import Deployer
from sizewright.gitops.kustomize.tree import Kustomization, Tree
from sizewright.gitops.manifests import Files, Manifest, real
from sizewright.gitops.scope import Patterns, lines_of

_FLUX_IGNORES = ".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", ".sops.yaml", ".flux.yaml", ".goreleaser.yml"


class Applied(NamedTuple):
    deployer: Deployer
    # None where it is not written as it is.
    manifest: Manifest | None
    # The files that lead to it, and how many builds hold it.
    homes: frozenset[Path]
    times: int
    # Of Flux: the ConfigMaps with its variables, and what its source leaves out.
    variables: tuple[Manifest, ...]
    ignored: str


class Build(NamedTuple):
    # With what its deployer adds.
    root: Kustomization
    applied: Applied | None = None

    @property
    def deployer(self) -> Deployer | None:
        return self.applied.deployer if self.applied else None

    @property
    def manifest(self) -> Manifest | None:
        return self.applied.manifest if self.applied and self.applied.deployer.place else None

    @property
    def key(self) -> object:
        files = [one.source.path for one in (self.manifest, *self.applied.variables) if one] if self.applied else []
        return self.root.path, repr(self.deployer), *files, *self.root.resources


def builds(tree: Tree, files: Files, deployers: Sequence[Applied]) -> Iterator[Build]:
    paths = ((files.in_repository(one.deployer.path), one) for one in deployers)
    applied = [(path, one) for path, one in paths if path and path.is_relative_to(files.top or files.root)]
    directories, deployed = {path for path, _ in applied}, set()
    for path, one in applied:
        for root in [own] if (own := tree.at(path)) else _within(path, one, tree, files, directories):
            deployed.add(root)
            yield Build(tree.applied(root, fields_of(one.deployer, root.directory)), one)
    yield from (Build(root) for root in tree.roots if root not in deployed)


def fields_of(deployer: Deployer, directory: Path) -> Json:
    components = deployer.fields.get("components")
    if not (deployer.skips_missing_components and isinstance(components, list)):
        return deployer.fields
    return deployer.fields | {"components": [one for one in components if (directory / str(one)).exists()]}


def _left_out_by_flux(path: Path, applied: Applied, files: Files) -> bool:
    top = files.top or files.root
    homes = [one for one in path.parents if one.is_relative_to(top)]
    rules = [
        Patterns(top, applied.ignored.splitlines() or _FLUX_IGNORES),
        *(Patterns(one, lines_of(one / ".sourceignore")) for one in homes),
    ]
    return next((found for one in rules if (found := one.verdict(path)) is not None), False)


def _within(
    directory: Path, own: Applied, tree: Tree, files: Files, applied: Collection[Path]
) -> Iterator[Kustomization]:
    """Of a directory without a kustomization. Its parts are built apart, so that a broken one stops no other."""
    deployer = own.deployer
    # The top is also the path of a deployer whose source is another repository, which is not always named here.
    is_doubtful = Path(deployer.path.lstrip("/")) == Path() and not deployer.source.url
    if not deployer.reads_files or is_doubtful or not directory.is_dir():
        return
    loose: list[Path] = []
    overlays: dict[Kustomization, None] = {}
    for path in Files(directory, files.scope).paths:
        if path.suffix == ".gotmpl" or (deployer.is_flux and _left_out_by_flux(path, own, files)):
            continue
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
