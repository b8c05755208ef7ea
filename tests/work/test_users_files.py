"""gpuenv deletes or replaces only what it made."""

import json
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from certify.certify_harness import module, recipe
from kit.files import tar
from kit.project import GPUENV, finish, snapshot
from kit.wheels import wheel
from ship.ship_harness import TAG_KEY, Layout, on_base, write_base

SITE = "lib/python3.11/site-packages"
OWN_FILES = [
    "checkpoints/step-1.pt",
    "train.py",
    ".gitignore",
    ".gpuenv/notes.txt",
    "bin/my-script",
    "share/mine/data.csv",
    f"{SITE}/app/weights.bin",
    f"{SITE}/helper.py",
]


def save(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"my {path}")


def has_saved(folder, *paths):
    return all((folder / path).read_text() == f"my {path}" for path in paths)


def install_as_pip_does(prefix, name, files):
    record = f"{name}-1.0.dist-info/RECORD"
    save(prefix / SITE, record, *files)
    (prefix / SITE / record).write_text("".join(f"{path},,\r\n" for path in (record, *files)))


@pytest.fixture(params=["build", "pack"])
def make(request, app):
    """Makes `env` from a recipe, in either of the two ways."""

    def make(*packages):
        if request.param == "build":
            return app.build(recipe(*packages), "--prefix", "env")
        app.build(recipe(*packages), "--pack", "app.pack", "--no-bytecode").succeeded()
        return app.execute("sh", "app.pack", "env", "--certify", "linked")

    app.prefix = app.folder / "env"
    make("app==1").succeeded()
    return make


@pytest.mark.parametrize("paths", [OWN_FILES, OWN_FILES[-2:]], ids=["at the top too", "only deep inside"])
def test_files_saved_in_a_prefix_stay_where_they_are(app, make, paths):
    save(app.prefix, *paths)
    (app.prefix / "lib/link").symlink_to("/nowhere")
    app.index.add(wheel("more", "1", {"more-1.data/data/share/more.txt": ""}))
    make("app==2", "more").succeeded()
    assert has_saved(app.prefix, *paths)
    assert os.readlink(app.prefix / "lib/link") == "/nowhere"
    assert (app.prefix / "share/more.txt").exists()
    assert app.python("import app.late") == "2"
    assert not list(app.folder.rglob(".gpuenv-*"))


def test_a_file_of_the_users_that_a_new_package_also_has_stops_the_build(app, make):
    save(app.prefix, f"{SITE}/other.py")
    app.index.add(module("other"))
    before = snapshot(app.prefix)
    make("app==2", "other").failed(2, "other.py", "did not make")
    assert snapshot(app.prefix) == before


def test_an_edited_file_is_replaced_and_the_edit_is_saved_and_named(app, make):
    (app.site_packages / "app/late.py").unlink()
    save(app.prefix, f"{SITE}/app/late.py")
    result = make("app==2").succeeded()
    assert app.python("import app.late") == "2"
    (saved,) = app.folder.glob("**/*saved*/1")
    assert str(saved) in result.stderr and "late.py" in result.stderr
    assert has_saved(saved, f"{SITE}/app/late.py")
    assert [path.name for path in saved.rglob("*") if path.is_file()] == ["late.py"]


def test_what_pip_added_goes_and_is_named(app, make):
    install_as_pip_does(
        app.prefix, "extra", ["extra/__init__.py", "../../../bin/extra", "../../../etc/extra"]
    )
    save(app.prefix, f"{SITE}/extra/__pycache__/__init__.pyc")
    assert "extra 1.0" in make("app==2").succeeded().stderr
    assert not list(app.prefix.rglob("extra*"))


def test_a_warning_about_the_old_prefix_is_given_once(app):
    app.build().succeeded()
    install_as_pip_does(app.prefix, "extra", ["extra.py"])
    assert [finding["code"] for finding in app.build().findings("warning")] == ["packages-removed"]
    assert not app.build().healthy().json["changed"]


