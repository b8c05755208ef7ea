"""What a built prefix holds, and how it behaves."""

import base64
import csv
import hashlib
import json
import os
import re
import shutil
import sys

import pytest
from kit import conda, native
from kit import frameworks as fw
from kit.files import Executable, Symlink
from kit.interpreter import SYSTEM_PYTHON
from kit.nvidia import calls, library
from kit.project import snapshot
from kit.wheels import wheel

MAIN = "import sys\ndef main():\n    print(sys.prefix, *sys.argv[1:])\n    return 3\n"


@pytest.fixture
def app(project):
    """A wheel with every kind of file, and a library with a run path from the machine that built it."""
    files = {
        "app/cli.py": MAIN,
        "app/a, b.txt": "a comma in the name",
        "app/lib/libouter.so.1": library("libouter.so.1", "libinner.so.1", runpath="/build/lib::$ORIGIN"),
        "app/lib/libinner.so.1": library("libinner.so.1"),
        "app/run.sh": Executable("#!/bin/sh\necho ran"),
        "app-1.0.data/scripts/script": f"#!python\n{MAIN}sys.exit(main())\n",
        "app-1.0.data/data/share/app/table.txt": "table",
        "app-1.0.data/headers/app.h": "header",
        "app-1.0.data/purelib/pure.py": "",
        "app-1.0.data/platlib/plat.py": "",
        "app/__init__.py": "from ._C import value",
        "app/_C.abi3.so": fw.extension("_C", calls("outer"), needs=["libouter.so.1"], runpath="$ORIGIN/lib"),
    }
    commands = {"scripts": {"console": "app.cli:main"}, "gui_scripts": {"gui": "app.cli:main [extra]"}}
    project.index.add(wheel("app", "1.0", files, tag=fw.TAG, **commands))
    return project


def test_every_part_of_a_wheel_goes_to_its_place(app):
    app.build("packages: app").healthy()
    assert app.python("import app, pure, plat; print(app.value())") == "1"
    assert (app.prefix / "share/app/table.txt").read_text() == "table"
    assert (app.prefix / "include/python3.11/app/app.h").read_text() == "header"
    assert app.execute(app.site_packages / "app/run.sh").stdout == "ran\n"
    assert not (app.site_packages / "app-1.0.data").exists()


@pytest.mark.parametrize("folder", ["plain", "with space", "it's $HOME", "long" * 40])
def test_scripts_and_activation_work_at_any_path(app, folder):
    files = {"bin/tool": Executable(f"#!{conda.PLACEHOLDER}/bin/python\n{MAIN}sys.exit(main())\n")}
    app.channel.add(conda.package("tool", "1.0", files, placeholders={"bin/tool": "text"}))
    prefix = app.root / folder
    app.build("packages: app\nsystem: tool", "--prefix", prefix).succeeded()
    for name in ("console", "gui", "script", "tool"):
        result = app.execute(prefix / "bin" / name, "x")
        assert (result.status, result.stdout) == (3, f"{prefix} x\n"), result.stderr
        assert len((prefix / "bin" / name).read_bytes().partition(b"\n")[0]) <= 127
    found = app.execute("sh", "-c", '. "$0/bin/activate"; command -v python', prefix)
    assert found.stdout == f"{prefix}/bin/python\n"


@pytest.mark.parametrize("mode", ["strict", "overridable"])
def test_record_is_true_of_the_files_after_edits(app, mode):
    app.build(f"packages: app\nrunpath: {mode}").succeeded()
    rows = list(csv.reader((app.site_packages / "app-1.0.dist-info/RECORD").read_text().splitlines()))
    for path, digest, size in rows:
        content = (app.site_packages / path).read_bytes()
        actual = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        assert digest == f"sha256={actual}" or (not digest and re.search(r"RECORD$|\.so", path)), path
        assert size in ("", str(len(content))), path
    assert {"../../../bin/console", "../../../bin/script", "app/a, b.txt"} <= {row[0] for row in rows}


