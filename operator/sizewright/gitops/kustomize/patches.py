"""A new patch for one object of an overlay."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sizewright.api.objects import Json, short_hash
from sizewright.base.paths import Named, Steps, escape_pattern
from sizewright.gitops.drafts import Edits, new_text
from sizewright.gitops.kustomize.tree import Kustomization
from sizewright.gitops.manifests import Identity, real
from sizewright.gitops.places import Embedded, Settings, UneditableError, Written, anchored, spelled, value_at, walk


class Patch(NamedTuple):
    body: Json
    # The object's name where the patch is applied, and its namespace if that name is not enough.
    name: str
    namespace: str | None
    # Their paths begin within the object.
    settings: Settings
    # A merge also tidies the object: it drops one of two variables with the same name, for example.
    must_not_merge: bool

    def target(self) -> Json:
        namespace = {"namespace": self.namespace} if self.namespace else {}
        return {"kind": self.body["kind"], "name": escape_pattern(self.name), **namespace}

    def contents(self) -> Settings:
        body, settings = self.body, self.settings
        for path, value in settings.items():
            if value is Written.NULL or any(isinstance(value_at(body, path[:n]), Embedded) for n in range(len(path))):
                raise UneditableError(
                    f"a patch cannot set {spelled(path)} of {Identity.of(body)}, and its own file is shared"
                )
        if self.must_not_merge or not _merges(body, settings):
            return {(0, Named(repr(one))): one for one in _operations(body, settings)}
        head: Settings = {("apiVersion",): body["apiVersion"], ("kind",): body["kind"], ("metadata", "name"): self.name}
        return {(0, *path): value for path, value in (head | settings).items()}


def new_patch(home: Kustomization, patch: Patch) -> Edits:
    file = _free_name(home.directory, Identity.of(patch.body), patch.namespace)
    entry = {"path": file.name, "target": patch.target()}
    return {file: patch.contents(), real(home.path): {(0, "patches", Named(file.name)): entry}}


def inline_patch(file: Path, place: Steps, patch: Patch) -> Edits:
    """For a deployer, which cannot refer to a file."""
    entry = {"target": patch.target(), "patch": new_text(patch.contents())}
    return {file: {(*place, "patches", Named(short_hash(repr(entry)))): entry}}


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
