"""Judges an environment by a repository's own commands. It shares no code with gpuenv.

    PYTHON repository_check.py

It runs in the checkout, on the environment's Python, which may be 3.6. It prints one line of JSON: the
commands that it found, what they lack, and what waits for a download.
"""

import ast
import importlib
import json
import os
import re
import subprocess
import sys
import types
import urllib.error
from pathlib import Path

RUNS = re.compile(r"\b(?:python[\d.]*|torchrun|deepspeed|accelerate launch)((?:[ \t]+[^\s`;&|]+)+)")
PARSERS = re.compile(r"\b(parse_args|parse_known_args|click\.command|fire\.Fire|app\.run|hydra\.main)\(")
# No installer can help a script that looks for its weights before it reads its options.
WANTS_A_DOWNLOAD = (
    r"FileNotFoundError: .*\.(pth?|ckpt)\b|.*(URLError|Hugging Face Hub|[Ii]nternet connection)"
)
ROOTS = [Path(), Path("src")]


def with_shell_scripts(text):
    named = [Path(name) for name in re.findall(r"(?m)^[ \t$>]*(?:bash |sh )? *([\w./-]+\.sh)\b", text)]
    return "\n".join([text, *(path.read_text(errors="replace") for path in named if path.is_file())])


def with_own_commands(text):
    project = Path("pyproject.toml").read_text() if Path("pyproject.toml").exists() else ""
    table = re.search(r"(?ms)^\[project\.scripts\](.*?)(^\[|\Z)", project)
    for name, module in re.findall(r"([\w.-]+)\"? *= *\"([\w.]+):", table[1] if table else ""):
        text = re.sub(rf"(?m)^[ \t$>]*{re.escape(name)}(?![\w.-])", f"python -m {module}", text)
    return text


def readme_scripts(top):
    texts = [path.read_text(errors="replace") for path in top.glob("[Rr][Ee][Aa][Dd][Mm][Ee].md")]
    text = with_own_commands(with_shell_scripts("\n".join(texts))).replace("\\\n", " ")
    scripts = []
    for arguments in RUNS.findall(text):
        names = [
            word if word.endswith(".py") else word.replace(".", "/") + ".py" for word in arguments.split()
        ]
        paths = [root / name for name in names if len(name) < 200 and name[0] != "/" for root in ROOTS]
        for path in [path for path in paths if path.is_file()][:1]:
            scripts += [] if path in scripts or path.name == "setup.py" else [path]
    return scripts


def own_packages():
    found = [path for root in ROOTS for path in sorted(root.glob("*/__init__.py"))]
    return [path for path in found if not path.parent.name.startswith(("test", "doc", "example"))]


def own_scripts():
    return [path for root in ROOTS for path in sorted(root.glob("*.py")) if path.name != "setup.py"]


class Unguarded(ast.NodeVisitor):
    """The imports that run when the file does, and the dotted names that no `try` or `if` covers."""

    def __init__(self, is_main):
        self.is_main, self.depth = is_main, 0
        self.imports, self.chains = [], []

    def visit_Try(self, node):
        pass

    visit_IfExp = visit_Try

    def visit_If(self, node):
        if self.is_main and "'__main__'" in ast.dump(node.test):
            for statement in node.body:
                self.visit(statement)

    def visit_FunctionDef(self, node):
        self.depth += 1
        for statement in node.body:
            self.visit(statement)
        self.depth -= 1

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_AnnAssign(self, node):
        if node.value:
            self.visit(node.value)

    def visit_Import(self, node):
        if not self.depth:
            self.imports.append(node)

    visit_ImportFrom = visit_Import

    def visit_Attribute(self, node):
        names, inner = [], node
        while isinstance(inner, ast.Attribute):
            names.insert(0, inner.attr)
            inner = inner.value
        if isinstance(inner, ast.Name) and isinstance(node.ctx, ast.Load):
            self.chains.append((inner.id, names, node.lineno))
        else:
            self.visit(inner)


def is_third_party(module):
    return "site-packages" in str(vars(module).get("__file__") or vars(module).get("__path__"))


