"""`doctor` on the real cases, installed as users install them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from cases import CASES
from harness import BUILD, UV, gpuenv, host_libraries

WHISPER = "faster-whisper==1.1.0 requests"
# The label, what is installed in place of the case's pins, the target, and codes of which one is due.
BROKEN = [
    ("tf-2.4", None, None, "missing-library"),
    ("whisper-and-torch", f"{WHISPER} ctranslate2==4.5.0 torch==2.5.1", None, "not-on-path"),
    ("whisper-cudnn-too-new", None, None, "library-conflict"),
    ("whisper-cudnn-too-old", None, None, "library-conflict"),
    ("whisper-alone", None, None, "missing-library"),
    ("tf-text-forced", "tensorflow-text==2.9.0; tensorflow==2.10.0", None, "undefined-symbol"),
    ("tf-gpu-twin", "tensorflow-gpu==2.2.0; tensorflow-text==2.2.0rc1", None, "file-conflict"),
    ("host-nvjitlink", None, None, "undefined-symbol symbol-version"),
    ("host-cudnn", None, None, "host-library undefined-symbol"),
    ("tf-finds-its-wheels", None, None, "not-on-path"),
    ("two-cudas-one-cudnn", None, None, "missing-library"),
    ("two-nccls", None, None, "file-conflict"),
    ("onnxruntime-twin", None, None, "file-conflict"),
    ("gpu-too-new", None, "{gpus: RTX 5090}", "no-kernel"),
    ("torch-for-old-driver", None, "{driver: 535}", "driver-too-old"),
    ("false-manylinux-tag", None, "{glibc: '2.31'}", "glibc-too-old"),
    ("executable-stack", None, "{glibc: '2.41'}", "executable-stack"),
    ("xla-tools", None, None, "missing-tool"),
    ("numpy-of-its-time", None, None, "unmet-requirement"),
    ("known-fault", None, "{gpus: RTX 4090}", "known-fault"),
]
BY_LABEL = {case.label: case for case in CASES}


def doctor(environment, *arguments, library_path=""):
    # XLA would find its tools in a CUDA that this machine has.
    without_tools = ["bwrap", "--dev-bind", "/", "/"]
    for tools in Path("/usr/local").glob("cuda*/nvvm"):
        without_tools += ["--tmpfs", tools.resolve()]
    command = [*without_tools, BUILD / "gpuenv", "doctor", environment, "--json", *arguments]
    done = subprocess.run(
        command, env={"PATH": "/usr/bin", "LD_LIBRARY_PATH": library_path}, stdout=subprocess.PIPE
    )
    return [finding for finding in json.loads(done.stdout)["findings"] if finding["severity"] != "note"]


def venv_of(case, packages, folder):
    """A semicolon starts another command."""
    base = gpuenv(
        "build", {"python": case.python or "3.12"}, folder / "base", "--certify", "linked", "-q"
    ).python
    subprocess.run([UV, "venv", "-q", "--python", base, folder / "venv"], check=True)
    for command in (packages or case.packages).split(";"):
        subprocess.run(
            [UV, "pip", "install", "-q", "--python", folder / "venv", *command.split()], check=True
        )
    return folder / "venv"


@pytest.mark.parametrize(("label", "packages", "target", "codes"), BROKEN, ids=[row[0] for row in BROKEN])
def test_the_break_is_recognised(folder, label, packages, target, codes):
    case = BY_LABEL[label]
    options = ["--target", target] if target else []
    findings = doctor(venv_of(case, packages, folder), *options, library_path=host_libraries(case, folder))
    assert {finding["code"] for finding in findings} & set(codes.split())


@pytest.mark.parametrize(
    "label", ["newest-torch", "torch-extensions", "newest-jax", "newest-tf", "scipy-stack"]
)
def test_a_stack_that_brings_its_cuda_gives_no_error(folder, label):
    findings = doctor(venv_of(BY_LABEL[label], None, folder))
    assert [finding for finding in findings if finding["severity"] == "error"] == []


@pytest.mark.skipif(not shutil.which("micromamba"), reason="there is no micromamba")
def test_condas_tensorflow_with_a_wheel_of_the_other_abi(folder):
    create = [
        "micromamba",
        "create",
        "-qy",
        "-p",
        folder / "env",
        "-c",
        "conda-forge",
        "python=3.7",
        "tensorflow-cpu=2.6",
    ]
    subprocess.run(create, env=os.environ | {"MAMBA_ROOT_PREFIX": str(folder)}, check=True)
    subprocess.run(
        [UV, "pip", "install", "-q", "--python", folder / "env", "--no-deps", "tensorflow-text==2.6.0"],
        check=True,
    )
    assert "cxx-abi" in [finding["code"] for finding in doctor(folder / "env")]
