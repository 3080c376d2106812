#!/usr/bin/env bash
# build.sh OUT WORK: the disk of an image with Debian's Redis and JVM, and a service for that JVM.
set -euo pipefail
here=$(dirname "$0") out=$1 root=$2/root

# shellcheck disable=SC2016  # mmdebstrap gives the hook its $1.
mmdebstrap --variant=essential --mode=root --skip=chroot/mount/sys --dpkgopt=force-unsafe-io \
    --include=redis-server,default-jdk-headless \
    --customize-hook="copy-in '$here/Catalog.java' /opt" --customize-hook='chroot "$1" javac /opt/Catalog.java' \
    trixie "$root"
mke2fs -q -t ext4 -O ^has_journal -d "$root" "$out/disk.img" 1G
