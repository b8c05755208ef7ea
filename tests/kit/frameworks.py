"""Tiny stand-ins for the frameworks, which reach NVIDIA's libraries in the ways that the real ones do.

Importing one gives `value()`, which uses those libraries and returns the version of the cuDNN part
that answered, or 0 when something was not found.
"""

import functools
from urllib.parse import quote

from . import native, nvidia
from .nvidia import binary, calls, major, sonames
from .wheels import wheel

TAG = "cp37-abi3-manylinux2014_x86_64"

_BEFORE_BLACKWELL = ("sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90")
_SINCE_VOLTA = ("sm_70", "sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120")
# The default build of each release: its CUDA, cuDNN and kernels.
TORCHES = {
    "2.0.1": ("11.7", "8.5.0.96", _BEFORE_BLACKWELL[:-1]),
    "2.1.1": ("12.1", "8.9.2.26", _BEFORE_BLACKWELL),
    "2.2.0": ("12.1", "8.9.2.26", _BEFORE_BLACKWELL),
    "2.2.2": ("12.1", "8.9.2.26", _BEFORE_BLACKWELL),
    "2.3.1": ("12.1", "8.9.2.26", _BEFORE_BLACKWELL),
    "2.5.1": ("12.4", "9.1.0.70", _BEFORE_BLACKWELL),
    "2.7.0": ("12.6", "9.5.1.17", _BEFORE_BLACKWELL),
    "2.8.0": ("12.8", "9.10.2.21", _SINCE_VOLTA),
    "2.11.0": ("13.0", "9.13.0.50", _SINCE_VOLTA[1:]),
}
TENSORFLOWS = {
    "2.2.0rc1": ("10.1", "7"),
    "2.4.0": ("11.0", "8"),
    "2.5.0": ("11.2", "8"),
    "2.9.0": ("11.2", "8"),
    "2.10.0": ("11.2", "8"),
    "2.11.0": ("11.2", "8"),
    "2.15.0": ("12.2", "8"),
    "2.16.1": ("12.3", "8"),
}

_JOINS_NAMES = """
#include <dlfcn.h>
#include <stdio.h>
int open_all_call(void) {
    const char* parts[][2] = {PARTS};
    void* handle = 0;
    for (unsigned i = 0; i < sizeof parts / sizeof *parts; ++i) {
        char name[64];
        snprintf(name, sizeof name, "lib%s.so.%s", parts[i][0], parts[i][1]);
        if (!(handle = dlopen(name, RTLD_NOW))) return 0;
    }
    return ((int (*)(void))dlsym(handle, "cudnn_call"))();
}
"""


def extension(name, source="int value(void) { return 1; }", **options) -> bytes:
    return native.for_any_glibc(native.extension(name, source, **options))


def native_wheel(
    name, version, source="int value(void) { return 1; }", *, files=None, requires=(), **options
):
    """A package whose import loads one extension module; `options` are those of `native.library`."""
    module = name.replace("-", "_")
    members = {
        f"{module}/__init__.py": "from ._C import value\n",
        f"{module}/_C.abi3.so": extension("_C", source, **options),
    }
    return wheel(name, version, members | (files or {}), requires=requires, tag=TAG)


def _opens_by_parts(cuda, cudnn) -> str:
    stems = ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse")
    parts = [(stem, sonames(cuda)[stem].partition(".so.")[2]) for stem in stems] + [("cudnn", cudnn)]
    return _JOINS_NAMES.replace("PARTS", ", ".join(f'{{"{stem}", "{number}"}}' for stem, number in parts))


