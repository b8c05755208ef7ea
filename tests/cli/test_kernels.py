"""Which GPUs an environment is said to run on, and what follows for the choice of releases."""

import json

import pytest
from kit import conda, nvidia
from kit import frameworks as fw
from kit.wheels import wheel

GENERAL = ["sm_70", "sm_80", "sm_90"]
PORTABLE = [*GENERAL, "compute_90"]


def novel(version, kernels):
    return fw.native_wheel("novel", version, architectures=kernels)


def warnings(result):
    return [finding["code"] for finding in result.findings("warning")]


@pytest.mark.parametrize(
    ("kernels", "gpu", "fit"),
    [
        (["sm_80"], "8.6", "native"),
        (["sm_86"], "8.0", None),
        (["sm_80"], "9.0", None),
        (["compute_80"], "12.0", "jit"),
        (["compute_80"], "7.5", None),
        (["compute_90a"], "10.0", None),
        (["sm_100a"], "10.3", None),
        (["sm_100f"], "10.3", "native"),
        (["compute_100f"], "10.3", "jit"),
        (["compute_100f"], "12.0", None),
        # PTX in one container does nothing for another.
        ([PORTABLE, GENERAL], "12.0", None),
        ([GENERAL, ["compute_90"]], "12.0", None),
        ([PORTABLE, PORTABLE], "12.0", "jit"),
        ([*[PORTABLE] * 30, GENERAL], "12.0", "partial"),
        # Containers for some GPUs alone are not loaded on the others.
        ([PORTABLE, ["sm_90a"], ["sm_70", "sm_75"]], "8.0", "native"),
        ([PORTABLE, ["sm_90a"], ["sm_70", "sm_75"]], "12.0", "jit"),
        ([["sm_80"], ["sm_90a"]], "9.0", "native"),
        ([["sm_90", "sm_100"], ["sm_90", "sm_100", "sm_100a"]], "10.3", "partial"),
        ([["sm_90", "sm_100"], ["sm_90", "sm_100", "sm_100a", "sm_103a"]], "10.3", "native"),
    ],
)
def test_kernels_are_judged_by_container_against_the_targets_gpus(project, kernels, gpu, fit):
    project.index.add(novel("1.0", kernels))
    result = project.lock(f"packages: novel\ntarget: {{gpus: [{gpu}]}}")
    arch = "sm_" + gpu.replace(".", "")
    if fit is None:
        result.failed(1, arch, "novel 1.0", code="no-kernel")
        return
    supports = result.succeeded().json["supports"]
    assert [way for way in ("native", "jit", "partial") if arch in supports[way]] == [fit]
    assert (arch in supports["gpus"]) == (fit != "partial")
    assert len(warnings(result)) == (fit != "native")


def test_nvidias_libraries_fall_back_on_their_most_portable_kernels(project):
    kernels = [["sm_60", *PORTABLE], *[["sm_80", "sm_90"]] * 8]
    files = {"nvidia/cublas/lib/libcublas.so.12": nvidia.library("libcublas.so.12", architectures=kernels)}
    project.index.add(
        wheel("nvidia-cublas-cu12", "12.1.3.1", files, tag=nvidia.TAG),
        fw.native_wheel(
            "novel", "1.0", nvidia.calls("cublas"), needs=["libcublas.so.12"], requires=["nvidia-cublas-cu12"]
        ),
    )
    assert (
        "sm_60"
        in project.lock("packages: novel\ntarget: {gpus: [P100]}").healthy().json["supports"]["native"]
    )


def test_a_fit_through_ptx_is_a_warning_with_its_cost_and_its_driver(project):
    project.index.add(novel("1.0", ["sm_80", "compute_80@8.7"]))
    result = project.lock("packages: novel\ntarget: {gpus: [H100]}").succeeded()
    assert warnings(result) == ["jit-only"]
    assert "can take minutes" in result.stderr
    assert result.json["supports"]["jit_driver"] == "570.26"
    assert "sm_121 through PTX, with driver 570.26 or newer" in project.gpuenv("lock", "app.yaml").stdout


