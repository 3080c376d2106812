"""The values of a chart that may set a request, a limit or a count, each with a value that shows where it arrives."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from sizewright.api.objects import Json
from sizewright.base.paths import Steps
from sizewright.base.units import CPU, SIZED, same_quantity
from sizewright.gitops.places import Settings, UneditableError, follow, inserted, opened, value_at, walk, with_settings

_BLOCK = re.compile(r"(?i)resources$")
_AMOUNT = re.compile(r"(?i)cpu|mem")
_ANNOTATIONS = re.compile(r"(?i)^(pod)?annotations$")
_PROBE = "sizewright-probe-"
_COUNT = re.compile(r"(?i)replica(s|count)$|^(count|instances)$")
_TARGET = re.compile(r"(?i)utili[sz]ation|^target|^(average)?value$|cpu|mem")
_KINDS = ("requests", "limits")
# A chart may loop over a count, so those stay small.
_FIRST_AMOUNT, _FIRST_COUNT = 71_001, 211


def amount_probes(values: Json, mentioned: Sequence[Steps]) -> list[Settings]:
    """In groups that stand or fall together."""
    blocks = [(*path, "resources") for path, value in walk(values) if isinstance(value, dict) and "image" in value]
    blocks += [
        path[:n]
        for path in (*(path for path, _ in walk(values)), *mentioned)
        for n in range(1, len(path) + 1)
        if _BLOCK.search(str(path[n - 1]))
    ]
    groups = [
        [(*block, *place) for place in product(_KINDS, SIZED)]
        for block in dict.fromkeys(blocks)
        if _is_open(values, (*block, "requests", CPU))
        and _is_open(values, (*block, "limits", CPU))
        and (not (present := value_at(values, block)) or not present.keys().isdisjoint(_KINDS))
    ]
    taken = {path for group in groups for path in group}
    groups += [
        [path]
        for path, value in _numbers(values)
        if path not in taken
        and _AMOUNT.search(".".join(map(str, path[-2:])))
        and not re.search("(?i)utili|target|percent", str(path[-1]))
    ]
    numbers = iter(range(_FIRST_AMOUNT, 2**31))
    return [
        {path: f"{next(numbers)}{'m' if CPU in str(path[-2:]).lower() else 'Mi'}" for path in group} for group in groups
    ]


def annotation_probes(values: Json, mentioned: Sequence[Steps]) -> list[Settings]:
    """Each adds an annotation of its own name."""
    paths = dict.fromkeys(path for path in (*(path for path, _ in walk(values)), *mentioned) if path)
    places = ((*path, f"{_PROBE}{number}") for number, path in enumerate(paths) if _ANNOTATIONS.search(str(path[-1])))
    return [{place: place[-1]} for place in places if _is_open(values, place)]


def count_probes(values: Json, mentioned: Sequence[Steps]) -> list[Settings]:
    """A target that is not set stays so, since it would add a metric."""
    paths = [*(path for path, _ in walk(values) if path), *mentioned]
    paths += [
        (*path, "replicas")
        for path, value in walk(values)
        if isinstance(value, dict) and isinstance(value.get("containers"), dict)
    ]
    counts = [
        path
        for path in paths
        if _COUNT.search(str(path[-1])) and _is_open(values, path) and _is_whole(value_at(values, path) or 0)
    ]
    targets = [
        path
        for path, value in _numbers(values)
        if _TARGET.search(str(path[-1])) and not any(step in _KINDS for step in path) and value
    ]
    return [
        {path: str(number) if isinstance(value_at(values, path), str) and value_at(values, path) else number}
        for number, path in enumerate(dict.fromkeys((*counts, *targets)), start=_FIRST_COUNT)
    ]


def _numbers(values: Json) -> Iterator[tuple[Steps, object]]:
    return (
        (path, value)
        for path, value in walk(values)
        if isinstance(value, str | int | float) and same_quantity(value, value)
    )


def _is_whole(value: object) -> bool:
    return str(value).isdigit()


def _is_open(values: Json, path: Steps) -> bool:
    try:
        follow(values, path)
    except UneditableError:
        return False
    return True


def overriding(values: Json, layer: Json, settings: Settings) -> Settings:
    """The settings for one layer of values. Helm replaces a list whole, so a layer that lacks it takes a copy."""
    result: Settings = {}
    lists: dict[Steps, Settings] = {}
    for path, value in settings.items():
        depth = next((n for n, step in enumerate(path) if not isinstance(step, str)), None)
        if depth is None or value_at(layer, path[:depth]) is not None:
            result[path] = value
        else:
            lists.setdefault(path[:depth], {})[0, *path] = value
    return result | {path: value_at(with_settings([values], own), (0, *path)) for path, own in lists.items()}


def layer_of(values: Json, settings: Settings) -> Json:
    layer: Json = {}
    for path, value in overriding(values, {}, settings).items():
        inserted(layer, path, opened(value))
    return layer
