"""Markdown for a pull request."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sizewright.api.codec import target_values
from sizewright.api.conditions import ConditionType, find
from sizewright.api.recommendation import Totals
from sizewright.api.totals import money
from sizewright.api.values import describe
from sizewright.gitops.exports import Export, ExportPlan
from sizewright.views.rows import Row, change_rows, remarks, replay_rows
from sizewright.views.steps import heading_lines, waiting_line
from sizewright.views.terminal import printable

# A pull request on GitHub holds 65,536.
_MOST_CHARACTERS = 65_000
# For headings, totals, and the sentences that say what was cut.
_FRAME = 1000
_LONGEST_CELL = 300


def summarize_revert(plan: ExportPlan) -> str:
    lines = ["## Taking back right-sizing that did harm", ""]
    rows = ["| Workload | Goes back to | Why |", "| --- | --- | --- |"] if plan.exports else []
    for one in plan.exports:
        back = "<br>".join(map(_text, _values_back(one)))
        why = find(one.advice.status.conditions, ConditionType.REGRESSED)
        rows.append(f"| {_text(str(one.ref))} | {back} | {_text(_brief(why.message if why else ''))} |")
    rows += ["", f"Workloads: {len(plan.exports)} reverted, {len(plan.left_out)} left out.", ""]
    rows += [f"- {_text(_brief(one))}" for one in (*(f"{one.ref}: {one.why}" for one in plan.left_out), *plan.notes)]
    return "\n".join([*lines, *_fitting(rows, _MOST_CHARACTERS - _FRAME, "lines")]) + "\n"


def _values_back(export: Export) -> Iterator[str]:
    """Those that are written, which are not all of the earlier ones where the advice brought an autoscaler."""
    spec, before = export.change.autoscaler_spec, export.change.present_autoscaler_spec
    yield from describe(export.change.proposed)
    yield from (f"{name} {count}" for name, count in spec.items() if name != "metrics")
    yield from describe(target_values(spec["metrics"])) if spec.get("metrics") != before.get("metrics") else ()


def summarize(plan: ExportPlan) -> str:
    exports = sorted(plan.exports, key=lambda one: -one.saving.monthly if one.saving else 0)
    head = ["## Right-sizing", ""]
    if exports:
        head += [
            "| Workload | Present | Proposed | Saving a month | Why it is safe |",
            "| --- | --- | --- | ---: | --- |",
        ]
    counts = ["", f"Workloads: {len(plan.exports)} exported, {len(plan.left_out)} left out."]
    totals = Totals.of((one.advice for one in plan.exports), {one.ref: one.saving for one in plan.exports})
    if totals.saving:
        counts += ["", f"**Saving: {totals.saving.describe()}.** Negative figures are a cost."]
    if totals.waiting:
        counts += ["", _text(waiting_line(totals.waiting))]
    if totals.unsafe:
        apart = f", which would save {totals.unsafe_saving.describe()}" if totals.unsafe_saving else ""
        counts += ["", f"**Exported although not safe to apply: {totals.unsafe}**{apart}."]
    # What is not safe comes first, so that it is never what the limit cuts.
    rows = [_overview(one) for one in sorted(exports, key=lambda one: one.advice.is_safe)]
    left_out = [f"- {_text(_brief(f'{one.ref}: {one.why}'))}" for one in plan.left_out]
    room = _MOST_CHARACTERS - _FRAME
    for_left_out = min(sum(len(one) + 1 for one in left_out), room // 3)
    lines = [*head, *_fitting(rows, room - for_left_out - _FRAME, "workloads, with smaller savings"), *counts]
    for title, items in (("Left out", left_out), ("Notes", [f"- {_text(_brief(one))}" for one in plan.notes])):
        if items:
            lines += ["", f"### {title}", "", *_fitting(items, room - len("\n".join(lines)), "lines")]
    sections = ["\n".join(_section(one)) for one in exports]
    return "\n".join([*lines, *_fitting(sections, room - len("\n".join(lines)), "sections of detail")]) + "\n"


def _fitting(items: Sequence[str], room: int, what: str) -> list[str]:
    count = bisect_right(list(accumulate(len(one) + 1 for one in items)), room)
    return [
        *items[:count],
        *(["", f"There is no room here for {len(items) - count} more {what}."] if count < len(items) else []),
    ]


def _brief(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 1]}…"


def _overview(export: Export) -> str:
    advice, rows = export.advice, [row for row in _exported_rows(export) if row.present != row.proposed]
    present, proposed = (
        "<br>".join(_text(f"{row.container} {row.setting} {getattr(row, side) or 'none'}".strip()) for row in rows)
        for side in ("present", "proposed")
    )
    why = ("" if advice.is_safe else "**Not safe.** ") + _text(_brief(advice.verdict.message))
    saving = _text(money(export.saving.monthly, export.saving.currency)) if export.saving else ""
    return f"| {_text(str(export.ref))} | {present} | {proposed or 'no change'} | {saving} | {why} |"


def _section(export: Export) -> list[str]:
    advice, evidence = export.advice, export.advice.status.evidence
    lines = ["", f"### {_text(str(export.ref))}"]
    if export.saving:
        lines += ["", f"Saving: {_text(export.saving.describe())}."]
    lines += _table(("Container", "Setting", "Present", "Proposed"), _exported_rows(export))
    lines += (part for line in heading_lines(advice) for part in ("", _text(line)))
    lines += ["", f"{'Safe' if advice.is_safe else '**Not safe**'} to apply. {_text(advice.verdict.message)}"]
    for title, replay in (("Replay", evidence.replay), ("Backtest", evidence.backtest)) if evidence else ():
        if replay:
            lines += ["", f"{title}: {_text(replay.message)}"]
            lines += _table(("Subject", title, "Present", "Proposed"), replay_rows(replay))
    if found := remarks(advice):
        lines += ["", *(f"- {_text(f'{reason}: {message}')}" for reason, message in found)]
    return lines


def _exported_rows(export: Export) -> list[Row]:
    patched = {key.container or key.field for key in export.change.proposed}
    if export.change.autoscaler or (export.autoscaler and "scaleTargetRef" in export.autoscaler["spec"]):
        patched.add("HPA")
    return [row for row in change_rows(export.advice) if (row.container or row.setting) in patched]


def _table(header: Sequence[str], rows: Sequence[Row]) -> list[str]:
    cells = [header, ("---", "---", "---:", "---:"), *([_text(cell) for cell in row] for row in rows)]
    return ["", *(f"| {' | '.join(row)} |" for row in cells)] if rows else []


def _text(text: str) -> str:
    """Names and messages must not become markup, links or mentions."""
    escaped = re.sub(r"[\\`*_\[\]|~#!$]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")
