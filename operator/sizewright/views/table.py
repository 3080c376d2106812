"""The table of `recommend`. It is laid out here, since rich takes seconds for many rows."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from sizewright.api.analytics import IdleType
from sizewright.api.conditions import ConditionType, find
from sizewright.api.recommendation import Recommendation, RecommendationList, Totals, by_workload
from sizewright.api.totals import common_currency, money
from sizewright.base.errors import Reason
from sizewright.base.units import plural
from sizewright.views.age import age_line
from sizewright.views.alternatives import why_another
from sizewright.views.coverage import coverage_lines
from sizewright.views.ranking import Ranking
from sizewright.views.risk import risks
from sizewright.views.rows import is_ready, objections, worded_rows, workload_name
from sizewright.views.steps import heading_lines, holding_lines, waiting_line
from sizewright.views.terminal import printable, styled, wrapped

# Of a workload and of a setting. A longer one gets a line of its own, so that the figures stay on the screen.
_WIDEST = (36, 24)
_LARGEST_SHOWN = 3


def print_table(results: RecommendationList, ranking: Ranking) -> None:
    sized = [one for one in results.recommendations if not one.is_about_idleness]
    others = ranking.idle(results.recommendations)
    parts = [
        [*_ranked(sized, ranking), "", *_totals(results, sized, ranking)] if sized else [],
        list(_idleness(others, ranking.top)) if others else [],
    ]
    text = "\n\n".join("\n".join(part) for part in parts if part)
    nothing = "No workload was selected. Try -A for all namespaces, and check the selectors and the type."
    is_empty = not (results.recommendations or (results.coverage and results.coverage.not_covered.pods))
    print(text or nothing, *([] if is_empty else coverage_lines(results.coverage)), sep="\n")


def _ranked(recommendations: Sequence[Recommendation], ranking: Ranking) -> Iterator[str]:
    shown = ranking.workloads(recommendations)
    cells = {id(one): _cells(one, is_first=one is group[0]) for group in shown for one in group}
    header = ("WORKLOAD", "SETTING", "PRESENT", "PROPOSED", "SAVING", "SAFE")
    widths = [max(map(len, column)) for column in zip(header, *chain(*cells.values()), strict=True)]
    widths[: len(_WIDEST)] = map(min, widths, _WIDEST)
    # A long name takes a line of its own before the verdict leaves the screen.
    room = shutil.get_terminal_size().columns - sum(width + 2 for width in widths[1:])
    widths[0] = max(len(header[0]), min(widths[0], room))

    def lines(row: Sequence[str]) -> Iterator[str]:
        if len(row[0]) > widths[0]:
            yield row[0]
            row = ("", *row[1:])
        if len(row[1]) > widths[1]:
            yield f"{row[0]:<{widths[0]}}  {row[1]}"
            row = ("", "", *row[2:])
        yield "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>>><", widths, strict=True)
        ).rstrip()

    yield from (styled(line, bold=True) for line in lines(header))
    has_members = True
    for title, members in _sections(recommendations, shown, ranking):
        yield from [""] if title and (members or has_members) else ()
        yield from [styled(wrapped(title, ""), bold=True)] if title else ()
        has_members = bool(members)
        for group in members:
            for one in group:
                yield from (line for row in cells[id(one)] for line in lines(row))
                yield from map(wrapped, filter(None, [why_another(group[0], one)]))
                yield from _remarks(one)
            for risk in risks(group):
                yield styled(wrapped(f"! {risk.label}{': ' * bool(risk.sentence)}{risk.sentence}"), fg="red")


def _sections(
    everything: Sequence[Recommendation], shown: list[list[Recommendation]], ranking: Ranking
) -> list[tuple[str, list[list[Recommendation]]]]:
    """A group's total is that of all its workloads, also of those beyond --top."""
    if not ranking.group_by:
        return [("", shown)]
    whole, members = defaultdict[str, list[Recommendation]](list), defaultdict[str, list[list[Recommendation]]](list)
    for group in by_workload(everything):
        whole[ranking.group_of(group[0])] += group
    for group in shown:
        members[ranking.group_of(group[0])].append(group)
    totals = {name: Totals.of(own) for name, own in whole.items()}

    def rank(name: str) -> list[float]:
        return [-one.monthly if one else 0 for one in (totals[name].saving, totals[name].unsafe_saving)]

    order = sorted(totals) if ranking.sort == "name" else sorted(sorted(totals), key=rank)
    return [(f"{ranking.group_by} {name}: {_group_total(totals[name])}", members[name]) for name in order]


def _group_total(totals: Totals) -> str:
    """The rows show the saving of unsafe advice too, so the total says what it leaves out."""
    apart = f", and {totals.unsafe_saving.monthly:z,.2f} that is not safe" if totals.unsafe_saving else ""
    return f"{totals.saving.describe()}{apart}" if totals.saving else "no advice"


