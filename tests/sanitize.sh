#!/bin/sh
# Builds with clang's sanitizers, then runs the suite or the fuzzers. Run `./setup.sh --test` once before.
set -eu
cd "$(dirname "$0")/.."

case "${1:-}" in
address | fuzz) preset=address ;;
thread) preset=thread ;;
*)
    echo "usage: tests/sanitize.sh address | thread | fuzz [TARGET...] [--seconds N]" >&2
    exit 2
    ;;
esac
mode=$1
shift

llvm=22
# llvm has the symbolizer, without which a report is bare addresses.
if ! dpkg-query -s clang-$llvm libclang-rt-$llvm-dev llvm-$llvm >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends clang-$llvm libclang-rt-$llvm-dev llvm-$llvm
fi
# The probe runs inside images and prefixes, which have no sanitizer's runtime, so it is built as usual.
CXX=clang++-$llvm cmake --preset $preset --log-level=WARNING \
    "-DGPUENV_PROBE_COMPILER=$PWD/build/toolchain/bin/x86_64-conda-linux-gnu-g++" \
    "-DGPUENV_CROSS_COMPILER=$PWD/build/toolchain/bin/aarch64-conda-linux-gnu-g++" \
    "-DGPUENV_CROSS_ZSTD=$PWD/build/arm-zstd/usr/lib/aarch64-linux-gnu/libzstd.a"
cmake --build --preset $preset -j "$(nproc)"

export GPUENV_BUILD_DIR="$PWD/build-$preset" GPUENV_SANITIZER=$preset
PATH=$PWD/build/tools/bin:$PATH
case $mode in
fuzz) exec python tests/fuzz/run.py "$@" ;;
address) set -- tests --ignore tests/real "$@" ;;
thread) set -- tests/store tests/fetch tests/resolve tests/ship/test_image.py tests/ship/test_registry.py tests/cli/test_prefix.py "$@" ;;
esac
"$GPUENV_BUILD_DIR/gpuenv-tests"
pytest -q -n 2 "$@"
