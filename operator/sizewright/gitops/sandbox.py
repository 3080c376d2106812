"""Runs the user's own kustomize, helm and helmfile on a copy of their files."""

import os
import re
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
# No socket can have port 0.
_PROXIES, _NOWHERE = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), "http://127.0.0.1:0"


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

    def unwanted(self, directory: str, names: list[str]) -> list[str]:
        """What a copy of a whole directory leaves out."""
        paths = (Path(directory, name) for name in names)
        return [
            one.name
            for one in paths
            if one.name == ".git" or one == self._directory or not (one.is_file() or one.is_dir())
        ]

    def build(self, command: Sequence[str | Path], subject: str) -> list[Json]:
        documents = opened(self.parse(self.run(command, subject), subject))
        return [item for one in documents if isinstance(one, dict) for item in _items(one)]

    def parse(self, output: str, subject: str) -> list[object]:
        try:
            return parse_documents(output, f"the build of {subject}", is_lenient=True)
        except InputError as error:
            raise UneditableError(str(error)) from None

    def run(self, command: Sequence[str | Path], subject: str, variables: Mapping[str, str] | None = None) -> str:
        absent = str(self._directory / "absent")
        # No cluster, no plugins, no Git remote, and a proxy that cannot be reached.
        environment = os.environ | dict.fromkeys(("KUBECONFIG", "HELM_PLUGINS", "KUSTOMIZE_PLUGIN_HOME"), absent)
        environment |= {"GIT_ALLOW_PROTOCOL": "none", "NO_PROXY": "", "no_proxy": ""} | dict.fromkeys(
            _PROXIES, _NOWHERE
        )
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={**environment, **(variables or {})},
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
            if not done.returncode:
                return done.stdout.decode(errors="replace")
            problem = done.stderr.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired) as error:
            problem = str(error)
        problem = " ".join(problem[max(0, problem.find("Error:")) :].replace(str(self._mirror), "").split())
        problem = re.sub(rf"{re.escape(str(self._directory))}/\d+/(copy/)?", "", problem)
        raise UneditableError(f"{Path(command[0]).name} cannot build {subject}: {problem[:_LONGEST_ERROR]}")


def _items(document: Json) -> list[Json]:
    items = (document.get("items") or []) if document.get("kind") == "List" else [document]
    return [one for one in items if isinstance(one, dict) and isinstance(one.get("metadata"), dict)]
