"""Writes the report, whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

from sizewright.cli.atomic import replace_file
from sizewright.model.documents import file_error


def check_destination(path: Path, *, inputs: Iterable[Path]) -> None:
    try:
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise file_error(path, "--to must name a file, such as report.html")
        if not path.parent.is_dir():
            raise file_error(path, "its directory does not exist")
        if path.exists() and any(one.exists() and path.samefile(one) for one in inputs):
            raise file_error(path, "--to names a file that the report is read from")
    except OSError as error:
        raise file_error(path, f"cannot be written: {error.strerror}") from None


def write_whole(path: Path, text: str) -> None:
    try:
        replace_file(path, text.encode(errors="replace"))
    except OSError as error:
        raise file_error(path, f"cannot be written: {error.strerror}") from None
