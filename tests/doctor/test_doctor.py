"""Environments broken as users break them, of tiny libraries."""

import json
import shutil

import pytest
import yaml
from kit import frameworks as fw
from kit import native, nvidia
from kit.interpreter import SYSTEM_PYTHON, system_version
from kit.nvidia import binary, calls
from kit.project import GPUENV, snapshot
from kit.wheels import wheel

UV = shutil.which("uv")


@pytest.fixture
def venv(stack):
    stack.execute(SYSTEM_PYTHON, "-m", "venv", "--without-pip", "venv").succeeded()
    stack.site = stack.folder / f"venv/lib/python{system_version()}/site-packages"
    stack.index.add(wheel("numpy", "1.26.4"), wheel("numpy", "2.1.0"), *fw.whisper())
    return stack


def install(project, *wanted, deps=True):
    """Takes requirements, and wheels."""
    project.index.add(*(each for each in wanted if not isinstance(each, str)))
    lines = [each if isinstance(each, str) else f"{each.name}=={each.version}" for each in wanted]
    options = ["--python", "venv", "--index-url", project.index.url, "--link-mode", "copy", "--no-cache"]
    project.execute(UV, "pip", "install", *options, *lines, *([] if deps else ["--no-deps"])).succeeded()


def doctor(project, *arguments, env=None):
    return project.gpuenv("doctor", "venv", "--json", *arguments, env=env)


def the_error(result, code, *words):
    """There is one, since there is one cause."""
    (error,) = result.failed(1, *words, code=code).findings("error")
    assert error["hint"]
    return error


def on_host(project, files, links=()):
    folder = project.root / "host"
    folder.mkdir()
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for name, target in dict(links).items():
        (folder / name).symlink_to(target)
    return {"LD_LIBRARY_PATH": folder}


def toolkit(cuda):
    return {name: nvidia.library(name) for name in (*nvidia.sonames(cuda).values(), "libcudnn.so.8")}


def test_a_healthy_stack_gives_nothing_and_nothing_is_written_run_or_fetched(venv):
    install(
        venv,
        fw.torch("2.5.1"),
        fw.torch_companion("torchvision", "0.20.1", "2.5.1"),
        wheel("loud", "1", {"loud.pth": "import os; os.mkdir('ran')"}),
    )
    before = snapshot(venv.root)
    venv.server.log.clear()
    doctor(venv).healthy()
    assert (snapshot(venv.root), venv.server.log, (venv.folder / "ran").exists()) == (before, [], False)


def test_every_way_of_naming_an_environment(venv):
    install(venv, wheel("app", "1.0", requires=["absent"]), deps=False)
    root = venv.folder / "venv"
    for arguments, env in (
        ([venv.site], {}),
        ([root / "bin/python"], {}),
        ([], {"VIRTUAL_ENV": root}),
        ([], {"PATH": root / "bin"}),
    ):
        the_error(
            venv.gpuenv("doctor", *arguments, "--json", env=env), "unmet-requirement", "app 1.0 needs absent"
        )
    venv.gpuenv("doctor", ".").failed(2, "not a Python environment")


def test_another_cuda_on_the_path_does_not_hide_a_missing_library(venv):
    install(venv, fw.tensorflow("2.4.0"))
    the_error(
        doctor(venv, env=on_host(venv, toolkit("11.2"))),
        "missing-library",
        "libcusolver.so.10",
        "has libcusolver.so.11",
    )


def test_what_this_machine_supplies_is_a_note_here_and_a_warning_for_a_target(venv):
    install(venv, fw.tensorflow("2.5.0"))
    env = on_host(venv, toolkit("11.2") | dict.fromkeys(("bin/ptxas", nvidia.LIBDEVICE), b""))
    env["CUDA_DIR"] = env["LD_LIBRARY_PATH"]
    assert "from-host" in [note["code"] for note in doctor(venv, env=env).healthy().findings("note")]
    (warning,) = doctor(venv, "--target", "{glibc: '2.36'}", env=env).succeeded().findings("warning")
    assert warning["code"] == "from-host"
    assert f"{venv.root}/host/libcudnn.so.8" in warning["message"]


