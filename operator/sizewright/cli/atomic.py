"""Replaces a file in one step, so that it is never left half written."""

import contextlib
import os
import secrets
import shutil
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """A link stays a link, and the file keeps its mode. Raises OSError."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".sizewright-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
