"""Which of the two kernels a cell is for."""

from __future__ import annotations

import re

HOST_MAGIC = re.compile(r"\A\s*%%host\b.*")
GPUENV_LINE = re.compile(r"^[ \t]*%gpuenv\b(.*\\\n)*.*", re.MULTILINE)
LOADS_GPUENV = re.compile(r"^[ \t]*%(re)?load_ext[ \t]+gpuenv\b", re.MULTILINE)
OPTIONS = r"( +(--find-links +|-f +|--index-url +|-i +|-)\S+)*"
INSTALLS_GPUENV = re.compile(
    rf"^[%!]pip3?{OPTIONS} +install{OPTIONS} +\S*gpuenv\S*{OPTIONS}[ \t]*(#.*)?$", re.MULTILINE
)


def code_for_host(cell: str) -> str | None:
    """Nothing for a cell that is the environment's. Lines keep their numbers."""
    if HOST_MAGIC.match(cell):
        return HOST_MAGIC.sub("", cell)
    if cell.lstrip().startswith("%%"):
        return cell if cell.lstrip().startswith("%%gpuenv") else None
    if any(pattern.search(cell) for pattern in (GPUENV_LINE, LOADS_GPUENV, INSTALLS_GPUENV)):
        # gpuenv is installed, as it is running, and pip takes seconds to find that out.
        return LOADS_GPUENV.sub("", INSTALLS_GPUENV.sub("", cell))
    return None


def has_code_after_gpuenv(cell: str) -> bool:
    line = GPUENV_LINE.search(cell)
    rest = cell[line.end() :].splitlines() if line else []
    return any(each.strip() and not each.lstrip().startswith("#") for each in rest)
