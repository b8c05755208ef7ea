"""The resolver scenarios of astral-sh/packse, through `gpuenv resolve`."""

import json
import re

import pytest
from kit import conda
from kit.sources import source_archive
from kit.wheels import wheel
from oracle import shared_data

tomllib = pytest.importorskip("tomllib")

NOT_APPLICABLE = {"no-wheels-no-build": "forbids building, for which a recipe has no key"}
# These expect a refusal. By PEP 440, a pre-release is taken when nothing else will do.
BOTH = {"a": "1.0.0", "b": "1.0.0"}
SUPERSEDED = {
    "package-only-prereleases-in-range": {"a": "1.0.0a1"},
    "transitive-package-only-prereleases-in-range": {"a": "0.1.0", "b": "1.0.0a1"},
    "transitive-prerelease-and-stable-dependency": BOTH | {"c": "2.0.0b1"},
    "transitive-prerelease-and-stable-dependency-many-versions": BOTH | {"c": "2.0.0b9"},
    "transitive-prerelease-and-stable-dependency-many-versions-holes": BOTH | {"c": "2.0.0b4"},
}


def scenario_files():
    try:
        return sorted(shared_data("resolver").glob("*/*.toml"))
    except pytest.skip.Exception as absent:
        return [pytest.param(None, marks=pytest.mark.skip(reason=absent.msg))]


def publish(index, name, version, release):
    common = {"requires": release.get("requires", []), "requires_python": release.get("requires_python")}
    tags = release.get("wheel_tags", ["py3-none-any"]) if release.get("wheel", True) else []
    files = [wheel(name, version, extras=release.get("extras"), tag=tag, **common) for tag in tags]
    if release.get("sdist", True):
        files.append(source_archive(name, version, **common))
    index.add(*files, yanked=release.get("yanked", False))


@pytest.mark.parametrize("file", scenario_files(), ids=lambda file: file and file.stem)
def test_the_answer_is_the_expected_one(project, file):
    if file.stem in NOT_APPLICABLE:
        pytest.skip(NOT_APPLICABLE[file.stem])
    scenario = tomllib.loads(file.read_text())
    options, expected = scenario.get("resolver_options", {}), scenario["expected"]
    if file.stem in SUPERSEDED:
        expected = {"satisfiable": True, "packages": SUPERSEDED[file.stem]}
    for name, package in scenario.get("packages", {}).items():
        for version, release in package["versions"].items():
            publish(project.index, name, version, release)
    python = options.get("python") or scenario.get("environment", {}).get("python", "3.12")
    project.channel.add(
        conda.package("python", python + ".0" * (2 - python.count(".")), build="h0_0_cpython")
    )
    wanted = scenario["root"]["requires"]
    if options.get("prereleases"):  # naming a pre-release opts in
        wanted = [f"{requirement},>=0a0" for requirement in wanted]

    build = {name: {"always": True} for name in options.get("no_binary", [])}
    if file.stem.endswith(("-no-compatible-wheels", "-other-wheel")):  # gpuenv builds those only when told to
        build["a"] = {}
    result = project.resolve(json.dumps({"python": python, "packages": wanted, "build": build}))

    if not expected["satisfiable"]:
        result.failed(1)
        return
    pins = result.pins
    del pins["python"]
    if "packages" in expected:
        assert pins == expected["packages"]
    else:
        assert {re.match(r"[\w-]+", requirement)[0] for requirement in wanted} <= set(pins)
