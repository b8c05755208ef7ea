import json
import os
import random
import re
import struct
import subprocess

import pytest
from kit import native
from oracle import Refusal, ask
from oracle.binutils import cuda_library, kernels, need, readelf

VERSIONED = """
int old(void) { return 1; } int new(void) { return 2; } int plain(void) { return 3; }
__asm__(".symver old, f@V1\\n.symver new, f@@V2\\n.symver old, gone@V2");
int puts(const char*); extern int optional __attribute__((weak));
int use(void) { return puts("") + optional; }
"""
SCRIPT = "V1 { global: f; plain; local: old; new; }; V2 { global: f; gone; } V1;"


@pytest.fixture
def place(tmp_path):
    def write(content, name="libsubject.so"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def check_symbols(file, listed_from=None):
    imports, exports = [], []
    for line in readelf(listed_from or file, "--dyn-syms").splitlines():
        found = re.match(r" *\d+: \w+ +\w+ \w+ +(GLOBAL|WEAK|UNIQUE) +\w+ +(\w+) ([^@ ]+)@*(\S*)", line)
        if found and found[2] == "UND":
            imports.append(f"{found[3]} {found[4]} {'weak' if found[1] == 'WEAK' else 'strong'}")
        elif found:
            exports.append(f"{found[3]}@{found[4]}")
    needs = [
        f"{block.split()[0]} {version}"
        for block in readelf(listed_from or file, "--version-info").split("File: ")[1:]
        for version in re.findall(r"Name: (\S+) +Flags", block)
    ]
    answer = ask(
        "symbols", file=file, references=[*exports, *(name.replace("@", "_absent@") for name in exports)]
    )
    assert imports and exports
    assert answer["imports"] == imports
    assert answer["exports"] == [name.partition("@")[0] for name in exports]
    assert answer["defined"] == exports
    assert sorted(answer["needs"]) == sorted(needs)


@pytest.mark.parametrize("style", ["gnu", "sysv"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_symbols_and_versions_agree_with_readelf_with_or_without_sections(place, linker, style):
    need(f"ld.{linker}")
    built = native.library(
        VERSIONED, version_script=SCRIPT, linker=linker, flags=[f"-Wl,--hash-style={style}"]
    )
    check_symbols(whole := place(built))
    bare = bytearray(built)
    struct.pack_into("<HH", bare, 0x3C, 0, 0)
    check_symbols(place(bare, "bare.so"), listed_from=whole)


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6"])
def test_symbols_of_the_system_s_libraries_agree_with_readelf(name):
    check_symbols(subprocess.check_output(["c++", f"-print-file-name={name}"], text=True).strip())


@pytest.mark.parametrize("stem", ["libcublas", "libcudart", "libcudnn_graph"])
def test_symbols_of_nvidia_s_libraries_agree_with_readelf(stem):
    check_symbols(cuda_library(stem))


def test_a_reference_is_satisfied_by_the_loader_s_rules(place):
    file = place(native.library(VERSIONED, version_script=SCRIPT))
    satisfied = ["f", "f@V1", "f@V2", "gone@V2", "plain", "use", "use@V9"]
    others = ["f@V3", "gone", "old", "plain@V2", "puts"]
    assert ask("symbols", file=file, references=satisfied + others)["defined"] == satisfied


def test_facts_name_what_a_library_needs_and_may_open(place):
    source = """#include <dlfcn.h>
        const char* names[] = {"libplug.so.2", "cannot open libtext.so", "/usr/lib/libpath.so", "libx.so.%d"};
        int value(void) { return !dlopen(names[0], RTLD_NOW); }"""
    built = native.extension("app", source, soname="libapp.so", needs=["libbase.so.1"], runpath="$ORIGIN:/a")
    facts = ask("facts", file=place(built, "app.abi3.so"))
    assert (facts["soname"], facts["needed"][0]) == ("libapp.so", "libbase.so.1")
    assert (facts["run_path"], facts["mentions"]) == ("RUNPATH=$ORIGIN:/a", ["libplug.so.2"])
    assert facts["python_extension"] and not facts["program"] and not facts["executable_stack"]
    assert not ask("facts", file=place(built, "other.so"))["python_extension"]
    assert ask("facts", file=place(native.program(), "tool"))["program"]


def test_a_name_is_found_wherever_it_lies_in_a_large_section(place):
    """A longer name that straddles two reads must not be mistaken for its own tail."""
    for shift in (-24, -12, -9, -1, 0, 1):
        source = f"""void* dlopen(const char*, int);
            const struct {{ char gap[(1 << 18) + {shift}], name[32]; }}
                data = {{"", "libfirst_libsecond.so.1"}};
            void* open_it(void) {{ return dlopen(data.name, 2); }}"""
        assert ask("facts", file=place(native.library(source)))["mentions"] == ["libfirst_libsecond.so.1"], (
            shift
        )


def test_a_dlopen_note_gives_required_and_optional_libraries(place):
    text = json.dumps(
        [{"soname": ["liba.so.2", "liba.so.1"], "priority": "required"}, {"soname": ["libb.so"]}]
    )
    source = f"""__attribute__((section(".note.dlopen"), aligned(4), used)) static const struct {{
        unsigned name_size, text_size, type; char name[4], text[128];
    }} note = {{4, 128, 0x407c0c0a, "FDO", {json.dumps(text)}}};"""
    facts = ask("facts", file=place(native.library(source)))
    assert facts["must_open"] == [["liba.so.2", "liba.so.1"]]
    assert facts["mentions"] == ["liba.so.1", "liba.so.2", "libb.so"]


def test_kernels_are_listed_with_their_suffixes(place):
    names = ["sm_75", "sm_90a", "sm_100f", "compute_80"]
    facts = ask("facts", file=place(native.library(architectures=names)))
    assert (facts["kernels"], facts["ptx_isa"]) == (names, "7.0")


def check_kernels(file):
    expected = kernels(file)
    assert expected
    # cuobjdump names a family's cubin without its suffix.
    assert {name.removesuffix("f") for name in ask("facts", file=file)["kernels"]} == {
        name.removesuffix("f") for name in expected
    }


def test_kernels_of_nvcc_s_output_agree_with_cuobjdump(place, tmp_path):
    need("cuobjdump")
    source = place(b"__global__ void kernel(int* out) { *out = 1; }", "kernel.cu")
    targets = [
        "-gencode=arch=compute_75,code=[sm_75,sm_86,compute_75]",
        "-gencode=arch=compute_90a,code=sm_90a",
    ]
    options = ["-shared", "-Xcompiler=-fPIC", "-cudart=none", "-Xfatbin=-compress-all"]
    subprocess.run([need("nvcc"), *options, *targets, source, "-o", tmp_path / "libkernel.so"], check=True)
    check_kernels(tmp_path / "libkernel.so")


@pytest.mark.parametrize("stem", ["libcudnn_cnn", "libcudnn_ops", "libcurand"])
def test_kernels_of_nvidia_s_libraries_agree_with_cuobjdump(stem):
    check_kernels(cuda_library(stem))


def compact_library():
    flags = ["-s", "-Wl,-z,noseparate-code,-z,norelro"]
    return native.library(
        VERSIONED, version_script=SCRIPT, runpath="$ORIGIN", architectures=["sm_75"], flags=flags
    )


def test_a_file_cut_at_any_byte_gives_its_true_facts_or_none(place):
    file = place(compact_library())
    whole = ask("facts", file=file)
    for length in reversed(range(file.stat().st_size)):
        os.truncate(file, length)
        assert ask("facts", file=file) in (None, whole | {"kernels": [], "ptx_isa": ""}), length


def test_a_damaged_file_is_edited_or_refused(place):
    inputs = random.Random(0)
    refused = 0
    for _ in range(3000):
        content = bytearray(compact_library())
        for _ in range(inputs.choice([1, 4, 16])):
            content[inputs.randrange(len(content))] = inputs.choice([0, 1, 0x7F, 0xFF])
        file = place(content)
        ask("facts", file=file)
        try:
            ask("edit", file=file, run_path=inputs.choice(["RPATH=/a", "RPATH=$ORIGIN/longer"]))
        except Refusal as error:
            assert error.code == "bad-archive"
            assert file.read_bytes() == content
            refused += 1
    assert 0 < refused < 3000
