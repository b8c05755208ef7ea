"""The tables of names in recipes/ agree with the packages that they name."""

import io
import json
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

import pytest
import yaml
from harness import gpuenv
from kit.project import configured
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

RECIPES = Path(__file__).parents[2] / "recipes"
PYTHON = yaml.safe_load((RECIPES / "python.yaml").read_text())["python"]
PROJECTS = yaml.safe_load((RECIPES / "projects.yaml").read_text())["projects"]
MODULES = (
    PYTHON["modules"]
    | PROJECTS["imported"]
    | {name.replace("-", "_"): name for name in PROJECTS["namesakes"]}
)
# setuptools puts this on the path when Python starts.
del MODULES["distutils"]


def files_of(requirement):
    """Those of its newest wheel, read from the archive's end."""
    page = f"{configured('GPUENV_INDEX_URL').rstrip('/')}/{canonicalize_name(requirement.name)}/"
    request = urllib.request.Request(page, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    with urllib.request.urlopen(request) as answer:
        wheels = [
            each
            for each in json.load(answer)["files"]
            if each["filename"].endswith(("x86_64.whl", "any.whl"))
        ]
    versions = {each["url"]: parse_wheel_filename(each["filename"])[1] for each in wheels[-200:]}
    newest = max((url for url in versions if versions[url] in requirement.specifier), key=versions.get)
    request = urllib.request.Request(urllib.parse.urljoin(page, newest), headers={"Range": "bytes=-4000000"})
    with urllib.request.urlopen(request) as answer:
        return zipfile.ZipFile(io.BytesIO(answer.read())).namelist()


@pytest.mark.parametrize("module", MODULES)
def test_a_package_has_its_module(module):
    path = module.replace(".", "/")
    assert any(name.startswith((path + "/", path + ".")) for name in files_of(Requirement(MODULES[module])))


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in ("libraries", "programs") for name in PYTHON[kind]]
)
def test_a_conda_package_has_its_library_or_program(kind, name, tmp_path):
    result = gpuenv("build", {"system": PYTHON[kind][name]}, tmp_path, "--certify", "linked")
    assert result.status == 0, result.findings("error")
    assert list(
        Path(result.report["prefix"]).glob(f"bin/{name}" if kind == "programs" else f"lib/lib{name}*")
    )
