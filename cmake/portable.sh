#!/bin/sh
# Compiles gpuenv for any Linux with glibc 2.17 or later, and installs it in build-portable/installed. The tarball
# and the wheel are made of this.
set -eu
cd "$(dirname "$0")/.."

./setup.sh
build/gpuenv build cmake/portable.yaml --prefix build-portable/toolchain --locked --rebuild --certify linked --quiet
cmake --preset portable --log-level=WARNING
cmake --build --preset portable -j "$(nproc)"
rm -rf build-portable/installed
cmake --install build-portable --strip --prefix "$PWD/build-portable/installed" >/dev/null
