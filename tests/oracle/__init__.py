"""Calls into the C++ library through gpuenv-oracle, which is looked for in GPUENV_BUILD_DIR."""

import atexit
import functools
import json
import os
import select
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class Refusal(Exception):
    """The library's Error."""

    def __init__(self, code, message, status):
        super().__init__(f"{code}: {message}")
        self.code, self.message, self.status = code, message, status


@functools.cache
def _process() -> subprocess.Popen:
    program = Path(os.environ.get("GPUENV_BUILD_DIR", ROOT / "build")) / "gpuenv-oracle"
    # The user's proxies and .netrc must not take part.
    process = subprocess.Popen(
        [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={"HOME": "/nonexistent"}
    )
    atexit.register(process.communicate)
    return process


def ask(command: str, **arguments):
    process = _process()
    print(json.dumps({"command": command, **arguments}, default=str), file=process.stdin, flush=True)
    if not select.select([process.stdout], [], [], 300)[0]:
        process.kill()  # it hangs
    line = process.stdout.readline()
    if not line:
        _process.cache_clear()
        pytest.fail(f"gpuenv-oracle ended with status {process.wait()} on {command} {arguments}")
    answer = json.loads(line)
    if "value" not in answer:
        raise Refusal(**answer)
    return answer["value"]


def refusal(command: str, **arguments) -> Refusal:
    with pytest.raises(Refusal) as caught:
        ask(command, **arguments)
    return caught.value


def shared_data(name: str) -> Path:
    """A folder of other people's test data, which lies beside the repository or in GPUENV_SHARED."""
    folder = Path(os.environ.get("GPUENV_SHARED", ROOT.parent / "shared")) / "data" / name
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{folder} is absent")
    return folder
