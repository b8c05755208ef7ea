"""A prefix's path stays text in every file that names it, and a prefix that has left its path says so."""

import os
import shutil

import pytest
from certify.certify_harness import recipe
from kit import conda
from kit.conda import PLACEHOLDER as ROOT
from kit.files import Executable
from kit.project import GPUENV

# Each prints the root, which it names as conda's packages do.
SCRIPTS = {
    "bin/bare": f"#!/bin/sh\nroot={ROOT}\nprintf '%s\\n' \"$root\"",
    "bin/single": f"#!/usr/bin/env bash\nprintf '%s\\n' '{ROOT}'",
    "bin/double": f"#!/bin/sh\nprintf '%s\\n' \"{ROOT}\" # it's quoted",
    "bin/nested": f'#!/bin/sh\nprintf \'%s\\n\' "$(printf %s "{ROOT}")"',
    "bin/snake": f"#!{ROOT}/bin/python\nassert '{ROOT}' == \"{ROOT}\" == f'{ROOT}'\nprint('{ROOT}')",
    "bin/camel": f"#!/usr/bin/perl\nprint '{ROOT}', \"\\n\";",
}


@pytest.fixture(params=["build", "pack"])
def make(request, app):
    files = {path: Executable(text) for path, text in SCRIPTS.items()}
    app.channel.add(conda.package("scripts", "1", files, placeholders=dict.fromkeys(files, "text")))
    app.write(recipe("app", system=["scripts"]))
    if request.param == "build":
        return lambda root: app.build(None, "--prefix", root)
    app.build(None, "--pack", "app.pack", "--no-bytecode").succeeded()
    return lambda root: app.execute("sh", "app.pack", root)


def test_each_script_gets_the_path_as_it_is(app, make):
    for name in ("Ana's work", "R&D (copy) #2 {x} [*] é!"):
        make(root := app.folder / name).succeeded()
        for script in (*SCRIPTS, "bin/app"):
            assert app.execute(root / script).succeeded().stdout == f"{root}\n", script


def test_a_path_that_a_script_would_obey_is_refused(app, make):
    for name in (
        "$(touch ran)",
        "`touch ran`",
        'a";touch ran;"',
        "a\\b",
        "tab\there",
        os.fsdecode(b"caf\xe9"),
    ):
        root = app.folder / name
        result = make(root) if name.isascii() else app.gpuenv("build", "app.yaml", "--prefix", root)
        result.failed(2, "the path", "choose")
        assert not (root / "bin").exists()
    assert not list(app.root.rglob("ran"))


@pytest.fixture(params=["mv", "cp -a", "cp -r"])
def moved(request, app):
    app.gpuenv("run", "app.yaml", "true").succeeded()
    app.execute(*request.param.split(), app.folder, app.root / "moved", cwd=app.root).succeeded()
    app.folder = app.root / "moved"
    app.prefix = app.folder / ".gpuenv/app"
    return app


def test_a_moved_prefix_says_so_at_every_way_in_and_a_build_mends_it(moved):
    cure = ("moved or copied", "gpuenv build")
    for shell in ("sh", "bash", "zsh"):
        result = moved.execute(shell, "-c", '. .gpuenv/app/bin/activate || { echo "$PATH"; exit 9; }')
        assert result.failed(9, *cure).stdout == "/usr/bin:/bin\n"
    for command in ([GPUENV, "certify", moved.prefix], [moved.prefix / "bin/gpuenv-probe"]):
        result = moved.execute(*command, "--json")
        assert (result.status, result.findings("error")[0]["code"]) == (1, "moved-prefix")
    moved.gpuenv("run", moved.prefix, "true").failed(1, *cure)
    script = moved.execute(moved.prefix / "bin/app").succeeded()
    assert script.stdout == f"{moved.prefix}\n" and all(words in script.stderr for words in cure)

    assert "warning" not in moved.gpuenv("run", "app.yaml", "true").succeeded().stderr
    for shell in ("sh", "bash", "zsh"):
        mended = moved.execute(shell, "-c", ". .gpuenv/app/bin/activate && app").succeeded()
        assert (mended.stdout, mended.stderr) == (f"{moved.prefix}\n", "")


def test_a_prefix_reached_through_a_link_has_not_moved(app):
    app.build().succeeded()
    (app.root / "link").symlink_to(app.folder)
    (app.home / "script").symlink_to(app.prefix / "bin/app")
    shutil.copy(app.prefix / "bin/activate", app.home)
    script = '. "$0/.gpuenv/app/bin/activate" && . ~/activate && "$0/.gpuenv/app/bin/app" && ~/script'
    for shell in ("sh", "bash"):
        assert app.execute(shell, "-c", script, app.root / "link").succeeded().stderr == ""
    app.gpuenv("certify", app.root / "link/.gpuenv/app").succeeded()


def test_git_and_backups_pass_over_what_can_be_made_again_and_no_more(app):
    app.execute("git", "init", "-q").succeeded()
    app.build(None, "--prefix", "env").succeeded()
    for environment in ("app.yaml", "env"):
        app.gpuenv("run", environment, "sh", "-c", "touch ~/model").succeeded()
    assert app.execute("git", "status", "--porcelain").stdout == "?? app.lock\n?? app.yaml\n"

    def backed_up():
        return app.execute("sh", "-c", "tar --exclude-caches-all -c .gpuenv | tar -t").stdout

    assert "bin/python" not in backed_up()
    assert backed_up().count("/model\n") == len(list(app.folder.glob(".gpuenv/*.home")))
    (app.prefix / "lib/mine.pt").touch()
    app.build(None, "--rebuild").succeeded()
    assert "lib/mine.pt" in backed_up()
    assert (app.cache / "CACHEDIR.TAG").read_text().startswith("Signature: 8a477f597d28d172789f06886806bc55")
