"""Compares the time after an applied change with the time before it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.follow_up import AppliedChange, FollowUp, Regression
from sizewright.api.objects import changed
from sizewright.api.values import Values
from sizewright.assess.follow_up.changes import FOLLOWED_SECONDS
from sizewright.assess.follow_up.rollout import reached_at, unreached
from sizewright.assess.follow_up.service import baseline_of, has_enough, worsenings
from sizewright.assess.follow_up.suspects import own_suspects
from sizewright.assess.follow_up.symptoms import PRESSURES, Measure, Observation, Symptom
from sizewright.base.errors import Reason
from sizewright.base.units import DAY, HOUR, MINUTE, WEEK, format_length, format_time, plural, to_datetime
from sizewright.config.signal_queries import AUTO
from sizewright.domain.history import RESTARTS, History
from sizewright.domain.workload import Workload

WATCHED_SECONDS = DAY
# How much of each it takes, beyond twice what the time before would lead one to expect, and beyond chance.
_LEAST_COUNT = {Reason.OOM_KILLS: 1, Reason.EVICTIONS: 1, Reason.RESTARTS: 3, Reason.PENDING_PODS: 1}
_LEAST_RISE, _LEAST_SECONDS = 0.1, 15 * MINUTE
# The gravest first.
_WORDS = {
    Reason.OOM_KILLS: "was OOM-killed in {pods}",
    Reason.EVICTIONS: "was evicted for memory in {pods}",
    Reason.RESTARTS: "restarted {times}",
    Reason.PENDING_PODS: "has {pods} for which there is no node",
    Reason.ERRORS: "failed",
    Reason.SLOW_REQUESTS: "took longer than",
    Reason.MEMORY_PRESSURE: "waited for memory {share} of the time",
    Reason.THROTTLING: "was throttled {share} of the time",
    Reason.CPU_PRESSURE: "waited for CPU {share} of the time",
    Reason.MEMORY_ABOVE_REQUEST: "was above its memory request {share} of the time",
    Reason.CPU_ABOVE_REQUEST: "was above its CPU request {share} of the time",
    Reason.AT_MAX_REPLICAS: "was at maxReplicas {share} of the time",
}


def followed(follow_up: FollowUp, now: float) -> list[AppliedChange]:
    """The time begins with the first pod that has the values, however long the rollout takes."""
    return [
        one
        for one in follow_up.ours
        if one.standing(follow_up.values) and (one.reached_at is None or _age(one, now) < FOLLOWED_SECONDS)
    ]


def is_in_first_day(follow_up: FollowUp, now: float) -> bool:
    return any(_age(one, now) < WATCHED_SECONDS for one in followed(follow_up, now))


def _age(change: AppliedChange, now: float) -> float:
    return now - (change.reached_at or change.at).timestamp()


def judge(
    follow_up: FollowUp, workload: Workload, history: History, now: int, tolerated: float = 0, chosen: str = AUTO
) -> FollowUp:
    """`tolerated` is the share of the time that the keys leave above a request, and `chosen` the key signals."""
    judged, changes = follow_up, []
    for change in follow_up.changes or ():
        if change in followed(follow_up, now):
            if change.before_seconds is None:
                change = _with_before(change, follow_up.values, workload, history, tolerated)
            if change.reached_at is None and (reached := reached_at(change, follow_up.values, workload, history)):
                change = changed(change, reached_at=to_datetime(reached))
            if history.traffic and lacks_baseline(change, chosen):
                at = change.at.timestamp()
                change = changed(change, service=baseline_of(history.traffic.between(at - WEEK, at), chosen))
            change = changed(change, lacks_history=_lacks_history(change, workload, history, now) or None)
            change = changed(change, signals=list(_signals(change, history, now)) or None)
            change = _judged(change, follow_up, workload, history, now)
            for key in filter(change.cuts, change.harmful):
                if change.regression:
                    failed, worked = change.to[key], change.earlier[key]
                    judged = judged.with_setback(key, failed, worked, change.regression.at, is_reverted=False)
        changes.append(change)
    return changed(judged, changes=changes or None)


def lacks_baseline(change: AppliedChange, chosen: str) -> bool:
    return change.service is None or change.service.chosen != chosen


def _signals(change: AppliedChange, history: History, now: int) -> Iterator[str]:
    if change.before_seconds and not change.lacks_history:
        yield "usage"
        if any(name.endswith(Reason.CPU_PRESSURE) for name in change.before or ()):
            yield "pressure"
    service, traffic = change.service, history.traffic
    if service and traffic and has_enough(service, traffic.between((change.reached_at or change.at).timestamp(), now)):
        yield from dict.fromkeys(
            "errors" if one.slower_than_seconds is None else "latency" for one in service.usual or ()
        )


def _lacks_history(change: AppliedChange, workload: Workload, history: History, now: int) -> bool:
    """Whether the history ends well before a time at which pods are known to have run."""
    if change.reached_at is None or _age(change, now) < HOUR:
        return False
    is_running = any(pod.ready_since and pod.created_at < now - HOUR for pod in workload.active_pods)
    ran_at = now if is_running else change.reached_at.timestamp()
    return ran_at > now - WEEK + HOUR and all(one.end < ran_at - HOUR for one in history.series)


def _with_before(
    change: AppliedChange, values: Values, workload: Workload, history: History, tolerated: float
) -> AppliedChange:
    """It is measured once, since that time passes out of the window. Without history it is tried again."""
    at = change.at.timestamp()
    start = min((one.start - one.step for one in history.series), default=at)
    newer = [pod.name for pod in workload.pods if pod.created_at >= at and not workload.is_stateful]
    period = Observation(workload, history, {**values, **change.from_}, min(start, at - DAY), at - 1, newer)
    # A pressure of 0 is kept, since only its being there shows that the store had the series.
    measured = (*period.events(), *period.shares())
    figures = {
        str(symptom): one.value for symptom, one in measured if one.value or symptom.reason in PRESSURES.values()
    }
    seconds = int(at - start) if start < at else None
    if not history.symptoms.get(RESTARTS):
        # The old pods have taken their counts with them, but for what the last run noted.
        for name, weekly in (change.before or {}).items():
            figures[name] = max(figures.get(name, 0), math.ceil(weekly * (seconds or WEEK) / WEEK))
    return changed(change, before=figures or None, before_seconds=seconds, tolerated_share=tolerated)


def _start(change: AppliedChange, follow_up: FollowUp) -> float:
    """What happened before a part of the change was taken back says nothing of the part that is left."""
    steps_back = (
        one.at
        for one in follow_up.changes or ()
        if one.at > change.at and any(key.is_cut(one.to[key], change.to[key]) for key in one.to.keys() & change.to)
    )
    return max([change.reached_at or change.at, change.reverted_at or change.at, *steps_back]).timestamp()


def _of_the_service(
    change: AppliedChange, follow_up: FollowUp, history: History, now: int
) -> Iterator[tuple[Symptom, str]]:
    if not (change.service and change.reached_at and history.traffic):
        return
    end = change.released_at.timestamp() if change.released_at else now
    for bound, share, expected in worsenings(change.service, history.traffic, _start(change, follow_up), end):
        reason, edge = (Reason.ERRORS, "") if bound is None else (Reason.SLOW_REQUESTS, f" {1000 * bound:g} ms")
        yield (
            Symptom(reason),
            f"Since the change, {share:.2%} of its requests {_WORDS[reason]}{edge}, where {expected:.2%} is usual at "
            "those hours and that load",
        )


def _measured(
    change: AppliedChange, follow_up: FollowUp, workload: Workload, history: History, now: int
) -> Iterator[tuple[Symptom, Measure, float]]:
    """Each with the length of its period."""
    start, others = _start(change, follow_up), unreached(change, follow_up.values, workload, history)
    whole = Observation(workload, history, follow_up.values, start, now, others)
    own = replace(whole, end=change.released_at.timestamp()) if change.released_at else whole
    # A bad day must not be lost among the good ones before it.
    for period in (replace(whole, start=now - DAY), whole) if start < now - DAY else (whole,):
        for symptom, measure in period.events():
            if symptom.reason is Reason.OOM_KILLS or own is whole:
                yield symptom, measure, now - period.start
    for period in (replace(own, start=own.end - DAY), own) if start < own.end - DAY else (own,):
        for symptom, measure in period.shares() if change.before_seconds else ():
            yield symptom, measure, period.end - period.start


def _judged(
    change: AppliedChange, follow_up: FollowUp, workload: Workload, history: History, now: int
) -> AppliedChange:
    at, before = change.at.timestamp(), change.before or {}
    span = f"the {format_length(max(HOUR, change.before_seconds))}" if change.before_seconds else "the time"
    of_the_pods = (
        (symptom, _compared(symptom, after.value, before.get(str(symptom), 0), span))
        for symptom, after, seconds in _measured(change, follow_up, workload, history, now)
        if _is_worse(change, symptom, after, seconds, is_batch=workload.is_batch)
    )
    worse = {
        symptom: (figures, suspects)
        for symptom, figures in (*of_the_pods, *_of_the_service(change, follow_up, history, now))
        if (suspects := own_suspects(change, follow_up, symptom))
    }
    known = change.regression
    # A pod that has found a node at last has taken no harm.
    if known and known.reason == Reason.PENDING_PODS and Symptom(Reason.PENDING_PODS) not in worse:
        known = None
    if not worse:
        return changed(change, regression=known)
    ordered = sorted(worse, key=lambda one: list(_WORDS).index(one.reason))
    figures = ". ".join(worse[one][0] for one in ordered)
    message = f"{figures}. The change, at {format_time(at)}, set {change.describe()}. {_of_images(change, workload)}"
    keys = {*(key for _, suspects in worse.values() for key in suspects), *(known.values if known else ())}
    reason = min((ordered[0].reason, *(one for one in _WORDS if known and one == known.reason)), key=list(_WORDS).index)
    regression = Regression(
        at=known.at if known else to_datetime(now), reason=reason, message=message, values=sorted(keys, key=str)
    )
    # Where the first evidence has passed out of the window, its figures stay.
    return changed(
        change,
        regression=changed(regression, message=known.message) if known and reason != ordered[0].reason else regression,
    )


def _is_worse(change: AppliedChange, symptom: Symptom, after: Measure, seconds: float, *, is_batch: bool) -> bool:
    figures = change.before or {}
    before = figures.get(str(symptom), 0)
    if symptom.reason in _LEAST_COUNT:
        rate = before / (change.before_seconds or WEEK)
        if symptom.reason is Reason.RESTARTS or (symptom.reason is Reason.OOM_KILLS and before):
            # A pod that is killed again and again counts once, and only its restarts show how often.
            restarts = figures.get(str(symptom._replace(reason=Reason.RESTARTS)), 0)
            # A week without a restart may have been luck.
            rate = max(rate, restarts / (change.before_seconds or WEEK), 1 / WEEK)
        expected = rate * max(seconds, 0)
        return after.value >= math.floor(2 * expected + 3 * math.sqrt(expected)) + _LEAST_COUNT[symptom.reason]
    if symptom.reason in PRESSURES.values() and str(symptom) not in figures:
        return False
    is_by_design = symptom.reason in (Reason.CPU_ABOVE_REQUEST, Reason.MEMORY_ABOVE_REQUEST)
    usual = before + ((change.tolerated_share or 0) if is_by_design else 0)
    # The first hours may be the day's peak, so they must bring more than a whole day used to. A job's day is shorter.
    day = min(DAY, after.seconds * DAY / seconds) if is_batch and seconds >= DAY else DAY
    is_lasting = after.value * min(after.seconds, DAY) >= min(1.5 * usual, usual + _LEAST_RISE) * day + _LEAST_SECONDS
    return after.value > usual + _LEAST_RISE and is_lasting


def _compared(symptom: Symptom, after: float, before: float, span: str) -> str:
    subject = f"Container {symptom.container}" if symptom.container else "It"
    words = _WORDS[symptom.reason].format(
        pods=plural(round(after), "pod"), times=plural(round(after), "time"), share=f"{after:.0%}"
    )
    earlier = f"{before:.0f}" if symptom.reason in _LEAST_COUNT else f"{before:.0%}"
    contrast = f"against {earlier}" if before else "and never"
    return f"{subject} {words} since the change, {contrast} in {span} before"


def _of_images(change: AppliedChange, workload: Workload) -> str:
    old = change.images or {}
    new = [
        f"{one.name} from {old[one.name]} to {one.image}"
        for one in workload.own_containers
        if old.get(one.name, one.image) != one.image
    ]
    return f"The image changed as well: {', '.join(new)}" if new else "No image changed"


def regressed_finding(follow_up: FollowUp, now: int) -> Finding | None:
    """None until advice has been applied."""
    if not follow_up.ours:
        return None
    last = (follow_up.regressed or follow_up.ours)[-1]
    if last.regression and last.harmful:
        reason = next((one for one in _WORDS if one == last.regression.reason), Reason.RESTARTS)
        return Finding(ConditionType.REGRESSED, True, reason, last.regression.message)
    subject = f"The advice that was applied at {format_time(last.at.timestamp())}"
    if last.reverted_at or last.regression:
        reason, message = Reason.REVERTED, f"{subject} has been taken back"
    elif any(one.lacks_history for one in followed(follow_up, now)):
        reason, message = Reason.NO_HISTORY, f"{subject} cannot be judged: Prometheus gave no recent history of it"
    elif last.reached_at is None and last in followed(follow_up, now):
        reason = Reason.WATCHING if _age(last, now) < WATCHED_SECONDS else Reason.NOT_ROLLED_OUT
        message = f"{subject} has not yet reached a pod that runs"
    elif _age(last, now) < WATCHED_SECONDS:
        reason, message = Reason.WATCHING, f"{subject} is in its first day, and nothing is worse so far"
    else:
        reason, message = Reason.HEALTHY, f"{subject} has made nothing worse"
    return Finding(ConditionType.REGRESSED, False, reason, message)
