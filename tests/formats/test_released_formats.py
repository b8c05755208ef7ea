"""Each folder here holds files as a release wrote them. Later releases must open them unedited."""

import json
import shutil
from pathlib import Path

import pytest
from kit.wheels import wheel

RELEASES = sorted(Path(__file__).parent.glob("v*"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_its_lock_is_still_fresh_for_its_recipe(project, release):
    for name in ("app.yaml", "app.lock"):
        shutil.copy(release / name, project.folder)
    assert project.resolve(None, "--offline").pins == {"app": "1.0", "lib": "2.0", "python": "3.11.9"}


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_its_store_is_used_without_a_download(project, release):
    archive = wheel("app", "1.0", {"app.py": "value = 1\n"}, requires=["lib"])
    project.index.add(archive)
    manifest = json.loads((release / "entry/manifest").read_text().splitlines()[0])
    assert manifest["sha256"] == archive.sha256
    shutil.copytree(release / "entry", project.cache / "store" / release.name / archive.sha256)
    project.build("packages: [app]\nexclude: [lib]").succeeded()
    assert project.python("import app; print(app.value)") == "1"
    assert archive.filename not in project.downloads()
