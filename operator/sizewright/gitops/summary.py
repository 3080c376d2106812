"""Markdown for a pull request."""

import re
from collections.abc import Sequence

from sizewright.api.recommendation import Totals
from sizewright.gitops.exports import Export, Plan
from sizewright.views.rows import Row, change_rows, remarks, replay_rows
from sizewright.views.terminal import printable


def summarize(plan: Plan) -> str:
    lines = ["## Right-sizing", "", f"Workloads: {len(plan.exports)} exported, {len(plan.left_out)} left out."]
    totals = Totals.of(one.advice for one in plan.exports)
    if totals.saving:
        lines += ["", f"**Saving: {totals.saving.describe()}.** Negative figures are a cost."]
    if totals.unsafe:
        apart = f", which would save {totals.unsafe_saving.describe()}" if totals.unsafe_saving else ""
        lines += ["", f"**Exported although not safe to apply: {totals.unsafe}**{apart}."]
    for export in sorted(plan.exports, key=lambda one: -one.advice.saving.monthly if one.advice.saving else 0):
        lines += _section(export)
    for title, items in (("Left out", [f"{one.ref}: {one.why}" for one in plan.left_out]), ("Notes", plan.notes)):
        if items:
            lines += ["", f"### {title}", "", *(f"- {_text(item)}" for item in items)]
    return "\n".join(lines) + "\n"


def _section(export: Export) -> list[str]:
    advice, evidence = export.advice, export.advice.status.evidence
    lines = ["", f"### {_text(str(export.ref))}"]
    if advice.saving:
        lines += ["", f"Saving: {advice.saving.describe()}."]
    lines += _table(("Container", "Setting", "Present", "Proposed"), _exported_rows(export))
    lines += ["", f"{'Safe' if advice.is_safe else '**Not safe**'} to apply. {_text(advice.verdict.message)}"]
    for title, replay in (("Replay", evidence.replay), ("Backtest", evidence.backtest)) if evidence else ():
        if replay:
            lines += ["", f"{title}: {_text(replay.message)}"]
            lines += _table(("Subject", title, "Present", "Proposed"), replay_rows(replay))
    if found := remarks(advice):
        lines += ["", *(f"- {_text(f'{reason}: {message}')}" for reason, message in found)]
    return lines


def _exported_rows(export: Export) -> list[Row]:
    patched = {one.container.name if one.container else "replicas" for one in export.change.of_workload}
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
