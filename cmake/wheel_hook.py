"""Compiles the portable programs, and puts them inside the wheel's Python package."""

import os
import platform
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProgramsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("gpuenv cannot be installed as editable; run ./setup.sh, and use build/gpuenv")
        machine = os.environ.get("GPUENV_WHEEL_CPU") or platform.machine()
        subprocess.run(["sh", "cmake/portable.sh", machine], cwd=self.root, check=True)
        for part in ("bin", "lib", "share/doc/gpuenv/licenses"):
            build_data["force_include"][
                str(Path(self.root, "build-portable", machine, "installed", part))
            ] = f"gpuenv/{part}"
        build_data.update(pure_python=False, tag=f"py3-none-manylinux_2_17_{machine}.manylinux2014_{machine}")
