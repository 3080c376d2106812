# To be sourced, with an empty folder in $work. It builds the Dockerfile as localhost/sizewright, and leaves a function
# `buildah` that finds it. No image registry is needed: the base is made from this machine's Python.
# shellcheck shell=bash disable=SC2154

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYTHON:-$root/.venv/bin/python}
command -v buildah >/dev/null || { echo "Not on PATH: buildah." >&2; exit 1; }
command -v "$python" >/dev/null || { echo "No $python: run 'make venv', or set PYTHON." >&2; exit 1; }

# The image's user must be able to reach its root directory.
chmod 755 "$work"
base=$work/base

# A store of its own leaves the user's images alone, and vfs needs no mount privileges.
buildah() { command buildah --root "$work/store" --runroot "$work/run" --storage-driver vfs "$@"; }
ask() { "$python" -c "import os, sys, sysconfig; print($1)"; }
copy() { xargs --no-run-if-empty cp --dereference --parents --target-directory "$base"; }

echo "Making a base image from $("$python" --version)"
interpreter=$(ask 'os.path.realpath(sys._base_executable)')
stdlib=$(ask 'sysconfig.get_path("stdlib")')
mkdir -p "$base"/{etc,usr/local/bin,wheels}
mkdir -m 1777 "$base/tmp"
tar --create --dereference --directory / --exclude={site-packages,test,'*.opt-?.pyc','config-3*'} "${stdlib#/}" |
    tar --extract --directory "$base"
{
    printf '%s\n' /bin/sh "$interpreter"
    # Debian keeps the wheels of ensurepip apart.
    find /usr/share/python-wheels -name '*.whl' 2>/dev/null || true
    find /bin/sh "$interpreter" "$stdlib/lib-dynload" -xtype f -exec ldd {} + | awk '/\(0x/ { print $(NF - 1) }' | grep ^/
    # Binary wheels expect these of any Linux.
    PATH=$PATH:/sbin ldconfig -p | awk '$1 ~ /^lib(stdc\+\+|gcc_s|pthread|dl|rt|util|z)\.so\./ { print $NF }'
} | sort -u | copy
[[ -e $base/usr/local/bin/python3 ]] || ln -s "$interpreter" "$base/usr/local/bin/python3"
printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$base/etc/pip.conf"
container=$(buildah from scratch)
buildah add --quiet "$container" "$base" /
buildah config --env PATH=/usr/local/bin:/bin "$container"
buildah commit --quiet --rm "$container" localhost/base >/dev/null

# Fetched out here, so that the build needs neither this machine's pip settings nor its certificates.
echo "Fetching the locked wheels"
fetch() { "$python" -m pip download --quiet --disable-pip-version-check --dest "$work/wheels" "$@"; }
fetch --no-deps --requirement "$root/requirements.lock"
fetch hatchling

echo "Building the Dockerfile"
buildah bud --quiet --isolation chroot --pull-never --build-arg BASE_IMAGE=localhost/base \
    --volume "$work/wheels:/wheels:ro" --tag localhost/sizewright "$root" >/dev/null
