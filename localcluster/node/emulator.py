"""The command that runs the guest, and the only ways into it and out of it."""

from collections.abc import Mapping
from pathlib import Path

from localcluster.node import host
from localcluster.process import LOOPBACK

# These addresses exist only inside QEMU. They lie in the range of Services, so pods need no kube-proxy.
HOST_ADDRESS, _GUEST_ADDRESS = "10.96.0.2", "10.96.0.15"
_NETWORK = f"net=10.96.0.0/24,host={HOST_ADDRESS},dns=10.96.0.3,dhcpstart={_GUEST_ADDRESS}"
# Whatever hardens a kernel costs time under emulation, and this one runs only our own programs.
_KERNEL_OPTIONS = (
    "root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1 net.ifnames=0 tsc=reliable nowatchdog "
    "mitigations=off nokaslr norandmaps init_on_alloc=0 audit=0 apparmor=0 cryptomgr.notests"
)


def command(
    guest: Path, disks: Mapping[str, Path], *, memory_mib: int, inward_port: int, outward: Mapping[str, int]
) -> list[str]:
    """`disks` are read-only, by their serial. `outward` maps an address in the guest to a port on loopback."""
    network = [
        # `restrict` drops every packet that none of the forwards takes.
        f"user,id=network,restrict=on,ipv6=off,{_NETWORK}",
        f"hostfwd=tcp:{LOOPBACK}:{inward_port}-{_GUEST_ADDRESS}:{inward_port}",
        *(f"guestfwd=tcp:{address}-cmd:socat - TCP:{LOOPBACK}:{port}" for address, port in outward.items()),
    ]
    options = [
        # A second virtual CPU makes it slower.
        *("-accel", "tcg,thread=single", "-machine", "q35", "-cpu", "Nehalem", "-m", str(memory_mib)),
        *("-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio"),
        *("-kernel", str(guest / "kernel"), "-append", _KERNEL_OPTIONS),
        # The kernel has NVMe built in, so it needs no initramfs. Writes go to a temporary file.
        *("-drive", _drive("root", guest / "disk.img", "snapshot=on"), "-device", "nvme,drive=root,serial=root"),
        *("-netdev", ",".join(network), "-device", "virtio-net-pci,netdev=network,romfile="),
        *("-device", "virtio-rng-pci"),
    ]
    for name, path in disks.items():
        options += [
            "-drive",
            _drive(name, path, "readonly=on"),
            "-device",
            f"virtio-blk-pci,drive={name},serial={name}",
        ]
    return [host.QEMU, *options]


def _drive(name: str, path: Path, mode: str) -> str:
    return f"id={name},file={str(path).replace(',', ',,')},format=raw,if=none,cache=unsafe,{mode}"
