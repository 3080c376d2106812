"""Durations and times as users write and read them."""

import re
from datetime import UTC, datetime

MINUTE = 60
HOUR = 3600
DAY = 86400
WEEK = 7 * DAY

_UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
_PART = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)([wdhms])")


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


def to_datetime(unix_seconds: float) -> datetime:
    return datetime.fromtimestamp(int(unix_seconds), UTC)


def format_time(unix_seconds: float) -> str:
    return to_datetime(unix_seconds).strftime("%Y-%m-%dT%H:%M:%SZ")
