"""Values at places in parsed documents: reading them, setting them and comparing them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any

from sizewright.api.objects import Json
from sizewright.base.documents import parse_documents, to_yaml
from sizewright.base.errors import InputError
from sizewright.base.paths import Named, Steps
from sizewright.base.units import SIZED, same_quantity

# Paths begin at a list of documents or objects. None removes a value, and a last step by name appends an item.
Settings = dict[Steps, Any]
_BY_NAME = ("containers", "initContainers")


class UneditableError(Exception):
    """Why a workload's files stay as they are."""


class Written(Enum):
    # A null that stays in the file, as Helm needs to drop a chart's default.
    NULL = None


class Embedded(list[Any]):
    """The documents within a string, such as an inline patch."""


def opened(value: Any, path: Steps = ()) -> Any:
    """A copy without shared parts, in which strings that hold YAML are parsed."""
    if isinstance(value, dict):
        return {key: opened(child, (*path[-1:], key)) for key, child in value.items()}
    if isinstance(value, list):
        return type(value)(opened(child, (*path[-1:], 0)) for child in value)
    if (
        isinstance(value, str)
        and ":" in value
        and path in ((0, "patch"), ("helm", "values"), ("patchesStrategicMerge", 0))
    ):
        with suppress(InputError):
            documents = parse_documents(value, "")
            if documents and all(isinstance(one, dict | list) for one in documents):
                return Embedded(map(opened, documents))
    return value


def closed(value: Any) -> Any:
    if isinstance(value, Embedded):
        return dumped(value)
    if isinstance(value, dict):
        return {key: closed(child) for key, child in value.items()}
    return [closed(child) for child in value] if isinstance(value, list) else None if value is Written.NULL else value


def dumped(documents: list[Any]) -> str:
    return "---\n".join(to_yaml(closed(one), sort_keys=False) for one in documents if one is not None)


def children(value: Any, key: object = None) -> Iterator[tuple[Any, Any]]:
    """Containers go by name, since a patch may change their order."""
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        for index, item in enumerate(value):
            is_named = key in _BY_NAME and isinstance(item, dict) and "name" in item
            yield Named(str(item["name"])) if is_named else index, item


