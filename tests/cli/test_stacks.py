"""Real failures of GPU stacks, on tiny libraries."""

import re

import pytest
from kit import conda, native, nvidia
from kit import frameworks as fw
from kit.nvidia import binary, calls, cuda_files
from kit.wheels import wheel

NUMPYS = [wheel("numpy", "1.26.4"), wheel("numpy", "2.1.0")]


def recipe(python, packages, *lines):
    quoted = ", ".join(f'"{package}"' for package in packages.split())
    return "\n".join([f'python: "{python}"', f"packages: [{quoted}]", *lines, ""])


def assert_works(project, *modules, cudnn, env=None):
    """Each module reaches that cuDNN, and nothing of NVIDIA's comes from outside the prefix."""
    number = nvidia.cudnn_number(cudnn)
    code = "\n".join(f"import {name}; assert {name}.value() == {number}, {name}.value()" for name in modules)
    mapped = cuda_files(project.mapped(code, env))
    assert mapped
    assert [path for path in mapped if not path.is_relative_to(project.prefix)] == []


def host_folder(project, files):
    """The environment of a host that has these libraries on LD_LIBRARY_PATH."""
    folder = project.root / "host"
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return {"LD_LIBRARY_PATH": folder}


def xla_tools(project) -> tuple[int, ...]:
    """The release of the ptxas beside libdevice, where XLA looks when the interpreter is started directly."""
    flags = project.python("import os; print(os.environ['XLA_FLAGS'])")
    root = project.prefix / re.search(r"--xla_gpu_cuda_data_dir=(\S+)", flags)[1]
    assert root.is_relative_to(project.prefix)
    assert (root / nvidia.LIBDEVICE).read_text() == "bitcode"
    return tuple(map(int, project.execute(root / "bin/ptxas").succeeded().stdout.split(".")[:2]))


def test_tensorflow_gets_the_cuda_it_was_built_for_and_a_ptxas_that_knows_the_gpu(stack):
    stack.index.add(fw.tensorflow("2.4.0"))
    pins = stack.build(recipe("3.8", "tensorflow==2.4.0", "target: {gpus: [RTX 3080]}")).healthy().pins
    assert (pins["cudatoolkit"], pins["cudnn"]) == ("11.0.3", "8.0.5.39")
    assert_works(stack, "tensorflow", cudnn="8.0.5")
    assert (11, 1) <= xla_tools(stack) < (12, 0)


def test_tensorflow_gpu_gets_cuda_11_2_and_cudnn_8_1(stack):
    stack.index.add(fw.tensorflow("2.5.0", "tensorflow-gpu"), wheel("Pillow", "8.2.0"))
    pins = stack.build(recipe("3.8", "tensorflow-gpu==2.5.0 Pillow==8.2.0")).healthy().pins
    assert (pins["cudatoolkit"], pins["cudnn"]) == ("11.2.2", "8.1.0.77")
    assert_works(stack, "tensorflow", cudnn="8.1.0")


@pytest.mark.parametrize(
    ("name", "version", "cuda", "soname", "offer"),
    [
        ("tensorflow", "2.4.0", "11.1", "libcusolver.so.10", "11.0"),
        ("tensorflow-gpu", "2.5.0", "11.0", "libcusolver.so.11", "11.2"),
    ],
    ids=["f1", "f2"],
)
def test_a_cuda_with_another_cusolver_is_refused_by_soname(stack, name, version, cuda, soname, offer):
    stack.index.add(fw.tensorflow(version, name))
    result = stack.build(recipe("3.8", f"{name}=={version}", f'cuda: "{cuda}"'))
    result.failed(1, f"{name} {version}", soname, "app.yaml:3")
    assert f'cuda: "{offer}"' in result.hints
    assert stack.downloads() == []


def test_a_vendored_cudnn_finds_its_parts_in_either_import_order(stack):
    stack.index.add(*fw.whisper(), fw.torch("2.5.1"))
    stack.build(recipe("3.11", "faster-whisper==1.1.0 ctranslate2==4.5.0 torch==2.5.1")).healthy()
    assert_works(stack, "faster_whisper", "torch", cudnn="9.1.0")
    assert_works(stack, "torch", "faster_whisper", cudnn="9.1.0")


def test_an_unpinned_ctranslate2_follows_the_cudnn_of_torch(stack):
    stack.index.add(*fw.whisper(), fw.torch("2.3.1"))
    assert stack.build(recipe("3.11", "faster-whisper torch==2.3.1")).pins["ctranslate2"] == "4.4.0"
    assert_works(stack, "faster_whisper", "torch", cudnn="8.9.2")


