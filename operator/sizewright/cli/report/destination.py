"""Writes the report, whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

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
    # A link stays a link.
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".sizewright-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(text.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise file_error(path, f"cannot be written: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
