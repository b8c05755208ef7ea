"""The project's own code is a check."""

import json

import pytest
from kit.wheels import wheel
from project_harness import commit, message, module, on, repairs, run, write

README = {"README.md": "```\npython train.py --epochs 3\n```", "requirements.txt": "base"}


@pytest.fixture
def shelf(project):
    project.index.add(module("pyyaml", top="yaml"), module("wandb"), module("lookalike"), **on("2019-01-01"))
    names = {
        "1.0": "old = 1",
        "1.1": "old = 1",
        "2.0": "",
        "2.1": "new = 1",
        "2.2": "new = 1",
        "2.3": "new = 1",
    }
    for year, (version, source) in enumerate(names.items(), 2019):
        project.index.add(module("base", source, version), **on(f"{year}-01-01"))
    return project


def build(project, source, files=()):
    commit(project, "2021-06-01", README | {"train.py": source} | dict(files))
    return run(project, "build")


def test_a_well_known_import_gets_its_package_through_the_projects_own_modules(shelf):
    files = {"lib/__init__.py": "from . import config", "lib/config.py": "from yaml import *"}
    result = build(shelf, "import os, lib\nraise SystemExit('it was run')", files)
    assert "pyyaml" in result.pins
    assert repairs(shelf) == [("add", "pyyaml")]
    write(shelf, {"requirements.txt": "base>1"})
    assert "pyyaml" in run(shelf, "lock").pins


def test_a_package_that_the_project_names_is_found_by_the_files_of_its_wheel(shelf):
    shelf.index.add(module("scikit-film", top="skfilm"))
    readme = {"README.md": "pip install wandb scikit-film\npython train.py"}
    assert set(build(shelf, "import skfilm", readme).pins) == {"base", "scikit-film", "python"}


def test_a_package_is_never_taken_for_its_name_alone(shelf):
    readme = {"README.md": "python train.py\nYou can pip install base and lookalike tools."}
    build(shelf, "\nimport lookalike", readme).failed(
        1, "train.py:2 imports lookalike", "a guess: add the package"
    )
    assert "lookalike-1.0-py3-none-any.whl" not in shelf.downloads()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project]\noptional-dependencies.all = ["lookalike>=1", "wandb"]'),
        ("requirements-dev.txt", "lookalike\nwandb"),
    ],
)
def test_the_imports_say_which_extra_is_needed(shelf, name, text):
    assert set(build(shelf, "import lookalike", {name: text}).pins) == {"base", "lookalike", "python"}


@pytest.mark.parametrize(
    "source",
    [
        "try:\n    import wandb\nexcept ImportError:\n    pass",
        "def log():\n    import wandb",
        "import sys\nif '--log' in sys.argv:\n    import wandb",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import wandb",
        "import base\nif hasattr(base, 'new'):\n    base.new",
        "import base\ndef f(base):\n    return base.new",
        "import base\nbase.new = 1\nbase.new",
        "import sys\nsys.path.append('tools')\nimport export",
        "from google.colab import drive",
    ],
)
def test_what_is_optional_is_no_error_and_brings_nothing(shelf, source):
    result = build(
        shelf, source, {"tools/export.py": "", "other.py": "import wandb", "tests/test_a.py": "import wandb"}
    )
    assert result.pins == {"base": "2.0", "python": "3.11.9"}
    assert [each["code"] for each in result.findings("warning")] == ["inferred"]


@pytest.mark.parametrize("use", ["from base import {}", "import base as b\ndef f():\n    return b.{}.real"])
@pytest.mark.parametrize(("name", "version"), [("old", "1.1"), ("new", "2.1")])
def test_a_name_moves_its_package_to_the_nearest_release_that_has_it(shelf, use, name, version):
    assert build(shelf, use.format(name)).pins["base"] == version


def test_a_name_that_no_release_has_is_an_error_at_the_start_and_a_warning_in_a_function(shelf):
    build(shelf, "from base import never").failed(1, "train.py:1: base has no `never`")
    result = build(shelf, "import base\ndef f():\n    base.never()").succeeded()
    assert "train.py:3: base has no `never`" in message(result, "code-unmet")


def test_without_a_readme_the_scripts_get_their_packages_and_none_is_an_error(shelf):
    commit(shelf, "2021-06-01", {"a.py": "import yaml", "b.py": "import lookalike", "c.py": "print 'two'"})
    result = run(shelf, "build")
    assert set(result.pins) == {"pyyaml", "python"}
    assert all(
        part in message(result, "code-unmet") for part in ("b.py:1 imports lookalike", "c.py was not read")
    )


def test_scripts_in_subfolders_are_read_where_there_are_no_others(shelf):
    write(shelf, {"requirements.txt": "", "code/train.py": "import yaml"})
    assert "pyyaml" in run(shelf, "build").pins


def test_notebooks_are_read(shelf):
    for name, line in ("a", "import yaml"), ("b", "import wandb"):
        cells = [
            {"cell_type": "code", "source": ["if 1:\n", "  !pip install \\\n", "x y\n", "%time 1\n", line]}
        ]
        write(shelf, {f"{name}.ipynb": json.dumps({"cells": cells})})
    assert {"pyyaml", "wandb"} <= set(run(shelf, "build").pins)


