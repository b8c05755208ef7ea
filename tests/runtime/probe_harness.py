"""Small prefixes for the probe to check, and its answers."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FAKES = Path(__file__).parent / "fakes"

SONAMES = {
    "cudart": "libcudart.so.12",
    "cublas": "libcublas.so.12",
    "cudnn": "libcudnn.so.9",
    "cufft": "libcufft.so.11",
    "curand": "libcurand.so.10",
    "cusolver": "libcusolver.so.11",
    "cusparse": "libcusparse.so.12",
    "nvrtc": "libnvrtc.so.12",
    "nccl": "libnccl.so.2",
}
# No real CUDA has these names, so one in the machine's ld.so.cache cannot fill a gap that a test made.
PARTS = {"cudnn": "libcudnn_fakecnn.so.9", "nvrtc": "libnvrtc-fakebuiltins.so.12"}


def compiler():
    return shlex.split(os.environ.get("CXX", "c++"))


def compile_fake(source, output, *flags, soname=None):
    output.parent.mkdir(parents=True, exist_ok=True)
    options = ["-std=c++20", "-shared", "-fPIC", f"-Wl,-soname,{soname or output.name}"]
    subprocess.run([*compiler(), *options, FAKES / f"{source}.cpp", "-o", output, *flags, "-ldl"], check=True)
    return output


@dataclass
class Answer:
    status: int
    stdout: str
    stderr: str

    @property
    def certificate(self):
        return json.loads(self.stdout)

    @property
    def outcome(self):
        return self.status, self.certificate["level"]

    @property
    def failures(self):
        checks = self.certificate["checks"]
        return [(check["name"], check["code"]) for check in checks if check["status"] == "failed"]

    def check(self, name):
        (check,) = [check for check in self.certificate["checks"] if check["name"] == name]
        return check

    def findings(self, code):
        return [finding for finding in self.certificate["findings"] if finding["code"] == code]


def clean_environment(**variables):
    base = {"PATH": "/usr/bin:/bin", "GPUENV_DRIVER_DIRS": ""}
    return base | {name: str(value) for name, value in variables.items()}


def run_probe(program, *arguments, cwd=None, **variables):
    done = subprocess.run(
        [program, *arguments], env=clean_environment(**variables), cwd=cwd, capture_output=True, timeout=300
    )
    return Answer(done.returncode, done.stdout.decode(), done.stderr.decode())


class Prefix:
    """A prefix whose lib/ is searched after the caller's LD_LIBRARY_PATH, so that a host can interfere."""

    def __init__(self, folder, probe, fakes):
        self.path = folder / "a prefix"
        self.work = folder / "work"
        self.host = folder / "host"
        self.program = self.path / "bin/gpuenv-probe"
        self.fakes = fakes
        self.has_driver = False
        self.owners = {}
        self.plan = {
            "format": 1,
            "name": "sample",
            "lock": "sha256:0123",
            "python": "bin/python",
            "libraries": [],
            "imports": [],
            "provided": [],
            "cuda_patterns": ["libcu*", "libnv*", "libnccl*"],
            "driver_patterns": ["libcuda.so*", "libnvidia-*"],
        }
        for made in (self.work, self.host, self.path / "lib", self.path / ".gpuenv"):
            made.mkdir(parents=True)
        packages = shlex.quote(str(self.path / "lib/site-packages"))
        launcher = f'#!/bin/sh\nPYTHONPATH={packages} exec {shlex.quote(sys.executable)} -S "$@"\n'
        self.write("bin/python", launcher).chmod(0o755)
        shutil.copy(probe, self.program)

    def write(self, relative, text):
        file = self.path / relative
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def add_module(self, name, source="", native=False):
        self.write(f"lib/site-packages/{name}.py", source)
        self.owners[f"lib/site-packages/{name}.py"] = name
        self.plan["imports"].append({"module": name, "package": name, "native": native})

    def add_libraries(self, *names):
        for name in names:
            soname, package = SONAMES[name], f"nvidia-{name}"
            for file in filter(None, (soname, PARTS.get(name))):
                shutil.copy(self.fakes / file, self.path / "lib")
                self.owners[f"lib/{file}"] = package
            entry = {"name": name, "soname": soname, "path": f"lib/{soname}", "package": package}
            self.plan["libraries"].append(entry)

    def record_files(self):
        lines = []
        for file in sorted(self.path.rglob("*")):
            if file.is_symlink() or file.is_file():
                status, relative = file.lstat(), str(file.relative_to(self.path))
                kind, mtime = ("l", 0) if file.is_symlink() else ("f", status.st_mtime_ns)
                lines.append(
                    f"{kind}\t{status.st_size}\t{mtime}\t{self.owners.get(relative, '')}\t{relative}\n"
                )
        self.write(".gpuenv/files.tsv", "".join(lines))

    def finish(self):
        """Write what the builder would. Files made after this count as changes."""
        if not (self.path / ".gpuenv/files.tsv").exists():
            self.record_files()
        self.write(".gpuenv/probe.json", json.dumps(self.plan))

    def run(self, *arguments, **variables):
        self.finish()
        folders = [self.host, self.path / "lib", *([self.fakes / "driver"] if self.has_driver else [])]
        variables.setdefault("LD_LIBRARY_PATH", ":".join(map(str, folders)))
        return run_probe(self.program, *arguments, cwd=self.work, **variables)

    def certify(self, *arguments, **variables):
        return self.run("--json", *arguments, **variables)
