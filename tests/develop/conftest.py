import pytest
from project.project_harness import module


@pytest.fixture
def shelf(project):
    """Each of `left` and `right` needs `base`."""
    project.index.add(
        module("base"),
        module("tool", requires=["helper"]),
        module("helper"),
        module("middle"),
        module("left", requires=["base"]),
        module("right", requires=["base"]),
    )
    return project