def test_pip_lists_and_uninstalls_without_harm_to_the_store(app):
    app.build("packages: app").succeeded()
    # The small interpreter borrows the rest of its standard library, which pip needs.
    stdlib = app.execute(SYSTEM_PYTHON, "-c", "import os; print(os.path.dirname(os.__file__))").stdout.strip()
    shutil.copy(next(app.prefix.glob("lib/*/sitecustomize.py")), app.home)
    borrowed = f"{app.home}:{stdlib}:{stdlib}/lib-dynload"
    pip = [sys.executable, "-m", "pip", "--python", app.prefix / "bin/python", "--disable-pip-version-check"]
    env = {"PYTHONPATH": borrowed, "PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1"}
    listed = json.loads(app.execute(*pip, "list", "--format=json", env=env).succeeded().stdout)
    assert listed == [{"name": "app", "version": "1.0"}]
    app.execute(*pip, "uninstall", "--yes", "app", env=env).succeeded()
    for path in (app.site_packages / "app", app.prefix / "bin/console", app.prefix / "share/app/table.txt"):
        assert not path.exists()
    app.build(None, "--offline").succeeded()
    assert app.python("import app; print(app.value())") == "1"


@pytest.fixture
def relocatable(project):
    source = f'#include <stdio.h>\nint main(void) {{ puts("{conda.PLACEHOLDER}/share"); }}'
    files = {
        "bin/where": Executable(native.for_any_glibc(native.program(source))),
        "bin/alias": Symlink("where"),
        "etc/where.conf": f"a={conda.PLACEHOLDER}/a\nb={conda.PLACEHOLDER}/b\n",
        "bin/.where-post-link.sh": Executable(f"#!/bin/sh\ntouch {project.root}/ran\n"),
    }
    placeholders = {"bin/where": "binary", "etc/where.conf": "text"}
    project.channel.add(conda.package("where", "1.0", files, placeholders=placeholders))
    return project


def test_placeholders_become_each_prefixs_final_path_and_install_scripts_are_not_run(relocatable):
    for prefix in (relocatable.root / "first", relocatable.root / "second"):
        assert relocatable.build("system: where", "--prefix", prefix).pins == {"where": "1.0"}
        assert relocatable.execute(prefix / "bin/alias").stdout == f"{prefix}/share\n"
        assert (prefix / "etc/where.conf").read_text() == f"a={prefix}/a\nb={prefix}/b\n"
    assert not (relocatable.root / "ran").exists()


def test_a_path_longer_than_the_placeholder_is_refused(relocatable):
    fits = relocatable.root / ("x" * (254 - len(str(relocatable.root))))
    relocatable.build("system: where", "--prefix", f"{fits}x").failed(2, "256", "255", "--prefix")
    assert not list(relocatable.root.glob("x*"))
    relocatable.build(None, "--prefix", fits).succeeded()
    assert relocatable.execute(fits / "bin/where").stdout == f"{fits}/share\n"


def test_a_noarch_package_goes_to_this_pythons_folders(project):
    files = {"site-packages/pure.py": MAIN, "python-scripts/helper": Executable("#!/bin/sh\necho helped")}
    options = {"noarch": "python", "depends": ["python"], "entry_points": ["pure = pure:main"]}
    project.channel.add(conda.package("pure", "1.0", files, **options))
    project.build("python: 3.11\nsystem: pure").succeeded()
    assert project.execute(project.prefix / "bin/pure").stdout == f"{project.prefix}\n"
    assert project.execute(project.prefix / "bin/helper").stdout == "helped\n"


def test_the_users_site_packages_is_off(project):
    project.build("python: 3.11").succeeded()
    user_site = project.home / project.python("import site; print(site.getusersitepackages())")
    user_site.mkdir(parents=True)
    (user_site / "intruder.py").touch()
    assert project.python("import importlib.util as u; print(u.find_spec('intruder'))") == "None"


AWKWARD = 'it\'s "$HOME" `é` \\n @flags@ @set@'


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_activate_sets_the_environment_and_deactivate_restores_it(project, shell):
    project.build(f"python: 3.11\nenv: {{NEW: {json.dumps(AWKWARD)}, OLD: 1.10}}").succeeded()
    script = 'set -eu; env; echo =; . "$0"; . "$0"; printenv NEW OLD PATH; echo =; deactivate; env; :'
    output = project.execute(shell, "-c", script, project.prefix / "bin/activate", env={"OLD": "before"})
    before, during, after = output.succeeded().stdout.split("\n=\n")
    assert during.splitlines() == [AWKWARD, "1.10", f"{project.prefix}/bin:/usr/bin:/bin"]
    assert set(after.splitlines()) == set(before.splitlines())


