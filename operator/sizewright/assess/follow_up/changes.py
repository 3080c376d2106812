"""Finds what has changed in a workload since the last run, and whether that was our advice."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from sizewright.api.follow_up import AppliedChange, ChangeCause, FollowUp, NamedValues, Setback
from sizewright.api.objects import changed
from sizewright.api.proposal import Proposal, Setting
from sizewright.api.recommendation import RecommendationStatus
from sizewright.assess.follow_up.symptoms import usual_events
from sizewright.base.units import CPU, DAY, MEMORY, MIB, MINUTE, WEEK, format_amount, to_datetime
from sizewright.config.values import MAX_HISTORY_SECONDS
from sizewright.domain.tunables import (
    COUNTS,
    NONE,
    Tunable,
    at_issue,
    container_values,
    earlier_values,
    has_values,
    is_cut,
    own_containers,
    present_values,
    proposed_values,
    shape_values,
    standing,
    with_earlier,
)
from sizewright.domain.vpa import Vpa
from sizewright.domain.workload import Workload

# For this long a change is compared with the time before it.
FOLLOWED_SECONDS = 2 * WEEK
_MOST_CHANGES, _MOST_PROPOSALS = 5, 8
# A workload and its autoscaler are applied one after the other.
_SAME_MERGE_SECONDS = 10 * MINUTE
# People round up more than down: 115m to 150m, 1130Mi to 1.25Gi, and anything small to 50m or 64Mi.
_LOWEST, _HIGHEST = 0.9, 1.35
_ROUND = {CPU: 50, MEMORY: 64 * MIB}


def recall_follow_up(workload: Workload, stored: RecommendationStatus) -> FollowUp | None:
    """Also the migration from release 0.1.0, whose evidence has the values that it saw."""
    if stored.memory and stored.memory.follow_up:
        return stored.memory.follow_up
    if not (stored.evidence and stored.proposal):
        return None
    values, evidence = present_values(workload), stored.evidence
    for one in evidence.containers or ():
        if one.origin != "injected":
            values = {name: text for name, text in values.items() if not _is_of(name, {one.container_name})}
            values |= container_values(one.container_name, one.requests, one.limits)
    if evidence.replicas and Setting.REPLICAS in values:
        values[Setting.REPLICAS] = str(evidence.replicas.current_replicas)
    return with_proposal(FollowUp(values=values, images=_images(workload)), stored.proposal)


def with_proposal(follow_up: FollowUp, proposal: Proposal | None, vpa: Vpa | None = None) -> FollowUp:
    """What the policies of a VPA make of the proposal is ours too."""
    proposed, values = dict(follow_up.proposed or {}), proposed_values(proposal or Proposal())
    for name, text in (*values.items(), *(_bounded(values, vpa) if vpa else ())):
        if text != follow_up.values.get(name, NONE):
            proposed[name] = [*(one for one in proposed.get(name, ()) if one != text), text][-_MOST_PROPOSALS:]
    return changed(follow_up, proposed=proposed or None)


def _bounded(values: NamedValues, vpa: Vpa) -> Iterator[tuple[str, str]]:
    for name, text in values.items():
        kind, resource, container = tunable = Tunable.parse(name)
        if kind == "requests" and (amount := tunable.amount(text)):
            yield name, format_amount(resource, vpa.policy(container).bounded(resource, amount))


def _lasting_values(known: FollowUp, workload: Workload) -> NamedValues:
    """The present values, but for states that pass without anyone's deciding on a size."""
    values = present_values(workload)
    # A stop for the night, or for maintenance.
    passing = {Setting.REPLICAS.value} if workload.replicas == 0 else set()
    if vpa := workload.vpa:
        # The pods that a VPA had sized may be gone, and the next one gets the same values again.
        upcoming = shape_values(map(vpa.recreate, own_containers(workload)))
        for one in own_containers(workload):
            for resource in workload.set_by_vpa(one.name):
                request, limit = (str(Tunable(kind, resource, one.name)) for kind in ("requests", "limits"))
                if upcoming.get(request) == known.values.get(request) != values.get(request):
                    passing |= {request, limit}
    return values | {name: text for name, text in known.values.items() if name in passing and name in values}


def differences(known: FollowUp, workload: Workload) -> NamedValues:
    """A container that has come or gone is a release, and no change of its values."""
    values, lasting = _lasting_values(known, workload), known.images.keys() & _images(workload)
    return {
        name: values.get(name, NONE)
        for name in {**known.values, **values}
        if values.get(name) != known.values.get(name)
        and (_is_of(name, lasting) or not Tunable.parse(name).is_of_container)
    }