def test_a_link_to_another_major_version_is_found(venv):
    install(venv, fw.tensorflow("2.5.0", "tensorflow-gpu"))
    env = on_host(venv, toolkit("11.0"), {"libcusolver.so.11": "libcusolver.so.10"})
    the_error(doctor(venv, env=env), "false-link", "libcusolver.so.11 is really libcusolver.so.10")


@pytest.mark.parametrize("case", ["f3", "k3"])
def test_installed_and_not_found_has_a_cure_that_works(venv, case):
    venv.index.add(fw.torch("2.5.1"), fw.tensorflow("2.16.1"))
    install(venv, *(["ctranslate2==4.5.0", "torch"] if case == "f3" else ["tensorflow[and-cuda]"]))
    cure = the_error(doctor(venv), "not-on-path", "nvidia/cudnn/lib")["hint"]
    env = {"LD_LIBRARY_PATH": venv.execute("sh", "-c", cure + "; printenv LD_LIBRARY_PATH").stdout.strip()}
    assert not doctor(venv, env=env).succeeded().findings("error")
    if case == "k3":
        venv.execute(
            "venv/bin/python", "-c", "import tensorflow; assert tensorflow.value()", env=env
        ).succeeded()


def test_two_cudnns_are_a_conflict_and_the_nearest_recipe_builds(venv):
    install(venv, "faster-whisper", "requests", "ctranslate2==4.5.0", fw.torch("2.3.1"))
    result = doctor(venv, "--write-recipe", "app.yaml")
    the_error(
        result,
        "library-conflict",
        "ctranslate2 4.5.0",
        "libcudnn.so.9",
        "nvidia-cudnn-cu12 8.9.2.26, for torch",
    )
    assert {"ctranslate2==4.4.0", "torch==2.3.1"} <= set(yaml.safe_load(venv.recipe.read_text())["packages"])
    venv.build().succeeded()
    doctor(venv, "--write-recipe", "app.yaml").failed(2, "exists already")


def test_a_cudnn_that_nothing_declares_is_missed(venv):
    install(venv, "ctranslate2==4.5.0")
    assert "nvidia-cublas-cu12" in the_error(doctor(venv), "missing-library", "libcublas.so.12")["hint"]


def test_the_symbol_and_the_requirement_are_one_finding(venv):
    install(venv, fw.tensorflow("2.10.0"), fw.tensorflow_text("2.9.0", "tensorflow<2.10"), deps=False)
    words = "tensorflow::Kernel2_9(int)", "tensorflow-text 2.9.0", "tensorflow 2.10.0"
    the_error(doctor(venv, env=on_host(venv, toolkit("11.2"))), "undefined-symbol", *words)


