"""Arguments, exit statuses, output, and the settings of other tools."""

import contextlib
import os
import pty
import random
import re
import subprocess

import pytest
from kit.project import GPUENV
from kit.server import Fault
from kit.wheels import wheel

BAD_USAGE = {
    "no command": ([], "--help"),
    "misspelt command": (["biuld", "app.yaml"], "did you mean `build`"),
    "no recipe": (["build"], "recipe"),
    "no name": (["why", "app.yaml"], "name"),
    "unknown option": (["build", "app.yaml", "--frozen"], "--frozen"),
    "option without its value": (["build", "app.yaml", "--prefix"], "--prefix"),
    "two recipes": (["resolve", "app.yaml", "other.yaml"], "other.yaml"),
    "absent recipe": (["build", "absent.yaml"], "absent.yaml"),
    "folder for a recipe": (["build", "."], "has no recipe.yaml"),
    "lock for a recipe": (["build", "app.lock"], "not a recipe"),
}


@pytest.mark.parametrize(("arguments", "words"), BAD_USAGE.values(), ids=BAD_USAGE)
def test_bad_usage_gives_status_2_and_with_json_one_object(project, arguments, words):
    project.write("packages: a")
    assert project.gpuenv(*arguments).failed(2, words).stdout == ""
    answer = project.gpuenv("--json", *arguments).failed(2).json
    assert answer["ok"] is False
    assert [set(finding) for finding in answer["findings"]] == [
        {"severity", "code", "message", "file", "hint"}
    ]


@pytest.mark.parametrize("command", ["build", "resolve", "lock", "why"])
def test_each_command_is_listed_and_has_help_with_an_example(project, command):
    assert re.search(rf"^\s+{command}\s", project.gpuenv("--help").succeeded().stdout, re.MULTILINE)
    assert f"Example: gpuenv {command} " in project.gpuenv(command, "--help").succeeded().stdout


def test_a_build_answers_with_its_level_prefix_and_packages(project):
    project.index.add(wheel("a", "1.0"))
    answer = project.build("packages: a").succeeded().json
    assert (answer["ok"], answer["level"], answer["prefix"]) == (True, "linked", str(project.prefix))
    listed = [(each["name"], each["version"], each["source"]) for each in answer["packages"]]
    assert listed == [("a", "1.0", "pypi"), ("python", "3.11.9", "conda")]


def test_resolve_downloads_no_archive_and_writes_no_lock(project):
    project.index.add(wheel("a", "1.0"))
    project.write("packages: a")
    assert re.search(
        r"^a +1\.0 +pypi", project.gpuenv("resolve", "app.yaml").succeeded().stdout, re.MULTILINE
    )
    assert (project.downloads(), os.listdir(project.folder)) == ([], ["app.yaml"])


def test_progress_is_plain_lines_in_a_pipe_and_nothing_when_quiet(project):
    project.index.add(wheel("a", "1.0"))
    progress = project.lock("packages: a").succeeded().stderr
    assert "Fetched 2 archives" in progress
    assert not re.search("[\x1b\r]", progress)
    assert project.lock(None, "--quiet").succeeded().stderr == ""


def on_a_terminal(project, *arguments, env=None) -> str:
    ours, theirs = pty.openpty()
    options = {"cwd": project.folder, "env": project.env | (env or {}), "stdout": subprocess.DEVNULL}
    output = b""
    with subprocess.Popen([GPUENV, *arguments], stderr=theirs, **options), open(ours, "rb", 0) as terminal:
        os.close(theirs)
        with contextlib.suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := terminal.read(4096):
                output += chunk
    return output.decode()