def is_ours(known: FollowUp, name: str, text: str) -> bool:
    """Whether the new value is one of our last proposals, or one that was rounded."""
    tunable, before = Tunable.parse(name), known.values.get(name, NONE)

    def matches(proposal: str) -> bool:
        new, wanted = tunable.amount(text), tunable.amount(proposal)
        if text == proposal or new is None or wanted is None or tunable.kind in COUNTS:
            return text == proposal
        highest = wanted / _LOWEST if tunable.is_target else max(wanted * _HIGHEST, _ROUND.get(tunable.resource, 0))
        old = tunable.amount(before)
        return _LOWEST * wanted <= new <= highest and (old is None or abs(new - wanted) < abs(old - wanted))

    return any(map(matches, (known.proposed or {}).get(name, ())))


def notice(known: FollowUp | None, workload: Workload, *, since: float, now: int) -> FollowUp:
    """`since` is a time at which the workload still had the known values."""
    images, usual = _images(workload), usual_events(workload, now) or None
    if known is None:
        return FollowUp(values=present_values(workload), images=images, usual=usual)
    values = _lasting_values(known, workload)
    # Without a template, nothing shows the values while no pod runs.
    if workload.defect or not images:
        return known
    if news := differences(known, workload):
        known = _with_changes(known, news, _moment(workload, news, since, now))
    if any(known.images.get(name, image) != image for name, image in images.items()):
        known = _with_release(known, workload, since, now)
    setbacks = [one for one in known.setbacks or () if one.at.timestamp() > now - MAX_HISTORY_SECONDS]
    proposed = {
        name: texts
        for name, texts in (known.proposed or {}).items()
        if _is_of(name, images) or not Tunable.parse(name).is_of_container
    }
    changes = [_still_regressed(one, values) for one in known.changes or ()]
    return changed(
        known,
        values=values,
        images=images,
        usual=usual,
        proposed=proposed or None,
        setbacks=setbacks or None,
        changes=changes or None,
    )


def _with_changes(known: FollowUp, news: NamedValues, at: float) -> FollowUp:
    causes = _causes(known, news, at)
    for cause in ChangeCause:
        if to := {name: text for name, text in news.items() if causes[name] is cause}:
            before = {name: known.values.get(name, NONE) for name in to}
            change = AppliedChange(at=to_datetime(at), cause=cause, from_=before, to=to)
            if cause is ChangeCause.ADVICE:
                change = changed(change, images=known.images, before=known.usual)
            known = _reverting(known, change) if cause is ChangeCause.REVERT else known
            known = changed(known, baseline=_baseline(known, change), changes=_appended(known.changes or [], change))
    return known


def _causes(known: FollowUp, news: NamedValues, at: float) -> dict[str, ChangeCause]:
    ours = {name for name, text in news.items() if is_ours(known, name, text)}
    # A limit that moves with our request, and a count that gives way to our autoscaler, belong to that change.
    ours |= {name for name in news if str(Tunable.parse(name)._replace(kind="requests")) in ours and name not in ours}
    if news.get(Setting.REPLICAS) == NONE and any(not Tunable.parse(name).is_of_container for name in ours):
        ours |= {name for name in news if not Tunable.parse(name).is_of_container}
    reverts = {name for change in known.ours for name in _taken_back(known, change, news, ours, at)}
    return {
        name: ChangeCause.REVERT if name in reverts else ChangeCause.ADVICE if name in ours else ChangeCause.OTHER
        for name in news
    }


def _taken_back(known: FollowUp, change: AppliedChange, news: NamedValues, ours: set[str], at: float) -> Iterator[str]:
    """Our own later advice may raise a value again, which is a revert only where the cut had done harm."""
    earlier, is_recent = earlier_values(change), at - change.at.timestamp() < FOLLOWED_SECONDS
    for name, text in at_issue(change, known.values).items():
        if name in news and (name not in ours or change in known.regressed):
            is_raised = is_cut(name, earlier[name], text) and is_cut(name, news[name], text)
            if news[name] == change.from_.get(name) or (is_raised and (is_recent or change in known.regressed)):
                yield name