def test_a_conda_build_with_a_wheel_of_the_other_abi(venv):
    def library(abi, source, **options):
        return binary(
            f"#define _GLIBCXX_USE_CXX11_ABI {abi}\n#include <string>\n{source}", cxx=True, **options
        )

    core = library(1, "int op(const std::string&) { return 1; }", soname="libcore.so")
    ops = library(0, 'int op(const std::string&); int value() { return op(""); }', needs=["libcore.so"])
    files = {"tensorflow_text/__init__.py": "", "tensorflow_text/python/_ops.so": ops}
    install(
        venv,
        wheel("tensorflow", "2.2.0", {"tensorflow/libcore.so": core}, tag=fw.TAG),
        wheel("tensorflow-text", "2.2.0", files, tag=fw.TAG),
    )
    root = venv.folder / "venv"
    (venv.site / "tensorflow-2.2.0.dist-info/INSTALLER").write_text("conda")
    (venv.site / "tensorflow-2.2.0.dist-info/RECORD").unlink()
    paths = "tensorflow/libcore.so", "tensorflow-2.2.0.dist-info/METADATA"
    owned = [str((venv.site / path).relative_to(root)) for path in paths]
    (root / "conda-meta").mkdir()
    (root / "conda-meta/base.json").write_text(
        json.dumps({"name": "tensorflow-base", "version": "2.2.0", "files": owned})
    )
    the_error(
        doctor(venv), "cxx-abi", "tensorflow-text 2.2.0 uses the old std::string", "tensorflow 2.2.0 the new"
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (lambda: fw.tensorflow("2.2.0rc1", "tensorflow-gpu"), lambda: fw.tensorflow("2.2.0rc1")),
        (
            lambda: fw.onnxruntime("onnxruntime-gpu", "1.24.2", "12.4", "9"),
            lambda: fw.onnxruntime("onnxruntime", "1.24.2"),
        ),
    ],
    ids=["f8", "k10"],
)
def test_one_package_over_another(venv, first, second):
    install(venv, first())
    install(venv, second())
    (error,) = [finding for finding in doctor(venv).findings("error") if finding["code"] == "file-conflict"]
    assert error["hint"].endswith(f"pip install {first().name}")


def test_two_owners_of_a_library_and_what_uninstalling_one_leaves(venv):
    install(venv, fw.torch("2.8.0"))
    install(venv, "nvidia-nccl-cu11")
    the_error(doctor(venv), "file-conflict", "libnccl.so.2")
    venv.execute(UV, "pip", "uninstall", "--python", "venv", "nvidia-nccl-cu11").succeeded()
    the_error(doctor(venv), "missing-file", "nvidia-nccl-cu12", "libnccl.so.2")


def test_an_older_library_on_the_path_is_blamed(venv):
    install(venv, fw.torch("2.5.1"))
    old = binary("int other(void) { return 1; }", soname="libnvJitLink.so.12")
    error = the_error(
        doctor(venv, env=on_host(venv, {"libnvJitLink.so.12": old})), "undefined-symbol", "nvJitLink_call"
    )
    assert f"take {venv.root}/host out of LD_LIBRARY_PATH" in error["hint"]


def test_the_parts_of_another_cudnn_on_the_path_are_blamed(venv):
    install(venv, fw.torch("2.2.0"))
    the_error(
        doctor(venv, env=on_host(venv, nvidia.cudnn_files("8.9.7"))),
        "host-library",
        "libcudnn_cnn_infer.so.8",
    )


def test_a_library_opened_with_no_version_is_missed(venv, namespaces):
    install(venv, "nvidia-cudnn-cu11==8.7.0.84", "nvidia-cuda-nvrtc-cu11")
    without_cache = "bwrap", "--dev-bind", "/", "/", "--ro-bind", "/dev/null", "/etc/ld.so.cache"
    result = venv.execute(*without_cache, GPUENV, "doctor", "venv", "--json")
    assert "libnvrtc.so," in "".join(finding["message"] for finding in result.findings("warning"))


def test_a_second_framework_moves_cudnn_from_under_the_first(venv):
    venv.index.add(*fw.jax())
    install(venv, fw.torch("2.1.1"))
    install(venv, "jax[cuda12]==0.4.33")
    the_error(doctor(venv), "library-conflict", "torch 2.1.1 needs libcudnn.so.8")


def test_builds_for_two_cudas_are_a_conflict(venv):
    install(venv, fw.torch("2.5.1"), fw.torch_companion("torchaudio", "2.5.1+cpu", "2.5.1"))
    the_error(doctor(venv), "cuda-version", "cpu build", "cu124 build")


@pytest.mark.parametrize(
    ("torch", "target", "code"),
    [
        ("2.5.1", "{gpus: RTX 5090}", "no-kernel"),
        ("2.8.0", "{gpus: P100}", "no-kernel"),
        ("2.11.0", "{driver: 535}", "driver-too-old"),
    ],
)
def test_packages_are_judged_for_the_targets_hardware(venv, torch, target, code):
    install(venv, fw.torch(torch))
    the_error(doctor(venv, "--target", target), code, f"torch {torch}")


