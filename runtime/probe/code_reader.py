"""Reads a project's Python files, without running them, for what they use of other packages.

Like agent.py it runs on Python 3.6 and later.
"""

import ast
import glob
import json
import os
import re
import sys
import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# How much a use counts: the README's scripts cannot start without it; the project's scripts cannot; a
# function of theirs has it.
NEEDED, WANTED, LATER = 0, 1, 2
# A condition that names one of these picks between releases, platforms or installed packages.
GUARD_WORDS = ("version", "hasattr", "type_checking", "platform", "available", "find_spec")
# What these have depends on the platform, and on how the program is packed.
CHANGEABLE = ("os", "sys", "signal", "ctypes")
NOT_SCRIPTS = ("setup.py", "conftest.py", "hubconf.py", "noxfile.py", "test_", "cog_")
# Each is read only where all before it have given nothing.
LAST_RESORTS = ("*.ipynb", "*/*.py")
# The modules that run nvcc, each with its functions that do.
COMPILERS = {"torch.utils.cpp_extension": ("load", "load_inline"), "pycuda.compiler": ("SourceModule",)}
MOST_BYTES = 4000000


class Use:
    """`module` is imported, and then `names` are looked up in it, each in the one before."""

    def __init__(self, module: str, names: "tuple[str, ...]", place: str, weight: int) -> None:
        self.module, self.names, self.place, self.weight = module, names, place, weight


def source_of(path: str) -> bytes:
    with open(path, "rb") as file:
        data = file.read(MOST_BYTES)
    if not path.endswith(".ipynb"):
        return data
    cells = ["".join(cell["source"]) for cell in json.loads(data)["cells"] if cell["cell_type"] == "code"]
    text = "\n".join(cell for cell in cells if not cell.startswith("%%"))
    return re.sub(r"(?m)^([ \t]*)[%!](.*\\\n)*.*", r"\1pass", text).encode()


def is_main_test(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Compare)
        and chain_of(node.left) == ["__name__"]
        and isinstance(node.ops[0], ast.Eq)
    )


def walk(node: ast.AST, is_script: bool, at_start: bool = True) -> "Iterator[tuple[ast.AST, bool]]":
    """The nodes that no guard covers, and whether each is certain to run when the file does."""
    yield node, at_start
    if type(node).__name__.startswith("Try") or (
        isinstance(node, ast.With) and "suppress" in ast.dump(node.items[0])
    ):
        return
    if isinstance(node, (ast.If, ast.IfExp)):  # noqa: UP038
        test = ast.dump(node.test).lower()
        if any(word in test for word in GUARD_WORDS):
            return
        at_start = at_start and is_script and is_main_test(node.test)
    at_start = at_start and not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda))  # noqa: UP038
    # The parts of a chain are not uses of their own, and an annotation may never be evaluated.
    if not chain_of(node):
        for field, value in ast.iter_fields(node):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and field not in ("annotation", "returns"):
                    yield from walk(child, is_script, at_start and field != "orelse")


def chain_of(node: ast.AST) -> "list[str]":
    """["np", "linalg", "norm"] for np.linalg.norm; empty for anything but names and dots."""
    if isinstance(node, ast.Name):
        return [node.id]
    before = chain_of(node.value) if isinstance(node, ast.Attribute) else []
    return [*before, node.attr] if before and isinstance(node, ast.Attribute) else []


def rebound_names(tree: ast.AST) -> "set[str]":
    """Names and chains that the file assigns to, so that they may not be the package's."""
    stores = [node for node in ast.walk(tree) if isinstance(getattr(node, "ctx", None), ast.Store)]
    arguments = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return {".".join(chain_of(node)) for node in stores} | arguments


