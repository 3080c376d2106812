"""Find a new level that has held for a day or more, and restate the days before it at that level.

The estimators are medians over a week, weighed on that week, so left alone they take days to give up an old level.
"""

import math
import statistics
from dataclasses import dataclass, replace

import numpy as np

from sizewright.forecasting.arrays import ROUNDING, Floats, column_medians, known_column_medians, median, upper_quantile
from sizewright.forecasting.blending import COVERAGE, margin
from sizewright.forecasting.days import WEEK_DAYS, Grid, fill_gaps, hourly_means
from sizewright.forecasting.estimators import fft_filter

MIN_OLD_DAYS = 3
# Friday evening to Monday morning fits in this.
WEEKEND_DAYS = 3
# Smaller moves often turn back, and the estimators follow them well enough.
MIN_SHIFT_SHARE = 0.25
SHIFT_OVER_SCATTER = 4.0
# A day is put down to the weekly cycle if the same day a week before went this much of the way.
WEEKLY_SHARE = 0.25
# An old day this near the new level, as a share of the shift, has been there before.
VISIT_SHARE = 0.1
MIN_AGREEMENT = 0.9
MAX_MISFIT = 0.5
RETURN_HOURS = 2
# Traffic multiplies more often than it adds, so another stretch must fit clearly better than the levels' ratio.
NEAR_TIE = 1.15
# Past this ratio the machine was idle, and its old days say nothing of its new shape.
MAX_STRETCH = 5.0


@dataclass(frozen=True)
class Shift:
    days: Floats  # the table to forecast from, with its gaps
    settled_days: int = WEEK_DAYS  # the last held-out days, whose errors are not the shift's own
    least_margin: float = 0.0  # restated days can be calmer than the new level really is
    doubt: float = 1.0  # widens the margin while few days have shown the new level

    def margin(self, residuals: Floats, *, days_ahead: int) -> Floats:
        settled = residuals[-self.settled_days :]
        margins = margin(settled if np.isfinite(settled).any() else residuals, days_ahead=days_ahead)
        return np.maximum(self.doubt * margins, self.least_margin)


@dataclass(frozen=True)
class _Move:
    """A sample at the old level becomes `stretch` times itself, plus `lift` for its time of day."""

    stretch: float
    lift: Floats


