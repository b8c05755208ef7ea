"""A folder is read as the recipe that its author would have written."""

import pytest
import yaml
from kit import conda
from kit.sources import write_source
from project_harness import commit, message, module, on, run, write


@pytest.fixture
def shelf(project):
    for version, day in ("1.0", "2020-01-01"), ("2.0", "2022-01-01"), ("3.0", "2024-01-01"):
        project.index.add(module("base", "", version), module("other", "", version), **on(day))
    return project


def test_it_is_built_and_run_with_no_argument_and_only_two_names_are_written(shelf):
    write(shelf, {"requirements.txt": "base==2.0", "train.py": "import base; print(base.__name__)"})
    assert "packages (requirements.txt)" in message(run(shelf, "build").succeeded(), "inferred")
    assert {path.name for path in shelf.folder.iterdir()} == {
        "requirements.txt",
        "train.py",
        "gpuenv.lock",
        ".gpuenv",
    }
    job = shelf.gpuenv("run", "--", "python", "train.py")
    assert (job.stdout, "Built" in job.stderr) == ("base\n", False)
    assert run(shelf, "why", "base").json["provided_by"]
    assert not run(shelf, "build", "project", "--locked", cwd=shelf.root).succeeded().findings("error")


def test_a_recipe_in_the_folder_wins(shelf):
    write(shelf, {"requirements.txt": "base", "recipe.yaml": "packages: [other]"})
    assert set(run(shelf, "lock").pins) == {"other", "python"}
    assert (shelf.folder / "recipe.lock").exists()


def test_a_change_to_its_list_makes_the_lock_stale(shelf):
    write(shelf, {"requirements.txt": "base"})
    run(shelf, "lock").succeeded()
    write(shelf, {"requirements.txt": "base\nother"})
    run(shelf, "build", "--locked").failed(2, "what the project asks for", code="stale-lock")


FILES = {
    "environment.yml": "dependencies: [python=3.11, {pip: [base<3]}]",
    "pyproject.toml": '[project]\nname = "app"\ndependencies = ["base<3"]',
    "Pipfile": '[packages]\nbase = {version = "<3"}\n[dev-packages]\nother = "*"',
    "cog.yaml": 'build: {python_version: "3.11", python_packages: [base<3]}',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_is_found_and_can_be_named(shelf, name, encoding):
    write(shelf, {name: FILES[name].replace("\n", "\r\n").encode(encoding)})
    assert run(shelf, "resolve").pins == run(shelf, "lock", name).pins == {"base": "2.0", "python": "3.11.9"}
    assert (shelf.folder / (name.partition(".")[0] + ".gpuenv.lock")).exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", '[[package]]\nname = "base"\nversion = "2.0"'),
        ("poetry.lock", '[[package]]\nname = "Base"\nversion = "2.0"'),
        ("pylock.toml", '[[packages]]\nname = "base"\nversion = "2.0"'),
        ("Pipfile.lock", '{"default": {"base": {"version": "==2.0"}}}'),
        ("README.md", "Run `pip install -U 'base==2.0' stranger==1` first."),
        ("Dockerfile", "RUN apt-get update && pip3 install \\\n  -f https://example.invalid base==2.0"),
        ("README.md", "* base == 2.0\n* other things = 3"),
    ],
)
def test_weaker_evidence_chooses_a_version_and_adds_nothing(shelf, name, text):
    commit(shelf, "2025-01-01", {"requirements.txt": "base", name: text})
    result = run(shelf, "resolve")
    assert result.pins == {"base": "2.0", "python": "3.11.9"}
    assert f"versions to prefer ({name})" in message(result, "inferred")
    write(shelf, {"requirements.txt": "base>2"})
    assert run(shelf, "resolve").pins["base"] == "3.0"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".python-version", "3.10.2\n"),
        ("README.md", "conda create -n app python=3.10"),
        ("Dockerfile", "FROM python:3.10-slim"),
        ("pyproject.toml", '[project]\nrequires-python = ">=3.9,<3.11"'),
    ],
)
def test_python_is_what_the_folder_says(shelf, name, text):
    shelf.add_pythons("3.9.21", "3.10.16")
    write(shelf, {"requirements.txt": "base", name: text})
    assert run(shelf, "resolve").pins["python"] == "3.10.16"


@pytest.mark.parametrize(
    ("readme", "installed"),
    [("", True), ("pip install -r requirements.txt", False), ("pip install -r requirements.txt -e .", True)],
)
def test_the_project_is_installed_unless_its_readme_does_without(shelf, readme, installed):
    write_source(shelf.folder, "app", requires=["other"])
    write(shelf, {"requirements.txt": "base", "README.md": readme})
    assert set(run(shelf, "resolve").pins) == {"base", "python", *(["app", "other"] if installed else [])}


