#!/bin/sh
# Makes build/gpuenv_VERSION_amd64.deb, and build-portable/gpuenv-VERSION-linux-x86_64.tar.xz for any Linux
# with glibc 2.17 or later.
set -eu
cd "$(dirname "$0")"

if ! command -v dpkg-shlibdeps >/dev/null || ! command -v file >/dev/null; then
    echo "error: a .deb is made with dpkg-shlibdeps and file" >&2
    echo "hint: as root, run: apt-get install dpkg-dev file" >&2
    exit 1
fi
./setup.sh
(cd build && cpack)

build/gpuenv build cmake/portable.yaml --prefix build-portable/toolchain --locked --rebuild --certify linked --quiet
cmake --preset portable --log-level=WARNING
cmake --build --preset portable -j "$(nproc)"
(cd build-portable && cpack)
