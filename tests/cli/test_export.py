import json
import shutil
import tomllib

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from kit import conda, nvidia
from kit import frameworks as fw
from kit.sources import source_archive, write_source
from kit.wheels import wheel

UV = shutil.which("uv")
RECIPE = "packages: [app, ./mine]\nsystem: [ffmpeg]"


@pytest.fixture
def exporting(project):
    project.index.add(
        wheel("app", "1.0", {"app.py": "import lib"}, requires=["lib"]), source_archive("lib", "2.0")
    )
    project.channel.add(conda.package("ffmpeg", "6.1"))
    write_source(project.folder / "mine", "mine")
    project.write(RECIPE)
    return project


@pytest.mark.parametrize(
    ("name", "installer"), [("pins.txt", "pip"), ("pins.txt", "uv"), ("pylock.toml", "uv")]
)
def test_pip_and_uv_install_it(exporting, name, installer):
    result = exporting.gpuenv("export", "app.yaml", "-o", name).succeeded()
    assert "ffmpeg 6.1" in result.stderr
    assert ("what has no hash: ./mine" in result.stderr) == (name == "pins.txt")
    command = (
        ["/usr/bin/python3", "-m", "pip", "install"]
        if installer == "pip"
        else [UV, "pip", "install", "--python", "/usr/bin/python3"]
    )
    hashes = (
        ["--require-hashes", "--no-deps", "--index-url", exporting.index.url] if name == "pins.txt" else []
    )
    exporting.execute(*command, *hashes, "--target", "site", "-r", name).succeeded()
    modules = "app" if hashes else "app, mine"
    exporting.execute("/usr/bin/python3", "-c", f"import {modules}", env={"PYTHONPATH": "site"}).succeeded()


def test_the_sbom_is_valid_cyclonedx(exporting):
    text = exporting.gpuenv("export", "app.yaml", "--format", "cyclonedx").succeeded().stdout
    assert JsonStrictValidator(SchemaVersion.V1_5).validate_str(text) is None
    graph = {entry["ref"]: entry["dependsOn"] for entry in json.loads(text)["dependencies"]}
    assert graph["pkg:pypi/app@1.0"] == ["pkg:pypi/lib@2.0"]


def test_it_replaces_its_own_file_and_no_other(exporting):
    for _ in range(2):
        exporting.gpuenv("export", "app.yaml", "-o", "pins.txt").succeeded()
    exporting.gpuenv("export", "app.yaml", "-o", "app.yaml").failed(2, "in the way")


@pytest.fixture(
    params=[
        ("windows-x86_64", "win_amd64", "win-64"),
        ("linux-aarch64", "manylinux2014_aarch64", "linux-aarch64"),
    ]
)
def elsewhere(project, request):
    """Its torch names no NVIDIA wheel, as on those platforms."""
    project.platform, tag, subdir = request.param
    record = {"name": "python", "version": "3.11.9", "build": "0_cpython", "sha256": "0" * 64, "size": 1}
    record["depends"] = ["__win" if subdir == "win-64" else "__glibc >=2.17"]
    project.server.put(
        f"/conda-forge/{subdir}/repodata.json",
        json.dumps({"packages.conda": {"python-3.11.9-0_cpython.conda": record}}),
    )
    project.tag = f"py3-none-{tag}"
    releases = [
        "torch 2.3.1",
        "torch 2.5.1",
        "ctranslate2 4.4.0",
        "ctranslate2 4.5.0",
        "nvidia-cublas-cu12 12.1.3.1",
    ]
    releases += [f"nvidia-cudnn-cu12 {version}" for version in nvidia.CUDNNS["12"]]
    project.index.add(*(wheel(*release.split(), tag=project.tag) for release in releases))
    project.index.add(fw.ctranslate2("4.5.0", "9.1.0"), wheel("colour", "1.0"), wheel("arm", "1.0"))
    return project


def test_another_platform_gets_its_own_wheels_markers_and_lock(elsewhere):
    text = """packages: [ctranslate2, "colour; os_name == 'nt'", "arm; platform_machine == 'aarch64'"]"""
    pins = elsewhere.lock(text, "--platform", elsewhere.platform).pins
    assert ("colour" in pins, "arm" in pins) == ("win" in elsewhere.platform, "win" not in elsewhere.platform)
    assert pins["nvidia-cudnn-cu12"].startswith("9.")
    assert (elsewhere.folder / f"app.{elsewhere.platform}.lock").exists()
    assert (elsewhere.downloads(), elsewhere.lock_file.exists()) == ([], False)
    exported = elsewhere.gpuenv(
        "export", "app.yaml", "--locked", "--platform", elsewhere.platform, "--format", "pylock"
    )
    files = [
        package["wheels"][0]["name"] for package in tomllib.loads(exported.succeeded().stdout)["packages"]
    ]
    assert f"ctranslate2-4.5.0-{elsewhere.tag}.whl" in files


def test_pins_agree_on_cudnn_where_torch_carries_its_own(elsewhere):
    result = elsewhere.resolve("packages: [ctranslate2, torch==2.3.1]", "--platform", elsewhere.platform)
    assert (result.pins["ctranslate2"], result.pins["nvidia-cudnn-cu12"][0]) == ("4.4.0", "8")
    assert [finding["code"] for finding in result.findings("warning")] == ["cpu-build"]
    elsewhere.resolve(
        "packages: [ctranslate2==4.5.0, torch==2.3.1]", "--platform", elsewhere.platform
    ).failed(1, "cuDNN 8")

    fw.publish_as_pytorch(elsewhere.server, "cu121", wheel("torch", "2.3.1+cu121", tag=elsewhere.tag))
    result = elsewhere.resolve(
        'packages: [ctranslate2, torch==2.3.1]\ncuda: "12.1"', "--platform", elsewhere.platform
    )
    assert (result.healthy().pins["torch"], result.pins["ctranslate2"]) == ("2.3.1+cu121", "4.4.0")
