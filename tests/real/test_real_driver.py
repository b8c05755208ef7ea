"""NVIDIA's real user-mode driver with no device, and real jobs in the sandbox."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, gpuenv

GPU_TESTS = Path(__file__).parents[1] / "gpu"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """As root, it would make device nodes on the host, so it is only ever started in the sandbox."""
    result = gpuenv(
        "build", {"system": ["cuda-compat-impl"]}, tmp_path_factory.mktemp("driver"), "--certify", "linked"
    )
    (library,) = Path(result.report["prefix"]).rglob("libcuda.so.1")
    return library.parent


@pytest.fixture(scope="module")
def torch(tmp_path_factory):
    packages = ["torch==2.11.0", "jax[cuda13]", "cupy-cuda13x"]
    result = gpuenv(
        "build",
        {"python": "3.12", "packages": packages},
        tmp_path_factory.mktemp("torch"),
        "--certify",
        "linked",
    )
    return Path(result.report["prefix"])


def inside(prefix, *command, **variables):
    line = [BUILD / "gpuenv", "run", "--require-sandbox", "--gpus", "none", prefix, "--", *command]
    return subprocess.run(
        line, env=os.environ | variables, cwd=prefix.parents[1], capture_output=True, text=True
    )


def test_a_real_driver_with_no_device_is_told_from_a_broken_one(driver, torch):
    probe = ("env", "-u", "CUDA_VISIBLE_DEVICES", "gpuenv-probe", "--system", "--json")
    for more, status in (((), 0), (("--one-gpu",), 0), (("--certify", "gpu"), 1)):
        done = inside(torch, *probe, *more, LD_LIBRARY_PATH=str(driver))
        certificate = json.loads(done.stdout)
        (check,) = [check for check in certificate["checks"] if check["name"] == "driver"]
        assert (done.returncode, certificate["level"], check["code"]) == (status, "loaded", "no-device")
        assert "CUDA_ERROR_NO_DEVICE" in check["detail"]
        assert (driver / f"libcuda.so.{certificate['host']['driver']['version']}").is_file()


def test_real_frameworks_load_on_a_real_driver_and_their_gpu_checks_fail(driver, torch):
    certificate = json.loads(inside(torch, "gpuenv-probe", "--json", LD_LIBRARY_PATH=str(driver)).stdout)
    assert (certificate["ok"], certificate["level"]) == (True, "loaded"), certificate["findings"]
    assert not any(check["stand_in_driver"] for check in certificate["checks"])
    for check in json.loads((torch / ".gpuenv/probe.json").read_text())["gpu_checks"]:
        assert inside(torch, "python", "-c", check["python"], LD_LIBRARY_PATH=str(driver)).returncode == 1


def test_triton_builds_its_launcher_against_the_driver(driver, torch):
    code = "from triton.backends.nvidia.driver import CudaUtils; assert CudaUtils().load_binary"
    done = inside(torch, "python", "-c", code, LD_LIBRARY_PATH=str(driver))
    assert done.returncode == 0, done.stderr


def job(name: str) -> str:
    """One of those for a GPU, moved to the CPU."""
    jobs = {}
    exec((GPU_TESTS / "jobs.py").read_text(), jobs)
    return (
        jobs[name]
        .replace('"cuda"', '"cpu"')
        .replace(".cuda()", "")
        .replace("torch.cuda.set", "torch.cpu.set")
    )


def test_torch_compile_works_in_the_sandbox(torch):
    done = inside(torch, "python", "-c", job("COMPILE"))
    assert done.returncode == 0, done.stderr


def test_two_ranks_in_two_sandboxes_train_together(torch):
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(20000 + os.getpid() % 10000), "WORLD_SIZE": "2"}
    with ThreadPoolExecutor() as pool:
        ranks = list(
            pool.map(lambda rank: inside(torch, "python", "-c", job("RANK"), RANK=rank, **meeting), "01")
        )
    assert [rank.returncode for rank in ranks] == [0, 0], [rank.stderr for rank in ranks]


def test_the_suite_for_a_gpu_builds_from_a_hosts_own_files_and_fails_without_one(torch, folder):
    subprocess.run([sys.executable, GPU_TESTS / "gather.py"], check=True)
    offline = ["unshare", "--net"] if os.geteuid() == 0 else []
    command = [
        *offline,
        torch / "bin/python",
        "-B",
        GPU_TESTS / "run.py",
        "--report",
        folder / "report",
        "--seconds",
        "1500",
    ]
    assert subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}).returncode == 1
    steps = {step["step"]: step for step in json.loads((folder / "report").read_text())["steps"]}
    assert {name for name, step in steps.items() if step["passed"]} == {"packages from the host"}
    assert "it reached level loaded" in steps["plain build"]["detail"]
