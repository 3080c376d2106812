"""Text for a terminal."""

import os
import shutil
import sys
import textwrap

import orjson
import typer


def printable(text: str) -> str:
    """Text from a server must not steer the terminal."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def as_cell(text: str) -> str:
    """A spreadsheet would run some texts as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def wrapped(text: str, indent: str = "  ") -> str:
    width = shutil.get_terminal_size().columns
    return textwrap.fill(
        printable(text), width, initial_indent=indent, subsequent_indent=f"{indent}  ", break_on_hyphens=False
    )


def styled(text: str, *, bold: bool = False, dim: bool = False, fg: str | None = None) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return typer.style(text, bold=bold or None, dim=dim or None, fg=fg)


def print_json(document: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