def member(holder, name):
    try:
        return getattr(holder, name)
    except AttributeError:
        return importlib.import_module(holder.__name__ + "." + name)


class Walk:
    def __init__(self):
        self.seen, self.faults, self.waiting = set(), [], []

    def own_files(self, dotted, roots):
        for root in roots:
            files, stem = [], root
            for part in filter(None, dotted.split(".")):
                stem = stem / part
                files += [path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()]
            if files:
                return files
        return []

    def attempt(self, path, line, what, action, *arguments):
        try:
            return action(*arguments)
        except urllib.error.URLError:
            self.waiting.append("import " + what.split(".")[0])
            return None
        except Exception as error:
            self.faults.append(f"{path}:{line}: {what}: {type(error).__name__}: {error}".splitlines()[0])
            return None

    def take_import(self, node, alias, path, roots):
        """The name that it binds to something of another package, and that thing."""
        is_from = isinstance(node, ast.ImportFrom)
        module = (node.module or "") if is_from else alias.name
        level = node.level if is_from else 0
        where = [path.resolve().parents[level - 1]] if level else roots
        files = self.own_files(module + "." + alias.name if is_from else module, where)
        for file in files:
            self.read(file, roots)
        if files or level:
            return {}
        found = self.attempt(path, node.lineno, module, importlib.import_module, module)
        if found is None or alias.name == "*":
            return {}
        if is_from:
            found = self.attempt(path, node.lineno, module + "." + alias.name, member, found, alias.name)
        top = module.split(".")[0]
        return {alias.asname or alias.name: found} if is_from or alias.asname else {top: sys.modules[top]}

    def read(self, path, roots, is_main=False):
        path = path.resolve().relative_to(Path.cwd())
        if (path, is_main) in self.seen:
            return
        self.seen.add((path, is_main))
        tree = self.attempt(path, 1, "the file", ast.parse, path.read_bytes())
        if tree is None:
            return
        found = Unguarded(is_main)
        found.visit(tree)
        bound = {}
        for node in found.imports:
            for alias in node.names:
                bound.update(self.take_import(node, alias, path, roots))
        for node in ast.walk(tree):
            if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
                bound.pop(getattr(node, "arg", None) or getattr(node, "id", None), None)
        for first, names, line in found.chains:
            holder = bound.get(first)
            for name in names:
                if isinstance(holder, types.ModuleType) and is_third_party(holder):
                    holder = self.attempt(path, line, ".".join([first, *names]), member, holder, name)


def help_fault(script, waiting):
    """A script that takes no options would begin its work, so it is not started."""
    if not PARSERS.search(script.read_text(errors="replace")):
        return []
    ways = [[str(script)], ["-m", ".".join(script.with_suffix("").parts[script.parts[0] == "src" :])]]
    endings = []
    for way in ways[: 1 + (len(script.parts) > 1)]:
        try:
            line = [sys.executable, "-B", *way, "--help"]
            done = subprocess.run(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)
        except subprocess.TimeoutExpired:
            return [f"{script} --help: did not end"]
        if done.returncode == 0:
            return []
        endings.append(done.stdout.decode(errors="replace").strip().splitlines()[-1])
        if re.match(WANTS_A_DOWNLOAD, endings[-1]):
            waiting.append(f"{script} --help")
            return []
    return [f"{script} --help: {endings[0]}"]


def main():
    del sys.path[0]
    top = Path.cwd()
    for folder in [top, *sorted(path for path in top.glob("[!.]*") if path.is_dir())]:
        os.chdir(folder)
        scripts = readme_scripts(top) or readme_scripts(folder)
        entries = scripts or (own_packages() or own_scripts() if folder == top else [])
        if entries:
            break
    walk = Walk()
    walk.faults += [] if entries else ["there is no code to check"]
    for entry in entries:
        walk.read(entry, [entry.parent, *ROOTS] if entry.name != "__init__.py" else ROOTS, entry in scripts)
    faults, waiting = walk.faults, walk.waiting
    for script in [] if faults else scripts:
        faults += help_fault(script, waiting)
    print("\n" + json.dumps({"entries": list(map(str, entries)), "faults": faults, "waiting": waiting}))


if __name__ == "__main__":
    main()
