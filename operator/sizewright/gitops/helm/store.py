"""The charts that are at hand: in the repository, given by the user, or pulled into a cache."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sizewright.api.objects import short_hash
from sizewright.gitops.helm.chart import EXACT_VERSION, ChartRef, HelmChart
from sizewright.gitops.manifests import real
from sizewright.gitops.places import UneditableError
from sizewright.gitops.sandbox import Sandbox

_PULL_SECONDS = 300


def charts_under(directory: Path) -> Iterator[Path]:
    for home, below, names in os.walk(directory, followlinks=False):
        below[:] = [] if "Chart.yaml" in names else sorted(name for name in below if name != ".git")
        yield from [Path(home)] if "Chart.yaml" in names else ()


class Charts:
    def __init__(self, directories: Iterable[Path], sandbox: Sandbox, *, pulls: bool, labels: Iterable[str]) -> None:
        """The workloads' `labels` show which versions of charts the cluster runs."""
        self._sandbox, self._pulls, self._labels = sandbox, pulls, set(labels)
        self._cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sizewright", "charts")
        self._opened: dict[Path, HelmChart] = {}
        self.local = list(dict.fromkeys(map(self.at, directories)))
        # Each with the reason.
        self.missing: dict[ChartRef, str] = {}

    def at(self, directory: Path) -> HelmChart:
        if (path := real(directory)) not in self._opened:
            self._opened[path] = HelmChart(path, self._sandbox, self.find)
        return self._opened[path]

    def find(self, ref: ChartRef) -> HelmChart:
        pinned = self._pinned(ref)
        home = self._cache / short_hash(repr(pinned)) if pinned and pinned.repository else None
        if home and (home / "Chart.yaml").is_file():
            return self.at(home)
        named = [one for one in self.local if one.name == ref.name and one.has_version(ref.version)]
        named.sort(key=lambda one: not (pinned and one.has_version(pinned.version)))
        if named:
            return named[0]
        if ref not in self.missing:
            if not (pinned and home):
                self.missing[ref] = "give it with --chart" + " or pin its version" * bool(ref.repository)
            elif not self._pulls:
                self.missing[ref] = "--pull-charts gets it, or give it with --chart"
            elif problem := _pull(pinned, home):
                self.missing[ref] = f"helm cannot pull it: {problem}"
            else:
                return self.at(home)
        raise UneditableError(f"chart {ref} is not at hand; {self.missing[ref]}")

    def _pinned(self, ref: ChartRef) -> ChartRef | None:
        if EXACT_VERSION.fullmatch(ref.version):
            return ref
        # A label has _ for +.
        running = {one.removeprefix(f"{ref.name}-").replace("_", "+") for one in self._labels}
        versions = list(filter(EXACT_VERSION.fullmatch, running))
        return ref._replace(version=versions[0]) if len(versions) == 1 else None


def _pull(ref: ChartRef, home: Path) -> str | None:
    """With the user's own helm, and so with its credentials. Returns what went wrong."""
    is_oci = ref.repository.startswith("oci://")
    subject = (
        ["--", f"{ref.repository.rstrip('/')}/{ref.name}"] if is_oci else [f"--repo={ref.repository}", "--", ref.name]
    )
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=home.parent) as draft:
            command = ["helm", "pull", f"--version={ref.version}", "--untar", f"--untardir={draft}", *subject]
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PULL_SECONDS, check=False
            )
            if done.returncode or not (pulled := next(charts_under(Path(draft)), None)):
                return " ".join(done.stderr.decode(errors="replace").split())[:300]
            shutil.rmtree(home, ignore_errors=True)
            pulled.rename(home)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return None
