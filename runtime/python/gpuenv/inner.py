"""Starts ipykernel in an environment, on Python 3.6 or later: `python inner.py CONNECTION TOOLS`."""

import ctypes
import faulthandler
import importlib
import os
import signal
import sys
from typing import Any

SET_PARENT_DEATH_SIGNAL = 1


def main(connection_file: str, tools: str) -> None:
    del sys.path[0]  # this file's folder
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    faulthandler.enable(os.dup(2))  # before ipykernel takes that descriptor for the cells' output
    os.environ["PATH"] = tools + os.pathsep + os.environ["PATH"]

    from ipykernel.kernelapp import IPKernelApp
    from IPython.core.error import UsageError

    class App(IPKernelApp):
        def load_config_file(self, *arguments: object, **options: object) -> None:
            """The host's configuration names its own kernel class and extensions, which are not here."""

    def pip(line: str) -> None:
        """Run pip. `install` and `uninstall` change the environment through gpuenv."""
        shell.system("pip " + line)
        if shell.user_ns["_exit_code"] != 0:
            raise UsageError("pip failed, and the environment is as it was")
        importlib.invalidate_caches()

    app: Any = App.instance()
    app.initialize(["-f", connection_file, "--ipython-dir", tools, "--HistoryManager.hist_file=:memory:"])
    shell = app.shell
    shell.register_magic_function(pip, "line")
    app.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
