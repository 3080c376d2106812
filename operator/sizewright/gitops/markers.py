"""Comments that name the `resources` block of a container, where nothing else could find it."""

import re
from functools import cache
from typing import NamedTuple

from sizewright.api.objects import TargetRef
from sizewright.base.paths import Steps
from sizewright.gitops.drafts import Drafts
from sizewright.gitops.manifests import Manifest, ManifestFile, shown
from sizewright.gitops.places import UneditableError, value_at

_COMMENT = re.compile(r"#[ \t]*sizewright:[ \t]*(\S+)")


class Marker(NamedTuple):
    # The document, or the object, that holds the block.
    manifest: Manifest
    block: Steps
    # The other containers that comments name for the same block.
    sharers: list[str]


def comment(ref: TargetRef, container: str) -> str:
    return f"# sizewright: {ref.namespace}/{ref.kind}/{ref.name}/{container}"


class Markers:
    def __init__(self, drafts: Drafts, sources: list[ManifestFile]) -> None:
        self._drafts, self._blocks = drafts, cache(self._named_blocks)
        self._found: dict[str, list[tuple[ManifestFile, int]]] = {}
        for source in dict.fromkeys(sources):
            for match in _COMMENT.finditer(source.text):
                self._found.setdefault(match[1].lower(), []).append((source, match.start()))

    def has(self, ref: TargetRef, container: str) -> bool:
        return key_of(ref, container) in self._found

    def find(self, ref: TargetRef, container: str) -> Marker:
        own = key_of(ref, container)
        (source, at), *others = self._found[own]
        if others:
            raise UneditableError(
                f"`{comment(ref, container)}` stands in both {shown(source.path)} and {shown(others[0][0].path)}"
            )
        blocks = self._blocks(source)
        if (path := blocks[at]) is None:
            raise UneditableError(
                f"`{comment(ref, container)}` in {shown(source.path)} does not stand right above a resources block. "
                "Only such a block can be edited, so set any other field by hand"
            )
        holder = next((one for one in source.objects() if path[: len(one.path)] == one.path), None)
        holder = holder or Manifest(source, path[:1], value_at(source.documents, path[:1]))
        sharers = [one[1] for one in _COMMENT.finditer(source.text) if blocks[one.start()] == path]
        return Marker(holder, path[len(holder.path) :], [one for one in sharers if one.lower() != own])

    def _named_blocks(self, source: ManifestFile) -> dict[int, Steps | None]:
        """By the offset of each comment."""
        keys = sorted(self._drafts.editor(source).keys(), key=lambda one: one[0])
        blocks = [one for one in keys if str(one[1][-1]).lower().endswith("resources")]
        return {
            at: next((path for offset, path in blocks if _names(source.text, at, offset)), None)
            for at in (one.start() for one in _COMMENT.finditer(source.text))
        }


def _names(text: str, at: int, key: int) -> bool:
    """Whether the comment stands beside that key, or right above it."""
    return not re.search(r"[\r\n]", text[key:at]) if key < at else _only_comments(text[at:key])


def _only_comments(text: str) -> bool:
    return all(not line.strip(" \t-") or line.lstrip().startswith("#") for line in text.splitlines())


def key_of(ref: TargetRef, container: str) -> str:
    return comment(ref, container).rpartition(" ")[2].lower()
