"""Real packages for ARM, Windows and Macs."""

import json
import subprocess

import pytest
from guides import Reader
from harness import gpuenv
from platforms.windows_harness import WINDOWS, Wine, unzipped

ARM = "--platform", "linux-aarch64"
WHISPER = {"python": "3.11", "packages": ["faster-whisper==1.1.0", "ctranslate2==4.5.0"]}
BY_BARE_NAME = """
import ctypes, ctranslate2
kernel = ctypes.WinDLL("kernel32")
assert kernel.LoadLibraryW("cudnn_ops64_9.dll") and ctypes.WinDLL("cublas64_12.dll")
print(ctranslate2.__version__, ctypes.WinDLL("cudnn64_9.dll").cudnnGetVersion())
"""


def codes(result, *severities):
    return [finding["code"] for finding in result.findings(*severities)]


def test_numpy_and_onnx_runtime_load_through_qemu_and_their_image_has_what_it_needs(folder):
    recipe = {"python": "3.12", "packages": ["numpy", "onnxruntime"]}
    result = gpuenv(
        "build", recipe, folder, *ARM, "--layer", "layer.tar", "--image", "image", "--no-bytecode"
    )
    assert (result.status, result.report["level"]) == (0, "loaded")
    assert codes(result, "error", "warning") == ["no-shell"]

    subprocess.run(
        ["umoci", "unpack", "--rootless", "--image", "image:latest", "bundle"], cwd=folder, check=True
    )
    inside = ["bwrap", "--bind", folder / "bundle/rootfs", "/", "--dev", "/dev", "--proc", "/proc"]
    inside += ["--ro-bind", "/usr/bin/qemu-aarch64-static", "/qemu", "/qemu", "/opt/gpuenv/bin/python"]
    code = "import numpy, platform, ssl; print(platform.machine(), numpy.ones((4, 4)).dot(numpy.ones(4))[0])"
    assert subprocess.check_output([*inside, "-c", code], text=True) == "aarch64 4.0\n"


def test_the_indexs_cuda_torch_links_for_arm(folder):
    recipe = {
        "python": "3.12",
        "packages": ["torch>=2.11", "torchvision"],
        "target": {"gpus": ["GH200", "GB200"]},
    }
    result = gpuenv("build", recipe, folder, *ARM, "--certify", "linked")
    assert (result.status, codes(result, "error", "warning")) == (0, [])
    assert result.report["cuda"].startswith("13.")
    assert all("x86" not in package["file"] for package in result.report["packages"])


def test_faster_whisper_finds_cudnn_under_wine(folder):
    assert gpuenv("build", WHISPER, folder, *WINDOWS, "--pack", "env.zip").status == 0
    python = unzipped(folder / "env.zip", folder / "any where") / "python.exe"
    (folder / "wine").mkdir()
    wine = Wine(folder / "wine")
    try:
        assert wine.run(python, "-W", "ignore", "-c", BY_BARE_NAME) == "4.5.0 90100"
    finally:
        wine.close()


def test_beside_torch_2_3_it_is_refused(folder):
    result = gpuenv("lock", WHISPER | {"packages": [*WHISPER["packages"], "torch==2.3.1"]}, folder, *WINDOWS)
    assert codes(result, "error") == ["library-conflict"]


def test_torch_2_4_0_lacks_its_openmp_runtime_on_windows(folder):
    (error,) = gpuenv("lock", {"python": "3.11", "packages": ["torch==2.4.0"]}, folder, *WINDOWS).findings(
        "error"
    )
    assert "libomp140.x86_64.dll" in error["message"] and "torch==2.4.1" in error["hint"]


@pytest.mark.parametrize(
    "packages",
    [
        ["torch", "torchvision", "transformers"],
        ["onnxruntime-gpu"],
        ["cupy-cuda12x"],
        ["scipy", "pandas", "matplotlib", "jupyterlab"],
        ["pywin32", "pyarrow", "datasets", "streamlit", "opencv-python", "scikit-learn", "pyqt6", "numba"],
    ],
    ids=lambda packages: packages[0],
)
def test_a_healthy_stack_links_for_windows(folder, packages):
    result = gpuenv("lock", {"python": "3.12", "packages": packages}, folder, *WINDOWS)
    assert (result.status, set(codes(result, "error", "warning")) - {"cpu-build"}) == (0, set())


def test_powershell_activates_a_pack_and_undoes_that(folder):
    value = "$(exit 3) it's \u2019 `n \u00e9"
    gpuenv("build", {"python": "3.11", "env": {"VALUE": value}}, folder, *WINDOWS, "--pack", "env.zip")
    unzipped(folder / "env.zip", folder / "my env")
    shell = gpuenv("build", {"system": ["powershell"]}, folder / "shell", "--certify", "linked").report[
        "prefix"
    ]
    show = "$env:VALUE, $env:GPUENV_PREFIX, $env:PATH | ConvertTo-Json -Compress"
    script = (
        f"& './my env/Scripts/Activate.ps1'; & './my env/Scripts/Activate.ps1'; {show}; deactivate; {show}"
    )
    env = {"PATH": "/bin", "HOME": str(folder), "LANG": "C.UTF-8", "DOTNET_ROOT": f"{shell}/lib/dotnet"}
    env |= {
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    output = subprocess.check_output(
        [f"{shell}/bin/pwsh", "-Command", script], cwd=folder, env=env, text=True
    )
    active, after = map(json.loads, output.splitlines())
    assert active[:2] == [value, str(folder / "my env")] and active[2].count("my env/Scripts") == 1
    assert not any(after[:2]) and "my env" not in after[2]


def test_tensorflow_text_2_2_needs_macos_10_15(folder):
    recipe = {"python": "3.7", "packages": ["tensorflow-text>=2,<2.2.1"], "target": {"macos": "10.14"}}
    assert gpuenv("lock", recipe, folder, "--platform", "macos-x86_64").pins["tensorflow-text"] < "2.2"
    recipe["target"]["macos"] = "10.15"
    result = gpuenv("lock", recipe, folder / "newer", "--platform", "macos-x86_64")
    assert result.pins["tensorflow-text"] == "2.2.0" and result.pins["tensorflow"].startswith("2.2.")


@pytest.mark.parametrize(
    ("platform", "torch", "vision"), [("arm64", "2.5.1", "0.20.1"), ("x86_64", "2.2.2", "0.17.2")]
)
def test_a_macs_torch_is_the_nearest_to_linuxs(folder, platform, torch, vision):
    recipe = {"python": "3.11", "packages": ["torch<2.6", "torchvision", "transformers"]}
    linux = gpuenv("lock", recipe, folder).pins
    mac = gpuenv("lock", recipe, folder, "--platform", f"macos-{platform}").pins
    assert (mac["torch"], mac["torchvision"], mac["jinja2"]) == (torch, vision, linux["jinja2"])
    assert not [name for name in mac if name.startswith(("nvidia", "triton"))]


@pytest.mark.parametrize("platform", ["arm64", "x86_64"])
def test_jupyter_and_faster_whisper_lock_for_the_default_mac(folder, platform):
    recipe = {"python": "3.12", "packages": ["ipykernel", "faster-whisper"]}
    result = gpuenv("lock", recipe, folder, "--platform", f"macos-{platform}")
    assert (result.status, codes(result, "error", "warning")) == (0, ["no-linux-lock"])


def test_the_guide_can_be_followed(folder):
    Reader(folder).follow("other-platforms.md")
