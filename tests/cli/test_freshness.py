"""A result is made again when anything that it depends on has changed."""

import pytest
from kit.sources import source_archive
from kit.wheels import wheel


def test_a_wheel_is_built_again_when_its_variables_change(project):
    project.index.add(source_archive("app", "1.0", script="import os\nresult = os.environ['FLAG']"))
    for flag in ("a", "b"):
        project.write(f"packages: [app]\nbuild: {{app: {{env: {{FLAG: {flag}}}}}}}")
        assert (
            project.gpuenv("run", "app.yaml", "python", "-c", "import app; print(app.built)").stdout
            == f"{flag}\n"
        )


@pytest.mark.parametrize("file", ["main.tar.gz", "app-1.0-py3-none-any.whl"])
def test_an_upgrade_fetches_an_address_again(project, file):
    def publish(value, requires=()):
        made = (
            wheel("app", "1.0", {"app.py": f"value = {value}"}, requires=requires)
            if file.endswith(".whl")
            else source_archive("app", "1.0", module=f"value = {value}", requires=requires)
        )
        return project.server.put(f"/files/{file}", made.content)

    project.index.add(wheel("lib", "1"))
    project.build(f"packages: ['app @ {publish(1)}']").succeeded()
    publish(2, ["lib"])
    project.build(None, "--rebuild").succeeded()
    assert project.python("import app; print(app.value)") == "1"
    assert "lib" in project.lock(None, "--upgrade").pins
    project.build(None, "--offline").succeeded()
    assert project.python("import app; print(app.value)") == "2"


def test_a_change_to_the_users_own_knowledge_is_noticed(project):
    project.index.add(wheel("app", "1.0", {"app.py": ""}))
    (folder := project.root / "knowledge").mkdir()
    env = {"GPUENV_RECIPES": folder}
    assert [project.build("packages: [app]", env=env).json["changed"] for _ in "12"] == [True, False]
    (folder / "ours.yaml").write_text("packages: [{names: app, loaded-check: 'pass'}]")
    assert project.build(None, env=env).json["changed"]
    (folder / "ours.yaml").write_text("packages: [{names: app, loaded-check: 'raise OSError(7)'}]")
    project.gpuenv("run", "app.yaml", "true", env=env).failed(1, "OSError: 7")


def test_a_store_entry_whose_manifest_lacks_a_field_is_fetched_again(project):
    project.index.add(wheel("app", "1.0", {"app.py": ""}))
    project.build("packages: [app]").succeeded()
    for manifest in project.cache.glob("store/v1/*/manifest"):
        manifest.write_text(manifest.read_text().replace('"sha256"', '"other"'))
    project.server.log.clear()
    project.build(None, "--rebuild").succeeded()
    assert len(project.downloads()) == 2
