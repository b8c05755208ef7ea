"""The compiled programs, which the wheel has beside this file."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

FOLDER = Path(__file__).absolute().parent / "bin"


def become(name: str) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(FOLDER / name, [name, *sys.argv[1:]])


def gpuenv() -> NoReturn:
    become("gpuenv")


def probe() -> NoReturn:
    become("gpuenv-probe")
