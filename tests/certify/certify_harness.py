"""Recipes that go through every level, on the probe's fake CUDA."""

import json
import os
import platform

import yaml
from kit.wheels import wheel

TAG = "py3-none-manylinux2014_x86_64"
# What is compiled here needs this machine's glibc.
GLIBC = platform.libc_ver()[1]


def recipe(*packages, target=(), **keys) -> str:
    return json.dumps({"packages": packages, "target": {"glibc": GLIBC, **dict(target)}, **keys})


def module(name, source="", version="1.0", files=(), **options):
    return wheel(name, version, {f"{name}.py": source, **dict(files)}, **options)


def build(project, text=None, *arguments, env=None):
    """Unlike Project.build, goes as far as the machine allows."""
    project.write(text)
    return project.gpuenv("build", project.recipe.name, "--json", *arguments, env=env)


def codes(result, severity) -> list[str]:
    return [finding["code"] for finding in result.findings(severity)]


def statuses(result) -> dict[str, str]:
    return {check["name"]: check["status"] for check in result.json["certificate"]["checks"]}


def repairs(project) -> list[tuple[str, str]]:
    """The kind and the argument of each that the lock has."""
    return [
        next(iter(repair.items()))
        for repair in yaml.safe_load(project.lock_file.read_text()).get("repairs", [])
    ]


def everything_in(folder) -> dict:
    """Folders count too, so that an empty one left behind shows."""
    return {path: path.is_file() and (os.stat(path).st_ino, path.read_bytes()) for path in folder.rglob("*")}
