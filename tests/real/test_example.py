"""The README's first command. CI runs this and the guides; the rest downloads too much."""

import json
import subprocess
from pathlib import Path

from cases import VENDORED
from harness import BUILD, failure_of, gpuenv

EXAMPLES = Path(__file__).parents[2] / "examples"
PARTS_ARE_MAPPED = "\nassert 'libcudnn_cnn.so.9' in open('/proc/self/maps').read()"


def test_whisper_imports_and_its_vendored_cudnn_maps_every_part_from_the_prefix():
    command = [BUILD / "gpuenv", "build", EXAMPLES / "whisper.yaml", "--locked", "--json"]
    prefix = Path(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["prefix"])
    assert failure_of(prefix / "bin/python", "import faster_whisper" + VENDORED + PARTS_ARE_MAPPED) is None


def test_the_oldest_python_reads_what_gpuenv_has_it_run(folder):
    top = Path(__file__).parents[2]
    # The rest of the wheel's package runs on the notebook's own Python.
    patterns = "runtime/probe/*.py", "runtime/python/gpuenv/inner.py", "builder/**/*.py"
    sources = [path for pattern in patterns for path in top.glob(pattern)]
    python = gpuenv("build", {"python": "3.6"}, folder).python
    script = "import sys\nfor name in sys.argv[1:]: compile(open(name, 'rb').read(), name, 'exec')"
    assert sources
    subprocess.run([python, "-c", script, *sources], check=True)
