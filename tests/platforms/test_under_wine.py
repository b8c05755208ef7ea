"""A pack with conda-forge's Python and tiny DLLs, run by Wine."""

import json

import pytest
from kit.foreign import dll
from kit.wheels import wheel
from windows_harness import WINDOWS, Wine, ctranslate2, nvidia_wheels, unzipped

VALUE = 'a & b | "c" %PATH% ^ (it\'s)'
WHERE = """
import ctypes, ctranslate2, json, os
kernel, name = ctypes.WinDLL("kernel32"), ctypes.create_unicode_buffer(1000)
found = ctranslate2.value()
kernel.GetModuleFileNameW(ctypes.c_void_p(ctypes.WinDLL("cudnn_ops64_9.dll")._handle), name, 1000)
print(json.dumps([found, name.value, os.environ["VALUE"]]))
"""


@pytest.fixture
def wine(tmp_path):
    (tmp_path / "wine").mkdir()
    running = Wine(tmp_path / "wine")
    yield running
    running.close()


def test_a_pack_works_wherever_it_is_unzipped(with_real_python, wine, tmp_path):
    project = with_real_python
    code = "import sys\ndef main():\n    print(sys.argv[1:], sys.prefix.endswith('my énv'))\n    return 3"
    tool = wheel("tool", "1.0", {"tool.py": code}, scripts={"tool": "tool:main"})
    project.index.add(*nvidia_wheels(), ctranslate2("4.5.0", 9), tool)
    recipe = {"python": "3.11", "packages": ["ctranslate2", "tool"], "env": {"VALUE": VALUE}}
    project.build(json.dumps(recipe), *WINDOWS, "--pack", "env.zip").healthy()
    folder = unzipped(project.folder / "env.zip", tmp_path / "my énv")
    (tmp_path / "where.py").write_text(WHERE)

    def check_libraries(**variables):
        found, path, value = json.loads(wine.run(folder / "python.exe", tmp_path / "where.py", **variables))
        assert (found, value) == (2, VALUE)
        assert path.endswith("my énv\\Lib\\site-packages\\nvidia\\cudnn\\bin\\cudnn_ops64_9.dll")

    check_libraries()
    (tmp_path / "cudnn_ops64_9.dll").write_bytes(dll("cudnn_ops64_9.dll"))
    check_libraries(WINEPATH=str(tmp_path))
    (wine.system / "cudnn_ops64_9.dll").write_bytes(dll("cudnn_ops64_9.dll"))
    check_libraries()

    assert wine.run(folder / "Scripts/tool.exe", "a b", check=False) == "['a b'] True"
    assert wine.run(folder / "Scripts/pip.exe", "list").count("ctranslate2") == 1

    folder.rename(tmp_path / "moved")
    steps = ["@echo off", "set VALUE=old", "call moved\\Scripts\\activate", "call moved\\Scripts\\activate"]
    steps += [
        "set VALUE",
        "tool x",
        "echo %ERRORLEVEL%",
        "call deactivate",
        "set VALUE",
        "set PATH",
        "exit 0",
    ]
    (tmp_path / "use.bat").write_text("\n".join(steps), newline="\r\n")
    lines = wine.run("cmd", "/c", "use.bat", cwd=tmp_path).splitlines()
    assert lines[:4] == [f"VALUE={VALUE}", "['x'] False", "3", "VALUE=old"]
    assert "moved" not in lines[4]
