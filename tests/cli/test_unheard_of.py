"""Packages and releases that recipes/ knows nothing of, judged from their binaries alone."""

import json

import pytest
from kit import conda, native, nvidia
from kit import frameworks as fw
from kit.nvidia import binary, calls, cuda_files, library, opener
from kit.wheels import wheel


def dlopen_note(soname, priority):
    text = json.dumps(json.dumps([{"soname": [soname], "priority": priority}]))
    return f"""__attribute__((section(".note.dlopen"), aligned(4), used)) static const struct {{
        unsigned name_size, text_size, type; char name[4], text[128];
    }} note = {{4, 128, 0x407c0c0a, "FDO", {text}}};
    int value(void) {{ return 1; }}"""


def needs_version(soname, version):
    """The source and options of a binary that uses one symbol of that version, and a library that has it."""
    provider = binary(
        "int recent(void) { return 1; }", soname=soname, version_script=f"{version} {{ recent; }};"
    )
    return "int recent(void); int value(void) { return recent(); }", provider


def nvidia_pins(result):
    return {name for name in result.pins if name.startswith(("nvidia-", "cud", "libcu"))}


def value_of(project, *modules):
    """The last module's value, with nothing of NVIDIA's taken from the host."""
    code = f"import {', '.join(modules)}; print({modules[-1]}.value())"
    assert all(path.is_relative_to(project.prefix) for path in cuda_files(project.mapped(code)))
    return int(project.python(code))


EVIDENCE = {
    "DT_NEEDED": (calls("cufft"), ["libcufft.so.11"], {"nvidia-cufft-cu12"}),
    "DT_NEEDED, in turn": (
        calls("cusparse", "cudart"),
        ["libcusparse.so.12", "libcudart.so.12"],
        {"nvidia-cusparse-cu12", "nvidia-nvjitlink-cu12", "nvidia-cuda-runtime-cu12"},
    ),
    "DT_NEEDED, CUDA 13": (calls("cublas"), ["libcublas.so.13"], {"nvidia-cublas"}),
    "DT_NEEDED, CUDA 10": (calls("cudart"), ["libcudart.so.10.1"], {"cudatoolkit"}),
    "dlopen string": (opener("libcublas.so.12"), [], {"nvidia-cublas-cu12"}),
    "dlopen note": (dlopen_note("libcublas.so.12", "required"), [], {"nvidia-cublas-cu12"}),
    "none": (calls(), [], set()),
}


@pytest.mark.parametrize(("source", "needs", "brought"), EVIDENCE.values(), ids=EVIDENCE)
def test_an_undeclared_library_is_brought_and_found(stack, source, needs, brought):
    stack.index.add(fw.native_wheel("novel", "1.0", source, needs=needs))
    assert nvidia_pins(stack.build("packages: novel").healthy()) == brought
    assert value_of(stack, "novel") == 1


@pytest.mark.parametrize("needs", [[], ["libcufft.so.11"]], ids=["dlopen string", "DT_NEEDED"])
def test_a_dependency_gets_its_libraries_as_a_direct_package_does(stack, needs):
    source = calls("cufft") if needs else opener("libcufft.so.11")
    stack.index.add(
        fw.native_wheel("novel", "1.0", source, needs=needs), wheel("app", "1.0", requires=["novel"])
    )
    assert nvidia_pins(stack.lock("packages: app").healthy()) == {"nvidia-cufft-cu12"}


@pytest.mark.parametrize(("priority", "status"), [("required", 1), ("suggested", 0)])
def test_a_library_in_a_dlopen_note_must_exist_only_when_required(project, priority, status):
    project.index.add(fw.native_wheel("novel", "1.0", dlopen_note("libabsent.so.1", priority)))
    result = project.lock("packages: novel")
    assert (result.status, "libabsent.so.1" in result.stderr) == (status, status == 1)


def test_a_vendored_front_library_gets_the_cudnn_of_its_own_version(stack):
    stack.index.add(fw.ctranslate2("1.0", "9.5.1", "novel"))
    assert stack.build("packages: novel").healthy().pins["nvidia-cudnn-cu12"] == "9.5.1.17"
    assert value_of(stack, "novel") == nvidia.cudnn_number("9.5.1")


