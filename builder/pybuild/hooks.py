"""Calls one hook of a PEP 517 backend, in the project's folder.

Arguments: requires, metadata or wheel; the folder for the result; the config settings, as JSON lists; the
backend; its backend-path.
"""

import importlib
import json
import os
import sys
import zipfile
from typing import Any


def load(name: str) -> Any:
    module, _, attributes = name.partition(":")
    backend: Any = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    return backend


def metadata(backend: Any, folder: str, settings: Any) -> bytes:
    if hasattr(backend, "prepare_metadata_for_build_wheel"):
        with open(
            os.path.join(folder, backend.prepare_metadata_for_build_wheel(folder, settings), "METADATA"), "rb"
        ) as file:
            return file.read()
    with zipfile.ZipFile(os.path.join(folder, backend.build_wheel(folder, settings))) as wheel:
        return wheel.read(
            min((name for name in wheel.namelist() if name.endswith(".dist-info/METADATA")), key=len)
        )


def main() -> None:
    hook, folder, listed, name, *path = sys.argv[1:]
    # As from pip, a key that was given once has a plain value. Older setuptools wants its options as a list.
    given = json.loads(listed).items()
    settings = {
        key: each[0] if len(each) == 1 and key != "--global-option" else each for key, each in given
    } or None
    sys.path[:1] = map(os.path.abspath, path)  # in place of the working folder
    backend = load(name)
    if hook == "requires":
        result = "\n".join(getattr(backend, "get_requires_for_build_wheel", lambda _: [])(settings)).encode()
    elif hook == "metadata":
        result = metadata(backend, folder, settings)
    else:
        result = backend.build_wheel(folder, settings).encode()
    with open(os.path.join(folder, "result"), "wb") as file:
        file.write(result)


main()
