"""A folder with a recipe, in which gpuenv runs with a home, a cache and loopback mirrors of its own.

project.index.add(wheel("app", "1.0", {"app.py": "print('hello')"}))
project.build("packages: [app]").succeeded()
assert project.python("import app") == "hello"
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .conda import Channel, python_package
from .redist import Mirror
from .server import Server
from .wheels import Index

GPUENV = Path(os.environ.get("GPUENV_BUILD_DIR", Path(__file__).parents[2] / "build")).resolve() / "gpuenv"


def configured(variable: str) -> str:
    """The user's real mirror, else the address that gpuenv was compiled with."""
    pattern = f"{variable.replace('_', '_DEFAULT_', 1)}:STRING=(.*)"
    return os.environ.get(variable) or re.search(pattern, GPUENV.with_name("CMakeCache.txt").read_text())[1]


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self) -> dict:
        return json.loads(self.stdout)

    @property
    def pins(self) -> dict[str, str]:
        return {package["name"]: package["version"] for package in self.succeeded().json["packages"]}

    def findings(self, severity: str) -> list[dict]:
        return [finding for finding in self.json["findings"] if finding["severity"] == severity]

    def succeeded(self) -> "Result":
        assert self.status == 0, self.stderr
        return self

    def healthy(self) -> "Result":
        """Succeeded without a warning."""
        assert not self.succeeded().findings("warning"), self.stderr
        return self

    def failed(self, status: int, *words: str, code: str | None = None) -> "Result":
        """`words` must be in the error or its hints, not merely in the progress before them."""
        assert self.status == status, f"status {self.status}\n{self.stderr}"
        _, marker, error = self.stderr.partition("error: ")
        assert marker, self.stderr
        assert all(word in error for word in words), f"expected {words} in\n{error}"
        if code:
            assert code in [finding["code"] for finding in self.findings("error")], self.stdout
        return self

    @property
    def hints(self) -> str:
        return "\n".join(finding["hint"] for finding in self.findings("error"))


def finish(process: subprocess.Popen) -> Result:
    """Closes the process's input, and waits for it."""
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    return Result(process.returncode, output.decode(), errors.decode(errors="replace"))


class Project:
    def __init__(self, root: Path, server: Server):
        self.root, self.server = root, server
        self.folder, self.home, self.cache = root / "project", root / "home", root / "cache"
        self.folder.mkdir()
        self.home.mkdir()
        self.recipe, self.lock_file = self.folder / "app.yaml", self.folder / "app.lock"
        self.prefix = self.folder / ".gpuenv/app"
        self.index, self.channel, self.mirror = Index(server), Channel(server), Mirror(server)
        self.add_pythons("3.11.9")
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "GPUENV_CACHE_DIR": str(self.cache),
            "GPUENV_INDEX_URL": self.index.url,
            "GPUENV_CONDA_URL": self.channel.url,
            "GPUENV_REDIST_URL": self.mirror.url,
            "GPUENV_PYTORCH_URL": server.url + "/whl",
            # Should gpuenv ever ignore those, its request still ends at this server.
            "http_proxy": server.url,
            "https_proxy": server.url,
            "no_proxy": "127.0.0.1",
        }

    def add_pythons(self, *versions: str):
        self.channel.add(*map(python_package, versions))

    def write(self, recipe: str | bytes | None):
        if recipe is not None:
            self.recipe.write_bytes(recipe.encode() if isinstance(recipe, str) else recipe)

    def start(self, *command, env=None, cwd=None, **options) -> subprocess.Popen:
        """In `env`, None removes a variable. `finish` waits for the result."""
        merged = {name: str(value) for name, value in (self.env | (env or {})).items() if value is not None}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=cwd or self.folder, env=merged, **pipes, **options)

    def execute(self, *command, **options) -> Result:
        return finish(self.start(*command, **options))

    def gpuenv(self, *arguments, **options) -> Result:
        return self.execute(GPUENV, *arguments, **options)

    def _command(self, name, recipe, arguments, env) -> Result:
        self.write(recipe)
        return self.gpuenv(name, self.recipe.name, "--json", *arguments, env=env)

    def resolve(self, recipe=None, *arguments, env=None) -> Result:
        return self._command("resolve", recipe, arguments, env)

    def lock(self, recipe=None, *arguments, env=None) -> Result:
        return self._command("lock", recipe, arguments, env)

    def build(self, recipe=None, *arguments, env=None) -> Result:
        """Stops at level `linked`, unless the arguments name a level."""
        level = () if "--certify" in arguments else ("--certify", "linked")
        return self._command("build", recipe, (*arguments, *level), env)

    def why(self, name: str) -> Result:
        return self._command("why", None, [name], None)

    def python(self, code: str, env=None) -> str:
        """What the prefix's interpreter prints, started directly."""
        return self.execute(self.prefix / "bin/python", "-B", "-c", code, env=env).succeeded().stdout.strip()

    def mapped(self, code: str, env=None) -> set[Path]:
        """The files in the interpreter's memory after `code`."""
        maps = self.python(f"{code}\nprint(open('/proc/self/maps').read())", env)
        return {Path(line[line.index(" /") + 1 :]) for line in maps.splitlines() if " /" in line}

    @property
    def site_packages(self) -> Path:
        (folder,) = self.prefix.glob("lib/python*/site-packages")
        return folder

    @property
    def edits(self) -> dict[str, dict]:
        """The prefix's record of its edits, by file name."""
        (record,) = self.prefix.glob("*/edits.json")
        return {Path(edit["path"]).name: edit for edit in json.loads(record.read_text())["edits"]}

    def downloads(self) -> list[str]:
        """The names of the archives that were asked for."""
        endings = (".whl", ".conda", ".tar.bz2", ".tar.xz")
        return [Path(request.path).name for request in self.server.log if request.path.endswith(endings)]


def snapshot(folder: Path) -> dict:
    """Changes when anything below the folder is added, removed, replaced or written to."""
    states = {path: path.lstat() for path in folder.rglob("*") if not path.is_dir() or path.is_symlink()}
    return {path: (state.st_ino, state.st_size, state.st_mtime_ns) for path, state in states.items()}