def test_a_project_may_live_in_its_prefix(app):
    (home := app.folder / "both").mkdir()
    script = '"$0" build ../app.yaml --prefix . && cp ../app.yaml . && echo mine >train.py && '
    script += '"$0" build app.yaml --prefix . --rebuild && cat train.py app.yaml >&2 && bin/app'
    result = app.execute("sh", "-c", script, GPUENV, cwd=home).succeeded()
    assert result.stderr.endswith("mine\npackages: [app==1]")
    assert not (home / ".gitignore").exists()


def test_a_rebuild_that_run_sets_off_keeps_them_too_and_so_does_one_that_fails(app, either_way):
    app.build().succeeded()
    save(app.prefix, *OWN_FILES)
    app.write("packages: [app==2]\ncheck: {run: ['false']}")
    app.gpuenv("run", "app.yaml", "true", env=either_way).failed(1)
    assert has_saved(app.prefix, *OWN_FILES) and app.python("import app.late") == "1"
    app.write("packages: [app==2]")
    app.gpuenv("run", "app.yaml", "true", env=either_way).succeeded()
    assert has_saved(app.prefix, *OWN_FILES) and app.python("import app.late") == "2"


@pytest.mark.parametrize("paths", [OWN_FILES, OWN_FILES[-2:]], ids=["entry by entry", "in one exchange"])
def test_a_rebuild_that_is_killed_at_any_rename_loses_nothing(app, paths):
    app.build("packages: [app==2]").succeeded()
    app.build("packages: [app==1]").succeeded()
    save(app.prefix, *paths)
    command = [GPUENV, "build", "app.yaml", "--certify", "linked", "--rebuild"]
    for call in ("rename", "renameat2"):
        for count in range(1, 100):
            killer = ["strace", "-o", os.devnull, "-e", f"inject={call}:signal=KILL:when={count}"]
            if app.execute(*killer, *command).status == 0:
                break
            app.build().succeeded()
            assert has_saved(app.prefix, *paths), (call, count)
            assert app.python("import app.late") == "1"
            assert not list(app.prefix.parent.glob(".gpuenv-*"))
        assert call != "rename" or count > len(paths)


def test_prune_and_verify_remove_only_the_caches_own(app):
    app.build().succeeded()
    theirs = [
        "tmp/thesis.txt",
        "tmp/0123456789abcdef/a",
        "store/v1/notes/a",
        "git/v1/repo/a",
        "prefixes/list",
    ]
    save(app.cache, *theirs)
    os.utime(app.cache / "tmp/0123456789abcdef", (0, 0))
    save(app.cache, "tmp/gpuenv-0123456789abcdef/left-by-a-killed-build")
    app.build(None, "--pack", "app.pack", "--no-bytecode").succeeded()
    app.gpuenv("cache", "verify").succeeded()
    app.gpuenv("cache", "prune", "--all").succeeded()
    assert has_saved(app.cache, *theirs)
    assert not list(app.cache.glob("tmp/gpuenv-*")) and not list(app.cache.glob("store/v1/*/manifest"))


OUTPUTS = {"--pack": "train.py", "--image": "data.tar", "--layer": "backup.tar.gz"}


@pytest.mark.parametrize("option", OUTPUTS)
def test_an_output_replaces_only_an_empty_file_or_an_earlier_one_unless_forced(app, option):
    write_base(app.folder / "base")
    file = app.folder / OUTPUTS[option]
    app.write(on_base("app"))
    arguments = (option, file.name, "--no-bytecode")
    saved_image = tar(
        {str(path.relative_to(app.folder / "base")): "{}" for path in app.folder.glob("base/*")}
    )
    for content in (b"print('mine')", tar({"opt/gpuenv/a": "mine"}, "gz"), saved_image):
        file.write_bytes(content)
        app.build(None, *arguments).failed(2, file.name, "--force", code="bad-output")
        assert (file.read_bytes(), app.downloads()) == (content, [])
    app.build(None, *arguments, "--force").succeeded()
    earlier = file.read_bytes()
    app.build(on_base("app==1"), *arguments).succeeded()
    assert file.read_bytes() != earlier
    shutil.copy(file, app.folder / "other-kind.tar")
    for other in OUTPUTS.keys() - {option}:
        app.build(None, other, "other-kind.tar").failed(2, code="bad-output")
    file.write_bytes(b"")
    app.build(None, *arguments).succeeded()


