import pytest
from kit.wheels import wheel


@pytest.fixture
def app(project):
    """Its index has `app` 1 and 2. Each says its version from a module that is imported late."""
    for version in "12":
        files = {
            "app/__init__.py": "def main(): import sys; print(sys.prefix)",
            "app/late.py": f"print({version})",
        }
        project.index.add(wheel("app", version, files, scripts={"app": "app:main"}))
    project.write("packages: [app==1]")
    return project
