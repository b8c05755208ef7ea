"""Plain Python is added to a prefix where it stands, with the same result as a new prefix."""

import os
import time

import pytest
from kit import native
from kit.conda import package
from kit.files import Symlink
from kit.project import GPUENV, finish, snapshot
from kit.sources import source_archive
from kit.wheels import wheel

SITE = "lib/python3.11/site-packages"
BOTH = "packages: [app==1, small]"
LOADED = "--certify", "loaded"
# It packs the binary that the setting `n` names.
BACKEND = """
import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(folder + "/ext-1-py3-none-linux_x86_64.whl", "w") as wheel:
        wheel.write(config_settings["n"] + ".bin", "ext.so")
        wheel.writestr("ext-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: ext\\nVersion: 1\\n")
        wheel.writestr("ext-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\n")
        wheel.writestr("ext-1.dist-info/RECORD", "")
    return "ext-1-py3-none-linux_x86_64.whl"
"""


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


@pytest.mark.parametrize("change", ["removed", "in the way"])
def test_a_prefix_that_lacks_a_file_or_has_one_in_the_way_is_not_added_to(built, change):
    late = built.prefix / SITE / "app/late.py"
    if change == "in the way":
        (built.prefix / "bin/small").write_text("mine")
        built.build(BOTH).failed(2, "bin/small")
        assert (built.prefix / "bin/small").read_text() == "mine"
        return
    late.unlink()
    assert not stays(built)
    assert built.python("import app.late") == "1"


def test_a_file_of_the_users_in_the_own_folder_is_kept(built):
    (built.prefix / ".gpuenv/notes.txt").write_text("mine")
    built.build(BOTH).succeeded()
    assert (built.prefix / ".gpuenv/notes.txt").read_text() == "mine"


def test_a_module_that_the_recipe_checks_is_checked_once_when_its_package_comes(built):
    check = "\ncheck: {imports: [small]}"
    built.build("packages: [app==1]" + check, "--certify", "linked").succeeded()
    assert stays(built, BOTH + check, *LOADED)
    added = contents(built.prefix)
    built.build(None, "--rebuild").succeeded()
    assert contents(built.prefix) == added


def test_an_edit_stays_where_it_is_and_a_later_rebuild_still_saves_it(built):
    late = built.prefix / SITE / "app/late.py"
    late.unlink()
    late.write_text("print('mine')")
    assert stays(built) and built.python("import app.late") == "mine"
    built.build(BOTH, "--rebuild").succeeded()
    assert [path.read_text() for path in built.prefix.parent.glob("*.saved/**/late.py")] == ["print('mine')"]


@pytest.mark.parametrize("from_lock", [False, True], ids=["a new line", "a pulled lock"])
def test_no_file_of_another_package_is_looked_at_and_the_lock_is_a_whole_builds(built, from_lock):
    """The library for `tied` is one that only reading its binary brings."""
    library = native.library(soname="libGL.so.1")
    built.channel.add(package("libgl", "1", {"lib/libGL.so.1": library}))
    files = {"tied/__init__.py": "", "tied/fast.so": native.extension("fast", needs=[library])}
    built.index.add(
        wheel("tied", "1", files), wheel("user", "1", {"user.py": ""}, requires=["tied", "small"])
    )
    built.build("packages: [app==1, tied]", *LOADED).succeeded()
    before = built.lock_file.read_text()
    whole = built.lock("packages: [app==1, tied, user]").pins, built.lock_file.read_text()
    if not from_lock:
        built.lock_file.write_text(before)

    log = built.root / "calls"
    tracer = "strace", "-f", "-y", "-o", log, "-e", "trace=%file", "-E", "ASAN_OPTIONS=detect_leaks=0"
    result = built.execute(*tracer, GPUENV, "build", "app.yaml", "--json", "--certify", "linked")
    assert (result.pins, built.lock_file.read_text()) == whole and "libgl" in result.pins
    assert "user.py" in log.read_text()
    assert [
        name for name in ("late.py", "fast.so", "libGL.so.1", "argparse.py") if name in log.read_text()
    ] == []

    added = contents(built.prefix)
    assert built.build(None, "--rebuild").json["findings"] == result.json["findings"]
    assert contents(built.prefix) == added