@pytest.mark.parametrize(
    ("pins", "ways_out"),
    [
        ("ctranslate2==4.5.0 torch==2.3.1", ["ctranslate2==4.4.0", "torch==2.5.1"]),
        ("ctranslate2==4.4.0 torch==2.5.1", ["ctranslate2==4.5.0", "torch==2.3.1"]),
    ],
)
def test_pins_on_two_cudnns_are_refused_with_both_ways_out(stack, pins, ways_out):
    stack.index.add(*fw.whisper(), fw.torch("2.3.1"), fw.torch("2.5.1"))
    result = stack.resolve(recipe("3.11", f"faster-whisper {pins}")).failed(
        1, "libcudnn.so.8", "libcudnn.so.9"
    )
    assert all(way in result.hints for way in ways_out), result.stderr


def test_libraries_that_nothing_declares_are_brought(stack):
    stack.index.add(*fw.whisper())
    pins = (
        stack.build(recipe("3.11", "faster-whisper==1.1.0 ctranslate2==4.5.0", "target: colab"))
        .healthy()
        .pins
    )
    assert pins["nvidia-cudnn-cu12"] == "9.1.0.70"
    assert "nvidia-cublas-cu12" in pins
    assert_works(stack, "faster_whisper", cudnn="9.1.0")


@pytest.fixture
def text_stack(stack):
    for minor in (9, 10, 11):
        text = fw.tensorflow_text(f"2.{minor}.0", f"tensorflow>=2.{minor}.0,<2.{minor + 1}")
        stack.index.add(fw.tensorflow(f"2.{minor}.0"), text)
    return stack


def test_tensorflow_text_follows_the_minor_version_of_tensorflow(text_stack):
    pins = text_stack.build(recipe("3.9", "tensorflow==2.10.0 tensorflow-text")).healthy().pins
    assert pins["tensorflow-text"] == "2.10.0"
    assert text_stack.python("import tensorflow_text; print(tensorflow_text.value())") == "1"


def test_another_minor_version_is_refused(text_stack):
    result = text_stack.resolve(recipe("3.9", "tensorflow==2.10.0 tensorflow-text==2.9.0"))
    assert "tensorflow-text==2.10.0" in result.failed(1, "tensorflow-text 2.9.0").hints


def test_a_forced_mismatch_names_the_demangled_symbol_and_both_packages(text_stack):
    forced = recipe("3.9", "tensorflow==2.10.0 tensorflow-text==2.9.0", "overrides: [tensorflow==2.10.0]")
    text_stack.build(forced).failed(
        1, "tensorflow::Kernel2_9(int)", "tensorflow-text 2.9.0", "tensorflow 2.10.0"
    )


def test_one_tensorflow_stands_in_for_both_names(stack):
    version = "2.2.0rc1"
    stack.index.add(fw.tensorflow(version), fw.tensorflow(version, "tensorflow-gpu"))
    stack.index.add(fw.tensorflow_text(version, f"tensorflow>={version},<2.3"))
    pins = stack.build(recipe("3.7", f"tensorflow-gpu=={version} tensorflow-text=={version}")).pins
    assert "tensorflow" not in pins
    code = "import tensorflow_text, tensorflow; print(tensorflow.name, tensorflow.value())"
    assert stack.python(code) == "tensorflow-gpu 1"


@pytest.mark.parametrize(
    ("name", "soname"),
    [("libnvJitLink.so.12", "libnvJitLink.so.12"), ("libcudnn_cnn.so.9.1.0", "libcudnn_cnn.so.9")],
)
@pytest.mark.parametrize(("mode", "host_wins"), [("strict", False), ("overridable", True)])
def test_a_library_on_ld_library_path_wins_only_when_overridable(stack, name, soname, mode, host_wins):
    stack.index.add(fw.torch("2.5.1"))
    stack.build(recipe("3.10", "torch==2.5.1", f"runpath: {mode}")).healthy()
    assert_works(stack, "torch", cudnn="9.1.0")
    wrong = binary("int nvJitLink_call(void) { return 0; } int part_call(void) { return 0; }", soname=soname)
    mapped = stack.mapped("import torch; torch.value()", host_folder(stack, {name: wrong}))
    (winner,) = (path for path in mapped if path.name.startswith(soname))
    assert winner.is_relative_to(stack.root / "host" if host_wins else stack.prefix)


