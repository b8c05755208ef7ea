"""What the sandbox shows of the driver, and what separate jobs share."""

import os
import socket
import subprocess
import uuid
from pathlib import Path

import pytest
from kit import native
from kit.project import GPUENV
from kit.wheels import wheel

WHICH_DRIVER = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit())"


@pytest.fixture
def built(project, namespaces):
    project.index.add(wheel("app", "1.0"))
    project.build("packages: [app]").succeeded()
    return project


def driver_in(folder: Path, number: int) -> Path:
    folder.mkdir(parents=True)
    (folder / "libcuda.so.550.1").write_bytes(
        native.library(f"int cuInit() {{ return {number}; }}", soname="libcuda.so.1")
    )
    (folder / "libcuda.so.1").symlink_to("libcuda.so.550.1")
    return folder


def on_host_with(folders, project, *command, cache_format="new"):
    """`gpuenv run` on a host whose loader's cache lists these folders first."""
    if os.geteuid() != 0:
        pytest.skip("only root can replace the loader's cache and still make a sandbox")
    cache, settings = project.root / "ld.so.cache", project.root / "ld.so.conf"
    settings.write_text("".join(f"{folder}\n" for folder in folders))
    subprocess.run(["/sbin/ldconfig", "-X", "-c", cache_format, "-C", cache, "-f", settings], check=True)
    script = 'mount --bind "$0" /etc/ld.so.cache && exec "$@"'
    return project.execute(
        "unshare", "--mount", "sh", "-c", script, cache, GPUENV, "run", project.prefix, *command
    )


@pytest.mark.parametrize("cache_format", ["new", "compat"])
@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_the_driver_is_the_one_that_the_loader_would_take(built, order, cache_format):
    folders = [driver_in(built.root / f"driver-{number}", number) for number in order]
    result = on_host_with(folders, built, "python", "-c", WHICH_DRIVER, cache_format=cache_format)
    assert result.succeeded().stdout == f"{order[0]}\n"


def test_a_driver_for_another_processor_is_passed_over(built):
    (foreign := built.root / "a-32-bit").mkdir()
    command = [
        "cc",
        "-m32",
        "-shared",
        "-nostdlib",
        "-Wl,-soname,libcuda.so.1",
        "-xc",
        "/dev/null",
        "-o",
        foreign / "libcuda.so.1",
    ]
    subprocess.run(command, check=True)
    result = on_host_with([foreign, driver_in(built.root / "driver", 1)], built, "python", "-c", WHICH_DRIVER)
    assert result.succeeded().stdout == "1\n"


def test_a_jit_compiler_can_link_the_driver_where_the_loaders_cache_lists_it(built):
    script = """
    folder=$(dirname "$(/sbin/ldconfig -p | awk '/libcuda.so.1/ { print $NF }')")
    test -f "$folder/libcuda.so.1" && test -f "$folder/libcuda.so" || exit 9
    test ! -e "$folder/libcublas.so.12" || exit 8
    echo 'int cuInit(); int main() { return cuInit(); }' | cc -xc - -lcuda -o /tmp/program && /tmp/program
    """
    folder = driver_in(built.root / "driver", 7)
    (folder / "libcublas.so.12").write_bytes(native.library(soname="libcublas.so.12"))
    assert on_host_with([folder], built, "sh", "-c", script).status == 7


def test_jobs_that_start_apart_share_memory(built):
    name = f"/dev/shm/gpuenv-test-{uuid.uuid4()}"
    built.gpuenv("run", built.prefix, "sh", "-c", f"echo shared > {name}").succeeded()
    assert built.gpuenv("run", built.prefix, "sh", "-c", f"cat {name} && rm {name}").stdout == "shared\n"


def test_a_job_reaches_the_mps_server_and_keeps_its_nccl_settings(built, tmp_path_factory):
    pipes = tmp_path_factory.mktemp("mps")
    code = """import os, socket
socket.socket(socket.AF_UNIX).connect(os.environ["CUDA_MPS_PIPE_DIRECTORY"] + "/control")
print(os.environ["NCCL_IB_HCA"])"""
    with socket.create_server(str(pipes / "control"), family=socket.AF_UNIX):
        env = {"CUDA_MPS_PIPE_DIRECTORY": pipes, "NCCL_IB_HCA": "mlx5"}
        assert built.gpuenv("run", built.prefix, "python", "-c", code, env=env).succeeded().stdout == "mlx5\n"
        assert built.gpuenv("run", "--gpus", "none", built.prefix, "python", "-c", code, env=env).status == 1
