"""Quantities, durations and times as users write them.

Inside Sizewright an amount is an integer: millicores for CPU, whole units for the rest.
"""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

CPU = "cpu"
MEMORY = "memory"
SIZED = (CPU, MEMORY)
MIB = 2**20
GIB = 2**30

Amounts = Mapping[str, int]
# The API server takes any size. This is beyond any cluster, and thousands of them still add up within 64 bits.
MAX_AMOUNT = 2**50


class Resource(NamedTuple):
    # In sentences, and at the start of its keys.
    label: str
    prefix: str
    # Usage is in cores or bytes, and this many amounts make one of those.
    amounts_per_unit: int
    # Proposals are multiples of this amount.
    grain: int
    # A difference in usage under this is not worth a remark.
    noise: float
    # Otherwise a shortage only slows a container down.
    shortage_kills: bool


RESOURCES = {
    CPU: Resource("CPU", "cpu", 1000, 1, 0.02, shortage_kills=False),
    MEMORY: Resource("memory", "mem", 1, MIB, 16 * MIB, shortage_kills=True),
}

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", start=1)}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(
    r"\+?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE])?)"
)
# CPU history is held as float32, whose noise is about 1e-7.
NOISE = 1e-6
MINUTE = 60
HOUR = 3600
DAY = 86400
WEEK = 7 * DAY

_UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)([wdhms])")


def parse_quantity(text: str) -> Fraction:
    match = _QUANTITY.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text[:40]!r} is not a Kubernetes quantity, such as 250m or 512Mi")
    number, exponent, suffix = match.groups()
    if suffix in _BINARY:
        return Fraction(number) * int(_BINARY[suffix])
    return Fraction(number) * Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix or ""])


@lru_cache(maxsize=4096)
def parse_amount(resource: str, text: str) -> int:
    return min(math.ceil(parse_quantity(text) * (1000 if resource == CPU else 1)), MAX_AMOUNT)


def parse_amounts(quantities: Mapping[str, object] | None) -> dict[str, int]:
    return {resource: parse_amount(resource, str(text)) for resource, text in (quantities or {}).items()}


@lru_cache(maxsize=4096)
def format_amount(resource: str, amount: int) -> str:
    """The API server's own spelling for whole cores and GiB, so that GitOps tools see no drift."""
    if resource == CPU:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if resource == MEMORY and amount:
        # Of a binary and a decimal suffix that both fit, the one with fewer digits is what people wrote.
        factors = {**_BINARY, **{suffix: 10**power for suffix, power in _DECIMAL.items() if power >= 0}}
        suffix = max(
            (s for s in factors if amount % factors[s] == 0), key=lambda s: (s.endswith("i") and s != "Ki", factors[s])
        )
        return f"{amount // factors[suffix]}{suffix}"
    return str(amount)


def format_amounts(amounts: Amounts) -> dict[str, str]:
    return {resource: format_amount(resource, amounts[resource]) for resource in SIZED if resource in amounts}


def format_usage(resource: str, usage: float) -> str:
    return format_amount(resource, round_up(resource, usage))


def ceil(value: float) -> int:
    """A ceiling that float noise does not push up."""
    return math.ceil(value - abs(value) * NOISE)


def floor(value: float) -> int:
    """A floor that float noise does not push down."""
    return -ceil(-value)


def at_least(value: float, threshold: float) -> bool:
    return value >= threshold * (1 - NOISE)


def round_up(resource: str, usage: float) -> int:
    """The amount that covers a usage in cores or bytes."""
    if resource == MEMORY:
        # Memory history is exact, and a limit one byte under the peak is too low.
        return math.ceil(round(usage) / MIB) * MIB
    return ceil(usage * RESOURCES[CPU].amounts_per_unit)


def to_usage(resource: str, amount: int) -> float:
    return amount / RESOURCES[resource].amounts_per_unit


def same_quantity(one: object, other: object) -> bool:
    try:
        return parse_quantity(str(one)) == parse_quantity(str(other))
    except ValueError:
        return False


def parse_duration(text: str) -> int:
    """Seconds in `168h`, `7d` or `1h30m`. A bare number has no unit, so only 0 passes."""
    compact = "".join(text.split())
    if compact != "0" and (not compact or _PART.sub("", compact)):
        raise ValueError("expected a duration with its unit, such as 168h, 7d or 1h30m")
    return round(sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(compact)))


def format_duration(seconds: float) -> str:
    parts = []
    left = round(seconds)
    for unit in "dhms":
        count, left = divmod(left, _UNITS[unit])
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


def format_length(seconds: float) -> str:
    """In one unit, and no finer than a reader needs."""
    unit = DAY if seconds > 3 * DAY else HOUR if seconds >= HOUR else MINUTE
    return format_duration(max(1, round(seconds / unit)) * unit)


def to_datetime(unix_seconds: float) -> datetime:
    return datetime.fromtimestamp(int(unix_seconds), UTC)


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def format_time(unix_seconds: float) -> str:
    return to_datetime(unix_seconds).strftime("%Y-%m-%dT%H:%M:%SZ")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
