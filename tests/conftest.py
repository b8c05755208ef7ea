"""Fixtures for every folder. This file's presence also lets the tests import `kit` and `oracle`."""

import subprocess
import tempfile
from pathlib import Path

import pytest
from certify.certify_harness import TAG
from kit import native, nvidia
from kit.project import Project
from kit.server import Server
from kit.wheels import wheel
from runtime.probe_harness import compile_fake
from ship.ship_harness import Podman
from store.store_harness import Shop


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def project(tmp_path, server):
    return Project(tmp_path, server)


@pytest.fixture(scope="session")
def fake_cuda(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fake-cuda")
    compile_fake("cudart", folder / "toolkit/libcudart.so.12", "-Wl,--as-needed")
    driver = compile_fake(
        "cuda", folder / "driver/libcuda.so.550.54.14", "-Wl,--as-needed", soname="libcuda.so.1"
    )
    driver.with_name("libcuda.so.1").symlink_to(driver.name)
    return folder


@pytest.fixture
def cuda_project(project, fake_cuda):
    """Its index has `app`, which is linked against the CUDA runtime."""
    cudart = (fake_cuda / "toolkit/libcudart.so.12").read_bytes()
    name = "nvidia-cuda-runtime-cu12"
    project.index.add(
        wheel(name, "12.4.127", {"nvidia/cuda_runtime/lib/libcudart.so.12": cudart}, tag=TAG),
        wheel("app", "1.0", {"app.so": native.extension("app", needs=[cudart])}, requires=[name], tag=TAG),
    )
    # A real GPU must not take part.
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    return project


@pytest.fixture
def with_driver(fake_cuda):
    return {"LD_LIBRARY_PATH": fake_cuda / "driver", "CUDA_VISIBLE_DEVICES": None}


@pytest.fixture(scope="session")
def namespaces():
    if subprocess.run("bwrap --unshare-user --unshare-net --ro-bind / / true", shell=True).returncode != 0:
        pytest.skip("this machine forbids namespaces")


@pytest.fixture
def podman():
    # Not in tmp_path: podman refuses a long path for its state.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        running = Podman(Path(folder))
        yield running
        running.close()


@pytest.fixture
def stack(project):
    """A project whose index and channel hold NVIDIA's libraries, and Pythons from 3.7 to 3.12."""
    project.add_pythons("3.7.12", "3.8.20", "3.9.21", "3.10.16", "3.12.8")
    project.index.add(*nvidia.all_wheels())
    project.channel.add(*nvidia.all_conda_packages())
    return project


@pytest.fixture
def shop(server, tmp_path):
    return Shop(server, tmp_path)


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