def test_packages_are_judged_for_the_targets_glibc(venv):
    source = "#include <dlfcn.h>\nint value(void) { return dlopen(0, 1) != 0; }"
    install(
        venv,
        wheel("new", "1", {"new.so": native.extension("new", source, executable_stack=True)}, tag=fw.TAG),
    )
    the_error(doctor(venv, "--target", "{glibc: '2.31'}"), "glibc-too-old", "GLIBC_2.34")
    the_error(doctor(venv, "--target", "{glibc: '2.41'}"), "executable-stack", "new 1")


def test_a_system_library_that_the_host_lacks_is_named(venv):
    install(venv, fw.native_wheel("viewer", "1", calls("absent"), needs=["libabsent.so.1"]))
    the_error(doctor(venv), "missing-library", "viewer 1 needs libabsent.so.1")
    doctor(venv, env=on_host(venv, {"libabsent.so.1": nvidia.library("libabsent.so.1")})).healthy()


def test_a_compiler_and_a_bound_that_the_metadata_lacks(venv):
    install(venv, wheel("triton", "2.1.0"), fw.onnxruntime("onnxruntime", "1.18.0"))
    result = doctor(venv, env={"PATH": "/nowhere"})
    assert the_error(result, "unmet-requirement", "numpy 2.1.0")["hint"] == "pip install 'numpy<2'"
    assert [finding["code"] for finding in result.findings("warning")] == ["no-compiler"]


def test_what_only_an_import_shows_needs_the_probe(venv):
    install(venv, wheel("app", "1.0", {"app.py": "from os import absent"}))
    doctor(venv).healthy()
    doctor(venv, "--probe").failed(1, "absent", code="import-failed")
    assert not list(venv.site.rglob("*.pyc"))


@pytest.fixture
def opener(venv):
    """`app` opens a library with ctypes, which needs libpart.so.1."""
    source = "import ctypes, os\npath = os.path.join(__path__[0], 'libapp.so')\nctypes.CDLL(path)"
    files = {"app/__init__.py": source, "app/libapp.so": binary(needs=["libpart.so.1"])}
    install(venv, wheel("app", "1.0", files | {"app/other.so": native.extension("other")}))
    return venv


def test_a_library_that_is_opened_with_ctypes_must_find_its_own(opener):
    the_error(doctor(opener), "missing-library", "app 1.0 needs libpart.so.1")
    install(opener, wheel("part", "1", {"part/lib/libpart.so.1": binary(soname="libpart.so.1")}))
    (warning,) = doctor(opener).succeeded().findings("warning")
    assert (warning["code"], warning["hint"]) == (
        "not-on-path",
        f"add {opener.site}/part/lib to LD_LIBRARY_PATH",
    )
    doctor(opener, "--probe", env={"LD_LIBRARY_PATH": opener.site / "part/lib"}).healthy()


@pytest.mark.parametrize("call", ["if flag: ctypes.CDLL('libapp.so')", "ctypes.CDLL(f'lib{\"app\"}.so')"])
def test_one_that_may_be_opened_is_a_warning(venv, call):
    files = {"app/__init__.py": f"import ctypes\n{call}", "app/libapp.so": binary(needs=["libpart.so.1"])}
    install(venv, wheel("app", "1.0", files | {"app/other.so": native.extension("other")}))
    (warning,) = doctor(venv).succeeded().findings("warning")
    assert warning["message"] == "app 1.0 may open libapp.so, which needs the absent libpart.so.1"


def test_checks_that_pass_certify_nothing(venv):
    install(venv, wheel("app", "1.0", {"app.py": ""}, requires=["absent"]), deps=False)
    output = venv.gpuenv("doctor", "venv", "--probe").failed(1, "needs absent").stdout
    assert "import app" in output and "Certified" not in output
