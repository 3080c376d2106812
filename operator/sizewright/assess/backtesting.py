"""Makes the advice again from the older history alone, and replays the newest part against it."""

import math
from collections.abc import Callable
from contextlib import suppress

from sizewright.api.backtest import Backtest
from sizewright.api.codec import analysed_values, proposed_values
from sizewright.api.evidence import Evidence
from sizewright.api.objects import changed
from sizewright.api.proposal import Proposal
from sizewright.api.recommendation import RecommendationStatus
from sizewright.api.values import COUNTS, LIMIT, Key
from sizewright.assess.scores import score
from sizewright.base.units import DAY, HOUR, format_duration
from sizewright.domain.advice import Advice, Case, NoAdviceError
from sizewright.domain.pods import values_of
from sizewright.usage.profile import Profile

_LEAST_SECONDS = 2 * DAY
_MOST_DAYS = 2
_FAR = 1.3


def backtest(case: Case, profile: Profile, proposed: Advice, advise: Callable[[Case], Advice]) -> Backtest:
    series = case.history.series
    end = min(case.now, max((one.end for one in series), default=case.now))
    span = end - min((one.start - one.step for one in series), default=end)
    if span < _LEAST_SECONDS - HOUR:
        needed, found = format_duration(_LEAST_SECONDS), format_duration(span)
        return Backtest(message=f"The history is too short: a backtest needs {needed}, and there is {found}")
    days = min(_MOST_DAYS, max(1, round(span / DAY / 4)))
    # On the hour, so that no step of memory straddles it.
    split = math.ceil((end - days * DAY) / HOUR) * HOUR
    try:
        fitted = advise(case.as_of(split))
    except NoAdviceError as verdict:
        message = f"The history before the last {days}d is too short or gives no advice: {verdict.reason}"
        return Backtest(message=message)
    fit_length = format_duration(round((span - end + split) / HOUR) * HOUR)
    message = (
        f"Fitted on the {fit_length} before the last {days}d, which were then replayed{_distance(fitted, proposed)}"
    )
    return Backtest(**dict(changed(score(case, fitted, profile.since(split + 1), split, days), message=message)))


def _distance(fitted: Advice, proposed: Advice) -> str:
    """A backtest of other numbers is a test of the method, and says little of the proposal."""
    old, new = fitted.plan.values, proposed.plan.values
    keys = (*COUNTS, *sorted((key for key in old if key.is_of_container), key=lambda key: _place(fitted, key)))
    far = [key for key in keys if (a := old.get(key)) and (b := new.get(key)) and not 1 / _FAR <= a / b <= _FAR]
    pairs = ", ".join(
        f"{f'{key.container} {key.setting}'.strip()} {key.text(old[key])} against {key.text(new[key])}" for key in far
    )
    return f"; its numbers are far from the proposal, so go by the replay: {pairs}" if far else ""


def _place(advice: Advice, key: Key) -> tuple[int, bool]:
    return advice.plan.containers.index(advice.plan.container(key)), key.field == LIMIT


def still_valid(case: Case, advice: Advice, status: RecommendationStatus) -> Evidence | None:
    """The stored evidence on requests, while the settings and the advice stand, until the daily refresh."""
    proposal, evidence, written = status.proposal or Proposal(), status.evidence, status.last_update_time
    if (
        not (evidence and written and evidence.backtest and evidence.backtest.start)
        or advice.sizes_count
        or advice.is_empty
    ):
        return None
    replayed_until = evidence.backtest.start.timestamp() + (evidence.backtest.days or 0) * DAY
    if evidence.config_hash != case.config.digest or case.now - min(written.timestamp(), replayed_until) >= DAY:
        return None
    today, advised = values_of(advice.plan.containers), advice.plan.values
    with suppress(ValueError):
        if (analysed_values(evidence), proposed_values(proposal)) == (today, advised):
            return evidence
    return None