def walk(value: Any, path: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    yield path, value
    for step, child in children(value, path[-1] if path else None):
        yield from walk(child, (*path, step))


def follow(at: Any, path: Steps) -> tuple[Steps, Any]:
    """The steps that can be taken, with indexes for names, and the value there. They end at the first absent key."""
    reached: Steps = ()
    for number, step in enumerate(path):
        if at is None and not any(isinstance(one, int | Named) for one in path[number:]):
            return reached, None
        if isinstance(step, Named) and isinstance(at, list):
            names = [str(item.get("name")) if isinstance(item, dict) else None for item in at]
            if names.count(step.name) != 1:
                raise UneditableError(f"{spelled(path)}: container {step.name} is absent, or there twice")
            step = names.index(step.name)
        elif not (
            isinstance(at, dict)
            if isinstance(step, str)
            else isinstance(at, list) and isinstance(step, int) and step < len(at)
        ):
            raise UneditableError(f"{spelled(path)} has no place in its manifest")
        at = at.get(step) if isinstance(step, str) else at[step]
        reached = (*reached, step)
    return reached, at


def value_at(root: Any, path: Steps) -> Any:
    try:
        return follow(root, path)[1]
    except UneditableError:
        return None


def anchored(documents: list[Any], settings: Settings) -> dict[Steps, tuple[Steps, Any]]:
    """For each setting, the scalar, null, absent key or new index where it is written, and all that goes there."""
    found: dict[Steps, tuple[Steps, Any]] = {}
    grown: dict[Steps, Any] = {}
    for path, value in settings.items():
        is_item = isinstance(path[-1], Named)
        reached, present = follow(documents, path[:-1] if is_item else path)
        if is_item and present:
            items = grown.setdefault(reached, [])
            found[path] = (*reached, len(present) + len(items)), value
            items.append(value)
        elif value is None:
            found |= {path: (reached, None)} if present is not None else {}
        elif rest := path[len(reached) :]:
            grown[reached] = inserted(grown.get(reached), rest, value)
            found[path] = reached, grown[reached]
        else:
            found[path] = reached, value
    return _without_emptied(documents, found)


def inserted(at: Any, path: Steps, value: Any) -> Any:
    """Adds to a part that is being built, in place."""
    if not path:
        return value
    step, rest = path[0], path[1:]
    if not isinstance(step, Named):
        at = {} if at is None else at
        at[step] = inserted(at.get(step), rest, value)
        return at
    at = [] if at is None else at
    if not rest or all(item["name"] != step.name for item in at):
        at.append({"name": step.name} if rest else value)
    if rest:
        inserted(next(item for item in at if item["name"] == step.name), rest, value)
    return at


def _without_emptied(documents: list[Any], found: dict[Steps, tuple[Steps, Any]]) -> dict[Steps, tuple[Steps, Any]]:
    """A mapping that loses all its keys goes too. The one above it stays as `{}`, since a comment may name it."""
    for replacement in (None, Json()):
        for parent in {at[:-1] for at, value in found.values() if value is None}:
            own = {path: write for path, write in found.items() if write[0][: len(parent)] == parent}
            removed = {at for at, value in own.values() if value is None and len(at) == len(parent) + 1}
            if (
                len(parent) > 1
                and all(at in removed for at, _ in own.values())
                and len(removed) == len(value_at(documents, parent))
            ):
                # An operation of a JSON patch needs its value.
                found |= dict.fromkeys(own, (parent, Json() if parent[-1] == "value" else replacement))
    return found


def applied(documents: list[Any], writes: Settings) -> list[Any]:
    """A copy with writes that are anchored already."""
    touched = {path[0] for path in writes}
    result = [opened(one) if index in touched else one for index, one in enumerate(documents)]
    # Removals come last, and from the end, so that no index moves before it is used.
    removals = sorted((path for path, value in writes.items() if value is None), key=_position, reverse=True)
    for path in (*(path for path, value in writes.items() if value is not None), *removals):
        at, context = value_at(result, path[:-1]), tuple(0 if isinstance(step, int) else step for step in path[-2:])
        if writes[path] is None:
            del at[path[-1]]
        elif isinstance(at, list) and path[-1] == len(at):
            at.append(opened(closed(writes[path]), context))
        else:
            at[path[-1]] = opened(closed(writes[path]), context)
    return result


def _position(path: Steps) -> list[str]:
    return [f"{step:>9}" for step in path]


def with_settings(documents: list[Any], settings: Settings) -> list[Any]:
    return applied(documents, dict(anchored(documents, settings).values()))


def differences(one: Any, other: Any, path: Steps = ()) -> Iterator[Steps]:
    """As the API server sees them: empty is absent, quantities go by value, and a null quantity is zero."""
    if one == other:
        return
    if isinstance(one or {}, dict) and isinstance(other or {}, dict) and {type(one), type(other)} <= {dict, type(None)}:
        one, other = one or {}, other or {}
        for key in dict.fromkeys((*one, *other)):
            if path[-1:] in (("requests",), ("limits",)) and (key in one) != (key in other):
                yield *path, key
            else:
                yield from differences(one.get(key), other.get(key), (*path, key))
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for (step, first), (same, second) in zip(
            *(children(side, path[-1] if path else None) for side in (one, other)), strict=True
        ):
            yield from differences(first, second, (*path, step)) if step == same else [(*path, step)]
    elif not (path and path[-1] in (*SIZED, "averageValue") and same_quantity(one, other)):
        yield path


def beside(place: Steps, known: Mapping[Steps, Steps]) -> tuple[Steps, Steps] | None:
    """Where a value would be written next to one whose source is known: that one's place, and the new source."""
    best = None
    for other, source in known.items():
        shared = next((n for n, pair in enumerate(zip(place, other, strict=False)) if pair[0] != pair[1]), len(place))
        tail, own = other[shared:], place[shared:]
        is_plain = all(isinstance(step, str) for step in (*tail, *own))
        if (
            shared
            and tail
            and own
            and is_plain
            and source[-len(tail) :] == tail
            and (best is None or len(tail) < best[0])
        ):
            best = len(tail), other, (*source[: -len(tail)], *own)
    return best[1:] if best else None


def spelled(path: Steps) -> str:
    """Without the index of the document."""
    steps = path[1:] if path and isinstance(path[0], int) else path
    return "".join(f"[{step.name}]" if isinstance(step, Named) else f".{step}" for step in steps).lstrip(".")
