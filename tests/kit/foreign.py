"""Tiny DLLs compiled with MinGW, and the headers of Mach-O files. Each function returns the file's bytes.

base = dll("base.dll", "int base(void) { return 1; }")
user = dll("user.dll", "int base(void); int f(void) { return base(); }", needs=[base])
"""

import functools
import struct
import subprocess
import tempfile
from pathlib import Path

from .native import fatbin, module_source

MINGW = "x86_64-w64-mingw32-"


@functools.cache
def _link(name, source, needs, exports, delayed) -> bytes:
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        (folder / "unit.c").write_text(source + "\n")
        command = [MINGW + "gcc", "-s", "unit.c", "-o", name, *([] if name.endswith(".exe") else ["-shared"])]
        if exports:
            (folder / "own.def").write_text("EXPORTS\n" + exports)
            command.append("own.def")
        for number, content in enumerate(needs):
            (folder / f"needed{number}.dll").write_bytes(content)
            command.append(f"needed{number}.dll")
        for number, (other, symbols) in enumerate(delayed):
            (folder / f"{number}.def").write_text(f"LIBRARY {other}\nEXPORTS\n{symbols}\n")
            kind = "-l" if "NONAME" in symbols else "-y"
            subprocess.run(
                [MINGW + "dlltool", "-d", f"{number}.def", kind, f"{number}.a"], cwd=folder, check=True
            )
            command.append(f"{number}.a")
        subprocess.run(command, cwd=folder, check=True)
        return (folder / name).read_bytes()


def dll(
    name: str, source="int nothing;", *, needs=(), exports="", by_definition=(), architectures=()
) -> bytes:
    """`exports` are the lines of a .def file. `by_definition` pairs a DLL's name with such lines: it is
    imported by number where they say NONAME, and else on the first call."""
    if architectures:
        values = ",".join(map(str, fatbin(architectures)))
        source += (
            f'\n__attribute__((section(".nv_fatb"), aligned(8))) const unsigned char code[] = {{{values}}};'
        )
    return _link(name, source, tuple(needs), exports, tuple(by_definition))


def opener(name: str, *opened: str) -> bytes:
    """A DLL whose `open_all` gives how many of the others its own LoadLibrary finds."""
    calls = " + ".join(f'!!LoadLibraryA("{other}")' for other in opened)
    return dll(name, f"#include <windows.h>\nint open_all(void) {{ return {calls}; }}")


def pyd(name: str, source="int value(void) { return 0; }", *, needs=(), **options) -> bytes:
    python = dll("python3.dll", "void PyLong_FromLong(void) {} void PyModule_Create2(void) {}")
    return dll(f"{name}.pyd", module_source(name, source), needs=[*needs, python], **options)


CPUS = {"x86_64": 0x01000007, "arm64": 0x0100000C}


def dylib(cpu: str, oldest: str, *, old_command=False) -> bytes:
    major, minor = map(int, f"{oldest}.0".split(".")[:2])
    version = major << 16 | minor << 8
    fields = (0x24, 16, version, 0) if old_command else (0x32, 24, 1, version, 0, 0)
    commands = struct.pack("<II16x", 0x1B, 24) + struct.pack(f"<{len(fields)}I", *fields)
    return struct.pack("<8I", 0xFEEDFACF, CPUS[cpu], 0, 6, 2, len(commands), 0, 0) + commands


def universal(**oldest: str) -> bytes:
    table = b"".join(struct.pack(">5I", CPUS[cpu], 0, 256 * (i + 1), 256, 8) for i, cpu in enumerate(oldest))
    parts = [struct.pack(">II", 0xCAFEBABE, len(oldest)) + table, *map(dylib, oldest, oldest.values())]
    return b"".join(part.ljust(256, b"\0") for part in parts)
