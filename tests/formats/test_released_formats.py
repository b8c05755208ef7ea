"""Each folder here holds files as a release wrote them. Later releases must open them unedited."""

import json
import shutil
from pathlib import Path

import pytest
from certify.certify_harness import build, recipe
from kit.wheels import wheel

RELEASES = sorted(Path(__file__).parent.glob("v*"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_its_lock_is_still_fresh_for_its_recipe(project, release):
    for name in ("app.yaml", "app.lock"):
        shutil.copy(release / name, project.folder)
    assert project.resolve(None, "--offline").pins == {"app": "1.0", "lib": "2.0", "python": "3.11.9"}


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_its_store_is_used_without_a_download(project, release):
    archive = wheel("app", "1.0", {"app.py": "value = 1\n"}, requires=["lib"])
    project.index.add(archive)
    manifest = json.loads((release / "entry/manifest").read_text().splitlines()[0])
    assert manifest["sha256"] == archive.sha256
    shutil.copytree(release / "entry", project.cache / "store" / release.name / archive.sha256)
    project.build("packages: [app]\nexclude: [lib]").succeeded()
    assert project.python("import app; print(app.value)") == "1"
    assert archive.filename not in project.downloads()


def fields_of(value, path=()):
    """The place and type of each value. Null stands for any type."""
    if isinstance(value, dict):
        return {field for key, each in value.items() for field in fields_of(each, (*path, key))}
    if isinstance(value, list):
        return {field for each in value for field in fields_of(each, path)}
    return set() if value is None else {(path, type(value))}


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_every_field_of_its_certificate_is_still_written(cuda_project, with_driver, release):
    build(cuda_project, recipe("app"), env=with_driver).succeeded()
    today = json.loads((cuda_project.prefix / ".gpuenv/certificate.json").read_text())
    assert fields_of(json.loads((release / "certificate.json").read_text())) <= fields_of(today)


def certify_with_probe_that_says(project, certificate):
    """A prefix keeps the probe of the release that built it."""
    project.build("python: '3.11'").succeeded()
    (project.folder / "said").write_text(json.dumps(certificate))
    (probe := project.prefix / "bin/gpuenv-probe").unlink()
    probe.write_text(f"#!/bin/sh\ncat {project.folder}/said")
    probe.chmod(0o755)
    return project.gpuenv("certify", project.prefix, "--json")


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_its_certificate_is_read(project, release):
    certificate = json.loads((release / "certificate.json").read_text())
    result = certify_with_probe_that_says(project, certificate).succeeded()
    assert (result.json["level"], result.json["certificate"]) == ("gpu", certificate)


def test_a_newer_certificate_is_refused(project):
    certify_with_probe_that_says(project, {"format": 2}).failed(2, "update gpuenv", code="newer-format")


def test_a_newer_prefix_is_refused(project):
    project.build("python: '3.11'").succeeded()
    (project.prefix / ".gpuenv/prefix.json").write_text('{"format": 2}')
    project.gpuenv("certify", project.prefix, "--json").failed(2, "update gpuenv", code="newer-format")
    project.build(None).failed(2, "update gpuenv", code="newer-format")
    assert (project.prefix / ".gpuenv/prefix.json").read_text() == '{"format": 2}'


@pytest.mark.parametrize("damage", ["", "[2]", '{"format": "2"}'])
def test_a_prefix_with_a_damaged_record_is_built_again(project, damage):
    project.build("python: '3.11'").succeeded()
    (project.prefix / ".gpuenv/prefix.json").write_text(damage)
    project.build(None).succeeded()
    project.gpuenv("certify", project.prefix).succeeded()
