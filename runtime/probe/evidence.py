"""What a check lacked, as lines for the probe: from its exception, and from what it was seen to ask for.

Like agent.py it runs on Python 3.6 and later, and imports nothing before the check has run.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType, ModuleType
    from typing import Any

# Each is a kind, a name, the file of the module that lacks it, and the file that asked for it.
lacks: "list[tuple[str, str, str, str]]" = []
# What watched calls raised. The code that catches it may fail later, and not say why.
caught: "list[OSError]" = []


def file_of(module_name: str) -> str:
    """Lazy modules run code on any attribute, so only the namespace is read."""
    namespace = getattr(sys.modules.get(module_name), "__dict__", {})
    is_built_in = module_name in sys.builtin_module_names
    return os.__file__ if is_built_in else str(namespace.get("__file__") or "")


def package_files(frames: "list[FrameType]", besides: str = "") -> "list[str]":
    """The packages' files among the frames, but for those of the top module of `besides`."""
    spaces = [frame.f_globals for frame in frames]
    top = besides.partition(".")[0]
    files = [str(each.get("__file__")) for each in spaces if str(each.get("__name__")).split(".")[0] != top]
    return [file for file in files if "/site-packages/" in file and not file.endswith("_gpuenv_startup.py")]


def note(kind: str, name: str, frames: "list[FrameType]", holder: str = "") -> None:
    askers = package_files(frames, holder)
    lack = (kind, name, file_of(holder), askers[0] if askers else "")
    if lack not in lacks and name.isprintable():
        lacks.append(lack)


def frames_of(error: BaseException) -> "list[FrameType]":
    """The innermost first."""
    frames: list[FrameType] = []
    step = error.__traceback__
    while step is not None:
        frames.insert(0, step.tb_frame)
        step = step.tb_next
    return frames


def chain_of(error: "BaseException | None") -> "Iterator[BaseException]":
    for _ in range(8):
        if error is None:
            break
        yield error
        # A context that was suppressed still counts when the error only passes its message on.
        is_handled = error.__suppress_context__ and str(error.__context__) not in str(error)
        error = error.__cause__ or (None if is_handled else error.__context__)
    # An extension module often prints the cause, which leaves it here, and raises a vaguer error.
    if isinstance(getattr(sys, "last_value", None), ImportError):
        yield sys.last_value  # type: ignore[misc]


def note_error(error: BaseException) -> None:
    """Python gives some of these names only in its message."""
    import re

    for each in chain_of(error):
        frames, text = frames_of(each), str(each)
        unimported = re.match(r"cannot import name '(\w+)' from '([\w.]+)'", text)
        absent = re.match(r"module '?([\w.]+)'? has no attribute '?(\w+)", text)
        unopened = re.search(r"([\w.+-]+): cannot open shared object file", text)
        if isinstance(each, ModuleNotFoundError) and each.name:
            note("module", each.name, frames, each.name.rpartition(".")[0])
        elif isinstance(each, ImportError) and unimported:
            note("name", f"{unimported[2]}.{unimported[1]}", frames, unimported[2])
        elif isinstance(each, AttributeError) and absent:
            note("name", f"{absent[1]}.{absent[2]}", frames, absent[1])
        elif isinstance(each, AttributeError) and frames and is_module_getattr(frames[0]):
            holder, asked = frames[0].f_globals["__name__"], frames[0].f_code.co_varnames[0]
            note("name", f"{holder}.{frames[0].f_locals.get(asked)}", frames, holder)
        elif unopened:
            note("library", unopened[1], frames)


def is_module_getattr(frame: "FrameType") -> bool:
    return getattr(frame.f_globals.get("__getattr__"), "__code__", None) is frame.f_code


def traceback_of(error: BaseException) -> "list[str]":
    """The packages' files, from the first cause outwards."""
    return [file for each in reversed(list(chain_of(error))) for file in package_files(frames_of(each))]


def stack() -> "list[FrameType]":
    frames = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames


def note_ask(kind: str, name: object) -> None:
    if isinstance(name, str) and "/" not in name:
        note(kind, name, stack())


