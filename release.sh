#!/bin/sh
# Makes build/gpuenv_VERSION_amd64.deb. In build-portable, it makes a tarball and a wheel for any Linux with
# glibc 2.17 or later.
set -eu
cd "$(dirname "$0")"

if ! command -v dpkg-shlibdeps >/dev/null || ! command -v file >/dev/null; then
    echo "error: a .deb is made with dpkg-shlibdeps and file" >&2
    echo "hint: as root, run: apt-get install dpkg-dev file" >&2
    exit 1
fi
python3 -m pip wheel --verbose --no-deps --wheel-dir build-portable .
(cd build && cpack)
(cd build-portable && cpack)