def test_every_part_of_cudnn_comes_from_the_prefix(stack):
    stack.index.add(fw.torch("2.2.0"))
    stack.build(recipe("3.10", "torch==2.2.0")).healthy()
    files = nvidia.cudnn_files("8.9.7")
    host = {name + ending: content for name, content in files.items() for ending in ("", ".9", ".9.2")}
    assert_works(stack, "torch", cudnn="8.9.2", env=host_folder(stack, host))


def test_the_prefix_answers_to_the_full_names_that_a_vendored_front_library_asks_for(stack):
    stack.index.add(*fw.whisper(), fw.torch("2.7.0"))
    stack.build(recipe("3.11", "ctranslate2==4.5.0 torch==2.7.0")).succeeded()
    host = {name + ".1.0": content for name, content in nvidia.cudnn_files("9.1.0").items()}
    assert_works(stack, "ctranslate2", "torch", cudnn="9.5.1", env=host_folder(stack, host))


@pytest.mark.parametrize("mode", ["strict", "overridable"])
def test_installed_wheels_are_found_by_tensorflow(stack, mode):
    stack.index.add(fw.tensorflow("2.16.1"))
    stack.build(recipe("3.10", "tensorflow[and-cuda]==2.16.1", f"runpath: {mode}")).healthy()
    assert_works(stack, "tensorflow", cudnn="8.9.7")


@pytest.fixture
def onnx_stack(stack):
    stack.index.add(*NUMPYS, fw.onnxruntime("onnxruntime-gpu", "1.18.0", "11.8", "8"))
    return stack


def test_two_cudas_that_claim_one_cudnn_are_refused_with_pins_that_agree(onnx_stack):
    onnx_stack.index.add(fw.torch("2.0.1"), fw.torch("2.2.2"))
    result = onnx_stack.resolve(recipe("3.10", "onnxruntime-gpu==1.18.0 torch==2.2.2"))
    assert "torch==2.0.1" in result.failed(1, "libcudnn.so.8", "CUDA 11", "CUDA 12").hints


def test_a_lazy_plug_in_gets_its_libraries_and_a_numpy_of_its_time(onnx_stack):
    pins = onnx_stack.build(recipe("3.10", "onnxruntime-gpu==1.18.0 numpy")).healthy().pins
    assert pins["numpy"] == "1.26.4"
    assert_works(onnx_stack, "onnxruntime", cudnn=pins.get("nvidia-cudnn-cu11") or pins["cudnn"])


def test_the_prefix_answers_to_a_name_with_no_version(stack):
    stack.index.add(fw.torch("2.0.1", "11.8", "8.7.0.84"))
    stack.build(recipe("3.10", "torch")).succeeded()
    assert_works(stack, "torch", cudnn="8.7.0")


def test_a_dependency_that_the_index_lacks_is_named_with_its_cures(stack):
    stack.index.add(fw.tensorflow("2.15.0"))
    wanted = recipe("3.10", "tensorflow[and-cuda]==2.15.0")
    hints = stack.resolve(wanted).failed(1, "tensorrt-libs").hints
    assert "exclude" in hints and "indexes" in hints
    assert "tensorflow" in stack.resolve(wanted + "exclude: [tensorrt-libs]").pins


def test_two_frameworks_on_two_cudnns_are_refused_with_a_torch_that_fits(stack):
    stack.index.add(*fw.jax(), fw.torch("2.1.1"), fw.torch("2.3.1"), fw.torch("2.5.1"))
    result = stack.resolve(recipe("3.10", "torch==2.1.1 jax[cuda12]==0.4.33")).failed(1, "cudnn")
    assert "torch==2.5.1" in result.hints
    stack.build(recipe("3.10", "torch==2.5.1 jax[cuda12]==0.4.33")).healthy()
    assert_works(stack, "jax", "torch", cudnn="9.1.0")
    assert xla_tools(stack)[0] == 12


def test_a_family_takes_one_variant_from_a_page_of_all(stack):
    labels = ("cpu", "cu111", "cu113", "rocm4.2")
    torches = [
        fw.torch(f"1.10.0+{label}", "11.3" if label == "cu113" else "11.1", "8.0.5") for label in labels
    ]
    audios = [fw.torch_companion("torchaudio", f"0.10.0+{label}", "1.10.0") for label in labels]
    fw.publish_as_pytorch(stack.server, "", *torches, *audios)
    pins = stack.resolve(
        recipe("3.8", "torch==1.10.0+cu111 torchaudio==0.10.0", f"indexes: {stack.server.url}/whl")
    ).pins
    assert (pins["torch"], pins["torchaudio"]) == ("1.10.0+cu111", "0.10.0+cu111")


