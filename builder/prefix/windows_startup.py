"""Run by gpuenv.pth, so that this interpreter finds its DLLs wherever it lies, and needs no activation."""

import os
import site
import sys

_home = os.path.abspath(os.path.join(os.path.dirname(__file__), "..", ".."))


def start(folders: "list[str]", dlls: "list[str]", own_path: "list[str]") -> None:
    folders = [os.path.normpath(os.path.join(_home, each)) for each in folders]
    # Python's loader goes by the first of these, and a library's own LoadLibrary by the second.
    for folder in filter(os.path.isdir, folders):
        getattr(os, "add_dll_directory", str)(folder)
    first = [_home, os.path.join(_home, "Scripts")] if sys.prefix == sys.base_prefix else []
    paths = [*first, *folders, *own_path, *os.environ.get("PATH", "").split(os.pathsep)]
    os.environ["PATH"] = os.pathsep.join(filter(None, dict.fromkeys(paths)))

    # LoadLibrary looks in these before PATH, and people are told to copy cuDNN there. A loaded DLL wins.
    windows = os.environ.get("SYSTEMROOT", "")
    for dll in dlls:
        places = (windows, os.path.join(windows, "System32"))
        if any(os.path.exists(os.path.join(place, os.path.basename(dll))) for place in places):
            import contextlib
            import ctypes

            with contextlib.suppress(OSError):  # it may need the driver
                ctypes.CDLL(os.path.normpath(os.path.join(_home, dll)))

    # The user's own site-packages belong to another Python.
    if site.USER_SITE:
        sys.path[:] = [each for each in sys.path if not each.lower().startswith(site.USER_SITE.lower())]
    site.ENABLE_USER_SITE = False
