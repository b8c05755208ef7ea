"""Copies gpuenv, the probe, bubblewrap and their libraries to build/carry, for a host with a GPU."""

import shutil
import subprocess
import sys
from pathlib import Path

from repack import libraries_of

BUILD = Path(__file__).parents[2] / "build"
MOST_BYTES = 60_000_000


def gather(folder: Path):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "lib").mkdir(parents=True)
    shutil.copy(BUILD / "gpuenv-probe", folder)
    for program in (BUILD / "gpuenv", shutil.which("bwrap")):
        copy = shutil.copy(program, folder)
        subprocess.run(["strip", copy], check=True)
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/lib", copy], check=True)
        for name, file in libraries_of([program]).items():
            shutil.copy(file, folder / "lib" / name)
    size = sum(file.stat().st_size for file in folder.rglob("*"))
    print(f"{folder} holds {size / 1e6:.0f} MB")
    if size > MOST_BYTES:
        sys.exit(f"that is over the limit of {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    gather(BUILD / "carry")
