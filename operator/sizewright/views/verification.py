"""What became of the advice, in words."""

from collections.abc import Iterator, Sequence

from sizewright.api.conditions import ConditionType, find
from sizewright.api.follow_up import ChangeCause
from sizewright.api.recommendation import Recommendation, Totals, by_workload
from sizewright.base.units import format_time
from sizewright.domain.tunables import describe_change
from sizewright.views.terminal import printable, styled, wrapped

_CAUSES = {ChangeCause.ADVICE: "advice", ChangeCause.REVERT: "revert", ChangeCause.OTHER: "not our advice"}


def verification(recommendations: Sequence[Recommendation]) -> str:
    groups, lines, applied = by_workload(recommendations), [], 0
    for group in groups:
        if one := most_telling(group):
            state = find(one.status.conditions, ConditionType.REGRESSED)
            title = (
                f"{one.spec.target_ref}: {'REGRESSED' if one.is_regressed else state.reason if state else 'Applied'}"
            )
            lines.append(styled(printable(title), bold=True, fg="red" if one.is_regressed else None))
            lines += [*map(wrapped, follow_up_lines(one)), ""]
            applied += 1
    totals = Totals.of(recommendations)
    lines.append(f"Advice was applied to {applied} of {len(groups)} workloads, and {totals.regressed} regressed.")
    lines += [f"Saved: {totals.realised.describe()}."] if totals.realised else []
    lines += [f"Still open: {totals.saving.describe()}."] if totals.saving else []
    lines += ["`sizewright export --revert` writes the earlier values."] if totals.regressed else []
    return "\n".join(lines)


def most_telling(group: Sequence[Recommendation]) -> Recommendation | None:
    """Of the Recommendations of one workload, that which knows most of what was applied."""
    return max((one for one in group if one.status.applied), key=lambda one: one.is_regressed, default=None)


def follow_up_lines(one: Recommendation) -> Iterator[str]:
    for change in one.follow_up.changes or ():
        yield f"{format_time(change.at.timestamp())}, {_CAUSES[change.cause]}: {describe_change(change)}"
    if one.status.realised:
        yield f"Saved {one.status.realised.describe()}"
    if one.is_regressed and (state := find(one.status.conditions, ConditionType.REGRESSED)):
        yield state.message