def watch(owner: object, name: str, see: "Callable[..., None]") -> None:
    original = getattr(owner, name)

    def watched(*arguments: object, **named: object) -> object:
        if arguments:
            see(*arguments)
        try:
            return original(*arguments, **named)
        except OSError as error:
            caught.append(error)
            raise

    setattr(owner, name, watched)


def see_file(path: object, *_: object) -> None:
    """Code that searches PATH itself comes to the prefix's bin first."""
    if isinstance(path, str) and path.startswith(sys.prefix + "/bin/") and not os.path.lexists(path):
        note_ask("program", os.path.basename(path))


def see_command(_: object, command: object, *__: object) -> None:
    words = command.split() if isinstance(command, str) else command
    if isinstance(words, (list, tuple)) and words and isinstance(words[0], str):  # noqa: UP038
        see_file(os.path.join(sys.prefix, "bin", words[0]))


def see_library(name: object, *_: object) -> None:
    note_ask("library", name)


def watch_commands(module: "ModuleType") -> None:
    watch(module.Popen, "_execute_child", see_command)
    emulator, original = os.environ.get("GPUENV_EMULATOR"), module.Popen._execute_child

    def emulated(process: object, command: "Any", program: "Any", *rest: object) -> object:
        """The kernel cannot start the prefix's programs by itself."""
        import shutil

        words = [command] if isinstance(command, (str, bytes, os.PathLike)) else list(command)  # noqa: UP038
        found = shutil.which(os.fsdecode(program or words[0]))
        if found and os.path.realpath(found).startswith(os.path.realpath(sys.prefix) + "/"):
            with open(found, "rb") as file:
                if file.read(4) == b"\x7fELF":
                    command, program = [emulator, found, *words[1:]], None
        return original(process, command, program, *rest)

    if emulator:
        module.Popen._execute_child = emulated


WATCHES: "dict[str, Callable[[ModuleType], None]]" = {
    "ctypes": lambda module: watch(module, "_dlopen", see_library),
    "ctypes.util": lambda module: watch(module, "find_library", see_library),
    "subprocess": watch_commands,
}


# The top modules and the distributions that were looked for. "*" stands for all that is installed.
sought: "set[str]" = set()


def missed() -> "list[str]":
    """What a new package could answer. A vendored copy or a stub has only been standing in."""
    homes = (os.path.basename(os.path.dirname(os.__file__)), "lib-dynload", "site-packages")

    def is_settled(name: str) -> bool:
        path = file_of(name).rpartition("/__init__.")[0] or file_of(name)
        return os.path.basename(os.path.dirname(path)) in homes

    return sorted(name for name in sought if not is_settled(name))


def see_event(event: str, arguments: "tuple[object, ...]") -> None:
    """Python's own finders list site-packages too, and the Watcher has seen for what."""
    if event in ("os.listdir", "os.scandir") and str(arguments[0]).rstrip("/").endswith("/site-packages"):
        lister = str(sys._getframe(1).f_globals.get("__name__"))
        if "importlib" not in lister:
            sought.add("*")


class Watcher:
    """A finder that finds nothing itself. It has a module watched once something else has imported it."""

    @staticmethod
    def find_distributions(context: "Any" = None) -> "list[Any]":
        name = getattr(context, "name", None)
        # No check is carried over to an environment with a new plug-in.
        if name or all(frame.f_code.co_name != "entry_points" for frame in stack()):
            sought.add(str(name or "*"))
        return []

    @staticmethod
    def find_spec(name: str, path: "Any", target: "Any" = None) -> "Any":
        sought.add(name.partition(".")[0])
        if name not in WATCHES:
            return None
        start = WATCHES.pop(name)
        specs = (finder.find_spec(name, path) for finder in sys.meta_path[:] if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, specs))
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), start(module))
        return spec


def start_watching() -> None:
    for name in [name for name in WATCHES if name in sys.modules]:
        WATCHES.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, Watcher())
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(see_event)
    else:
        sought.add("*")  # before Python 3.8, nothing tells whether it is listed
    for name in ("exists", "isfile"):
        watch(os.path, name, see_file)
