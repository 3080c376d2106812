"""Compares the time after an applied change with the time before it."""

from dataclasses import replace

from sizewright.api.conditions import ConditionType, Finding
from sizewright.api.follow_up import AppliedChange, FollowUp, NamedValues, Regression, Setback
from sizewright.api.objects import changed
from sizewright.api.proposal import Setting
from sizewright.assess.follow_up.changes import FOLLOWED_SECONDS
from sizewright.assess.follow_up.symptoms import Measure, Stretch, Symptom
from sizewright.base.errors import Reason
from sizewright.base.units import CPU, DAY, HOUR, MEMORY, MINUTE, WEEK, format_duration, format_time, to_datetime
from sizewright.domain.history import History
from sizewright.domain.tunables import (
    Tunable,
    describe_change,
    earlier_values,
    has_values,
    is_cut,
    own_containers,
    standing,
)
from sizewright.domain.workload import Workload

WATCHED_SECONDS = DAY
# How much of each it takes, beyond twice what the time before would lead one to expect.
_LEAST_COUNT = {Reason.OOM_KILLS: 1, Reason.RESTARTS: 3, Reason.PENDING_PODS: 1}
_LEAST_RISE, _LEAST_SECONDS = 0.1, 15 * MINUTE
# The gravest first.
_WORDS = {
    Reason.OOM_KILLS: "pods that were OOM-killed",
    Reason.RESTARTS: "restarts",
    Reason.PENDING_PODS: "pods that find no node",
    Reason.THROTTLING: "throttled periods",
    Reason.MEMORY_ABOVE_REQUEST: "time above the memory request",
    Reason.CPU_ABOVE_REQUEST: "time above the CPU request",
    Reason.AT_MAX_REPLICAS: "time at maxReplicas",
}


def followed(follow_up: FollowUp, now: float, seconds: int = FOLLOWED_SECONDS) -> list[AppliedChange]:
    return [one for one in follow_up.ours if now - one.at.timestamp() < seconds and standing(one, follow_up.values)]


def judge(follow_up: FollowUp, workload: Workload, history: History, now: int, tolerated: float = 0) -> FollowUp:
    """`tolerated` is the share of the time that the keys leave above a request."""
    setbacks, changes = {one.value: one for one in follow_up.setbacks or ()}, []
    for change in follow_up.changes or ():
        if change in followed(follow_up, now):
            if change.before_seconds is None:
                change = _with_before(change, follow_up.values, workload, history, tolerated)
            change, earlier = _judged(change, follow_up.values, workload, history, now), earlier_values(change)
            for name in change.regression.values if change.regression else ():
                if change.regression and is_cut(name, earlier[name], change.to[name]):
                    failed, at = change.to[name], change.regression.at
                    setbacks[name] = Setback(value=name, failed=failed, worked=earlier[name], at=at)
        changes.append(change)
    return changed(follow_up, changes=changes or None, setbacks=list(setbacks.values()) or None)


def _with_before(
    change: AppliedChange, values: NamedValues, workload: Workload, history: History, tolerated: float
) -> AppliedChange:
    """It is measured once, since that time passes out of the window. Without history it is tried again."""
    at = change.at.timestamp()
    start = min((one.start - one.step for one in history.series), default=at)
    newer = [pod.name for pod in workload.pods if pod.created_at >= at and not workload.is_stateful]
    stretch = Stretch(workload, history, values | change.from_, min(start, at - DAY), at - 1, newer)
    figures = {str(symptom): one.value for symptom, one in (*stretch.events(), *stretch.shares()) if one.value}
    seconds = int(at - start) if start < at else None
    return changed(change, before=figures or None, before_seconds=seconds, tolerated_share=tolerated)


def _judged(
    change: AppliedChange, values: NamedValues, workload: Workload, history: History, now: int
) -> AppliedChange:
    at, in_force, before = change.at.timestamp(), standing(change, values), change.before or {}
    others = [pod.name for pod in workload.pods if not has_values(pod, in_force)]
    whole = Stretch(workload, history, values, at, now, others)
    own = replace(whole, end=change.released_at.timestamp()) if change.released_at else whole
    # A bad day must not be lost among the good ones before it.
    last_day = replace(own, start=max(at, own.end - DAY))
    measured = [
        *(item for item in whole.events() if item[0].reason is Reason.OOM_KILLS or own is whole),
        *(item for stretch in (last_day, own) if change.before_seconds for item in stretch.shares()),
    ]
    worse = {
        symptom: (after, suspects)
        for symptom, after in measured
        if _is_worse(change, symptom, after, now) and (suspects := _suspects(change, in_force, symptom))
    }
    if not worse:
        # A pod that has found a node at last has taken no harm.
        has_passed = change.regression and change.regression.reason == Reason.PENDING_PODS
        return changed(change, regression=None) if has_passed else change
    ordered = sorted(worse, key=lambda one: list(_WORDS).index(one.reason))
    figures = "; ".join(_compared(one, worse[one][0].value, before.get(str(one), 0)) for one in ordered)
    span = f"the {_length(change.before_seconds)}" if change.before_seconds else "the time"
    message = (
        f"Advice was applied at {format_time(at)}: {describe_change(change)}. Since then, against {span} before it, "
        f"{figures}. {_of_images(change, workload)}"
    )
    known = change.regression
    names = {*(name for _, suspects in worse.values() for name in suspects), *(known.values if known else ())}
    reason = min((ordered[0].reason, *(one for one in _WORDS if known and one == known.reason)), key=list(_WORDS).index)
    regression = Regression(
        at=known.at if known else to_datetime(now), reason=reason, message=message, values=sorted(names)
    )
    # Where the first evidence has passed out of the window, its figures stay.
    return changed(
        change,
        regression=changed(regression, message=known.message) if known and reason != ordered[0].reason else regression,
    )


