"""Turns layers of `key: value` text into one checked configuration."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import ValidationError

from sizewright.api.analytics import AnalyticsType
from sizewright.api.conditions import cut
from sizewright.api.objects import short_hash
from sizewright.api.proposal import Setting
from sizewright.base.errors import InputError, Reason
from sizewright.base.units import HOUR, MINUTE, format_duration
from sizewright.config.keys import CommonKeys, Keys, ReplicaKeys, ResourceKeys

Layer = Mapping[str, object]

MAX_STEPS = 150_000

_PREFIXES: dict[type[Keys], tuple[str, ...]] = {
    CommonKeys: ("", "replicas.", "ehpa.", "resource."),
    ReplicaKeys: ("", "replicas.", "ehpa."),
    ResourceKeys: ("", "resource."),
}


def _spellings() -> dict[str, list[tuple[type[Keys], str]]]:
    spellings: dict[str, list[tuple[type[Keys], str]]] = {}
    for table, prefixes in _PREFIXES.items():
        for field in table.model_fields:
            key = field.replace("_", "-")
            for prefix in prefixes:
                spellings.setdefault(prefix + key, []).append((table, key))
    return spellings


_SPELLINGS = _spellings()


@dataclass(frozen=True)
class Config:
    common: CommonKeys
    replicas: ReplicaKeys
    resource: ResourceKeys
    unknown_keys: tuple[str, ...] = ()

    @property
    def memory_step_seconds(self) -> int:
        # The peak is the same at any step, and hourly peaks are a twelfth of the data.
        return self.resource.mem_sample_interval or (HOUR if self.resource.mem_request_percentile == 1 else 5 * MINUTE)

    @cached_property
    def digest(self) -> str:
        tables = (self.common, self.replicas, self.resource)
        return short_hash(repr([[(name, getattr(t, name)) for name in sorted(t.model_fields_set)] for t in tables]))

    def digest_of(self, settings: Collection[Setting]) -> str:
        """Changes only with the keys that bear on these numbers."""
        # A listed size is chosen for both requests at once.
        if self.resource.specification and (Setting.CPU in settings or Setting.MEMORY in settings):
            settings = {*settings, Setting.CPU, Setting.MEMORY}
        return short_hash(repr([table.bearing_on(settings) for table in (self.common, self.replicas, self.resource)]))


def resolve_config(type_: AnalyticsType, layers: Sequence[Layer]) -> Config:
    """Later layers win. Raises InputError with the name of the key at fault."""
    chosen: dict[type[Keys], dict[str, object]] = {table: {} for table in _PREFIXES}
    unknown = []
    for layer in layers:
        seen: dict[tuple[type[Keys], str], tuple[str, object]] = {}
        for spelling, value in layer.items():
            if spelling not in _SPELLINGS:
                nearest = difflib.get_close_matches(str(spelling)[:100], _SPELLINGS, n=1, cutoff=0)[0]
                unknown.append(
                    f"unknown key {cut(str(spelling), 100)!r} is ignored; the nearest known key is {nearest!r}"
                )
                continue
            table, key = _locate(spelling, type_)
            parsed = _parse(table, key, spelling, value)
            other_spelling, other = seen.setdefault((table, key), (spelling, parsed))
            if other != parsed:
                raise _invalid(f"{other_spelling} and {spelling} are the same key, and their values disagree")
            chosen[table][key] = value
    config = Config(
        CommonKeys.model_validate(chosen[CommonKeys]),
        ReplicaKeys.model_validate(chosen[ReplicaKeys]),
        ResourceKeys.model_validate(chosen[ResourceKeys]),
        tuple(dict.fromkeys(unknown)),
    )
    _check_together(config)
    return config


def _locate(spelling: str, type_: AnalyticsType) -> tuple[type[Keys], str]:
    places = _SPELLINGS[spelling]
    if len(places) == 1:
        return places[0]
    if type_.sizes_requests and type_.sizes_autoscaler:
        raise _invalid(f"{spelling} is ambiguous for type {type_}; write replicas.{spelling} or resource.{spelling}")
    return ResourceKeys if type_.sizes_requests else ReplicaKeys, spelling


def _parse(table: type[Keys], key: str, spelling: str, value: object) -> object:
    try:
        return getattr(table.model_validate({key: "" if value is None else value}), key.replace("-", "_"))
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise _invalid(f"{spelling} is {cut(repr(value), 60)}: {cause}") from None


def _check_together(config: Config) -> None:
    replicas, resource = config.replicas, config.resource
    if replicas.min_cpu_target_utilization > replicas.max_cpu_target_utilization:
        raise _invalid(
            f"min-cpu-target-utilization ({replicas.min_cpu_target_utilization:.0%}) is above "
            f"max-cpu-target-utilization ({replicas.max_cpu_target_utilization:.0%})"
        )
    for prefix, window, step in (
        ("cpu", resource.cpu_model_history_length, resource.cpu_sample_interval),
        ("mem", resource.mem_model_history_length, resource.mem_sample_interval or 0),
    ):
        if step and window // step > MAX_STEPS:
            raise _invalid(f"{prefix}-sample-interval gives {window // step:,} steps, and the limit is {MAX_STEPS:,}")
        if step > window:
            raise _invalid(
                f"{prefix}-sample-interval ({format_duration(step)}) is longer than "
                f"{prefix}-model-history-length ({format_duration(window)})"
            )


def _invalid(message: str) -> InputError:
    return InputError(Reason.INVALID_CONFIG, f"config key {message}")
