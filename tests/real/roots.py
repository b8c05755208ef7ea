"""Root file systems that have nothing of this machine's. They need root."""

import json
import os
import re
import shutil
import ssl
import subprocess
from pathlib import Path

from kit.project import configured

SOURCE = Path(__file__).parents[2]
AUTHORITIES = Path(ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt")
NOBODY = 65534
# The same as outside the root, where a conda client may have named the channel.
SOURCES = {name: configured(name) for name in ("GPUENV_INDEX_URL", "GPUENV_CONDA_URL")}
SOURCES |= dict.fromkeys(("GPUENV_REDIST_URL", "GPUENV_PYTORCH_URL"), "file:///no-mirror")
IMPORTS_WHISPER = ["/tmp/.gpuenv/whisper/bin/python", "-c", "import faster_whisper"]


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
        if (self.path / "etc/ssl/certs").exists():
            self.put(AUTHORITIES, "etc/ssl/certs/ca-certificates.crt")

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


def released(folder, pattern) -> Path:
    found = sorted(folder.glob(pattern))
    assert found, "run ./release.sh first"
    return found[-1]
