import os
import subprocess
import sys
from pathlib import Path

import pytest
from probe_harness import PARTS, ROOT, SONAMES, Prefix, clean_environment, compile_fake


@pytest.fixture(scope="session")
def probe():
    path = Path(os.environ.get("GPUENV_PROBE", ROOT / "build/gpuenv-probe")).resolve()
    assert path.is_file(), f"{path} is missing: build it, or set GPUENV_PROBE"
    return path


@pytest.fixture(scope="session")
def fakes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fakes")
    for name, soname in SONAMES.items():
        compile_fake(name, folder / soname)
    for soname in PARTS.values():
        compile_fake("plain", folder / soname)
    driver = compile_fake("cuda", folder / "driver/libcuda.so.550.54.14", soname="libcuda.so.1")
    driver.with_name("libcuda.so.1").symlink_to(driver.name)
    compile_fake("nvml", folder / "driver/libnvidia-ml.so.1")
    return folder


@pytest.fixture(scope="session")
def driverless():
    command = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
    if subprocess.run(command, env=clean_environment(), capture_output=True).returncode == 0:
        pytest.skip("this machine has an NVIDIA driver, which cannot be hidden")


@pytest.fixture
def prefix(tmp_path, probe, fakes):
    return Prefix(tmp_path.resolve(), probe, fakes)


@pytest.fixture
def gpu_prefix(prefix):
    """A prefix on a machine with the fake driver."""
    prefix.has_driver = True
    return prefix
