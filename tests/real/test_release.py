"""What release.sh makes, and a clone, each in a root that has nothing else. These need root."""

import json
import os
import re
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, gpuenv
from kit.project import configured

SOURCE = Path(__file__).parents[2]
AUTHORITIES = Path(ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt")
NOBODY = 65534
# The same as outside the root, where a conda client may have named the channel.
SOURCES = {name: configured(name) for name in ("GPUENV_INDEX_URL", "GPUENV_CONDA_URL")}
SOURCES |= dict.fromkeys(("GPUENV_REDIST_URL", "GPUENV_PYTORCH_URL"), "file:///no-mirror")
IMPORTS_WHISPER = ["/tmp/.gpuenv/whisper/bin/python", "-c", "import faster_whisper"]

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="roots are made, and users changed, as root")


class Root:
    """Its /tmp is a folder beside it, which holds the whisper example."""

    def __init__(self, folder: Path):
        self.path, self.tmp = folder / "root", folder / "tmp"
        self.tmp.mkdir()
        for name in "whisper.yaml", "whisper.lock":
            shutil.copy(SOURCE / "examples" / name, self.tmp)
        self.tmp.chmod(0o1777)

    def put(self, source, place):
        (target := self.path / place).parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy(source, target)

    def bootstrap_debian(self, *options):
        sources = Path("/etc/apt/sources.list.d/debian.sources").read_text()
        mirror = re.search(r"^URIs: *(\S+)", sources, re.MULTILINE)[1]
        command = ["debootstrap", "--variant=minbase", *options, "bookworm", self.path, mirror]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        for authority in Path("/usr/local/share/ca-certificates").glob("*.crt"):
            self.put(authority, authority.relative_to("/"))

    def run(self, *command, user=NOBODY) -> str:
        enter = ["bwrap", "--bind", self.path, "/", "--bind", self.tmp, "/tmp", "--chdir", "/tmp"]
        enter += ["--dev", "/dev", "--bind", "/proc", "/proc", *(["--cap-add", "ALL"] if user == 0 else [])]
        env = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/tmp" if user else "/root"}
        env |= SOURCES | {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
        done = subprocess.run([*enter, *command], env=env, user=user, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-5000:]
        return done.stdout

    def builds_whisper(self, program):
        report = json.loads(self.run(program, "build", "whisper.yaml", "--locked", "--json"))
        assert report["level"] in ("loaded", "gpu")
        assert (self.tmp / ".gpuenv/whisper").stat().st_uid == NOBODY
        self.run(*IMPORTS_WHISPER)


@pytest.fixture
def root():
    # Not in tmp_path, which an ordinary user cannot enter.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Root(Path(folder))


def released(folder, pattern) -> Path:
    found = sorted(folder.glob(pattern))
    assert found, "run ./release.sh first"
    return found[-1]


def with_only_glibc_and_the_tarball(root, folder, glibc, authorities):
    built = gpuenv("build", {"system": f"sysroot_linux-64={glibc}"}, folder, "--certify", "linked")
    sysroot = Path(built.report["prefix"]) / "x86_64-conda-linux-gnu/sysroot"
    shutil.copytree(sysroot / "lib64", root.path / "lib64", symlinks=True)
    for name in "tmp", "dev", "proc", "opt":
        (root.path / name).mkdir()
    root.put(AUTHORITIES, authorities)
    root.put("/etc/resolv.conf", "etc/resolv.conf")
    tarball = released(SOURCE / "build-portable", "gpuenv-*.tar.xz")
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
