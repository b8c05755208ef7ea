"""Each folder here holds files as a release wrote them. Later releases must open them unedited."""

import json
import os
import shutil
from pathlib import Path

import pytest
from certify.certify_harness import build, recipe
from formats import interface
from formats.interface import fields_of
from kit.project import GPUENV
from kit.wheels import wheel


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def as_released(project, release, namespaces):
    """Runs gpuenv in the release's project, whose prefix and cache are where they were made."""
    (project.root / "srv").mkdir()
    project.execute("tar", "-xf", release / "project.tar.xz", "-C", project.root / "srv").succeeded()
    mounts = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--bind",
        project.root / "srv",
        "/srv",
        "--chdir",
        "/srv/project",
    ]
    env = {"GPUENV_CACHE_DIR": "/srv/cache"}
    return lambda *arguments: project.execute(*mounts, GPUENV, *arguments, env=env)


def test_its_flags_statuses_fields_and_keys_are_still_there(cuda_project, namespaces, release):
    today = interface.observe(cuda_project)
    if output := os.environ.get("GPUENV_SAVE_INTERFACE"):
        interface.save(today, Path(output))
    released = json.loads((release / "interface.json").read_text())
    lost = {subject: set(facts) - set(today[subject]) for subject, facts in released.items()}
    assert {subject: facts for subject, facts in lost.items() if facts} == {}


@pytest.mark.parametrize("environment", ["tool.yaml", ".gpuenv/tool"])
def test_its_prefix_certifies_and_runs_as_it_is(project, as_released, environment):
    shutil.rmtree(project.root / "srv/cache")
    certified = as_released("certify", ".gpuenv/tool", "--json").healthy()
    assert certified.json["level"] == "loaded"
    ran = as_released("run", environment, "--", "sh", "-c", "tool; echo $GREETING").succeeded()
    assert ran.stdout == "/srv/project/.gpuenv/tool/share\nhello\n"
    assert not project.server.log


def test_its_lock_passes_locked_and_stays_as_it_is_and_its_store_is_enough(project, as_released):
    lock = project.root / "srv/project/tool.lock"
    before = lock.read_bytes()
    for line in ("lock --locked", "build --locked", "build --rebuild", "lock", "export"):
        as_released(*line.split(), "tool.yaml", "--json").succeeded()
        assert lock.read_bytes() == before, line
    as_released("cache", "verify").succeeded()
    assert not project.server.log


def test_its_pack_unpacks_into_a_prefix_that_certifies_and_runs(project, release):
    project.execute("sh", release / "tool.pack", "env").succeeded()
    assert project.gpuenv("certify", "env", "--json").healthy().json["level"] == "loaded"
    assert project.gpuenv("run", "env", "--", "tool").succeeded().stdout == f"{project.folder}/env/share\n"


def test_its_lock_is_still_fresh_for_its_recipe(project, release):
    for name in ("app.yaml", "app.lock"):
        shutil.copy(release / name, project.folder)
    assert project.resolve(None, "--offline").pins == {"app": "1.0", "lib": "2.0", "python": "3.11.9"}
    project.gpuenv("export", "app.yaml", "--locked", "--offline").succeeded()
    assert project.lock_file.read_bytes() == (release / "app.lock").read_bytes()


def test_its_store_is_used_without_a_download(project, release):
    archive = wheel("app", "1.0", {"app.py": "value = 1\n"}, requires=["lib"])
    project.index.add(archive)
    manifest = json.loads((release / "entry/manifest").read_text().splitlines()[0])
    assert manifest["sha256"] == archive.sha256
    shutil.copytree(release / "entry", project.cache / "store" / release.name / archive.sha256)
    project.build("packages: [app]\nexclude: [lib]").succeeded()
    assert project.python("import app; print(app.value)") == "1"
    assert archive.filename not in project.downloads()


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


def test_a_lock_of_format_2_opens_with_its_edges(project):
    shutil.copytree(Path(__file__).with_name("lock-2"), project.folder, dirs_exist_ok=True)
    assert project.why("pysocks").json["chain"] == [
        "recipe asks for requests[socks]",
        "requests[socks] needs pysocks!=1.5.7,>=1.5.6",
    ]
    assert project.resolve().pins["nvidia-cudnn-cu12"] == "9.1.0.70"
    assert not project.server.log
