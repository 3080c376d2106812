"""Markdown for a pull request."""

import re
from collections.abc import Sequence

from sizewright.cli.export.change import HPA, Change, Plan, container_of, leaves
from sizewright.cli.rows import Row, backtest_rows, changes, remarks
from sizewright.cli.table import printable
from sizewright.model.recommendation import total_saving


def summarize(plan: Plan) -> str:
    lines = ["## Right-sizing", "", f"Workloads: {len(plan.changes)} exported, {len(plan.left_out)} left out."]
    if saving := total_saving(one.advice for one in plan.changes):
        lines += ["", f"**Saving: {saving.describe()}.** Negative figures are a cost."]
    for change in sorted(plan.changes, key=lambda one: -one.advice.saving.monthly if one.advice.saving else 0):
        lines += _section(change)
    for title, items in (("Left out", [f"{one.ref}: {one.why}" for one in plan.left_out]), ("Notes", plan.notes)):
        if items:
            lines += ["", f"### {title}", "", *(f"- {_text(item)}" for item in items)]
    return "\n".join(lines) + "\n"


def _section(change: Change) -> list[str]:
    advice, evidence = change.advice, change.advice.status.evidence
    lines = ["", f"### {_text(str(change.ref))}"]
    if advice.saving:
        lines += ["", f"Saving: {advice.saving.describe()}."]
    lines += _table(("Container", "Setting", "Present", "Proposed"), _exported_rows(change))
    if evidence and evidence.backtest:
        lines += ["", f"Backtest: {_text(evidence.backtest.message)}"]
        lines += _table(("Subject", "Backtest", "Present", "Proposed"), backtest_rows(advice))
    if found := remarks(advice):
        lines += ["", *(f"- {_text(f'{reason}: {message}')}" for reason, message in found)]
    return lines


def _exported_rows(change: Change) -> list[Row]:
    patched = {container_of(path) or "replicas" for path, _ in leaves(change.patch)}
    if change.hpa or (change.autoscaler and change.autoscaler["kind"].endswith(HPA)):
        patched.add("HPA")
    return [row for row in changes(change.advice) if (row.container or row.setting) in patched]


def _table(header: Sequence[str], rows: Sequence[Row]) -> list[str]:
    cells = [header, ("---", "---", "---:", "---:"), *([_text(cell) for cell in row] for row in rows)]
    return ["", *(f"| {' | '.join(row)} |" for row in cells)] if rows else []


def _text(text: str) -> str:
    """Names and messages must not become markup, links or mentions."""
    escaped = re.sub(r"[\\`*_\[\]|~#!$]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@&#8203;")
