#!/bin/sh
# Makes a .deb for this machine in build. In build-portable, it makes a tarball and a wheel for any Linux with
# glibc 2.17 or later, for x86_64 and aarch64 or for those that are named, and the other architecture's .deb.
set -eu
cd "$(dirname "$0")"

if ! command -v dpkg-shlibdeps >/dev/null || ! command -v file >/dev/null; then
    echo "error: a .deb is made with dpkg-shlibdeps and file" >&2
    echo "hint: as root, run: apt-get install dpkg-dev file" >&2
    exit 1
fi
# An ARM machine has no compiler for the other architecture.
[ $# -gt 0 ] || [ "$(uname -m)" != aarch64 ] || set -- aarch64
[ $# -gt 0 ] || set -- x86_64 aarch64
for cpu; do
    case $cpu in
    x86_64 | aarch64) ;;
    *) echo "usage: ./release.sh [x86_64] [aarch64]" >&2 && exit 2 ;;
    esac
done
for cpu; do
    GPUENV_WHEEL_CPU=$cpu python3 -m pip wheel --verbose --no-deps --wheel-dir build-portable .
    (cd "build-portable/$cpu" && cpack -B ..)
done
(cd build && cpack)
