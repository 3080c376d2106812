"""The table of present against proposed values. It is laid out here, since rich takes seconds for thousands of rows."""

import os
import shutil
import sys
import textwrap

import typer

from sizewright.cli.rows import Row, changes, is_ready, remarks
from sizewright.model.recommendation import total_saving
from sizewright.model.results import Results

_WIDEST_NAME = 38


def print_table(results: Results) -> None:
    recommendations = results.recommendations
    if not recommendations:
        print("No workload was selected. Check the namespace and the selectors; custom kinds need an Analytics in -f.")
        return
    blocks = [(one, changes(one)) for one in recommendations]
    rows = [row for _, block in blocks for row in block]
    header = Row("WORKLOAD / CONTAINER", "SETTING", "PRESENT", "PROPOSED")
    widths = [max(len(cell) for cell in column) for column in zip(header, *rows, strict=True)]
    widths[0] = min(max(len(header.container), 2 + max((len(row.container) for row in rows), default=0)), _WIDEST_NAME)

    def line(row: Row) -> str:
        name, setting, present, proposed = map(printable, row)
        return f"{name:<{widths[0]}}  {setting:<{widths[1]}}  {present or '-':>{widths[2]}}  {proposed:>{widths[3]}}"

    lines = [styled(line(header), bold=True)]
    for one, block in blocks:
        lines.append(styled(printable(str(one.spec.target_ref)), bold=True))
        for row in block:
            lines.append(styled(line(row._replace(container=f"  {row.container}")), dim=row.present == row.proposed))
        for reason, message in remarks(one):
            lines.append(styled(wrapped(f"{reason}: {message}"), fg="yellow"))
    lines += ["", f"{sum(map(is_ready, recommendations))} of {len(recommendations)} workloads have advice."]
    if saving := total_saving(recommendations):
        lines.append(f"Saving: {saving.describe()}.")
    lines += [wrapped(line, "") for line in results.nodes.describe()] if results.nodes else []
    print("\n".join(lines))


def printable(text: str) -> str:
    """Text from a server must not steer the terminal."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def wrapped(text: str, indent: str = "  ") -> str:
    width = shutil.get_terminal_size().columns
    return textwrap.fill(
        printable(text), width, initial_indent=indent, subsequent_indent=f"{indent}  ", break_on_hyphens=False
    )


def styled(text: str, *, bold: bool = False, dim: bool = False, fg: str | None = None) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return typer.style(text, bold=bold or None, dim=dim or None, fg=fg)