def test_progress_on_a_terminal_is_bars_with_bytes_rate_and_time_left(project):
    large = wheel("large", "1.0", {"data": random.Random(0).randbytes(200_000)})
    project.index.add(large)
    # Bars are for downloads that last; the server's demand for a pause makes this one last.
    project.server.faults[project.index.file_path(large)] = Fault(times=1, status=503, retry_after=1)
    project.write("packages: large")
    output = on_a_terminal(project, "lock", "app.yaml")
    assert re.search(r"\[[= ]+\] +[\d.]+ ?\w+/[\d.]+ ?\w+ +[\d.]+ ?\w+/s +\d+:\d\d", output), output
    assert "Fetched 2 archives" in output.rpartition("\x1b[J")[2]


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_errors_on_a_terminal_are_coloured_unless_no_color_is_set(project, env, coloured):
    output = on_a_terminal(project, "lock", "absent.yaml", env=env)
    assert "absent.yaml" in output
    assert ("\x1b[" in output) == coloured


INDEX, CONDA = "GPUENV_INDEX_URL", "GPUENV_CONDA_URL"
# The variable of gpuenv's that is left unset, and the variable or file under HOME that takes its place.
SETTINGS = [
    (INDEX, "PIP_INDEX_URL", "{url}/simple"),
    (INDEX, "UV_DEFAULT_INDEX", "{url}/simple/"),
    (INDEX, "UV_INDEX_URL", "{url}/simple"),
    (INDEX, ".config/pip/pip.conf", "[global]\nindex-url = {url}/simple\n"),
    (INDEX, ".pip/pip.conf", "[global]\nindex-url = {url}/other\n[install]\nindex_url: {url}/simple\n"),
    (INDEX, ".config/uv/uv.toml", 'index-url = "{url}/simple"'),
    (
        INDEX,
        ".config/uv/uv.toml",
        '[[index]]\nurl = "{url}/x"\n[[index]]\nurl = "{url}/simple"\ndefault = true',
    ),
    (CONDA, "CONDA_CHANNEL_ALIAS", "{url}"),
    (CONDA, ".condarc", "channel_alias: {url}"),
    (CONDA, ".condarc", "channels: [defaults, '{url}/conda-forge']"),
    (CONDA, ".condarc", "custom_channels:\n  conda-forge: {url}/"),
    (CONDA, ".mambarc", "mirrored_channels:\n  conda-forge: ['{url}/conda-forge']"),
]


@pytest.mark.parametrize(("ours", "place", "text"), SETTINGS, ids=[row[1] for row in SETTINGS])
def test_the_settings_of_pip_uv_and_conda_are_followed(project, ours, place, text):
    """Offline, so that a setting that is ignored shows as a miss in the cache, and reaches no other host."""
    project.index.add(wheel("a", "1.0"))
    pins = project.resolve("packages: a").pins
    env = {ours: None, "PIP_CONFIG_FILE": None if "pip.conf" in place else os.devnull}
    project.resolve(None, "--offline", env=env).failed(3)
    if place.isupper():
        env[place] = text.format(url=project.server.url)
    else:
        (project.home / place).parent.mkdir(parents=True, exist_ok=True)
        (project.home / place).write_text(text.format(url=project.server.url))
    assert project.resolve(None, "--offline", env=env).pins == pins


def test_gpuenvs_own_settings_outrank_those_of_other_tools(project):
    project.index.add(wheel("a", "1.0"))
    others = dict.fromkeys(["PIP_INDEX_URL", "CONDA_CHANNEL_ALIAS"], project.server.url + "/other")
    assert "a" in project.resolve("packages: a", env=others).pins


def test_a_bad_setting_is_reported_with_its_name(project):
    project.resolve("packages: a", "--offline", env={INDEX: "no address"}).failed(2, INDEX)


@pytest.mark.parametrize("xdg", [False, True])
def test_the_cache_is_under_xdg_cache_home_by_default(project, xdg):
    env = {"GPUENV_CACHE_DIR": None, "XDG_CACHE_HOME": project.root / "xdg" if xdg else None}
    project.resolve("python: 3.11", env=env).succeeded()
    assert any((project.root / ("xdg" if xdg else "home/.cache") / "gpuenv").iterdir())


def test_a_cache_that_cannot_be_written_is_a_disk_failure(project):
    project.cache.write_text("a file")
    project.lock("python: 3.11").failed(3, str(project.cache))
