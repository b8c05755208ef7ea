"""Tries gpuenv on a real GPU, with no network, and writes one report. docs/testing.md says how to run it.

Start it with the Python that has torch, JAX and CuPy.
It fills the GPUs for a moment, so they must be yours alone.
"""

import argparse
import contextlib
import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jobs
import repack

FRAMEWORKS = ("torch", "jax", "jax-cuda*-plugin", "cupy-cuda*")
LIBRARIES = {
    "libcudart",
    "libcublas",
    "libcudnn",
    "libcufft",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libnvrtc",
    "libnccl",
}
SECONDS = 8 * 60 - 20  # the rest is for cleaning up


def problems(answer: dict) -> str:
    return "\n".join(
        f"[{each['code']}] {each['message']}" for each in answer["findings"] if each["severity"] != "note"
    )


def codes(answer: dict) -> set[str]:
    return {finding["code"] for finding in answer["findings"] if finding["severity"] == "error"}


def passed_on_gpu(certificate: dict) -> set[str]:
    checks = [check for check in certificate["checks"] if check["level"] == "gpu"]
    assert certificate["level"] == "gpu", f"it reached level {certificate['level']}\n{problems(certificate)}"
    return {check["name"].partition(".so")[0] for check in checks if check["status"] == "passed"}


def used_mebibytes() -> int:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query, text=True).split())) if shutil.which(query[0]) else 0