@functools.cache
def torch(version, cuda=None, cudnn=None, kernels=None):
    """A version with a label (+cu118, +cpu) is a build of PyTorch's own index."""
    default = TORCHES.get(version.partition("+")[0], (None, None, _BEFORE_BLACKWELL))
    cuda, cudnn, kernels = cuda or default[0], cudnn or default[1], kernels or default[2]
    if "+" in version and "+cu" not in version:
        return native_wheel("torch", version, files={"torch/version.py": "cuda = None\n"})
    stems = ("cudart", "cublas", "cufft", "cusparse")
    needs = [sonames(cuda)[stem] for stem in stems] + [f"libcudnn.so.{major(cudnn)}"]
    folders = ("cuda_runtime", "cublas", "cufft", "cusparse", "cudnn", "nvjitlink", "cu13")
    rpath = "".join(f"$ORIGIN/../../nvidia/{folder}/lib:" for folder in folders) + "$ORIGIN"
    source = calls(*stems, "cudnn", name="torch_call")
    core = binary(source, soname="libtorch_cuda.so", needs=needs, rpath=rpath, architectures=kernels)
    files = {"torch/lib/libtorch_cuda.so": core, "torch/version.py": f"cuda = '{cuda}'\n"}
    parts = ("cuda-runtime", "cuda-nvrtc", "cublas", "cufft", "cusparse", "nvjitlink")
    requires = nvidia.requirements(cuda, cudnn, parts) if cuda in nvidia.VERSIONS else []
    if version == "2.8.0":
        requires.append("nvidia-nccl-cu12==2.27.3")
    options = {"needs": ["libtorch_cuda.so"], "rpath": "$ORIGIN/lib"}
    return native_wheel("torch", version, calls("torch"), files=files, requires=requires, **options)


def torch_companion(name, version, torch_version):
    """Has no run path to torch: it counts on `import torch` having come first."""
    files = {f"{name}/__init__.py": "import torch\nfrom ._C import value\n"}
    options = {"files": files, "requires": [f"torch=={torch_version}"]}
    if "+" in version and "+cu" not in version:
        return native_wheel(name, version, **options)
    return native_wheel(name, version, calls("torch"), needs=["libtorch_cuda.so"], **options)


def publish_as_pytorch(server, page: str, *wheels):
    """Lists wheels under /whl/PAGE as PyTorch does: HTML, links from the root, `+` as %2B, no sizes."""
    for name in {each.name for each in wheels}:
        links = ""
        for each in (each for each in wheels if each.name == name):
            path = f"/whl/{each.version.partition('+')[2]}/{each.filename}"
            server.put(path, each.content)
            links += f'<a href="{quote(path)}#sha256={each.sha256}">{each.filename}</a><br/>\n'
        text = f"<!DOCTYPE html>\n<html><body><h1>Links for {name}</h1>\n{links}</body></html>\n"
        server.put(f"/whl/{page}/{name}/".replace("//", "/"), text, "text/html")


@functools.cache
def tensorflow(version, name="tensorflow", cuda=None, cudnn=None):
    """Joins the names of its CUDA libraries at run time, so that no string shows them."""
    cuda, cudnn = (cuda, cudnn) if cuda else TENSORFLOWS[version]
    module = "_pywrap_tensorflow_internal"
    info = f"build_info = {{'cuda_version': '{cuda}', 'cudnn_version': '{cudnn}', 'is_cuda_build': True}}\n"
    source = _opens_by_parts(cuda, cudnn) + f"int {_kernel_symbol(version)}(int _) {{ return 1; }}"
    framework = "libtensorflow_framework.so.2"
    files = {
        "tensorflow/__init__.py": f"from tensorflow.python.{module} import value\nname = {name!r}\n",
        f"tensorflow/{framework}": binary(source, soname=framework, runpath="$ORIGIN"),
        f"tensorflow/python/{module}.so": extension(
            module, calls("open_all"), needs=[framework], runpath="$ORIGIN/..:/build/bazel-out/_solib_local"
        ),
        "tensorflow/python/platform/build_info.py": info,
    }
    extras = {
        "2.15.0": {"and-cuda": ["tensorrt-libs==8.6.1"]},
        "2.16.1": {"and-cuda": [*nvidia.requirements("12.3", "8.9.7.29"), "nvidia-nccl-cu12"]},
    }
    return wheel(name, version, files, extras=extras.get(version), tag=TAG)


def _kernel_symbol(version):
    """tensorflow::Kernel2_10(int), mangled: each series has a symbol that the others lack."""
    name = "Kernel" + "_".join(version.split(".")[:2])
    return f"_ZN10tensorflow{len(name)}{name}Ei"


