"""Calls one hook of a PEP 517 backend, in the project's folder.

Arguments: requires, metadata, wheel, or folder for the wheel of a local folder; the folder for the result;
the config settings, as JSON lists; the backend; its backend-path.
"""

import importlib
import json
import os
import re
import sys
import zipfile
from pathlib import Path
from typing import Any

# A compiler's input and output, which a wheel may hold as they are in the project.
BUILT = (".so", ".a", ".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".pxd", ".rs")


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


def add_overlooked_code(wheel_file: str) -> None:
    """find_packages() passes over a folder without __init__.py, which an author who installs with `-e` never
    notices. If it found nothing at all, the project's code goes into a folder of its own at the end of
    sys.path, as with `-e`, where a name such as `utils` hides no other package's."""
    setup = Path("setup.py")
    if Path("PKG-INFO").exists() or not setup.exists() or b"find_packages(" not in setup.read_bytes():
        return
    with zipfile.ZipFile(wheel_file, "a", zipfile.ZIP_DEFLATED) as wheel:
        present = set(wheel.namelist())
        tops = {name.partition("/")[0] for name in present if ".dist-info/" not in name}
        home = "" if tops else os.path.basename(wheel_file).partition("-")[0] + ".source/"
        for top in sorted(tops or set(os.listdir()) - {"setup.py", "build"}):
            for path in [Path(top)] if top.endswith(".py") else sorted(Path(top).glob("**/*.py")):
                is_overlooked = not tops or f"{path.parent}/__init__.py" not in present
                if is_overlooked and str(path) not in present and path.is_file() and top[0] != ".":
                    wheel.writestr(zipfile.ZipInfo(home + str(path)), path.read_bytes())
        if home and len(wheel.namelist()) > len(present):
            wheel.writestr(zipfile.ZipInfo(home[:-1] + ".pth"), home + "\n")


def files_here() -> "dict[str, tuple[int, int]]":
    """Each with its size and time. None is opened, which would make it an input of the build."""
    files = {}
    for folder, folders, names in os.walk("."):
        folders[:] = sorted(name for name in folders if name != ".git" and (folder, name) != (".", "build"))
        for path in filter(os.path.isfile, (os.path.join(folder, name)[2:] for name in names)):
            files[path] = os.path.getsize(path), os.stat(path).st_mtime_ns
    return files


def note_origins(wheel_file: str, before: "dict[str, tuple[int, int]]") -> None:
    """Writes beside the wheel where each of its top packages and modules lies in the project, and which of
    their files are the project's own. The rest were compiled or generated."""
    by_name: dict[str, list[str]] = {}
    for path, state in files_here().items():
        if before.get(path) == state:
            by_name.setdefault(os.path.basename(path), []).append(path)
    found: dict[str, dict[str, list[str]]] = {}
    with zipfile.ZipFile(wheel_file) as wheel:
        compiled = {
            re.sub(r"(\.[^./]+)?\.so$", ".py", name) for name in wheel.namelist() if name.endswith(".so")
        }
        for member in wheel.infolist():
            name = member.filename
            top, slash, rest = name.partition("/")
            if top.endswith((".dist-info", ".data", ".pth")) or name.endswith(BUILT) or name in compiled:
                continue
            for path in by_name.get(os.path.basename(name), []):
                is_placed = not slash or ("/" + path).endswith("/" + rest)
                if (
                    is_placed
                    and before[path][0] == member.file_size
                    and Path(path).read_bytes() == wheel.read(name)
                ):
                    place = path[: max(len(path) - len(slash + rest), 0)]
                    found.setdefault(top, {}).setdefault(place, []).append(name)
        origins = {}
        for top, places in found.items():
            # Empty files are all alike, so they alone do not tell a folder of another name.
            ranks = [
                (-len(files), os.path.basename(place) != top, len(place), place)
                for place, files in places.items()
                if os.path.basename(place) == top or any(wheel.getinfo(name).file_size for name in files)
            ]
            if ranks:
                origins[top] = {"place": min(ranks)[-1], "files": places[min(ranks)[-1]]}
    Path(wheel_file).with_name("origins").write_text(json.dumps(origins))


def main() -> None:
    hook, folder, listed, name, *path = sys.argv[1:]
    # As from pip, a key that was given once has a plain value. Older setuptools wants its options as a list.
    given = json.loads(listed).items()
    settings = {
        key: each[0] if len(each) == 1 and key != "--global-option" else each for key, each in given
    } or None
    sys.path[:1] = map(os.path.abspath, path)  # in place of the working folder
    before = files_here() if hook == "folder" else {}
    backend = load(name)
    if hook == "requires":
        result = "\n".join(getattr(backend, "get_requires_for_build_wheel", lambda _: [])(settings)).encode()
    elif hook == "metadata":
        result = metadata(backend, folder, settings)
    else:
        result = backend.build_wheel(folder, settings).encode()
        add_overlooked_code(os.path.join(folder, result.decode()))
    if hook == "folder":
        note_origins(os.path.join(folder, result.decode()), before)
    with open(os.path.join(folder, "result"), "wb") as file:
        file.write(result)


main()
