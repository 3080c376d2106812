"""The operator's defaults: plain keys, or Crane's ConfigSet, in which the more specific target wins."""

import difflib
import logging
import re
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from sizewright.api.analytics import AnalyticsType, describe_invalid
from sizewright.api.objects import CONFIG_ANNOTATION, ApiModel, Json, TargetRef
from sizewright.base.documents import file_error, parse_documents, read_text, unpack, without_nulls
from sizewright.base.errors import InputError, Reason
from sizewright.config.layers import SPEC, Config, KeySource, Layer, resolve_config
from sizewright.config.prices import PriceList, parse_prices, read_prices
from sizewright.config.signal_queries import AUTO, OFF, SignalQueries, chosen_by, family

logger = logging.getLogger(__name__)

_QUERIES, _PRICES = "signal-queries", "prices"


class _Target(ApiModel):
    namespace: str | None = None
    kind: str | None = None
    name: str | None = None

    def specificity(self, workload: TargetRef) -> tuple[int, ...] | None:
        """More fields win; among as many, a name beats a namespace, and that a kind. None if it does not match."""
        fields = ((self.name, workload.name), (self.namespace, workload.namespace), (self.kind, workload.kind))
        if any(own and own.lower() != theirs.lower() for own, theirs in fields):
            return None
        given = [int(bool(own)) for own, _ in fields]
        return sum(given), *given


class _Entry(ApiModel):
    targets: list[_Target] | None = None
    properties: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Defaults:
    entries: tuple[_Entry, ...] = ()
    unknown_keys: tuple[str, ...] = ()
    signal_queries: Mapping[str, SignalQueries] = field(default_factory=dict)
    prices: PriceList | None = None

    def matching(self, workload: TargetRef | None) -> tuple[int, ...]:
        """The entries that apply, weakest first; of equals, the later wins. For None, those that apply to all."""
        ref = workload or TargetRef(api_version="", kind="", namespace="", name="")
        ranked = []
        for index, entry in enumerate(self.entries):
            if ranks := [rank for target in entry.targets or [_Target()] if (rank := target.specificity(ref))]:
                ranked.append((max(ranks), index))
        return tuple(index for _, index in sorted(ranked))

    def unmatched(
        self, workloads: Callable[[], Sequence[TargetRef]], kinds: Collection[str], reach: str | None
    ) -> list[str]:
        """Targets that match none of the workloads within reach, which are all those of these kinds."""
        known = [kind.lower() for kind in kinds]
        targets = [
            target
            for entry in self.entries
            for target in entry.targets or ()
            # Another namespace, or a kind that was not listed and is no slip of the pen, may well have a match.
            if reach in (None, (target.namespace or "").lower())
            and (not target.kind or difflib.get_close_matches(target.kind.lower(), known, cutoff=0.8))
            and target.to_json()
        ]
        refs = workloads() if targets else ()
        missed = (one for one in targets if not any(map(one.specificity, refs)))
        return [
            f"the target {', '.join(f'{k} {v}' for k, v in one.to_json().items())} in the defaults file matches "
            "no workload"
            for one in missed
        ]

    def layers(self, indexes: tuple[int, ...]) -> list[Layer]:
        return [self.entries[index].properties for index in indexes]


def parse_defaults(text: str, source: object) -> Defaults:
    """Raises InputError with the file and the field."""
    objects = list(_objects(unpack(parse_documents(text, source), source), source))
    queries = {name: one for raw, place in objects for name, one in _signal_queries(raw.pop(_QUERIES, None), place)}
    prices = [parse_prices(one, f"{place}: {_PRICES}") for raw, place in objects if (one := raw.pop(_PRICES, None))]
    entries = tuple(one for raw, place in objects for one in _entries(raw, place))
    general = [entry.properties for entry in entries if not entry.targets]
    unknown: list[str] = []
    for entry in entries:
        # A bare cpu-target-utilization has a range under each type.
        for type_ in (AnalyticsType.RESOURCE, AnalyticsType.REPLICAS):
            try:
                unknown += resolve_config(type_, [*general, entry.properties]).unknown_keys
            except InputError as error:
                raise file_error(source, str(error)) from None
    warnings = tuple(dict.fromkeys(f"{source}: {warning}" for warning in unknown))
    return Defaults(entries, warnings, queries, prices[-1] if prices else None)


def _entries(raw: Json, source: object) -> Iterator[_Entry]:
    if "configs" in raw:
        configs = raw["configs"]
        for index, item in enumerate(configs if isinstance(configs, list) else filter(None, [configs])):
            try:
                yield _Entry.model_validate(without_nulls(item), extra="forbid")
            except ValidationError as error:
                raise file_error(source, f"configs[{index}].{describe_invalid(error)}") from None
    elif "kind" in raw:
        raise file_error(source, f"kind {raw['kind']} is not a defaults file: give keys, or a ConfigSet with configs")
    else:
        yield _Entry(properties=dict(_flat(raw, source)))


