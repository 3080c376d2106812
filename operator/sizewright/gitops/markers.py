"""Comments that name the `resources` block of a container, where nothing else could find it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sizewright.api.objects import TargetRef
from sizewright.base.paths import Steps
from sizewright.gitops.drafts import Drafts
from sizewright.gitops.manifests import Manifest, Source, shown
from sizewright.gitops.places import UneditableError, value_at

_COMMENT = re.compile(r"#[ \t]*sizewright:[ \t]*(\S+)")


class Marker(NamedTuple):
    # The document, or the object, that holds the block.
    manifest: Manifest
    block: Steps


def comment(ref: TargetRef, container: str) -> str:
    return f"# sizewright: {ref.namespace}/{ref.kind}/{ref.name}/{container}"


class Markers:
    def __init__(self, drafts: Drafts, sources: list[Source]) -> None:
        self._drafts = drafts
        self._found: dict[str, list[tuple[Source, int]]] = {}
        for source in dict.fromkeys(sources):
            for match in _COMMENT.finditer(source.text):
                self._found.setdefault(match[1].lower(), []).append((source, match.start()))

    def has(self, ref: TargetRef, container: str) -> bool:
        return _key(ref, container) in self._found

    def find(self, ref: TargetRef, container: str) -> Marker:
        (source, at), *others = self._found[_key(ref, container)]
        if others:
            raise UneditableError(
                f"`{comment(ref, container)}` stands in both {shown(source.path)} and {shown(others[0][0].path)}"
            )
        for offset, path in sorted(self._blocks(source), key=lambda one: one[0]):
            is_beside = offset < at and not re.search(r"[\r\n]", source.text[offset:at])
            if is_beside or (offset > at and _only_comments(source.text[at:offset])):
                holder = next((one for one in source.objects() if path[: len(one.path)] == one.path), None)
                holder = holder or Manifest(source, path[:1], value_at(source.documents, path[:1]))
                return Marker(holder, path[len(holder.path) :])
        raise UneditableError(
            f"`{comment(ref, container)}` in {shown(source.path)} does not stand right above a resources block"
        )

    def _blocks(self, source: Source) -> Iterator[tuple[int, Steps]]:
        keys = self._drafts.editor(source).keys()
        return (one for one in keys if str(one[1][-1]).lower().endswith("resources"))


def _only_comments(text: str) -> bool:
    return all(not line.strip(" \t-") or line.lstrip().startswith("#") for line in text.splitlines())


def _key(ref: TargetRef, container: str) -> str:
    return comment(ref, container).rpartition(" ")[2].lower()