def test_ptx_that_the_driver_cannot_compile_rules_a_release_out(project):
    project.index.add(novel("2.0", ["sm_80", "compute_80@8.7"]), novel("1.0", ["sm_80", "compute_80@8.4"]))
    recipe = "packages: {}\ntarget: {{gpus: [{}], driver: '550'}}"
    refused = project.lock(recipe.format("novel==2.0", "H100")).failed(1, "570.26", code="ptx-too-new")
    assert "novel==1.0" in refused.hints
    assert project.lock(recipe.format("novel", "H100")).pins["novel"] == "1.0"
    supports = project.lock(recipe.format("novel==2.0", "A100")).healthy().json["supports"]
    assert supports["gpus"] == ["sm_80", "sm_86", "sm_89"]


def test_known_ptx_is_judged_without_a_download(stack):
    stack.index.add(fw.ctranslate2("4.5.0", "9.1.0"), wheel("ctranslate2", "4.9.1"))
    result = stack.resolve("packages: ctranslate2\ntarget: {gpus: [H100], driver: '550'}")
    assert (result.pins["ctranslate2"], stack.downloads()) == ("4.5.0", [])


def test_an_unpinned_package_prefers_machine_code_and_a_pinned_or_locked_one_stays(project):
    project.index.add(novel("2.0", ["sm_80", "compute_80"]), novel("1.0", ["sm_90"]))
    target = "\ntarget: {gpus: [H100]}"
    assert project.lock("packages: novel" + target).healthy().pins["novel"] == "1.0"
    assert project.lock("packages: novel==2.0" + target).pins["novel"] == "2.0"
    assert project.lock("packages: novel" + target).pins["novel"] == "2.0"


def test_the_look_for_machine_code_is_short_and_ends_at_the_newest(project):
    project.index.add(*(novel(f"{number}.0", ["sm_80", "compute_80"]) for number in range(1, 9)))
    assert project.lock("packages: novel\ntarget: {gpus: [H100]}").pins["novel"] == "8.0"
    assert len([name for name in project.downloads() if name.startswith("novel")]) == 3


def test_a_store_that_kept_only_the_sum_of_the_containers_is_judged_without_a_download(project):
    project.index.add(novel("1.0", [PORTABLE, GENERAL]))
    project.lock("packages: novel").succeeded()
    for manifest in project.cache.glob("store/*/*/manifest"):
        head, members = manifest.read_text().split("\n", 1)
        facts = json.loads(head)
        for _, binary in facts["binaries"]:
            del binary["containers"]
        manifest.unlink()
        manifest.write_text(json.dumps(facts) + "\n" + members)
    before = project.downloads()
    supports = project.lock(None).succeeded().json["supports"]
    assert (supports["gpus"][-1], project.downloads()) == ("sm_90", before)


def test_a_cudnn_from_before_the_gpu_is_refused_without_a_download(stack):
    stack.index.add(*fw.whisper())
    result = stack.resolve("packages: ctranslate2==4.4.0\ntarget: {gpus: [RTX 5090]}")
    result.failed(1, "from version 9.7 on", code="no-kernel")


def test_a_release_without_gpu_support_is_not_offered_as_a_way_out(stack):
    stack.index.add(
        fw.tensorflow("2.3.0", cuda="10.1", cudnn="7"), fw.tensorflow("2.4.0"), wheel("tensorflow", "2.0.4")
    )
    hints = stack.resolve("packages: tensorflow==2.3.0\ntarget: {gpus: [RTX 3090]}").failed(1).hints
    assert ("2.4.0" in hints, "2.0.4" in hints) == (True, False)


def test_the_rtx_2050_is_an_ampere(project):
    project.index.add(novel("1.0", ["sm_86"]))
    project.lock("packages: novel\ntarget: {gpus: [RTX 2050]}").healthy()
    project.lock("packages: novel\ntarget: {gpus: [RTX 2060]}").failed(1, "sm_75")


