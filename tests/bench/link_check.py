"""Times level `linked` on a full torch prefix. Run it with build/tools/bin/python."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from oracle import ROOT, ask  # noqa: E402

GPUENV = Path(os.environ.get("GPUENV_BUILD_DIR", ROOT / "build")) / "gpuenv"


def median_seconds(work):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


with tempfile.TemporaryDirectory() as folder:
    recipe = Path(folder, "torch.yaml")
    recipe.write_text('python: "3.11"\npackages: torch==2.5.1\n')

    def gpuenv(*arguments):
        return subprocess.run([GPUENV, *arguments, recipe, "--json"], capture_output=True, check=True).stdout

    prefix = Path(json.loads(gpuenv("build", "--certify", "linked"))["prefix"])
    libraries = [path for path in prefix.rglob("*.so*") if not path.is_symlink()]
    # The store reads each archive's facts once, as it unpacks; no result of the checks is ever kept.
    reading = median_seconds(lambda: [ask("facts", file=path) for path in libraries])
    checking = median_seconds(lambda: gpuenv("lock", "--locked", "--offline"))
    print(f"reading the facts of {len(libraries)} libraries: {reading:.2f} s")
    print(f"loading the store's manifests, planning and checking: {checking:.2f} s")
