"""Builds the last patch of every minor release of the frameworks, and computes with each on the CPU.

    sweep.py [PATTERN...]

It prints a row for each release, or for those whose requirement is like a pattern. The store is pruned as it
goes, so give it a cache of its own with GPUENV_CACHE_DIR. The exit status is 1 if any built and did not
compute.
"""

import fnmatch
import json
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from harness import BUILD, failure_of, gpuenv
from packaging.version import Version

sys.path.append(str(Path(__file__).parents[1]))
from kit import native
from kit.project import configured

TORCH = """
import torch, torchvision
model = torchvision.models.resnet18()
model(torch.rand(2, 3, 32, 32)).sum().backward()
assert model.fc.bias.grad.numpy().tolist() == [2.0] * 1000
"""
TENSORFLOW = """
import numpy as np, tensorflow as tf
model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(2,), kernel_initializer="ones")])
model.compile(optimizer="sgd", loss="mse")
assert float(model.train_on_batch(np.ones((1, 2), "float32"), np.zeros((1, 1), "float32"))) == 4
"""
JAX = "import jax\nassert jax.jit(jax.grad(lambda x: x * x))(3.0) == 6\n"
ONNXRUNTIME = """
import numpy as np, onnxruntime
from onnxruntime.datasets import get_example
can_choose = "providers" in onnxruntime.InferenceSession.__init__.__code__.co_varnames
chosen = {"providers": ["CPUExecutionProvider"]} if can_choose else {}
session = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), **chosen)
assert (session.run(None, {"x": np.zeros((3, 4, 5), "float32")})[0] == 0.5).all()
"""
# CuPy computes only on a GPU. This is what its users' code does with an array that is on the CPU.
CUPY = "import cupy, numpy\nx = numpy.arange(4)\nassert cupy.get_array_module(x).sum(x) == 6\n"
CUPYS = [f"cupy-cuda{cuda}" for cuda in ("80", "90", "100", "102", "112", "11x", "12x", "13x")]

# The projects, of which a later one wins a release; the oldest release; what goes beside it; the work.
FAMILIES = [
    (["torch"], "1.4", ["torchvision"], TORCH),
    (["tensorflow-gpu", "tensorflow"], "1.13", [], TENSORFLOW),
    (["jax"], "0", ["jaxlib"], JAX),
    (["onnxruntime-gpu"], "0", [], ONNXRUNTIME),
    (CUPYS, "0", [], CUPY),
]


def versions(project):
    address = f"{configured('GPUENV_INDEX_URL').rstrip('/')}/{project}/"
    request = urllib.request.Request(address, headers={"Accept": "application/vnd.pypi.simple.v1+json"})
    with urllib.request.urlopen(request) as answer:
        names = [file["filename"] for file in json.load(answer)["files"] if not file.get("yanked")]
    wheels = [name for name in names if name.endswith(("x86_64.whl", "any.whl")) and "macosx" not in name]
    found = {Version(name.split("-")[1]) for name in wheels}
    # The first releases of JAX have only source archives.
    found |= {Version(name[4:-7]) for name in names if project == "jax" and name.endswith(".tar.gz")}
    return sorted(version for version in found if not version.is_prerelease)


def requirements(projects, oldest):
    last = {}
    for project in projects:
        for version in versions(project):
            # Before 2.1, only the other name has GPU support.
            if version >= Version(oldest) and (project != "tensorflow" or version >= Version("2.1")):
                last[version.release[:2]] = f"{project}=={version}"
    return [last[series] for series in sorted(last)]


def deviceless_driver(prefix, folder):
    """Some releases cannot start without a driver. Each function of this one says that there is no device."""
    names = {"cuInit", *json.loads((prefix / ".gpuenv/probe.json").read_text())["driver_symbols"]}
    source = "".join(f"int {name}(void) {{ return 100; }}\n" for name in names)
    folder.mkdir()
    (folder / "libcuda.so.1").write_bytes(native.library(source, soname="libcuda.so.1"))
    return str(folder)


def try_release(packages, script, folder):
    result = gpuenv("build", {"packages": packages}, folder, "--quiet")
    if result.status != 0:
        return ["", "", "refused: " + result.findings("error")[0]["message"].splitlines()[0]]
    failure = failure_of(result.python, script)
    works = "works"
    if failure:
        driver = deviceless_driver(result.python.parents[1], folder / "driver")
        failure, works = failure_of(result.python, script, driver), "works, given a driver"
    repairs = [
        finding["message"].splitlines()[0].rpartition(" for ")[0]
        for finding in result.findings("warning")
        if finding["code"] in ("drift-repaired", "undeclared-added")
    ]
    verdict = f"**fails**: {failure}" if failure else "; ".join([works, *repairs])
    return [result.pins["python"].rpartition(".")[0], result.report["cuda"] or "none", verdict]


def main(patterns):
    has_failed = False
    for projects, oldest, beside, script in FAMILIES:
        for requirement in requirements(projects, oldest):
            if patterns and not any(fnmatch.fnmatch(requirement, pattern) for pattern in patterns):
                continue
            start = time.monotonic()
            with tempfile.TemporaryDirectory() as folder:
                row = try_release([requirement, *beside], script, Path(folder))
                is_full = shutil.disk_usage(folder).free < 20e9
            has_failed |= row[2].startswith("**fails")
            print(f"| `{requirement}` | {' | '.join(row)} | {time.monotonic() - start:.0f} s |", flush=True)
            if is_full:
                subprocess.run([BUILD / "gpuenv", "cache", "prune", "--all"], check=True, capture_output=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