def _cells(one: Recommendation, *, is_first: bool) -> list[tuple[str, ...]]:
    ref, rows = one.spec.target_ref, worded_rows(one)
    name = workload_name(one) + ("" if ref.kind == "Deployment" else f" ({ref.kind})")
    name = name if is_first else f"  or, as {one.spec.type}"
    saving = f"{one.saving.monthly:z,.2f}" if one.saving else "-"
    safe = "-" if not rows else "yes" if one.is_safe else "no"
    values = [(f"{row.container} {row.setting}".strip(), row.present or "-", row.proposed) for row in rows]
    first, *rest = values or [("no advice", "", "")]
    return [tuple(map(printable, row)) for row in ((name, *first, saving, safe), *(("", *one, "", "") for one in rest))]


def _remarks(one: Recommendation) -> Iterator[str]:
    """Only what stays or waits, and what keeps the advice from being merged, since the rest would bury the ranking."""
    if one.saving and one.saving.as_fixed_count:
        yield wrapped(f"The saving is with the HPA. With the count it is {one.saving.as_fixed_count.monthly:z,.2f}.")
    if one.status.evidence and one.status.evidence.autoscaler and one.status.proposal and one.status.proposal.replicas:
        yield wrapped("The verdict is that of the HPA, and does not cover the count without it.")
    yield from (wrapped(f"{note.reason}: {note.message}") for note in one.notes if note.reason == Reason.POD_GROUP)
    yield from map(wrapped, (*heading_lines(one), *holding_lines(one)))
    for reason, message in objections(one):
        # The command says this once, for all workloads.
        if reason != Reason.PAST_WINDOW:
            yield styled(wrapped(f"{reason}: {message}"), fg="yellow")


def _totals(results: RecommendationList, sized: Sequence[Recommendation], ranking: Ranking) -> Iterator[str]:
    groups, totals = Ranking().workloads(sized), Totals.of(sized)
    first = "The first is" if ranking.top == 1 else f"The first {ranking.top} are"
    cut = f" {first} shown." if ranking.top and ranking.top < len(groups) else ""
    yield f"{sum(any(map(is_ready, group)) for group in groups)} of {len(groups)} workloads have advice.{cut}"
    if totals.saving:
        yield f"Saving: {totals.saving.describe()}."
        yield "That is what the freed requests are worth. `sizewright bill` counts the nodes."
    # The top of a long table has scrolled away.
    largest = [
        (workload_name(one), one.saving) for one, *_ in groups if one.is_safe and one.saving and one.saving.monthly > 0
    ]
    if len(largest) > _LARGEST_SHOWN and not ranking.top:
        named = (f"{name} ({one.monthly:,.0f})" for name, one in largest[:_LARGEST_SHOWN])
        yield wrapped(f"The largest savings: {', '.join(named)}.", "")
    if totals.waiting:
        yield wrapped(waiting_line(totals.waiting), "")
    if totals.realised:
        yield f"Saved by advice that was applied: {totals.realised.describe()}."
    if totals.unsafe:
        apart = f", which would save {totals.unsafe_saving.describe()}" if totals.unsafe_saving else ""
        yield wrapped(f"Not safe to apply, and not in that saving: {totals.unsafe}{apart}.", "")
    if at_risk := sum(bool(risks(group)) for group in groups):
        yield f"At risk: {at_risk}." + ("" if ranking.sort == "risk" else " --sort risk puts them first.")
    yield age_line(results, None)
    yield "`sizewright explain KIND/NAME` shows how a number came about."


def _idleness(recommendations: Sequence[Recommendation], top: int | None) -> Iterator[str]:
    of_gpus = [one for one in recommendations if one.spec.type is IdleType.GPU]
    for one in recommendations[:top]:
        if (idle := find(one.status.conditions, ConditionType.IDLE)) is None:
            yield from (wrapped(f"{one.spec.target_ref}: {message}", "") for _, message in objections(one))
        elif idle.reason != Reason.IN_USE:
            yield styled(wrapped(one.status.description or "", ""), bold=one.is_idle)
    if others := len(recommendations) - len(of_gpus):
        count = sum(one.status.action == "Delete" for one in recommendations)
        yield f"Idle: {count} of {others} nodes, volumes and Services. Sizewright deletes nothing."
    if seen := [(one, gpus) for one in of_gpus if one.status.evidence and (gpus := one.status.evidence.gpus)]:
        unused = [gpus for one, gpus in seen if one.is_idle]
        is_priced = unused and all(one.monthly is not None for one in unused)
        cost = money(sum(one.monthly or 0 for one in unused), common_currency(one.currency for one in unused))
        unseen = f" {plural(len(of_gpus) - len(seen), 'holder')} of GPUs could not be judged." * (
            len(seen) < len(of_gpus)
        )
        yield (
            f"Idle: {sum(one.unused for one in unused)} of {plural(sum(gpus.held for _, gpus in seen), 'GPU')}"
            f"{f', for {cost} a month' if is_priced else ''}.{unseen} None of this is exported."
        )
