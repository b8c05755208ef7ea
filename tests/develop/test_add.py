"""`add` and `remove`."""

import signal
import time

import pytest
from develop_harness import says, start
from kit import conda
from kit.project import GPUENV, finish, snapshot
from kit.sources import source_archive
from project.project_harness import module, run, write

TOML = "[tool.gpuenv]\n[project]\nname = 'x'\n"
EDITS = [
    (
        "recipe.yaml",
        "# top\npackages:\n  - base  # why\n  # about it\n  - middle\nname: a\n",
        ["left"],
        "# top\npackages:\n  - base  # why\n  - left\n  # about it\n  - middle\nname: a\n",
    ),
    (
        "recipe.yaml",
        "packages:\n- middle\n- base\n",
        ["left>0,<2"],
        "packages:\n- middle\n- base\n- left>0,<2\n",
    ),
    ("recipe.yaml", "packages: [base>0,<2] # c\n", ["left>0,<2"], 'packages: [base>0,<2, "left>0,<2"] # c\n'),
    ("recipe.yaml", "packages: [middle]\n", ["left"], "packages: [left, middle]\n"),
    (
        "recipe.yaml",
        "\ufeffpackages:\r\n  - base\r\n",
        ["left"],
        "\ufeffpackages:\r\n  - base\r\n  - left\r\n",
    ),
    ("recipe.yaml", "python: 3.11\npackages: []\n", ["left"], "python: 3.11\npackages: [left]\n"),
    (
        "recipe.yaml",
        "python: 3.11\npackages:\nname: a\n",
        ["left"],
        "python: 3.11\npackages:\n  - left\nname: a\n",
    ),
    (
        "pyproject.toml",
        TOML + "dependencies = [\n  'base', # é\n]\n",
        ["left"],
        TOML + "dependencies = [\n  'base', # é\n  \"left\",\n]\n",
    ),
    (
        "pyproject.toml",
        TOML + "dependencies = ['base']\n",
        ["left"],
        TOML + "dependencies = ['base', \"left\"]\n",
    ),
    (
        "requirements.txt",
        "# mine\n--pre\nbase # c\nmiddle\n",
        ["left"],
        "# mine\n--pre\nbase # c\nleft\nmiddle\n",
    ),
]
ONE_WAY = [
    ("requirements.txt", "left<1; os_name == 'nt'", ["left"], "left<1; os_name == 'nt'\nleft\n"),
    ("recipe.yaml", "packages: base", ["left"], "packages: [base, left]\n"),
    ("recipe.yaml", "packages:\n  - Left>0 # c\n", ["left==1.0"], "packages:\n  - left==1.0 # c\n"),
    ("recipe.yaml", "packages: [left>0]\n", ["LEFT"], "packages: [left>0]\n"),
    ("recipe.yaml", "packages: [base]", ["--system", "ffmpeg"], "packages: [base]\nsystem:\n  - ffmpeg\n"),
    (
        "recipe.yaml",
        "python: 3.11",
        ["--group", "dev", "left"],
        "python: 3.11\ngroups:\n  dev:\n    - left\n",
    ),
    (
        "recipe.yaml",
        "groups:\n    a: [base]\n",
        ["--group", "b", "left"],
        "groups:\n    b:\n      - left\n    a: [base]\n",
    ),
    (
        "recipe.yaml",
        '{"packages": ["base"]}',
        ["--group", "b", "left"],
        '{groups: {b: [left]}, "packages": ["base"]}\n',
    ),
    (
        "pyproject.toml",
        TOML + "\n# c\n[tool.x]\n",
        ["left"],
        TOML + 'dependencies = [\n    "left",\n]\n\n# c\n[tool.x]\n',
    ),
    (
        "pyproject.toml",
        TOML,
        ["--group", "dev", "left"],
        TOML + '\n[dependency-groups]\ndev = [\n    "left",\n]\n',
    ),
    (
        "pyproject.toml",
        TOML,
        ["--system", "ffmpeg"],
        TOML.replace("]\n[", ']\nsystem = [\n    "ffmpeg",\n]\n['),
    ),
]


def text_of(project, name):
    return (project.folder / name).read_bytes().decode()


