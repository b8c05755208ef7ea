"""Plain Python is added to a prefix where it stands, with the same result as a new prefix."""

import os

import pytest
from kit.project import GPUENV, finish, snapshot
from kit.wheels import wheel

SITE = "lib/python3.11/site-packages"
BOTH = "packages: [app==1, small]"
LOADED = "--certify", "loaded"


@pytest.fixture
def built(app):
    app.index.add(
        wheel(
            "small", "1", {"small/__init__.py": "def main(): print('small')"}, scripts={"small": "small:main"}
        )
    )
    app.index.add(
        wheel("broken", "1", {"broken/__init__.py": "raise ValueError"}, scripts={"broken": "broken:main"})
    )
    app.build().succeeded()
    return app


def stays(project, text=BOTH, *arguments, **options) -> bool:
    """Whether the build leaves a folder of the first package where it is."""
    before = (project.prefix / SITE / "app").stat().st_ino
    project.build(text, *arguments, **options).succeeded()
    return (project.prefix / SITE / "app").stat().st_ino == before


def contents(prefix) -> dict:
    timed = {"__pycache__", "stamp", "files.tsv", "certificate.json"}
    paths = (path for path in prefix.rglob("*") if not timed & set(path.parts))
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def test_the_result_is_that_of_a_rebuild(built, either_way):
    assert stays(built, BOTH, *LOADED, env=either_way)
    assert built.execute(built.prefix / "bin/small").succeeded().stdout == "small\n"
    assert not built.build(BOTH, *LOADED, env=either_way).json["changed"]
    built.gpuenv("certify", built.prefix, "--json").healthy()
    added = contents(built.prefix)
    assert not stays(built, BOTH, "--rebuild")
    assert contents(built.prefix) == added


def test_a_package_that_fails_its_check_is_taken_out_again(built, either_way):
    before = snapshot(built.prefix)
    built.build("packages: [app==1, broken]", *LOADED, env=either_way).failed(1, "import broken")
    after = snapshot(built.prefix)
    assert {path for path in before | after if before.get(path) != after.get(path)} <= set(
        built.prefix.rglob("*.pyc")
    )
    assert not (built.prefix / SITE / "broken").exists()


@pytest.mark.parametrize("text", ["packages: [app==2, small]", BOTH + "\nenv: {A: b}"])
def test_any_other_change_makes_a_new_prefix(built, text):
    assert not stays(built, text)


@pytest.mark.parametrize("change", ["edited", "removed", "in the way"])
def test_a_prefix_that_someone_has_changed_is_not_added_to(built, change):
    late = built.prefix / SITE / "app/late.py"
    if change == "in the way":
        (built.prefix / "bin/small").write_text("mine")
        built.build(BOTH).failed(2, "bin/small")
        assert (built.prefix / "bin/small").read_text() == "mine"
        return
    late.unlink()
    if change == "edited":
        late.write_text("print('mine')")
    assert not stays(built)
    assert built.python("import app.late") == "1"


def test_a_running_job_sees_no_addition(built):
    code = "import importlib.util as u; print(flush=True); open(0).read(); print(u.find_spec('small'))"
    job = built.start(GPUENV, "run", "app.yaml", "--", "python", "-c", code)
    job.stdout.readline()
    built.build(BOTH).succeeded()
    assert finish(job).succeeded().stdout == "None\n"


@pytest.mark.parametrize("call", ["rename", "renameat2"])
def test_an_addition_that_is_killed_is_never_taken_for_a_finished_prefix(built, call):
    built.lock(BOTH).succeeded()
    lock = (built.folder / "app.lock").read_text()
    for count in range(1, 100):
        built.build("packages: [app==1]", "--certify", "linked").healthy()
        assert not (built.prefix / SITE / "small").exists()
        built.write(BOTH)
        (built.folder / "app.lock").write_text(lock)
        killer = ["strace", "-o", os.devnull, "-e", f"inject={call}:signal=KILL:when={count}"]
        if built.execute(*killer, GPUENV, "build", "app.yaml", "--certify", "linked").status == 0:
            break
        assert built.gpuenv("run", "app.yaml", "small").succeeded().stdout == "small\n"
        assert not list(built.prefix.parent.glob("*.saved"))
    assert count > 1
