"""After an edit, readelf and eu-elflint find nothing new, and the real loader takes the file."""

import re
import shutil
import struct
import subprocess
import sys

import pytest
from kit import native
from oracle import ask, refusal
from oracle.binutils import complaints, cuda_library, need, readelf, run_path

LONG = "$ORIGIN/" + "long/../" * 40 + "deps"
BASE = "int base(void) { return 40; }"
# It has a large .bss and thread-local data, which an added segment must not disturb.
USER = """int base(void); char zeros[100000]; __thread int two = 2;
int value(void) { return base() + two + zeros[0] + zeros[sizeof zeros - 1]; }
int main(void) { return value(); }"""
# For each kind of edit: how the file is linked, and the run paths that it is then given in turn.
EDITS = {
    "tag only": ({"runpath": "$ORIGIN/deps"}, ["RPATH=$ORIGIN/deps"]),
    "tail": ({"runpath": "/build:$ORIGIN/deps"}, ["RPATH=$ORIGIN/deps"]),
    "shorter": ({"rpath": "/a/folder/of/the/build/machine"}, ["RUNPATH=$ORIGIN/deps"]),
    "longer, twice": ({"runpath": "/a"}, [f"RPATH={LONG}", f"RUNPATH={LONG}:{LONG}"]),
    "none before": ({}, ["RPATH=$ORIGIN/deps"]),
    "removed, then added": ({"rpath": "$ORIGIN/deps"}, ["none", f"RPATH={LONG}"]),
}
IN_PLACE = {"tag only", "tail", "shorter"}


def build(kind, **options):
    options["needs"] = [native.library(BASE, soname="libbase.so.1")]
    if kind == "shared":
        return native.library(USER, **options)
    return native.program(USER, pie=kind == "pie", **options)


@pytest.fixture
def place(tmp_path):
    (tmp_path / "long").mkdir()
    (tmp_path / "deps").mkdir()
    (tmp_path / "deps/libbase.so.1").write_bytes(native.library(BASE, soname="libbase.so.1"))

    def write(content):
        file = tmp_path / "subject"
        file.write_bytes(content)
        file.chmod(0o555)
        return file

    return write


def outcome(file, kind) -> int:
    """42 when the file found its library and computed its value."""
    loader = "int main(int n, char** v) { void* h = dlopen(v[1], RTLD_NOW); return h ? VALUE : 127; }"
    command = [file]
    if kind == "shared":
        source = '#include <dlfcn.h>\n#define VALUE ((int (*)(void))dlsym(h, "value"))()\n' + loader
        command.insert(0, file.with_name("loader"))
        command[0].write_bytes(native.program(source, flags=["-Wl,--no-as-needed", "-ldl"]))
        command[0].chmod(0o755)
    return subprocess.run(command, env={}, capture_output=True).returncode


def edit_cleanly(file, wanted, **options):
    before = complaints(file)
    ask("edit", file=file, run_path=wanted, **options)
    assert run_path(file) == wanted
    assert complaints(file) <= before


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("kind", ["shared", "pie", "fixed"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_run_path_is_changed(place, linker, kind, edit):
    need(f"ld.{linker}")
    options, steps = EDITS[edit]
    file = place(original := build(kind, linker=linker, **options))
    for wanted in steps:
        edit_cleanly(file, wanted)
        assert outcome(file, kind) == (127 if wanted == "none" else 42)
    assert (file.stat().st_size == len(original)) == (edit in IN_PLACE)
    assert file.stat().st_mode & 0o777 == 0o555


@pytest.mark.parametrize("kind", ["shared", "pie", "fixed"])
@pytest.mark.parametrize(("linker", "flags"), [("lld", []), ("mold", ["-Wl,--spare-dynamic-tags=0"])])
def test_a_full_dynamic_table_is_moved(place, kind, linker, flags):
    need(f"ld.{linker}")
    file = place(original := build(kind, linker=linker, flags=flags))
    edit_cleanly(file, "RPATH=$ORIGIN/deps")
    assert int(re.search(r"Dynamic section at offset (\w+)", readelf(file, "-d"))[1], 16) > len(original)
    assert outcome(file, kind) == 42


@pytest.mark.parametrize("kind", ["shared", "pie", "fixed"])
def test_a_file_without_section_headers_is_edited(place, kind):
    content = bytearray(build(kind))
    struct.pack_into("<Q", content, 0x28, 0)
    struct.pack_into("<HH", content, 0x3C, 0, 0)
    file = place(content)
    edit_cleanly(file, f"RPATH={LONG}")
    assert outcome(file, kind) == 42


def test_changing_the_tag_changes_one_byte(place):
    file = place(original := build("shared", runpath="$ORIGIN/deps"))
    ask("edit", file=file, run_path="RPATH=$ORIGIN/deps")
    assert sum(old != new for old, new in zip(original, file.read_bytes(), strict=True)) == 1


def test_a_name_that_shares_the_old_path_s_bytes_survives(place):
    file = place(original := build("shared", rpath="/some/my/value"))
    assert original.count(b"\0value\0") < original.count(b"value\0")
    edit_cleanly(file, "RPATH=$ORIGIN/deps")
    assert outcome(file, "shared") == 42


def test_an_executable_stack_is_cleared(place):
    file = place(build("shared", rpath="$ORIGIN/deps", executable_stack=True))
    assert ask("facts", file=file)["executable_stack"]
    edit_cleanly(file, "RPATH=$ORIGIN/deps", clear_stack=True)
    assert re.search(r"GNU_STACK.* RW +0x", readelf(file, "--segments"))
    assert outcome(file, "shared") == 42


def test_a_file_of_another_kind_is_left_alone(place):
    file = place(b"#!/bin/sh\n")
    assert refusal("edit", file=file, run_path="RPATH=$ORIGIN").code == "bad-archive"
    assert file.read_bytes() == b"#!/bin/sh\n"


@pytest.mark.parametrize(
    ("stem", "function"),
    [
        ("libcudart", "cudaRuntimeGetVersion"),
        ("libcudnn", "cudnnGetVersion"),
        ("libcupti", "cuptiGetVersion"),
    ],
)
def test_a_real_nvidia_library_answers_the_same_after_each_edit(tmp_path, stem, function):
    original = cuda_library(stem)
    file = shutil.copy(original, tmp_path)
    script = (
        "from ctypes import *; import sys; n = c_int(); print(CDLL(sys.argv[1])[sys.argv[2]](byref(n)), n)"
    )

    def answer(library):
        environment = {"LD_LIBRARY_PATH": original.parent}
        return subprocess.check_output(
            [sys.executable, "-S", "-c", script, library, function], env=environment
        )

    expected = answer(original)
    for wanted in ["RPATH=$ORIGIN", "RUNPATH=/a", f"RPATH={LONG}", "none", f"RUNPATH={LONG}:$ORIGIN"]:
        edit_cleanly(file, wanted)
        assert answer(file) == expected
