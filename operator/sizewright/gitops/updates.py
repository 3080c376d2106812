"""Changes to files: shown as a diff, or written whole."""

import contextlib
import difflib
import io
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sizewright.base.documents import file_error


@dataclass(frozen=True)
class Update:
    path: Path
    # None where the file is absent.
    before: bytes | None
    after: bytes | None

    def diff(self, *names: bytes) -> bytes:
        sides = (self.before, self.after)
        old, new = (io.BytesIO(side or b"").readlines() for side in sides)
        old_name, new_name = (
            b"/dev/null" if side is None else name
            for side, name in zip(sides, names or [os.fsencode(self.path)] * 2, strict=True)
        )
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, old_name, new_name)
        return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)

    def write(self) -> None:
        try:
            if self.after is None:
                self.path.unlink()
            elif self.path.exists() and not self.path.is_file():
                # A pipe or a device must not be replaced.
                self.path.write_bytes(self.after)
            else:
                self.path.resolve().parent.mkdir(parents=True, exist_ok=True)
                replace_file(self.path, self.after)
        except OSError as error:
            raise file_error(self.path, f"cannot be written: {error.strerror}") from None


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


@contextlib.contextmanager
def _undisturbed() -> Iterator[None]:
    """A signal to end waits until the files are written."""
    received: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT") if is_main and hasattr(signal, name)]
    handlers = {one: signal.signal(one, lambda number, _: received.append(number)) for one in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)


@_undisturbed()
def write_all(updates: Sequence[Update]) -> None:
    """All of them, or none."""
    for update in updates:
        if update.before is not None and (not update.path.is_file() or update.path.read_bytes() != update.before):
            raise file_error(update.path, "was changed during the export, so nothing was written")
    new_directories = {parent for one in updates for parent in one.path.parents if not parent.exists()}
    done: list[Update] = []
    try:
        for update in updates:
            update.write()
            done.append(update)
    except BaseException:
        for update in reversed(done):
            Update(update.path, update.after, update.before).write()
        for directory in sorted(new_directories, reverse=True):
            with contextlib.suppress(OSError):
                directory.rmdir()
        raise