def test_two_owners_of_nccl_are_refused_with_the_chain_that_brought_each(stack):
    stack.index.add(fw.torch("2.8.0"))
    stack.lock(recipe("3.10", "torch==2.8.0 nvidia-nccl-cu11")).failed(1, "nccl-cu11", "nccl-cu12", "torch")


def test_the_gpu_wheel_stands_in_for_its_cpu_twin_and_the_lock_says_so(stack):
    stack.index.add(*NUMPYS, wheel("fastembed", "0.7.4", requires=["onnxruntime>=1.17"]))
    stack.index.add(
        fw.onnxruntime("onnxruntime", "1.24.2"), fw.onnxruntime("onnxruntime-gpu", "1.24.2", "12.8", "9")
    )
    assert (
        "onnxruntime" not in stack.build(recipe("3.12", "fastembed onnxruntime-gpu==1.24.2")).healthy().pins
    )
    assert stack.python("import onnxruntime; print(onnxruntime.name)") == "onnxruntime-gpu"
    assert re.search(r'stands-in-for:[\s\[-]+"onnxruntime"', stack.lock_file.read_text())
    assert "onnxruntime-gpu 1.24.2" in stack.why("onnxruntime").json["provided_by"][0]


def test_one_opencv_stands_in_for_its_twins(project):
    twins = ("opencv-python", "opencv-python-headless", "opencv-contrib-python")
    project.index.add(*(wheel(name, "4.10.0.84", {"cv2/__init__.py": f"name = {name!r}"}) for name in twins))
    project.index.add(wheel("augment", "1.0", requires=twins[:2]))
    pins = project.lock("packages: [augment, opencv-contrib-python]").healthy().pins
    assert [name for name in twins if name in pins] == ["opencv-contrib-python"]


@pytest.mark.parametrize(("version", "status"), [("1.4.0", 0), ("1.5.1", 1)])
def test_a_function_that_a_release_is_known_to_leave_unbound_is_no_error(stack, version, status):
    source = "int throw_nccl_error(void); int value(void) { return throw_nccl_error(); }"
    stack.index.add(fw.native_wheel("torch", version, source))
    stack.channel.add(conda.package("cudatoolkit", "10.2.89", nvidia.toolkit_files("nvrtc", "10.2")))
    result = stack.lock(recipe("3.8", f"torch=={version}"))
    assert (result.status, "undefined symbol" in result.stderr) == (status, bool(status)), result.stderr


@pytest.mark.parametrize(("asked", "chosen"), [("", "3.8"), ('python: "3.9"\n', "3.9")])
def test_a_python_that_a_release_is_known_to_fail_on_is_taken_only_when_asked_for(project, asked, chosen):
    project.add_pythons("3.8.20", "3.9.21")
    project.index.add(*(wheel("app", "1.0", tag=f"cp{v}-cp{v}-manylinux2014_x86_64") for v in (38, 39)))
    (project.root / "knowledge").mkdir()
    (project.root / "knowledge/app.yaml").write_text('packages: [{names: app, python-below: "3.9"}]')
    result = project.resolve(asked + "packages: [app]", env={"GPUENV_RECIPES": project.root / "knowledge"})
    assert result.pins["python"].startswith(chosen + ".")


def test_twins_at_two_versions_give_one_of_them_and_a_warning_that_names_both(project):
    project.index.add(wheel("opencv-python", "4.1.0.25"), wheel("opencv-contrib-python", "4.2.0.34"))
    result = project.lock("packages: [opencv-python==4.1.0.25, opencv-contrib-python>=4.2.0.34]")
    assert set(result.pins) == {"opencv-contrib-python", "python"}
    (warning,) = result.findings("warning")
    assert warning["code"] == "twins-differ"
    assert (
        "opencv-contrib-python 4.2.0.34 was installed in place of opencv-python==4.1.0.25"
        in warning["message"]
    )


def test_an_extension_for_the_other_cxx_abi_is_refused_from_its_symbols(project):
    old, new = "_ZN3c105ErrorC2ESs", "_ZN3c105ErrorC2ENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    c10 = binary(f"int {old}(void) {{ return 1; }}", soname="libc10.so")
    host = {"files": {"host/lib/libc10.so": c10}, "needs": [c10], "rpath": "$ORIGIN/lib"}
    source = f"int {new}(void); int value(void) {{ return {new}(); }}"
    project.index.add(fw.native_wheel("host", "2.5.1", **host))
    project.index.add(
        fw.native_wheel("flash-attn", "2.7.4+cxx11abifalse", source, needs=[c10], requires=["host"])
    )
    project.lock("packages: [flash-attn]").failed(
        1, "C++ ABI", "c10::Error::Error", "host 2.5.1", code="cxx-abi"
    )


