"""Edit and run."""

import json
import shutil

import pytest
from develop_harness import PYPROJECT, says, start
from kit import native
from project.project_harness import module, run, write
from ship.ship_harness import SITE, Layout, write_base

EXTENSION = {"src/mine/fast.h": "one.bin", "one.bin": native.extension("fast")}


@pytest.mark.parametrize("files", [{}, EXTENSION], ids=["pure", "compiled"])
def test_an_edit_and_a_new_module_are_seen_with_no_build(shelf, files):
    start(shelf, files)
    run(shelf, "build").succeeded()
    write(
        shelf,
        {"src/mine/__init__.py": "answer = 22", "src/mine/more/__init__.py": "", "src/mine/new.py": "x = 3"},
    )
    code = "import mine.new, mine.more; print(mine.answer, mine.new.x, mine.__file__)"
    expected = f"22 3 {shelf.folder}/src/mine/__init__.py"
    assert says(shelf, code) == expected
    job = shelf.gpuenv("run", "--", "python", "-c", code).succeeded()
    assert (job.stdout.strip(), "Built" in job.stderr) == (expected, False)
    shutil.rmtree(shelf.folder / ".gpuenv/env")
    assert "Building" not in run(shelf, "build").succeeded().stderr
    assert "Building" in run(shelf, "build", "--rebuild").succeeded().stderr


def test_an_extension_lies_in_the_prefix_and_is_linked_again_when_its_source_changes(shelf):
    start(shelf, EXTENSION)
    run(shelf, "build").succeeded()
    assert "/.gpuenv/env/" in says(shelf, "import mine.fast; print(mine.fast.__file__)")
    assert not list((shelf.folder / "src").rglob("*.so"))
    absent = native.library(soname="libabsent.so.1")
    write(shelf, {"two.bin": native.extension("fast", needs=[absent]), "src/mine/fast.h": "two.bin"})
    write(shelf, {"src/mine/__init__.py": "from . import fast"})
    shelf.gpuenv("run", "--", "true").failed(1, "libabsent.so.1")


@pytest.mark.parametrize("stale", [{}, {"src/mine/made.py": "n = 0"}])
def test_what_the_build_writes_into_the_package_stays_in_the_prefix(shelf, stale):
    script = (
        "open('src/mine/made.py', 'w').write('n = 7'); os.mkdir('src/new'); open('src/new/__init__.py', 'w')"
    )
    source = "import os\nfrom .made import n\nwith_data = lambda x: x.softmax(os.path.dirname(__file__))"
    start(shelf, stale | {"generate.py": script, "tests/__init__.py": "", "src/mine/__init__.py": source})
    run(shelf, "build").succeeded()
    answer = says(shelf, "import mine, new; print(mine.n, mine.__file__, '.gpuenv' in new.__file__)")
    assert answer == f"7 {shelf.folder}/src/mine/__init__.py True"


def test_a_python_file_that_is_compiled_is_an_input_of_the_build(shelf):
    start(shelf, EXTENSION | {"src/mine/fast.py": ""})
    run(shelf, "build").succeeded()
    write(shelf, {"src/mine/fast.py": "changed = True"})
    assert "Building" in run(shelf, "build").succeeded().stderr


def test_code_finds_its_library_beside_itself(shelf):
    source = "import glob, os\nfound = len(glob.glob(os.path.dirname(__file__) + '/*.so'))"
    start(shelf, EXTENSION | {"src/mine/__init__.py": source})
    run(shelf, "build").succeeded()
    write(shelf, {"src/mine/__init__.py": source + " + 10"})
    assert says(shelf, "import mine; print(mine.found)") == "11"


def test_a_package_may_lie_under_another_name_in_a_folder_with_an_odd_one(shelf):
    below = "../für 'x' /"
    start(
        shelf,
        {"src/mine/__init__.py": None, "src/renamed/__init__.py": "n = 0", "src/alone.py": "n = 1"},
        below,
    )
    shelf.build(json.dumps({"packages": ["-e " + below]}, ensure_ascii=False)).succeeded()
    write(shelf, {below + "src/renamed/new.py": "n = 2", below + "src/alone.py": "n = 33"})
    job = shelf.gpuenv(
        "run", "app.yaml", "python", "-c", "import mine.new, alone; print(mine.new.n, alone.n)"
    )
    assert job.succeeded().stdout == "2 33\n"


def test_an_image_gets_a_copy_of_the_code_as_it_is_now(shelf):
    write_base(shelf.root / "base")
    start(shelf)
    with (shelf.folder / "pyproject.toml").open("a") as file:
        file.write('image.base = "../base"\n')
    run(shelf, "build").succeeded()
    write(shelf, {"src/mine/__init__.py": "answer = 2"})
    run(shelf, "build", "--image", "../out", "--prefix", "../both").succeeded()
    files = Layout(shelf.root / "out").files
    assert files[SITE + "mine/__init__.py"] == b"answer = 2"
    assert not [name for name, content in files.items() if str(shelf.folder).encode() in content]
    assert says(shelf, "import mine; print(mine.__file__)", "../both").endswith("src/mine/__init__.py")


def test_tools_are_told_where_a_package_came_from(shelf):
    start(shelf)
    run(shelf, "build").succeeded()
    code = "import importlib.metadata as m; print(m.distribution('mine').read_text('direct_url.json'))"
    assert json.loads(says(shelf, code)) == {"url": shelf.folder.as_uri(), "dir_info": {"editable": True}}


def test_editors_find_the_prefix_as_a_venv_and_another_venv_is_left_alone(shelf):
    start(shelf)
    run(shelf, "build").succeeded()
    assert "home = " in (shelf.folder / ".venv/pyvenv.cfg").read_text()
    assert (shelf.folder / ".venv/lib").resolve() == shelf.folder / ".gpuenv/env/lib"
    (shelf.folder / ".venv/lib").unlink()
    (shelf.folder / ".venv/pyvenv.cfg").write_text("home = /usr/bin")
    run(shelf, "build", "--rebuild").succeeded()
    assert not (shelf.folder / ".venv/lib").exists()


def test_only_what_decides_the_pins_makes_the_lock_stale(shelf):
    start(shelf)
    run(shelf, "lock").succeeded()
    file = shelf.folder / "pyproject.toml"
    file.write_text(
        file.read_text().replace("[project]", "[project]\ndescription = 'x'") + "[tool.ruff]\nfix = true"
    )
    run(shelf, "build", "--locked").succeeded()
    file.write_text(file.read_text().replace('"middle"', '"middle>0"'))
    run(shelf, "build", "--locked").failed(2, "stale")


def test_a_mistake_in_the_table_is_told_with_its_line(shelf):
    write(shelf, {"pyproject.toml": "[project]\nname = 'x'\n[tool.gpuenv]\npyton = '3.11'"})
    run(shelf, "build").failed(2, "pyproject.toml:4:1", "did you mean `python`")


def test_the_code_check_reads_a_module_of_an_editable_project_and_does_not_run_it(shelf):
    files = {"README.md": "python jobs/a.py", "jobs/a.py": "import task", "src/task.py": "import yaml; 1 / 0"}
    start(shelf, files | {"pyproject.toml": PYPROJECT.partition("[tool")[0]})
    shelf.index.add(module("pyyaml", top="yaml"))
    assert "pyyaml" in run(shelf, "build").pins