def test_cuda_that_is_vendored_under_a_hashed_name_serves_for_its_soname(project):
    name = "libcudart-80664282.so.10.2"
    files = {f"host/lib/{name}": library("libcudart.so.10.2")}
    project.index.add(
        fw.native_wheel("host", "1.0", calls("cudart"), needs=[name], rpath="$ORIGIN/lib", files=files),
        fw.native_wheel("user", "1.0", calls("cudart"), needs=["libcudart.so.10.2"], requires=["host"]),
    )
    assert set(project.build("packages: [user]").healthy().pins) == {"host", "user", "python"}
    assert value_of(project, "user") == 1


def test_a_release_whose_vendored_cudnn_disagrees_with_torch_is_passed_over_or_refused(stack):
    stack.index.add(
        fw.torch("2.3.1"), fw.ctranslate2("1.0", "8.9.7", "novel"), fw.ctranslate2("2.0", "9.1.0", "novel")
    )
    result = stack.lock("packages: [novel==2.0, torch==2.3.1]").failed(1, "libcudnn.so.8", "libcudnn.so.9")
    assert "novel==1.0" in result.hints
    assert stack.lock("packages: [novel, torch==2.3.1]").pins["novel"] == "1.0"


def test_a_future_tensorflow_is_served_from_its_build_information(stack):
    stack.index.add(fw.tensorflow("2.99.0", cuda="12.8", cudnn="9"))
    pins = stack.build("packages: tensorflow").healthy().pins
    assert pins["nvidia-cuda-runtime-cu12"] == "12.8.90"
    assert value_of(stack, "tensorflow") == nvidia.cudnn_number(pins["nvidia-cudnn-cu12"])
    assert stack.execute(stack.prefix / "libexec/cuda/bin/ptxas").stdout.startswith("12.")


@pytest.mark.parametrize(("line", "words"), [('cuda: "11.8"', "11.8"), ("target: {driver: 470}", "470")])
def test_a_future_tensorflow_is_refused_from_its_build_information(stack, line, words):
    stack.index.add(fw.tensorflow("2.99.0", cuda="12.8", cudnn="9"))
    stack.lock(f"packages: tensorflow==2.99.0\n{line}").failed(1, "tensorflow 2.99.0", words)


def test_a_future_onnxruntime_gets_the_cuda_that_its_plug_in_links(stack):
    stack.index.add(wheel("numpy", "2.1.0"), fw.onnxruntime("onnxruntime-gpu", "1.99.0", "13.0", "9"))
    assert "nvidia-cudnn-cu13" in stack.build("packages: onnxruntime-gpu").healthy().pins
    assert value_of(stack, "onnxruntime") == nvidia.cudnn_number("9.13.0")


def test_a_future_torch_without_kernels_for_the_gpu_is_passed_over(stack):
    stack.index.add(fw.torch("2.8.0"), fw.torch("2.99.0", "12.8", "9.10.2.21", ("sm_90", "sm_120")))
    assert stack.lock("packages: torch\ntarget: kaggle").healthy().pins["torch"] == "2.8.0"


@pytest.mark.parametrize("line", ["target: {driver: 535}", "target: {gpus: [V100]}", 'cuda: "12"'])
def test_a_release_that_links_a_cuda_too_new_for_the_recipe_is_passed_over(stack, line):
    for cuda in ("12", "13"):
        stack.index.add(fw.native_wheel("novel", cuda, calls("cudart"), needs=[f"libcudart.so.{cuda}"]))
    assert stack.lock(f"packages: novel\n{line}").healthy().pins["novel"] == "12"


