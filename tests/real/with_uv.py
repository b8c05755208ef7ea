"""Prints what plain `uv pip install` gives for each case, or for the labels given."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import CASES
from harness import UV, first_failure, gpuenv, host_libraries


def with_uv(case, folder):
    python = case.python or gpuenv("resolve", case.recipe, folder / "preview", "-q").pins["python"]
    base = gpuenv("build", {"python": python}, folder / "base", "--certify", "linked", "-q").python
    subprocess.run([UV, "venv", "-q", "--python", base, folder / "venv"], check=True)
    install = [UV, "pip", "install", "-q", "--python", folder / "venv", *case.packages.split()]
    if "overrides" in case.more:
        (folder / "overrides.txt").write_text("\n".join(case.more["overrides"]))
        install += ["--overrides", folder / "overrides.txt"]
    # Where gpuenv refuses there is no script to run, so uv is only asked whether it would install.
    if subprocess.run(install + ([] if case.scripts else ["--dry-run"]), capture_output=True).returncode:
        return "refuses"
    if not case.scripts:
        return "accepts"
    failure = first_failure(folder / "venv/bin/python", case, host_libraries(case, folder))
    return "installs; " + re.sub(r"^AssertionError: |/\S*/", "", failure)[:90] if failure else "works"


for each in CASES:
    if each.label in sys.argv or len(sys.argv) == 1:
        with tempfile.TemporaryDirectory() as name:
            print(f"| {each.label} | {with_uv(each, Path(name))} |", flush=True)
