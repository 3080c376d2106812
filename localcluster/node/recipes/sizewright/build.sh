#!/usr/bin/env bash
# build.sh OUT WORK: the disk and the configuration of the image that the Dockerfile makes.
set -euo pipefail
out=$1 work=$2
source "$(dirname "$0")/../../../../scripts/image_build.sh"

buildah inspect --type image localhost/sizewright >"$out/inspect.json"
files=$(buildah mount "$(buildah from --pull-never localhost/sizewright)")
mke2fs -q -t ext4 -O ^has_journal -d "$files" "$out/disk.img" 2G
