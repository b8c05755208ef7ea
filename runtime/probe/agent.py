"""The probe's side of a check that runs in the environment's interpreter.

It is compiled into gpuenv-probe and run as `python -c`. Until the check has run it imports only what the
interpreter has loaded already, so that it cannot change which copy of a library is loaded first.
"""

import os
import sys

REPORT_DESCRIPTOR = 3


def report(key: str, value: str) -> None:
    data = b"".join(os.fsencode(f"{key}\t{line}\n") for line in value.splitlines())
    while data:
        data = data[os.write(REPORT_DESCRIPTOR, data) :]


def import_modules(*names: str) -> None:
    for name in names:
        __import__(name)
    version = vars(sys.modules[names[-1]]).get("__version__")
    if len(names) == 1 and isinstance(version, str):
        report("detail", f"version {version}")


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
    lines = [f"{type(error).__name__}: {error}"]
    while error.__cause__ is not None and len(lines) < 8:
        error = error.__cause__
        lines.append(f"caused by {type(error).__name__}: {error}")
    return "\n".join(lines)


def main(task: str, *arguments: str) -> None:
    os.set_inheritable(REPORT_DESCRIPTOR, False)
    # A file in the caller's folder must not stand in for one of the environment's packages.
    if sys.path[:1] == [""]:
        del sys.path[0]
    try:
        if task == "import":
            import_modules(*arguments)
        elif task == "open":
            open_library(*arguments)
        else:
            run_script(*arguments)
        report("done", "yes")
    except Exception as error:
        report("error", describe(error))
        sys.exit(1)
    finally:
        with open("/proc/self/maps", "rb") as maps:
            report("map", os.fsdecode(b"".join(line for line in maps if b"x" in line.split()[1])))


if __name__ == "__main__":
    main(*sys.argv[1:])
