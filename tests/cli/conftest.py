import pytest
from kit import nvidia


@pytest.fixture
def stack(project):
    """A project whose index and channel hold NVIDIA's libraries, and Pythons from 3.7 to 3.12."""
    project.add_pythons("3.7.12", "3.8.20", "3.9.21", "3.10.16", "3.12.8")
    project.index.add(*nvidia.all_wheels())
    project.channel.add(*nvidia.all_conda_packages())
    return project
