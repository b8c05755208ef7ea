import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from kit import native
from kit.conda import package
from kit.project import GPUENV, Project
from kit.server import Server
from kit.wheels import wheel

HAS_NAMESPACES = (
    subprocess.run("bwrap --unshare-user --unshare-net --ro-bind / / true", shell=True).returncode == 0
)
isolated = pytest.mark.skipif(not HAS_NAMESPACES, reason="this machine forbids namespaces")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with Server() as server:
        project = Project(tmp_path_factory.mktemp("sandbox"), server)
        project.index.add(wheel("app", "1.0", {"app.py": "name = 'app'"}))
        project.build("packages: [app]\nenv: {FROM_RECIPE: set}").succeeded()
        yield project


def run(project, script, *options, env=None):
    return project.gpuenv("run", *options, project.prefix, "--", "sh", "-c", script, env=env)


def variables(project, *options, env=None) -> dict:
    lines = project.gpuenv("run", project.prefix, *options, "--", "env", env=env).succeeded().stdout
    return dict(line.split("=", 1) for line in lines.splitlines())


def test_the_command_gets_the_prefixs_python_and_its_arguments_untouched(built):
    words = ["--json", "", "--", "a b", "[x,y]", "--help"]
    code = "import app, json, sys; print(json.dumps([sys.prefix, app.name, sys.argv[1:]]))"
    result = built.gpuenv("run", built.prefix, "--", "python", "-c", code, *words).succeeded()
    assert result.json == [str(built.prefix), "app", words]


