"""Two branches of one project."""

import pytest
from develop_harness import git, start
from project.project_harness import commit, module, run


def branches(project, ours, theirs):
    """Each is the arguments of a command. Returns the status of the merge."""
    run(project, "lock").succeeded()
    git(project, "add", ".").succeeded()
    commit(project, "2025-01-01", {"README": ""})
    git(project, "branch", "theirs").succeeded()
    for arguments, then in (ours, "theirs"), (theirs, "-"):
        run(project, *arguments).succeeded()
        git(project, "commit", "-qam", "Change").succeeded()
        git(project, "checkout", "-q", then).succeeded()
    return git(project, "merge", "theirs").status


@pytest.fixture(params=["recipe", "pyproject"])
def shared(request, shelf):
    git(shelf, "init", "-q").succeeded()
    if request.param == "recipe":
        (shelf.folder / "recipe.yaml").write_text("packages:\n  - middle\n")
    else:
        start(shelf)
    return shelf


def test_different_packages_with_a_common_need_merge_cleanly_into_a_fresh_lock(shared):
    assert branches(shared, ["add", "left"], ["add", "right"]) == 0
    (lock,) = shared.folder.glob("*.lock")
    merged = lock.read_text()
    assert {"left", "right", "base"} < set(run(shared, "build", "--locked").pins)
    lock.unlink()
    run(shared, "lock").succeeded()
    assert lock.read_text() == merged


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_conflict_markers_are_mended_with_the_pins_of_both_sides(shared, style):
    git(shared, "config", "merge.conflictStyle", style).succeeded()
    shared.index.add(module("lean", requires=["helper"]), module("zoo", requires=["lens"]), module("lens"))
    assert branches(shared, ["add", "lean"], ["add", "zoo"]) == 1
    shared.index.add(*(module(name, "", "2.0") for name in ("lean", "zoo", "lens", "helper")))
    run(shared, "build", "--locked").failed(2, "a merge", "gpuenv lock")
    pins = run(shared, "lock").pins
    assert [pins[name] for name in ("lean", "zoo", "lens", "helper")] == ["1.0"] * 4
    run(shared, "build", "--locked").succeeded()


def test_a_clean_merge_of_pins_that_do_not_fit_together_is_not_trusted(shelf):
    git(shelf, "init", "-q").succeeded()
    (shelf.folder / "recipe.yaml").write_text("packages:\n  - left\n")
    shelf.index.add(module("base", "", "2.0"), module("aged", requires=["base<2"]))
    shelf.index.add(module("young", "", "2.0", requires=["base>=2"]), module("young"))
    assert branches(shelf, ["add", "aged"], ["add", "young"]) == 0
    run(shelf, "build", "--locked").failed(2, "do not fit together")
    assert run(shelf, "lock").pins["young"] == "1.0"


def test_a_build_after_a_pull_tells_what_moves(shelf):
    shelf.build("packages: [left]").succeeded()
    shelf.index.add(module("base", "", "2.0"))
    shelf.lock(None, "--upgrade").succeeded()
    assert "  ~ base 1.0 -> 2.0\n" in shelf.gpuenv("build", "app.yaml").stdout
