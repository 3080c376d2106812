"""The kinds of value that configuration keys take."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, NamedTuple
from zoneinfo import available_timezones

from pydantic import BeforeValidator

from sizewright.base.units import (
    CPU,
    DAY,
    GIB,
    MAX_AMOUNT,
    MEMORY,
    SIZED,
    format_duration,
    parse_amount,
    parse_duration,
)
from sizewright.config.profiles import PROFILES

MAX_HISTORY_SECONDS = 90 * DAY
MIN_STEP_SECONDS = 15

_NUMBER = re.compile(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
_SIZE = re.compile(r"([0-9]+(?:\.[0-9]+)?)c([0-9]+(?:\.[0-9]+)?)g")
_MAX_VALUE_LENGTH = 4096


_CONTAINER_GLOB = re.compile(r"[a-z0-9*?\[\]!-]{1,100}")


class LimitPolicy(NamedTuple):
    """Without a ratio to the request, a limit is kept or removed."""

    ratio: float | None = None
    removes: bool = False


KEEP = LimitPolicy()


def _parser(parse: Callable[[str], Any], *, takes_list: bool = False) -> BeforeValidator:
    def validate(value: object) -> Any:
        if takes_list and isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = ",".join(value)
        if not isinstance(value, str | int | float) or len(str(value)) > _MAX_VALUE_LENGTH:
            raise ValueError(f"expected one value of at most {_MAX_VALUE_LENGTH} characters")
        return parse(str(value).strip())

    return BeforeValidator(validate)


def _number(text: str, low: float, high: float) -> float:
    if not _NUMBER.fullmatch(text) or not low <= float(text) <= high:
        raise ValueError(f"expected a number from {low:g} to {high:g}")
    return float(text)


def _whole(text: str, low: int) -> int:
    value = _number(text, low, 100_000)
    if not value.is_integer():
        raise ValueError("expected a whole number")
    return int(value)


def _share(text: str, low: float, high: float) -> float:
    digits = text.removesuffix("%").strip()
    if _NUMBER.fullmatch(digits):
        value = round(float(digits) / (100 if text.endswith("%") or float(digits) > 1 else 1), 12)
        if low <= value <= high:
            return value
    raise ValueError(f"expected {low:.0%} to {high:.0%}, written as 0.95, 95 or 95%")


def _margin(text: str) -> float:
    try:
        return _number(text[:-1].strip(), 0, 400) / 100 if text.endswith("%") else _number(text, 0, 4)
    except ValueError:
        raise ValueError("expected a fraction from 0 to 4, written as 0.15 or 15%") from None


def _switch(text: str) -> bool:
    if text.lower() in ("true", "yes", "on", "1"):
        return True
    if text.lower() in ("false", "no", "off", "0"):
        return False
    raise ValueError("expected true or false")


def _duration(text: str, low: int, high: int) -> int:
    seconds = parse_duration(text)
    if not low <= seconds <= high:
        raise ValueError(f"expected a duration from {format_duration(low)} to {format_duration(high)}")
    return seconds


def _positive_amount(resource: str, text: str) -> int:
    if resource == MEMORY and text.endswith("m"):
        raise ValueError("the suffix m means thousandths of a byte; write Mi or M")
    amount = parse_amount(resource, text)
    if not 0 < amount < MAX_AMOUNT:
        raise ValueError("expected a quantity above 0 and of a size that machines have")
    return amount


def _sizes(text: str) -> tuple[tuple[int, int], ...]:
    matches = [_SIZE.fullmatch(part) for part in _words(text.lower())]
    if not matches or not all(matches):
        raise ValueError("expected sizes such as 0.5c1g,2c4g")
    return tuple(sorted((parse_amount(CPU, m[1]), round(float(m[2]) * GIB)) for m in matches if m))


def _words(text: str) -> list[str]:
    return [word for word in re.split(r"[,\s]+", text) if word]


def _limit_policy(text: str) -> LimitPolicy:
    if named := {"keep": KEEP, "none": LimitPolicy(removes=True), "request": LimitPolicy(1)}.get(text.lower()):
        return named
    with suppress(ValueError):
        if text.lower().endswith("x"):
            return LimitPolicy(_number(text[:-1].strip(), 1, 100))
    raise ValueError("expected keep, none, request, or a ratio from 1x to 100x")


def _step(text: str) -> float:
    # A bare 1 could be 1% or all, and 0 could be no cut or no bound.
    if text in ("0", "1"):
        raise ValueError("expected a percentage such as 30%, or off")
    return 1 if text.lower() in ("off", "false", "none") else _share(text, 0, 1)


def _source_name(text: str) -> str:
    # YAML reads a bare off as false.
    name = "off" if text.lower() == "false" else text.lower()
    if not re.fullmatch(r"[a-z0-9-]{1,63}", name):
        raise ValueError("give auto, off, or the name of a source, such as istio")
    return name


def _may_change(text: str) -> bool:
    if text.lower() not in ("keep", "may-change"):
        raise ValueError("expected keep or may-change")
    return text.lower() == "may-change"


def _resources(text: str) -> tuple[str, ...]:
    words = set(SIZED if text.lower() == "both" else _words(text.lower()))
    if not words or not words <= set(SIZED):
        raise ValueError("expected cpu, memory or both")
    return tuple(sorted(words))


@cache
def _time_zones() -> set[str]:
    """Without the files of one machine, which the autoscaler that reads the name may lack or read otherwise."""
    return {one for one in available_timezones() if one.split("/")[0] not in ("localtime", "Factory", "posix", "right")}


def _time_zone(text: str) -> str:
    # Listing the zones opens hundreds of files, which the default need not pay for.
    if text != "UTC" and text not in _time_zones():
        raise ValueError("expected an IANA time zone, such as Europe/Berlin")
    return text


def _budget(text: str) -> float:
    # Elsewhere a bare 0.1 is a tenth, and here it would be meant as a tenth of a percent.
    with suppress(ValueError):
        return _number(text[:-1].strip(), 0, 20) / 100 if text.endswith("%") else _number(text, 0, 0.05)
    raise ValueError("expected a share of the time from 0% to 20%, such as 0.1%")


def _currency(text: str) -> str:
    if not 0 < len(text) <= 8 or not all(one.isalpha() or unicodedata.category(one) == "Sc" for one in text):
        raise ValueError("expected up to 8 letters or currency signs, such as EUR or $")
    return text


def _profile(text: str) -> str:
    if text.lower() not in PROFILES:
        raise ValueError(f"expected one of {', '.join(PROFILES)}")
    return text.lower()


def _label_key(text: str) -> str:
    if not re.fullmatch(r"([a-z0-9.-]+/)?\w([\w.-]*\w)?", text, re.ASCII):
        raise ValueError("expected the key of a label, such as example.com/pool")
    return text


def _minimums(text: str) -> tuple[tuple[str, int], ...]:
    matches = [re.fullmatch(r"([\w.-]+)=(\d{1,5})", word, re.ASCII) for word in _words(text)]
    if not all(matches):
        raise ValueError("expected pools with their least nodes, such as general=3,gpu=0")
    return tuple((match[1], int(match[2])) for match in matches if match)


def _globs(text: str) -> tuple[str, ...]:
    if not all(map(_CONTAINER_GLOB.fullmatch, _words(text))):
        raise ValueError("expected container names or globs, such as istio-proxy,log-*")
    return tuple(sorted(_words(text)))


Count = Annotated[int, _parser(lambda text: _whole(text, 0))]
PositiveCount = Annotated[int, _parser(lambda text: _whole(text, 1))]
Ratio = Annotated[float, _parser(lambda text: _number(text, 0, 1e6))]
Factor = Annotated[float, _parser(lambda text: _number(text, 1, 100))]
Share = Annotated[float, _parser(lambda text: _share(text, 0, 1))]
Percentile = Annotated[float, _parser(lambda text: _share(text, 0.01, 1))]
Utilization = Annotated[float, _parser(lambda text: _share(text, 0.01, 1))]
TargetUtilization = Annotated[float, _parser(lambda text: _share(text, 0.01, 10))]
Margin = Annotated[float, _parser(_margin)]
Band = Annotated[float, _parser(lambda text: _share(text, 0, 0.9))]
Switch = Annotated[bool, _parser(_switch)]
Span = Annotated[int, _parser(lambda text: _duration(text, 0, MAX_HISTORY_SECONDS))]
Window = Annotated[int, _parser(lambda text: _duration(text, 300, MAX_HISTORY_SECONDS))]
Step = Annotated[int, _parser(lambda text: _duration(text, MIN_STEP_SECONDS, DAY))]
Cores = Annotated[float, _parser(lambda text: parse_amount(CPU, text) / 1000)]
ByteRate = Annotated[int, _parser(lambda text: parse_amount(MEMORY, text))]
CpuAmount = Annotated[int, _parser(lambda text: _positive_amount(CPU, text))]
MemoryAmount = Annotated[int, _parser(lambda text: _positive_amount(MEMORY, text))]
Sizes = Annotated[tuple[tuple[int, int], ...], _parser(_sizes)]

Limit = Annotated[LimitPolicy, _parser(_limit_policy)]
MaxStep = Annotated[float, _parser(_step)]
SourceName = Annotated[str, _parser(_source_name)]
MayChange = Annotated[bool, _parser(_may_change)]
Resources = Annotated[tuple[str, ...], _parser(_resources, takes_list=True)]
Globs = Annotated[tuple[str, ...], _parser(_globs, takes_list=True)]

ProfileName = Annotated[str, _parser(_profile)]
LabelKey = Annotated[str, _parser(_label_key)]
Minimums = Annotated[tuple[tuple[str, int], ...], _parser(_minimums, takes_list=True)]
TimeZone = Annotated[str, _parser(_time_zone)]
Currency = Annotated[str, _parser(_currency)]
TimeShare = Annotated[float, _parser(_budget)]