def broken_release(kind, version):
    if kind == "glibc":
        source, libm = needs_version("libm.so.6", "GLIBC_2.38")
        files = {"novel/_C.abi3.so": native.extension("_C", source, needs=[libm])}
        return fw.native_wheel("novel", version, files=files)
    if kind == "glibcxx":
        source, runtime = needs_version("libstdc++.so.6", "GLIBCXX_3.4.99")
        return fw.native_wheel("novel", version, source, needs=[runtime])
    options = {
        "library": {"needs": ["libabsent.so.1"]},
        "symbol": {"source": "int _ZN5novel4goneEv(void); int value(void) { return _ZN5novel4goneEv(); }"},
        "kernel": {"architectures": ["sm_90"]},
        "false link": {"needs": ["libsolve.so.10"], "rpath": "$ORIGIN"}
        | {"files": {"novel/libsolve.so.10": library("libsolve.so.11")}},
    }
    return fw.native_wheel("novel", version, **options[kind])


BREAKS = {
    "library": ("missing-library", "libabsent.so.1"),
    "symbol": ("undefined-symbol", "novel::gone()"),
    "glibc": ("glibc-too-old", "GLIBC_2.38"),
    "glibcxx": ("symbol-version", "GLIBCXX_3.4.99"),
    "kernel": ("no-kernel", "sm_75"),
    "false link": ("false-link", "libsolve.so.11"),
}


@pytest.mark.parametrize("kind", BREAKS)
def test_a_release_that_cannot_link_is_refused_when_pinned_and_else_ruled_out(project, kind):
    code, cause = BREAKS[kind]
    runtime = needs_version("libstdc++.so.6", "GLIBCXX_3.4.30")[1]
    project.channel.add(conda.package("libstdcxx-ng", "12.2.0", {"lib/libstdc++.so.6": runtime}))
    project.index.add(fw.native_wheel("novel", "1.0"), broken_release(kind, "2.0"))
    refusal = project.lock("packages: novel==2.0\ntarget: {gpus: T4}").failed(
        1, "novel 2.0", cause, code=code
    )
    assert "novel==1.0" in refusal.hints
    result = project.lock("packages: novel\ntarget: {gpus: T4}").succeeded()
    assert result.pins["novel"] == "1.0"
    # Only a missing library is something that the user could add.
    remarks = result.findings("note") + result.findings("warning")
    told = [remark["severity"] for remark in remarks if cause in remark["message"]]
    assert set(told) == {"warning" if code == "missing-library" else "note"}


def test_a_pin_is_not_offered_as_a_way_out_unless_it_links(project):
    project.index.add(
        fw.native_wheel("novel", "1.0"), *(broken_release("library", each) for each in ("2.0", "3.0"))
    )
    assert "use `novel==2.0`" not in project.lock("packages: novel==3.0").failed(1).hints


def test_ruling_out_stops_after_a_stated_number_of_rounds(project):
    project.index.add(
        fw.native_wheel("novel", "1"), *(broken_release("library", str(n)) for n in range(2, 20))
    )
    project.lock("packages: novel").failed(1, "libabsent.so.1", "8 rounds")
    assert len([name for name in project.downloads() if name.startswith("novel")]) == 8
    assert not project.lock_file.exists()


def test_an_extension_that_disagrees_with_its_framework_follows_the_pinned_one(project):
    for number in "12":
        core = binary(f"int v{number}_call(void) {{ return 1; }}", soname="libcore.so")
        options = {"files": {"core/libcore.so": core}, "needs": [core], "rpath": "$ORIGIN"}
        project.index.add(fw.native_wheel("core", number, **options))
        project.index.add(
            fw.native_wheel("addon", number, calls(f"v{number}"), needs=[core], requires=["core"])
        )
    project.lock("packages: [core==1, addon==2]").failed(1, "v2_call", "core 1", "addon 2")
    assert project.build("packages: [core==1, addon]").healthy().pins["addon"] == "1"
    assert value_of(project, "core", "addon") == 1


