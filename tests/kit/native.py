"""Tiny ELF files compiled from source strings. Each function returns the file's bytes.

base = library("int base(void) { return 1; }", soname="libbase.so.1")
user = library("int base(void); int f(void) { return base(); }", needs=[base], runpath="$ORIGIN")
"""

import functools
import re
import struct
import subprocess
import tempfile
from pathlib import Path

# The stable ABI's few declarations, so that no Python headers are needed.
_MODULE = """
#ifdef __cplusplus
extern "C" {
#endif
void* PyLong_FromLong(long);
void* PyModule_Create2(void*, int);
struct kit_method { const char* name; void* (*call)(void*, void*); int flags; const char* doc; };
struct kit_module {
    long long references; void* base[4]; const char* name; const char* doc; long long size;
    struct kit_method* methods; void* hooks[4];
};
static void* kit_value(void* self, void* arguments) { return PyLong_FromLong(value()); }
static struct kit_method kit_methods[] = {{"value", kit_value, 4, 0}, {0, 0, 0, 0}};
static struct kit_module kit_definition = {1, {0}, "NAME", 0, -1, kit_methods, {0}};
void* PyInit_NAME(void) { return PyModule_Create2(&kit_definition, 3); }
#ifdef __cplusplus
}
#endif
"""


def fatbin(architectures) -> bytes:
    """One container with an empty kernel for each name: "sm_75", "sm_90a", "sm_100f", "compute_80".

    PTX is of version 7.0, or as in "compute_80@8.7". A list of lists gives a container for each.
    """
    if not isinstance(architectures[0], str):
        return b"".join(map(fatbin, architectures))
    entries = b""
    for name in architectures:
        kind, number, suffix, isa = re.fullmatch(r"(sm|compute)_(\d+)([af]?)@?(.*)", name).groups()
        flags = {"": 0, "a": 0x100000, "f": 0x200000}[suffix] | 0x11
        code, major, minor = (2, 1, 7) if kind == "sm" else (1, *map(int, (isa or "7.0").split(".")))
        header = struct.pack("<HHIQ8xHHI8xQ16x", code, 0x0101, 64, 8, minor, major, int(number), flags)
        entries += header + bytes(8)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def for_any_glibc(binary: bytes) -> bytes:
    """Marks the binary's needs for versions of glibc as weak, so that it fits any target from any host."""
    for name in set(re.findall(rb"\0(GLIBC_[\w.]+)(?=\0)", binary)):
        digest = 0
        for byte in name:  # the System V hash, which opens an Elf64_Vernaux
            digest = (digest << 4) + byte
            digest = (digest ^ (digest >> 24 & 0xF0)) & 0x0FFFFFFF
        binary = binary.replace(struct.pack("<IH", digest, 0), struct.pack("<IH", digest, 2))
    return binary


def _build(
    source: str,
    kind: list[str],
    *,
    cxx=False,
    soname: str | None = None,
    needs=(),
    rpath: str | None = None,
    runpath: str | None = None,
    version_script: str | None = None,
    executable_stack=False,
    architectures=(),
    linker: str | None = None,
    flags=(),
    arm=False,
) -> bytes:
    """Each of `needs` is a library's bytes, or a bare soname when no symbol of it is versioned."""
    arguments = [*kind, *flags, f"-Wl,-z,{'execstack' if executable_stack else 'noexecstack'}"]
    if soname:
        arguments.append(f"-Wl,-soname,{soname}")
    if rpath is not None:
        arguments += ["-Wl,--disable-new-dtags", f"-Wl,-rpath={rpath}"]
    if runpath is not None:
        arguments += ["-Wl,--enable-new-dtags", f"-Wl,-rpath={runpath}"]
    if linker:
        arguments.append(f"-fuse-ld={linker}")
    if architectures:
        values = ",".join(map(str, fatbin(architectures)))
        source += (
            '\n__attribute__((section(".nv_fatbin"), aligned(8), used))'
            f"\nstatic const unsigned char kit_fatbin[] = {{{values}}};"
        )
    libraries = tuple(library(soname=need, arm=arm) if isinstance(need, str) else need for need in needs)
    return _compile(source, cxx, arm, tuple(arguments), libraries, version_script)


@functools.cache
def _compile(source, cxx, arm, arguments, libraries, version_script) -> bytes:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        unit = "unit.cpp" if cxx else "unit.c"
        (folder / unit).write_text(source + "\n")
        command = [
            "aarch64-linux-gnu-gcc" if arm else "c++" if cxx else "cc",
            unit,
            "-o",
            "output",
            *arguments,
        ]
        if version_script:
            (folder / "versions").write_text(version_script)
            command.append("-Wl,--version-script=versions")
        command += ["-Wl,--no-as-needed", "-Wl,--allow-shlib-undefined"]
        for number, content in enumerate(libraries):
            (folder / f"needed{number}.so").write_bytes(content)
            command.append(f"needed{number}.so")
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{result.stderr}")
        return (folder / "output").read_bytes()


def library(source="", **options) -> bytes:
    """A shared library. The options are those of `_build`."""
    return _build(source, ["-shared", "-fPIC"], **options)


def program(source="int main(void) { return 0; }", *, pie=True, **options) -> bytes:
    return _build(source, ["-fPIE", "-pie"] if pie else ["-fno-PIE", "-no-pie"], **options)


def module_source(name: str, source: str) -> str:
    return source + _MODULE.replace("NAME", name)


def extension(name: str, source="int value(void) { return 0; }", **options) -> bytes:
    """The Python module NAME.abi3.so (or NAME.so). `source` defines `int value(void)`, which it exposes."""
    return library(module_source(name, source), **options)
