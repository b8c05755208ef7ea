"""Source packages with a build system of their own, which needs nothing but the standard library."""

import json

from .files import tar
from .wheels import Distribution

_BACKEND = """
import json, os, zipfile
with open("settings.json") as file:
    settings = json.load(file)

def get_requires_for_build_wheel(config_settings=None):
    return settings["more"]

def build_wheel(folder, config_settings=None, metadata_directory=None):
    made = {}
    exec(settings["script"], made)
    stem = settings["stem"]
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as wheel:
        def add(name, text):
            wheel.writestr(zipfile.ZipInfo(name), text)
        built = "\\nbuilt = " + repr(made.get("result"))
        add(stem.partition("-")[0] + ".py", open("module.py").read() + built)
        add(stem + ".dist-info/METADATA", settings["metadata"])
        add(stem + ".dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        add(stem + ".dist-info/RECORD", "")
    return stem + "-py3-none-any.whl"
"""


def _metadata(name, version, requires) -> str:
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    return "\n".join(lines + [f"Requires-Dist: {line}" for line in requires]) + "\n"


def source_files(
    name, version="1.0", *, module="", requires=(), build_requires=(), more=(), script=""
) -> dict:
    """`script` runs during the build, and its `result` becomes the module's `built`.

    `more` is what the build system asks for once it runs.
    """
    settings = {"stem": f"{name.replace('-', '_')}-{version}", "metadata": _metadata(name, version, requires)}
    system = f'requires = {json.dumps(build_requires)}\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    return {
        "pyproject.toml": "[build-system]\n" + system,
        "backend.py": _BACKEND,
        "settings.json": json.dumps(settings | {"more": more, "script": script}),
        "module.py": module,
    }


def write_source(folder, name, version="1.0", **options):
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in source_files(name, version, **options).items():
        (folder / path).write_text(text)


def source_archive(name, version, *, requires=(), requires_python=None, claims=None, files=(), **options):
    """`claims` are the requirements in its PKG-INFO, where those are not the wheel's."""
    stem = f"{name.replace('-', '_')}-{version}"
    info = _metadata(name, version, requires if claims is None else claims)
    members = source_files(name, version, requires=requires, **options) | {"PKG-INFO": info} | dict(files)
    content = tar({f"{stem}/{path}": text for path, text in members.items()}, "gz")
    return Distribution(name, version, f"{stem}.tar.gz", content, info.encode(), requires_python)