def _objects(objects: list[Json], source: object) -> Iterator[tuple[Json, object]]:
    """It may be the ConfigMap as it stands in Git, so that the command line can share it with the operator."""
    for raw in objects:
        if raw.get("kind") != "ConfigMap":
            yield dict(raw), source
            continue
        data = raw.get("data") or {}
        if not isinstance(data, dict) or len(data) > 1 or not all(isinstance(text, str) for text in data.values()):
            raise file_error(source, "data of the ConfigMap must hold one file")
        for key, text in data.items():
            inner = f"{source}: data.{key}"
            yield from _objects(unpack(parse_documents(text, inner), inner), inner)


def _signal_queries(raw: object, source: object) -> Iterator[tuple[str, SignalQueries]]:
    if not isinstance(raw, dict | None):
        raise file_error(source, f"{_QUERIES} must be a mapping from a name to its queries")
    for name, queries in (raw or {}).items():
        if not (isinstance(name, str) and re.fullmatch(r"[a-z0-9-]{1,63}", name)) or name in (AUTO, OFF):
            raise file_error(source, f"{_QUERIES}: {name!r} is no name; use lower-case letters, digits and hyphens")
        try:
            yield name, SignalQueries.model_validate(without_nulls(queries), extra="forbid")
        except ValidationError as error:
            raise file_error(source, f"{_QUERIES}.{name}.{describe_invalid(error)}") from None


def _flat(raw: Mapping[Any, Any], source: object) -> Iterator[tuple[str, Any]]:
    """`replicas: {cpu-percentile: 90}` is `replicas.cpu-percentile: 90`."""
    for key, value in raw.items():
        if not isinstance(value, dict):
            yield str(key), value
        elif key not in ("replicas", "ehpa", "resource") or any(f"{key}.{inner}" in raw for inner in value):
            raise file_error(source, f"{key} holds a mapping; write each key once, as in replicas.cpu-percentile: 90")
        else:
            yield from ((f"{key}.{inner}", item) for inner, item in value.items())


class DefaultsFile:
    """It must be valid at the start. After that, a broken edit keeps the last good one."""

    def __init__(self, path: Path | None = None, prices: Path | None = None) -> None:
        self._prices = read_prices(prices) if prices else None
        # A pipe can be read only once.
        self._path = path if path and path.is_file() else None
        self._lock = threading.Lock()
        self._text = read_text(path) if path else ""
        self._defaults = parse_defaults(self._text, path)
        # Why the file's present content is not in force.
        self.error: str | None = None

    def current(self) -> Defaults:
        return replace(self._read(), prices=self._prices) if self._prices else self._read()

    def _read(self) -> Defaults:
        if self._path is None:
            return self._defaults
        with self._lock:
            try:
                # The content is compared, since a ConfigMap volume swaps a link and times can stay the same.
                if (text := read_text(self._path)) != self._text:
                    self._defaults, self._text = parse_defaults(text, self._path), text
                    logger.info("Loaded the changed defaults file %s", self._path)
                self.error = None
            except InputError as error:
                if str(error) != self.error:
                    logger.error("Keeping the last good defaults: %s", error)
                self.error = str(error)
            return self._defaults


class Configs:
    """The keys of each workload. Raises InputError for a bad one. Workloads with the same layers share one Config."""

    def __init__(self, type_: AnalyticsType, keys: Layer, defaults: Defaults) -> None:
        self._type, self._keys, self._defaults = type_, keys, defaults
        self.signal_queries = defaults.signal_queries
        self._resolve = cache(self._resolved)
        self.unknown_keys = self._resolve(defaults.matching(None)).unknown_keys

    def of(self, workload: TargetRef | None) -> Config:
        """Without annotations, which cannot change how much history is read."""
        return self._resolve(self._defaults.matching(workload))

    def annotated(self, workload: TargetRef, of_namespace: Mapping[str, str], own: Mapping[str, str]) -> Config:
        layers = tuple(
            (KeySource(place, True), keys)
            for place, annotations in ((f"Namespace {workload.namespace}", of_namespace), ("the workload", own))
            if (
                keys := tuple(
                    (key.removeprefix(CONFIG_ANNOTATION), value)
                    for key, value in annotations.items()
                    if key.startswith(CONFIG_ANNOTATION)
                )
            )
        )
        config = self._resolve(self._defaults.matching(workload), *layers)
        if (chosen := config.common.signals) not in (AUTO, OFF) and not chosen_by(chosen, self.signal_queries):
            names = dict.fromkeys((AUTO, OFF, *map(family, chosen_by(AUTO, self.signal_queries))))
            raise InputError(Reason.INVALID_CONFIG, f"config key signals is {chosen!r}: give one of {', '.join(names)}")
        return config

    def _resolved(
        self, entries: tuple[int, ...], *annotations: tuple[KeySource, tuple[tuple[str, str], ...]]
    ) -> Config:
        layers = [*self._defaults.layers(entries), self._keys, *(dict(keys) for _, keys in annotations)]
        sources = [*[KeySource("the defaults file")] * len(entries), SPEC, *(source for source, _ in annotations)]
        try:
            return resolve_config(self._type, layers, sources)
        except InputError as error:
            if annotations:
                raise
            resolve_config(self._type, [self._keys])
            # The spec is sound by itself, so an edit of the file may mend this, and the run is retried.
            raise InputError(Reason.INVALID_SETTING, f"with the defaults file, {error}") from None