def test_a_freeze_from_conda_builds_with_one_warning(shelf):
    lines = [
        "base @ file:///croot/base_1670/work",
        "pkg-resources==0.0.0",
        "other @ file:///tmp/build/8075/other_16/work",
    ]
    write(shelf, {"requirements.txt": "\n".join(lines)})
    result = run(shelf, "resolve")
    assert set(result.pins) == {"base", "other", "python"}
    assert all(name in message(result, "not-carried") for name in ("base", "other", "pkg-resources"))


def test_a_conda_name_is_not_taken_for_a_strangers_on_the_index(shelf):
    shelf.index.add(module("vc"))
    shelf.channel.add(conda.package("base", "1", depends=["python"]))
    write(shelf, {"environment.yml": "dependencies: [vc=14.2=h21ff451_1, base=2.0=h1_0, other=1.0=py38_0]"})
    result = run(shelf, "resolve")
    assert result.pins == {"base": "2.0", "other": "1.0", "python": "3.11.9"}
    assert "vc=14.2" in message(result, "not-carried")


def test_init_writes_the_same_conclusions(shelf):
    shelf.index.add(module("pyyaml", top="yaml"), **on("2019-01-01"))
    files = {"requirements.txt": "base\nother", "train.py": "import yaml"}
    commit(shelf, "2022-06-01", files | {"README.md": "pip install other==1.0\npython train.py"})
    pins = run(shelf, "build").pins
    run(shelf, "init").succeeded()
    recipe = yaml.safe_load((shelf.folder / "recipe.yaml").read_text())
    assert (str(recipe["around"]), recipe["check"]) == ("2022-06-01", {"code": ["train.py", "."]})
    assert (
        run(shelf, "resolve").pins
        == pins
        == {"base": "2.0", "other": "1.0", "pyyaml": "1.0", "python": "3.11.9"}
    )


def test_a_folder_with_nothing_to_read_is_refused(project):
    for command in ["build"], ["run", "--", "true"]:
        project.gpuenv(*command).failed(2, "has no recipe.yaml", "gpuenv init")
    assert not list(project.folder.iterdir())


@pytest.mark.parametrize("names", [[], ["base"]])
def test_the_recipe_may_follow_upgrade(shelf, names):
    write(shelf, {"app.yaml": "packages: [base<3]"})
    run(shelf, "lock", "app.yaml").succeeded()
    assert shelf.gpuenv("lock", "--json", "--upgrade", *names, "app.yaml").pins["base"] == "2.0"


@pytest.mark.parametrize("line", ["-e .", ".[dev]"])
def test_a_list_may_name_the_project_itself(shelf, line):
    write_source(shelf.folder, "app")
    write(shelf, {"requirements.txt": line})
    assert set(run(shelf, "lock").pins) == {"app", "python"}


@pytest.mark.parametrize("python", ["3.11", ">=3.8,<3.9.7 || >3.9.7,<4.0"])
def test_poetrys_ways(shelf, python):
    text = '[build-system]\nrequires = ["absent"]\n[tool.poetry]\npackage-mode = false\n'
    text += f'[tool.poetry.dependencies]\npython = "{python}"\nbase = "^1 || ^3"'
    write(shelf, {"pyproject.toml": text})
    assert run(shelf, "resolve").pins == {"base": "3.0", "python": "3.11.9"}


def test_a_member_of_a_workspace_is_not_taken_from_the_index(shelf):
    text = '[project]\ndependencies = ["base", "other"]\n[tool.uv.sources]\nother = {workspace = true}'
    write(shelf, {"pyproject.toml": text})
    result = run(shelf, "resolve")
    assert "other" not in result.pins
    assert "other: it is a member" in message(result, "not-carried")


@pytest.mark.parametrize(
    "top",
    ['[project]\nname = "app"\ndependencies = ["one"]\n[tool.uv.sources]\none = {workspace = true}\n', ""],
)
def test_the_members_of_a_workspace_come_from_their_folders(shelf, top):
    for name, version, requires in ("one", "0.1", ["other"]), ("other", "0.2", []), ("aside", "0.3", []):
        table = f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {requires}\n'
        write_source(shelf.folder / "parts" / name, name, version, requires=requires)
        with (shelf.folder / "parts" / name / "pyproject.toml").open("a") as file:
            file.write("\n" + table)
    members = '[tool.uv.workspace]\nmembers = ["parts/*"]\nexclude = ["parts/aside"]'
    write(shelf, {"pyproject.toml": top + members})
    assert run(shelf, "resolve").pins == {"one": "0.1", "other": "0.2", "python": "3.11.9"}


