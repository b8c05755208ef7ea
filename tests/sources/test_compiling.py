"""What the compilers of a source build are, and what they are given."""

import pytest
from kit import conda, nvidia
from kit.files import Executable
from kit.sources import source_archive
from kit.wheels import wheel

TOOLS = "/run/gpuenv/build/tools"


@pytest.fixture
def compilers(project, namespaces):
    """Its gcc prints its arguments."""
    project.channel.add(
        conda.package("gcc", "12.4", {"bin/gcc": Executable('#!/bin/sh\nprintf "%s\\n" "$@"\n')}),
        *(
            conda.package(name, "2.17")
            for name in ["gxx", "sysroot_linux-64", "binutils", "make", "ninja", "pkg-config"]
        ),
    )
    project.mirror.add("cuda", "12.4.1", *nvidia.toolkit_archives("12.4"))
    return project


def test_the_hosts_folders_are_replaced_by_the_builds_own(compilers):
    given = [
        "-I/usr/include",
        "-I",
        "/usr/local/include/sub",
        "-L/usr/lib64",
        "-I/data/a b",
        "/usr/include/x.c",
    ]
    script = "import subprocess; "
    script += (
        f"result = subprocess.check_output(['gcc', '-Wl,--sysroot=/', *{given}], text=True).splitlines()"
    )
    compilers.index.add(source_archive("app", "1.0", script=script, files={"app.c": ""}))
    compilers.build("packages: [app]").succeeded()
    expected = [f"-I{TOOLS}/include", "-I", f"{TOOLS}/include/sub", f"-L{TOOLS}/lib", *given[4:]]
    assert compilers.python("import app; print(app.built)") == str(expected)


def test_cuda_reaches_a_source_that_only_includes_its_headers(compilers):
    script = "import os; home = os.environ.get('CUDA_HOME'); result = home and os.listdir(home + '/include')"
    files = {"app.cpp": '#include <cuda.h>\n  # include "curand.h"\n'}
    compilers.index.add(source_archive("app", "1.0", script=script, files=files))
    compilers.build("packages: [app]").succeeded()
    assert compilers.python("import app; print(app.built)") == "None"
    compilers.build('packages: [app]\ncuda: {version: "12.4", source: redist}').succeeded()
    assert (
        compilers.python("import app; print('curand.h' in app.built, 'cufft.h' in app.built)") == "True False"
    )


@pytest.mark.parametrize(("day", "version"), [("2020-01-01", "2.17"), ("2024-01-01", "13.3")])
def test_an_old_source_gets_a_compiler_that_is_not_too_strict(compilers, day, version):
    compilers.channel.add(conda.package("gxx", "13.3"))
    compilers.index.add(source_archive("app", "1.0", files={"app.cpp": ""}), uploaded=f"{day}T10:00:00Z")
    compilers.lock("packages: [app]").succeeded()
    assert f"gxx-{version}-" in compilers.lock_file.read_text()


def test_a_repair_does_not_compile_the_package_again(compilers):
    compilers.index.add(
        source_archive("app", "1.0", module="import six", files={"app.c": ""}),
        wheel("six", "1.0", {"six.py": ""}),
    )
    result = compilers.build("packages: [app]", "--certify", "loaded")
    assert "six" in result.pins
    assert result.stderr.count("Building app") == 1