def find_shift(grid: Grid, *, earliest: int = MIN_OLD_DAYS) -> Shift | None:
    """The table at its latest level, or None if no shift has its first whole day at row `earliest` or later."""
    if len(grid.days) <= earliest:
        return None
    hours = hourly_means(grid)
    if np.isfinite(hours[-1]).mean() < 0.5:
        return None
    filled = fill_gaps(hours)
    means: list[float] = filled.mean(axis=1).tolist()
    for first in range(earliest, len(hours)):
        if not _stands_out(means, first) or not (move := _fit(hours, filled, first)):
            continue
        if len(hours) - first > WEEK_DAYS:
            # The estimators' week is all at the new level, but a held-out day needed most of its own week there.
            settled = Shift(grid.days, settled_days=len(hours) - first - WEEK_DAYS // 2 - 1)
            return find_shift(replace(grid, days=grid.days[first:])) or settled
        shift = _restate(grid.days, first, move, may_return=_has_recovered(means, first))
        return find_shift(replace(grid, days=shift.days), earliest=first + 1) or shift
    return None


def _stands_out(means: list[float], first: int) -> bool:
    """Whether the days from `first` on are off the old level, by more than chance or the day of the week explains."""
    old = means[:first][-WEEK_DAYS:]
    level = statistics.median(old)
    scatter = 0.0 if _is_record_low(means, first) else statistics.median(abs(mean - level) for mean in old)
    least = max(SHIFT_OVER_SCATTER * scatter, MIN_SHIFT_SHARE * abs(level), ROUNDING)
    if abs(means[first] - level) < least:
        return False
    for day in range(first, len(means)):
        change = means[day] - level
        if abs(change) < least:
            continue
        if 0 <= day - WEEK_DAYS < first:
            weekly = (means[day - WEEK_DAYS] - level) / change > WEEKLY_SHARE
        else:
            weekly = change < 0 and len(means) - first < WEEKEND_DAYS
        if not weekly:
            return True
    return False


def _is_record_low(means: list[float], first: int) -> bool:
    """An erratic machine cannot fall by several times its scatter, so being far under every old day must do."""
    # The day before `first` may be partly at the new level.
    return 0 <= max(means[first:]) < min(means[: first - 1]) / 2


def _has_recovered(means: list[float], first: int) -> bool:
    """Whether a recent drop is to a level that the machine has come back from before, other than every week."""
    old, new = statistics.median(means[:first][-WEEK_DAYS:]), statistics.median(means[first:])
    if new >= old or len(means) - first > WEEKEND_DAYS:
        return False
    low = {day for day, mean in enumerate(means) if mean < new + VISIT_SHARE * (old - new)}
    return any(day < first - 1 and not {day - WEEK_DAYS, day + WEEK_DAYS} & low for day in low)


def _references(days: Floats, first: int) -> Floats:
    """Two accounts of each day had nothing changed: the usual old day, and the old day a week before."""
    references = np.empty((2, *days.shape))
    references[:] = known_column_medians(days[:first][-WEEK_DAYS:])
    week_before = days[:-WEEK_DAYS][:first]
    references[1, WEEK_DAYS : WEEK_DAYS + len(week_before)] = week_before
    return references


def _residuals(actual: Floats, references: Floats) -> Floats:
    """From the nearer of the two references."""
    usual, weekly = actual - references
    nearer: Floats = np.where(np.abs(weekly) < np.abs(usual), weekly, usual)
    return nearer


def _fit(hours: Floats, filled: Floats, first: int) -> _Move | None:
    """The move that takes the old days to those from `first` on, if it has held throughout."""
    # Gaps were filled with the old shape, so they are no evidence about the new days.
    new, references = hours[first:], _references(filled, first)[:, first:]
    known = np.isfinite(new)
    actual, expected = new[known], references[:, known]
    stretch, lift = _line(actual, expected)

    residuals = _residuals(new, stretch * references + lift)
    before, after = np.abs(_residuals(new, references)), np.abs(residuals)
    gains = np.where(known, before - after, 0.0)
    stakes = np.abs(gains).sum(axis=1)
    # Each day must agree, or a long shift would outvote a day that has left it. A quiet weekend has little to say.
    agreed = (np.maximum(gains, 0).sum(axis=1) >= MIN_AGREEMENT * stakes) | (stakes < stakes.max() / 4)
    if not agreed.all() or median(after[known]) > MAX_MISFIT * before[known].mean():
        return None
    scatter = median(np.abs(filled[:first][-WEEK_DAYS:] - references[0, 0]).mean(axis=1))
    if gains[known].mean() <= ROUNDING + (0.0 if _is_record_low(filled.mean(axis=1).tolist(), first) else scatter):
        return None
    # At the old level to begin with, the shift came later; at the end, it was an incident and is over.
    unmoved = gains[known] < -gains[known].mean() / 2
    if unmoved[0] or unmoved[-RETURN_HOURS:].all():
        return None

    woke = bool(actual.mean() > MAX_STRETCH * abs(expected[0].mean()))
    return _Move(stretch, lift + _reshaping(np.nan_to_num(residuals), woke=woke))


def _reshaping(residuals: Floats, *, woke: bool) -> Floats:
    """The change of daily shape that the new days agree on. One day is believed only if there was no shape before."""
    if len(residuals) == 1:
        return residuals[0] if woke else np.zeros(residuals.shape[1])
    # Two days have no majority, so the old shape casts the third vote.
    votes = np.vstack((residuals, np.zeros(residuals.shape[1]))) if len(residuals) == 2 and not woke else residuals
    return fft_filter(column_medians(votes), residuals)


def _line(actual: Floats, expected: Floats) -> tuple[float, float]:
    """The stretch and lift that fit best: the load multiplied, gained a constant, lost its shape, or a mix."""
    lines = []
    for reference in expected:
        busy, swings = reference > ROUNDING, reference - reference.mean()
        ratio = median(actual[busy] / reference[busy]) if busy.any() else 1.0
        ratio = ratio if 0 <= ratio <= MAX_STRETCH else 1.0
        slope = min(max(swings @ actual / (swings @ swings + ROUNDING**2), 0.0), max(ratio, 1.0))
        lines += [(stretch, median(actual - stretch * reference)) for stretch in (ratio, 1.0, 0.0, float(slope))]
    stretches, lifts = np.array(lines).T[..., None, None]
    errors = np.abs(actual - stretches * expected - lifts).min(axis=1).mean(axis=1)
    return lines[int(np.argmax(errors <= NEAR_TIE * errors.min() + ROUNDING))]


def _restate(days: Floats, first: int, move: _Move, *, may_return: bool) -> Shift:
    slots, bins = days.shape[1], len(move.lift)
    lift = np.interp((np.arange(slots) + 0.5) / slots, (np.arange(bins) + 0.5) / bins, move.lift, period=1)
    references = _references(fill_gaps(days), first)
    residuals = _residuals(days, move.stretch * references + lift)
    # The shift began where the most is gained by reading all that follows at the new level.
    gains = np.nan_to_num(np.abs(_residuals(days, references)) - np.abs(residuals)).ravel()
    start = int(np.argmin(np.cumsum(gains[: first * slots + slots // 4]))) + 1
    moved = np.clip(move.stretch * days + lift, np.nanmin(days), np.nanmax(days))
    restated = np.append(moved.ravel()[:start], days.ravel()[start:]).reshape(days.shape)
    surprises = (days - move.stretch * references[0] - lift).ravel()[0 if may_return else start :]
    least_margin = upper_quantile(surprises[np.isfinite(surprises)], COVERAGE)
    return Shift(restated, least_margin=least_margin, doubt=math.sqrt(1 + 1 / (len(days) - first)))
