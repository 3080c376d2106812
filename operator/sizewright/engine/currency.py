"""Brings earlier Recommendations up to date for a reader: with what is known of the workload, and whether they hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from sizewright.api.objects import changed
from sizewright.api.recommendation import Recommendation, RecommendationList, by_workload
from sizewright.api.record import WorkloadRecord
from sizewright.assess.follow_up.regression import followed, is_in_first_day
from sizewright.assess.outdated import Stored, new_death, new_values, why_changed, why_expired
from sizewright.base.errors import Reason, SizewrightError
from sizewright.base.units import DAY, HOUR, format_time
from sizewright.domain.knowledge import accounts, with_accounts
from sizewright.domain.policies import Policies
from sizewright.domain.rule import Rule
from sizewright.domain.workload import Workload
from sizewright.engine.render import failed_status, with_follow_up

# On the first day, and later. The operator renews the record more than twice as often.
_LONGEST_SILENCES = HOUR, DAY + 2 * HOUR
Live = tuple[Workload, Policies]


def from_file(found: RecommendationList, now: int) -> RecommendationList:
    """No cluster is asked, so only their age and what they know between them can speak against them."""

    def record_of(group: Sequence[Recommendation]) -> WorkloadRecord:
        # Those that were written with a record each hold all that it knew then.
        recorded = sorted(accounts(one for one in group if one.status.record), key=lambda one: one[0])
        blank = WorkloadRecord.blank(group[0].spec.target_ref)
        return changed(blank, status=with_accounts(blank.status, recorded[-1:] or accounts(group)))

    return rechecked(found, found.recommendations, record_of, {}, {}, now)


def rechecked(
    found: RecommendationList,
    wanted: Sequence[Recommendation],
    record_of: Callable[[Sequence[Recommendation]], WorkloadRecord],
    live: Mapping[str, Live | None],
    rules: dict[str, Rule],
    now: int,
) -> RecommendationList:
    current, unwatched = {}, {}
    for group in by_workload(wanted):
        ref, record = group[0].spec.target_ref, record_of(group)
        owners, today = [_owner(one, rules) for one in group], live.get(ref.identity)
        judged_at = int(max(record.status.seconds, *(_stored(one).written_at for one in group)))
        for one, rule in zip(group, owners, strict=True):
            keys = rule.recommenders.get(one.spec.type) if rule else None
            why = (why_changed(_stored(one), *today, keys) if today else None) or why_expired(
                _stored(one), record.status.follow_up, now
            )
            why = "its workload is gone" if ref.identity in live and not today and one.status.basis else why
            current[id(one)] = _current(one, record, why, judged_at)
        if (today or ref.identity not in live) and (
            why := _why_unwatched(group, record, today[0] if today else None, owners, judged_at, now)
        ):
            unwatched[ref] = why
    return replace(
        found, recommendations=[current.get(id(one), one) for one in found.recommendations], unwatched=unwatched
    )


def _stored(one: Recommendation) -> Stored:
    status = one.status
    written_at = status.last_update_time.timestamp() if status.last_update_time else 0
    return Stored(written_at, status.memory.follow_up if status.memory else None, status.basis)


def _current(one: Recommendation, record: WorkloadRecord, why_outdated: str | None, now: int) -> Recommendation:
    status, follow_up = one.status, record.status.follow_up
    if follow_up and follow_up != one.follow_up:
        status = with_follow_up(status, follow_up, status, now)
    if why_outdated and status.recommended_value:
        status = failed_status(SizewrightError(Reason.OUTDATED, why_outdated), status, now=now)
    return changed(one, status=status)


def _why_unwatched(
    group: Sequence[Recommendation],
    record: WorkloadRecord,
    workload: Workload | None,
    rules: Sequence[Rule | None],
    judged_at: int,
    now: int,
) -> str | None:
    follow_up, each = record.status.follow_up, list(map(_stored, group))
    if workload and (why := new_values(follow_up, workload)):
        return f"{why}, which the operator has not yet seen"
    if not (follow_up and followed(follow_up, judged_at)):
        return None
    if workload and all(deaths := [new_death(one, workload) for one in each]):
        return f"{deaths[0]}, which the operator has not yet seen"
    if all(rule and rule.is_suspended for rule in rules):
        return "its rule is suspended"
    is_recorded = workload is not None and (record.is_stored or any(one.status.record for one in group))
    is_silent = is_recorded and now - judged_at > _LONGEST_SILENCES[not is_in_first_day(follow_up, judged_at)]
    if is_silent or all(why_expired(one, None, now) for one in each):
        return f"nothing has watched it since {format_time(judged_at)}"
    return None


def _owner(one: Recommendation, rules: dict[str, Rule]) -> Rule | None:
    return next((rules[owner.uid] for owner in one.metadata.owner_references or () if owner.uid in rules), None)
