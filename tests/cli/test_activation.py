"""Every way into a prefix gives the same variables."""

import json

import pytest
from kit import conda
from kit.project import GPUENV

SHOW = """import json, os, mine
names = "GPUENV_PREFIX", "CUDA_HOME", "CUDA_PATH", "A", "PATH"
print(json.dumps([os.environ.get(name) for name in names]))"""


@pytest.fixture
def built(project):
    project.channel.add(conda.package("compiler", "1", {"bin/nvcc": "#!/bin/sh"}))
    (project.folder / "src").mkdir()
    (project.folder / "src/mine.py").touch()
    project.build("python: '3.11'\nsystem: compiler\nenv: {A: b, PATH: /extra, PYTHONPATH: src}").healthy()
    return project


@pytest.mark.parametrize(
    "way",
    [
        [".gpuenv/app/bin/python"],
        ["sh", "-c", '. .gpuenv/app/bin/activate && exec python "$@"', "sh"],
        [GPUENV, "run", "--no-sandbox", "app.yaml", "python"],
        [GPUENV, "run", "app.yaml", "python"],
    ],
    ids=["interpreter", "activate", "no sandbox", "sandbox"],
)
def test_the_toolkit_the_path_and_the_recipes_variables_are_set(built, way):
    result = built.execute(*way, "-c", SHOW, env={"CUDA_HOME": "/host/cuda", "GPUENV_PREFIX": "/other"})
    *values, path = json.loads(result.succeeded().stdout)
    assert values == [str(built.prefix)] * 3 + ["b"]
    assert path.startswith(f"{built.prefix}/bin:/extra:/usr/bin:/bin")


def test_the_interpreter_leaves_the_callers_choice_and_activates_only_once(built):
    again = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {SHOW!r}])"
    assert json.loads(built.python(again, {"A": "mine"}))[3:] == [
        "mine",
        f"{built.prefix}/bin:/extra:/usr/bin:/bin",
    ]


def test_the_callers_python_path_wins_and_an_older_activation_still_gets_the_recipes_variables(built):
    (built.folder / "other").mkdir()
    (built.folder / "other/mine.py").write_text("print('other')")
    assert built.python("import mine", {"PYTHONPATH": "other"}) == "other"
    assert json.loads(built.python(SHOW, {"GPUENV_PREFIX": built.prefix, "PYTHONPATH": ""}))[3] == "b"


def test_in_a_venv_on_top_the_toolkit_is_the_prefixes_and_the_venv_comes_first(built):
    # -S leaves it to this line to run the hook, as the venv's interpreter would.
    venv = f"import site, sys; sys.prefix = '{built.home}'; site.addsitedir('{built.site_packages}')\n"
    values = json.loads(built.execute(built.prefix / "bin/python", "-S", "-c", venv + SHOW).stdout)
    assert (values[1], values[4]) == (str(built.prefix), f"/usr/bin:/bin:{built.prefix}/bin:/extra")


def test_scripts_that_conda_would_run_are_named(project):
    project.channel.add(
        conda.package("tool", "1", {"etc/conda/activate.d/tool.sh": "export A=1"}, depends=["part"]),
        conda.package("part", "1", {"bin/.part-post-link.sh": "exit 1"}),
    )
    result = project.build("system: tool").succeeded()
    (warning,), (note,) = result.findings("warning"), result.findings("note")
    assert (warning["code"], warning["file"]) == ("scripts-skipped", "etc/conda/activate.d/tool.sh")
    assert (note["code"], note["file"]) == ("scripts-skipped", "bin/.part-post-link.sh")
