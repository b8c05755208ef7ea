import subprocess

import pytest
from kit import frameworks as fw
from kit.project import snapshot
from kit.sources import source_archive, write_source
from kit.wheels import wheel


def git(folder, *arguments) -> str:
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def commit(folder) -> str:
    for arguments in ["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "change"]:
        git(folder, *arguments)
    return git(folder, "rev-parse", "HEAD")


def test_an_sdist_is_built_once_with_locked_tools_that_stay_out_of_the_prefix(project):
    script = "import tool, helper; result = tool.version"
    project.index.add(
        wheel("tool", "1.0", {"tool.py": "version = 1"}),
        wheel("helper", "1.0", {"helper.py": ""}),
        wheel("lib", "1.0"),
    )
    project.index.add(
        source_archive(
            "app", "1.0", requires=["lib"], build_requires=["tool"], more=["helper"], script=script
        )
    )
    assert set(project.resolve("packages: [app]").pins) == {"app", "lib", "python"}
    assert project.downloads() == []

    assert set(project.build().pins) == {"app", "lib", "python"}
    assert project.python("import app; print(app.built)") == "1"
    assert "Building" not in project.build().succeeded().stderr

    project.index.add(wheel("tool", "2.0", {"tool.py": "version = 2"}))
    project.build(None, "--locked", env={"GPUENV_CACHE_DIR": project.root / "fresh"}).succeeded()
    assert project.python("import app; print(app.built)") == "1"
    project.lock(None, "--upgrade", "app").succeeded()
    project.build(None, "--offline").succeeded()
    assert project.python("import app; print(app.built)") == "2"


def test_a_build_has_no_network_no_home_and_the_same_paths_everywhere(project, namespaces):
    (project.home / "secret").write_text("")
    script = f"""import os, sys
devices = [line.split(":")[0].strip() for line in open("/proc/net/dev") if ":" in line]
result = "eth0" in devices, os.path.exists("{project.home}/secret"), "TOKEN" in os.environ
result += os.environ["FLAG"], sys.prefix"""
    project.index.add(source_archive("app", "1.0", script=script))
    project.build("packages: [app]\nbuild: {app: {env: {FLAG: x}}}", env={"TOKEN": "1"}).healthy()
    assert project.python("import app; print(*app.built)") == "False False False x /run/gpuenv/build/python"


def test_the_wheel_overrules_what_the_archive_claimed(project):
    project.index.add(
        source_archive("app", "1.0", requires=["real"], claims=["false"]),
        wheel("real", "1"),
        wheel("false", "1"),
    )
    assert set(project.lock("packages: [app]").pins) == {"app", "real", "python"}


def test_a_failed_build_shows_the_end_of_its_log_and_changes_nothing(project):
    script = "for n in range(99): print('line', n)\nraise SystemExit('no header')"
    project.index.add(source_archive("app", "1.0", script=script))
    project.write("packages: [app]")
    before = snapshot(project.folder)
    result = project.build().failed(
        1, "app 1.0 could not be built", "line 98", "no header", code="build-failed"
    )
    assert "line 1\n" not in result.stderr
    with open(result.findings("error")[0]["file"]) as log:
        assert log.readline() == "line 0\n"
    assert snapshot(project.folder) == before


def test_source_is_built_only_where_no_wheel_was_meant_unless_the_recipe_says_so(project):
    project.index.add(*(source_archive("app", version) for version in ("0.1", "1.0", "2.0")))
    project.index.add(wheel("app", "1.0"), wheel("app", "2.0", tag="cp39-cp39-manylinux2014_x86_64"))

    def file(text):
        return project.resolve(text).succeeded().json["packages"][0]["file"]

    assert file("packages: [app]") == "app-1.0-py3-none-any.whl"
    assert file("packages: [app<1]") == "app-0.1.tar.gz"
    assert file("packages: [app==2.0]") == "app-2.0.tar.gz"
    assert "build: {app: {}}" in project.resolve("packages: [app>1]").failed(1, code="no-wheel").hints
    assert file("packages: [app]\nbuild: {app: {}}") == "app-2.0.tar.gz"
    assert file("packages: [app==1.0]\nbuild: {app: {always: true}}") == "app-1.0.tar.gz"


def test_an_extension_is_built_against_the_locked_framework_that_its_setup_imports(stack):
    stack.index.add(fw.torch("2.3.1"), fw.torch("2.5.1"), wheel("app", "1.0", requires=["torch<2.4", "ops"]))
    script = "import importlib.metadata as m; result = m.version('torch')"
    stack.index.add(
        source_archive("ops", "1.0", script=script, files={"setup.py": "from torch.utils import x"})
    )
    stack.build("python: 3.11\npackages: [app]").succeeded()
    assert stack.python("import ops; print(ops.built)") == "2.3.1"


def test_a_folder_is_built_again_when_its_code_changes_and_its_lock_stays(project):
    write_source(project.folder, "mine", module="value = 1")
    project.build("packages: [.]").succeeded()
    lock = project.lock_file.read_text()
    assert str(project.root) not in lock
    assert "Building" not in project.build().stderr
    (project.folder / "module.py").write_text("value = 2")
    assert (
        project.gpuenv(
            "run", "app.yaml", "--locked", "--", "python", "-c", "import mine; print(mine.value)"
        ).stdout
        == "2\n"
    )
    assert project.lock_file.read_text() == lock
    assert not list(project.folder.glob("__pycache__"))


@pytest.mark.parametrize(
    "line",
    ["mine @ git+{}@main#subdirectory=sub", "git+{}#subdirectory=sub&egg=mine", "git+{}#subdirectory=sub"],
)
def test_a_repository_is_locked_to_its_commit(project, line):
    repository = project.root / "repository"
    write_source(repository / "sub", "mine", module="value = 1")
    first = commit(repository)
    text = f'packages: ["{line.format(repository.as_uri())}"]'
    project.lock(text).succeeded()
    assert first in project.lock_file.read_text()

    (repository / "sub/module.py").write_text("value = 2")
    second = commit(repository)
    project.build(text + "\nexclude: [other]", env={"GPUENV_CACHE_DIR": project.root / "fresh"}).succeeded()
    assert project.python("import mine; print(mine.value)") == "1"
    project.lock(None, "--upgrade", "mine").succeeded()
    assert second in project.lock_file.read_text()


@pytest.mark.parametrize(
    ("line", "status", "word"),
    [
        ("./absent", 2, "there is no"),
        ("./empty", 2, "neither pyproject.toml nor setup.py"),
        ("other @ ./mine", 2, "holds mine, not other"),
        ("git+file:///absent/repository", 3, "cannot check out"),
        ("git+ext::sh/x", 2, "not an address that gpuenv clones"),
    ],
)
def test_a_bad_reference_is_named(project, line, status, word):
    (project.folder / "empty").mkdir()
    write_source(project.folder / "mine", "mine")
    project.lock(f'packages: ["{line}"]').failed(status, word)


def test_packages_that_need_each_other_to_build_are_refused(project):
    project.index.add(
        source_archive("a", "1", build_requires=["b"]), source_archive("b", "1", build_requires=["a"])
    )
    project.lock("packages: [a]").failed(1, "needs itself")


def test_an_import_that_setup_can_do_without_is_not_supplied(project):
    setup = "import numpy\ntry:\n    from Cython import Build\nexcept ImportError:\n    pass\n"
    project.index.add(wheel("numpy", "1"), source_archive("app", "1", files={"setup.py": setup}))
    project.lock("packages: [app]").succeeded()
    assert 'name: "numpy"' in project.lock_file.read_text()


def test_an_archive_that_only_downloads_is_not_built(project):
    project.index.add(source_archive("stub", "10.0"))
    (facts := project.root / "facts").mkdir()
    (facts / "stub.yaml").write_text("packages: [{names: stub, source-downloads: true, hint: ask its maker}]")
    refused = project.resolve("packages: [stub]", env={"GPUENV_RECIPES": facts})
    refused.failed(1, "downloads its wheel", "ask its maker")
