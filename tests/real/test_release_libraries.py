"""A release ships a newer libcurl, OpenSSL and libarchive than Debian has, and they behave differently."""

import os
import shutil
import subprocess
import sys

from harness import BUILD
from roots import SOURCE


def test_downloads_work_with_the_libraries_of_the_release(folder):
    prefix, build = folder / "libraries", folder / "build"
    recipe = SOURCE / "cmake/portable.yaml"
    subprocess.run(
        [BUILD / "gpuenv", "build", recipe, "--locked", "--prefix", prefix, "--certify", "linked"], check=True
    )
    build.mkdir()
    for program in BUILD.glob("gpuenv*"):
        shutil.copy(program, build)
    for name in "gpuenv", "gpuenv-oracle":
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", prefix / "lib", build / name], check=True)
        assert f"{prefix}/lib/libcurl.so" in subprocess.check_output(["ldd", build / name], text=True)

    tests = [sys.executable, "-m", "pytest", "-qx", f"--basetemp={folder}/tmp", "tests/fetch", "tests/store"]
    subprocess.run(tests, cwd=SOURCE, env=os.environ | {"GPUENV_BUILD_DIR": str(build)}, check=True)
