"""A new patch for one object of an overlay."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from sizewright.api.objects import Json, short_hash
from sizewright.base.paths import Named, Steps, escape_pattern
from sizewright.gitops.drafts import Edits
from sizewright.gitops.kustomize.tree import Kustomization
from sizewright.gitops.manifests import Identity, real
from sizewright.gitops.places import Embedded, Settings, UneditableError, Written, anchored, spelled, value_at, walk


def new_patch(home: Kustomization, body: Json, name: str, namespace: str | None, settings: Settings) -> Edits:
    """`name` is the object's within `home`. The paths of the settings begin within the object."""
    for path, value in settings.items():
        if value is Written.NULL or any(isinstance(value_at(body, path[:n]), Embedded) for n in range(len(path))):
            raise UneditableError(
                f"a patch cannot set {spelled(path)} of {Identity.of(body)}, and its own file is shared"
            )
    identity = Identity.of(body)
    file = _free_name(home.directory, identity, namespace)
    if _merges(body, settings):
        head: Settings = {
            (0, "apiVersion"): body["apiVersion"],
            (0, "kind"): identity.kind,
            (0, "metadata", "name"): name,
        }
        patch: Settings = {**head, **{(0, *path): value for path, value in settings.items()}}
    else:
        patch = {(0, Named(repr(one))): one for one in _operations(body, settings)}
    target = {"kind": identity.kind, "name": escape_pattern(name), **({"namespace": namespace} if namespace else {})}
    return {file: patch, real(home.path): {(0, "patches", Named(file.name)): {"path": file.name, "target": target}}}


def _free_name(directory: Path, identity: Identity, namespace: str | None) -> Path:
    stem = "-".join(filter(None, ("sizewright", namespace, identity.kind.lower(), identity.name)))
    safe = re.sub(r"[^a-z0-9.-]", "-", stem)[:120]
    safe += f"-{short_hash(stem)}" if safe != stem else ""
    paths = (directory / f"{safe}{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
    return next(path for path in paths if not path.exists() and not path.is_symlink())


def _merges(body: Json, settings: Settings) -> bool:
    """Kustomize merges a list only in a kind that it knows, and moves the items of a patch to its front."""
    lists: dict[Steps, dict[str, None]] = {}
    for path in settings:
        if any(isinstance(step, int) for step in path) or isinstance(path[-1], Named):
            return False
        for number, step in enumerate(path):
            if isinstance(step, Named):
                lists.setdefault(path[:number], {})[step.name] = None
    return all(
        Identity.of(body).group in ("apps", "batch")
        and [one["name"] for one in value_at(body, path)[: len(names)]] == list(names)
        for path, names in lists.items()
    )


def _operations(body: Json, settings: Settings) -> Iterator[Json]:
    writes = dict(anchored([body], {(0, *path): value for path, value in settings.items()}).values())
    for (_, *steps), value in sorted(
        writes.items(), key=lambda item: (item[1] is None, item[1] is None and -_last_index(item[0]))
    ):
        path = tuple(steps)
        for number, step in enumerate(path):
            item = value_at(body, path[: number + 1])
            # An index means another item once the base changes, and then the build has to fail.
            if isinstance(step, int) and isinstance(item, dict):
                for place, mark in walk(item):
                    if place in (("name",), ("type",), ("resource", "name")):
                        yield {"op": "test", "path": _pointer((*path[: number + 1], *place)), "value": mark}
        if value is None:
            yield {"op": "remove", "path": _pointer(path)}
        else:
            is_new_item = isinstance(path[-1], int) and value_at(body, path) is None
            yield {"op": "add", "path": _pointer((*path[:-1], "-") if is_new_item else path), "value": value}


def _last_index(path: Steps) -> int:
    return path[-1] if isinstance(path[-1], int) else 0


def _pointer(path: Steps) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
