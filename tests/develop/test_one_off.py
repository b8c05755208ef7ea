"""Scripts that say what they need, and --with."""

import pytest
from kit.wheels import wheel
from project.project_harness import module, run, write

SCRIPT = """#!/usr/bin/env python
# /// script
# requires-python = ">=3.10"
# dependencies = [
#   "left",
# ]
#
# [tool.gpuenv]
# env = {GREETING = "hi"}
# ///
import os, sys, left
print(os.environ["GREETING"], sys.argv[1:])
"""


@pytest.mark.parametrize("text", [SCRIPT, "\ufeff" + SCRIPT.replace("\n", "\r\n")])
def test_a_script_gets_its_own_environment_and_all_its_arguments(shelf, text):
    write(shelf, {"job.py": text, "recipe.yaml": "packages: [absent]"})
    first, second = (shelf.gpuenv("run", "job.py", "--json", "-v").succeeded() for _ in range(2))
    assert first.stdout == second.stdout == "hi ['--json', '-v']\n"
    assert ("Built" in first.stderr, second.stderr) == (True, "")
    assert sorted(path.name for path in shelf.folder.iterdir()) == ["job.py", "recipe.yaml"]
    shelf.gpuenv("cache", "prune", "--all").succeeded()
    assert not list(shelf.cache.glob("runs/v1/*"))


def test_a_script_without_metadata_runs_in_the_project(shelf):
    write(shelf, {"job.py": "import right; print('ran')", "recipe.yaml": "packages: [right]"})
    assert shelf.gpuenv("run", "job.py").succeeded().stdout == "ran\n"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("# ///\n", "", "job.py:2: this block has no end"),
        ('"left"', '"a b"', "job.py:5"),
        ("dependencies", "dependences", "did you mean"),
    ],
)
def test_a_broken_block_is_told_with_its_line(shelf, old, new, words):
    write(shelf, {"job.py": SCRIPT.replace(old, new)})
    shelf.gpuenv("run", "job.py").failed(2, words)


@pytest.mark.parametrize("dashes", [["--"], []])
def test_with_needs_no_file(shelf, dashes):
    shelf.gpuenv(
        "run", "--with", "left", "--with", "tool", *dashes, "python", "-c", "import left, tool"
    ).succeeded()
    assert not list(shelf.folder.iterdir())


def test_with_adds_to_a_projects_pins_and_changes_nothing_there(shelf):
    run(shelf, "add", "left").succeeded()
    shelf.index.add(module("base", "raise SystemExit('too new')", "2.0"))
    lock = (shelf.folder / "recipe.lock").read_text()
    shelf.gpuenv("run", "--with", "tool", "--", "python", "-c", "import left, base, tool").succeeded()
    assert (shelf.folder / "recipe.lock").read_text() == lock
    assert shelf.gpuenv("run", "--", "python", "-c", "import tool").status == 1


def test_a_program_may_be_named_like_a_script_or_by_its_path(shelf):
    shelf.index.add(wheel("app", "1", {"app-1.data/scripts/tool.py": "#!python\nprint('ran')"}))
    write(shelf, {"pyproject.toml": "[tool.ruff]", "job.sh": "#!/bin/sh\ntool.py"})
    (shelf.folder / "job.sh").chmod(0o755)
    for program in "tool.py", "./job.sh":
        assert shelf.gpuenv("run", "--with", "app", program).succeeded().stdout == "ran\n"
