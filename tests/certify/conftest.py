import subprocess

import pytest
from certify_harness import TAG
from kit import native
from kit.wheels import wheel
from runtime.probe_harness import compile_fake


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


@pytest.fixture(scope="session")
def namespaces():
    if subprocess.run("bwrap --unshare-user --unshare-net --ro-bind / / true", shell=True).returncode != 0:
        pytest.skip("this machine forbids namespaces")
