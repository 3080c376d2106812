"""Makes the advice again from the older history alone, and replays the newest part against it."""

import math
from collections.abc import Callable

from sizewright.api.backtest import Backtest
from sizewright.api.evidence import Evidence
from sizewright.api.objects import changed
from sizewright.api.proposal import Proposal
from sizewright.api.recommendation import RecommendationStatus
from sizewright.assess.scores import score
from sizewright.base.units import (
    DAY,
    HOUR,
    format_amount,
    format_amounts,
    format_duration,
)
from sizewright.domain.advice import Advice, Case, NoAdviceError

_LEAST_SECONDS = 2 * DAY
_MOST_DAYS = 2
_FAR = 1.3


def backtest(case: Case, proposed: Advice, advise: Callable[[Case], Advice]) -> Backtest:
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
    later = case.history.between(split + 1, math.inf)
    fit_length = format_duration(round((span - end + split) / HOUR) * HOUR)
    message = (
        f"Fitted on the {fit_length} before the last {days}d, which were then replayed{_distance(fitted, proposed)}"
    )
    return Backtest(**dict(changed(score(case, fitted, later, split, days), message=message)))


def _distance(fitted: Advice, proposed: Advice) -> str:
    """A backtest of other numbers is a test of the method, and says little of the proposal."""

    def numbers(advice: Advice) -> dict[str, tuple[int, str]]:
        hpa = advice.autoscaler
        counts = {
            "replicas": advice.replicas,
            "minReplicas": hpa and hpa.min_replicas,
            "maxReplicas": hpa and hpa.max_replicas,
        }
        return {name: (count, str(count)) for name, count in counts.items() if isinstance(count, int)} | {
            f"{one.present.name} {resource}{kind}": (amount, format_amount(resource, amount))
            for one in advice.containers
            for kind, amounts in (("", one.requests), (" limit", one.limits))
            for resource, amount in amounts.items()
        }

    old, new = numbers(fitted), numbers(proposed)
    far = [name for name in old if name in new and not 1 / _FAR <= old[name][0] / new[name][0] <= _FAR]
    pairs = ", ".join(f"{name} {old[name][1]} against {new[name][1]}" for name in far)
    return f"; its numbers are far from the proposal, so go by the replay: {pairs}" if far else ""


def still_valid(case: Case, advice: Advice, status: RecommendationStatus) -> Evidence | None:
    """The stored evidence on requests, while the settings and the advice stand, until the daily refresh."""
    proposal, evidence, written = status.proposal or Proposal(), status.evidence, status.last_update_time
    if not (evidence and written and evidence.backtest and evidence.backtest.start) or advice.evidence.replicas:
        return None
    replayed_until = evidence.backtest.start.timestamp() + (evidence.backtest.days or 0) * DAY
    if evidence.config_hash != case.config.digest or case.now - min(written.timestamp(), replayed_until) >= DAY:
        return None
    stored = [
        (old.container_name, old.requests or {}, old.limits or {}, new.target, new.limits or {})
        for old, new in zip(evidence.containers or (), proposal.containers or (), strict=False)
    ]
    current = [
        (
            one.present.name,
            *map(format_amounts, (one.present.effective_requests, one.present.limits, one.requests, one.limits)),
        )
        for one in advice.containers
    ]
    return evidence if stored == current else None
