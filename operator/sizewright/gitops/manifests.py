"""Finds objects in the user's files."""

import codecs
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sizewright.api.objects import Json, api_group
from sizewright.base.documents import MAX_FILE_BYTES, file_error, parse_documents
from sizewright.base.errors import InputError
from sizewright.base.paths import Steps
from sizewright.gitops.component_files import is_marked

_SUFFIXES = (".yaml", ".yml", ".json")
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class UneditableError(Exception):
    """Why a workload's manifests stay as they are."""


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    content: bytes
    # With its byte-order mark, and with bytes that are not UTF-8 kept as surrogates.
    text: str
    encoding: str
    documents: list[Any]

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, "surrogateescape")


@dataclass(frozen=True)
class Manifest:
    source: Source
    # From the list of documents.
    path: Steps
    body: Json


def parse(text: str, path: Path) -> list[Any]:
    return parse_documents(text.removeprefix("\ufeff").encode(errors="replace").decode(), path)


class Manifests:
    def __init__(self, root: Path) -> None:
        self.unread: list[str] = []
        self._root = root
        self._by_name: dict[tuple[str, str, str], list[Manifest]] = {}
        # What a kustomization gives to the manifests beside it.
        self._namespaces: dict[Path, str] = {}
        for path in _files(root):
            try:
                if source := _read(path):
                    self._add(source)
            except InputError as error:
                self.unread.append(f"Not parsed: {error}")

    def _add(self, source: Source) -> None:
        for path, body in _objects(source.documents, ()):
            metadata = body.get("metadata")
            if source.path.stem == "kustomization":
                if body.get("namespace"):
                    self._namespaces[source.path.parent] = str(body["namespace"])
            elif isinstance(metadata, dict):
                key = (api_group(str(body.get("apiVersion"))), str(body.get("kind")), str(metadata.get("name")))
                self._by_name.setdefault(key, []).append(Manifest(source, path, body))

    def find(self, group: str, kind: str, namespace: str, name: str, *, has_namesake: bool) -> Manifest:
        candidates = self._by_name.get((group, kind, name), [])
        found = [one for one in candidates if self._namespace(one) == namespace]
        if not found:
            found = [one for one in candidates if not self._namespace(one)]
            if found and has_namesake:
                raise UneditableError(
                    f"{kind} {name} in {found[0].source.path} has no namespace, and several have one of that name; "
                    "choose with --namespace"
                )
        if not found:
            elsewhere = f" for namespace {namespace}" if candidates else ""
            raise UneditableError(f"{kind} {name} was not found{elsewhere} in {self._root}")
        if len(found) > 1:
            places = ", ".join(str(one.source.path) for one in found)
            raise UneditableError(f"{kind} {name} occurs more than once ({places}); give --edit a narrower path")
        return found[0]

    def _namespace(self, manifest: Manifest) -> str:
        return self._namespaces.get(manifest.source.path.parent) or str(
            manifest.body["metadata"].get("namespace") or ""
        )


def _files(root: Path) -> list[Path]:
    if not root.is_dir():
        return [root]
    found: dict[str, Path] = {}
    for directory, children, names in os.walk(root):
        children[:] = sorted(name for name in children if not name.startswith("."))
        for path in (Path(directory, name) for name in sorted(names)):
            if path.suffix.lower() in _SUFFIXES and path.is_file():
                found.setdefault(os.path.realpath(path), path)
    return list(found.values())


def _read(path: Path) -> Source | None:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise file_error(path, f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        content = path.read_bytes()
        encoding = _UTF_16.get(content[:2], "utf-8")
        text = content.decode(encoding, "surrogateescape")
    except (OSError, UnicodeError) as error:
        raise file_error(path, f"cannot be read: {error}") from None
    if is_marked(content):
        return None
    try:
        return Source(path, content, text, encoding, parse(text, path))
    except InputError:
        if "{{" in text:
            raise file_error(path, "looks like a Helm template; set the values in the chart's values file") from None
        raise


def _objects(items: list[Any], path: Steps) -> Iterator[tuple[Steps, Json]]:
    for index, item in enumerate(items):
        if isinstance(item, list) and not path:
            yield from _objects(item, (index,))
        elif isinstance(item, dict):
            if str(item.get("kind")).endswith("List") and isinstance(item.get("items"), list) and len(path) < 8:
                yield from _objects(item["items"], (*path, index, "items"))
            else:
                yield (*path, index), item
