"""Finds the recurring times at which an autoscaler is too late, and floors that rise ahead of them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from sizewright.api.hpa_metrics import cpu_target
from sizewright.api.memory import Window
from sizewright.api.objects import changed
from sizewright.base.errors import Reason
from sizewright.base.units import DAY, HOUR, MINUTE, ceil
from sizewright.domain.advice import Case
from sizewright.domain.decision import Plan
from sizewright.domain.history import Floats
from sizewright.domain.pods import PodShape
from sizewright.domain.schedule import MINUTES_A_DAY, is_on_every_clock, minute_of_week, to_cron
from sizewright.domain.workload import Autoscaler
from sizewright.guards.dead_band import kept
from sizewright.usage.demand import Demand
from sizewright.usage.hpa_replay import Counts
from sizewright.usage.profile import Profile

_MOST_WINDOWS = 4
# Leaps within this many minutes of the same time of day are the same leap.
_REACH_MINUTES = 40
_START_GRAIN, _END_GRAIN = 15, 30
_LONGEST_MINUTES = 12 * 60
_FEWEST_DAYS = 3
# Weekdays whose leaps differ by more than this get floors of their own.
_SAME_LEVEL = 1.5


def find_windows(case: Case, demand: Demand, hpa: Autoscaler, shape: PodShape) -> tuple[Window, ...]:
    """For this autoscaler, which has none yet. Only a load with a cycle has any."""
    if not _takes_schedule(case) or hpa.period_seconds is None or not cpu_target(hpa.metrics):
        return ()
    needs = demand.by_cpu(hpa.metrics, shape)
    is_late = demand.by_step(demand.under(hpa, shape).is_overloaded).at(demand.times) > 0
    # Each step is taken by its start.
    clock = minute_of_week(demand.times - demand.step, case.config.replicas.time_zone)
    onsets = np.flatnonzero(is_late & ~np.append(False, is_late[:-1]))
    windows: list[Window] = []
    while len(onsets) and len(windows) < _MOST_WINDOWS:
        apart = _apart(clock[onsets][:, None], clock[onsets])
        near = np.abs(apart) <= _REACH_MINUTES
        days = demand.times[onsets] // DAY
        centre = max(range(len(onsets)), key=lambda index: len(set(days[near[index]].tolist())))
        members, start = onsets[near[centre]], int(clock[onsets[centre]] - apart[centre][near[centre]].max())
        onsets = onsets[~near[centre]]
        if found := _windows(case, demand, needs, clock, members, start):
            windows += (
                changed(one, replicas=min(one.replicas, hpa.max_replicas))
                for one in found
                if one.replicas > hpa.min_replicas
            )
        elif len(set(days[near[centre]].tolist())) < 2:
            break
    return tuple(sorted(windows[:_MOST_WINDOWS], key=lambda one: (one.start_minute, one.weekdays)))


def _apart(first: Counts, second: Counts | int) -> Counts:
    """In minutes of the day, the shorter way round."""
    return np.asarray((first - second + MINUTES_A_DAY // 2) % MINUTES_A_DAY - MINUTES_A_DAY // 2)


def _windows(case: Case, demand: Demand, needs: Floats, clock: Counts, onsets: Counts, earliest: int) -> list[Window]:
    """For the leaps at one time of day, the highest first."""
    zone, hour = case.config.replicas.time_zone, max(1, HOUR // demand.step)
    # The history shows a leap up to a step late.
    start = (earliest - math.ceil((demand.startup_seconds + demand.step) / MINUTE)) // _START_GRAIN * _START_GRAIN
    while not is_on_every_clock(start, zone, case.now):
        start -= _START_GRAIN
    start %= MINUTES_A_DAY
    leads = (clock[onsets] - start) % MINUTES_A_DAY
    # One leap a day, and the day is that of the window's start.
    _, first = np.unique(np.rint((demand.times[onsets] - demand.times[onsets].min()) / DAY), return_index=True)
    onsets, leads = onsets[first], leads[first]
    weekdays = (clock[onsets] - leads) // MINUTES_A_DAY % 7
    if not _recurs(weekdays):
        return []
    levels, windows = np.array([needs[at : at + hour].max() for at in onsets]), []
    for group in reversed(_by_level(weekdays, levels)):
        own = np.isin(weekdays, group)
        replicas = ceil(float(np.median(levels[own])))
        # It lasts for as long as the load calls for about as many pods anyway.
        lasts = [np.append(needs[at + hour // 2 :] < 0.8 * replicas, True).argmax() + hour // 2 for at in onsets[own]]
        length = min(float(np.median(leads[own] + np.array(lasts) * demand.step / MINUTE)), _LONGEST_MINUTES)
        end = math.ceil((start + max(length, leads[own].max() + _END_GRAIN)) / _END_GRAIN) * _END_GRAIN
        while not is_on_every_clock(end, zone, case.now):
            end += _END_GRAIN
        days = _readable(group, weekdays[~own].tolist())
        windows.append(
            Window(time_zone=zone, weekdays=days, start_minute=start, minutes=end - start, replicas=replicas)
        )
    return windows


def _recurs(weekdays: Counts) -> bool:
    return len(weekdays) >= _FEWEST_DAYS or len(set(weekdays.tolist())) < len(weekdays)


def _by_level(weekdays: Counts, levels: Floats) -> list[list[int]]:
    """The weekdays that can share a floor, the lowest first."""
    usual = {day: float(np.median(levels[weekdays == day])) for day in sorted(set(weekdays.tolist()))}
    groups: list[list[int]] = []
    for day in sorted(usual, key=usual.__getitem__):
        if groups and usual[day] <= usual[groups[-1][0]] * _SAME_LEVEL:
            groups[-1].append(day)
        else:
            groups.append([day])
    # A leap that was higher once is no reason for a higher floor every week.
    while len(groups) > 1 and not _recurs(weekdays[np.isin(weekdays, groups[-1])]):
        groups[-2:] = [groups[-2] + groups[-1]]
    return groups


def _readable(weekdays: Collection[int], taken: Collection[int]) -> list[int]:
    """A day on which the leap was just small enough is no reason to leave it out of a working week.

    Five days with a Saturday or Sunday among them are another working week, such as Sunday to Thursday.
    """
    working = sum(day < 5 for day in weekdays)
    is_filled = working >= 4 and (working == len(weekdays) or len(weekdays) >= 6)
    return sorted({*weekdays, *(day for day in range(5) if is_filled and day not in taken)})


def noting_schedule(plan: Plan, windows: Sequence[Window], gain: str) -> Plan:
    crons = (to_cron(window, 0) for window in windows)
    floors = "; ".join(f"{one.target_replicas} pods {one.description} ({one.timezone})" for one in crons)
    return plan.noting(Reason.SCHEDULE, f"floors rise ahead of recurring peaks: {floors}. In the replay {gain}")


def with_schedule(case: Case, profile: Profile, plan: Plan) -> Plan:
    """Adds floors to the autoscaler of the formulas, where they end most of its overload."""
    hpa, shape, keys = plan.autoscaler, case.workload.shape, case.config.replicas
    if not (hpa and keys.schedule and (demand := profile.demand)):
        return plan
    before = demand.under(hpa, shape)

    def helps(windows: tuple[Window, ...]) -> bool:
        after = demand.under(replace(hpa, windows=windows), shape)
        return before.time_overloaded > keys.overload_budget and after.time_overloaded <= before.time_overloaded / 2

    if not helps(windows := kept(case, [stored_windows(case)], helps) or find_windows(case, demand, hpa, shape)):
        return plan
    after = demand.under(scheduled := replace(hpa, windows=windows), shape)
    gain = (
        f"they take the time overloaded from {before.time_overloaded:.2%} to {after.time_overloaded:.2%}, for "
        f"{after.average_replicas / before.average_replicas - 1:.0%} more pods"
    )
    return noting_schedule(replace(plan, autoscaler_draft=scheduled), windows, gain)


def stored_windows(case: Case) -> tuple[Window, ...]:
    keys = case.config.replicas
    return tuple(one for one in case.memory.windows or () if _takes_schedule(case) and one.time_zone == keys.time_zone)


def _takes_schedule(case: Case) -> bool:
    hpa = case.workload.autoscaler
    return case.config.replicas.schedule and not (hpa and hpa.has_formula)
