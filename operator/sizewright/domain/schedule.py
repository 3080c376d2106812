"""Recurring floors, by the clocks of a time zone: when they hold, and how cron says that."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sizewright.api.memory import Window
from sizewright.api.proposal import Cron
from sizewright.base.units import DAY, MINUTE
from sizewright.domain.workload import WINDOW_PREFIX

MINUTES_A_DAY = DAY // MINUTE
_DAY_NAMES = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def minute_of_week(times: NDArray[np.int64], time_zone: str) -> NDArray[np.int64]:
    """From Monday's midnight."""
    # Importing pandas takes half a second, which a run without schedules need not pay.
    import pandas as pd

    local = pd.to_datetime(times, unit="s", utc=True).tz_convert(time_zone)
    return np.asarray(local.day_of_week * MINUTES_A_DAY + local.hour * 60 + local.minute, dtype=np.int64)


def floors_at(windows: Sequence[Window], times: NDArray[np.int64]) -> NDArray[np.int64]:
    floors = np.zeros(len(times), dtype=np.int64)
    clocks = {zone: minute_of_week(times, zone) for zone in {window.time_zone for window in windows}}
    for window in windows:
        for day in window.weekdays:
            since = (clocks[window.time_zone] - day * MINUTES_A_DAY - window.start_minute) % (7 * MINUTES_A_DAY)
            np.maximum(floors, window.replicas * (since < window.minutes), out=floors)
    return floors


def is_on_every_clock(minute: int, time_zone: str, now: int) -> bool:
    """False for a time that a change of the clocks skips or repeats in the next year, when cron would misfire."""
    import pandas as pd

    days = pd.date_range(pd.Timestamp(now, unit="s").normalize(), periods=367) + pd.Timedelta(
        minutes=minute % MINUTES_A_DAY
    )
    return not days.tz_localize(time_zone, ambiguous="NaT", nonexistent="NaT").hasnans


def to_cron(window: Window, number: int) -> Cron:
    # A window that ends after midnight ends on the next weekday.
    days_later, end = divmod(window.start_minute + window.minutes, MINUTES_A_DAY)
    days = "every day" if len(window.weekdays) == 7 else ", ".join(_DAY_NAMES[day] for day in window.weekdays)
    return Cron(
        name=f"{WINDOW_PREFIX}{number}",
        description=f"{days} from {_clock(window.start_minute)} to {_clock(end)}",
        timezone=window.time_zone,
        start=_cron(window.start_minute, window.weekdays),
        end=_cron(end, [day + days_later for day in window.weekdays]),
        target_replicas=window.replicas,
    )


def _clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def _cron(minute: int, weekdays: Sequence[int]) -> str:
    """Cron counts from 0 for Sunday."""
    days = sorted((day + 1) % 7 for day in weekdays)
    is_range = len(days) > 2 and max(days) - min(days) == len(days) - 1
    field = "*" if len(days) == 7 else f"{min(days)}-{max(days)}" if is_range else ",".join(map(str, days))
    return f"{minute % 60} {minute // 60} * * {field}"
