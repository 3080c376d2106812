"""What became of the advice, in words."""

from collections.abc import Iterator, Sequence

from sizewright.api.conditions import ConditionType, find
from sizewright.api.follow_up import ChangeCause
from sizewright.api.recommendation import Recommendation, Totals, by_workload, followers
from sizewright.base.errors import Reason
from sizewright.base.units import format_time
from sizewright.views.terminal import printable, styled, wrapped

_CAUSES = {ChangeCause.ADVICE: "advice", ChangeCause.REVERT: "revert", ChangeCause.OTHER: "not our advice"}


def verification(recommendations: Sequence[Recommendation]) -> str:
    groups, lines = by_workload(recommendations), []
    for group in groups:
        shown = _most_telling(group)
        for one in shown:
            state = find(one.status.conditions, ConditionType.REGRESSED)
            word = "REGRESSED" if one.is_regressed else state.reason if state else "Applied"
            title = f"{one.spec.target_ref}{f' ({one.spec.type})' if len(shown) > 1 else ''}: {word}"
            lines.append(styled(printable(title), bold=True, fg="red" if one.is_regressed else None))
            lines += [*map(wrapped, follow_up_lines(one)), ""]
    applied = sum(any(one.status.applied for one in group) for group in groups)
    totals = Totals.of(recommendations)
    lines.append(f"Advice was applied to {applied} of {len(groups)} workloads, and {totals.regressed} regressed.")
    lines += [f"Saved: {totals.realised.describe()}."] if totals.realised else []
    lines += [f"Still open: {totals.saving.describe()}."] if totals.saving else []
    lines += ["`sizewright export --revert` writes the earlier values."] if totals.regressed else []
    return "\n".join(lines)


def _most_telling(group: Sequence[Recommendation]) -> list[Recommendation]:
    """Two Analytics may follow the same change, which is shown once, or each a change of its own."""
    applied, counted = [one for one in group if one.status.applied], followers(group)
    shown: dict[frozenset[object], Recommendation] = {}
    for one in sorted(applied, key=lambda one: (not one.is_regressed, one not in counted)):
        if one.status.applied:
            shown.setdefault(frozenset(one.status.applied.to.items()), one)
    return list(shown.values())


def follow_up_lines(one: Recommendation) -> Iterator[str]:
    for change in one.follow_up.changes or ():
        yield f"{format_time(change.at.timestamp())}, {_CAUSES[change.cause]}: {change.describe()}"
    if one.status.realised:
        yield f"Saved {one.status.realised.describe()}"
    state = find(one.status.conditions, ConditionType.REGRESSED)
    if state and (one.is_regressed or state.reason in (Reason.NOT_ROLLED_OUT, Reason.NO_HISTORY)):
        yield state.message
