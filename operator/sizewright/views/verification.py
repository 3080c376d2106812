"""What became of the advice, in words."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from sizewright.api.conditions import ConditionType, find
from sizewright.api.follow_up import AppliedChange, ChangeCause
from sizewright.api.objects import TargetRef
from sizewright.api.recommendation import Recommendation, Totals, by_workload
from sizewright.api.service import ServiceBaseline
from sizewright.base.errors import Reason
from sizewright.base.units import format_time
from sizewright.config.signal_queries import OFF, family
from sizewright.views.terminal import printable, styled, wrapped

_CAUSES = {ChangeCause.ADVICE: "advice", ChangeCause.REVERT: "revert", ChangeCause.OTHER: "not our advice"}


def verification(recommendations: Sequence[Recommendation], unwatched: Mapping[TargetRef, str]) -> str:
    """Each workload's Recommendations must hold the same record."""
    groups, lines = by_workload(recommendations), []
    for one, *_ in groups:
        state, why = find(one.status.conditions, ConditionType.REGRESSED), unwatched.get(one.spec.target_ref)
        if one.status.applied or why:
            word = "REGRESSED" if one.is_regressed else "cannot tell" if why else state.reason if state else "Applied"
            title = printable(f"{one.spec.target_ref}: {word}")
            lines.append(styled(title, bold=True, fg="red" if one.is_regressed else None))
            lines += [*map(wrapped, (*follow_up_lines(one), *([_sentence(why)] if why else []))), ""]
    for ref in sorted(unwatched.keys() - {one.spec.target_ref for one in recommendations}, key=str):
        lines += [styled(printable(f"{ref}: cannot tell"), bold=True), wrapped(_sentence(unwatched[ref])), ""]
    applied = sum(any(one.status.applied for one in group) for group in groups)
    totals = Totals.of(recommendations)
    lines.append(f"Advice was applied to {applied} of {len(groups)} workloads, and {totals.regressed} regressed.")
    lines += [f"Saved: {totals.realised.describe()}."] if totals.realised else []
    lines += [f"Still open: {totals.saving.describe()}."] if totals.saving else []
    if homes := sorted({one.spec.target_ref.namespace for one in recommendations if one.is_regressed}):
        command = "sizewright export --revert --edit . " + " ".join(f"-n {shlex.quote(one)}" for one in homes)
        lines += [
            f"In your repository, this writes the earlier values: {printable(command)}",
            wrapped("Without --revert it writes the new advice, which also raises a memory limit that has killed.", ""),
        ]
    return "\n".join(lines)


def _sentence(clause: str) -> str:
    return clause[0].upper() + clause[1:]


def _signal_lines(change: AppliedChange) -> Iterator[str]:
    signals, service = change.signals or [], change.service
    source = (
        f" ({family(service.source)})" if service and service.source and {"errors", "latency"} & set(signals) else ""
    )
    yield f"Judged by: {', '.join(('the status of the pods', *signals))}{source}"
    if not source:
        yield f"Errors and latency were not checked, since {_why_unread(service)}"


def _why_unread(service: ServiceBaseline | None) -> str:
    if service is None:
        return "they have not been read; the operator's log has any cause"
    if service.source:
        return "there is too little traffic"
    return "signals is off" if service.chosen == OFF else "Prometheus has no metrics of its requests"


def follow_up_lines(one: Recommendation) -> Iterator[str]:
    for change in one.follow_up.changes or ():
        yield f"{format_time(change.at.timestamp())}, {_CAUSES[change.cause]}: {change.describe()}"
    yield from _signal_lines(one.status.applied) if one.status.applied and not one.status.applied.reverted_at else ()
    if one.status.realised:
        yield f"Saved: {one.status.realised.describe()}"
    state = find(one.status.conditions, ConditionType.REGRESSED)
    if state and (one.is_regressed or state.reason in (Reason.NOT_ROLLED_OUT, Reason.NO_HISTORY)):
        yield state.message
