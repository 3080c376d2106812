"""Runs the user's own kustomize and helm on a copy of their files."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from sizewright.api.objects import Json
from sizewright.base.documents import parse_documents
from sizewright.base.errors import InputError
from sizewright.gitops.manifests import real
from sizewright.gitops.places import UneditableError, opened

_TIMEOUT_SECONDS = 120
_LONGEST_ERROR = 300


class Sandbox:
    def __init__(self, directory: Path) -> None:
        self._directory, self._numbers = real(directory), count()
        self._mirror = self._directory / "mirror"

    def new_directory(self) -> Path:
        (path := self._directory / str(next(self._numbers))).mkdir()
        return path

    def at(self, path: Path) -> Path:
        """The whole path is mirrored, so that references between directories hold."""
        return self._mirror / path.relative_to(path.anchor)

    def copy(self, path: Path) -> None:
        """A file, or a directory without its contents. A link stays a link, to the copy."""
        target, link = self.at(real(path)), self.at(Path(os.path.normpath(path)))
        (target if path.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
        if not target.exists():
            shutil.copyfile(path, target)
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)

    @contextmanager
    def changed(self, contents: Mapping[Path, bytes]) -> Iterator[None]:
        """By the paths of the copies."""
        before = {path: path.read_bytes() if path.exists() else None for path in contents}
        try:
            for path, content in contents.items():
                path.write_bytes(content)
            yield
        finally:
            for path, earlier in before.items():
                if earlier is None:
                    path.unlink(missing_ok=True)
                else:
                    path.write_bytes(earlier)

    def build(self, command: Sequence[str | Path], subject: str) -> list[Json]:
        absent = str(self._directory / "absent")
        # No cluster, no plugins, and no Git remote.
        environment = os.environ | dict.fromkeys(("KUBECONFIG", "HELM_PLUGINS", "KUSTOMIZE_PLUGIN_HOME"), absent)
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=environment | {"GIT_ALLOW_PROTOCOL": "none"},
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
            if not done.returncode:
                documents = opened(parse_documents(done.stdout.decode(errors="replace"), "its output", is_lenient=True))
                return [item for one in documents if isinstance(one, dict) for item in _items(one)]
            problem = done.stderr.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired, InputError) as error:
            problem = str(error)
        problem = " ".join(problem[max(0, problem.find("Error:")) :].replace(str(self._mirror), "").split())
        raise UneditableError(f"{Path(command[0]).name} cannot build {subject}: {problem[:_LONGEST_ERROR]}")


def _items(document: Json) -> list[Json]:
    items = (document.get("items") or []) if document.get("kind") == "List" else [document]
    return [one for one in items if isinstance(one, dict) and isinstance(one.get("metadata"), dict)]