def test_env_reaches_an_interpreter_that_is_started_directly_and_yields_to_the_caller(project):
    project.build(f"python: 3.11\nenv: {{NEW: {json.dumps(AWKWARD)}, OLD: recipe}}").succeeded()
    code = "import os; print(os.environ['NEW'], os.environ['OLD'])"
    assert project.python(code, {"OLD": "caller"}) == f"{AWKWARD} caller"


@pytest.mark.parametrize("name", ["cli.py", "libouter.so.1"])
def test_files_are_shared_with_the_store_which_is_read_only(app, name):
    app.build("packages: app").succeeded()
    (stored,), (placed,) = app.cache.rglob(name), app.prefix.rglob(name)
    assert not stored.stat().st_mode & 0o222
    assert stored.read_bytes() == placed.read_bytes()
    can_reflink = app.execute("cp", "--reflink=always", stored, app.root / "clone").status == 0
    assert stored.samefile(placed) != can_reflink


def test_building_in_one_mode_leaves_a_prefix_of_the_other_untouched(app):
    app.build("packages: app").succeeded()
    before = snapshot(app.prefix)
    app.build("packages: app\nname: second\nrunpath: overridable").succeeded()
    assert snapshot(app.prefix) == before
    assert (app.prefix.with_name("second") / "bin/python").exists()


@pytest.mark.parametrize(("mode", "tag"), [("strict", "RPATH"), ("overridable", "RUNPATH")])
def test_run_paths_have_the_modes_tag_stay_inside_and_their_edits_are_recorded(app, mode, tag):
    app.build(f"packages: app\nrunpath: {mode}").succeeded()
    for file in (app.prefix / "bin/python3.11", *app.site_packages.rglob("*.so*")):
        ((found, path),) = re.findall(r"\((R\w*PATH)\).*\[(.*)\]", app.execute("readelf", "-d", file).stdout)
        assert found == tag
        for entry in path.split(":"):
            assert entry.startswith("$ORIGIN")
            assert os.path.normpath(entry.replace("$ORIGIN", str(file.parent))).startswith(str(app.prefix))
    edit = app.edits["libouter.so.1"]
    assert edit["package"] == "app"
    assert "/build/lib" in edit["run-path"]["from"] and "/build/lib" not in edit["run-path"]["to"]


def test_a_rebuild_replaces_the_prefix_whole(app):
    app.build("packages: app").succeeded()
    app.build("python: 3.11").succeeded()
    assert not (app.site_packages / "app").exists()
    assert [path for path in app.prefix.parent.iterdir() if path.is_dir()] == [app.prefix]


def test_a_build_that_cannot_link_leaves_the_old_prefix_and_lock(app):
    app.build("packages: app").succeeded()
    app.index.add(fw.native_wheel("broken", "1.0", needs=["libabsent.so.1"]))
    app.write("packages: [app, broken]")
    before = snapshot(app.folder)
    app.build().failed(1, "libabsent.so.1")
    assert snapshot(app.folder) == before


@pytest.mark.parametrize("target", ["mine", "mine/thesis.txt", "link", "."])
def test_what_gpuenv_did_not_make_is_never_replaced(project, target):
    (project.folder / "mine").mkdir()
    (project.folder / "mine/thesis.txt").write_text("years of work")
    (project.folder / "link").symlink_to("mine")
    project.write("python: 3.11")
    before = snapshot(project.folder)
    project.build(None, "--prefix", target).failed(2, "did not make")
    assert (snapshot(project.folder), project.downloads()) == (before, [])


def test_an_empty_folder_may_become_the_prefix(project):
    project.prefix.mkdir(parents=True)
    project.build("python: 3.11", "--prefix", f"{project.prefix}/").succeeded()
    assert project.python("import sys; print(sys.prefix)") == str(project.prefix)


def test_a_build_is_skipped_until_something_changes(project):
    project.index.add(wheel("app", "1.0"), wheel("more", "1.0"))
    first = project.build("packages: [app]").json
    assert project.build("packages: [app] # the same").json == first | {"changed": False}
    assert project.build(None, "--rebuild").json["changed"]
    assert project.build("packages: [app]\nenv: {A: b}").json["changed"]
    assert project.build("packages: [app, more]").json["changed"]
    project.lock_file.unlink()
    assert project.build().json["changed"]
    assert project.build(None, "--certify", "loaded").json["level"] == "loaded"
    assert project.build(None, "--certify", "loaded", env={"CUDA_VISIBLE_DEVICES": "1"}).json["changed"]
