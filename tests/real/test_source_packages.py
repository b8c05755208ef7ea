"""Source packages, with real build systems and compilers."""

import json
import subprocess

import pytest
from harness import BUILD, failure_of, gpuenv

KERNEL = """
#include <torch/library.h>
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
__global__ void kernel(float* x) { x[threadIdx.x] *= 2; }
at::Tensor twice(at::Tensor x) {
    if (!x.is_cuda()) return x.mul(2);
    kernel<<<1, x.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(x.data_ptr<float>());
    return x;
}
TORCH_LIBRARY(doubling, m) { m.def("twice", twice); }
"""
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="doubling", version="1.0", packages=["doubling"], install_requires=["torch"],
      ext_modules=[CUDAExtension("doubling.ops", ["ops.cu"])], cmdclass={"build_ext": BuildExtension})
"""
MODULE = "import glob, torch\ntorch.ops.load_library(glob.glob(__path__[0] + '/ops*.so')[0])\n"


def built(recipe, folder, **variables):
    result = gpuenv("build", recipe, folder, **variables)
    assert result.status == 0, json.dumps(result.findings("error"), indent=1)
    return result


def test_openai_whisper(folder):
    result = built({"python": "3.11", "packages": ["openai-whisper==20240930", "torch==2.5.1"]}, folder)
    assert failure_of(result.python, "import whisper; assert 'tiny' in whisper.available_models()") is None


def test_a_cxx_sdist(folder):
    result = built({"python": "3.11", "packages": ["hnswlib==0.8.0"], "target": {"glibc": "2.28"}}, folder)
    script = "import hnswlib; i = hnswlib.Index('l2', 1); i.init_index(2); i.add_items([[0], [9]])"
    assert failure_of(result.python, script + "; assert i.knn_query([8])[0][0][0] == 1") is None


@pytest.mark.parametrize("marked", [[], ["own/__init__.py"]])
def test_code_that_find_packages_overlooks_is_installed(folder, marked):
    (folder / "project/own/models").mkdir(parents=True)
    setup = "from setuptools import *\nsetup(name='own', version='1', packages=find_packages())"
    for name, text in {
        "setup.py": setup,
        "own/models/net.py": "depth = 3",
        **dict.fromkeys(marked, ""),
    }.items():
        (folder / "project" / name).write_text(text)
    result = built({"python": "3.11", "packages": ["./project"]}, folder)
    assert failure_of(result.python, "from own.models.net import depth; assert depth == 3") is None


def test_a_project_that_has_only_a_setup_cfg(folder):
    (folder / "own.py").write_text("import six")
    options = "[options]\npy_modules = own\ninstall_requires = six"
    (folder / "setup.cfg").write_text("[metadata]\nname = own\nversion = 1\n" + options)
    subprocess.run([BUILD / "gpuenv", "build", "-q"], cwd=folder, check=True)
    subprocess.run([folder / ".gpuenv/env/bin/python", "-I", "-c", "import own"], check=True)


def test_a_cuda_extension_from_git_is_built_for_the_locked_torch_and_the_targets_gpus(folder):
    repository = folder / "repository"
    (repository / "doubling").mkdir(parents=True)
    for name, text in {"ops.cu": KERNEL, "setup.py": SETUP, "doubling/__init__.py": MODULE}.items():
        (repository / name).write_text(text)
    commit = "git -c user.name=test -c user.email=test@example.invalid commit -qm first"
    subprocess.run(f"git init -q && git add . && {commit}", shell=True, cwd=repository, check=True)

    packages = ["torch==2.5.1", "numpy", f"git+{repository.as_uri()}"]
    result = built({"python": "3.11", "packages": packages, "target": {"gpus": "A10"}}, folder)
    assert (
        failure_of(
            result.python, "import doubling, torch; assert torch.ops.doubling.twice(torch.ones(1)) == 2"
        )
        is None
    )
    assert result.report["supports"]["gpus"][0] == "sm_86"


def test_code_that_compiles_kernels_while_it_runs_gets_nvcc_and_a_compiler(folder):
    (folder / "ops.cu").write_text(KERNEL)
    (folder / "train.py").write_text(
        "import torch\nfrom torch.utils.cpp_extension import load\n"
        "load('doubling', ['ops.cu'], is_python_module=False)\n"
        "assert torch.ops.doubling.twice(torch.ones(1)) == 2\n"
    )
    recipe = {"python": "3.11", "packages": ["torch==2.5.1", "numpy"], "check": {"code": ["train.py"]}}
    built(recipe | {"env": {"TORCH_CUDA_ARCH_LIST": "8.6"}}, folder)
    line = [BUILD / "gpuenv", "run", "recipe.yaml", "--", "python", "train.py"]
    job = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert job.returncode == 0, job.stderr[-4000:]
