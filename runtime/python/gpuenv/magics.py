"""`%gpuenv`, `%%gpuenv` and `%%host`."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError

from .cells import has_code_after_gpuenv
from .environment import Environment, Refused, Request

USAGE = "%gpuenv takes packages, or one recipe, lock, folder or pack; a recipe can also follow %%gpuenv"
FILE_ENDINGS = (".yaml", ".yml", ".lock", ".pack", ".txt", ".toml")


def starts_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return start in file.read(64)


def request_for_path(path: Path, more: tuple[str, ...]) -> Request:
    here = os.getcwd()
    if not path.exists():
        raise Refused(f"there is no {path}")
    if path.is_file() and starts_with(path, b"# A gpuenv pack"):
        if more:
            raise Refused("a pack comes alone; add to it with `%pip install` in the next cell")
        return Request(here, pack=str(path))
    if path.is_file() and starts_with(path, b"# Written by gpuenv"):
        # Its recipe says more than the lock does, such as `env`.
        recipe = path.parent if path.name == "gpuenv.lock" else path.with_suffix(".yaml")
        if not recipe.is_file():
            return Request(here, more, recipe=json.dumps({"pins": str(path)}))
        path = recipe
    return Request(here, more, project=str(path))


def is_path(word: str) -> bool:
    """A bare name is a package's, unless a folder of that name has a project in it."""
    if "://" in word or "@" in word or word.endswith((".whl", ".tar.gz")):
        return False
    signs = (".git", "recipe.yaml", "requirements.txt", "pyproject.toml", "setup.py", "environment.yml")
    is_project = os.path.isfile(word) or any(os.path.exists(os.path.join(word, sign)) for sign in signs)
    return word.startswith((".", "~")) or "/" in word or word.endswith(FILE_ENDINGS) or is_project


def request_for(line: str, cell: str | None) -> Request:
    try:
        words = shlex.split(re.sub(r"(^|\s)#.*", "", line))
    except ValueError as error:
        raise Refused(f"{error}\n{USAGE}") from None
    if any(word.startswith("-") for word in words) or not (words or cell):
        raise Refused(USAGE)
    if cell is not None:
        return Request(os.getcwd(), tuple(words), recipe=cell)
    if is_path(words[0]):
        return request_for_path(Path(words[0]).expanduser().absolute(), tuple(words[1:]))
    pythons = [found[1] for word in words if (found := re.fullmatch(r"python(?:==?|(?=[<>]))(.+)", word))]
    packages = tuple(word for word in words if not re.match(r"python[=<>]", word))
    return Request(os.getcwd(), packages, recipe=json.dumps({"python": pythons[-1] if pythons else "3"}))


class Magics:
    def __init__(self, shell: Any) -> None:
        self.shell = shell

    def gpuenv(self, line: str, cell: str | None = None) -> None:
        """Build an environment, certify it, and run every later cell in it.

        %gpuenv torch==2.5.1 transformers python==3.11
        %gpuenv recipe.yaml | recipe.lock | ./repository | env.pack

        With %%gpuenv, the rest of the cell is a recipe.
        """
        host = getattr(self.shell, "kernel", None)
        if host is None:
            raise UsageError("%gpuenv needs a notebook's kernel; in a terminal, use `gpuenv run -- ipython`")
        from .forwarding import Forwarder  # which needs the packages that only a kernel has
        from .kernel import Died

        if has_code_after_gpuenv(host.get_parent("shell")["content"].get("code", "")):
            raise UsageError("code after %gpuenv would run outside the environment; move it to the next cell")
        try:
            environment = Environment.of(request_for(line, cell))
            environment.build()
            # Kept on the kernel, so that `%reload_ext` finds it.
            host.gpuenv_forwarder = forwarder = getattr(host, "gpuenv_forwarder", None) or Forwarder(host)
            had_kernel = forwarder.inner is not None
            if forwarder.use(environment) and had_kernel:
                print("The environment has a new kernel, which has none of your variables.")
        except (Refused, Died) as refusal:
            raise UsageError(str(refusal)) from None
        print("Later cells run in this environment. One that starts with %%host runs outside it.")

    def host(self, line: str, cell: str) -> None:
        """Run this cell in the notebook's own kernel, where google.colab and Kaggle's secrets are."""
        self.shell.run_cell(cell).raise_error()


def register(shell: Any) -> None:
    magics = Magics(shell)
    shell.register_magic_function(magics.gpuenv, "line_cell", "gpuenv")
    shell.register_magic_function(magics.host, "cell", "host")