@pytest.mark.parametrize("content", ["mine", '{"bomFormat": "CycloneDX", "metadata": {"tools": ["syft"]}}'])
def test_export_and_the_probe_overwrite_only_their_own(app, content):
    app.build().succeeded()
    probe = [app.prefix / "bin/gpuenv-probe", "--certify", "linked", "--output", "out.json"]
    for command in (probe, [GPUENV, "export", "app.yaml", "-o", "out.json"]):
        (app.folder / "out.json").write_text(content)
        app.execute(*command).failed(2, "out.json", "in the way")
        assert (app.folder / "out.json").read_text() == content
        (app.folder / "out.json").unlink()
        assert [app.execute(*command).status for _ in range(2)] == [0, 0]


def test_a_lock_that_is_a_link_stays_one(app):
    app.lock().succeeded()
    app.lock_file.rename(shared := app.root / "shared.lock")
    app.lock_file.symlink_to(shared)
    app.lock("packages: [app==2]").succeeded()
    assert app.lock_file.is_symlink() and "app-2-" in shared.read_text()


def test_each_recipe_keeps_its_image_in_a_layout_that_they_share(app):
    recipes = ["a.yaml", "b.yaml", "one/recipe.yaml", "two/recipe.yaml"]
    for name in recipes:
        write_base((app.folder / name).parent / "base")
        (app.folder / name).write_text(on_base("app", env={"FROM": name}))
    options = ["--image", "out", "--certify", "linked", "--no-bytecode", "--json"]
    for _ in range(2):
        builds = [app.start(GPUENV, "build", name, *options) for name in recipes]
        tags = [finish(build).succeeded().json["image"]["tag"] for build in builds]
        assert [Layout(app.folder / "out", tag).env["FROM"] for tag in tags] == recipes
        assert len(Layout(app.folder / "out", "latest").index["manifests"]) == len(recipes)
    for tag in tags:
        app.execute("skopeo", "copy", f"oci:out:{tag}", "dir:copy").succeeded()


def test_another_tools_image_in_a_layout_stays(app):
    digest = write_base(app.folder / "base", config={"Env": []})
    app.build(on_base("app"), "--image", "base", "--no-bytecode").succeeded()
    theirs = Layout(app.folder / "base", "latest")
    assert theirs.entry["digest"] == digest and theirs.files
    assert [entry["annotations"][TAG_KEY] for entry in theirs.index["manifests"]] == ["latest", "app:latest"]


@pytest.mark.parametrize("keys", [{}, {"check": {"run": ["true"]}}], ids=["plain", "with a check"])
def test_of_sixteen_builds_at_once_one_builds_and_all_succeed(app, keys):
    app.write(recipe("app", **keys))
    # The first to get the turn is held up until all the others have said that they wait.
    path = app.index.file_path(wheel("app", "2"))
    content, (reader, writer) = app.server.files[path], os.pipe()
    app.server.files[path] = lambda: (os.read(reader, 1), os.write(writer, b"x"), content)[2]
    command = [GPUENV, "build", "app.yaml", "--json"]
    builds = [app.start(*command, env={"CUDA_VISIBLE_DEVICES": n}, bufsize=0) for n in range(16)]
    first_lines = [build.stderr.readline() for build in builds]
    os.write(writer, b"x")
    assert sum(line.startswith(b"Waiting") for line in first_lines) == 15
    assert sorted(finish(build).healthy().json["changed"] for build in builds) == [False] * 15 + [True]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two other users")
