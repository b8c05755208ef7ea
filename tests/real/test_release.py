"""What release.sh makes, and a clone, each in a root that has nothing else. These need root."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, UV, gpuenv
from roots import AUTHORITIES, IMPORTS_WHISPER, SOURCE, Root, released

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="roots are made, and users changed, as root")


@pytest.fixture
def root():
    # Not in tmp_path, which an ordinary user cannot enter.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Root(Path(folder))


def with_only_glibc_and_the_tarball(root, folder, glibc, authorities):
    built = gpuenv("build", {"system": f"sysroot_linux-64={glibc}"}, folder, "--certify", "linked")
    sysroot = Path(built.report["prefix"]) / "x86_64-conda-linux-gnu/sysroot"
    shutil.copytree(sysroot / "lib64", root.path / "lib64", symlinks=True)
    for name in "tmp", "dev", "proc", "opt":
        (root.path / name).mkdir()
    root.put(AUTHORITIES, authorities)
    root.put("/etc/resolv.conf", "etc/resolv.conf")
    tarball = released(SOURCE / "build-portable", "gpuenv-*x86_64.tar.xz")
    subprocess.run(["tar", "-xf", tarball, "-C", root.path / "opt", "--strip-components=1"], check=True)


def test_the_tarball_builds_whisper_on_glibc_2_34(root, folder):
    with_only_glibc_and_the_tarball(root, folder, "2.34", "etc/ssl/certs/ca-certificates.crt")
    root.builds_whisper("/opt/bin/gpuenv")


def test_the_tarball_builds_and_ships_on_glibc_2_17_with_red_hats_authorities(root, folder):
    with_only_glibc_and_the_tarball(root, folder, "2.17", "etc/pki/tls/certs/ca-bundle.crt")
    recipe = {
        "python": "3.11",
        "packages": ["numpy", "nvidia-cuda-runtime-cu12"],
        "target": {"glibc": "2.17"},
    }
    (root.tmp / "app.yaml").write_text(json.dumps(recipe))
    outputs = "--prefix", "env", "--pack", "pack", "--layer", "layer.tar.gz"
    report = json.loads(root.run("/opt/bin/gpuenv", "build", "app.yaml", "--json", *outputs))
    assert "not-reproducible" not in [finding["code"] for finding in report["findings"]]
    certificate = json.loads(root.run("env/bin/gpuenv-probe", "--json"))
    assert (certificate["level"], certificate["host"]["glibc"]) == ("loaded", "2.17")


def test_the_deb_builds_whisper(root):
    root.bootstrap_debian()
    shutil.copy(released(BUILD, "gpuenv_*.deb"), root.tmp / "gpuenv.deb")
    root.run("sh", "-c", "apt-get update && apt-get install -y --no-install-recommends ./gpuenv.deb", user=0)
    root.builds_whisper("gpuenv")


def test_both_commands_of_the_readme_pass_in_a_clone_which_then_installs(root):
    root.bootstrap_debian()
    subprocess.run(["git", "clone", "-q", SOURCE.as_uri(), root.path / "root/gpuenv"], check=True)
    commands = re.findall(r"```sh\n(\./setup\.sh.*)\n```", (SOURCE / "README.md").read_text())
    assert len(commands) == 2
    for command in (*commands, "cmake --install build && rm -r /root/gpuenv /root/.cache"):
        root.run("sh", "-c", f"cd /root/gpuenv && {command}", user=0)
    root.builds_whisper("gpuenv")


def test_the_wheel_gives_the_command_to_pip_and_uvx(folder):
    wheel = released(SOURCE / "build-portable", "gpuenv-*x86_64.whl")
    subprocess.run(["/usr/bin/python3", "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--no-index", wheel], check=True)
    version = subprocess.check_output([BUILD / "gpuenv", "--version"])
    assert subprocess.check_output([folder / "bin/gpuenv", "--version"]) == version
    assert subprocess.check_output([folder / "bin/python", "-m", "gpuenv", "--version"]) == version
    assert (
        subprocess.check_output([UV, "tool", "run", "--no-index", "--from", wheel, "gpuenv", "--version"])
        == version
    )


def test_a_thin_pack_from_the_wheel_builds_in_a_bare_debian(root, folder):
    root.bootstrap_debian("--include=ca-certificates")
    shutil.unpack_archive(released(SOURCE / "build-portable", "gpuenv-*x86_64.whl"), folder, "zip")
    for program in (folder / "gpuenv/bin").iterdir():
        program.chmod(0o755)
    subprocess.run(
        [folder / "gpuenv/bin/gpuenv", "build", "whisper.yaml", "--pack", "pack", "--thin"],
        cwd=root.tmp,
        check=True,
    )
    root.run("sh", "pack", ".gpuenv/whisper")
    root.run(*IMPORTS_WHISPER)


@pytest.mark.parametrize(
    ("pattern", "unpack", "program"),
    [
        ("gpuenv-*aarch64.tar.xz", "tar --strip-components=1 -xf {}", "bin/gpuenv"),
        ("gpuenv_*arm64.deb", "dpkg-deb --extract {} .", "usr/bin/gpuenv"),
        ("gpuenv-*aarch64.whl", "python3 -m zipfile -e {} . && chmod +x gpuenv/bin/*", "gpuenv/bin/gpuenv"),
    ],
    ids=["tarball", "deb", "wheel"],
)
def test_the_packages_for_arm_build_on_glibc_2_17_what_this_machine_does(folder, pattern, unpack, program):
    arm = "--platform", "linux-aarch64", "--certify", "linked"
    sysroot = gpuenv("build", {"system": "sysroot_linux-aarch64=2.17"}, folder / "glibc", *arm).report[
        "prefix"
    ]
    subprocess.run(
        unpack.format(released(SOURCE / "build-portable", pattern)), shell=True, cwd=folder, check=True
    )
    here = gpuenv(
        "build",
        {"python": "3.12", "packages": ["numpy"]},
        folder / "here",
        *arm,
        "--layer",
        "a.tar",
        "--no-bytecode",
    )

    qemu = ["qemu-aarch64-static", "-L", f"{sysroot}/aarch64-conda-linux-gnu/sysroot", folder / program]
    build = [
        "build",
        "recipe.yaml",
        "--json",
        "--locked",
        "--certify",
        "linked",
        "--layer",
        "b.tar",
        "--no-bytecode",
    ]
    env = os.environ | {"GPUENV_CACHE_DIR": str(folder / "cache")}
    there = json.loads(subprocess.check_output([*qemu, *build], cwd=folder / "here", env=env))
    assert there["layer"]["sha256"] == here.report["layer"]["sha256"]
