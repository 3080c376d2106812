"""Runs the recipes of the guest and of its images, and keeps each result until one of its inputs changes."""

import fcntl
import hashlib
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil

from localcluster.node import host
from localcluster.servers import ROOT, MissingServers

_RECIPES = Path(__file__).parent / "recipes"


@dataclass(frozen=True)
class Recipe:
    """A folder under `recipes/`, whose `build.sh` leaves a `disk.img`."""

    name: str
    # Besides the folder itself.
    inputs: tuple[Path, ...] = ()
    arguments: tuple[Path, ...] = ()

    def build(self) -> Path:
        """The folder with its results."""
        built = host.CACHE / f"{self.name}-{self._digest()}"
        with (host.CACHE / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not built.exists():
                for outdated in host.CACHE.glob(f"{self.name}-*"):
                    shutil.rmtree(outdated)
                self._run(built)
        return built

    def _run(self, built: Path) -> None:
        log_path, unfinished = host.CACHE / f"{self.name}.log", built.with_suffix(".unfinished")
        print(f"Building the disk {self.name}, with its log in {log_path}", flush=True)
        root = host.as_root(f"build the disk {self.name}")
        unfinished.mkdir()
        work = tempfile.mkdtemp(prefix="localcluster-")
        # In a mount namespace of its own, nothing that a recipe mounts is left behind.
        command = [*root, "unshare", "--mount", _RECIPES / self.name / "build.sh", unfinished, work, *self.arguments]
        try:
            with log_path.open("w") as log, psutil.Popen(list(map(str, command)), stdout=log, stderr=log) as recipe:
                try:
                    code = recipe.wait()
                except KeyboardInterrupt:
                    # What it has started would go on building, without the lock.
                    started = (str(one.pid) for one in (recipe, *recipe.children(recursive=True)))
                    subprocess.run([*root, "sh", "-c", 'kill -9 "$@"', "sh", *started], check=False)
                    raise
        finally:
            subprocess.run([*root, "rm", "-rf", "--one-file-system", work], check=False)
        if code:
            raise MissingServers(f"The disk {self.name} could not be built:\n{log_path.read_text()[-2000:]}")
        unfinished.rename(built)

    def _digest(self) -> str:
        digest = hashlib.sha256()
        for source in (_RECIPES / self.name, *self.inputs, *self.arguments):
            for path in (source, *sorted(source.rglob("*"))):
                if path.is_file() and "__pycache__" not in path.parts:
                    digest.update(str(path.relative_to(source)).encode() + path.read_bytes())
        return digest.hexdigest()[:12]


_IMAGE_SOURCES = ("Dockerfile", "pyproject.toml", "requirements.lock", "operator", "scripts/image_build.sh")

GUEST = Recipe("guest", arguments=(host.KUBELET,))
LOAD = Recipe("load")
DEBIAN = Recipe("debian")
SIZEWRIGHT = Recipe("sizewright", inputs=tuple(ROOT / name for name in _IMAGE_SOURCES))
