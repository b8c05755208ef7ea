"""Tiny stand-ins for NVIDIA's packages, with the real names, versions, sonames and layouts.

Each library exports `int STEM_call(void)`. cuDNN's returns the version of the part that it opened.
"""

import functools
import re
from pathlib import Path

from . import conda, native, redist
from .files import Executable, Symlink
from .wheels import wheel

TAG = "py3-none-manylinux2014_x86_64"
LIBDEVICE = "nvvm/libdevice/libdevice.10.bc"

_COLUMNS = ("cuda-runtime", "cuda-nvrtc", "cuda-cupti", "cuda-nvcc", "nvjitlink")
_COLUMNS += ("cublas", "cufft", "curand", "cusolver", "cusparse")
_ROWS = {
    "11.7": "11.7.99 11.7.99 11.7.101 11.7.99 - 11.10.3.66 10.7.2.91 10.2.10.91 11.4.0.1 11.7.4.91",
    "11.8": "11.8.89 11.8.89 11.8.87 11.8.89 - 11.11.3.6 10.9.0.58 10.3.0.86 11.4.1.48 11.7.5.86",
    "12.1": "12.1.105 12.1.105 12.1.105 12.1.105 12.1.105 12.1.3.1 11.0.2.54 10.3.2.106"
    " 11.4.5.107 12.1.0.106",
    "12.3": "12.3.101 12.3.107 12.3.101 12.3.107 12.3.101 12.3.4.1 11.0.12.1 10.3.4.107"
    " 11.5.4.101 12.2.0.103",
    "12.4": "12.4.127 12.4.127 12.4.127 12.4.131 12.4.127 12.4.5.8 11.2.1.3 10.3.5.147 11.6.1.9 12.3.1.170",
    "12.6": "12.6.77 12.6.77 12.6.80 12.6.85 12.6.85 12.6.4.1 11.3.0.4 10.3.7.77 11.7.1.2 12.5.4.2",
    "12.8": "12.8.90 12.8.93 12.8.90 12.8.93 12.8.93 12.8.4.1 11.3.3.83 10.3.9.90 11.7.3.90 12.5.8.93",
    "13.0": "13.0.96 13.0.88 13.0.85 13.0.88 13.0.88 13.1.0.3 12.0.0.61 10.4.0.35 12.0.4.66 12.6.3.3",
}
VERSIONS = {
    cuda: {part: version for part, version in zip(_COLUMNS, row.split(), strict=True) if version != "-"}
    for cuda, row in _ROWS.items()
}
CUDNNS = {
    "11": ["8.5.0.96", "8.7.0.84", "8.9.6.50", "9.1.0.70"],
    "12": ["8.9.2.26", "8.9.7.29", "9.1.0.70", "9.5.1.17", "9.10.2.21"],
    "13": ["9.13.0.50"],
}

_FRONT = """
#include <dlfcn.h>
#include <stdio.h>
static int call(const char* part) {
    const char* versions[] = {VERSIONS};
    for (int i = 0; i < 3; ++i) {
        char name[64];
        snprintf(name, sizeof name, "libcudnn_%s.so.%s", part, versions[i]);
        void* handle = dlopen(name, RTLD_NOW);
        if (handle) return ((int (*)(void))dlsym(handle, "part_call"))();
    }
    return 0;
}
int cudnn_call(void) { return call("opsSUFFIX") ? call("cnnSUFFIX") : 0; }
"""


def major(version: str) -> str:
    return version.split(".")[0]


def sonames(cuda: str) -> dict[str, str]:
    """By stem."""
    release = tuple(map(int, cuda.split(".")))
    numbers = dict.fromkeys(("cudart", "cublas", "cublasLt", "cusparse", "nvrtc", "cupti"), release[0])
    numbers |= {"curand": 10, "cufft": max(10, release[0] - 1), "cusolver": 10 if release < (11, 1) else 11}
    if release < (12, 0):
        numbers |= {"cudart": "11.0" if release[0] == 11 else cuda, "cupti": cuda}
        numbers["nvrtc"] = cuda if release < (11, 2) else "11.2"
    else:
        numbers["nvJitLink"] = release[0]
    if release[0] == 13:
        numbers |= {"cusolver": 12, "cusparse": 12}
    return {stem: f"lib{stem}.so.{number}" for stem, number in numbers.items()}