@contextlib.contextmanager
def memory_samples():
    samples, stop = [used_mebibytes()], threading.Event()

    def watch():
        while not stop.wait(0.1):
            samples.append(used_mebibytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        stop.set()
        watcher.join()


class Trial:
    """Each step returns what the report should keep, or raises."""

    def __init__(self, programs: Path, folder: Path, seconds: float):
        self.programs, self.folder, self.deadline = programs, folder, time.monotonic() + seconds
        self.toolkit = Path(
            os.environ.get("CUDA_HOME") or Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").parents[1]
        )
        self.frameworks = [
            name for pattern in FRAMEWORKS for name in fnmatch.filter(repack.installed(), pattern)
        ]
        self.prefix = folder / ".gpuenv/frameworks"
        nowhere = (folder / "nowhere").as_uri()
        self.env = os.environ | {
            "PATH": f"{os.environ['PATH']}:{programs}",
            "GPUENV_CACHE_DIR": str(folder / "cache"),
            "GPUENV_CONDA_URL": (folder / "channel").as_uri(),
            **dict.fromkeys(("GPUENV_INDEX_URL", "GPUENV_REDIST_URL", "GPUENV_PYTORCH_URL"), nowhere),
        }

    def execute(self, *command, **variables) -> subprocess.CompletedProcess:
        left = max(1, self.deadline - time.monotonic())
        return subprocess.run(
            command, cwd=self.folder, env=self.env | variables, timeout=left, capture_output=True, text=True
        )

    def ask(self, program, *arguments, **variables) -> dict:
        return json.loads(self.execute(self.programs / program, *arguments, "--json", **variables).stdout)

    def inside(self, *command, options=(), **variables) -> subprocess.CompletedProcess:
        return self.execute(
            self.programs / "gpuenv",
            "run",
            "--require-sandbox",
            *options,
            self.prefix,
            "--",
            *command,
            **variables,
        )

    def write_recipe(self, name: str, packages: list[str], target: str | dict) -> str:
        (self.folder / f"{name}.txt").write_text("\n".join(["--no-index", "--find-links wheels", *packages]))
        recipe = {"python": repack.PYTHON, "requirements": f"{name}.txt", "target": target}
        (self.folder / f"{name}.yaml").write_text(json.dumps(recipe))
        return f"{name}.yaml"

    def probe_of_the_system(self):
        certificate = self.ask("gpuenv-probe", "--system", "--certify", "gpu", CUDA_HOME=str(self.toolkit))
        assert {"PTX kernel", "libcudart"} <= passed_on_gpu(certificate)
        return certificate

    def doctor(self):
        answer = self.ask("gpuenv", "doctor", sys.executable, "--probe")
        assert answer.get("certificate"), problems(answer)
        assert passed_on_gpu(answer["certificate"]) >= set(self.frameworks) - {"jax"}, problems(answer)
        return problems(answer)

    def packages_from_the_host(self):
        assert len(self.frameworks) == len(FRAMEWORKS), (
            f"{sys.executable} has only {self.frameworks} of {FRAMEWORKS}"
        )
        repack.make_channel(self.folder / "channel")
        repack.make_wheels(self.frameworks, self.toolkit, self.folder / "wheels")
        return sorted(wheel.name for wheel in (self.folder / "wheels").iterdir())

    def plain_build(self):
        with memory_samples() as samples:
            answer = self.ask("gpuenv", "build", self.write_recipe("frameworks", self.frameworks, "host"))
        assert answer["ok"], problems(answer)
        passed_on_gpu(answer["certificate"])
        tried = {check["gpu"] for check in answer["certificate"]["checks"] if check["status"] == "passed"} - {
            None
        }
        taken = (max(samples) - samples[0]) << 20
        assert len(tried) == 1 and 0 < taken < 1e9, f"it took {taken} bytes, on GPUs {tried}"
        return {"gpu_bytes": taken, "supports": answer["supports"], "findings": problems(answer)}

    def every_check_on_every_gpu(self):
        certificate = self.ask("gpuenv", "certify", self.prefix, "--certify", "gpu")["certificate"]
        missing = (LIBRARIES | set(self.frameworks)) - {"jax"} - passed_on_gpu(certificate)
        assert not missing, f"these were not checked: {missing}"
        return certificate

    def torch_compile_in_the_sandbox(self):
        done = self.inside("python", "-c", jobs.COMPILE)
        assert done.returncode == 0, done.stderr[-3000:]

    def two_ranks_in_two_sandboxes(self):
        meeting = {
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(20000 + os.getpid() % 10000),
            "WORLD_SIZE": "2",
        }
        with ThreadPoolExecutor() as pool:
            ranks = list(
                pool.map(lambda rank: self.inside("python", "-c", jobs.RANK, RANK=rank, **meeting), "01")
            )
        assert [rank.returncode for rank in ranks] == [0, 0], "\n".join(rank.stderr[-1500:] for rank in ranks)

    def hidden_device(self):
        outside = self.ask("gpuenv-probe", "--system", "--certify", "gpu", CUDA_VISIBLE_DEVICES="")
        assert codes(outside) == {"no-device"}, problems(outside)
        # Without the variable, only the missing device nodes hide it.
        probe = (
            "env",
            "-u",
            "CUDA_VISIBLE_DEVICES",
            "gpuenv-probe",
            "--system",
            "--certify",
            "gpu",
            "--json",
        )
        inside = json.loads(self.inside(*probe, options=("--gpus", "none")).stdout)
        assert codes(inside) in ({"no-device"}, {"driver-failed"}), problems(inside)
        return problems(inside)

    def missing_kernel(self):
        host = self.ask("gpuenv-probe", "--system", "--one-gpu")["host"]
        other = "80" if any(gpu["capability"].startswith("7") for gpu in host["gpus"]) else "75"
        (self.folder / "kernel.cu").write_text(jobs.KERNEL)
        (self.folder / "misfit.py").write_text(jobs.KERNEL_MODULE)
        nvcc = self.toolkit / "bin/nvcc"
        flags = ("-shared", "-Xcompiler=-fPIC", f"-gencode=arch=compute_{other},code=sm_{other}")
        compiled = self.execute(nvcc, *flags, "kernel.cu", "-o", "libkernel.so")
        assert compiled.returncode == 0, compiled.stderr
        files = {
            "misfit/__init__.py": self.folder / "misfit.py",
            "misfit/libkernel.so": self.folder / "libkernel.so",
        }
        repack.write_wheel(self.folder / "wheels", "misfit", "1.0", files)
        (knowledge := self.folder / "knowledge").mkdir()
        cuda = re.search(r"release ([\d.]+)", self.execute(nvcc, "--version").stdout)[1]
        (knowledge / "misfit.yaml").write_text(jobs.KERNEL_KNOWLEDGE.format(cuda=cuda))

        # Reading the binary must find it when the target is this GPU, and running it when the target is not.
        found = []
        for name, target in (("read", "host"), ("run", {"glibc": host["glibc"]})):
            recipe = self.write_recipe(name, ["misfit"], target)
            answer = self.ask("gpuenv", "build", recipe, "--certify", "gpu", GPUENV_RECIPES=str(knowledge))
            assert codes(answer) == {"no-kernel"}, problems(answer)
            assert bool(answer.get("certificate")) == (name == "run"), problems(answer)
            found.append(problems(answer))
        return found

    def full_gpu(self):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen([sys.executable, "-c", jobs.FILL], text=True, **pipes) as holder:
            assert holder.stdout.readline() == "full\n", holder.stderr.read()
            demanded = self.ask("gpuenv-probe", "--system", "--certify", "gpu")
            polite = self.ask("gpuenv-probe", "--system", "--one-gpu")
        assert "out-of-memory" in codes(demanded), problems(demanded)
        assert (polite["ok"], polite["level"]) == (True, "loaded"), problems(polite)
        assert "gpu-busy" in {check["code"] for check in polite["checks"]}
        return problems(demanded)


STEPS = (
    Trial.probe_of_the_system,
    Trial.full_gpu,
    Trial.packages_from_the_host,
    Trial.plain_build,
    Trial.every_check_on_every_gpu,
    Trial.hidden_device,
    Trial.missing_kernel,
    Trial.torch_compile_in_the_sandbox,
    Trial.two_ranks_in_two_sandboxes,
    Trial.doctor,
)


def attempt(step, trial: Trial) -> dict:
    start = time.monotonic()
    try:
        outcome = {"passed": True, "detail": step(trial)}
    except Exception as error:
        outcome = {"passed": False, "detail": f"{type(error).__name__}: {error}"}
    outcome = {
        "step": step.__name__.replace("_", " "),
        "seconds": round(time.monotonic() - start, 1),
    } | outcome
    print(
        f"{outcome['step']}: {'passed' if outcome['passed'] else 'FAILED'} in {outcome['seconds']} s",
        flush=True,
    )
    if not outcome["passed"]:
        print("   ", outcome["detail"][:1500].replace("\n", "\n    "), flush=True)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--programs",
        type=Path,
        default=Path(__file__).parents[2] / "build/carry.tar.gz",
        help="the archive that gather.py made",
    )
    parser.add_argument("--report", type=Path, default="gpu-report.json")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="the limit of all steps together")
    options = parser.parse_args()
    if not options.programs.is_file():
        parser.error(f"there is no {options.programs}; run tests/gpu/gather.py where gpuenv was built")
    with tempfile.TemporaryDirectory(prefix="gpuenv-gpu-", ignore_cleanup_errors=True) as folder:
        (programs := Path(folder) / "programs").mkdir()
        subprocess.run(["tar", "-xf", options.programs, "-C", programs], check=True)
        trial = Trial(programs, Path(folder), options.seconds)
        host = trial.ask("gpuenv-probe", "--system", "--one-gpu")["host"]
        report = {
            "ok": False,
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "host": host,
            "steps": [],
        }
        for step in STEPS:
            report["steps"].append(attempt(step, trial))
            report["ok"] = sum(each["passed"] for each in report["steps"]) == len(STEPS)
            options.report.write_text(json.dumps(report, indent=2) + "\n")
    print(f"Wrote {options.report}")
    return 0 if report["ok"] else 1


if __name__ == "__main__":
    sys.exit(main())
