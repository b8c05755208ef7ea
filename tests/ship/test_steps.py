"""What makes an image fit to deploy."""

import pytest
from kit.files import Executable, Symlink
from kit.wheels import wheel
from ship_harness import Layout, host_root, on_base, write_base

pytestmark = pytest.mark.usefixtures("namespaces")


@pytest.fixture
def ship(project):
    project.index.add(wheel("app", "1.0", {"app.py": "name = 'app'"}))
    write_base(project.folder / "base", host_root() | {"etc/old": "x", "etc/out": Symlink(str(project.home))})
    return lambda env=None, **image: project.build(on_base("app", image=image), "--image", "out", env=env)


def image_of(project):
    return Layout(project.folder / "out")


def test_ports_and_a_healthcheck(project, ship):
    ship(
        expose=[8000, "53/UDP"], healthcheck={"cmd": "cat /ready", "interval": "2m", "retries": 3}
    ).succeeded()
    config = image_of(project).config["config"]
    assert config["ExposedPorts"] == {"8000/tcp": {}, "53/udp": {}}
    assert config["Healthcheck"] == {
        "Test": ["CMD", "/bin/sh", "-c", "cat /ready"],
        "Interval": 120 * 10**9,
        "Retries": 3,
    }


def test_a_step_runs_on_the_images_own_files_and_its_changes_are_a_layer(project, ship):
    (project.folder / "make.py").write_text("import app; open('made', 'w').write(app.name)")
    steps = [
        "python make.py && rm /etc/old && cat made > /tmp/gone",
        f"test ! -e '{project.recipe}' && cat made > again",
    ]
    ship(workdir="/app", files={"make.py": "."}, run=steps).healthy()
    image = image_of(project)
    assert [sorted(image.members(layer)) for layer in image.layers[-2:]] == [
        ["app", "app/made", "etc", "etc/.wh.old"],
        ["app", "app/again"],
    ]
    assert image.files["app/again"] == b"app"


def test_a_step_runs_again_only_when_what_it_sees_has_changed(project, ship):
    def runs(**changed):
        for name, text in changed.items():
            (project.folder / name).write_text(text)
        step = {"cmd": "cat /app/* > /seen", "inputs": ["fetch"]}
        return (
            "Running"
            in ship(workdir="/app", files={"fetch": ".", "serve": "."}, run=[step]).succeeded().stderr
        )

    assert [runs(fetch="a", serve="b"), runs(), runs(serve="c"), runs(fetch="d")] == [
        True,
        False,
        False,
        True,
    ]
    assert image_of(project).files["seen"] == b"d"


def test_the_network_is_there_only_on_request_and_the_build_says_what_follows(project, ship):
    port = int(project.server.url.rpartition(":")[2])
    command = ["python", "-c", f"import socket; socket.socket().connect(('127.0.0.1', {port}))"]
    ship(run=[{"cmd": command}]).failed(1, "network: true", code="step-failed")
    (warning,) = ship(run=[{"cmd": command, "network": True}]).succeeded().findings("warning")
    assert warning["code"] == "not-reproducible"


def test_a_secret_reaches_the_step_and_no_layer_cache_or_message(project, ship):
    env = {"TOKEN": "opensesame"}

    def step(command):
        return [{"cmd": command, "secrets": ["TOKEN"]}]

    ship(run=step("true")).failed(2, "TOKEN, which is not set")
    results = [
        ship(env, run=step('echo "$TOKEN" > /leak')).failed(1, "wrote the secret TOKEN to /leak"),
        ship(env, run=step('echo "$TOKEN"; false')).failed(1, "***"),
        ship(env, run=step('echo "${#TOKEN}" > /length')).succeeded(),
    ]
    assert image_of(project).files["length"] == b"10\n"
    written = [
        path.read_bytes() for path in project.root.rglob("*") if path.is_file() and "/store/" not in str(path)
    ]
    assert not [
        text
        for text in written + [(each.stdout + each.stderr).encode() for each in results]
        if b"opensesame" in text
    ]


def test_a_step_changes_neither_the_store_nor_the_host(project, ship):
    ship(run="echo > /opt/gpuenv/lib/python3.11/site-packages/app.py").failed(1, "Read-only")
    write_base(project.folder / "other", host_root() | {"out": Symlink(str(project.home))}, {"out/file": "x"})
    ship(base="./other", run=":").succeeded()
    assert not (project.home / "file").exists()


def test_apt_gets_the_names_as_arguments_and_its_layer_lies_on_the_base(project, ship):
    ship(apt=["git"]).failed(2, "no apt-get")
    write_base(
        project.folder / "debian",
        host_root() | {"usr/bin/apt-get": Executable('#!/bin/sh\necho "$@" >> /calls')},
    )
    assert "not-reproducible" in ship(base="./debian", apt=["git", "g++=4:12"]).succeeded().stdout
    image = image_of(project)
    assert list(image.members(image.layers[1])) == ["calls"]
    assert b"--no-install-recommends git g++=4:12\n" in image.files["calls"]


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ({"expose": "8080:80"}, "not a port"),
        ({"healthcheck": {"cmd": "x", "timeout": "soon"}}, "length of time"),
        ({"apt": "git; rm x"}, "not a package"),
        ({"apt": "git", "base": "minimal"}, "debian:12-slim"),
        ({"run": [{"cmd": "x", "secrets": "A=b"}]}, "never by its value"),
        ({"run": [{"cmd": "x", "inputs": "/absent"}]}, "does not put there"),
    ],
)
def test_a_mistake_is_an_input_error(ship, image, words):
    ship(**image).failed(2, words)


def test_a_name_in_place_of_a_folder_works_with_a_warning(project, ship):
    result = project.build(on_base("app"), "--image", "app:1").succeeded()
    assert 'tag: "app:1"' in result.findings("warning")[0]["hint"]
    assert (project.folder / "app:1/index.json").exists()