@pytest.mark.parametrize(("name", "before", "arguments", "after"), EDITS + ONE_WAY)
def test_only_the_line_changes(shelf, name, before, arguments, after):
    shelf.channel.add(conda.package("ffmpeg", "6"))
    write(shelf, {name: before})
    assert {"left", "ffmpeg"} & set(run(shelf, "add", *arguments, "--certify", "linked").pins)
    assert text_of(shelf, name) == after
    if (name, before, arguments, after) in EDITS:
        assert "left" not in run(shelf, "remove", "Left", "--certify", "linked").pins
        assert text_of(shelf, name) == before
    assert not list(shelf.folder.glob(".gpuenv-*"))


def test_no_other_pin_moves_and_the_changes_are_told(shelf):
    run(shelf, "add", "left").succeeded()
    shelf.index.add(module("base", "", "2.0"), module("left", "", "2.0"))
    result = shelf.gpuenv("add", "tool").succeeded()
    assert "  + helper 1.0\n  + tool 1.0\n  holds" in result.stdout
    assert "in 2 archives" in result.stderr
    assert run(shelf, "remove", "tool").json["changes"] == [
        {"name": name, "source": "pypi", "from": "1.0", "to": None} for name in ("helper", "tool")
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["add", "absent"], 1, "no index has"),
        (["add", "broken"], 1, "it broke"),
        (["add", "a b"], 2, "not a version constraint"),
        (["add", "a\nsystem: [x]"], 2, ""),
        (["add"], 2, "no package"),
        (["add", "--group", "a: b", "right"], 2, "name of a group"),
        (["remove", "base"], 2, "does not list base"),
    ],
)
def test_a_refusal_leaves_all_as_it_was(shelf, arguments, status, words):
    shelf.index.add(module("broken", "raise RuntimeError('it broke')"))
    run(shelf, "add", "left").succeeded()
    before = text_of(shelf, "recipe.yaml"), text_of(shelf, "recipe.lock"), snapshot(shelf.folder / ".gpuenv")
    run(shelf, *arguments).failed(status, words)
    assert (
        text_of(shelf, "recipe.yaml"),
        text_of(shelf, "recipe.lock"),
        snapshot(shelf.folder / ".gpuenv"),
    ) == before


def test_an_interruption_takes_the_line_back(shelf):
    shelf.index.add(source_archive("slow", "1.0", script="import time; time.sleep(200)"))
    write(shelf, {"recipe.yaml": "packages: [base]\n"})
    process = shelf.start(GPUENV, "add", "slow")
    while process.poll() is None and "slow" not in text_of(shelf, "recipe.yaml"):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert finish(process).status == -signal.SIGINT
    assert text_of(shelf, "recipe.yaml") == "packages: [base]\n"


def test_a_file_that_is_saved_during_a_failed_change_stays(shelf):
    shelf.index.add(module("broken", f"open('{shelf.folder}/recipe.yaml', 'a').write('# mine'); 1 / 0"))
    write(shelf, {"recipe.yaml": "packages: [base]\n"})
    assert "saved meanwhile" in run(shelf, "add", "broken").failed(1).stderr
    assert text_of(shelf, "recipe.yaml").endswith("# mine")


def test_the_last_package_can_be_removed(shelf):
    run(shelf, "add", "left").succeeded()
    assert set(run(shelf, "remove", "left").pins) == {"python"}


def test_a_path_starts_from_here_and_is_written_from_the_recipe(shelf):
    start(shelf, below="code/")
    write(shelf, {"envs/a.yaml": "python: 3.11\n"})
    run(shelf, "add", "-e", "./code", "--recipe", "envs/a.yaml").succeeded()
    assert '- "-e ../code"' in text_of(shelf, "envs/a.yaml")
    assert says(shelf, "import mine; print(mine.__file__)", "envs/.gpuenv/a").endswith(
        "code/src/mine/__init__.py"
    )


def test_another_tools_file_is_not_edited(shelf):
    write(shelf, {"environment.yml": "dependencies: [python=3.11]"})
    run(shelf, "add", "left").failed(2, "does not edit environment.yml", "gpuenv init")


def test_the_build_that_removes_a_package_of_pips_says_how_to_keep_it(shelf):
    run(shelf, "add", "left").succeeded()
    site = ".gpuenv/recipe/lib/python3.11/site-packages/"
    write(shelf, {site + "tool.py": "", site + "tool-1.0.dist-info/RECORD": "tool.py,,\n"})
    assert "run: gpuenv add tool==1.0\n" in run(shelf, "build").stderr
    write(shelf, {site + "tool.py": "", site + "tool-1.0.dist-info/RECORD": "tool.py,,\n"})
    assert f"tool==1.0 --recipe {shelf.folder}/" in run(shelf, "build", shelf.folder).stderr
