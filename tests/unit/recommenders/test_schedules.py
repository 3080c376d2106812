from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from sizewright.api.analytics import AnalyticsType
from sizewright.api.memory import Window
from sizewright.api.recommendation import RecommendationStatus
from sizewright.base.errors import InputError
from sizewright.config.layers import resolve_config
from sizewright.domain.schedule import floors_at, is_on_every_clock, to_cron
from sizewright.engine.decide import advise
from sizewright.engine.render import render_status
from tests.unit.closed_loop import lived, merged
from tests.unit.factories import DAY_STEPS, NOW, autoscaler, case, daily, series, status_of, workload

BERLIN = "Europe/Berlin"
CONFIG = {"schedule": True, "time-zone": BERLIN, "pod-startup-seconds": 600}
WEB = workload(autoscaler=autoscaler(40))


def leaping(first_hour, hours):
    times = series(np.zeros(14 * DAY_STEPS)).times - 300
    clock = np.array([datetime.fromtimestamp(one, ZoneInfo(BERLIN)).hour for one in times])
    return np.where((clock - first_hour) % 24 < hours, 30.0, 3.0)


@pytest.mark.parametrize(("hour", "start", "end"), [(9, "45 8 * * *", "0 17 * * *"), (22, "45 21 * * *", "0 6 * * *")])
def test_a_floor_rises_ahead_of_a_daily_leap(hour, start, end):
    status = status_of(WEB, lived(WEB, leaping(hour, 8)), AnalyticsType.COMBINED, CONFIG)

    (cron,) = status.proposal.effective_hpa.crons
    assert (cron.timezone, cron.start, cron.end) == (BERLIN, start, end)
    assert cron.target_replicas >= 30
    assert any(one.reason == "Schedule" and "fewer pods" in one.message for one in status.evidence.notes)


def test_a_smooth_load_gets_no_floors():
    assert not status_of(WEB, lived(WEB, daily(5, 30, 14)), AnalyticsType.COMBINED, CONFIG).proposal.effective_hpa.crons


@pytest.mark.parametrize("type_", [AnalyticsType.COMBINED, AnalyticsType.HPA])
def test_floors_stay_once_merged(type_):
    load = leaping(9, 8)
    subject = case(WEB, lived(WEB, load), type_, CONFIG)
    advice = advise(type_, subject)
    first, of = render_status(type_, subject, advice, RecommendationStatus()), merged(WEB, advice)

    second = status_of(of, lived(of, load), type_, CONFIG, previous=first)

    assert second.proposal.effective_hpa.crons == first.proposal.effective_hpa.crons != []


def test_an_overnight_window_ends_on_the_next_weekdays():
    cron = to_cron(Window(time_zone="UTC", weekdays=[0, 1, 2, 3, 4], start_minute=22 * 60, minutes=480, replicas=5), 0)

    assert (cron.start, cron.end) == ("0 22 * * 1-5", "0 6 * * 2-6")


def test_a_window_follows_a_change_of_the_clocks():
    window = Window(time_zone=BERLIN, weekdays=list(range(7)), start_minute=9 * 60, minutes=60, replicas=5)
    times = ("2026-03-28T08:30Z", "2026-03-28T07:30Z", "2026-03-29T07:30Z", "2026-03-29T08:30Z")

    floors = floors_at([window], np.array([int(datetime.fromisoformat(one).timestamp()) for one in times]))

    assert floors.tolist() == [5, 0, 5, 0]
    assert not is_on_every_clock(2 * 60 + 30, BERLIN, NOW)


def windows_for(levels):
    """`levels` is the height of the leap at nine on each weekday."""
    times = series(np.zeros(14 * DAY_STEPS)).times - 300
    days = [datetime.fromtimestamp(one, ZoneInfo(BERLIN)).weekday() for one in times]
    load = np.where(leaping(9, 8) > 3, np.array(levels, dtype=float)[days], 3)
    return advise(
        AnalyticsType.COMBINED, case(WEB, lived(WEB, load), AnalyticsType.COMBINED, CONFIG)
    ).autoscaler.windows


def test_a_weekend_with_a_lower_leap_gets_a_lower_floor():
    working, weekend = windows_for([30] * 5 + [12] * 2)

    assert (working.weekdays, weekend.weekdays) == ([0, 1, 2, 3, 4], [5, 6])
    assert working.replicas / weekend.replicas == pytest.approx(2.5, rel=0.1)


@pytest.mark.parametrize(
    ("levels", "weekdays"),
    [
        ([30, 30, 30, 30, 3, 3, 30], [[0, 1, 2, 3, 6]]),
        ([30, 30, 3, 30, 30, 3, 3], [[0, 1, 2, 3, 4]]),
        ([30, 30, 30, 30, 12, 3, 3], [[0, 1, 2, 3], [4]]),
        ([30, 28, 30, 26, 30, 24, 24], [list(range(7))]),
    ],
)
def test_only_a_week_from_monday_to_friday_is_filled_in(levels, weekdays):
    assert [one.weekdays for one in windows_for(levels)] == weekdays


@pytest.mark.parametrize("zone", ["localtime", "Factory", "posix/Europe/Berlin", "right/UTC", "posixrules", "Europe"])
def test_a_time_zone_is_one_that_any_machine_knows(zone):
    with pytest.raises(InputError, match="IANA"):
        resolve_config(AnalyticsType.COMBINED, [{"time-zone": zone}])
