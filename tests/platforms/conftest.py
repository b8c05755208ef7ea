import os
import platform

import pytest
from kit.project import configured

collect_ignore_glob = [] if platform.machine() == "x86_64" else ["test_*.py"]


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("real-pythons")


@pytest.fixture
def with_real_python(project, shared_cache):
    """Its interpreter is conda-forge's own, and its wheels are the test's."""
    for name in ("http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"):
        project.env[name] = os.environ.get(name)
    project.env |= {"GPUENV_CONDA_URL": configured("GPUENV_CONDA_URL"), "GPUENV_CACHE_DIR": shared_cache}
    return project
