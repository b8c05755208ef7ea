"""A project that is being worked on."""

from project.project_harness import write

# It packs src/, and "compiles" each NAME.h there by copying the file that its text names to NAME.so.
BACKEND = """
import glob, os, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    if os.path.exists("generate.py"):
        exec(open("generate.py").read())
    needs = open("pyproject.toml").read().partition("dependencies = ")[2].partition("]")[0] + "]"
    metadata = "Metadata-Version: 2.1\\nName: mine\\nVersion: 1.0\\n"
    with zipfile.ZipFile(folder + "/mine-1.0-py3-none-any.whl", "w") as wheel:
        def add(name, content):
            wheel.writestr(zipfile.ZipInfo(name), content)
        for path in sorted(glob.glob("src/**/*.*", recursive=True)):
            name = path[4:].replace("renamed/", "mine/")
            if path.endswith(".h"):
                add(name[:-2] + ".so", open(open(path).read(), "rb").read())
            else:
                add(name, open(path, "rb").read())
        add("mine-1.0.dist-info/METADATA", metadata + "".join(f"Requires-Dist: {n}\\n" for n in eval(needs)))
        add("mine-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        add("mine-1.0.dist-info/RECORD", "")
    return "mine-1.0-py3-none-any.whl"
"""
PYPROJECT = """[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "mine"
version = "1.0"
dependencies = [
    "middle",
]

[tool.gpuenv]
python = 3.11
"""


def start(project, files=(), below=""):
    own = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "src/mine/__init__.py": "answer = 1"}
    write(project, {below + name: text for name, text in (own | dict(files)).items() if text is not None})


def says(project, code, prefix=".gpuenv/env"):
    """What the interpreter prints, started directly and from elsewhere."""
    python = project.folder / prefix / "bin/python"
    return project.execute(python, "-B", "-c", code, cwd=project.home).succeeded().stdout.strip()


def git(project, *arguments):
    return project.execute("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments)
