"""The loader model against ld.so, on every library of real prefixes."""

import ctypes
import re
import subprocess

import pytest
from harness import gpuenv
from oracle import ask

GLIBC = [ctypes.CDLL(name) for name in ("libc.so.6", "libm.so.6")]
FROM_GLIBC = re.compile(r"(ld-linux-x86-64|lib(c|m|mvec|dl|rt|util|pthread|resolv))\.so")


def traced(python, library):
    """`ldd -r`, but as the interpreter would load it: bare ldd lacks the interpreter's run path."""
    env = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_BIND_NOW": "1", "LD_WARN": "1", "LD_PRELOAD": str(library)}
    result = subprocess.run([python], env=env, capture_output=True, text=True)
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("python", "package"), [("3.10", "torch==2.5.1"), ("3.10", "tensorflow[and-cuda]==2.16.1")]
)
def test_the_model_finds_the_files_and_symbols_that_the_loader_finds(python, package, folder, table):
    built = gpuenv("build", {"python": python, "packages": [package]}, folder, "--certify", "linked")
    root = built.python.parents[1]
    program = f"bin/python{python}"
    answers = ask("load-each", root=root, program=program)
    assert len(answers) > 100
    for path, model in answers.items():
        output = traced(root / program, root / path)
        mapped = {(root / found).resolve() for found in re.findall(r"(/\S+) \(0x", output)}
        inside = {str(file.relative_to(root)) for file in mapped if file.is_relative_to(root)}
        assert inside == set(model["files"]) - {program}, path
        if all(FROM_GLIBC.match(name) for name in model["outside"]):
            undefined = set(
                re.findall(rf"undefined symbol: ([^\s,]+).*\({re.escape(str(root / path))}\)", output)
            )
            unbound = {name for name in model["unbound"] if not any(hasattr(part, name) for part in GLIBC)}
            assert unbound == undefined, path
    table.append([package, f"the model agrees with ld.so on {len(answers)} libraries"])
