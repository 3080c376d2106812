"""Kustomizations and what they refer to, as far as their text shows it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sizewright.api.objects import Json
from sizewright.gitops.kustomize.deployers import with_fields
from sizewright.gitops.manifests import Files, Identity, Manifest, namespace_of, real
from sizewright.gitops.places import walk

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_INCLUDES = ("resources", "bases", "components")
# Their files may name further files.
_CONFIGURATIONS = ("transformers", "generators", "validators")
_REFERENCES = (
    *_INCLUDES,
    *_CONFIGURATIONS,
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "replacements",
    "configurations",
    "crds",
    "openapi",
    "configMapGenerator",
    "secretGenerator",
    "helmCharts",
)
_GATHERING = {"apiVersion", "kind", "metadata", "resources", "bases"}
_HARMLESS = {
    *_GATHERING,
    "namespace",
    "images",
    "labels",
    "commonLabels",
    "commonAnnotations",
    "configMapGenerator",
    "secretGenerator",
    "generatorOptions",
    "generators",
}
_PATH_KEYS = ("path", "paths", "files", "envs", "env", "valuesFile", "additionalValuesFiles")
URL = re.compile(r"\w+://|git@|(github|gitlab)\.com/")


@dataclass(eq=False)
class Kustomization:
    path: Path
    # None where it cannot be parsed.
    body: Json | None
    children: list["Kustomization"] = field(default_factory=list)
    resources: list[Path] = field(default_factory=list)
    # All that it names, as it names them.
    references: list[Path] = field(default_factory=list)
    remote: list[str] = field(default_factory=list)
    # It has no file, and stands for a directory of plain manifests.
    is_generated: bool = False

    @property
    def directory(self) -> Path:
        return self.path.parent

    def text(self, key: str) -> str:
        return str((self.body or {}).get(key) or "")

    @cached_property
    def closure(self) -> list["Kustomization"]:
        found = [self]
        for one in found:
            found += [child for child in dict.fromkeys(one.children) if child not in found]
        return found

    @cached_property
    def files(self) -> set[Path]:
        return {real(path) for one in self.closure for path in (one.path, *one.references) if path.is_file()}

    def derives_from(self, other: "Kustomization") -> bool:
        """Whether it makes a variant of another overlay, which is then most likely deployed itself too."""
        bases = [one for one in other.children if one.text("kind") != "Component"]
        if other.directory.is_relative_to(self.directory) or all(
            one.directory.is_relative_to(other.directory) for one in bases
        ):
            return False
        moves = len({self.text("namespace"), other.text("namespace")} - {""}) > 1
        is_peer = self.directory.parent == other.directory.parent and not _GATHERING.issuperset(self.body or ())
        return moves or is_peer or bool(self.text("namePrefix") or self.text("nameSuffix"))

    @property
    def only_lists(self) -> bool:
        """Whether its manifests reach the cluster with the values that they have in their files."""
        return all(
            one.body is not None and _HARMLESS.issuperset(key for key, value in one.body.items() if value)
            for one in self.closure
        )


class Declared(NamedTuple):
    manifest: Manifest
    # From the overlay down to the kustomization that lists it.
    chain: tuple[Kustomization, ...]

    def name_within(self, home: Kustomization | None) -> str:
        """As the patches of that kustomization see it, or as it is built."""
        name = Identity.of(self.manifest.body).name
        for one in reversed(self.chain[self.chain.index(home) + 1 if home else 0 :]):
            name = one.text("namePrefix") + name + one.text("nameSuffix")
        return name

    @property
    def namespace(self) -> str:
        return next(filter(None, (one.text("namespace") for one in self.chain)), namespace_of(self.manifest.body))


class Tree:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._loaded: dict[Path, Kustomization] = {}
        found = (
            [one for path in files.paths if path.name in FILE_NAMES and (one := self.at(path.parent))]
            if files.root.is_dir()
            else []
        )
        included = {child for one in found for child in one.children}
        included -= {child for one in found for child in one.children if one.derives_from(child)}
        self.roots = [one for one in found if one not in included and one.text("kind") != "Component"]
        self.files = {path for one in found for path in one.files}

    def at(self, directory: Path) -> Kustomization | None:
        if (directory := real(directory)) in self._loaded:
            return self._loaded[directory]
        if not (path := next((directory / name for name in FILE_NAMES if (directory / name).is_file()), None)):
            return None
        source = self._files.read(path)
        body = next((one for one in source.documents if isinstance(one, dict)), {}) if source else None
        self._loaded[directory] = own = Kustomization(path, body)
        if body is None:
            # What a broken overlay includes must not pass for an overlay of its own.
            for word in re.findall(r"-\s+[\"']?([\w./-]+)", path.read_text(errors="replace")):
                self._refer(own, "resources", word)
        for key in _REFERENCES if body else ():
            for name in _names((body or {}).get(key)):
                self._refer(own, key, name)
        return own

    def generated(self, directory: Path, paths: list[Path]) -> Kustomization:
        body = {"resources": [path.relative_to(directory).as_posix() for path in paths]}
        return Kustomization(directory / FILE_NAMES[0], body, resources=paths, references=paths, is_generated=True)

    def applied(self, root: Kustomization, fields: Json) -> Kustomization:
        """With what a deployer adds."""
        own = replace(
            root,
            body=None if root.body is None else with_fields(root.body, fields),
            children=[*root.children],
            resources=[*root.resources],
            references=[*root.references],
            remote=[*root.remote],
        )
        for name in _names(fields.get("components")):
            self._refer(own, "components", name)
        return own

    def _refer(self, own: Kustomization, key: str, name: str) -> None:
        if "\n" in name or len(name) > 1024:
            return
        # A generator may give a file a key: KEY=PATH.
        path = own.directory / (name.rpartition("=")[2] if key.endswith("Generator") else name)
        if URL.match(name) or not path.exists():
            # What comes from elsewhere as a resource cannot change the other objects, so a build can do without it.
            is_needed = key not in ("resources", "bases") if URL.match(name) else key in _INCLUDES
            own.remote += [name] if is_needed else []
            return
        own.references.append(path)
        if path.is_dir():
            own.children += filter(None, [self.at(path)])
        elif key in _INCLUDES:
            own.resources.append(path)
        elif key in _CONFIGURATIONS and (source := self._files.read(path)):
            for inner in _names(source.documents):
                self._refer(own, "patches", inner)

    def declared(self, own: Kustomization, above: tuple[Kustomization, ...] = ()) -> Iterator[Declared]:
        for source in filter(None, map(self._files.read, own.resources)):
            yield from (Declared(one, (*above, own)) for one in source.objects())
        for child in own.children:
            if child not in (*above, own):
                yield from self.declared(child, (*above, own))


def _names(value: object) -> Iterator[str]:
    for path, one in walk(value):
        keys = [step for step in path if isinstance(step, str)]
        if (
            isinstance(one, str)
            and one
            and (
                (len(path) <= 1 and not keys)
                or (keys and keys[-1] in _PATH_KEYS and not {"patch", "valuesInline"} & {*keys})
            )
        ):
            yield one
