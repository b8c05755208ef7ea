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
    ("F1", None, None, "missing-library"),
    ("F3", f"{WHISPER} ctranslate2==4.5.0 torch==2.5.1", None, "not-on-path"),
    ("F4b", None, None, "library-conflict"),
    ("F4c", None, None, "library-conflict"),
    ("F5", None, None, "missing-library"),
    ("F6c", "tensorflow-text==2.9.0; tensorflow==2.10.0", None, "undefined-symbol"),
    ("F8", "tensorflow-gpu==2.2.0; tensorflow-text==2.2.0rc1", None, "file-conflict"),
    ("K1", None, None, "undefined-symbol symbol-version"),
    ("K2", None, None, "host-library undefined-symbol"),
    ("K3", None, None, "not-on-path"),
    ("K4", None, None, "missing-library"),
    ("K9", None, None, "file-conflict"),
    ("K10", None, None, "file-conflict"),
    ("K12", None, "{gpus: RTX 5090}", "no-kernel"),
    ("K13", None, "{driver: 535}", "driver-too-old"),
    ("K14", None, "{glibc: '2.31'}", "glibc-too-old"),
    ("K15", None, "{glibc: '2.41'}", "executable-stack"),
    ("K17", None, None, "missing-tool"),
    ("K19", None, None, "unmet-requirement"),
    ("K22", None, "{gpus: RTX 4090}", "known-fault"),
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


@pytest.mark.parametrize("label", ["H1", "H2", "H3", "H4", "H9"])
def test_a_stack_that_brings_its_cuda_gives_no_error(folder, label):
    findings = doctor(venv_of(BY_LABEL[label], None, folder))
    assert [finding for finding in findings if finding["severity"] == "error"] == []


@pytest.mark.skipif(not shutil.which("micromamba"), reason="there is no micromamba")
def test_f7_condas_tensorflow_with_a_wheel_of_the_other_abi(folder):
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
