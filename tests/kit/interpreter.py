"""The system's Python, cut down and laid out as conda lays out its own."""

import functools
import json
import re
import subprocess
from pathlib import Path

from .files import Executable, Files, Symlink
from .native import for_any_glibc

SYSTEM_PYTHON = "/usr/bin/python3"
_GLIBC = re.compile(r"lib(c|m|dl|rt|util|pthread)\.so")

# Whatever these imports load is what the copy gets.
_SURVEY = """
import argparse, ctypes.util, encodings.ascii, encodings.cp437, encodings.latin_1, glob, importlib.metadata
import importlib.readers, importlib.util, json, pathlib, platform, runpy, pkgutil, site, subprocess, sys
import ast, email.parser, socket, sysconfig, traceback, typing
sysconfig.get_config_vars()
files = sorted({m.__file__ for m in list(sys.modules.values()) if getattr(m, "__file__", None)})
print(json.dumps({"version": sys.version_info[:2], "stdlib": sysconfig.get_path("stdlib"), "files": files}))
"""

# Debian's `site` looks for dist-packages only.
_SITECUSTOMIZE = """import site, sys
site.addsitedir(sys.prefix + "/lib/python{}/site-packages")
"""


@functools.cache
def _survey() -> dict:
    return json.loads(subprocess.check_output([SYSTEM_PYTHON, "-I", "-S", "-c", _SURVEY]))


def system_version() -> str:
    """X.Y: the one version under which compiled extension modules can be labelled truthfully."""
    return "{}.{}".format(*_survey()["version"])


@functools.cache
def _read(path) -> bytes:
    content = Path(path).read_bytes()
    return for_any_glibc(content) if content.startswith(b"\x7fELF") else content


def _libraries(binaries) -> dict[str, bytes]:
    listing = subprocess.check_output(["ldd", *binaries], text=True, env={"PATH": "/usr/bin:/bin"})
    found = dict(re.findall(r"(\S+) => (/\S+)", listing))
    return {f"lib/{name}": _read(path) for name, path in found.items() if not _GLIBC.match(name)}


def interpreter_files(version: str) -> Files:
    """The standard library lies under the real X.Y, and site-packages under that of `version`."""
    label = ".".join(version.split(".")[:2])
    stdlib = Path(_survey()["stdlib"])
    modules = [Path(path) for path in _survey()["files"]]
    extensions = [path for path in modules if path.suffix == ".so"]
    home = f"lib/python{system_version()}"

    return {
        f"bin/python{label}": Executable(_read(SYSTEM_PYTHON)),
        "bin/python3": Symlink(f"python{label}"),
        "bin/python": Symlink(f"python{label}"),
        f"{home}/sitecustomize.py": _SITECUSTOMIZE.format(label),
        f"lib/python{label}/site-packages/README.txt": "Packages go here.\n",
        **{f"{home}/{path.relative_to(stdlib)}": _read(path) for path in modules},
        **_libraries([SYSTEM_PYTHON, *extensions]),
    }