def test_a_package_that_shares_a_folder_or_comes_as_another_goes_makes_a_new_prefix(built):
    built.index.add(wheel("inner", "1", {"app/inner.py": ""}), wheel("other", "1", {"other.py": ""}))
    assert not stays(built, "packages: [app==1, inner]")
    assert stays(built, "packages: [app==1, inner, small]")
    assert not stays(built, "packages: [app==1, inner, other]")
    assert not (built.prefix / SITE / "small").exists()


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


def test_the_bytecode_of_jobs_stays(built):
    built.gpuenv("run", "app.yaml", "--", "python", "-c", "import app.late").succeeded()
    before = set(built.prefix.rglob("late.*.pyc"))
    assert stays(built)
    assert before and set(built.prefix.rglob("late.*.pyc")) == before


def test_a_source_package_that_is_built_again_is_replaced_and_checked_again(built):
    library = native.library("int foo(void) { return 0; }", soname="libfoo.so.1")
    built.channel.add(package("foo", "1", {"lib/libfoo.so.1": library}))
    source = "int foo(void); int value(void) {{ return foo() + {}; }}"
    files = {
        f"{n}.bin": native.extension("ext", source.format(n), needs=[library], runpath="/build/lib")
        for n in "12"
    }
    built.index.add(source_archive("ext", "1", files=files | {"backend.py": BACKEND}))
    for n, more in ("1", ""), ("2", "small"):
        (built.folder / "requirements.txt").write_text(f"app==1\next --config-settings n={n}\n{more}")
        result = built.build("requirements: [requirements.txt]\nsystem: [foo]", *LOADED).succeeded()
        assert built.python("import ext; print(ext.value())") == n
        assert not any(check["carried"] for check in result.json["certificate"]["checks"])


def test_a_file_below_another_packages_link_makes_a_new_prefix(built):
    built.channel.add(package("data", "1", {"share/data-1/a": "a", "share/data": Symlink("data-1")}))
    built.index.add(wheel("more", "1", {"more.py": "", "more-1.data/data/share/data/b": "b"}))
    built.build("packages: [app==1]\nsystem: [data]").succeeded()
    assert not stays(built, "packages: [app==1, more]\nsystem: [data]")


def test_a_build_that_ships_or_runs_commands_keeps_no_job_waiting(built):
    assert not stays(built, BOTH, "--prefix", built.prefix, "--pack", "app.pack", "--no-bytecode")
    built.build("packages: [app==1]\ncheck: {run: ['true']}").succeeded()
    assert not stays(built, BOTH + "\ncheck: {run: ['true']}")


@pytest.fixture
def checking(built, no_namespaces):
    """A build whose check of an added package fails once the file `go` exists."""
    go = str(built.folder / "go")
    code = f"import os, time\nwhile not os.path.exists({go!r}): time.sleep(0.01)\nraise ValueError"
    built.index.add(wheel("slow", "1", {"slow/__init__.py": code}))
    built.write("packages: [app==1, slow]")
    build = built.start(GPUENV, "build", "app.yaml", *LOADED, env=no_namespaces)
    while not (built.prefix / SITE / "slow").exists():
        assert build.poll() is None
        time.sleep(0.01)
    yield build
    (built.folder / "go").touch()


def test_what_is_saved_among_additions_that_fail_is_kept(built, checking):
    paths = [built.prefix / SITE / "slow/mine.txt", built.prefix / ".gpuenv/mine.txt"]
    for path in [*paths, built.folder / "go"]:
        path.write_text("mine")
    assert finish(checking).status == 1
    assert [path.read_text() for path in paths] == ["mine", "mine"]
    assert not (built.prefix / SITE / "slow/__init__.py").exists()


def test_an_unfinished_prefix_is_neither_run_nor_certified(built, checking):
    checking.kill()
    (built.folder / "go").touch()
    finish(checking)
    for command in ("run", built.prefix, "true"), ("certify", built.prefix):
        built.gpuenv(*command).failed(2, "has not finished")
