"""What pip, uv and conda have left on the machine is checked and adopted in place of a download."""

import random
import shutil
import sys
import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pytest
from kit import frameworks as fw
from kit.files import Executable
from kit.project import snapshot
from kit.wheels import wheel

DATA = random.Random(0).randbytes(3_000_000)
FILES = {"app/data": DATA, "app/tool": Executable("#!/bin/sh\n"), "app/a,b.txt": ""}
TOOLS = Path(sys.executable).parent


@pytest.fixture
def app(project):
    made = fw.native_wheel("app", "1.0", files=FILES, runpath="/build/lib")
    project.index.add(made)
    project.write("packages: [app]")
    return made


@pytest.fixture
def locked(project, app):
    project.lock().succeeded()
    shutil.rmtree(project.cache)
    project.server.log.clear()
    return project


def install_with_pip(project, target: Path, *options):
    command = ["/usr/bin/python3", "-m", "pip", "install", "--target", target, "-i", project.index.url, "app"]
    project.execute(*command, "--disable-pip-version-check", *options).succeeded()
    project.server.log.clear()


def wheel_bytes(project) -> int:
    return sum(request.sent for request in project.server.requests(".whl"))


def works(project):
    tool = project.site_packages / "app/tool"
    return project.python("import app; print(app.value())") == "1" and tool.stat().st_mode & 0o100


@pytest.mark.parametrize("where", ["GPUENV_REUSE", "VIRTUAL_ENV", "PATH"])
def test_an_installed_wheel_is_copied_and_its_files_are_left_alone(locked, where):
    venv = locked.root / "venv"
    install_with_pip(locked, venv / "lib/python3.11/site-packages")
    (venv / "bin").mkdir()
    (venv / "bin/python3").symlink_to("/usr/bin/python3")
    before = snapshot(venv)
    value = {"GPUENV_REUSE": f"/absent:{venv}", "VIRTUAL_ENV": venv, "PATH": f"{venv}/bin:/usr/bin:/bin"}[
        where
    ]
    assert "reused 1 (3.0 MB)" in locked.build(None, "--locked", env={where: value}).succeeded().stderr
    assert wheel_bytes(locked) == 0
    assert works(locked)
    assert snapshot(venv) == before
    assert all(path.lstat().st_nlink == 1 for path in before)
    locked.gpuenv("cache", "verify").succeeded()


def test_uvs_cache_gives_the_same_prefix_as_a_download(locked):
    command = [TOOLS / "uv", "pip", "install", "--target", "unused", "--python", "/usr/bin/python3", "app"]
    locked.execute(*command, "--index-url", locked.index.url).succeeded()
    locked.server.log.clear()
    locked.build().succeeded()
    assert wheel_bytes(locked) == 0
    read = lambda: {path: path.read_bytes() for path in snapshot(locked.site_packages)}  # noqa: E731
    adopted = read()
    env = {"GPUENV_CACHE_DIR": locked.root / "other", "UV_CACHE_DIR": "/absent"}
    locked.build(None, "--rebuild", env=env).succeeded()
    assert wheel_bytes(locked) > len(DATA)
    assert read() == adopted


@pytest.mark.parametrize("change", ["a byte", "a byte and RECORD", "a mode", "a file gone"])
def test_any_change_means_a_download(locked, change):
    install_with_pip(locked, site := locked.root / "site")
    if change == "a mode":
        (site / "app/tool").chmod(0o644)
    elif change == "a file gone":
        (site / "app/a,b.txt").unlink()
    else:
        (site / "app/data").write_bytes(b"x" + DATA[1:])
    if change == "a byte and RECORD":
        other = wheel("app", "1.0", {"app/data": b"x" + DATA[1:]})
        row = (
            zipfile.ZipFile(BytesIO(other.content)).read("app-1.0.dist-info/RECORD").decode().splitlines()[0]
        )
        record = site / "app-1.0.dist-info/RECORD"
        rows = [row if each.startswith("app/data,") else each for each in record.read_text().splitlines()]
        record.write_text("\n".join(rows))
    locked.build(env={"GPUENV_REUSE": site}).succeeded()
    assert wheel_bytes(locked) > len(DATA)
    assert (locked.site_packages / "app/data").read_bytes() == DATA


def test_a_patched_wheel_with_its_old_record_is_not_taken_for_the_original(project, app):
    install_with_pip(project, site := project.root / "site")
    original, patched = zipfile.ZipFile(BytesIO(app.content)), BytesIO()
    with zipfile.ZipFile(patched, "w") as archive:
        for entry in original.infolist():
            archive.writestr(entry, DATA[::-1] if entry.filename == "app/data" else original.read(entry))
    project.index.add(replace(app, content=patched.getvalue()))
    project.build(env={"GPUENV_REUSE": site}).succeeded()
    assert (project.site_packages / "app/data").read_bytes() == DATA[::-1]


@pytest.mark.parametrize("has_sizes", [True, False])
def test_without_a_lock_the_wheels_directory_tells_its_files(project, app, has_sizes):
    project.index.sizes = has_sizes
    project.index.add(app)
    install_with_pip(project, site := project.root / "site")
    project.build(env={"GPUENV_REUSE": site}).succeeded()
    assert wheel_bytes(project) < len(DATA) / 10
    assert works(project)
    adopted = project.lock_file.read_text()
    project.lock_file.unlink()
    project.lock(env={"GPUENV_CACHE_DIR": project.root / "other"}).succeeded()
    assert project.lock_file.read_text() == adopted


def test_a_lock_without_the_digest_takes_no_tree_and_stays_as_it_is(locked):
    lines = locked.lock_file.read_text().splitlines(keepends=True)
    older = "".join(line for line in lines if not line.startswith("    files:"))
    locked.lock_file.write_text(older)
    install_with_pip(locked, site := locked.root / "site")
    locked.build(env={"GPUENV_REUSE": site}).succeeded()
    assert wheel_bytes(locked) > len(DATA)
    assert locked.lock_file.read_text() == older


@pytest.mark.parametrize("is_damaged", [False, True])
def test_whole_archives_come_from_pips_and_condas_caches(locked, app, is_damaged):
    (path,) = (path for path in locked.server.files if path.endswith(".conda"))
    copies = {".cache/pip/http-v2/a/b/c/d/e/abcde.body": app.content}
    copies[".conda/pkgs/" + Path(path).name] = locked.server.files[path]
    for name, content in copies.items():
        (locked.home / name).parent.mkdir(parents=True)
        (locked.home / name).write_bytes(content[::-1] if is_damaged else content)
    locked.build().succeeded()
    assert len(locked.downloads()) == 2 * is_damaged
    assert works(locked)


def test_identical_files_of_two_archives_are_stored_once_and_outlive_either(project):
    project.index.add(wheel("a", "1", {"a/data": DATA}), wheel("b", "1", {"b/data": DATA}))
    project.index.add(wheel("c", "1", {"c/data": Executable(DATA)}))
    project.build("packages: [a, b, c]").succeeded()
    a, b, c = (next(project.cache.glob(f"store/v1/*/files/{name}/data")) for name in "abc")
    assert a.stat().st_ino != c.stat().st_ino != b.stat().st_ino == a.stat().st_ino
    shutil.rmtree(a.parents[2])
    project.gpuenv("cache", "verify").succeeded()
    project.gpuenv("cache", "prune", "--all").succeeded()
    assert not list(project.cache.glob("store/v1/*"))
