"""The checks of recipes/ against the real packages, on a machine without a GPU.

Each gpu-check names its device in its first line. With the CPU there it must pass, which shows that its calls
are right. As written it must fail, which shows that it cannot be satisfied by the CPU.
"""

import json
import re
from pathlib import Path

import pytest
from harness import failure_of, gpuenv

# CuPy and RAPIDS have no CPU device, and the libraries that they imitate have the same functions.
CPU = {
    "cuda": "cpu",
    "gpu": "cpu",
    "GPU": "CPU",
    "CUDAExecutionProvider": "CPUExecutionProvider",
    "cupy": "numpy",
    "cudf": "pandas",
    "cuml": "sklearn",
}
# For each, the packages that must compile a kernel without a GPU.
STACKS = {
    "torch==2.11.0 numpy": {"triton"},
    "torch==2.8.0": {"triton"},
    "torch==2.6.0": {"triton"},
    "torch==2.4.1": {"triton"},
    "torch==1.13.1": set(),
    "tensorflow==2.19.0 cupy-cuda12x==13.6.0": {"tensorflow", "cupy-cuda12x"},
    "tensorflow==2.4.0": {"tensorflow"},
    "tensorflow-gpu==1.15.5": {"tensorflow-gpu"},
    "jax[cuda12]": {"jax-cuda12-plugin"},
    "jax[cuda12]==0.4.33": {"jax-cuda12-plugin"},
    "cupy-cuda13x": {"cupy-cuda13x"},
    "cupy-cuda12x==13.0.0": {"cupy-cuda12x"},
    "onnxruntime-gpu": set(),
    "onnxruntime-gpu==1.18.0": set(),
    "onnxruntime-gpu==1.11.0": set(),
    "ctranslate2": set(),
    "ctranslate2==3.24.0": set(),
    "paddlepaddle-gpu": set(),
    "paddlepaddle-gpu==2.4.2": set(),
    "xgboost": set(),
    "xgboost==2.1.4": set(),
    "faiss-gpu": set(),
    "faiss-gpu==1.7.2": set(),
    "faiss-gpu-cu12": set(),
    "cuml-cu12": {"cupy-cuda12x"},
}


def compilers(result) -> set[str]:
    assert result.status == 0, result.findings("error")
    checks = result.report["certificate"]["checks"]
    return {check["package"] for check in checks if (check["kind"], check["status"]) == ("compile", "passed")}


@pytest.mark.parametrize("stack", STACKS)
def test_a_gpu_check_passes_on_the_cpu_and_fails_as_written(stack, folder):
    result = gpuenv("build", {"packages": stack.split()}, folder, CUDA_VISIBLE_DEVICES="")
    assert compilers(result) == STACKS[stack], result.findings("warning")
    checks = json.loads((Path(result.report["prefix"]) / ".gpuenv/probe.json").read_text())["gpu_checks"]
    assert checks
    for check in checks:
        first, rest = check["python"].split("\n", 1)
        device = re.fullmatch(r'DEVICE = "(\w+)"', first)[1]
        hidden = "import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''\n"
        assert failure_of(result.python, f'{hidden}DEVICE = "{CPU[device]}"\n{rest}') is None
        assert failure_of(result.python, hidden + check["python"]) is not None


@pytest.mark.parametrize("cuda", ["11.8", "12.4"])
def test_numba_compiles_through_nvvm(folder, cuda):
    recipe = {"packages": ["numba"], "cuda": cuda, "target": {"gpus": ["T4", "H100"]}}
    assert compilers(gpuenv("build", recipe, folder)) == {"numba"}


def test_an_extension_is_compiled_where_there_is_nvcc(folder):
    parts = ("cuda-nvcc-tools", "cuda-nvcc-dev_linux-64", "cuda-cudart-dev_linux-64", "cuda-nvvm-impl")
    recipe = {
        "python": "3.12",
        "packages": ["torch==2.5.1"],
        "system": [f"{part} 12.4.*" for part in parts],
        "target": {"gpus": ["A100"]},
    }
    result = gpuenv("build", recipe, folder)
    assert compilers(result) == {"torch", "triton"}, result.findings("warning")


def test_a_compiler_from_before_the_gpu_is_found_out(folder):
    result = gpuenv("build", {"packages": ["torch==2.8.0"], "target": {"gpus": ["B300"]}}, folder)
    found = {finding["code"]: finding["message"] for finding in result.findings("warning")}
    assert "sm_100a" in found["no-kernel"]
    assert "sm_103a" in found["cannot-compile"]