def test_a_new_import_is_seen_by_the_next_build(shelf):
    build(shelf, "").succeeded()
    assert not run(shelf, "build").json["changed"]
    write(shelf, {"train.py": "import yaml"})
    assert "pyyaml" in run(shelf, "build").pins


def test_a_broken_dependency_that_any_script_imports_is_repaired(shelf):
    shelf.index.add(module("inner", "import yaml"), module("outer", requires=["inner"]), **on("2019-01-01"))
    commit(shelf, "2021-06-01", {"requirements.txt": "outer", "a.py": "import inner"})
    assert "pyyaml" in run(shelf, "build").pins


def test_a_file_of_the_same_name_elsewhere_hides_no_import(shelf):
    files = {"src/wandb.py": "", "configs/yaml/a.py": ""}
    assert {"wandb", "pyyaml"} <= set(build(shelf, "import wandb, yaml", files).pins)


@pytest.mark.parametrize(
    "source",
    [
        "import sys\nsys.path.insert(0, 'third-party')\nimport taming\nfrom base import mine",
        "if __name__ == '__main__':\n    pass\nelse:\n    import lookalike",
        "import os, sys\ndef f():\n    os.add_dll_directory(sys._MEIPASS)",
    ],
)
def test_what_does_not_come_from_the_environment_is_not_looked_for(shelf, source):
    result = build(shelf, source, {"third-party/taming.py": "", "third-party/base.py": "mine = 1"})
    assert [each["code"] for each in result.succeeded().findings("warning")] == ["inferred"]


def test_a_hold_gives_way_when_the_code_has_changed(shelf):
    build(shelf, "from base import old").succeeded()
    write(shelf, {"train.py": "from base import new"})
    assert run(shelf, "build").pins["base"] == "2.1"
    assert repairs(shelf) == [("hold", "base>=2.1")]


def test_an_upgrade_keeps_what_the_code_imports(shelf):
    build(shelf, "import yaml").succeeded()
    assert run(shelf, "lock", "--upgrade").pins == {"base": "2.3", "pyyaml": "1.0", "python": "3.11.9"}


def test_the_readmes_change_of_folder_is_followed(shelf):
    files = {"README.md": "cd demo\npython train.py", "demo/train.py": "import yaml"}
    assert "pyyaml" in build(shelf, "import lookalike", files).pins


def test_a_missing_part_of_a_namespace_gets_its_package(shelf):
    shelf.index.add(module("protobuf", top="google/protobuf"), module("auth", top="google/auth"))
    assert "protobuf" in build(shelf, "from google import protobuf", {"requirements.txt": "auth"}).pins


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "bash scripts/go.sh", "scripts/go.sh": "cd demo\npython go.py\nsh scripts/go.sh"},
        {"README.md": "$ go --fast", "pyproject.toml": '[project.scripts]\ngo = "demo.go:main"'},
    ],
)
def test_the_readmes_shell_scripts_and_own_commands_are_followed(shelf, files):
    files = files | {"README.md": files["README.md"] + "\npip install -r requirements.txt"}
    assert "pyyaml" in build(shelf, "import lookalike", files | {"demo/go.py": "import yaml"}).pins


def test_the_code_of_a_project_below_the_top_is_followed_into_its_packages(shelf):
    files = {"a/requirements.txt": "", "a/own/cli.py": "import own.part", "a/own/part.py": "import absent"}
    write(shelf, files | {"README.md": "python own/cli.py", "b/setup.py": ""})
    run(shelf, "build").failed(1, "a/own/part.py:1 imports absent")


def test_a_package_may_import_the_project_which_is_not_run(shelf):
    shelf.index.add(module("plugin", "import own"), **on("2020-01-01"))
    files = {"requirements.txt": "plugin", "own/__init__.py": "raise SystemExit('it was run')"}
    assert "plugin" in build(shelf, "from plugin import anything", files).pins


def test_the_parts_of_a_package_without_an_init_are_not_all_imported(shelf):
    shelf.index.add(wheel("my-app", "1", {"my_app/api.py": "", "my_app/rare/__init__.py": "import absent"}))
    shelf.build("packages: [my-app]", "--certify", "loaded").succeeded()


def test_an_import_that_downloads_is_a_warning(shelf):
    source = "import socket\ntry: raise socket.gaierror()\nexcept OSError as error: raise RuntimeError(error)"
    shelf.index.add(module("eager", source), **on("2020-01-01"))
    result = build(shelf, "import eager", {"requirements.txt": "eager"}).succeeded()
    assert "importing eager downloads" in message(result, "needs-network")


def test_a_package_that_wants_a_gpu_at_once_is_refused_with_no_experiment(shelf):
    source = "import base; raise RuntimeError('Found no NVIDIA driver on your system.')"
    shelf.index.add(module("eager", source, requires=["base"]), **on("2020-01-01"))
    result = build(shelf, "", {"requirements.txt": "eager"}).failed(1, "wants a GPU", "--certify linked")
    assert "Trying" not in result.stderr


def test_a_registry_that_fills_later_is_not_searched(shelf):
    source = "import types\nclass Ops(types.ModuleType): __file__ = '_ops.py'\nops = Ops('ops')"
    shelf.index.add(module("frame", source), **on("2020-01-01"))
    result = build(shelf, "import frame\nframe.ops.later", {"requirements.txt": "frame"}).succeeded()
    assert "code-unmet" not in result.stdout
