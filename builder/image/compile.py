"""Compiles groups of sources to bytecode that depends on nothing but them and this interpreter.

Arguments: the number of processes, then the job files. A job holds NUL-ended pairs of a file and the name
to compile it under. JOB.out gets, for each, four bytes of length and a .pyc.

marshal's output shows which strings the process has interned, so nothing is imported from disk, and each
group gets a fresh fork.
"""

import _imp
import marshal
import posix
import sys

MAGIC: bytes = sys.modules["_frozen_importlib_external"].MAGIC_NUMBER
CHECKED_HASH = b"\3\0\0\0"


def order_varies(value: object, in_set: bool = False) -> bool:
    """Before 3.11 a set is written in the order of its hashes, and that of None is its address."""
    if isinstance(value, (tuple, frozenset)):
        return any(order_varies(item, in_set or isinstance(value, frozenset)) for item in value)
    if hasattr(value, "co_consts"):
        return order_varies(value.co_consts)
    return in_set and (value is None or value is Ellipsis)


def bytecode(source: bytes, name: str) -> bytes:
    if not hasattr(_imp, "source_hash"):
        return b""  # Python 3.6 knows only bytecode that holds its source's time
    try:
        code = compile(source, name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return b""  # templates and test data, which nobody imports
    if sys.version_info < (3, 11) and order_varies(code):
        return b""
    return (
        MAGIC + CHECKED_HASH + _imp.source_hash(int.from_bytes(MAGIC, "little"), source) + marshal.dumps(code)
    )


def run(job: str) -> None:
    with open(job, "rb") as listing, open(job + ".out", "wb") as output:
        fields = listing.read().split(b"\0")
        for path, name in zip(fields[0::2], fields[1::2]):  # noqa: B905 (it must run on 3.6)
            with open(path, "rb") as source:
                result = bytecode(source.read(), name.decode("utf-8", "surrogateescape"))
            output.write(len(result).to_bytes(4, "little") + result)


def main() -> int:
    running = failures = 0
    for job in sys.argv[2:]:
        if running == int(sys.argv[1]):
            failures += posix.wait()[1] != 0
            running -= 1
        if posix.fork() == 0:
            run(job)
            return 0
        running += 1
    return 1 if failures + sum(posix.wait()[1] != 0 for _ in range(running)) else 0


sys.exit(main())
