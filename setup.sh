#!/bin/sh
# Installs what is missing, and builds build/gpuenv and build/gpuenv-probe. With --test, also runs the tests
# that need no GPU and no large download.
set -eu
cd "$(dirname "$0")"

say() { printf '%s\n' "$*" >&2; }
fail() {
    say "error: $1"
    say "hint: $2"
    exit "${3:-1}"
}

testing=false
case "$*" in
'') ;;
--test) testing=true ;;
-h | --help)
    echo "usage: ./setup.sh [--test]"
    exit 0
    ;;
*) fail "unknown arguments: $*" "run ./setup.sh, or ./setup.sh --test" 2 ;;
esac

packages="bubblewrap ca-certificates cmake g++ ninja-build pkg-config python3-pip libarchive-dev libbz2-dev
libcli11-dev libcurl4-openssl-dev libfmt-dev libisal-dev liblzma-dev libsimdjson-dev libssl-dev libtomlplusplus-dev
libyaml-cpp-dev libzstd-dev nlohmann-json3-dev"
if $testing; then
    packages="$packages apache2-utils binutils catch2 docker-registry elfutils fish git lld mandoc mold munge patchelf podman
python3 python3-venv runc skopeo slurm-client slurmctld slurmd strace umoci xz-utils zsh"
    # The tests of other platforms are written for an x86-64 host.
    [ "$(uname -m)" != x86_64 ] || packages="$packages gcc-aarch64-linux-gnu gcc-mingw-w64-x86-64-win32 libc6-dev-arm64-cross
qemu-user-static wine wine64"
fi

installed() { [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -c '^installed')" -gt 0 ]; }

install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu, so nothing is installed. The build needs the equivalents of:"
        say "$packages"
        return
    fi
    set --
    for package in $packages; do
        # The flavours of libcurl conflict with each other, and any of them will do.
        if [ "$package" = libcurl4-openssl-dev ] && { installed libcurl4-gnutls-dev || installed libcurl4-nss-dev; }; then
            continue
        fi
        installed "$package" || set -- "$@" "$package"
    done
    [ $# -gt 0 ] || return 0

    as_root='env'
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || fail "packages are missing, and there is no sudo" "as root, run: apt-get install $*"
        as_root='sudo'
    fi
    say "Installing $*"
    $as_root apt-get update -qq || say "warning: some package lists could not be updated"
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" ||
        fail "the packages could not be installed" "Debian 12 and Ubuntu 24.04 have them all: $*"
}

# A compiler takes up to 2 GB, and Ninja's default of more jobs than cores ignores that.
job_count() {
    awk -v cores="$(nproc)" '/^MemAvailable:/ { fit = int($2 / 2000000) }
        END { print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo
}

toolchain=$PWD/build/toolchain
portable_compiler=$toolchain/bin/$(uname -m)-conda-linux-gnu-g++
if [ "$(uname -m)" = aarch64 ]; then
    toolchain_recipe=runtime/aarch64/toolchain.yaml toolchain_lock=runtime/aarch64/toolchain.linux-aarch64.lock cross_compiler=
else
    toolchain_recipe=runtime/toolchain.yaml toolchain_lock=runtime/toolchain.lock
    cross_compiler=$toolchain/bin/aarch64-conda-linux-gnu-g++
fi

# The new gpuenv installs it. The trial shows whether this host can run it.
install_toolchain() {
    if ! cmp -s "$toolchain_lock" "$toolchain/.gpuenv/lock"; then
        say "Installing the compilers for gpuenv-probe"
        build/gpuenv build "$toolchain_recipe" --prefix "$toolchain" --locked --certify linked --quiet >/dev/null ||
            return 1
    fi
    echo 'int main() {}' | "$portable_compiler" -x c++ - -o build/toolchain-trial && rm build/toolchain-trial
}

install_test_tools() {
    if ! cmp -s tests/requirements.txt build/tools/requirements.txt; then
        say "Installing the tests' tools"
        /usr/bin/python3 -m venv --clear build/tools
        build/tools/bin/pip install --quiet --disable-pip-version-check -r tests/requirements.txt
        cp tests/requirements.txt build/tools/requirements.txt
    fi
}

install_packages
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}
export CMAKE_BUILD_PARALLEL_LEVEL

if $testing; then set -- -DGPUENV_BUILD_TESTS=ON; fi
cmake --preset release --log-level=WARNING "$@"
cmake --build --preset release --target gpuenv

if ! install_toolchain; then
    say "warning: the compiler for a portable gpuenv-probe could not be installed or run, so the system's is used"
    say "hint: the probe will need this host's glibc; run ./setup.sh again once the fault above is mended"
    portable_compiler='' cross_compiler=''
fi
if [ -n "$cross_compiler" ] && ! sh cmake/arm-packages.sh "$PWD/build/arm-zstd" libzstd-dev; then
    say "warning: apt has no libzstd-dev for arm64, so builds for ARM get no probe, and make no image or pack"
    say "hint: give apt a source for arm64 and run ./setup.sh again, or use a release of gpuenv"
    cross_compiler=
fi
if ! grep -qxF "GPUENV_PROBE_COMPILER:STRING=$portable_compiler" build/CMakeCache.txt ||
    ! grep -qxF "GPUENV_CROSS_COMPILER:STRING=$cross_compiler" build/CMakeCache.txt; then
    cmake --preset release --log-level=WARNING "-DGPUENV_PROBE_COMPILER=$portable_compiler" \
        "-DGPUENV_CROSS_COMPILER=$cross_compiler" "-DGPUENV_CROSS_ZSTD=$PWD/build/arm-zstd/usr/lib/aarch64-linux-gnu/libzstd.a"
fi
cmake --build --preset release

if $testing; then
    install_test_tools
    ctest --preset release
    if [ -n "$portable_compiler" ]; then export GPUENV_REQUIRE_PORTABLE_PROBE=1; fi
    PATH=$PWD/build/tools/bin:$PATH pytest -n 2 tests --ignore tests/real
fi
say "Built build/gpuenv. Try: build/gpuenv build examples/whisper.yaml"