def test_status_passes_through(built):
    assert run(built, "exit 42").status == 42
    assert run(built, "kill -USR1 $$").status == -signal.SIGUSR1
    built.gpuenv("run", built.prefix, "--", "no-such-program").failed(127, "no-such-program")
    built.gpuenv("run", built.prefix, "--", "./app.yaml").failed(126, "Permission denied")


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_a_signal_reaches_the_command_which_may_handle_it(built, name):
    script = f"trap 'echo handled; exit 7' {name}; echo ready; read line"
    command = ["env", "--default-signal", GPUENV, "run", built.prefix, "--", "sh", "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=built.folder, env=built.env, text=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.stdout.readline() == "handled\n"
    assert process.returncode == 7


def test_the_shell_has_the_terminal_and_ctrl_c_stops_only_its_job(built):
    ours, theirs = pty.openpty()
    command = ["env", "--default-signal", "setsid", "--ctty", GPUENV, "shell", built.prefix]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(command, cwd=built.folder, env=built.env, **streams)
    os.close(theirs)

    def type_and_await(keys: bytes, answer: bytes):
        os.write(ours, keys)
        seen = b""
        while answer not in seen:
            seen += os.read(ours, 4096)

    try:
        type_and_await(b"", b"(app) ")
        type_and_await(b"tty; sh -c 'echo $?$FROM_RECIPE'-$?'; exec cat'\n", b"0set-0")
        type_and_await(b"\x03", b"(app) ")
        os.write(ours, b"exit 5\n")
        assert process.wait(timeout=120) == 5
    finally:
        process.kill()
        os.close(ours)


@pytest.mark.parametrize("sandbox", [True, False])
def test_variables_are_dropped_unless_passed(built, no_namespaces, sandbox):
    host = {"SECRET": "1", "PASSED": "2", "CUDA_HOME": "/opt/cuda", "PYTHONPATH": "/opt", "TERM": "vt100"}
    options = ["--env", "PASSED", "--env", "SET=a=b,c", "--env", "UNSET"]
    inside = variables(built, *options, env=host if sandbox else host | no_namespaces)
    assert not {"SECRET", "CUDA_HOME", "PYTHONPATH", "UNSET"} & set(inside)
    assert [inside[name] for name in ("PASSED", "SET", "TERM", "FROM_RECIPE")] == [
        "2",
        "a=b,c",
        "vt100",
        "set",
    ]
    assert inside["PATH"].startswith(f"{built.prefix}/bin:")


def test_gpus_chooses_what_cuda_sees_and_a_schedulers_choice_stays(built):
    granted = {"CUDA_VISIBLE_DEVICES": "3"}
    assert variables(built, env=granted)["CUDA_VISIBLE_DEVICES"] == "3"
    assert variables(built, "--gpus", "0,2")["CUDA_VISIBLE_DEVICES"] == "0,2"
    assert variables(built, "--gpus", "none", env=granted)["CUDA_VISIBLE_DEVICES"] == ""


@isolated
def test_the_callers_home_is_hidden_and_the_prefix_and_the_system_are_read_only(built):
    (built.home / "private").write_text("")
    run(built, f'test ! -e {built.home}/private && touch "$HOME/scratch" result').succeeded()
    assert (built.folder / "result").exists()
    assert not (built.home / "scratch").exists()
    for path in ("bin/new", "new"):
        assert "Read-only file system" in run(built, f"touch {built.prefix}/{path}").stderr
    assert run(built, "test -w /usr/lib || test -w /etc").status == 1


@isolated
def test_python_keeps_its_bytecode_between_runs(built):
    run(built, "python -c 'import app'").succeeded()
    assert len(list((built.prefix / ".gpuenv/bytecode").rglob("app.*.pyc"))) == 1


@isolated
def test_bind_shows_a_folder_in_place_elsewhere_or_read_only(built, tmp_path):
    (tmp_path / "file").write_text("data")
    assert run(built, f"test -e {tmp_path}/file").status == 1
    run(built, f"cp {tmp_path}/file {tmp_path}/copy", "--bind", tmp_path).succeeded()
    assert (tmp_path / "copy").read_text() == "data"
    result = run(built, "cat /data/file; touch /data/new", "--bind", f"{tmp_path}:/data:ro")
    assert result.stdout == "data"
    run(built, ":", "--bind", f"{tmp_path}:/usr/no-such-folder").failed(1, "target outside the prefix")
    assert "Read-only file system" in result.stderr


@isolated
def test_no_network_cuts_off_the_hosts_loopback_too(built):
    connect = f"bash -c 'exec 3<>/dev/tcp/{built.server.url.removeprefix('http://').replace(':', '/')}'"
    run(built, connect).succeeded()
    assert "refused" in run(built, connect, "--no-network").stderr


@isolated
def test_the_driver_comes_along_and_the_toolkit_beside_it_does_not(built, tmp_path):
    names = ["libcuda.so.1", "libnvidia-ptxjitcompiler.so.1", "libcublas.so.12"]
    for name in names:
        (tmp_path / name).write_bytes(native.library(soname=name))
    statuses = [
        run(
            built, f"python -c 'import ctypes; ctypes.CDLL(\"{name}\")'", env={"LD_LIBRARY_PATH": tmp_path}
        ).status
        for name in names
    ]
    assert statuses == [0, 0, 1]
    assert run(built, "ls -A /usr/local; test ! -e /opt").succeeded().stdout == ""


@isolated
def test_cuda_libraries_among_the_base_systems_are_masked(project):
    # A test cannot install a toolkit, so one of the system's own libraries is declared to be NVIDIA's.
    project.channel.add(package("tool", "1.0", {"share/tool.txt": ""}))
    project.build("system: [tool]").succeeded()
    library = subprocess.check_output(["c++", "-print-file-name=libstdc++.so.6"], text=True).strip()
    read = f"head -c 4 {Path(library).resolve()}"
    assert run(project, read).stdout == "\x7fELF"
    record = project.prefix / ".gpuenv/prefix.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"cuda_patterns": ["libstdc++.so*"]}))
    assert run(project, read).stdout == ""


def test_without_namespaces_it_says_so_and_runs(built, no_namespaces):
    result = run(built, "echo ran", env=no_namespaces).succeeded()
    assert result.stdout == "ran\n"
    assert "there is no sandbox here" in result.stderr
    assert "No permissions to create new namespace" in result.stderr
    assert "install the bubblewrap package" in run(built, ":", env={"PATH": "/nowhere"}).succeeded().stderr


@pytest.mark.parametrize("options", [["--require-sandbox"], ["--no-network"], ["--bind", "app.yaml:ro"]])
def test_without_namespaces_what_needs_them_is_refused(built, no_namespaces, options):
    assert run(built, "echo ran", *options, env=no_namespaces).failed(1, options[0]).stdout == ""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "no command"),
        (["--bind", "missing", "--", "true"], "No such file"),
        (["--bind", "app.yaml:relative", "--", "true"], "absolute target"),
        (["--env", "=1", "--", "true"], "NAME=VALUE"),
        (["--gpus", "first", "--", "true"], "nvidia-smi -L"),
    ],
)
def test_bad_arguments_are_refused(built, arguments, complaint):
    built.gpuenv("run", built.prefix, *arguments).failed(2, complaint)


def test_a_recipe_is_built_when_its_prefix_is_missing_or_stale(project):
    project.index.add(*(wheel("app", version, {"app.py": f"print({version})"}) for version in ("1", "2")))

    def outcome(recipe):
        project.write(recipe)
        result = project.gpuenv("run", "app.yaml", "--", "sh", "-c", "python -c 'import app'; echo $MODE")
        return result.succeeded().stdout.split(), "Built" in result.stderr

    assert outcome("packages: [app==1]") == (["1"], True)
    assert outcome("packages: [app==1]  # a comment") == (["1"], False)
    assert outcome("packages: [app==2]") == (["2"], True)
    assert outcome("packages: [app==2]\nenv: {MODE: fast}") == (["2", "fast"], True)
