"""A toolkit from NVIDIA's archives, served on loopback in their real layout with real files."""

import os
import subprocess
from pathlib import Path

from harness import UV, gpuenv
from kit.files import Executable, Symlink
from kit.redist import Mirror, component

# The wheels of CUDA 13.0.2 hold the same files as its archives.
COMPONENTS = {
    "cuda_cccl": "nvidia-cuda-cccl==13.0.85",
    "cuda_crt": "nvidia-cuda-crt==13.0.88",
    "cuda_cudart": "nvidia-cuda-runtime==13.0.96",
    "cuda_culibos": "nvidia-cuda-culibos==13.0.85",
    "cuda_nvcc": "nvidia-cuda-nvcc==13.0.88",
    "cuda_nvrtc": "nvidia-cuda-nvrtc==13.0.88",
    "libcublas": "nvidia-cublas==13.1.0.3",
    "libnvvm": "nvidia-nvvm==13.0.88",
}
PROGRAM = """
#include <cstdio>
#include <cublas_v2.h>
__global__ void twice(float* x) { x[threadIdx.x] *= 2; }
int main(int count, char**) {
    if (count > 1) twice<<<1, 1>>>(nullptr);
    int major = 0;
    cublasGetProperty(MAJOR_VERSION, &major);
    std::printf("%d", major);
}
"""
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(trial CXX)
find_package(CUDAToolkit 13.0 REQUIRED)
get_target_property(cublas CUDA::cublas IMPORTED_LOCATION)
file(WRITE found "${CUDAToolkit_BIN_DIR}\\n${cublas}")
"""


def repacked(name, requirement, folder):
    subprocess.run(
        [UV, "pip", "install", "-q", "--no-deps", "--target", folder / name, requirement], check=True
    )
    version = requirement.partition("==")[2]
    top = folder / name / "nvidia/cu13"
    files = {}
    for file in sorted(filter(Path.is_file, top.rglob("*"))):
        path, content = str(file.relative_to(top)), file.read_bytes()
        if path.startswith("lib/") and path.endswith(".so.13"):
            # A wheel has the soname alone, where an archive has the usual chain of links.
            stem = path.removesuffix(".13")
            files[f"{stem}.{version}"] = Executable(content)
            files[path] = Symlink(Path(f"{stem}.{version}").name)
            files[stem] = Symlink(file.name)
        else:
            files[path] = Executable(content) if os.access(file, os.X_OK) else content
    return component(name, version, files)


def test_a_toolkit_compiles_and_links_a_cu_file_and_cmake_finds_it(server, folder, table):
    mirror = Mirror(server)
    mirror.add("cuda", "13.0.2", *(repacked(name, wheel, folder) for name, wheel in COMPONENTS.items()))
    recipe = {"cuda": {"version": "13.0", "components": ["nvcc", "cudart", "cublas"]}}
    built = gpuenv(
        "build", recipe, folder / "work", GPUENV_REDIST_URL=mirror.url, GPUENV_CACHE_DIR=str(folder / "cache")
    )
    assert built.status == 0, built.report["findings"]
    prefix = built.report["prefix"]

    (folder / "main.cu").write_text(PROGRAM)
    (folder / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    script = f""". {prefix}/bin/activate
        nvcc main.cu -lcublas -Xlinker -rpath=$CUDA_HOME/lib -o main && ./main && ldd main >mapped
        cmake -B cmake -S . >&2"""
    result = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout) == (0, "13"), result.stderr
    cublas = [line for line in (folder / "mapped").read_text().splitlines() if "libcublas" in line]
    assert len(cublas) == 2 and all(prefix in line for line in cublas)
    assert all(line.startswith(prefix) for line in (folder / "found").read_text().splitlines())
    table.append(["toolkit", "nvcc compiles and links; CMake finds it"])