def binary(source="", **options) -> bytes:
    return native.for_any_glibc(native.library(source, **options))


def calls(*stems: str, name="value") -> str:
    """The source of a function that calls into each of these libraries, and returns the product."""
    declarations = "".join(f"int {stem}_call(void);\n" for stem in stems)
    return f"{declarations}int {name}(void) {{ return {''.join(f'{s}_call() * ' for s in stems)}1; }}\n"


def library(soname: str, *needs: str, runpath="$ORIGIN", **options) -> bytes:
    runpath += ":$ORIGIN/../../nvjitlink/lib" if any("nvJitLink" in name for name in needs) else ""
    own, *stems = (re.match(r"lib(\w+)", name)[1] for name in (soname, *needs))
    source = calls(*stems, name=f"{own}_call") + f'const char {own}_name[] = "is {soname}";'
    return binary(source, soname=soname, needs=needs, runpath=runpath, **options)


def opener(name: str, function="value") -> str:
    """The source of a function that says whether it could open this library."""
    return f'#include <dlfcn.h>\nint {function}(void) {{ return dlopen("{name}", RTLD_NOW) != 0; }}\n'


def cudnn_number(version: str) -> int:
    first, second, third = map(int, version.split(".")[:3])
    return first * 10000 + second * 100 + third


def cudnn_front(version: str, soname: str | None = None) -> bytes:
    """Opens its parts as .so.9.1.0, then .so.9.1, then .so.9."""
    versions = ", ".join('"' + ".".join(version.split(".")[:count]) + '"' for count in (3, 2, 1))
    source = _FRONT.replace("VERSIONS", versions).replace("SUFFIX", "_infer" if major(version) == "8" else "")
    return binary(source, soname=soname or f"libcudnn.so.{major(version)}", runpath="$ORIGIN")


def cudnn_files(version: str) -> dict[str, bytes]:
    series = major(version)
    if series == "7":
        return {"libcudnn.so.7": library("libcudnn.so.7")}
    files = {f"libcudnn.so.{series}": cudnn_front(version)}
    for part in ("ops_infer", "cnn_infer") if series == "8" else ("ops", "cnn"):
        name, source = (
            f"libcudnn_{part}.so.{series}",
            f"int part_call(void) {{ return {cudnn_number(version)}; }}",
        )
        if version.startswith("8.7") and part == "cnn_infer":
            source = opener("libnvrtc.so", "has_nvrtc") + source.replace("return", "return has_nvrtc() *")
        files[name] = binary(source, soname=name, runpath="$ORIGIN")
    return files


def toolkit_files(part: str, cuda: str) -> dict[str, bytes]:
    names = sonames(cuda)
    stem = {"cuda-runtime": "cudart", "nvjitlink": "nvJitLink"}.get(part, part.removeprefix("cuda-"))
    if stem == "cublas":
        return {names[stem]: library(names[stem], names["cublasLt"])} | toolkit_files("cublasLt", cuda)
    needs = [names["nvJitLink"]] if stem == "cusparse" and "nvJitLink" in names else []
    return {names[stem]: library(names[stem], *needs)}


def _tools(version):
    return {"bin/ptxas": Executable(f"#!/bin/sh\necho {version}\n"), LIBDEVICE: "bitcode"}


def _below(folder, files):
    return {f"{folder}/{path}": member for path, member in files.items()}


def wheel_name(part: str, cuda: str) -> str:
    return f"nvidia-{part}" if major(cuda) == "13" and part in _COLUMNS else f"nvidia-{part}-cu{major(cuda)}"


def requirements(cuda: str, cudnn: str, parts=None) -> list[str]:
    """Exact pins, as the frameworks write them."""
    versions = {part: version for part, version in VERSIONS[cuda].items() if not parts or part in parts}
    return [f"{wheel_name(part, cuda)}=={version}" for part, version in (versions | {"cudnn": cudnn}).items()]


