"""Prints Recommendations in each output format. The table is laid out here, since rich takes seconds for many rows."""

import csv
import sys
from collections.abc import Callable, Iterator, Sequence

import orjson

from sizewright.api.conditions import ConditionType, find
from sizewright.api.recommendation import Recommendation, RecommendationList, Totals
from sizewright.base.documents import to_yaml
from sizewright.base.errors import Reason
from sizewright.views.rows import Row, change_rows, is_ready, remarks
from sizewright.views.terminal import printable, styled, wrapped

_WIDEST_NAME = 38


def print_table(results: RecommendationList) -> None:
    recommendations = [one for one in results.recommendations if not one.is_about_idleness]
    if others := [one for one in results.recommendations if one.is_about_idleness]:
        print("\n".join(_idleness(others)), end="\n\n" if recommendations else "\n")
    if not recommendations:
        print(end="" if others else "No workload was selected. Check the namespace and the selectors.\n")
        return
    blocks = [(one, change_rows(one)) for one in recommendations]
    rows = [row for _, block in blocks for row in block]
    header = Row("WORKLOAD / CONTAINER", "SETTING", "PRESENT", "PROPOSED")
    widths = [max(len(cell) for cell in column) for column in zip(header, *rows, strict=True)]
    widths[0] = min(max(len(header.container), 2 + max((len(row.container) for row in rows), default=0)), _WIDEST_NAME)

    def line(row: Row) -> str:
        name, setting, present, proposed = map(printable, row)
        return f"{name:<{widths[0]}}  {setting:<{widths[1]}}  {present or '-':>{widths[2]}}  {proposed:>{widths[3]}}"

    lines = [styled(line(header), bold=True)]
    for one, block in blocks:
        mark = " (not safe)" if block and not one.is_safe else ""
        lines.append(styled(printable(f"{one.spec.target_ref}{mark}"), bold=True))
        for row in block:
            lines.append(styled(line(row._replace(container=f"  {row.container}")), dim=row.present == row.proposed))
        if one.saving and one.saving.as_fixed_count:
            lines.append(wrapped(f"Saving: {one.saving.describe()}"))
        for reason, message in remarks(one):
            lines.append(styled(wrapped(f"{reason}: {message}"), fg="yellow"))
    lines += ["", f"{sum(map(is_ready, recommendations))} of {len(recommendations)} workloads have advice."]
    totals = Totals.of(recommendations)
    lines += [f"Saving: {totals.saving.describe()}."] if totals.saving else []
    lines += [f"Saved by advice that was applied: {totals.realised.describe()}."] if totals.realised else []
    if totals.unsafe:
        apart = f", which would save {totals.unsafe_saving.describe()}" if totals.unsafe_saving else ""
        lines.append(wrapped(f"Not safe to apply, and not in that saving: {totals.unsafe}{apart}.", ""))
    lines += [wrapped(line, "") for line in results.nodes.describe()] if results.nodes else []
    print("\n".join(lines))


def _idleness(recommendations: Sequence[Recommendation]) -> Iterator[str]:
    for one in recommendations:
        idle = find(one.status.conditions, ConditionType.IDLE)
        if idle and idle.reason != Reason.IN_USE:
            yield styled(wrapped(one.status.description or "", ""), bold=idle.status == "True")
    count = sum(one.status.action == "Delete" for one in recommendations)
    yield f"Idle: {count} of {len(recommendations)} nodes, volumes and Services. Sizewright deletes nothing."


def _print_json(results: RecommendationList) -> None:
    sys.stdout.buffer.write(orjson.dumps(results.to_json(), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def _print_yaml(results: RecommendationList) -> None:
    sys.stdout.write(to_yaml(results.to_json()))


def _print_csv(results: RecommendationList) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["namespace", "kind", "name", "type", *Row._fields, "ready", "remarks", "safe"])
    for one in results.recommendations:
        target = one.spec.target_ref
        reasons = " ".join(dict.fromkeys(reason for reason, _ in remarks(one)))
        for row in change_rows(one) or [Row("", "", "", "")]:
            cells = [
                target.namespace,
                target.kind,
                target.name,
                one.spec.type,
                *row,
                str(is_ready(one)),
                reasons,
                str(one.is_safe),
            ]
            # A spreadsheet would run such a cell as a formula.
            writer.writerow(f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell for cell in cells)


PRINTERS: dict[str, Callable[[RecommendationList], None]] = {
    "table": print_table,
    "json": _print_json,
    "yaml": _print_yaml,
    "csv": _print_csv,
}
