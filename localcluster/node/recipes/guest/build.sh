#!/usr/bin/env bash
# build.sh OUT WORK KUBELET: the guest's kernel and its root disk. Nothing of it is started here.
set -euo pipefail
here=$(dirname "$0") out=$1 root=$2/root kubelet=$3

mmdebstrap --variant=minbase --mode=root --skip=chroot/mount/sys --dpkgopt=force-unsafe-io \
    --include=linux-image-cloud-amd64,tiny-initramfs,kmod,busybox-static,iproute2,iptables \
    --include=containerd,crun,containernetworking-plugins trixie "$root"

install "$kubelet" "$root/usr/bin/kubelet"
install "$here/init.sh" "$root/init"
install -D --mode=644 "$here/containerd.toml" "$root/etc/containerd/config.toml"
install -D --mode=644 "$here/pods.conflist" "$root/etc/cni/net.d/pods.conflist"
# These come from the machine that builds, and the guest has no use for its names.
echo '127.0.0.1 localhost' >"$root/etc/hosts"
rm -f "$root/etc/resolv.conf"
touch "$root/etc/resolv.conf"
od -An -N16 -tx1 /dev/urandom | tr -d ' ' >"$root/etc/machine-id"

install --mode=644 "$root"/boot/vmlinuz-* "$out/kernel"
mke2fs -q -t ext4 -O ^has_journal -E lazy_itable_init=0 -d "$root" "$out/disk.img" 8G
