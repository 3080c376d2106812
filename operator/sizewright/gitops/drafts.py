"""Turns the edits of several workloads into the new contents of files."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from sizewright.gitops.component_files import is_marked
from sizewright.gitops.manifests import Files, ManifestFile, shown
from sizewright.gitops.places import Settings, UneditableError, anchored, dumped, inserted, spelled
from sizewright.gitops.yaml_editor import Editor

# By the real path of a file.
Edits = dict[Path, Settings]
# By the number of a workload.
Refusals = dict[int, str]


class Drafts:
    def __init__(self, files: Files) -> None:
        self.files, self.editor = files, cache(Editor)

    def contents(self, edits: Mapping[int, Edits]) -> tuple[dict[Path, bytes], Refusals]:
        """The contents hold only if nothing is refused, since workloads may share values."""
        by_file: dict[Path, dict[int, Settings]] = {}
        for key, own in edits.items():
            for path, settings in own.items():
                by_file.setdefault(path, {})[key] = settings
        contents: dict[Path, bytes] = {}
        refused: Refusals = {}
        for path, parts in by_file.items():
            merged = {place: value for part in parts.values() for place, value in part.items()}
            disputed = {
                place: f"{shown(path)}: {spelled(place)} also serves a workload with other advice"
                for part in parts.values()
                for place, value in part.items()
                if value != merged[place]
            }
            try:
                contents[path], disputed = (b"", disputed) if disputed else self._content(path, merged)
                refused |= {key: disputed[place] for key, part in parts.items() for place in part if place in disputed}
            except UneditableError as error:
                refused |= self._blame(path, parts) or dict.fromkeys(parts, str(error))
        return contents, refused

    def _blame(self, path: Path, parts: Mapping[int, Settings]) -> Refusals:
        refused = {}
        for key, settings in parts.items():
            try:
                self._content(path, settings)
            except UneditableError as error:
                refused[key] = str(error)
        return refused

    def _content(self, path: Path, settings: Settings) -> tuple[bytes, dict[Any, str]]:
        if not path.exists():
            return new_text(settings).encode(), {}
        source = self.files.read(path)
        if source is None or is_marked(source.content):
            raise UneditableError(f"{shown(path)} {'was written by --to' if source else 'cannot be parsed'}")
        if source.why_frozen:
            raise UneditableError(f"{shown(path)} {source.why_frozen}")
        if all(one is None for one in source.documents):
            return _filled(source, settings), {}
        places = anchored(source.documents, settings)
        writes = dict(places.values())
        if shared := self.editor(source).shared(writes):
            return b"", {place: shared[at] for place, (at, _) in places.items() if at in shared}
        return source.encode(self.editor(source).edited(writes)), {}


def new_text(settings: Settings) -> str:
    document = None
    for path, value in settings.items():
        document = inserted(document, path[1:], value)
    return dumped([document])


def _filled(source: ManifestFile, settings: Settings) -> bytes:
    """For a file that holds only comments."""
    newline = found[0] if (found := re.search(r"\r?\n", source.text)) else "\n"
    gap = newline if source.text.lstrip("\ufeff") and not source.text.endswith("\n") else ""
    return source.encode(source.text + gap + new_text(settings).replace("\n", newline))