@functools.cache
def all_wheels():
    wheels = []
    for cuda, versions in VERSIONS.items():
        for part, version in versions.items():
            folder = "nvidia/cu13" if major(cuda) == "13" else "nvidia/" + part.replace("-", "_")
            files = _tools(version) if part == "cuda-nvcc" else _below("lib", toolkit_files(part, cuda))
            needs = [wheel_name("nvjitlink", cuda)] if part == "cusparse" and "nvjitlink" in versions else []
            wheels.append(
                wheel(wheel_name(part, cuda), version, _below(folder, files), requires=needs, tag=TAG)
            )
    for cuda, versions in CUDNNS.items():
        for version in versions:
            files, needs = _below("nvidia/cudnn/lib", cudnn_files(version)), [wheel_name("cublas", cuda)]
            wheels.append(wheel(wheel_name("cudnn", cuda), version, files, requires=needs, tag=TAG))
    for cuda, version in {"11": "2.21.5", "12": "2.27.3"}.items():
        nccl = binary(f"int nccl_call(void) {{ return {cuda}; }}", soname="libnccl.so.2")
        wheels.append(
            wheel(wheel_name("nccl", cuda), version, {"nvidia/nccl/lib/libnccl.so.2": nccl}, tag=TAG)
        )
    return wheels


def _with_links(files, version):
    """As conda and NVIDIA's archives have them: the file under a longer name, and a chain of links."""
    laid_out = {}
    for soname, content in files.items():
        bare = soname.partition(".so")[0] + ".so"
        real = f"{bare}.{version}" if f"{bare}.{version}".startswith(soname + ".") else f"{soname}.0.1"
        laid_out |= {real: content, soname: Symlink(real), bare: Symlink(soname)}
    return _below("lib", laid_out)


@functools.cache
def all_conda_packages():
    packages = []
    for version in ("10.1.243", "11.0.3", "11.1.1", "11.2.2"):
        files = {}
        for part in ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse", "nvrtc", "cupti"):
            files |= toolkit_files(part, version[:4])
        files = _with_links(files, version) | {"lib/libdevice.10.bc": "bitcode"}
        packages.append(conda.package("cudatoolkit", version, files, extension=".tar.bz2"))
    toolkits = {"7.6.5.32": "10.1.*", "8.0.5.39": "11.0.*", "8.1.0.77": "11.*", "8.4.1.50": "11.*"}
    for version, toolkit in toolkits.items():
        files = _with_links(cudnn_files(version), version[:5])
        packages.append(conda.package("cudnn", version, files, depends=[f"cudatoolkit {toolkit}"]))
    return packages


@functools.cache
def toolkit_archives(cuda: str):
    """The components of one of NVIDIA's manifests for CUDA, the driver among them."""
    version = f"{cuda}.127"
    components = {
        "cuda_nvcc": _tools(version) | {"bin/nvcc": Executable(f"#!/bin/sh\necho {version}\n")},
        "cuda_cccl": {"include/thrust/version.h": ""},
        "cuda_crt": {"include/crt/host_config.h": ""},
        "cuda_culibos": {"lib/libculibos.a": "!<arch>\n"},
        "libnvvm": {"nvvm/include/nvvm.h": ""},
        "nvidia_driver": {"lib/libcuda.so.1": library("libcuda.so.1")},
    }
    for stem in set(sonames(cuda)) - {"cublasLt"}:
        name = f"cuda_{stem}" if stem in ("cudart", "nvrtc", "cupti") else f"lib{stem.lower()}"
        extras = {f"include/{stem}.h": "", f"lib/lib{stem}_static.a": "!<arch>\n"}
        components[name] = _with_links(toolkit_files(stem, cuda), version) | extras
    components["cuda_cudart"]["lib/stubs/libcuda.so"] = library("libcuda.so.1")
    return [redist.component(name, version, files) for name, files in sorted(components.items())]


def library_archive(name: str, version: str, files, cuda="12"):
    return redist.component(name, version, _with_links(files, version), cuda=cuda)


def cuda_files(paths) -> set[Path]:
    """NVIDIA's libraries among these."""
    return {path for path in paths if path.name.startswith(("libcu", "libnv", "libnccl"))}
