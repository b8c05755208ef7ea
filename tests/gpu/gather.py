"""Packs gpuenv, the probe, bubblewrap and their libraries in build/carry.tar.gz."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from repack import libraries_of

BUILD = Path(__file__).parents[2] / "build"
MOST_BYTES = 60_000_000


def gather(folder: Path):
    (folder / "lib").mkdir(parents=True)
    shutil.copy(BUILD / "gpuenv-probe", folder)
    for program in (BUILD / "gpuenv", shutil.which("bwrap")):
        copy = shutil.copy(program, folder)
        subprocess.run(["strip", copy], check=True)
        subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/lib", copy], check=True)
        for name, file in libraries_of([program]).items():
            shutil.copy(file, folder / "lib" / name)
    archive = Path(shutil.make_archive(BUILD / "carry", "gztar", folder))
    print(f"{archive} holds {archive.stat().st_size / 1e6:.0f} MB")
    if archive.stat().st_size > MOST_BYTES:
        sys.exit(f"that is over the limit of {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        gather(Path(scratch))