def _reverting(known: FollowUp, revert: AppliedChange) -> FollowUp:
    setbacks, changes = {one.value: one for one in known.setbacks or ()}, []
    for change in known.changes or ():
        names = at_issue(change, known.values).keys() & revert.to if change.cause is ChangeCause.ADVICE else set()
        for name in sorted(names):
            if is_cut(name, revert.to[name], change.to[name]):
                # Where we saw no harm, whoever reverted saw some that we cannot.
                is_harmful = change.regression is None or name in change.regression.values
                failed, at = change.to[name] if is_harmful else None, revert.at
                new = Setback(value=name, failed=failed, worked=revert.to[name], at=at, reverted_at=at)
                setbacks[name] = with_earlier(new, setbacks.get(name))
        changes.append(changed(change, reverted_at=revert.at) if names else change)
    return changed(known, setbacks=list(setbacks.values()), changes=changes)


def _baseline(known: FollowUp, change: AppliedChange) -> NamedValues | None:
    """A value that someone else has set earns us nothing more."""
    baseline = dict(known.baseline or {})
    for name, text in change.to.items():
        if change.cause is ChangeCause.ADVICE:
            baseline.setdefault(name, change.from_[name])
        is_an_earlier_step = change.cause is ChangeCause.REVERT and any(one.to.get(name) == text for one in known.ours)
        if baseline.get(name) == text or not (change.cause is ChangeCause.ADVICE or is_an_earlier_step):
            baseline.pop(name, None)
    return baseline or None


def _appended(changes: Sequence[AppliedChange], new: AppliedChange) -> list[AppliedChange]:
    kept = list(changes)
    if kept and (last := kept[-1]).cause is new.cause and not last.regression:
        is_one_merge = (new.at - last.at).total_seconds() < _SAME_MERGE_SECONDS
        if is_one_merge and not last.to.keys() & new.to:
            new = changed(kept.pop(), from_=last.from_ | new.from_, to=last.to | new.to, reached_at=None)
    kept.append(new)
    if len(kept) > _MOST_CHANGES:
        # Neither a scaler that moves the count every day nor a cut in many steps must push out a change in force.
        others = (one for one in kept[:-1] if one.cause is ChangeCause.OTHER)
        spent = (one for index, one in enumerate(kept) if _is_spent(one, kept[index + 1 :]))
        kept.remove(next(chain(others, spent), kept[0]))
    return kept


def _is_spent(change: AppliedChange, later: Sequence[AppliedChange]) -> bool:
    is_replaced = change.to.keys() <= {name for one in later for name in one.to}
    return is_replaced and not (change.regression and change.regression.values)


def _still_regressed(change: AppliedChange, values: NamedValues) -> AppliedChange:
    """A value that was cut further does the same harm, so only a step back ends it."""
    if change.regression is None:
        return change
    earlier, in_force = earlier_values(change), standing(change, values)
    names = [
        name
        for name in change.regression.values
        if name in in_force
        or (
            name in values
            and is_cut(name, earlier[name], change.to[name])
            and is_cut(name, change.to[name], values[name])
        )
    ]
    return changed(change, regression=changed(change.regression, values=names))


def _with_release(known: FollowUp, workload: Workload, since: float, now: int) -> FollowUp:
    images = _images(workload).items()
    new = [pod for pod in workload.pods if images <= {(one.name, one.image) for one in pod.shape.containers}]
    at = to_datetime(_earliest([workload.edited_at, *(pod.created_at for pod in new)], since, now))
    changes = [
        changed(one, released_at=at)
        if one.cause is ChangeCause.ADVICE and not one.released_at and (at - one.at).total_seconds() > DAY
        else one
        for one in known.changes or ()
    ]
    return changed(known, changes=changes)


def _moment(workload: Workload, news: NamedValues, since: float, now: int) -> float:
    """The first pod with the new values shows when they came. So does the last edit, which may be a later one."""
    resizes = any(Tunable.parse(name).is_of_container for name in news)
    births = (pod.created_at for pod in workload.pods if resizes and has_values(pod, news))
    # The edit of an autoscaler leaves no mark on the workload.
    return _earliest([workload.edited_at if resizes or Setting.REPLICAS in news else None, *births], since, now)


def _earliest(times: Iterable[float | None], since: float, now: int) -> float:
    return min((one for one in times if one and since <= one <= now), default=now)


def _images(workload: Workload) -> dict[str, str]:
    return {one.name: one.image for one in own_containers(workload)}


def _is_of(name: str, containers: Collection[str]) -> bool:
    tunable = Tunable.parse(name)
    return tunable.is_of_container and tunable.container in containers
