"""Markdown for a pull request."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sizewright.api.codec import target_values
from sizewright.api.conditions import ConditionType, find
from sizewright.api.evidence import Evidence
from sizewright.api.recommendation import Totals
from sizewright.api.totals import money
from sizewright.api.values import describe, differing
from sizewright.base.units import SIZED, format_usage
from sizewright.gitops.churn import is_a_fix
from sizewright.gitops.exports import Export, ExportPlan
from sizewright.views.risk import shortages
from sizewright.views.rows import change_rows, remarks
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
    rows += ["", plan.tally, ""]
    rows += [f"- {_text(_brief(one))}" for one in (*(f"{one.ref}: {one.why}" for one in plan.left_out), *plan.notes)]
    return "\n".join([*lines, *_fitting(rows, _MOST_CHARACTERS - _FRAME, "lines")]) + "\n"


def _values_back(export: Export) -> Iterator[str]:
    """Those that are written, which are not all of the earlier ones where the advice brought an autoscaler."""
    spec, before = export.change.autoscaler_spec, export.change.present_autoscaler_spec
    yield from describe(export.change.proposed)
    yield from (f"{name} {count}" for name, count in spec.items() if name != "metrics")
    yield from describe(target_values(spec["metrics"])) if spec.get("metrics") != before.get("metrics") else ()


def summarize(plan: ExportPlan) -> str:
    # What is not safe comes first, so that it is never what the limit cuts.
    exports = plan.written
    exports.sort(
        key=lambda one: (one.advice.is_safe, not is_a_fix(one.advice), -one.saving.monthly if one.saving else 0)
    )
    head = ["## Right-sizing", ""]
    head += ["| Workload | Change | Why | Saving a month |", "| --- | --- | --- | ---: |"] if exports else []
    counts = ["", plan.tally]
    totals = Totals.of((one.advice for one in exports), {one.advice.spec.target_ref: one.saving for one in exports})
    if totals.saving:
        counts += ["", f"**Saving: {totals.saving.describe()}**, as the worth of the freed requests."]
    if totals.waiting:
        counts += ["", _text(waiting_line(totals.waiting))]
    if totals.unsafe:
        apart = f", which would save {totals.unsafe_saving.describe()}" if totals.unsafe_saving else ""
        counts += ["", f"**Exported although not safe to apply: {totals.unsafe}**{apart}."]
    unwritten = [f"{one.ref}: {why}" for one in exports for why in one.gaps]
    unwritten += (f"{one.ref}: {one.why}" for one in plan.left_out if one.is_unplaced)
    passed = [f"{one.ref}: {one.why}" for one in plan.left_out if not one.is_unplaced]
    room, lists = (
        _MOST_CHARACTERS - _FRAME,
        [[f"- {_text(_brief(one, 2))}" for one in own] for own in (unwritten, passed, plan.notes)],
    )
    for_lists = min(sum(len(one) + 1 for own in lists[:2] for one in own), room // 3)
    lines = [
        *head,
        *_fitting([*map(_overview, exports)], room - for_lists - _FRAME, "workloads, with smaller savings"),
        *counts,
    ]
    for title, items in zip(
        ("Not written", f"Left out ({len(passed)})", "Notes", "Evidence"),
        (*lists, [*map(_evidence, exports)]),
        strict=True,
    ):
        fitting = _fitting(items, room - len("\n".join(lines)), "lines")
        if items and title in ("Not written", "Notes"):
            lines += ["", f"### {title}", "", *fitting]
        elif items:
            lines += ["", f"<details><summary>{title}</summary>", "", *fitting, "", "</details>"]
    return "\n".join(lines) + "\n"


def _fitting(items: Sequence[str], room: int, what: str) -> list[str]:
    count = bisect_right(list(accumulate(len(one) + 1 for one in items)), room)
    return [
        *items[:count],
        *(["", f"There is no room here for {len(items) - count} more {what}."] if count < len(items) else []),
    ]


def _brief(text: str, cells: int = 1) -> str:
    return text if len(text) <= cells * _LONGEST_CELL else f"{text[: cells * _LONGEST_CELL - 1]}…"


def _overview(export: Export) -> str:
    advice, change = export.advice, "<br>".join(_text(_brief(one)) for one in (*_changes(export), *export.also))
    why = _text(_brief(_why(export))) if advice.is_safe else f"**Not safe.** {_text(_brief(advice.verdict.message))}"
    saving = _text(money(export.saving.monthly, export.saving.currency)) if export.saving else ""
    return f"| {_text(str(export.ref))} | {change or 'no change'} | {why} | {saving} |"


def _changes(export: Export) -> Iterator[str]:
    change = export.change
    for key in (key for key in differing(export.today, change.proposed) if key not in export.settled):
        before, after = key.text(export.today.get(key)), key.text(change.proposed[key])
        yield f"{key.container} {key.setting} {before} → {after}".strip()
    scaling = next((row for row in change_rows(export.advice) if row.setting == "HPA"), None)
    if export.autoscaler:
        yield f"a new {export.autoscaler['kind']}" + (
            f" {scaling.proposed}" if scaling and "scaleTargetRef" in export.autoscaler["spec"] else ""
        )
    elif scaling and change.autoscaler and scaling.present != scaling.proposed:
        yield f"HPA {scaling.present} → {scaling.proposed}"


def _why(export: Export) -> str:
    advice, evidence = export.advice, export.advice.status.evidence or Evidence()
    if advice.is_regressed:
        return "Fix: it has been worse since the last change"
    if short := shortages(advice):
        return f"Fix: {short[0].sentence}"
    changed = {(key.container, key.resource) for key in differing(export.today, export.change.proposed)}
    each = (
        (
            one.container_name,
            [
                format_usage(name, own.at_percentile)
                for name in SIZED
                if (one.container_name, name) in changed and (own := getattr(one, name)) and own.at_percentile
            ],
        )
        for one in evidence.containers or ()
    )
    used = [f"{name} uses {' and '.join(own)}" for name, own in each if own]
    return "; ".join(used) or (evidence.replay.message if evidence.replay else advice.verdict.message)


def _evidence(export: Export) -> str:
    advice, evidence = export.advice, export.advice.status.evidence or Evidence()
    replays = (
        f"{title}: {one.message}"
        for title, one in (("Replay", evidence.replay), ("Backtest", evidence.backtest))
        if one
    )
    said = (f"{reason}: {message}" for reason, message in remarks(advice))
    sentences = dict.fromkeys((advice.verdict.message, *heading_lines(advice), *replays, *said))
    return f"- **{_text(str(export.ref))}.** {' '.join(_text(one.rstrip('.')) + '.' for one in sentences)}"


def _text(text: str) -> str:
    """Names and messages must not become markup, links or mentions."""
    escaped = re.sub(r"[\\`*_\[\]|~#!$]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")