@pytest.mark.parametrize("mode", [0o2775, 0o775], ids=["setgid", "plain"])
def test_a_groups_cache_serves_its_second_user_under_umask_022(app, mode):
    with tempfile.TemporaryDirectory() as name:
        (top := Path(name)).chmod(0o755)
        for program in ("gpuenv", "gpuenv-probe"):
            shutil.copy(GPUENV.with_name(program), top)
        (top / "cache").mkdir()
        os.chown(top / "cache", 0, 60000)
        (top / "cache").chmod(mode)

        def as_user(user, *arguments):
            home = top / str(user)
            identity = {"user": user, "group": user, "extra_groups": [60000], "umask": 0o022}
            env = {"GPUENV_CACHE_DIR": top / "cache", "HOME": home}
            return app.execute(top / "gpuenv", *arguments, cwd=home, env=env, **identity).succeeded()

        for user, version in ((60001, 1), (60002, 2)):
            (top / str(user)).mkdir()
            os.chown(top / str(user), user, user)
            (top / f"{user}/app.yaml").write_text(recipe(f"app=={version}"))
            as_user(user, "build", "app.yaml", "--certify", "linked")
            assert not (top / f"{user}/.cache").exists()
            assert stat.S_IMODE((top / f"{user}/.gpuenv/app/lib").stat().st_mode) == 0o755
        assert sum(name.startswith("python") for name in app.downloads()) == 1
        as_user(60002, "cache", "prune", "--all")
        assert not list(top.glob("cache/**/manifest"))


def test_init_leaves_no_recipe_on_a_full_disk(app, namespaces):
    script = 'cd "$1"; cat /dev/zero >full 2>/dev/null; "$0" init; status=$?; ls; exit $status'
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", app.home]
    assert app.execute(*small, "sh", "-c", script, GPUENV, app.home).failed(3, "No space").stdout == "full\n"


def test_a_copied_cache_is_whole_and_its_layers_are_used(app):
    app.build(recipe("app"), "--pack", "app.pack", "--no-bytecode").succeeded()
    subprocess.run(["cp", "-r", app.cache, app.root / "copy"], check=True)
    env = {"GPUENV_CACHE_DIR": app.root / "copy"}
    app.gpuenv("cache", "verify", env=env).succeeded()
    assert "Compressing" not in app.build(None, "--pack", "app.pack", "--no-bytecode", env=env).stderr
    blob = next(app.root.glob("copy/layers/v1/*/blob"))
    blob.chmod(0o644)
    blob.write_bytes(blob.read_bytes()[::-1])
    app.gpuenv("cache", "verify", env=env).failed(1, "a layer")


def test_build_registers_a_kernel_and_leaves_other_kernels_alone(app):
    kernels = app.home / ".local/share/jupyter/kernels"
    app.build(None, "--kernel").failed(2, "add ipykernel", code="no-ipykernel")
    assert not app.prefix.exists()
    app.index.add(module("ipykernel_launcher", "import sys; print(sys.prefix)"))
    app.build("packages: [ipykernel_launcher]").succeeded()
    for option, name in (("--kernel", "app"), ("--kernel", "app"), ("--kernel=My Env", "my-env")):
        assert app.build(None, option).succeeded().json["kernel"] == str(kernels / name)
        command = json.loads((kernels / name / "kernel.json").read_text())["argv"]
        assert app.execute(*command).stdout == f"{app.prefix}\n"

    save(kernels, "python3/kernel.json")
    app.build(None, "--kernel=python3").failed(2, "did not make", "--kernel=NAME")
    app.build(None, "--pack", "app.pack", "--no-bytecode").succeeded()
    app.execute("sh", "app.pack", "env", "--kernel=python3").failed(2, "did not make")
    assert has_saved(kernels, "python3/kernel.json")
    app.build(None, "--kernel=python3", "--force").succeeded()
    assert str(app.prefix) in (kernels / "python3/kernel.json").read_text()
