"""`cuda` reaches packages that open CUDA from Python, and says when nothing uses it."""

import pytest
from kit import nvidia
from kit.wheels import wheel


def warnings(result):
    return [finding["code"] for finding in result.succeeded().findings("warning")]


def test_a_cuda_that_nothing_uses_is_a_warning(stack):
    stack.index.add(wheel("app", "1.0", {"app.py": ""}))
    assert warnings(stack.build('packages: [app]\ncuda: "12"')) == ["cuda-unused"]
    assert warnings(stack.build("packages: [app]")) == []


@pytest.mark.parametrize("name", ["'libcublas.so.12'", "ctypes.util.find_library('cublas')"])
def test_a_library_that_a_function_opens_is_of_the_recipes_cuda(stack, name):
    source = f"import ctypes.util\ndef start():\n    return ctypes.CDLL({name})"
    stack.index.add(wheel("app", "1.0", {"app.py": source}))
    result = stack.build('packages: [app]\ncuda: "12.4"').healthy()
    assert result.pins["nvidia-cublas-cu12"] == "12.4.5.8"
    mapped = nvidia.cuda_files(stack.mapped("import app; app.start()"))
    assert mapped and all(stack.prefix in path.parents for path in mapped)


def test_numba_gets_its_tools_with_cuda_and_nothing_without(stack):
    stack.index.add(wheel("numba", "0.60.0", {"numba.py": ""}))
    home = "import os; print(os.environ.get('CUDA_HOME'))"
    assert set(stack.build("packages: [numba]").healthy().pins) == {"numba", "python"}
    assert stack.python(home) == "None"

    assert "nvidia-cuda-nvcc-cu12" in stack.build('packages: [numba]\ncuda: "12"').healthy().pins
    assert stack.python(home, {"CUDA_HOME": "/usr/local/cuda"}) == str(stack.prefix / "libexec/cuda")
    assert (stack.prefix / "libexec/cuda" / nvidia.LIBDEVICE).is_file()
