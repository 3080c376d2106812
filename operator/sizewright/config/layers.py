"""Turns layers of `key: value` text into one checked configuration."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import cut
from sizewright.api.evidence import KeyInForce
from sizewright.api.objects import CONFIG_ANNOTATION, short_hash
from sizewright.api.proposal import Setting
from sizewright.base.errors import InputError, Reason
from sizewright.base.units import CPU, HOUR, MEMORY, MINUTE, format_amount, format_duration
from sizewright.config.keys import CommonKeys, Keys, Reach, ReplicaKeys, ResourceKeys
from sizewright.config.profiles import PROFILES

Layer = Mapping[str, object]

K = TypeVar("K", bound=Keys)
MAX_STEPS = 150_000
_MOST_CONTAINERS = 100
_CONTAINER_KEY = re.compile(r"container\.([a-z0-9-]{1,63})\.(.+)")

_PREFIXES: dict[type[Keys], tuple[str, ...]] = {
    CommonKeys: ("", "replicas.", "ehpa.", "resource."),
    ReplicaKeys: ("", "replicas.", "ehpa."),
    ResourceKeys: ("", "resource."),
}


def _spellings() -> dict[str, list[tuple[type[Keys], str]]]:
    spellings: dict[str, list[tuple[type[Keys], str]]] = {}
    for table, prefixes in _PREFIXES.items():
        for name in table.model_fields:
            key = name.replace("_", "-")
            for prefix in prefixes:
                spellings.setdefault(prefix + key, []).append((table, key))
    return spellings


_SPELLINGS = _spellings()


class KeySource(NamedTuple):
    """Where a layer of keys was written."""

    name: str
    is_annotation: bool = False


SPEC = KeySource("spec.config or --set")


class _Choice(NamedTuple):
    spelling: str
    value: object
    source: KeySource


# By table and key.
_Choices = dict[tuple[type[Keys], str], _Choice]


@dataclass(frozen=True)
class Config:
    common: CommonKeys
    replicas: ReplicaKeys
    resource: ResourceKeys
    memory_step_seconds: int
    # The resource keys of the containers that have some of their own.
    containers: Mapping[str, ResourceKeys] = field(default_factory=dict)
    in_force: tuple[KeyInForce, ...] = ()
    unknown_keys: tuple[str, ...] = ()

    def of(self, container_name: str) -> ResourceKeys:
        return self.containers.get(container_name, self.resource)

    def longest_window(self, resource: str) -> int:
        return max(keys.of(resource).window for keys in (self.resource, *self.containers.values()))

    @cached_property
    def digest(self) -> str:
        tables = (self.common, self.replicas, self.resource, *self.containers.values())
        values = [[(name, getattr(table, name)) for name in sorted(table.model_fields_set)] for table in tables]
        return short_hash(repr([*values, *self.containers]))

    def digest_of(self, settings: frozenset[Setting], container_name: str | None = None) -> str:
        """Changes only with the keys that bear on these numbers."""
        own = self.of(container_name or "")
        sizes = [own.specification_config] if own.specification and Setting.CPU in settings else []
        return short_hash(repr([*(table.bearing_on(settings) for table in (self.common, self.replicas, own)), *sizes]))


def resolve_config(type_: AnalyticsType, layers: Sequence[Layer], sources: Sequence[KeySource] = ()) -> Config:
    """Later layers win, and within one the key of a container. Raises InputError with the name of the key at fault."""
    unknown: list[str] = []
    read = [
        _read(type_, layer, source, unknown)
        for layer, source in zip(layers, sources or [SPEC] * len(layers), strict=True)
    ]
    names = sorted({name for layer in read for name in layer if name})
    if len(names) > _MOST_CONTAINERS:
        raise InputError(Reason.INVALID_CONFIG, f"config keys name more than {_MOST_CONTAINERS} containers")

    def chosen(name: str, *, annotations: bool = True) -> _Choices:
        found = (item for layer in read for scope in ("", name) for item in layer.get(scope, {}).items())
        return {key: choice for key, choice in found if annotations or not choice.source.is_annotation}

    general, every = chosen(""), [chosen(name) for name in ("", *names)]
    # The peak is the same at any step, and hourly peaks are a twelfth of the data.
    of_rule = [_table(ResourceKeys, chosen(name, annotations=False)) for name in ("", *names)]
    usual_step = HOUR if all(keys.mem_request_percentile == 1 for keys in of_rule) else 5 * MINUTE
    resource = _table(ResourceKeys, general)
    in_force = (
        KeyInForce(key=one.spelling, value=_text(one.value), source=one.source.name)
        for each in every
        for one in each.values()
    )
    config = Config(
        _table(CommonKeys, general),
        _table(ReplicaKeys, general),
        resource,
        resource.mem_sample_interval or usual_step,
        {name: _table(ResourceKeys, chosen(name)) for name in names},
        tuple(dict.fromkeys(in_force)),
        tuple(dict.fromkeys(unknown)),
    )
    _check_together(config, every)
    return config


def split_keys(table: type[K], layer: Layer) -> tuple[K, Layer]:
    """The keys that only one recommender has, and the rest of the layer. Raises InputError for a bad value."""
    names = {field.alias for field in table.model_fields.values()}
    own = {key: value for key, value in layer.items() if key in names}
    for key, value in own.items():
        _parse(table, key, _Choice(key, value, SPEC))
    return table.model_validate(own), {key: value for key, value in layer.items() if key not in names}


def _read(type_: AnalyticsType, layer: Layer, source: KeySource, unknown: list[str]) -> dict[str, _Choices]:
    """By the name of the container, which is empty for the whole workload."""
    found: dict[str, _Choices] = {}
    for spelling, value in layer.items():
        choice, match = _Choice(str(spelling), value, source), _CONTAINER_KEY.fullmatch(str(spelling))
        name, bare = match.groups() if match else ("", choice.spelling)
        if bare not in _SPELLINGS:
            nearest = (
                choice.spelling.removesuffix(bare) + difflib.get_close_matches(bare[:100], _SPELLINGS, n=1, cutoff=0)[0]
            )
            # Nothing else would tell the author of an annotation.
            if source.is_annotation:
                raise _invalid(choice, f"is unknown; the nearest known key is {nearest!r}")
            unknown.append(
                f"unknown key {cut(choice.spelling, 100)!r} is ignored; the nearest known key is {nearest!r}"
            )
            continue
        table, key = _locate(choice, bare, type_, for_container=bool(name))
        other = found.setdefault(name, {}).setdefault((table, key), choice)
        if _parse(table, key, choice) != _parse(table, key, other):
            raise _invalid(other, f"and {spelling} are the same key, and their values disagree")
    return found


def _table(table: type[K], choices: _Choices) -> K:
    given = {key: choice.value for (kind, key), choice in choices.items() if kind is table}
    usual = PROFILES[_table(CommonKeys, choices).profile] if table is ResourceKeys else {}
    return table.model_validate({**usual, **given})


def _text(value: object) -> str:
    return cut(
        ",".join(value) if isinstance(value, list) else str(value).lower() if isinstance(value, bool) else str(value),
        100,
    )


def _locate(choice: _Choice, bare: str, type_: AnalyticsType, *, for_container: bool) -> tuple[type[Keys], str]:
    places = [(table, key) for table, key in _SPELLINGS[bare] if table is ResourceKeys or not for_container]
    if len(places) > 1:
        if type_.sizes_requests and type_.sizes_autoscaler:
            raise _invalid(choice, f"is ambiguous for type {type_}; write replicas.{bare} or resource.{bare}")
        places = [(ResourceKeys if type_.sizes_requests else ReplicaKeys, bare)]
    for table, key in places:
        if choice.source.is_annotation and table.reach_of(key) is not Reach.ANYWHERE:
            raise _invalid(choice, "is refused: an annotation cannot change prices or how much history is read")
        if not for_container or table.reach_of(key) is not Reach.RULE:
            return table, key
    raise _invalid(choice, f"is refused: {bare} holds for the whole workload")


def _parse(table: type[Keys], key: str, choice: _Choice) -> object:
    value = choice.value
    try:
        return getattr(table.model_validate({key: "" if value is None else value}), key.replace("-", "_"))
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise _invalid(choice, f"is {cut(repr(value), 60)}: {cause}") from None


def _check_together(config: Config, choices: Sequence[_Choices]) -> None:
    def fault(message: str, chosen: _Choices, *keys: str) -> InputError:
        """Blames an annotation where there is one among the keys."""
        involved = [choice for (_, key), choice in chosen.items() if key in keys]
        if annotation := next((one for one in involved if one.source.is_annotation), None):
            return _invalid(annotation, f"does not fit the other keys: {message}")
        return InputError(Reason.INVALID_CONFIG, f"config key {message}")

    low, high = config.replicas.min_cpu_target_utilization, config.replicas.max_cpu_target_utilization
    general, *_ = choices
    if low > high:
        keys = ("min-cpu-target-utilization", "max-cpu-target-utilization")
        raise fault(
            f"min-cpu-target-utilization ({low:.0%}) is above max-cpu-target-utilization ({high:.0%})", general, *keys
        )
    for table, chosen in zip((config.resource, *config.containers.values()), choices, strict=True):
        for resource, step in ((CPU, table.cpu_sample_interval), (MEMORY, table.mem_sample_interval or 0)):
            own = table.of(resource)
            prefix, window = own.prefix, own.window
            if step and window // step > MAX_STEPS:
                raise fault(
                    f"{prefix}-sample-interval gives {window // step:,} steps, and the limit is {MAX_STEPS:,}", chosen
                )
            if step > window:
                longer = f"is longer than {prefix}-model-history-length ({format_duration(window)})"
                raise fault(f"{prefix}-sample-interval ({format_duration(step)}) {longer}", chosen)
            if own.most and own.least > own.most:
                least, most = format_amount(resource, own.least), format_amount(resource, own.most)
                raise fault(
                    f"{prefix}-min ({least}) is above {prefix}-max ({most})", chosen, f"{prefix}-min", f"{prefix}-max"
                )


def _invalid(choice: _Choice, message: str) -> InputError:
    spelling = cut(choice.spelling, 100)
    subject = (
        f"annotation {CONFIG_ANNOTATION}{spelling} on {choice.source.name}"
        if choice.source.is_annotation
        else f"config key {spelling}"
    )
    return InputError(Reason.INVALID_CONFIG, f"{subject} {message}")
