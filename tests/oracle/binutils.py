"""What other people's tools say about an ELF file."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


def need(program: str) -> str:
    return shutil.which(program) or pytest.skip(f"{program} is not on PATH")


def cuda_library(stem: str) -> Path:
    home = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = sorted(home.glob(f"lib*/{stem}.so.*"))
    return found[0] if found else pytest.skip(f"{home} has no {stem}")


def readelf(file, *options) -> str:
    return subprocess.check_output([need("readelf"), "--wide", *options, file], text=True)


def run_path(file) -> str:
    """In the library's spelling; a file with both tags would show both."""
    found = re.findall(r"\((RPATH|RUNPATH)\).*\[(.*)\]", readelf(file, "--dynamic"))
    return " ".join(f"{tag}={value}" for tag, value in found) or "none"


def complaints(file) -> set[str]:
    """Those of readelf and eu-elflint, without their numbers, since an added segment shifts them."""
    lint = subprocess.run([need("eu-elflint"), "--gnu-ld", "--quiet", file], capture_output=True, text=True)
    dump = subprocess.run(
        [need("readelf"), "--all", "--wide", "--lint", file], capture_output=True, text=True
    )
    return set(re.sub(r"\b(0x[0-9a-f]+|\d+)\b", "N", lint.stdout + lint.stderr + dump.stderr).splitlines())


def kernels(file) -> set[str]:
    listing = subprocess.check_output([need("cuobjdump"), "--all-fatbin", "-lelf", "-lptx", file], text=True)
    found = re.findall(r"sm_(\d+[af]?)\.(cubin|ptx)$", listing, re.MULTILINE)
    return {f"{'sm' if kind == 'cubin' else 'compute'}_{name}" for name, kind in found}
