"""Follows a guide as its reader would.

A block with title="NAME" is saved under that name. In a `console` block, each line after `$ ` is run, and
must print the lines below it. There, `...` stands for any text, a number for any other, and /home/me for the
test's folder.
"""

import os
import re
import subprocess
from pathlib import Path

from harness import BUILD, no_mirrors

GUIDES = Path(__file__).parents[2] / "docs/guides"


def blocks_of(guide: str):
    """The language, the title and the text of each."""
    return re.findall(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', (GUIDES / guide).read_text(), re.M | re.S)


class Reader:
    def __init__(self, folder: Path):
        self.home, self.folder = folder, folder / "project"
        self.folder.mkdir()
        self.env = os.environ | no_mirrors(folder) | {"LC_ALL": "C"}
        self.env["PATH"] = f"{BUILD.resolve()}:{folder}/bin:{os.environ['PATH']}"

    def start(self, command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(["bash", "-c", command], cwd=self.folder, env=self.env, **pipes, **options)

    def run(self, command) -> tuple[int, str]:
        with self.start(command, stdin=subprocess.DEVNULL) as process:
            output = process.stdout.read()
        return process.returncode, output.replace(str(self.home), "/home/me")

    def check(self, command, shown):
        status, output = self.run(command)
        parts = (
            re.sub(r"\d+(\\\.\d+)*", r"[\\d.]+", re.escape(part)) for part in re.split(r"\.\.\.\n?", shown)
        )
        assert re.fullmatch(".*".join(parts), output, re.S), f"$ {command}\n{output}"
        assert (status != 0) == bool(re.search("error:|Error|cannot create", shown)), f"$ {command}: {status}"

    def follow(self, guide: str):
        for language, title, text in blocks_of(guide):
            if title:
                (self.folder / title).write_text(text)
            for step in re.split(r"^\$ ", text, flags=re.M)[1:] if language == "console" else []:
                self.check(*step.split("\n", 1))