def tensorflow_text(version, requires):
    symbol = _kernel_symbol(version)
    source = f"int {symbol}(int); int value(void) {{ return {symbol}(0); }}"
    load = "ctypes.CDLL(__path__[0] + '/python/ops/_ops.so').value"
    files = {
        "tensorflow_text/__init__.py": f"import ctypes, tensorflow\nvalue = {load}\n",
        "tensorflow_text/python/ops/_ops.so": binary(source, needs=["libtensorflow_framework.so.2"]),
    }
    return wheel("tensorflow-text", version, files, requires=[requires], tag=TAG)


@functools.cache
def ctranslate2(version, cudnn, name="ctranslate2"):
    """Declares nothing of CUDA, opens cuBLAS, and has cuDNN's front library under another name."""
    front, core = f"libcudnn-463fd6d5.so.{cudnn}", f"lib{name}-bc15bf3f.so.4"
    source = nvidia.opener("libcublas.so.12", "blas_call") + calls("blas", "cudnn", name="core_call")
    files = {
        f"{name}.libs/{front}": nvidia.cudnn_front(cudnn, front),
        f"{name}.libs/{core}": binary(
            source, soname=core, needs=[front], rpath="$ORIGIN", executable_stack=True
        ),
    }
    options = {"needs": [core], "rpath": f"$ORIGIN/../{name}.libs"}
    return native_wheel(name, version, calls("core"), files=files, **options)


def whisper():
    """faster-whisper, with CTranslate2 on both sides of its move to cuDNN 9."""
    files = {"faster_whisper/__init__.py": "from ctranslate2 import value\n"}
    return [
        wheel("faster-whisper", "1.1.0", files, requires=["ctranslate2>=4.0,<5"]),
        wheel("requests", "2.32.3"),
        ctranslate2("4.4.0", "8.9.7"),
        ctranslate2("4.5.0", "9.1.0"),
    ]


@functools.cache
def onnxruntime(name, version, cuda=None, cudnn=None):
    """Its CUDA provider is a plug-in with no run path, beside one for TensorRT."""
    load = "ctypes.CDLL(__path__[0] + '/capi/libonnxruntime_providers_cuda.so').value()"
    state = "onnxruntime_pybind11_state"
    files = {
        "onnxruntime/__init__.py": f"import ctypes\nfrom .capi import {state}\nvalue = lambda: {load}\n"
        f"name = {name!r}\n",
        f"onnxruntime/capi/{state}.so": extension(state),
    }
    if cuda:
        stems = ("cudart", "cublas", "cufft", "curand")
        needs = [sonames(cuda)[stem] for stem in stems] + [f"libcudnn.so.{cudnn}"]
        files |= {
            "onnxruntime/capi/libonnxruntime_providers_cuda.so": binary(calls(*stems, "cudnn"), needs=needs),
            "onnxruntime/capi/libonnxruntime_providers_tensorrt.so": binary(needs=["libnvinfer.so.10"]),
            "onnxruntime/capi/build_and_package_info.py": f"cuda_version = '{cuda}'\n",
        }
    return wheel(name, version, files, requires=["numpy>=1.21.6"], tag=TAG)


@functools.cache
def jax(version="0.4.33"):
    parts = [part for part in nvidia.VERSIONS["12.4"] if part != "curand"]
    with_cuda = [f"nvidia-{part}-cu12" for part in parts] + ["nvidia-cudnn-cu12>=9.1,<10.0"]
    source = _opens_by_parts("12.4", "9").replace('{"curand", "10"}, ', "")
    load = "ctypes.CDLL(__path__[0] + '/../jax_plugins/xla_cuda12/xla_cuda_plugin.so').open_all_call"
    return [
        wheel(
            "jax",
            version,
            {"jax/__init__.py": f"import ctypes\nvalue = {load}\n"},
            requires=[f"jaxlib=={version}"],
            extras={"cuda12": [f"jax-cuda12-plugin[with-cuda]=={version}"]},
        ),
        wheel("jaxlib", version),
        wheel(
            "jax-cuda12-plugin",
            version,
            requires=[f"jax-cuda12-pjrt=={version}"],
            extras={"with-cuda": with_cuda},
        ),
        wheel(
            "jax-cuda12-pjrt", version, {"jax_plugins/xla_cuda12/xla_cuda_plugin.so": binary(source)}, tag=TAG
        ),
    ]