def _is_worse(change: AppliedChange, symptom: Symptom, after: Measure, now: int) -> bool:
    before = (change.before or {}).get(str(symptom), 0)
    if symptom.reason in _LEAST_COUNT:
        expected = before * min(now - change.at.timestamp(), WEEK) / (change.before_seconds or DAY)
        return after.value >= 2 * expected + _LEAST_COUNT[symptom.reason]
    is_by_design = symptom.reason in (Reason.CPU_ABOVE_REQUEST, Reason.MEMORY_ABOVE_REQUEST)
    usual = before + ((change.tolerated_share or 0) if is_by_design else 0)
    # The first hours may be the day's peak, so they must bring more than a whole day used to.
    is_lasting = after.value * min(after.seconds, DAY) >= min(1.5 * usual, usual + _LEAST_RISE) * DAY + _LEAST_SECONDS
    return after.value > usual + _LEAST_RISE and is_lasting


def _suspects(change: AppliedChange, in_force: NamedValues, symptom: Symptom) -> list[str]:
    """The values that could have caused it. Without any, it is not the change's doing."""
    earlier, reason = earlier_values(change), symptom.reason
    tunables = {name: Tunable.parse(name) for name in in_force}
    if reason is Reason.PENDING_PODS:
        raised = (name for name in in_force if is_cut(name, in_force[name], earlier[name]))
        return [name for name in raised if tunables[name].kind != "limits"]
    cuts = {name: one for name, one in tunables.items() if is_cut(name, earlier[name], in_force[name])}
    if reason is Reason.AT_MAX_REPLICAS:
        return [name for name, one in cuts.items() if one.kind in (Setting.MAX_REPLICAS, "requests")]
    # Fewer pods each take more of the load.
    fewer = [name for name, one in cuts.items() if not one.is_of_container]
    own = {name: one for name, one in cuts.items() if one.is_of_container and one.container == symptom.container}

    def of(resource: str, *kinds: str) -> list[str]:
        return [name for name, one in own.items() if one.resource == resource and one.kind in kinds]

    return {
        Reason.OOM_KILLS: of(MEMORY, "requests", "limits") or fewer,
        Reason.RESTARTS: of(MEMORY, "limits") + of(CPU, "limits") or list(own) or fewer,
        Reason.THROTTLING: of(CPU, "limits") + fewer,
        Reason.CPU_ABOVE_REQUEST: of(CPU, "requests") + fewer,
        Reason.MEMORY_ABOVE_REQUEST: of(MEMORY, "requests") or fewer,
    }[reason]


def _compared(symptom: Symptom, after: float, before: float) -> str:
    form, subject = ".0f" if symptom.reason in _LEAST_COUNT else ".0%", symptom.container
    return (
        f"{_WORDS[symptom.reason]}{f' in container {subject}' if subject else ''}: {after:{form}} against "
        f"{before:{form}}"
    )


def _of_images(change: AppliedChange, workload: Workload) -> str:
    old = change.images or {}
    new = [
        f"{one.name} from {old[one.name]} to {one.image}"
        for one in own_containers(workload)
        if old.get(one.name, one.image) != one.image
    ]
    return f"The image changed as well: {', '.join(new)}" if new else "No image changed"


def _length(seconds: float) -> str:
    return format_duration(max(1, round(seconds / HOUR)) * HOUR)


def regressed_finding(follow_up: FollowUp, now: int) -> Finding | None:
    """None until advice has been applied."""
    if not follow_up.ours:
        return None
    last = (follow_up.regressed or follow_up.ours)[-1]
    if last.regression and last.regression.values:
        reason = next((one for one in _WORDS if one == last.regression.reason), Reason.RESTARTS)
        return Finding(ConditionType.REGRESSED, True, reason, last.regression.message)
    subject = f"The advice that was applied at {format_time(last.at.timestamp())}"
    if last.reverted_at or last.regression:
        reason, message = Reason.REVERTED, f"{subject} has been taken back"
    elif now - last.at.timestamp() < WATCHED_SECONDS:
        reason, message = Reason.WATCHING, f"{subject} is in its first day, and nothing is worse so far"
    else:
        reason, message = Reason.HEALTHY, f"{subject} has made nothing worse"
    return Finding(ConditionType.REGRESSED, False, reason, message)
