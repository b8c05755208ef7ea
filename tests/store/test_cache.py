import os
import subprocess

import pytest
from kit import frameworks as fw
from kit.project import GPUENV
from kit.wheels import wheel


@pytest.fixture
def built(project):
    # The store lengthens, shortens and retags run paths, and its checksums must follow each edit.
    paths = {"a": "/far/away:$ORIGIN/x", "b": "$ORIGIN"}
    project.index.add(wheel("app", "1.0", {"app.py": "value = 1"}, requires=paths))
    project.index.add(
        *(fw.native_wheel(name, "1.0", runpath=path, executable_stack=True) for name, path in paths.items())
    )
    project.build("packages: [app]").succeeded()
    return project


def cache(project, *arguments):
    return project.gpuenv("cache", *arguments, "--json")


def overwrite(file, text):
    file.chmod(0o644)
    file.write_text(text)


def test_prune_goes_by_the_last_use_and_leaves_prefixes_working(built):
    assert cache(built, "info").json["parts"]["store"]["entries"] == 4
    for entry in (built.cache / "store/v1").iterdir():
        os.utime(entry, (0, 0))
    built.lock("packages: [a]").succeeded()
    assert cache(built, "prune").json["removed"]["entries"] == 2
    cache(built, "prune", "--all").succeeded()
    assert cache(built, "info").json["parts"]["store"]["entries"] == 0
    assert built.python("import app; print(app.value)") == "1"
    cache(built, "prune", "--days", "soon").failed(2, "--days")


def test_a_file_changed_through_a_prefix_is_fetched_again_and_the_prefix_is_named(built):
    cache(built, "verify").succeeded()
    overwrite(built.site_packages / "app.py", "value = 2")
    result = built.build(None, "--prefix", "second").succeeded()
    assert "app.py" in result.stderr
    assert next((built.folder / "second").rglob("app.py")).read_text() == "value = 1"
    assert cache(built, "verify").failed(1, "app.py").json["damaged_prefixes"] == [str(built.prefix)]
    built.build().succeeded()
    cache(built, "verify").succeeded()


def test_verify_finds_a_change_that_kept_the_size_and_the_time(built):
    file = built.site_packages / "app.py"
    before = file.stat()
    overwrite(file, "value = 2")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cache(built, "verify").failed(1, code="damaged-cache").json["damaged_prefixes"] == [
        str(built.prefix)
    ]
    built.build().succeeded()
    assert built.python("import app; print(app.value)") == "1"


def test_eight_builds_and_a_prune_share_one_store(built):
    def start(*arguments):
        return subprocess.Popen(
            [GPUENV, *arguments, "-q"], cwd=built.folder, env=built.env, stdout=subprocess.DEVNULL
        )

    cache(built, "prune", "--all").succeeded()
    builds = [("build", "app.yaml", "--certify", "linked", "--prefix", f"p{n}") for n in range(8)]
    running = [start(*arguments) for arguments in (*builds[:4], ("cache", "prune", "--all"), *builds[4:])]
    assert [process.wait() for process in running] == [0] * 9
    for n in range(8):
        built.execute(f"p{n}/bin/python", "-c", "import app, a, b").succeeded()


def test_a_read_only_store_gives_what_it_has(built, namespaces):
    built.index.add(wheel("more", "1.0"))
    built.write("packages: [app, more]")
    built.server.log.clear()
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", built.cache, built.cache]
    built.execute(*read_only, GPUENV, "build", "app.yaml", "--certify", "linked").succeeded()
    assert built.downloads() == ["more-1.0-py3-none-any.whl"]
    assert built.python("import app; print(app.value)") == "1"


def test_a_store_on_another_file_system_is_copied_from(built, namespaces):
    elsewhere = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", built.cache]
    built.execute(*elsewhere, GPUENV, "build", "app.yaml", "--certify", "linked", "--rebuild").succeeded()
    assert (built.site_packages / "app.py").stat().st_nlink == 1
    assert built.python("import app, a, b; print(app.value)") == "1"
