"""Finds what has changed in a workload since the last run, and whether that was our advice."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from sizewright.api.codec import analysed_values, proposed_values
from sizewright.api.follow_up import AppliedChange, ChangeCause, FollowUp
from sizewright.api.objects import changed
from sizewright.api.recommendation import RecommendationStatus
from sizewright.api.values import COUNTS, REPLICAS, REQUEST, TARGET, Key, Value, Values, differing
from sizewright.assess.follow_up.symptoms import usual_events
from sizewright.base.units import CPU, DAY, MEMORY, MIB, MINUTE, WEEK, to_datetime
from sizewright.config.values import MAX_HISTORY_SECONDS
from sizewright.domain.pods import values_of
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
    today, names = (
        workload.values,
        {one.container_name for one in stored.evidence.containers or () if one.origin != "injected"},
    )
    seen = {
        key: value for key, value in analysed_values(stored.evidence).items() if key.container in names or key in today
    }
    values = {key: value for key, value in today.items() if not (key.is_of_container and key.container in names)} | seen
    return with_proposal(FollowUp(values=values, images=_images(workload)), proposed_values(stored.proposal))


def with_proposal(follow_up: FollowUp, values: Values, vpa: Vpa | None = None) -> FollowUp:
    """What the policies of a VPA make of the proposal is ours too."""
    proposed, requests = dict(follow_up.proposed or {}), (key for key in values if key.field == REQUEST)
    bounded = (
        {key: vpa.policy(key.container).bounded(key.resource, values[key] or 0) for key in requests} if vpa else {}
    )
    for each in (values, bounded):
        for key, value in differing(follow_up.values, each).items():
            # One that is there stays in its place, so that two rules do not take turns in writing.
            proposed[key] = list(dict.fromkeys((*proposed.get(key, ()), value)))[-_MOST_PROPOSALS:]
    return changed(follow_up, proposed=proposed or None)


def _lasting_values(known: FollowUp, workload: Workload) -> dict[Key, Value]:
    """The present values, but for states that pass without anyone's deciding on a size."""
    values = workload.values
    # A stop for the night, or for maintenance.
    passing = {REPLICAS} if workload.replicas == 0 else set()
    if vpa := workload.vpa:
        # The pods that a VPA had sized may be gone, and the next one gets the same values again.
        for key, upcoming in values_of(map(vpa.recreate, workload.own_containers)).items():
            is_its = key.field == REQUEST and key.resource in workload.set_by_vpa(key.container)
            passing |= {key, key.limit} if is_its and upcoming == known.values.get(key) != values.get(key) else set()
    passing |= _left_by_vpa(known, workload)
    unseen = (
        {} if workload.pods else {key: one for key, one in known.values.items() if workload.is_proxy(key.container)}
    )
    return unseen | values | {key: value for key, value in known.values.items() if key in passing and key in values}


def _left_by_vpa(known: FollowUp, workload: Workload) -> set[Key]:
    """Pods keep what a VPA gave them after it is turned off."""
    released = (key for key in known.by_vpa or () if not workload.is_set_by_vpa(key))
    return {
        key for key in released if any(pod.has_values({key: known.values.get(key)}) for pod in workload.active_pods)
    }


def differences(known: FollowUp, workload: Workload) -> dict[Key, Value]:
    """A container that has come or gone is a release, and no change of its values."""
    values = _lasting_values(known, workload)
    proxies = {key.container for key in known.values} & {key.container for key in values}
    lasting = (known.images.keys() & _images(workload)) | set(filter(workload.is_proxy, proxies))
    news = differing(known.values, dict.fromkeys(known.values) | values)
    return {key: value for key, value in news.items() if key.container in lasting or not key.is_of_container}


def is_ours(known: FollowUp, key: Key, new: Value) -> bool:
    """Whether the new value is one of our last proposals, or one that was rounded."""
    old = known.values.get(key)

    def matches(wanted: Value) -> bool:
        if new == wanted or new is None or wanted is None or key in COUNTS:
            return new == wanted
        highest = wanted / _LOWEST if key.field == TARGET else max(wanted * _HIGHEST, _ROUND.get(key.resource, 0))
        return _LOWEST * wanted <= new <= highest and (old is None or abs(new - wanted) < abs(old - wanted))

    return any(map(matches, (known.proposed or {}).get(key, ())))


def notice(known: FollowUp | None, workload: Workload, *, since: float, now: int) -> FollowUp:
    """`since` is a time at which the workload still had the known values."""
    images, usual = _images(workload), usual_events(workload, now) or None
    if known is None:
        return FollowUp(values=workload.values, images=images, usual=usual)
    # Without a template, nothing shows the values while no pod runs.
    if workload.defect or not images:
        return known
    values, by_vpa = _lasting_values(known, workload), _left_by_vpa(known, workload)
    if news := differences(known, workload):
        released = {key for key in known.by_vpa or () if not workload.is_set_by_vpa(key)}
        known = _with_changes(known, news, _moment(workload, news, since, now), released)
    if any(known.images.get(name, image) != image for name, image in images.items()):
        known = _with_release(known, workload, since, now)
    proposed = {
        key: own
        for key, own in (known.proposed or {}).items()
        if key.container in images or workload.is_proxy(key.container) or not key.is_of_container
    }
    return changed(
        known,
        values=values,
        images=images,
        by_vpa=[key for key in values if key in by_vpa or workload.is_set_by_vpa(key)] or None,
        usual=usual,
        proposed=proposed or None,
        setbacks=[one for one in known.setbacks or () if one.at.timestamp() > now - MAX_HISTORY_SECONDS] or None,
        changes=[_still_regressed(one, values) for one in known.changes or ()] or None,
    )