@pytest.mark.parametrize(
    "files",
    [
        {
            "README.md": "pip install -r dev-list.txt\npip install -r gpu.txt",
            "dev-list.txt": "other",
            "gpu.txt": "base",
        },
        {"README.md": "cd code && pip install -r needs.txt", "code/needs.txt": "base"},
        {"README.md": "conda env create -f envs/a.yml", "envs/a.yml": "dependencies: [{pip: [base]}]"},
        {
            "README.md": "conda env create --file environment.yml",
            "environment.yml": "dependencies: [{pip: [base]}]",
            "requirements.txt": "other",
        },
        {"README.md": "python code/train.py", "code/train.py": "", "code/requirements.txt": "base"},
        {"only/requirements.txt": "base"},
        {
            "README.md": "python a.py",
            "x/a.py": "",
            "x/requirements.txt": "base",
            "y/requirements.txt": "other",
        },
    ],
)
def test_the_readme_leads_to_the_list(shelf, files):
    write(shelf, files)
    assert set(run(shelf, "resolve").pins) == {"base", "python"}


def test_a_named_lock_is_read_with_its_list_and_other_yaml_is_left_alone(shelf):
    lock = '{"default": {"base": {"version": "==1.0"}}}'
    write(shelf, {"Pipfile": '[packages]\nbase = "*"', "Pipfile.lock": lock})
    assert run(shelf, "resolve", "Pipfile.lock").pins["base"] == "1.0"
    (shelf.folder / "Pipfile").unlink()
    write(shelf, {"env.yaml": "task: cartpole", "a.py": ""})
    assert set(run(shelf, "resolve").pins) == {"python"}


def test_condas_list_is_read_under_the_name_of_pips(shelf):
    shelf.channel.add(conda.package("base", "1", depends=["python"]))
    write(shelf, {"requirements.txt": "# platform: linux-64\r\nbase=2.0=h1_0\r\nother=1.0=pypi_0\r\n"})
    expected = {"base": "2.0", "other": "1.0", "python": "3.11.9"}
    assert run(shelf, "resolve").pins == run(shelf, "resolve", "requirements.txt").pins == expected


def test_a_whole_export_from_another_channel_builds(shelf):
    shelf.index.add(module("glib", "", "0.1"), module("clip", "", "0.2"), module("base", "", "2.5.0.56"))
    shelf.channel.add(
        conda.package("base", "1", depends=["python", "x264", "glib", "ffmpeg"]),
        conda.package("glib", "2.68", depends=["python"]),
        *(conda.package(name, "9") for name in ("x264", "ffmpeg", "tool")),
    )
    listed = (
        "ca-certificates=2023=h0, base=2.5.0=py39_0, glib=2.68=h0, x264=1!161.3=h0, ffmpeg=4.3=h0, tool=1=h0"
    )
    lines = [*listed.split(", "), "clip=1.0=pypi_0", "other=1.0=pypi_0"]
    pips = "{pip: [clip==1.0, other==1.0]}"
    write(
        shelf, {"environment.yml": f"dependencies: [{listed}, {pips}]", "requirements.txt": "\n".join(lines)}
    )
    for name in "environment.yml", "requirements.txt":
        result = run(shelf, "resolve", name)
        assert result.pins == {
            "base": "2.5.0.56",
            "other": "1.0",
            "ffmpeg": "9",
            "tool": "9",
            "python": "3.11.9",
        }
        assert all(word in message(result, "not-carried") for word in ("glib", "x264", "clip==1.0"))


@pytest.mark.parametrize("line", ["pip install ./ops/fast", "cd ops/fast && pip install -e ."])
def test_a_subfolder_that_the_readme_installs_is_built(shelf, line):
    write_source(shelf.folder / "ops/fast", "fast")
    write(shelf, {"requirements.txt": "base", "README.md": line})
    assert set(run(shelf, "resolve").pins) == {"base", "fast", "python"}


@pytest.mark.parametrize(("source", "is_taken"), [("from fast import add", True), ("import faster", False)])
def test_an_extension_is_taken_if_the_code_imports_it(shelf, source, is_taken):
    files = {"ops/setup.py": "setup(name = 'fast')", "ops/src/add.cu": "", "train.py": source}
    commit(shelf, "2025-01-01", files | {"requirements.txt": "base"})
    run(shelf, "init").succeeded()
    assert ("./ops" in (shelf.folder / "recipe.yaml").read_text()) == is_taken


def test_a_folder_of_projects_names_them(shelf):
    write(shelf, {"one/requirements.txt": "base", "two/setup.py": "", "images/a.png": ""})
    run(shelf, "build").failed(2, "name a project that lies below it: one or two")


def test_reading_a_repository_starts_no_monitor_that_its_settings_name(shelf):
    write_source(shelf.folder, "app")
    commit(shelf, "2025-01-01", {"requirements.txt": "base"})
    mark = shelf.root / "monitored"
    shelf.execute("git", "config", "core.fsmonitor", f"touch '{mark}'; false").succeeded()
    assert "app" in run(shelf, "lock").pins
    assert not mark.exists()
    shelf.execute("git", "ls-files").succeeded()
    assert mark.exists()
