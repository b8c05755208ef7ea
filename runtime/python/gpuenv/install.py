"""What `pip` is in a notebook's cells: `python -m gpuenv.install HOME ARGUMENT...`."""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from .environment import Environment, Refused, name_of

# These change only how pip talks or where it keeps things.
HARMLESS = (
    "--no-cache-dir",
    "--user",
    "--no-input",
    "--disable-pip-version-check",
    "--no-warn-script-location",
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refused(
            f"{message}\nhint: here, pip adds packages through gpuenv. "
            "Name indexes and build settings in a recipe under %%gpuenv"
        )


def read_arguments(words: list[str]) -> argparse.Namespace:
    parser = Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("packages", nargs="*")
    parser.add_argument("-r", "--requirement", action="append", default=[])
    parser.add_argument("-e", "--editable", action="append", default=[])
    parser.add_argument("-U", "--upgrade", action="store_true")
    parser.add_argument("-q", "--quiet", "-v", "--verbose", "-y", "--yes", *HARMLESS, action="count")
    return parser.parse_intermixed_args(words)


def lines_of(file: str) -> list[str]:
    try:
        lines = [
            re.sub(r"(^|\s)#.*", "", line).strip() for line in Path(file).read_text("utf-8-sig").splitlines()
        ]
    except (OSError, UnicodeError) as error:
        raise Refused(f"cannot read {file}: {error}") from None
    if any(re.search(r"^-(?!e )|\s--", line) for line in lines):
        raise Refused(f"{file} has pip's options in it\nhint: build it as a whole, with `%gpuenv {file}`")
    return list(filter(None, lines))


def anchored(requirement: str) -> str:
    """The cell's folder need not be the one that the environment is built from."""
    flag, path = ("-e ", requirement[3:]) if requirement.startswith("-e ") else ("", requirement)
    is_path = path.startswith((".", "/")) or (
        os.path.exists(path) and (flag or "/" in path or path.endswith((".whl", ".tar.gz")))
    )
    return flag + os.path.join(os.getcwd(), path) if is_path else requirement


def change(environment: Environment, command: str, words: list[str]) -> None:
    asked = read_arguments(words)
    listed = [line for file in asked.requirement for line in lines_of(file)]
    named = [
        anchored(each) for each in (*asked.packages, *listed, *(f"-e {path}" for path in asked.editable))
    ]
    if not named:
        raise Refused(f"there is nothing to {command}\nhint: name a package")
    others = [each for each in environment.added if name_of(each) not in map(name_of, named)]
    if command == "uninstall" and others == environment.added:
        print("Nothing was removed: `pip install` did not add that. The %gpuenv cell decides the rest.")
        return
    before = environment.installed()
    environment.added = others + (named if command == "install" else [])
    environment.build()
    if asked.upgrade:
        print("note: --upgrade moves nothing here. Name the release that you want, as in `name>=2`.")
    if gone := sorted(each.name.partition("-")[0] for each in before - environment.installed()):
        print(
            f"note: what has been imported of {', '.join(gone)} stays as it was "
            "until you run the %gpuenv cell again."
        )


def main(home: str, *words: str) -> int:
    environment = Environment.load(Path(home))
    command = next((word for word in words if not word.startswith("-")), "")
    if command not in ("install", "uninstall"):
        os.execv(environment.python, [str(environment.python), "-m", "pip", *words])
    rest = list(words)
    rest.remove(command)
    try:
        change(environment, command, rest)
    except Refused as refusal:
        print(f"error: {refusal}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
