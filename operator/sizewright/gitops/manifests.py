"""Reads the user's files, and finds the objects in them."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from sizewright.api.objects import Json, api_group
from sizewright.base.documents import MAX_FILE_BYTES, file_error, parse_documents
from sizewright.base.errors import InputError
from sizewright.base.paths import Steps
from sizewright.gitops.places import UneditableError, opened, value_at

if TYPE_CHECKING:
    from sizewright.gitops.scope import Scope

_SUFFIXES = (".yaml", ".yml", ".json", ".gotmpl")
_ACTION = re.compile(r"(?m)^([ \t]*(?:\{\{(?:(?!\}\})[\s\S])*\}\}[ \t]*)+)(?=\r?$)|\{\{[\s\S]*?\}\}")
_MASK = re.compile(r"#?sizewright-action-(\d+)-")
_HEAD_LINE = re.compile(r"\s*(---\s*)?(#.*)?")
_HANDS_OFF = re.compile(r"(not|n't) (\w+ )?(edit|modif)")
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True, eq=False)
class ManifestFile:
    path: Path
    content: bytes
    # With its byte-order mark, and with bytes that are not UTF-8 kept as surrogates.
    text: str
    encoding: str
    documents: list[Any]
    # Of a template: its actions, for which the text has masks, so that it reads as YAML.
    actions: tuple[str, ...] = ()
    scope: "Scope | None" = None

    def objects(self) -> Iterator["Manifest"]:
        return (Manifest(self, path, body) for path, body in _objects(self.documents, ()))

    @cached_property
    def why_frozen(self) -> str | None:
        """An edit would be lost, or would make the file unreadable."""
        head = " ".join(takewhile(_HEAD_LINE.fullmatch, self.text.lstrip("\ufeff").splitlines())).lower()
        if "generated" in head and _HANDS_OFF.search(head):
            return "says that it is generated and must not be edited"
        if any(value_at(one, ("sops", "mac")) for one in self.documents):
            return "is encrypted with SOPS, whose checksum an edit would break"
        return self.scope.why_frozen(self.path, self.text) if self.scope else None

    def encode(self, text: str) -> bytes:
        if self.actions and len(_MASK.findall(text)) != len(self.actions):
            raise UneditableError(f"{shown(self.path)} has that value from a template; set it where it comes from")
        text = _MASK.sub(lambda found: self.actions[int(found[1])], text) if self.actions else text
        return text.encode(self.encoding, "surrogateescape")


@dataclass(frozen=True)
class Manifest:
    source: ManifestFile
    # From the list of documents.
    path: Steps
    body: Json


class Identity(NamedTuple):
    group: str
    kind: str
    name: str

    @classmethod
    def of(cls, body: Json) -> Self:
        return cls(
            api_group(str(body.get("apiVersion"))), str(body.get("kind")), str(value_at(body, ("metadata", "name")))
        )

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def namespace_of(body: Json) -> str:
    return str(value_at(body, ("metadata", "namespace")) or "")


def decoded(content: bytes) -> tuple[str, str]:
    """The text, and its encoding."""
    encoding = _UTF_16.get(content[:2], "utf-8")
    return content.decode(encoding, "surrogateescape"), encoding


def parse(text: str, path: object) -> list[Any]:
    return list(opened(parse_documents(text.removeprefix("\ufeff").encode(errors="replace").decode(), path)))


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def shown(path: Path) -> Path:
    """Relative to the working directory, where it lies under that."""
    return path.relative_to(here) if path.is_relative_to(here := Path.cwd()) else path


def git_top(path: Path) -> Path | None:
    return next((one for one in (path, *path.parents) if (one / ".git").exists()), None)


class Files:
    """Each file is read once, under its real path."""

    def __init__(self, root: Path, scope: "Scope") -> None:
        self.root, self.scope = real(root), scope
        self.unread: list[str] = []
        self._sources: dict[Path, ManifestFile | None] = {}

    @cached_property
    def paths(self) -> list[Path]:
        """Of a chart, only the files at its top: the rest are templates and other charts."""
        if not self.root.is_dir():
            return [self.root]
        found = []
        for directory, below, names in os.walk(self.root):
            skipped = ("templates", "charts", "crds") if "Chart.yaml" in names else ()
            below[:] = sorted(name for name in below if not name.startswith(".") and name not in skipped)
            found += [
                Path(directory, name)
                for name in sorted(names)
                if name.lower().endswith(_SUFFIXES) or name == "Kustomization"
            ]
        return [path for path in found if path.is_file() and not self.scope.ignores(path)]

    @cached_property
    def chart_directories(self) -> set[Path]:
        return {real(path.parent) for path in self.paths if path.name == "Chart.yaml"}

    @cached_property
    def real_paths(self) -> set[Path]:
        return set(map(real, self.paths))

    def sources(self) -> list[ManifestFile]:
        return list(dict.fromkeys(filter(None, (self.read(one) for one in self.paths if one.suffix != ".gotmpl"))))

    def read(self, path: Path) -> ManifestFile | None:
        if (path := real(path)) not in self._sources:
            try:
                self._sources[path] = _read(path, self.scope)
            except InputError as error:
                self._sources[path] = None
                self.unread.append(f"Not parsed: {error}")
        return self._sources[path]

    def in_repository(self, relative: str) -> Path | None:
        """Flux and Argo CD name paths from the top of the repository, which may lie above the root."""
        paths = (top / relative.lstrip("/") for top in self.tops)
        return next((real(path) for path in paths if path.exists()), None)

    @cached_property
    def tops(self) -> list[Path]:
        """The directories that may be that top, the likeliest first."""
        found = [one for one in (self.root, *self.root.parents) if one.is_relative_to(self.top or one) and one.is_dir()]
        return found[::-1] if self.top else found

    @cached_property
    def top(self) -> Path | None:
        """That of the Git repository."""
        return git_top(self.root)


def _read(path: Path, scope: "Scope") -> ManifestFile:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise file_error(shown(path), f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        content = path.read_bytes()
        text, encoding = decoded(content)
    except (OSError, UnicodeError) as error:
        raise file_error(shown(path), f"cannot be read: {error}") from None
    actions: list[str] = []

    def masked(found: re.Match[str]) -> str:
        actions.append(found[0])
        return f"{'#' * bool(found[1])}sizewright-action-{len(actions) - 1}-"

    text = _ACTION.sub(masked, text) if path.suffix == ".gotmpl" else text
    try:
        return ManifestFile(path, content, text, encoding, parse(text, shown(path)), tuple(actions), scope)
    except InputError:
        if "{{" in text:
            raise file_error(shown(path), "looks like a Helm template, and lies in no chart") from None
        raise


def _objects(items: list[Any], path: Steps) -> Iterator[tuple[Steps, Json]]:
    for index, item in enumerate(items):
        if isinstance(item, list) and not path:
            yield from _objects(item, (index,))
        elif isinstance(item, dict):
            if str(item.get("kind")).endswith("List") and isinstance(item.get("items"), list) and len(path) < 8:
                yield from _objects(item["items"], (*path, index, "items"))
            elif "kind" in item and isinstance(item.get("metadata"), dict):
                yield (*path, index), item
