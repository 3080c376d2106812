"""What the machine that runs the guest must have, and how to get it."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

from localcluster import servers
from localcluster.servers import MissingServers

CACHE = servers.ROOT / ".node"
# Apart from the servers, so that it is never on a PATH: it is only copied into the guest.
KUBELET = CACHE / f"kubelet-{servers.KUBERNETES_VERSION}" / "bin" / "kubelet"
QEMU = "qemu-system-x86_64"

_DEBIAN_PACKAGES = {
    QEMU: ("qemu-system-x86",),
    "socat": ("socat",),
    "mmdebstrap": ("mmdebstrap", "debian-archive-keyring"),
    "mke2fs": ("e2fsprogs",),
    "gcc": ("gcc", "libc6-dev"),
    "buildah": ("buildah",),
}


def ensure() -> None:
    """Install what is missing, or raise MissingServers to say what that is."""
    if (machine := f"{platform.system()} on {platform.machine()}") != "Linux on x86_64":
        raise MissingServers(f"The real node needs Linux on x86_64 to build its guest, and this is {machine}.")
    if missing := [program for program in _DEBIAN_PACKAGES if not _is_installed(program)]:
        _install_from_debian(missing)
    servers.ensure()
    if not KUBELET.exists():
        servers.install(KUBELET.parent.parent, [f"kubernetes-node={servers.KUBERNETES_VERSION}"])


def as_root(purpose: str, *command: str | Path) -> list[str]:
    if os.geteuid() == 0:
        return list(map(str, command))
    if not shutil.which("sudo"):
        raise MissingServers(f"Only root can {purpose}, and sudo is not on PATH. Run this once as root.")
    return ["sudo", *map(str, command)]


def _is_installed(program: str) -> bool:
    # Only root needs the programs in sbin, and has them on its PATH.
    return bool(shutil.which(program) or shutil.which(program, path="/usr/sbin:/sbin"))


def _install_from_debian(programs: list[str]) -> None:
    packages = [package for program in programs for package in _DEBIAN_PACKAGES[program]]
    names = " ".join(packages)
    problem = f"Not on PATH: {', '.join(programs)}. On Debian or Ubuntu: apt-get install {names}."
    if not shutil.which("apt-get"):
        raise MissingServers(problem)
    print(f"Installing {names}", flush=True)
    apt = as_root(f"install {names}", "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq")
    for arguments in (["update"], ["install", "--no-install-recommends", *packages]):
        if subprocess.run([*apt, *arguments], check=False).returncode:
            raise MissingServers(problem)
