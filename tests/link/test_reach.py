"""Which broken binary is an error, and what that rules out."""

import pytest
from kit import conda, native
from kit.nvidia import binary
from kit.wheels import wheel

TAG = "py3-none-manylinux_2_17_x86_64"

LOADS = {
    "after a mark": "\ufeff\ffrom . import broken",
    "a string over lines": "x = ('a\\\r\nb')\r\nfrom . import broken",
    "annotated": "import ctypes\nname: str = 'libpart.so'\nctypes.CDLL(name)",
    "open bracket": 'text = "a ( b"\nfrom . import broken',
    "hash and quotes": """text = ('#', "'''")\nfrom . import broken""",
    "after a semicolon": "import os; import app.broken",
    "continued": "from . import (  # )\n    sound,\n    broken,\n)",
    "ctypes": "import ctypes, os\nname = 'libpart.so'\npath = os.path.join(\n'.', name)\nctypes.CDLL(path)",
    "function": "import ctypes\ndef load():\n    return ctypes.CDLL('libpart.so')\n\nlibrary = load()",
}
MAY_NOT_LOAD = {
    "no call": "import ctypes\ncuda_library = 'libpart.so'",
    "only mentioned": "import ctypes\ndef load():\n  ctypes.CDLL('libpart.so')\nWAYS = {'cuda': load}",
    "inner function": "import ctypes\ndef make():\n  def load():\n    ctypes.CDLL('libpart.so')\nmake()",
    "one of several": "import ctypes\nALL = ['libpart.so', 'libother.so']\nctypes.CDLL(ALL[1])",
    "own helper": "def try_library(n):\n  try: CDLL(n)\n  except: pass\nN = 'libpart.so'\ntry_library(N)",
    "set again": "import ctypes\nname = 'libpart.so'\nif flag: name = 'libother.so'\nctypes.CDLL(name)",
    "after else": "if flag: pass\nelse: x = 1; from . import broken",
    "in a string": 'text = """\nfrom . import broken\n"""',
    "guarded": "try: import os; from . import broken\nexcept OSError: pass",
    "on a condition": "import ctypes\nif flag: ctypes.CDLL('libpart.so')",
    "never called": "import ctypes\ndef load():\n    return ctypes.CDLL('libpart.so')",
    "tried": "import ctypes\ndef load():\n  try: ctypes.CDLL('libpart.so')\n  except OSError: pass\nload()",
}


@pytest.mark.parametrize("name", LOADS | MAY_NOT_LOAD)
def test_a_break_is_an_error_only_where_the_import_certainly_meets_it(project, name):
    files = {
        "app/__init__.py": (LOADS | MAY_NOT_LOAD)[name],
        "app/sound.so": native.extension("sound"),
        "app/broken.so": native.extension("broken", needs=["libabsent.so.1"]),
        "app/libpart.so": binary(needs=["libabsent.so.1"]),
    }
    project.index.add(wheel("app", "1.0", files, tag=TAG))
    result = project.build("packages: [app]")
    result.failed(1, "libabsent.so.1") if name in LOADS else result.healthy()


@pytest.mark.parametrize(("broken", "chosen"), [(1, "tool-2-h0_8"), (9, "tool-1-h0_0")])
def test_an_unusable_conda_build_gives_way_to_another_of_its_version(project, broken, chosen):
    sound, unusable = ({"lib/libtool.so": binary(needs=needs)} for needs in ([], ["libabsent.so.1"]))
    project.channel.add(conda.package("tool", "1", sound))
    for number in range(1, 10):
        files = unusable if number > 9 - broken else sound
        project.channel.add(conda.package("tool", "2", files, build=f"h0_{number}", build_number=number))
    (package,) = project.build("system: tool").succeeded().json["packages"]
    assert package["file"].startswith(chosen)
