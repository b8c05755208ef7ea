"""A notebook's environment: what was asked for, and the folder in gpuenv's cache that holds it."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path

from .programs import FOLDER

# What notebooks use without asking. Each comes along if the host has it.
COMPANIONS = ("matplotlib", "tqdm", "ipywidgets")
# These name the host's own packages.
HOSTS_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "MPLBACKEND", "GPUENV_PREFIX", "VIRTUAL_ENV")


class Refused(Exception):
    """Its text is for the user."""


def clean_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in HOSTS_VARIABLES}


def name_of(requirement: str) -> str:
    """An address or a path stands for itself."""
    named = re.match(r"([A-Za-z0-9][\w.-]*)\s*($|[\[<>=!~;@])", requirement)
    return re.sub(r"[-_.]+", "-", named[1]).lower() if named else requirement


def companions() -> list[str]:
    """The page has the host's widgets, and those of another major version cannot talk to it."""
    found = []
    for name in COMPANIONS:
        with contextlib.suppress(metadata.PackageNotFoundError):
            major = metadata.version(name).partition(".")[0]
            found.append(f"{name}=={major}.*" if name == "ipywidgets" else name)
    return found


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpuenv"
    return Path(os.environ.get("GPUENV_CACHE_DIR") or default).absolute()


def show(command: list[str | Path], folder: str) -> None:
    """Prints what the command prints, as it comes."""
    variables = clean_variables()
    # gpuenv asks the first python3 what the host has installed.
    variables["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), variables.get("PATH", os.defpath)])
    with subprocess.Popen(
        command,
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in process.stdout or ():
                # Nobody activates a notebook.
                if not line.startswith(("  activate:", "Activate it with:")):
                    print(line, end="", flush=True)
        except KeyboardInterrupt:
            process.terminate()
            raise
    if process.returncode != 0:
        raise Refused("gpuenv could not build the environment; the cause is above")


@dataclass(frozen=True)
class Request:
    folder: str  # where its paths start
    packages: tuple[str, ...] = ()
    recipe: str = ""  # its text
    project: str = ""  # a recipe's file, another tool's, or a folder
    pack: str = ""


@dataclass
class Environment:
    request: Request
    added: list[str] = field(default_factory=list)  # by `%pip install`

    @classmethod
    def of(cls, request: Request) -> Environment:
        """With what has been added to it before, if it is still in the cache."""
        fresh = cls(request)
        return cls.load(fresh.home) if (fresh.home / "notebook.json").exists() else fresh

    @classmethod
    def load(cls, home: Path) -> Environment:
        saved = json.loads((home / "notebook.json").read_text())
        request = saved["request"] | {"packages": tuple(saved["request"]["packages"])}
        return cls(Request(**request), saved["added"])

    @property
    def home(self) -> Path:
        pack = os.stat(self.request.pack) if self.request.pack else None
        identity = json.dumps([asdict(self.request), pack and (pack.st_size, pack.st_mtime_ns)])
        return cache_folder() / "runs/v1" / hashlib.sha256(identity.encode()).hexdigest()[:32]

    @property
    def prefix(self) -> Path:
        return self.home / "env"

    @property
    def python(self) -> Path:
        return self.prefix / "bin/python"

    def installed(self) -> set[Path]:
        return set(self.prefix.glob("lib/python*/site-packages/*.dist-info"))

    def build(self) -> None:
        """After a failure, the environment is as it was."""
        if self.request.pack:
            self._build_from_pack()
        elif self.request.project:
            self._build(self.request.project, companions())
        else:
            self._build_text(self.request.recipe, companions())
        (self.home / "notebook.json").write_text(json.dumps(asdict(self)))
        os.utime(self.home)

    def _build(self, recipe: str | Path, usual: list[str]) -> None:
        wanted = {name_of(each): each for each in ("ipykernel", *usual, *self.request.packages, *self.added)}
        command: list[str | Path] = [
            FOLDER / "gpuenv",
            "build",
            recipe,
            "--prefix",
            self.prefix,
            "--target",
            "host",
        ]
        show(command + [f"--with={each}" for each in wanted.values()], self.request.folder)

    def _build_text(self, recipe: str, usual: list[str]) -> None:
        with self._recipe_file() as file:
            file.write_text(recipe, encoding="utf-8")
            self._build(file, usual)

    @contextlib.contextmanager
    def _recipe_file(self) -> Iterator[Path]:
        """A recipe's paths start from its folder, so for the build it lies in the notebook's."""
        self.home.mkdir(parents=True, exist_ok=True)
        folder = Path(self.request.folder) if os.access(self.request.folder, os.W_OK) else self.home
        file = folder / f"gpuenv-{self.home.name[:8]}.yaml"
        try:
            yield file
        finally:
            file.unlink(missing_ok=True)

    def _build_from_pack(self) -> None:
        """A pack that has a kernel needs no network. Any other is built again from its lock, with one."""
        recipe = self.home / "pack/recipe.yaml"
        if not (recipe.exists() and self.python.exists()):
            show(["sh", self.request.pack, self.prefix], self.request.folder)
            self._keep_recipe_of_pack(recipe)
        elif not self.added:
            print(f"Unchanged: {self.prefix}")
        if self.added or not any(each.name.startswith("ipykernel-") for each in self.installed()):
            self._build(recipe, companions())

    def _keep_recipe_of_pack(self, recipe: Path) -> None:
        record = json.loads((self.prefix / ".gpuenv/prefix.json").read_text())
        recipe.parent.mkdir(exist_ok=True)
        shutil.copy(self.prefix / ".gpuenv/lock", recipe.with_name("pins.lock"))
        # A thin pack's lock names wheels beside its recipe.
        if (wheels := self.prefix / record["recipe_folder"] / "wheels").is_dir():
            shutil.copytree(wheels, recipe.with_name("wheels"), dirs_exist_ok=True)
        recipe.write_text(json.dumps({"pins": "pins.lock", "env": record["env"]}))
