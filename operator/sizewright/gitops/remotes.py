"""Whether what Flux or Argo CD reads is this repository, at a revision that follows its commits."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sizewright.gitops.places import UneditableError
from sizewright.gitops.repo_file import FILE_NAME

_URL = re.compile(r"(?:[a-z+]+://(?:[^/@]*@)?[^/]+/|[^/:]+:(?!//))/?(.+?)(?:\.git)?/*")
_PINNED = re.compile(r"refs/tags/.*|[0-9a-f]{7,40}|[v<>=~^ ]*\d+\.[\dx*]+\.[\dx*].*|[v<>=~^ ]+\d+(\.[\dx*]+)?")


class AbsentError(UneditableError):
    """No site makes the object."""


class ElsewhereError(AbsentError):
    """Nothing suggests that it comes from this repository."""


class GitSource(NamedTuple):
    url: str = ""
    revision: str = ""
    is_pinned: bool = False


def _name(url: str) -> str | None:
    """Without the host, which has other names over SSH."""
    found = None if "${" in url or url.startswith("file:") else _URL.fullmatch(url.strip())
    return found[1].lower() if found else None


class Remotes:
    def __init__(self, top: Path | None, stated: Iterable[str]) -> None:
        self._top = top
        urls = (line.split()[1] for line in self._git("remote", "-v") if len(line.split()) > 1)
        self._names = set(filter(None, map(_name, (*stated, *urls))))

    def _git(self, *args: str) -> list[str]:
        with suppress(OSError):
            if self._top:
                done = subprocess.run(["git", "-C", self._top, *args], capture_output=True, check=False)
                return done.stdout.decode(errors="replace").splitlines()
        return []

    def assume(self, urls: Iterable[str]) -> None:
        """A copy without a remote is taken for the repository that most of the paths in it are said to be of."""
        counts = Counter(filter(None, map(_name, urls)))
        self._names = self._names or {name for name, count in counts.items() if count == max(counts.values())}

    @cached_property
    def _refs(self) -> list[str]:
        return self._git("for-each-ref", "--format=%(refname)")

    def objection(self, source: GitSource, reader: object) -> UneditableError | None:
        if self._names and (name := _name(source.url)) and name not in self._names:
            url = re.sub(r"//[^/@]*@", "//", source.url)
            return ElsewhereError(
                f"{reader} reads another repository, {url}; if that is this one, add it to urls in {FILE_NAME}"
            )
        is_branch = any(
            re.fullmatch(rf"refs/(heads|remotes/[^/]+)/{re.escape(source.revision)}", one) for one in self._refs
        )
        is_tag = f"refs/tags/{source.revision}" in self._refs or _PINNED.fullmatch(source.revision)
        if source.is_pinned or (is_tag and not is_branch):
            return UneditableError(f"{reader} is pinned to {source.revision}, which a new commit does not reach")
        return None
