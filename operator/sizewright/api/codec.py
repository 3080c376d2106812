"""The only way between Values and stored fields, whichever release stored them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from sizewright.api.evidence import Evidence
from sizewright.api.hpa_metrics import ResourceTarget, resource_target, resource_targets
from sizewright.api.objects import Json
from sizewright.api.proposal import Proposal, Setting
from sizewright.api.values import (
    COUNTS,
    LIMIT,
    MAX_REPLICAS,
    MIN_REPLICAS,
    NOT_SET,
    REPLICAS,
    REQUEST,
    TARGET,
    Key,
    Percent,
    Value,
    Values,
)
from sizewright.base.units import SIZED, Amounts, parse_amount, parse_amounts

_NAME = re.compile(rf"(?:([^.]+)\.)?({REQUEST}|{LIMIT}|{TARGET})\.(.+)")


@lru_cache(maxsize=4096)
def parse_key(name: str) -> Key:
    if match := _NAME.fullmatch(name):
        return Key(match[2], match[3], match[1] or "")
    if Key(name) not in COUNTS:
        raise ValueError(f"{name[:40]!r} is not the name of a value, such as app.requests.cpu")
    return Key(name)


def parse_value(key: Key, text: object) -> Value:
    if text is None or text == NOT_SET:
        return None
    return Percent(written[:-1]) if (written := str(text)).endswith("%") else parse_amount(key.resource, written)


def _stored(decode: Callable[[Key, Any], object], encode: Callable[[Key, Any], object], schema: Json) -> list[object]:
    """For a field that is text in the stored object, and keys and numbers in the model."""

    def decoded(raw: object) -> Mapping[Key, object]:
        if not isinstance(raw, Mapping):
            raise ValueError("expected a map from names to values")
        if all(isinstance(name, Key) for name in raw):
            return raw
        return {(key := parse_key(name)): decode(key, one) for name, one in raw.items()}

    return [
        PlainValidator(decoded),
        PlainSerializer(lambda values: {str(key): encode(key, one) for key, one in values.items()}),
        WithJsonSchema({"additionalProperties": schema, "type": "object"}),
    ]


_TEXT = {"type": "string"}
_ONE = _stored(parse_value, Key.text, _TEXT)
_SEVERAL = _stored(
    lambda key, texts: [parse_value(key, text) for text in texts],
    lambda key, values: list(map(key.text, values)),
    {"items": _TEXT, "type": "array"},
)
StoredValues = Annotated[Values, *_ONE]
StoredHistories = Annotated[Mapping[Key, list[Value]], *_SEVERAL]
StoredKey = Annotated[
    Key, PlainValidator(lambda name: parse_key(str(name))), PlainSerializer(str), WithJsonSchema(_TEXT)
]


def setting_of(key: Key) -> Setting:
    """Its name among held numbers and rules, which have one target only."""
    return Setting.UTILIZATION if key.field == TARGET else Setting(key.resource or key.field)


def container_values(name: str, requests: Amounts, limits: Mapping[str, Value]) -> dict[Key, Value]:
    pairs = ((REQUEST, requests), (LIMIT, limits))
    return {Key(field, one, name): amounts[one] for field, amounts in pairs for one in SIZED if one in amounts}


def target_key(target: ResourceTarget) -> Key:
    return Key(TARGET, target.resource, target.container or "")


def target_values(metrics: Iterable[Json]) -> dict[Key, Value]:
    return {target_key(one): Percent(one.percent) if one.percent else one.amount for one in resource_targets(metrics)}


def autoscaler_values(min_replicas: int, max_replicas: int, metrics: Iterable[Json]) -> dict[Key, Value]:
    return {MIN_REPLICAS: min_replicas, MAX_REPLICAS: max_replicas, **target_values(metrics)}


def metrics_with(metrics: Sequence[Json], values: Values) -> tuple[Json, ...]:
    """Where a percentage and an amount have one key, a value is for the one of its own form."""
    forms = {(target_key(one), bool(one.percent)) for one in resource_targets(metrics)}

    def adjusted(metric: Json) -> Json:
        if (target := resource_target(metric)) is None or not (value := values.get(key := target_key(target))):
            return metric
        if bool(target.percent) != isinstance(value, Percent) and (key, not target.percent) in forms:
            return metric
        percent, amount = (int(value), None) if isinstance(value, Percent) else (None, value)
        return ResourceTarget(*target.subject, percent, amount).to_metric()

    return tuple(map(adjusted, metrics))


def proposed_values(proposal: Proposal) -> dict[Key, Value]:
    values: dict[Key, Value] = {} if proposal.replicas is None else {REPLICAS: proposal.replicas}
    if hpa := proposal.effective_hpa:
        values |= autoscaler_values(hpa.min_replicas, hpa.max_replicas, hpa.metrics)
    for one in proposal.containers or ():
        limits = {**parse_amounts(one.limits), **dict.fromkeys(one.removed_limits or ())}
        values |= container_values(one.container_name, parse_amounts(one.target), limits)
    return values


def analysed_values(evidence: Evidence) -> dict[Key, Value]:
    """The count and the containers' values that the advice was made for."""
    values: dict[Key, Value] = {REPLICAS: evidence.replicas.current_replicas} if evidence.replicas else {}
    for one in evidence.containers or ():
        values |= container_values(one.container_name, parse_amounts(one.requests), parse_amounts(one.limits))
    return values