@pytest.mark.parametrize(
    ("version", "gpu", "arch", "fits"),
    [("2.5.1", "RTX 5090", "sm_120", "2.8.0"), ("2.8.0", "P100", "sm_60", "2.5.1")],
)
def test_a_torch_without_kernels_for_the_gpu_is_refused_or_passed_over(stack, version, gpu, arch, fits):
    stack.index.add(fw.torch("2.5.1"), fw.torch("2.8.0"))
    target = f"target: {{gpus: [{gpu}]}}"
    assert f"torch=={fits}" in stack.lock(recipe("3.10", f"torch=={version}", target)).failed(1, arch).hints
    assert stack.lock(recipe("3.10", "torch", target)).healthy().pins["torch"] == fits


def test_an_old_driver_gets_a_build_for_cuda_12(stack):
    stack.index.add(fw.torch("2.8.0"), fw.torch("2.11.0"))
    assert stack.resolve("packages: [torch]").pins["torch"] == "2.11.0"
    result = stack.lock('packages: [torch]\ntarget: {driver: "535"}').healthy()
    assert (result.pins["torch"], result.json["cuda"]) == ("2.8.0", "12.8")
    assert result.json["supports"]["driver"].startswith("525")


@pytest.mark.parametrize(("torch", "refused"), [("2.7.0", True), ("2.5.1", False)])
def test_a_false_manylinux_tag_is_judged_from_the_variant_in_use(stack, torch, refused):
    libm = binary(
        "int recent(void) { return 1; }", soname="libm.so.6", version_script="GLIBC_2.34 { recent; };"
    )
    too_new = native.library("int recent(void); int f(void) { return recent(); }", needs=[libm])
    variants = {"cuda124": binary(), "cuda126": too_new, "cuda118": binary(needs=["libcudart.so.11.0"])}
    files = {f"bitsandbytes/libbitsandbytes_{name}.so": content for name, content in variants.items()}
    stack.index.add(fw.torch(torch), wheel("bitsandbytes", "0.45.5", files, requires=["torch"], tag=fw.TAG))
    result = stack.lock(recipe("3.10", f"torch=={torch} bitsandbytes==0.45.5", 'target: {glibc: "2.31"}'))
    if refused:
        result.failed(1, "GLIBC_2.34", "2.31", "libbitsandbytes_cuda126.so")
    else:
        assert not any(name.endswith("cu11") for name in result.healthy().pins)


def test_an_executable_stack_is_cleared_and_the_edit_recorded(stack):
    stack.index.add(*fw.whisper())
    stack.build(recipe("3.12", "ctranslate2==4.5.0", 'target: {glibc: "2.41"}')).healthy()
    (core,) = stack.site_packages.glob("ctranslate2.libs/libctranslate2*")
    assert re.search(r"GNU_STACK.* RW ", stack.execute("readelf", "-lW", core).stdout)
    assert stack.edits[core.name]["executable-stack"] == "cleared"


@pytest.mark.parametrize("name", ["opencv-python", "unheard-of"])
def test_a_system_library_comes_from_conda(project, name):
    project.channel.add(conda.package("libgl", "1.7.0", {"lib/libGL.so.1": nvidia.library("libGL.so.1")}))
    files = {
        "cv2/__init__.py": "from .cv2 import value",
        "cv2/cv2.abi3.so": fw.extension("cv2", calls("GL"), needs=["libGL.so.1"]),
    }
    project.index.add(wheel(name, "4.10.0.84", files, tag=fw.TAG))
    assert "libgl" in project.build(f"packages: [{name}]").healthy().pins
    assert project.prefix / "lib/libGL.so.1" in project.mapped("import cv2")


def test_xla_finds_ptxas_and_libdevice_and_the_users_flags_are_kept(text_stack):
    text_stack.build(recipe("3.9", "tensorflow==2.11.0")).healthy()
    assert xla_tools(text_stack)[0] == 11
    code = "import os; print(os.environ['XLA_FLAGS'])"
    flags = text_stack.python(code, {"XLA_FLAGS": "--xla_dump_to=dump"})
    assert "--xla_dump_to=dump" in flags and "--xla_gpu_cuda_data_dir=" in flags
    own = "--xla_gpu_cuda_data_dir=/elsewhere"
    assert text_stack.python(code, {"XLA_FLAGS": own}) == own


