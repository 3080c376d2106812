"""Find the server binaries, or install them from conda-forge."""

import shutil
import subprocess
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
)
PACKAGES = (
    "kubernetes-server=1.34",
    "kubernetes-client=1.34",
    "etcd",
    "prometheus",
    "kubernetes-helm",
    "kustomize",
    "actionlint",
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
        installer = next(filter(None, map(shutil.which, INSTALLERS)), None)
        if installer is None:
            raise
        _install(installer)


def _install(installer: str) -> None:
    print(f"Installing the servers from conda-forge into {PREFIX}", flush=True)
    action = "install" if (PREFIX / "conda-meta").is_dir() else "create"
    options = ["--yes", "--quiet", "--prefix", str(PREFIX), "--override-channels", "--channel", "conda-forge"]
    if subprocess.run([installer, action, *options, *PACKAGES], check=False).returncode:
        raise MissingServers(f"{installer} could not install {' '.join(PACKAGES)} from conda-forge.")
    find()
