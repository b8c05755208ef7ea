import json
import shutil

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from kit import conda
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