@pytest.mark.parametrize(("gpu", "warned"), [("RTX 4090", True), ("A100", False)])
def test_a_known_fault_is_a_warning_on_the_gpu_that_has_it(stack, gpu, warned):
    stack.index.add(fw.torch("2.0.1"))
    result = stack.lock(recipe("3.10", "torch==2.0.1", f"target: {{gpus: [{gpu}]}}")).succeeded()
    assert ["cuFFT" in finding["message"] for finding in result.findings("warning")] == [True] * warned


@pytest.fixture
def family(stack):
    stack.index.add(
        fw.torch("2.5.1"), fw.torch("2.8.0"), fw.torch_companion("torchvision", "0.20.1", "2.5.1")
    )
    torch = fw.torch("2.5.1+cu118", "11.8", "9.1.0.70")
    fw.publish_as_pytorch(
        stack.server, "cu118", torch, fw.torch_companion("torchvision", "0.20.1+cu118", "2.5.1")
    )
    return stack


@pytest.mark.parametrize("packages", ["torch==2.5.1 torchvision", "torchvision", "torch torchvision"])
def test_cuda_11_8_picks_that_build_for_the_whole_family(family, packages):
    pins = family.build(recipe("3.11", packages, 'cuda: "11.8"')).healthy().pins
    assert (pins["torch"], pins["torchvision"]) == ("2.5.1+cu118", "0.20.1+cu118")
    assert not any(name.endswith("cu12") for name in pins)
    assert_works(family, "torchvision", cudnn="9.1.0")
    assert family.server.url not in family.lock_file.read_text()
    assert family.build(None, "--locked", env={"GPUENV_CACHE_DIR": family.root / "cold"}).pins == pins


def test_a_mirror_without_the_family_is_named_and_one_without_the_release_is_not(family):
    wrong = {"GPUENV_PYTORCH_URL": family.server.url + "/whl/cu118"}
    absent = family.lock(recipe("3.11", "torch==2.5.1+cu118"), env=wrong)
    absent.failed(1, "/whl/cu118/cu118 has no page for torch", ", or check that", "the folder above cu118/")
    other = family.lock(recipe("3.11", "torch==2.5.0+cu118"))
    other.failed(1, "the index of +cu118 builds was asked too")
    assert "mirror" not in other.stdout + other.stderr


@pytest.mark.parametrize("cuda", ["auto", '"12"', '"12.4"'])
def test_the_default_build_is_used_wherever_it_fits(family, cuda):
    pins = family.resolve(recipe("3.11", "torch==2.5.1 torchvision", f"cuda: {cuda}")).pins
    assert (pins["torch"], pins["torchvision"]) == ("2.5.1", "0.20.1")
    assert not any(request.path.startswith("/whl") for request in family.server.log)


@pytest.mark.parametrize(
    ("name", "provider", "user"),
    [
        ("libcudnn.so.9", "nvidia-cudnn-cu12 9.1.0.70", "ctranslate2"),
        ("libcudnn_cnn.so.9", "nvidia-cudnn-cu12", "one of its parts"),
        ("libcublasLt.so.12", "nvidia-cublas-cu12", "nvidia-cublas-cu12"),
        ("libc.so.6", "glibc", "python"),
        ("NVIDIA_cuDNN_cu12", "nvidia-cudnn-cu12 9.1.0.70", "ctranslate2"),
        ("ctranslate2", "ctranslate2 4.5.0", "faster-whisper"),
    ],
)
def test_why_names_who_provides_and_who_needs(stack, name, provider, user):
    stack.index.add(*fw.whisper())
    stack.write(recipe("3.11", "faster-whisper"))
    answer = stack.why(name).succeeded().json
    assert provider in " ".join(answer["provided_by"])
    assert user in " ".join(answer["needed_by"])
    assert not stack.lock_file.exists()


def test_why_offers_the_nearest_name(project):
    project.index.add(wheel("requests", "2.0"))
    project.write("packages: [requests]")
    project.why("reqests").failed(1, "did you mean `requests`")


def test_tensorflows_own_check_fails_when_it_finds_nothing_to_test(stack):
    stack.index.add(fw.tensorflow("2.16.1"), wheel("numpy", "1.26.4"))
    result = stack.build("python: '3.11'\npackages: [tensorflow]", "--certify", "loaded")
    result.failed(1, "nothing was tested", code="check-failed")
