"""Flux's ArtifactGenerators, which copy parts of a repository to other paths before they are built."""

import re
from pathlib import PurePosixPath

from sizewright.api.objects import Json
from sizewright.gitops.places import value_at

_DIRECTORY = re.compile(r"@[^/]+/?([^*]*)(?:\*\*)?")


def path_in_repository(generator: Json, artifact: str, path: str) -> str | None:
    """Where a path of one of its artifacts is copied from. A later copy overwrites an earlier one."""
    inside, listed = PurePosixPath(path.lstrip("/")), value_at(generator, ("spec", "artifacts"))
    own = (value_at(one, ("copy",)) for one in listed or () if value_at(one, ("name",)) == artifact)
    for copy in reversed(next(own, None) or []):
        source, target = (_DIRECTORY.fullmatch(str(value_at(copy, (side,)))) for side in ("from", "to"))
        if source and target and inside.is_relative_to(target[1]):
            return str(source[1] / inside.relative_to(target[1]))
    return None
