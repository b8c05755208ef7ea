import pytest


@pytest.fixture
def no_namespaces(tmp_path):
    """Variables under which bubblewrap fails as it does in a container."""
    program = tmp_path / "forbidden/bwrap"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    program.chmod(0o755)
    return {"PATH": f"{program.parent}:/usr/bin:/bin"}


@pytest.fixture(params=["sandbox", "no sandbox"])
def either_way(request, no_namespaces):
    return no_namespaces if request.param == "no sandbox" else {}
