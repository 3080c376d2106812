"""Find the server binaries, or install them from conda-forge."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFIX = ROOT / ".servers"
BINARIES = (
    "etcd",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubectl",
    "prometheus",
    "helm",
    "kustomize",
    "actionlint",
    "helmfile",
    "flux",
)
KUBERNETES_VERSION = "1.34"
PACKAGES = (
    f"kubernetes-server={KUBERNETES_VERSION}",
    f"kubernetes-client={KUBERNETES_VERSION}",
    "etcd",
    "prometheus",
    "kubernetes-helm",
    "kustomize",
    "actionlint",
    "helmfile",
    "flux",
)
INSTALLERS = ("micromamba", "mamba", "conda")


class MissingServers(Exception):
    """The message says what is missing and how to get it."""


def find() -> dict[str, str]:
    """Take all binaries from one place, so that their versions belong together."""
    for search_path in (None, str(PREFIX / "bin")):
        found = {name: path for name in BINARIES if (path := shutil.which(name, path=search_path))}
        if len(found) == len(BINARIES):
            return found
    missing = ", ".join(name for name in BINARIES if not shutil.which(name))
    raise MissingServers(
        f"Not on PATH: {missing}. Install them, or install micromamba, mamba or conda and run `make servers`."
    )


def binary(name: str) -> str:
    return find()[name]


def victoria_metrics() -> str:
    if path := shutil.which("victoria-metrics"):
        return path
    raise MissingServers("Not on PATH: victoria-metrics. On Debian or Ubuntu: apt-get install victoria-metrics.")


def ensure() -> None:
    """Install the servers into `.servers/` unless they can be found already."""
    try:
        find()
    except MissingServers:
        if not _installer():
            raise
        install(PREFIX, PACKAGES)
        find()


def install(prefix: Path, packages: Sequence[str]) -> None:
    names = " ".join(packages)
    if not (installer := _installer()):
        raise MissingServers(f"Install micromamba, mamba or conda, which is needed to get {names} from conda-forge.")
    print(f"Installing {names} from conda-forge into {prefix}", flush=True)
    action = "install" if (prefix / "conda-meta").is_dir() else "create"
    options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels", "--channel", "conda-forge"]
    if subprocess.run([installer, action, *options, *packages], check=False).returncode:
        raise MissingServers(f"{installer} could not install {names} from conda-forge.")


def _installer() -> str | None:
    return next(filter(None, map(shutil.which, INSTALLERS)), None)
