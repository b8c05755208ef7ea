"""Runs gpuenv on the real indexes, with the user's own cache."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

BUILD = Path(os.environ.get("GPUENV_BUILD_DIR", Path(__file__).parents[2] / "build"))
UV = str(Path(sys.executable).with_name("uv"))

NO_HOST_CUDA = """
import re as _re, sys as _sys
_cuda = _re.compile("/lib(cu(blas|dart|dnn|fft|pti|rand|solver|sparse)|nvrtc|nvJitLink|nccl)")
_paths = {line.split(maxsplit=5)[-1] for line in open("/proc/self/maps") if _cuda.search(line)}
_foreign = sorted(path for path in _paths if not path.startswith(_sys.prefix + "/"))
assert not _foreign, "maps the host's " + _foreign[0].rpartition("/")[2]
"""


@dataclass
class Result:
    status: int
    report: dict
    peak_bytes: int

    @property
    def pins(self):
        return {package["name"]: package["version"] for package in self.report["packages"]}

    def findings(self, *severities):
        return [finding for finding in self.report["findings"] if finding["severity"] in severities]

    @property
    def python(self):
        return Path(self.report["prefix"]) / "bin/python"


def no_mirrors(folder: Path) -> dict[str, str]:
    """No test may reach NVIDIA's, PyTorch's or a maker's own host; those that need one bring a mirror."""
    nowhere = (folder / "no-mirror").as_uri()
    files = (Path(__file__).parents[2] / "recipes").rglob("*.yaml")
    names = [
        "redist",
        *(name for file in files for name in yaml.safe_load(file.read_text()).get("indexes", {})),
    ]
    return {f"GPUENV_{name.upper().replace('-', '_')}_URL": nowhere for name in names}


def gpuenv(command, recipe: dict, folder: Path, *arguments, **variables) -> Result:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    env = os.environ | no_mirrors(folder) | variables
    line = [BUILD / "gpuenv", command, "recipe.yaml", "--json", *arguments]
    with subprocess.Popen(line, cwd=folder, env=env, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    return Result(os.waitstatus_to_exitcode(status), json.loads(output), usage.ru_maxrss * 1024)


def failure_of(python, script, library_path=""):
    """The script's last error, with no variable set; None when it passes."""
    env = {"LD_LIBRARY_PATH": library_path} if library_path else {}
    result = subprocess.run(
        [python, "-B", "-c", script + NO_HOST_CUDA], env=env, capture_output=True, text=True
    )
    if result.returncode == 0:
        return None
    lines = [line for line in (result.stdout + result.stderr).splitlines() if line.strip()]
    errors = [line for line in lines if re.match(r"\w+Error", line)] or lines
    return errors[-1].strip() if errors else f"status {result.returncode}"


def host_libraries(case, folder):
    if not case.host:
        return ""
    if case.host == "cuda-compat":
        driver = gpuenv("build", {"system": case.host}, folder / "host", "--certify", "linked")
        return driver.report["prefix"] + "/cuda-compat"
    host = gpuenv(
        "build", {"python": case.python, "packages": [case.host]}, folder / "host", "--certify", "linked"
    )
    return ":".join(map(str, host.python.parents[1].glob("lib/python3.*/site-packages/nvidia/*/lib")))


def first_failure(python, case, library_path):
    return next(filter(None, (failure_of(python, script, library_path) for script in case.scripts)), None)
