"""The probe's side of a check that runs in the environment's interpreter.

It is compiled into gpuenv-probe and run as `python -c`. Until the check has run it imports only what the
interpreter has loaded already, so that it cannot change which copy of a library is loaded first. It runs on
Python 3.6 and later. Its first argument is the source of evidence.py.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import code_reader
    import evidence
else:
    evidence = type(sys)("gpuenv_evidence")
    exec(sys.argv.pop(1), vars(evidence))

REPORT_DESCRIPTOR = 3
# The line of the project's code that is being looked up, if any.
place = ""


def report(key: str, value: str) -> None:
    data = b"".join(os.fsencode(f"{key}\t{line}\n") for line in value.splitlines())
    while data:
        data = data[os.write(REPORT_DESCRIPTOR, data) :]


def can_import(name: str) -> bool:
    """Two things are there when the user's scripts run, and not here: the network, and the project itself,
    which a plug-in for it may import."""
    try:
        __import__(name)
    except Exception as error:
        absent = error.name if isinstance(error, ModuleNotFoundError) and error.name != name else None
        is_own = any(os.path.isfile(f"{absent}{ending}") for ending in (".py", "/__init__.py"))
        if any(type(each).__name__ == "gaierror" for each in evidence.chain_of(error)):
            report("online", name)
            report("detail", f"{name} was imported as far as a download")
        elif is_own and os.environ.get("GPUENV_PROBE_PROJECT"):
            report("detail", f"{name} was imported as far as the project's own {absent}")
        else:
            raise
        return False
    return True


def import_modules(*names: str) -> None:
    if not all(map(can_import, names)):
        return
    version = vars(sys.modules[names[-1]]).get("__version__")
    if len(names) == 1 and isinstance(version, str):
        report("detail", f"version {version}")


def is_loaded(name: str) -> bool:
    """A package may load its extension under another name, and few can be started twice."""
    with open("/proc/self/maps", "rb") as maps:
        return os.fsencode("/site-packages/" + name.replace(".", "/") + ".") in maps.read()


def import_compiled(top: str, *names: str) -> None:
    """One that needs a module which is not installed is taken for optional, and so is one failure among
    modules that work, unless it is over a name that another package has dropped."""
    if not can_import(top):
        return
    failures: dict[str, Exception] = {}
    optional = []
    for name in names:
        known = len(evidence.lacks)
        try:
            if not is_loaded(name):
                __import__(name)
        except Exception as error:
            evidence.note_error(error)
            failures[name] = error
            for kind, what, holder, _ in evidence.lacks[known:]:
                if kind == "name" and holder and what.split(".")[0] != top.split(".")[0]:
                    raise
                if kind == "module" and not holder:
                    optional.append(name)
    if len(failures) == len(names) and not optional:
        raise failures[names[0]]
    for name, failure in failures.items():
        report("remark", f"{name}: {describe(failure).splitlines()[0]}")
    report("detail", f"imported {len(names) - len(failures)} of {len(names)}")


def reach_names(*names: str) -> None:
    """Each is a module, or `module:attribute`."""
    for module, _, attribute in (name.partition(":") for name in names):
        __import__(module, fromlist=["__name__"])
        if attribute:
            getattr(sys.modules[module], attribute)
    report("detail", ", ".join(names))


def look_up(use: "code_reader.Use") -> None:
    """A chain is followed for as long as it leads through modules."""
    __import__(use.module)
    holder = sys.modules[use.module]
    for name in use.names:
        # A module with a made-up file is a registry, which fills while the program runs.
        if not isinstance(holder, type(sys)) or not os.path.isabs(getattr(type(holder), "__file__", "/")):
            return
        if not hasattr(holder, name):
            dotted = f"{holder.__name__}.{name}"
            try:
                __import__(dotted)
            except ModuleNotFoundError as error:
                if not (dotted + ".").startswith(f"{error.name}."):
                    raise
                if getattr(holder, "__file__", None) is None and hasattr(holder, "__path__"):
                    raise  # the parts of a namespace are packages of their own
                evidence.note(
                    "name",
                    f"{use.module}.{name}" if holder is sys.modules[use.module] else dotted,
                    [],
                    use.module,
                )
                raise LookupError(f"{holder.__name__} has no `{name}`") from None
            holder = sys.modules[dotted]
        else:
            holder = getattr(holder, name)


def check_code(reader_source: str, *entries: str) -> None:
    """What a named script needs to start is an error. The rest are remarks, with their lacks."""
    global place
    from importlib.util import find_spec

    if not TYPE_CHECKING:
        code_reader = type(sys)("gpuenv_code_reader")
        exec(reader_source, vars(code_reader))
    reader = code_reader.Reader()
    reader.read_entries(entries)
    uses = reader.distinct_uses()

    absent: dict[str, code_reader.Use] = {}
    for use in uses:
        top = use.module.partition(".")[0]
        if top not in sys.modules and find_spec(top) is None:
            absent.setdefault(top, use)
    missing = list(absent.values())
    for use in missing:
        evidence.note("module", use.module, [])
    lines = [f"{use.place} imports {use.module}, which is not installed" for use in missing]
    if missing and missing[0].weight == code_reader.NEEDED:
        raise LookupError("\n".join(lines))

    for use in uses:
        place = use.place + ": "
        top = use.module.partition(".")[0]
        # A package that is installed and broken is an error, whoever uses it.
        if top in absent or not can_import(top):
            continue
        try:
            look_up(use)
        except Exception as error:
            if use.weight == code_reader.NEEDED:
                raise
            evidence.note_error(error)
            lines.append(place + describe(error).splitlines()[0])
    if not os.access(sys.prefix + "/bin/nvcc", os.X_OK):
        for module, where in reader.compiling.items():
            evidence.lacks.append(("compiler", where, "", evidence.file_of(module.partition(".")[0])))
    report("remark", "\n".join(lines + reader.unread))
    report("detail", f"{len(uses)} uses of other packages in {len(reader.seen)} files")


def run_script(source: str) -> None:
    """Run the source as a real file's module would be: JIT compilers read their functions' text."""
    import linecache

    name = "gpuenv_check.py"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    module = type(sys)("__main__")
    module.__file__ = name
    sys.modules["gpuenv_agent"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    sys.argv = [name]
    exec(compile(source, name, "exec", dont_inherit=True), vars(module))


def open_library(target: str, kernel_source: str, lazy_calls: str, *engines: str) -> None:
    """Open a library and reach its lazily loaded parts, as wake() in cuda/lazy_parts.cpp does."""
    import ctypes

    library = ctypes.CDLL(target)

    def call(name: str, *arguments: object) -> None:
        status = getattr(library, name)(*arguments)
        if status != 0:
            raise OSError(f"{name} returned {status}")

    handle = ctypes.c_void_p()
    for name in lazy_calls.split():
        if hasattr(library, name):
            call(name, ctypes.byref(handle))
    for soname in engines:
        version = library.cudnnGetVersion()
        minor = f"{soname}.{version // 100 % 100}"
        for name in (f"{minor}.{version % 100}", minor, soname):
            try:
                ctypes.CDLL(name)
                break
            except OSError:
                if name == soname:
                    raise
    if kernel_source:
        call("nvrtcCreateProgram", ctypes.byref(handle), kernel_source.encode(), b"probe.cu", 0, None, None)
        call("nvrtcCompileProgram", handle, 0, None)


def describe(error: BaseException) -> str:
    """The error and its declared causes. One that was merely being handled at the time is not a cause."""
    lines = [str(error) if type(error) is LookupError else f"{type(error).__name__}: {str(error).strip()}"]
    while error.__cause__ is not None and len(lines) < 8:
        error = error.__cause__
        lines.append(f"caused by {type(error).__name__}: {error}")
    return "\n".join(lines)


def main(task: str, *arguments: str) -> None:
    os.set_inheritable(REPORT_DESCRIPTOR, False)
    # A file in the caller's folder must not stand in for one of the environment's packages.
    if sys.path[:1] == [""]:
        del sys.path[0]
    if os.environ.get("GPUENV_PROBE_BYTECODE") and hasattr(sys, "pycache_prefix"):
        sys.pycache_prefix, sys.dont_write_bytecode = os.environ["GPUENV_PROBE_BYTECODE"], False
    evidence.start_watching()
    try:
        if task == "import":
            import_modules(*arguments)
        elif task == "compiled":
            import_compiled(*arguments)
        elif task == "reach":
            reach_names(*arguments)
        elif task == "code":
            check_code(*arguments)
        elif task == "open":
            open_library(*arguments)
        else:
            run_script(*arguments)
        report("done", "yes")
    except Exception as error:
        report("error", place + describe(error))
        # What raised the error comes before what was merely asked for on the way.
        asked, evidence.lacks[:] = evidence.lacks[:], []
        for each in (error, *evidence.caught):
            evidence.note_error(each)
        evidence.lacks.extend(lack for lack in asked if lack not in evidence.lacks)
        report("frame", "\n".join(evidence.traceback_of(error)))
        sys.exit(1)
    finally:
        report("lack", "\n".join("\t".join(lack) for lack in evidence.lacks))
        report("missed", "\n".join(evidence.missed()))
        with open("/proc/self/maps", "rb") as maps:
            report("map", os.fsdecode(b"".join(line for line in maps if b"x" in line.split()[1])))


if __name__ == "__main__":
    main(*sys.argv[1:])