HARMLESS = {
    "MPI plug-in": lambda: {"novel/plugins/libtransport.so": binary(needs=["libmpi.so.40"])},
    "TensorRT extension": lambda: {"novel/_trt.abi3.so": fw.extension("_trt", needs=["libnvinfer.so.10"])},
    "unknown plug-in": lambda: {"novel/libextra.so": binary(calls("absent"), needs=["libabsent.so.1"])},
    "FFmpeg variants": lambda: {f"novel/libav{n}.so": binary(needs=[f"libavcodec.so.{n}"]) for n in (59, 60)},
    "another Python's": lambda: {
        "novel/_C.cpython-38-x86_64-linux-gnu.so": fw.extension("_C", calls("gone"))
    },
    "the driver": lambda: {"novel/_C.abi3.so": fw.extension("_C", calls("cuInit"), needs=["libcuda.so.1"])},
    "broken test data": lambda: {"novel/tests/cut.so": binary()[:200]},
}


@pytest.mark.parametrize("files", HARMLESS.values(), ids=HARMLESS)
def test_what_is_off_the_path_that_a_package_takes_gives_no_error(project, files):
    project.index.add(fw.native_wheel("novel", "1.0", files=files()))
    assert set(project.lock("packages: novel").healthy().pins) == {"novel", "python"}


@pytest.mark.parametrize(
    ("beside", "runtime"), [("", "nvidia-cuda-runtime"), (", torch", "nvidia-cuda-runtime-cu12")]
)
def test_variants_for_several_cudas_bring_only_one(stack, beside, runtime):
    files = {
        f"novel/_cu{n[:2]}.abi3.so": fw.extension(f"_cu{n[:2]}", calls("cudart"), needs=[f"libcudart.so.{n}"])
        for n in ("11.0", "12", "13")
    }
    stack.index.add(fw.torch("2.5.1"), wheel("novel", "1.0", files | {"novel/__init__.py": ""}, tag=fw.TAG))
    pins = stack.lock(f"packages: [novel{beside}]").healthy().pins
    assert [name for name in pins if "runtime" in name] == [runtime]


def test_an_extension_may_count_on_torch_without_declaring_it(stack):
    needs = ["libtorch_cuda.so", "libcudart.so.12"]
    stack.index.add(fw.torch("2.5.1"), fw.native_wheel("novel", "1.0", calls("torch", "cudart"), needs=needs))
    stack.build("packages: [torch, novel]").healthy()
    assert value_of(stack, "torch", "novel") == nvidia.cudnn_number("9.1.0")


def with_own_copy(name, soname, exports, uses):
    copy = binary("".join(f"int {stem}_call(void) {{ return 1; }}" for stem in exports), soname=soname)
    return fw.native_wheel(
        name, "1.0", calls(uses), files={f"{name}/{soname}": copy}, needs=[copy], rpath="$ORIGIN"
    )


def test_two_copies_of_a_soname_are_an_error_when_an_import_order_leaves_a_symbol_unresolved(project):
    project.index.add(with_own_copy("elder", "libgomp.so.1", ["old"], "old"))
    project.index.add(with_own_copy("modest", "libgomp.so.1", ["old", "new"], "old"))
    project.index.add(with_own_copy("eager", "libgomp.so.1", ["old", "new"], "new"))
    project.lock("packages: [elder, modest]").healthy()
    result = project.lock("packages: [elder, eager]")
    result.failed(1, "libgomp.so.1", "elder 1.0", "eager 1.0", "new_call", code="duplicate-library")


def test_a_second_copy_of_a_cuda_library_is_a_warning_that_names_both_owners(stack):
    copy = binary("char padding[65536] = {1};" + calls(name="cublas_call"), soname="libcublas.so.12")
    options = {"files": {"novel/libcublas.so.12": copy}, "needs": [copy], "rpath": "$ORIGIN"}
    stack.index.add(fw.torch("2.5.1"), fw.native_wheel("novel", "1.0", calls("cublas"), **options))
    (warning,) = stack.lock("packages: [torch, novel]").succeeded().findings("warning")
    assert warning["code"] == "duplicate-library"
    assert "novel 1.0" in warning["message"] and "nvidia-cublas-cu12" in warning["message"]


def test_the_popular_false_link_to_cusolver_is_a_finding(stack):
    files = {"novel/libcusolver.so.10": library("libcusolver.so.11")}
    stack.index.add(
        fw.native_wheel("novel", "1.0", files=files, needs=["libcusolver.so.10"], rpath="$ORIGIN")
    )
    stack.lock("packages: novel").failed(1, "libcusolver.so.10", "libcusolver.so.11", code="false-link")


