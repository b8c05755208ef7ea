"""What pip accepts, gpuenv does."""

import yaml
from kit.sources import source_archive, write_source
from kit.wheels import wheel


def test_a_local_package_may_name_a_dependency_by_address(project):
    inner = wheel("inner", "1.0", {"inner.py": "value = 7"})
    (project.root / inner.filename).write_bytes(inner.content)
    write_source(
        project.root / "middle", "middle", requires=[f"inner @ {(project.root / inner.filename).as_uri()}"]
    )
    write_source(project.folder / "app", "app", requires=[f"middle @ {(project.root / 'middle').as_uri()}"])
    for arguments in (), ("--locked", "--rebuild"):
        project.build("packages: [./app]", *arguments).succeeded()
        assert project.python("import inner; print(inner.value)") == "7"


def test_a_package_of_the_index_may_not(project):
    project.index.add(wheel("app", "1.0", requires=["inner @ https://example.invalid/inner-1.0.tar.gz"]))
    project.resolve("packages: [app]").failed(1, "may not name another by its address", "if you trust it")


def test_a_build_has_the_network_only_when_asked_and_the_lock_says_so(project, namespaces):
    port = int(project.server.url.rpartition(":")[2])
    script = f"import socket; socket.socket().connect((b'127.0.0.1', {port})); result = 'reached'"
    project.index.add(source_archive("app", "1.0", script=script))
    assert "network: true" in project.build("packages: [app]").failed(1, code="build-failed").hints
    project.build("packages: [app]\nbuild: {app: {network: true}}").succeeded()
    assert project.python("import app; print(app.built)") == "reached"
    assert yaml.safe_load(project.lock_file.read_text())["packages"][0]["network"]


def test_config_settings_reach_the_build_system(project):
    script = "import sys; result = sys._getframe(1).f_locals['config_settings']"
    project.index.add(source_archive("app", "1.0", script=script))
    line = "app --config-settings a=1 -C b=2 --config-settings=b=3 --global-option='--cuda_ext'"
    (project.folder / "requirements.txt").write_text(line)
    project.build("requirements: requirements.txt").healthy()
    assert project.python("import app; print(app.built)") == str(
        {"--global-option": ["--cuda_ext"], "a": "1", "b": ["2", "3"]}
    )


def test_a_prerelease_is_taken_only_when_nothing_else_will_do(project):
    project.index.add(wheel("base", "1.0"), wheel("base", "2.0rc1"), wheel("loose", "1.0", requires=["base"]))
    project.index.add(wheel("app", "1.0"), wheel("app", "2.0", requires=["base>1"]))
    assert project.resolve("packages: [loose]").pins["base"] == "1.0"
    assert project.resolve("packages: [loose, app]").pins["base"] == "2.0rc1"


def test_an_older_python_is_better_than_a_prerelease(project):
    project.add_pythons("3.10.16")
    project.index.add(wheel("app", "1.0", tag="cp310-cp310-manylinux2014_x86_64"), wheel("app", "2.0rc1"))
    assert project.resolve("packages: [app]").pins == {"app": "1.0", "python": "3.10.16"}