def _with_changes(known: FollowUp, news: Values, at: float, released: set[Key]) -> FollowUp:
    causes = _causes(known, news, at)
    # A pod that falls back to its template after a VPA has gone is nobody's verdict on the advice.
    causes |= {
        key: ChangeCause.OTHER for key in released if causes.get(key) is ChangeCause.REVERT and not known.regressed
    }
    for cause in ChangeCause:
        if to := {key: value for key, value in news.items() if causes[key] is cause}:
            before = {key: known.values.get(key) for key in to}
            change = AppliedChange(at=to_datetime(at), cause=cause, from_=before, to=to)
            if cause is ChangeCause.ADVICE:
                change = changed(change, images=known.images, before=known.usual)
            known = _reverting(known, change) if cause is ChangeCause.REVERT else known
            known = changed(known, baseline=_baseline(known, change), changes=_appended(known.changes or [], change))
    return known


def _causes(known: FollowUp, news: Values, at: float) -> dict[Key, ChangeCause]:
    ours = {key for key, value in news.items() if is_ours(known, key, value)}
    # A limit that moves with our request, and a count that gives way to our autoscaler, belong to that change.
    ours |= {key for key in news if key.request in ours}
    if news.get(REPLICAS, 0) is None and any(not key.is_of_container for key in ours):
        ours |= {key for key in news if not key.is_of_container}
    reverts = {key for change in known.ours for key in _taken_back(known, change, news, ours, at)}
    return {
        key: ChangeCause.REVERT if key in reverts else ChangeCause.ADVICE if key in ours else ChangeCause.OTHER
        for key in news
    }


def _taken_back(known: FollowUp, change: AppliedChange, news: Values, ours: set[Key], at: float) -> Iterator[Key]:
    """Our own later advice may raise a value again, which is a revert only where the cut had done harm."""
    is_recent = at - change.at.timestamp() < FOLLOWED_SECONDS
    for key, value in change.at_issue(known.values).items():
        if key in news and (key not in ours or change.harmful):
            is_raised = change.cuts(key) and key.is_cut(news[key], value)
            if news[key] == change.from_.get(key) or (is_raised and (is_recent or change.harmful)):
                yield key


def _reverting(known: FollowUp, revert: AppliedChange) -> FollowUp:
    changes = []
    for change in known.changes or ():
        keys = change.at_issue(known.values).keys() & revert.to if change.cause is ChangeCause.ADVICE else set()
        for key in sorted(keys, key=str):
            if key.is_cut(revert.to[key], change.to[key]):
                # Where we saw no harm, whoever reverted saw some that we cannot.
                failed = change.to[key] if change.regression is None or key in change.harmful else None
                known = known.with_setback(key, failed, revert.to[key], revert.at, is_reverted=True)
        changes.append(changed(change, reverted_at=revert.at) if keys else change)
    return changed(known, changes=changes)


def _baseline(known: FollowUp, change: AppliedChange) -> Values | None:
    """A value that someone else has set earns us nothing more."""
    baseline = dict(known.baseline or {})
    for key, value in change.to.items():
        if change.cause is ChangeCause.ADVICE:
            baseline.setdefault(key, change.from_[key])
        is_an_earlier_step = change.cause is ChangeCause.REVERT and any(
            (key, value) in one.to.items() for one in known.ours
        )
        if baseline.get(key) == value or not (change.cause is ChangeCause.ADVICE or is_an_earlier_step):
            baseline.pop(key, None)
    return baseline or None


def _appended(changes: Sequence[AppliedChange], new: AppliedChange) -> list[AppliedChange]:
    kept = list(changes)
    if kept and (last := kept[-1]).cause is new.cause and not last.regression:
        is_one_merge = (new.at - last.at).total_seconds() < _SAME_MERGE_SECONDS
        if is_one_merge and not last.to.keys() & new.to:
            new = changed(kept.pop(), from_={**last.from_, **new.from_}, to={**last.to, **new.to}, reached_at=None)
    kept.append(new)
    if len(kept) > _MOST_CHANGES:
        # Neither a scaler that moves the count every day nor a cut in many steps must push out a change in force.
        others = (one for one in kept[:-1] if one.cause is ChangeCause.OTHER)
        spent = (one for index, one in enumerate(kept) if _is_spent(one, kept[index + 1 :]))
        kept.remove(next(chain(others, spent), kept[0]))
    return kept


def _is_spent(change: AppliedChange, later: Sequence[AppliedChange]) -> bool:
    return change.to.keys() <= {key for one in later for key in one.to} and not change.harmful


def _still_regressed(change: AppliedChange, values: Values) -> AppliedChange:
    """A value that was cut further does the same harm, so only a step back ends it."""
    if change.regression is None:
        return change
    further = [
        key for key in change.to if key in values and change.cuts(key) and key.is_cut(change.to[key], values[key])
    ]
    keys = [key for key in change.harmful if key in change.standing(values) or key in further]
    return changed(change, regression=changed(change.regression, values=keys))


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


def _moment(workload: Workload, news: Values, since: float, now: int) -> float:
    """The first pod with the new values shows when they came. So does the last edit, which may be a later one."""
    resizes = any(key.is_of_container for key in news)
    births = (pod.created_at for pod in workload.pods if resizes and pod.has_values(news))
    # The edit of an autoscaler leaves no mark on the workload.
    return _earliest([workload.edited_at if resizes or REPLICAS in news else None, *births], since, now)


def _earliest(times: Iterable[float | None], since: float, now: int) -> float:
    return min((one for one in times if one and since <= one <= now), default=now)


def _images(workload: Workload) -> dict[str, str]:
    return {one.name: one.image for one in workload.own_containers}
