#!/bin/sh
# Compiles gpuenv for any Linux with glibc 2.17 or later, and installs it in build-portable/CPU/installed. The
# tarball and the wheel are made of this. The argument is x86_64 or aarch64.
set -eu
cd "$(dirname "$0")/.."
cpu=$1
folder=$PWD/build-portable/$cpu
libraries=$folder/libraries

./setup.sh
recipe=cmake/portable.yaml
set --
[ "$cpu" = "$(uname -m)" ] || set -- -DCMAKE_SYSTEM_NAME=Linux "-DCMAKE_SYSTEM_PROCESSOR=$cpu"
if [ "$cpu" = aarch64 ]; then
    recipe=cmake/aarch64/portable.yaml
    sh cmake/arm-packages.sh "$folder/debian" libcli11-dev libisal-dev libisal2 libtomlplusplus-dev
    set -- "$@" "-DGPUENV_DEBIAN_PARTS=$folder/debian/usr"
fi
build/gpuenv build "$recipe" --platform "linux-$cpu" --prefix "$libraries" --locked --rebuild --certify linked --quiet
PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig cmake -G Ninja -B "$folder" --log-level=WARNING "$@" \
    -DGPUENV_PORTABLE=ON -DIconv_IS_BUILT_IN=OFF "-DCMAKE_PREFIX_PATH=$libraries" \
    "-DCMAKE_CXX_COMPILER=$PWD/build/toolchain/bin/$cpu-conda-linux-gnu-g++"
cmake --build "$folder" -j "$(nproc)"
rm -rf "$folder/installed"
cmake --install "$folder" --strip --prefix "$folder/installed" >/dev/null