def test_a_wheel_that_would_hide_the_driver_is_refused(project):
    project.index.add(with_own_copy("novel", "libcuda.so.1", ["cuInit"], "cuInit"))
    project.lock("packages: novel").failed(1, "libcuda.so.1", "driver")


@pytest.mark.parametrize(("second", "status"), [("libone.so", 0), ("libtwo.so", 1)])
def test_two_owners_of_a_library_are_refused_only_when_the_contents_differ(project, second, status):
    for name, soname in {"left": "libone.so", "right": second}.items():
        project.index.add(wheel(name, "1.0", {"shared/lib.so": library(soname)}, tag=fw.TAG))
    project.index.add(wheel("app", "1.0", requires=["right"]))
    result = project.lock("packages: [left, app]")
    if status:
        result.failed(1, "shared/lib.so", "left 1.0", "app needs right", code="file-conflict")
    else:
        result.healthy()


def test_a_hosts_library_never_shadows_one_that_was_brought(stack):
    stack.index.add(
        fw.native_wheel("novel", "1.0", calls("cusparse"), needs=["libcusparse.so.12"], runpath="$ORIGIN")
    )
    stack.build("packages: novel").healthy()
    for stem in ("cusparse", "nvJitLink"):
        (stack.home / f"lib{stem}.so.12").write_bytes(binary(f"int {stem}_call(void) {{ return 0; }}"))
    assert stack.python("import novel; print(novel.value())", {"LD_LIBRARY_PATH": stack.home}) == "1"


@pytest.mark.parametrize("name", ["libnvrtc.so", "libcurand.so", "libcurand.so.10", "libnccl.so.2"])
def test_beside_a_framework_a_name_is_answered_from_the_frameworks_cuda(stack, name):
    source, needs = (calls("nccl"), [name]) if "nccl" in name else (opener(name), [])
    stack.index.add(fw.torch("2.5.1"), fw.native_wheel("novel", "1.0", source, needs=needs))
    assert all(pin.endswith("cu12") for pin in nvidia_pins(stack.build("packages: [torch, novel]").healthy()))
    assert value_of(stack, "novel") > 0


def test_a_future_torch_takes_the_build_for_the_recipes_cuda(stack):
    stack.index.add(fw.torch("2.99.0", "13.0", "9.13.0.50"))
    fw.publish_as_pytorch(stack.server, "cu128", fw.torch("2.99.0+cu128", "12.8", "9.10.2.21"))
    assert stack.lock('packages: torch==2.99.0\ncuda: "12.8"').healthy().pins["torch"] == "2.99.0+cu128"


def test_an_executable_stack_is_cleared_in_any_package(project):
    project.index.add(fw.native_wheel("novel", "1.0", executable_stack=True))
    project.build("packages: novel").healthy()
    assert project.edits["_C.abi3.so"]["executable-stack"] == "cleared"
    assert project.python("import novel; print(open('/proc/self/maps').read().count('rwx'))") == "0"


def test_a_dependency_works_without_an_accelerator_that_it_guards(project):
    files = {
        "quick/__init__.py": "try:\n    from . import _fast\nexcept ImportError:\n    pass\n",
        "quick/_fast.abi3.so": native.extension("_fast", needs=["libabsent.so.1"]),
    }
    project.index.add(wheel("quick", "1", files), wheel("app", "1", requires=["quick"]))
    notes = project.lock("packages: app").healthy().findings("note")
    assert [finding["code"] for finding in notes] == ["missing-library"]


def test_a_dependencys_broken_plug_in_is_no_error_because_its_main_extension_is_guarded(project):
    files = {
        "core/__init__.py": "try:\n    from ._C import value\nexcept ImportError:\n    raise\n",
        "core/_plug.abi3.so": fw.extension("_plug", calls("absent"), needs=["libabsent.so.0"]),
    }
    project.index.add(fw.native_wheel("core", "1", files=files), wheel("app", "1", requires=["core"]))
    project.build("packages: [app]").healthy()
