"""A week of work on a torch project that has a C++ extension, with gpuenv and with uv beside it.

Only the tool's own commands count. git, the editor and the checks of the results do not.
"""

import json
import os
import subprocess
import time

from harness import BUILD, UV, gpuenv

PYPROJECT = """[project]
name = "scale"
version = "0.1"
requires-python = ">=3.11"
dependencies = [
    "numpy",
    "six==1.16.0",
    "torch==2.5.1",
]

[build-system]
requires = ["setuptools", "torch==2.5.1", "numpy"]
"""
SETTINGS = {
    "gpuenv": """
[tool.gpuenv]
python = "3.11"
targets.cluster = {gpus = "A100", driver = "535", glibc = "2.28"}
targets.colab = "colab"
""",
    "uv": """
[tool.uv]
cache-keys = [{file = "pyproject.toml"}, {file = "*.cpp"}]
""",
}
SETUP = """from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
setup(packages=["scale"],
      ext_modules=[CppExtension("scale.ops", ["ops.cpp"], extra_compile_args=["-O0", "-g0"])],
      cmdclass={"build_ext": BuildExtension.with_options(no_python_abi_suffix=True)})
"""
EXTENSION = """#include <torch/library.h>
int64_t factor() { return %d; }
TORCH_LIBRARY(scale, m) { m.def("factor", factor); }
"""
MODULE = """import pathlib, torch
torch.ops.load_library(str(pathlib.Path(__file__).with_name("ops.so")))
answer = torch.ops.scale.factor() + %d
"""


class Week:
    def __init__(self, tool, folder):
        self.tool, self.folder, self.commands, self.seconds = tool, folder / tool, 0, {}
        self.program, self.env = BUILD / "gpuenv", dict(os.environ)
        if tool == "uv":
            python = gpuenv("build", {"python": "3.11"}, folder / "python", "--certify", "linked").python
            self.program, self.env["UV_PYTHON"] = UV, str(python)
        self.write({".gitignore": "*.so\n*.egg-info\nbuild\n__pycache__\n"})
        self.git("init", "-qb", "main")

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def git(self, *arguments):
        line = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments]
        return subprocess.run(line, cwd=self.folder, capture_output=True).returncode

    def commit(self):
        assert self.git("add", "-A") == self.git("commit", "-qm", "Work") == 0

    def do(self, step, *arguments):
        self.commands += 1
        start = time.monotonic()
        line = [self.program, *arguments]
        done = subprocess.run(line, cwd=self.folder, env=self.env, capture_output=True, text=True)
        self.seconds[step] = round(self.seconds.get(step, 0) + time.monotonic() - start, 1)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def run(self, step, code):
        return self.do(step, "run", "--", "python", "-I", "-c", code)

    def develop(self):
        files = {"setup.py": SETUP, "ops.cpp": EXTENSION % 10, "scale/__init__.py": MODULE % 1}
        self.write(files | {"pyproject.toml": PYPROJECT + SETTINGS[self.tool]})
        answer = "import scale; print(scale.answer)"
        assert self.run("start", answer) == "11"
        self.write({"scale/__init__.py": MODULE % 2})
        assert self.run("edit Python", answer) == "12"
        self.write({"ops.cpp": EXTENSION % 20})
        assert self.run("edit C++", answer) == "22"
        self.do("add and remove", "add", "--group", "dev", "pytest")
        self.commit()

        self.git("checkout", "-qb", "theirs")
        self.do("add and remove", "add", "einops")
        self.commit()
        self.git("checkout", "-q", "main")
        self.do("add and remove", "add", "tqdm")
        self.commit()
        if self.git("merge", "theirs", "-m", "Merge") != 0:
            assert self.git("checkout", "--ours", f"{self.tool}.lock") == 0
            self.do("merge", "lock")
            self.commit()
        assert self.run("merge", "import einops, tqdm, pytest; " + answer) == "22"
        self.do("add and remove", "remove", "tqdm")

        file = self.folder / "pyproject.toml"
        file.write_text(file.read_text().replace("six==1.16.0", "six"))
        self.do("upgrade", "lock", "--upgrade" if self.tool == "gpuenv" else "--upgrade-package", "six")
        assert self.run("upgrade", "import six; print(six.__version__)") != "1.16.0"


def test_gpuenv_needs_no_more_commands_than_uv(folder):
    ours = Week("gpuenv", folder)
    ours.develop()
    listed = subprocess.run(
        [UV, "pip", "list", "--format=json"], cwd=ours.folder, capture_output=True, check=True
    )
    (own,) = (each for each in json.loads(listed.stdout) if each["name"] == "scale")
    assert own["editable_project_location"] == str(ours.folder)
    frozen = subprocess.check_output([ours.folder / ".venv/bin/python", "-m", "pip", "freeze"], text=True)
    assert f"-e {ours.folder}\n" in frozen and "torch==2.5.1" in frozen

    options = "--locked", "--no-bytecode", "--json"
    image = json.loads(ours.do("ship", "build", "--target", "cluster", "--image", folder / "image", *options))
    assert image["supports"]["glibc"] == "2.28" and "pytest" not in [
        each["name"] for each in image["packages"]
    ]
    ours.do("ship", "build", "--target", "colab", "--pack", folder / "pack", *options)
    subprocess.run(["sh", folder / "pack", folder / "unpacked"], check=True)
    code = "import scale; assert scale.answer == 22 and 'unpacked' in scale.__file__"
    subprocess.run([folder / "unpacked/bin/python", "-I", "-c", code], check=True)

    theirs = Week("uv", folder)
    theirs.develop()
    # uv ships nothing by itself. These two give a Dockerfile and a notebook what they would install.
    theirs.do("ship", "export", "--no-dev", "--no-emit-project", "-o", folder / "requirements.txt")
    theirs.do("ship", "build", "--wheel", "-o", folder / "wheel")

    for each in ours, theirs:
        print(each.tool, each.commands, "commands; seconds:", each.seconds)
    assert ours.commands <= theirs.commands
