#!/usr/bin/env bash
# build.sh OUT WORK: the disk of an image that holds only the program `load`.
set -euo pipefail
here=$(dirname "$0") out=$1 root=$2/root

mkdir -p "$root/data"
gcc -O1 -Wall -Werror -static -o "$root/load" "$here/load.c"
mke2fs -q -t ext4 -O ^has_journal -d "$root" "$out/disk.img" 8M