@pytest.mark.parametrize(
    ("line", "instead"),
    [
        ("packages: onnxruntime", "onnxruntime-gpu"),
        ("packages: embedder", "onnxruntime-gpu"),
        ("packages: jax", "jax[cuda12]"),
        ("packages: tensorflow-cpu", "tensorflow"),
        ("system: pytorch", "torch"),
        ("packages: jax[cuda12]", None),
        ("packages: [embedder, torch==2.5.1]", None),
        ("packages: [embedder, onnxruntime-gpu]", None),
    ],
)
def test_a_cpu_build_under_a_gpu_target_is_a_warning_that_names_the_gpu_build(stack, line, instead):
    stack.index.add(*fw.jax(), fw.torch("2.5.1"), wheel("tensorflow-cpu", "2.19.0"), wheel("numpy", "2.1.0"))
    stack.index.add(
        fw.onnxruntime("onnxruntime", "1.20.0"), fw.onnxruntime("onnxruntime-gpu", "1.20.0", "12.4", 9)
    )
    stack.index.add(wheel("embedder", "1.0", requires=["onnxruntime"]))
    stack.channel.add(conda.package("pytorch", "2.5.1", build="cpu_mkl_h0_0"))
    assert "cpu-build" not in warnings(stack.resolve(line).succeeded())
    # The second lock is the first one, used again.
    for command in (stack.resolve, stack.lock, stack.lock):
        found = command(line + "\ntarget: colab").succeeded().findings("warning")
        said = [each["message"].rpartition(" ")[2] for each in found if each["code"] == "cpu-build"]
        assert said == ([instead] if instead else [])


def release_of(result, part):
    return result.pins[f"nvidia-cuda-{part}-cu12"].rpartition(".")[0]


def with_facts(folder, facts):
    """Variables under which gpuenv knows what an earlier release knew."""
    (folder := folder / "knowledge").mkdir()
    (folder / "facts.yaml").write_text(f"packages: [{facts}]")
    return {"GPUENV_RECIPES": folder}


def test_cupy_gets_headers_and_nvrtc_of_one_release(stack, tmp_path):
    stack.index.add(wheel("cupy-cuda12x", "13.6.0"), fw.tensorflow("2.16.1"))
    recipe = "packages: [cupy-cuda12x, tensorflow]"
    result = stack.resolve(recipe)
    assert release_of(result, "runtime") == release_of(result, "nvrtc") == "12.3"
    clash = "packages: [cupy-cuda12x, nvidia-cuda-runtime-cu12==12.3.101, nvidia-cuda-nvrtc-cu12==12.8.93]"
    stack.resolve(clash).failed(1, "of one release")

    result = stack.lock(recipe, env=with_facts(tmp_path, "{names: cupy-cuda12x, same-release: []}"))
    assert release_of(result, "runtime") != release_of(result, "nvrtc")
    result = stack.lock(recipe)
    assert release_of(result, "runtime") == release_of(result, "nvrtc")


@pytest.mark.parametrize(
    ("wanted", "name"), [("tensorflow==2.15.0", "tensorflow"), ("jax[cuda12]", "jax-cuda12-plugin")]
)
def test_a_framework_that_opens_nccl_gets_it_and_a_lock_without_it_still_builds(
    stack, tmp_path, wanted, name
):
    stack.index.add(fw.tensorflow("2.15.0"), *fw.jax())
    opens = "[cudart, cublas, cufft, curand, cusolver, cusparse, cupti, cudnn, ptxas]"
    earlier = stack.lock(
        f"packages: '{wanted}'", env=with_facts(tmp_path, f"{{names: {name}, opens: {opens}}}")
    )
    assert "nvidia-nccl-cu12" not in earlier.pins
    assert "libnccl.so.2" in stack.build(None, "--locked").succeeded().stderr
    assert "nvidia-nccl-cu12" in stack.lock().healthy().pins
