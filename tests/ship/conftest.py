import os

import pytest
from certify.certify_harness import module
from ship_harness import write_base


@pytest.fixture
def based(project):
    """A project with a small base at ./base, and `app` on its index."""
    write_base(project.folder / "base")
    project.index.add(module("app", "def main(): print('hello')", scripts={"app": "app:main"}))
    return project


@pytest.fixture
def on_conda_forge(cuda_project, tmp_path_factory, worker_id):
    """Wheels come from the project's index; Python and the minimal base from the real channel, once a run."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared if worker_id == "master" else shared.parent
    own = ("GPUENV_INDEX_URL", "GPUENV_REDIST_URL", "GPUENV_PYTORCH_URL", "CUDA_VISIBLE_DEVICES")
    cuda_project.env = os.environ | {name: cuda_project.env[name] for name in own}
    cuda_project.env["GPUENV_CACHE_DIR"] = shared / "conda-forge-cache"
    return cuda_project
