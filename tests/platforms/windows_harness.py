"""Wheels for Windows in miniature, and Wine."""

import os
import subprocess
import zipfile
from pathlib import Path

from kit.foreign import dll, opener, pyd
from kit.wheels import wheel

WINDOWS = "--platform", "windows-x86_64"
TAG = "py3-none-win_amd64"


def cudnn_files(major: int, folder: str) -> dict:
    graph = dll(f"cudnn_graph64_{major}.dll", f"int graph(void) {{ return {major}; }}")
    ops = dll(f"cudnn_ops64_{major}.dll", "int graph(void); int ops(void) { return graph(); }", needs=[graph])
    return {
        f"{folder}/cudnn64_{major}.dll": opener(
            f"cudnn64_{major}.dll", f"cudnn_ops64_{major}.dll", "zlibwapi.dll"
        ),
        f"{folder}/cudnn_ops64_{major}.dll": ops,
        f"{folder}/cudnn_graph64_{major}.dll": graph,
    }


def nvidia_wheels():
    lt = dll("cublasLt64_12.dll", "int lt(void) { return 1; }")
    cublas = dll("cublas64_12.dll", "int lt(void); int gemm(void) { return lt(); }", needs=[lt])
    files = {"nvidia/cublas/bin/cublas64_12.dll": cublas, "nvidia/cublas/bin/cublasLt64_12.dll": lt}
    yield wheel("nvidia-cublas-cu12", "12.1.3.1", files, tag=TAG)
    for version in "8.9.7.29", "9.1.0.70":
        yield wheel("nvidia-cudnn-cu12", version, cudnn_files(int(version[0]), "nvidia/cudnn/bin"), tag=TAG)


def ctranslate2(version: str, cudnn: int):
    """As the real one, it has only a front of cuDNN, and opens cuBLAS by name."""
    front = opener(f"cudnn64_{cudnn}.dll", f"cudnn_ops64_{cudnn}.dll")
    source = """#include <windows.h>
    int open_all(void);
    int value(void) { return open_all() + !!LoadLibraryW(L"cublas64_12.dll"); }"""
    files = {
        "ctranslate2/__init__.py": "from ctranslate2._ext import value",
        "ctranslate2/_ext.cp311-win_amd64.pyd": pyd("_ext", source, needs=[front]),
        f"ctranslate2/cudnn64_{cudnn}.dll": front + bytes(512),
    }
    return wheel("ctranslate2", version, files, tag=TAG)


def unzipped(pack: Path, folder: Path) -> Path:
    with zipfile.ZipFile(pack) as archive:
        archive.extractall(folder)
    return folder


class Wine:
    def __init__(self, folder: Path):
        self.system = folder / "drive_c/windows/system32"
        # Wine 8's own C runtime lacks functions that NumPy calls, so the pack's is used.
        overrides = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d;ucrtbase=n,b"
        self.env = {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": str(folder), "WINEPREFIX": str(folder)}
        self.env |= {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": overrides}
        # The services start now and stay, or they would keep a later command's pipe open.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        for command in ["wineserver", "--persistent"], ["wine", "winecfg", "-v", "win10"]:
            subprocess.run(command, env=self.env, timeout=300, check=True, **quiet)

    def run(self, *command, check=True, cwd=None, **variables) -> str:
        streams = {"input": "", "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        done = subprocess.run(["wine", *command], env=self.env | variables, cwd=cwd, timeout=300, **streams)
        assert done.returncode == 0 or not check, done.stdout
        return done.stdout.strip()

    def close(self):
        subprocess.run(["wineserver", "-k"], env=self.env)