class Reader:
    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.compiling: dict[str, str] = {}  # the first place that has each of COMPILERS make kernels
        self.unread: list[str] = []
        self.seen: set[str] = set()
        self.own_names: set[str] = set()
        self.edits_path = False
        self.roots = [""]  # where a project's own packages are, beside the folder of each script
        for folder, folders, files in os.walk("."):
            folders[:] = [name for name in folders if not name.startswith(".") and folder.count("/") < 4]
            if "pyvenv.cfg" in files:
                folders.clear()
            elif any(name.endswith(".py") for name in files):
                self.own_names.update(
                    folder.split("/"), (name[:-3] for name in files if name.endswith(".py"))
                )

    def read_entries(self, entries: "tuple[str, ...]") -> None:
        """A folder stands for the scripts in it and in its src/, and counts only where no script is named."""
        scripts = [entry for entry in entries if os.path.isfile(entry)]
        self.roots += [entry for entry in entries if entry not in (*scripts, ".")]
        # An editable install has put these there. Importing from them would run the project.
        inside = [each for each in sys.path if each.startswith(os.getcwd() + "/")]
        self.roots += [os.path.relpath(each) for each in inside if not each.startswith(sys.prefix + "/")]
        for script in scripts:
            self.read(script, os.path.dirname(script), NEEDED, True)
        for folder in [] if scripts else entries:
            for pattern in ("*.py", "src/*.py", "*/__init__.py", "src/*/__init__.py", *LAST_RESORTS):
                if pattern in LAST_RESORTS and self.seen:
                    break
                for path in sorted(glob.glob(os.path.join(glob.escape(folder), pattern))):
                    is_aside = os.path.basename(path).startswith(NOT_SCRIPTS) or "/test" in path
                    if not is_aside:
                        is_package = path.endswith("__init__.py")
                        self.read(
                            path, folder if is_package else os.path.dirname(path), WANTED, not is_package
                        )

    def distinct_uses(self) -> "list[Use]":
        """The weightiest first. A name that the project has too, somewhere, may well be its own."""
        found: dict[tuple[str, ...], Use] = {}
        for use in sorted(self.uses, key=lambda use: use.weight):
            is_own = use.module.partition(".")[0] in self.own_names
            if not (is_own and self.edits_path) and not use.module.startswith("google.colab"):
                use.weight = max(use.weight, WANTED) if is_own else use.weight
                found.setdefault((use.module, *use.names), use)
        return sorted(found.values(), key=lambda use: use.weight)

    def read(self, path: str, start: str, weight: int, is_script: bool = False) -> None:
        """`start` is the folder of the script, which Python searches first."""
        path = os.path.normpath(path)
        if path in self.seen and not is_script:
            return
        self.seen.add(path)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(source_of(path))
            nodes = list(walk(tree, is_script))
        except (SyntaxError, ValueError, KeyError, OSError, RecursionError) as error:
            self.unread.append(f"{path} was not read: {error}")
            return
        aliases: dict[str, tuple[str, tuple[str, ...]]] = {}
        for node, at_start in nodes:
            if at_start and isinstance(node, (ast.Import, ast.ImportFrom)):  # noqa: UP038
                aliases.update(self.take_import(node, path, start, weight))
        self.edits_path |= any(chain_of(node) == ["sys", "path"] for node in ast.walk(tree))
        self.note_compilers(tree, aliases, path)
        rebound = rebound_names(tree)
        for node, _ in nodes:
            chain = chain_of(node) if isinstance(node, ast.Attribute) else []
            if (
                chain
                and chain[0] in aliases
                and aliases[chain[0]][0] not in CHANGEABLE
                and not any(".".join(chain[: n + 1]) in rebound for n in range(len(chain)))
            ):
                module, names = aliases[chain[0]]
                self.uses.append(Use(module, (*names, *chain[1:]), f"{path}:{vars(node)['lineno']}", LATER))

    def note_compilers(
        self, tree: ast.AST, aliases: "dict[str, tuple[str, tuple[str, ...]]]", path: str
    ) -> None:
        """A call under `try` counts, since what it falls back to is slow, if it works at all."""
        for node in ast.walk(tree):
            chain = chain_of(node.func) if isinstance(node, ast.Call) else []
            if chain and chain[0] in aliases:
                module, names = aliases[chain[0]]
                holder, _, function = ".".join([module, *names, *chain[1:]]).rpartition(".")
                if function in COMPILERS.get(holder, ()) and re.search(rb"(?i)cuda|\.cu\b", source_of(path)):
                    self.compiling.setdefault(holder, f"{path}:{vars(node)['lineno']}")

    def take_import(
        self, node: "ast.Import | ast.ImportFrom", path: str, start: str, weight: int
    ) -> "Iterator[tuple[str, tuple[str, tuple[str, ...]]]]":
        """Follows it into the project, or notes a use and gives what the new name stands for."""
        for alias in node.names:
            module, names = (
                (node.module or "", (alias.name,)) if isinstance(node, ast.ImportFrom) else (alias.name, ())
            )
            level = getattr(node, "level", 0)
            top = module.partition(".")[0]
            sources = [os.path.join(root, "src") for root in self.roots]
            folders = [start, *self.roots, *(each for each in sources if os.path.isdir(f"{each}/{top}"))]
            if level:
                folders = [os.path.join(os.path.dirname(path), *[".."] * (level - 1))]
            if (
                self.follow([part for part in (*module.split("."), *names) if part], folders, start, weight)
                or level
            ):
                continue
            names = () if names == ("*",) else names
            self.uses.append(Use(module, names, f"{path}:{node.lineno}", weight))
            yield (alias.asname or alias.name, (module, names)) if alias.asname or names else (top, (top, ()))

    def follow(self, parts: "list[str]", folders: "list[str]", start: str, weight: int) -> bool:
        """Reads the files that importing a dotted name runs, if they are the project's."""
        for folder in folders:
            stems = [os.path.join(folder, *parts[: n + 1]) for n in range(len(parts))]
            files = [
                file
                for stem in stems
                for file in (stem + "/__init__.py", stem + ".py")
                if os.path.isfile(file)
            ]
            for file in files:
                self.read(file, start, weight)
            if files:
                return True
        return False
