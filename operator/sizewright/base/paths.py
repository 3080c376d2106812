"""Places in a Kubernetes object, and strategic-merge patches as the values at such places."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple


class Named(NamedTuple):
    """A step of a path: the list item with this name."""

    name: str


Steps = tuple[str | int | Named, ...]


def leaves(value: Any, path: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """The values that a strategic-merge patch sets."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves(child, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves({key: item[key] for key in item if key != "name"}, (*path, Named(str(item["name"]))))
    else:
        yield path, value


def patch_of(values: dict[Steps, Any]) -> dict[str, Any]:
    """The inverse of `leaves`."""
    patch: dict[str, Any] = {}
    for path, value in values.items():
        at: Any = patch
        for step, following in pairwise(path):
            if isinstance(step, Named):
                if all(item["name"] != step.name for item in at):
                    at.append({"name": step.name})
                at = next(item for item in at if item["name"] == step.name)
            else:
                at = at.setdefault(step, [] if isinstance(following, Named) else {})
        at[path[-1]] = value
    return patch


def escape_pattern(text: str) -> str:
    """For the regular expressions of Go, with which Kustomize and Prometheus select by name."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
