"""gpuenv's program, and its magics for notebooks: `%load_ext gpuenv`."""

from typing import Any


def load_ipython_extension(shell: Any) -> None:
    from .magics import register  # the command must start without IPython

    register(shell)
