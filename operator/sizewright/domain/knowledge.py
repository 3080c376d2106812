"""Joins two accounts of one workload, such as those of two Recommendations, or of two runs at once."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce

from sizewright.api.follow_up import AppliedChange, ChangeCause, FollowUp, Realised
from sizewright.api.memory import Kill, Known
from sizewright.api.objects import changed
from sizewright.api.recommendation import Recommendation
from sizewright.api.record import RecordStatus
from sizewright.api.values import Key, Value
from sizewright.base.groups import grouped_by

# With the time at which it was true.
Account = tuple[float, Known]


def joined(accounts: Iterable[Account]) -> Known:
    """The latest says what the workload is like. The others add what it does not know. Of equals, the first counts."""
    return reduce(_with, (known for _, known in sorted(accounts, key=lambda one: -one[0])), Known())


def accounts(recommendations: Iterable[Recommendation]) -> list[Account]:
    statuses = (one.status for one in recommendations)
    return [
        (one.last_update_time.timestamp() if one.last_update_time else 0, one.memory) for one in statuses if one.memory
    ]


def with_accounts(status: RecordStatus, others: Collection[Account]) -> RecordStatus:
    return status.knowing(joined([(status.seconds, status), *others]))


def _with(known: Known, other: Known) -> Known:
    kills = grouped_by((*(known.kills or ()), *(other.kills or ())), lambda one: one.container_name)
    first, second = known.follow_up, other.follow_up
    return Known(
        kills=[
            Kill(container_name=name, at=max(one.at for one in own), level=max(one.level for one in own))
            for name, own in kills.items()
        ]
        or None,
        seen_kills=list(dict.fromkeys((*(known.seen_kills or ()), *(other.seen_kills or ())))) or None,
        deaths=list(dict.fromkeys((*(known.deaths or ()), *(other.deaths or ())))) or None,
        follow_up=_follow_up(first, second) if first and second and first != second else first or second,
    )


def _follow_up(known: FollowUp, other: FollowUp) -> FollowUp:
    setbacks = sorted((*(other.setbacks or ()), *(known.setbacks or ())), key=lambda one: one.at)
    own, theirs = known.proposed or {}, other.proposed or {}
    proposed = {key: list(dict.fromkeys((*theirs.get(key, ()), *own.get(key, ())))) for key in {**own, **theirs}}
    standing = {
        key: one for key, one in (other.baseline or {}).items() if known.values.get(key) == other.values.get(key)
    }
    return changed(
        known,
        proposed=proposed or None,
        baseline={**standing, **(known.baseline or {})} or None,
        changes=sorted(_changes(known.changes or (), other.changes or ()), key=lambda one: one.at) or None,
        setbacks=list({one.value: one for one in setbacks}.values()) or None,
        realised=_realised(known, other),
    )


def _moves(change: AppliedChange) -> set[tuple[Key, Value, Value]]:
    return {(key, change.from_.get(key), value) for key, value in change.to.items()}


def _changes(known: Sequence[AppliedChange], other: Sequence[AppliedChange]) -> Iterator[AppliedChange]:
    """To a rule that did not propose it, the advice of another is someone else's change."""
    explained = {move for one in known if one.cause is not ChangeCause.OTHER for move in _moves(one)}
    added = [one for one in other if one.cause is not ChangeCause.OTHER and not _moves(one) & explained]
    claimed = {move for one in added for move in _moves(one)}
    yield from added
    for one in known:
        if rest := [key for key, value in one.to.items() if (key, one.from_.get(key), value) not in claimed]:
            yield changed(one, from_={key: one.from_.get(key) for key in rest}, to={key: one.to[key] for key in rest})


def _realised(known: FollowUp, other: FollowUp) -> Realised | None:
    """Savings add up only where they come from different values."""
    first, second = known.realised, other.realised
    if not (first and second):
        return first or second
    own, theirs = ({key for change in one.ours for key in change.to} for one in (known, other))
    if not (own and theirs) or own & theirs:
        return min(first, second, key=lambda one: one.since)
    return changed(
        first,
        since=min(first.since, second.since),
        total=first.total + second.total,
        monthly=first.monthly + second.monthly,
        cpu_core_hours=first.cpu_core_hours + second.cpu_core_hours,
        memory_gib_hours=first.memory_gib_hours + second.memory_gib_hours,
    )
