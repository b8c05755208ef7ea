"""The probe against NVIDIA's own files. None of this needs a GPU, and each test skips without its files.

CUDA_HOME             a toolkit (default: /usr/local/cuda)
GPUENV_TEST_CUDNN     more folders that hold a cudnn.h, as of cuDNN 7 and 8, with colons between
GPUENV_TEST_LIBCUDA   a folder with a real libcuda.so.1, as in the cuda-compat package
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from probe_harness import ROOT, compiler, run_probe

CUDA = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
API = (ROOT / "runtime/probe/cuda/api.hpp").read_text()
SECTIONS = dict(re.findall(r"^namespace (\w+) \{\n(.*?)^\}", API, re.MULTILINE | re.DOTALL))
HEADERS = {
    "cu": "cuda.h",
    "cudart": "cuda_runtime_api.h",
    "cublas": "cublas_v2.h",
    "cusolver": "cusolverDn.h",
}
OTHER_CUDNN = [folder for folder in os.environ.get("GPUENV_TEST_CUDNN", "").split(":") if folder]


def need(path):
    if not path.exists():
        pytest.skip(f"{path} is not installed")
    return path


def assertions(namespace):
    section = SECTIONS[namespace]
    functions = re.findall(r'(\w+)\{\s*"(\w+)"\};(?: +// if (.*))?', section)
    constants = re.findall(r"constexpr int (\w+) =\s+\S+; +// (\w+)(?: if (.*))?", section)
    assert len(functions) + len(constants) == section.count("constexpr"), "a declaration would go unchecked"
    scope = f"gpuenv::probe::cuda::{namespace}"
    lines = []
    for ours, real, condition in functions:
        same = f"static_assert(abi_check::same_call({scope}::{ours}, &::{real}));"
        # A header may turn a name into NAME_v2, while dlsym would find the older function.
        lines += [f"#if {condition or 1}", same, f"#ifdef {real}\n#error {real} is a macro\n#endif", "#endif"]
    for ours, real, condition in constants:
        lines += [f"#if {condition or 1}", f"static_assert({scope}::{ours} == int({real}));", "#endif"]
    return "\n".join(lines)


def compile_against(header, body):
    folders = [ROOT / "runtime", Path(__file__).parent, need(CUDA / "include")]
    command = [*compiler(), "-std=c++20", "-fsyntax-only", "-w", *(f"-I{folder}" for folder in folders)]
    source = f'#include "{header}"\n#include "same_abi.hpp"\n{body}\n'
    return subprocess.run([*command, "-xc++", "-"], input=source, capture_output=True, text=True)


@pytest.mark.parametrize("namespace", SECTIONS)
def test_the_declarations_match_the_real_headers(namespace):
    header = need(CUDA / "include" / HEADERS.get(namespace, f"{namespace}.h"))
    done = compile_against(header, assertions(namespace))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("folder", OTHER_CUDNN or [None])
def test_the_declarations_match_other_releases_of_cudnn(folder):
    if folder is None:
        pytest.skip("GPUENV_TEST_CUDNN is not set")
    done = compile_against(Path(folder) / "cudnn.h", assertions("cudnn"))
    assert done.returncode == 0, done.stderr


def test_the_comparison_rejects_a_declaration_that_differs():
    wrong = ["int(int*, int)", "int(std::size_t, int)", "int(std::size_t*)", "int(void*, int)"]
    body = "using gpuenv::probe::cuda::Symbol;\n" + "".join(
        f"static_assert(!abi_check::same_call(Symbol<{signature}>{{}}, &cuDeviceTotalMem_v2));\n"
        for signature in wrong
    )
    done = compile_against(need(CUDA / "include/cuda.h"), body)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80"])
def test_ptxas_assembles_the_embedded_kernel(probe, tmp_path, architecture):
    ptxas = shutil.which("ptxas") or need(CUDA / "bin/ptxas")
    source = ROOT / "runtime/probe/cuda/axpy.ptx"
    assert source.read_bytes() in probe.read_bytes()
    subprocess.run([ptxas, "-Werror", f"-arch={architecture}", source, "-o", tmp_path / "out"], check=True)
    assert b".text.axpy" in (tmp_path / "out").read_bytes()


def test_the_real_stub_is_recognised(prefix):
    (prefix.host / "libcuda.so.1").symlink_to(need(CUDA / "lib64/stubs/libcuda.so"))
    assert prefix.certify("--certify", "gpu").failures == [("driver", "stub-driver")]


def test_a_real_driver_without_a_gpu_has_no_device(prefix, driverless):
    folder = os.environ.get("GPUENV_TEST_LIBCUDA") or pytest.skip("GPUENV_TEST_LIBCUDA is not set")
    answer = prefix.certify("--certify", "gpu", LD_LIBRARY_PATH=folder)
    assert answer.failures == [("driver", "no-device")]
    assert "CUDA_ERROR_NO_DEVICE" in answer.check("driver")["detail"]
    assert re.fullmatch(r"\d+\.\d+", answer.certificate["host"]["driver"]["cuda"])


def test_the_real_toolkit_reaches_loaded_with_its_lazy_parts(probe):
    folder = need(CUDA / "lib64/libnvrtc.so").parent
    answer = run_probe(probe, "--system", "--json", "--certify", "loaded", LD_LIBRARY_PATH=folder)
    assert answer.outcome == (0, "loaded")
    mapped = " ".join(library["path"] for library in answer.certificate["libraries"])
    assert "libnvrtc-builtins" in mapped
    assert "libcudnn_cnn" in mapped or not list(folder.glob("libcudnn_cnn*"))
