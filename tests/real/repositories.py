"""Builds each checkout in a folder with gpuenv and with uv, and has repository_check.py judge both.

    repositories.py FOLDER [--only gpuenv|uv] [--logs FOLDER] [NAME...]

It prints a row for each, and works on copies, from which it takes every index but the default one, and
the pins of CUDA that would need one. git may
read only this machine's files: give a repository's git addresses a mirror with `url.PATH.insteadOf`. The
exit status is 1 if gpuenv said nothing of an environment that fails the check.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from harness import BUILD, UV, gpuenv, no_mirrors
from sweep import deviceless_driver

sys.path.append(str(Path(__file__).parents[1]))
from kit.project import configured

CHECK = Path(__file__).with_name("repository_check.py")
NOWHERE = "file:///nonexistent"
LOCAL = os.environ | {
    "GIT_ALLOW_PROTOCOL": "file",
    "GPUENV_REDIST_URL": NOWHERE,
    **no_mirrors(Path("/")),
}
USUAL_PYTHON = "3.11"
# What a user of uv would type for the conda packages of an environment.yml, or leave out.
FROM_CONDA = {"pytorch": "torch", "python": None, "pip": None, "cudatoolkit": None, "pytorch-cuda": None}


def run(line, checkout, log, env=LOCAL):
    with log.open("a") as errors:
        done = subprocess.run(line, cwd=checkout, env=env, stdout=subprocess.PIPE, stderr=errors, text=True)
        errors.write(done.stdout)
    return done


def leave_cuda_free(checkout):
    option = r"^[ \t-]*(--extra-index-url|--index-url|--find-links|-i|-f)\b.*"
    pin = r"\+cu\d+|^[ \t-]*(cudatoolkit|pytorch-cuda|cuda-runtime|nvidia-[\w-]+-cu11)=.*"
    setting = r"^(extra-)?index-url *=.*|^\[+tool\.uv\.(index|sources)\]+(\n(?!\[).*)*"
    for pattern in "*requirements*.txt", "environment.y*ml", "pyproject.toml":
        for file in checkout.glob(pattern):
            text = file.read_bytes().decode("latin-1")
            file.write_bytes(re.sub(rf"(?m){option}|{setting}|{pin}", "", text).encode("latin-1"))


def only_the_index(refusing_port):
    """uv lets a build download what it likes, so every other host goes to a proxy that is not there."""
    page = configured("GPUENV_INDEX_URL").rstrip("/") + "/pip/"
    with urllib.request.urlopen(page) as answer:
        addresses = [page, *re.findall(r'href="(http[^"]+\.whl)', answer.read().decode())]
    proxy = f"http://127.0.0.1:{refusing_port}"
    hosts = ",".join({urlsplit(address).hostname for address in addresses})
    return LOCAL | {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": hosts}


def verdict(python, checkout, log, driver=""):
    """Whether it works, and what there is to add. The check has no network, and a home of its own."""
    env = {"PATH": f"{python.parent}:/usr/bin:/bin", "HOME": str(checkout.parent), "LANG": "C.UTF-8"}
    env |= {"LD_LIBRARY_PATH": driver} if driver else {}
    done = run(["unshare", "--map-current-user", "--net", python, "-B", CHECK], checkout, log, env)
    found = json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else {"faults": ["a crash"]}
    if found["faults"]:
        return False, found["faults"][0][:140]
    return True, "".join(f"; {each} waits for a download" for each in dict.fromkeys(found["waiting"]))


def with_gpuenv(checkout, log):
    done = run([BUILD / "gpuenv", "build", "--json"], checkout, log)
    report = json.loads(done.stdout)
    if done.returncode != 0:
        errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
        return "refuses: " + errors[0]["message"].splitlines()[0][:140]
    prefix, codes = Path(report["prefix"]), {finding["code"] for finding in report["findings"]}
    works, remark = verdict(prefix / "bin/python", checkout, log)
    if not works and "stand-in-driver" in codes:
        driver = deviceless_driver(prefix, checkout.parent / "driver")
        works, remark = verdict(prefix / "bin/python", checkout, log, driver)
        remark = ", given a driver" * works + remark
    return (
        "works" + remark if works else f"warns: {remark}" if "code-unmet" in codes else f"**fails**: {remark}"
    )


def python_named_in(checkout):
    for name in "README.md", "environment.y*ml", "pyproject.toml", "setup.py":
        text = "".join(path.read_text(errors="replace") for path in checkout.glob(name))
        if found := re.search(r"python(?:_requires)?[ =>\"'*`]*(3\.\d+)", text, re.IGNORECASE):
            return found[1]
    return USUAL_PYTHON


def uv_arguments(checkout):
    readme = "".join(path.read_text(errors="replace") for path in checkout.glob("README.md"))
    arguments = ["-r", "requirements.txt"] if (checkout / "requirements.txt").exists() else []
    for file in [] if arguments else checkout.glob("environment.y*ml"):
        lines = []
        for item in yaml.safe_load(file.read_text())["dependencies"]:
            if isinstance(item, dict):
                lines += [line.replace("-e git+", "git+") for line in item["pip"]]  # uv refuses the first
                continue
            name, bound = re.match(r"([\w.-]+)\s*(.*)", item.split("::")[-1]).groups()
            if name := FROM_CONDA.get(name, name):
                lines.append(name + re.sub(r"^=([\d.]+).*", r"==\1.*", bound))
        (checkout / "from-conda.txt").write_text("\n".join(lines))
        arguments = ["-r", "from-conda.txt"]
    is_project = any((checkout / name).exists() for name in ("setup.py", "pyproject.toml"))
    if is_project and (not arguments or re.search(r"install (-e )?\.|setup\.py (develop|install)", readme)):
        arguments += ["-e", "."]
    if (
        "uv sync" in readme
        and "\ndev = [" in (checkout / "pyproject.toml").read_text().partition("[dependency-groups]")[2]
    ):
        arguments += ["--group", "dev"]
    if (checkout / "uv.lock").exists():
        locked = tomllib.loads((checkout / "uv.lock").read_text())["package"]
        names = [package["name"] for package in locked]
        pins = [
            f"{package['name']}=={package['version'].partition('+')[0]}"
            for package in locked
            if names.count(package["name"]) == 1 and "registry" in package["source"]
        ]
        (checkout / "locked.txt").write_text("\n".join(pins))
        arguments += ["-c", "locked.txt"]
    return arguments


def with_uv(checkout, log):
    # uv runs on Python 3.6 and later.
    python = max(python_named_in(checkout), "3.6", key=lambda version: int(version[2:]))
    base = gpuenv("build", {"python": python}, checkout.parent / "base", "--certify", "linked", "-q").python
    venv = checkout.parent / "venv"
    subprocess.run([UV, "venv", "-q", "--seed", "--python", base, venv], check=True)
    arguments = uv_arguments(checkout)
    if not arguments:
        return "has no list to install"
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        env = only_the_index(refusing.getsockname()[1])
        if run([UV, "pip", "install", "--python", venv, *arguments], checkout, log, env).returncode:
            return "does not install"
    works, remark = verdict(venv / "bin/python", checkout, log)
    return "works" + remark if works else f"installs; {remark}"


def main():
    installers = {"gpuenv": with_gpuenv, "uv": with_uv}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--only", choices=installers)
    parser.add_argument("--logs", type=Path)
    options = parser.parse_intermixed_args()
    has_failed = False
    for name in options.names or sorted(path.name for path in options.folder.iterdir()):
        row = [name]
        for tool in [options.only] if options.only else installers:
            with tempfile.TemporaryDirectory() as scratch:
                checkout = Path(scratch) / name
                subprocess.run(["cp", "-a", options.folder / name, checkout], check=True)
                leave_cuda_free(checkout)
                log = (options.logs or Path(scratch)) / f"{name}.{tool}.log"
                log.write_text("")
                start = time.monotonic()
                row += [installers[tool](checkout, log), f"{time.monotonic() - start:.0f} s"]
        has_failed |= row[1].startswith("**fails")
        print("| " + " | ".join(row) + " |", flush=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
