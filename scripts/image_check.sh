#!/usr/bin/env bash
# Build the Dockerfile with buildah and run the result as its own user. Linux only, as root or under `buildah unshare`.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
source "$(dirname "$0")/image_build.sh"

echo "Running it"
container=$(buildah from --pull-never localhost/sizewright)
inside() { buildah run --isolation chroot "$container" -- "$@"; }
entrypoint=$(buildah inspect --format '{{index .OCIv1.Config.Entrypoint 0}}' "$container")
inside "$entrypoint" run --help >/dev/null
inside python3 - <<'PYTHON'
import importlib
import importlib.util
import os
import pkgutil

import pandas as pd

import sizewright

assert (os.getuid(), os.getgid()) == (65532, 65532), "it runs as another user"
assert not os.access(sizewright.__file__, os.W_OK), "its user can change the code"
assert importlib.util.find_spec("pip") is None, "pip was left in"
# Commands import lazily, so --help alone would miss a library that the lock file lacks.
for module in pkgutil.walk_packages(sizewright.__path__, "sizewright."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
times = pd.date_range("2025-01-01", periods=2016, freq="5min", tz="UTC")
size = sizewright.size_container(pd.Series(0.5, times), pd.Series(2.0**28, times))
assert 0.5 < size.cpu_cores < 0.7, size
print(f"The image works as user {os.getuid()}: a load of 0.5 cores gets a request of {size.cpu_cores}")
PYTHON
