"""Real torch and real stubs, with loopback mirrors in place of the makers' hosts."""

import subprocess
from dataclasses import replace

import pytest
from harness import failure_of, gpuenv
from kit.makers import TAG, Makers
from kit.server import Server
from kit.wheels import wheel

# Its string makes the name of the function in libc10 depend on the ABI.
SOURCE = """
#include <c10/core/Device.h>
#include <Python.h>
static PyObject* index_of(PyObject*, PyObject*) { return PyLong_FromLong(c10::Device("cuda:3").index()); }
static PyMethodDef methods[] = {{"index", index_of, METH_NOARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "causal_conv1d_cuda", nullptr, -1, methods};
PyMODINIT_FUNC PyInit_causal_conv1d_cuda() { return PyModule_Create(&module); }
"""


@pytest.fixture
def places():
    with Server() as server:
        yield Makers(server)


def test_torch_settles_on_the_release_with_a_wheel_whose_symbols_fit(folder, places):
    built = gpuenv(
        "build", {"python": "3.11", "packages": ["torch==2.5.1"]}, folder / "maker", "--certify", "linked"
    )
    prefix = built.python.parents[1]
    torch = prefix / "lib/python3.11/site-packages/torch"
    for abi, label in ((0, "TRUE"), (1, "FALSE")):
        options = [f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-I{torch}/include", f"-I{prefix}/include/python3.11"]
        line = [
            "c++",
            "-shared",
            "-fPIC",
            "-xc++",
            "-",
            *options,
            f"-L{torch}/lib",
            "-Wl,--no-as-needed",
            "-lc10",
        ]
        subprocess.run([*line, "-o", folder / "made.so"], input=SOURCE, text=True, check=True)
        files = {
            "causal_conv1d/__init__.py": "import torch\nfrom causal_conv1d_cuda import index",
            "causal_conv1d_cuda.cpython-311-x86_64-linux-gnu.so": (folder / "made.so").read_bytes(),
        }
        name = f"causal_conv1d-1.5.2+cu12torch2.5cxx11abi{label}-{TAG}.whl"
        made = replace(wheel("causal-conv1d", "1.5.2", files, requires=["torch"], tag=TAG), filename=name)
        places.server.put(f"/releases/v1.5.2/{name}", made.content)

    mirror = places.server.url + "/releases"
    result = gpuenv(
        "build", {"packages": ["torch", "causal-conv1d"]}, folder, GPUENV_CAUSAL_CONV1D_URL=mirror
    )
    assert result.status == 0, result.findings("error")
    assert (result.pins["torch"], result.pins["causal-conv1d"]) == ("2.5.1", "1.5.2+cu12torch2.5cxx11abitrue")
    assert failure_of(result.python, "import causal_conv1d; assert causal_conv1d.index() == 3") is None
    print(len(places.server.log), "requests")


@pytest.mark.parametrize(
    ("wanted", "name", "version"),
    [
        ("tensorrt==10.9.0.34", "tensorrt-cu12-libs", "10.9.0.34"),
        ("tensorrt==10.0.1", "tensorrt-cu12-libs", "10.0.1"),
        ("tensorrt==8.6.1.post1", "tensorrt-libs", "8.6.1"),
        ("tensorrt", "tensorrt-cu13-libs", "11.4.0.106"),
        ("cuml-cu12==25.4.0", "cuml-cu12", "25.4.0"),
        ("cuml-cu12==23.12.0", "cuml-cu12", "23.12.0"),
    ],
)
def test_a_real_stub_leads_to_nvidias_index(folder, places, wanted, name, version):
    places.page(f"nvidia/{name}/", wheel(name, version))
    recipe = {"python": "3.10", "packages": [wanted]}
    result = gpuenv("resolve", recipe, folder, GPUENV_NVIDIA_URL=places.server.url + "/nvidia")
    assert result.status == 0, result.findings("error")
    (pin,) = (each for each in result.report["packages"] if each["name"] == name)
    assert (pin["version"], pin["file"][-4:]) == (version, ".whl")


def test_tensorrt_is_imported_with_its_libraries_from_nvidias_index(folder, places):
    """The default index has the libraries of 8.6.0, which stand in for those of 8.6.1."""
    old = gpuenv("build", {"python": "3.10", "packages": ["tensorrt==8.6.0"]}, folder / "old")
    assert old.status == 0, old.findings("error")
    libraries = (old.python.parents[1] / "lib/python3.10/site-packages/tensorrt").glob("libnv*.so.8")
    files = {f"tensorrt_libs/{each.name}": each.read_bytes() for each in libraries}
    places.page(
        "nvidia/tensorrt-libs/", wheel("tensorrt-libs", "8.6.1", files | {"tensorrt_libs/__init__.py": ""})
    )
    recipe = {"python": "3.10", "packages": ["tensorrt==8.6.1.post1"]}
    result = gpuenv("build", recipe, folder, GPUENV_NVIDIA_URL=places.server.url + "/nvidia")
    assert result.status == 0, result.findings("error")
    assert failure_of(result.python, "import tensorrt; tensorrt.Logger()") is None


@pytest.mark.parametrize(
    ("package", "script"),
    [
        ("paddlepaddle-gpu", "import paddle; assert paddle.get_cudnn_version() == 8600"),
        ("spconv-cu126", "import spconv"),
        ("llama-cpp-python", "import llama_cpp; assert llama_cpp.llama_print_system_info()"),
        ("deepspeed", "import os, sys, deepspeed; assert os.path.exists(sys.prefix + '/bin/nvcc')"),
    ],
)
def test_a_library_of_the_default_index_works(folder, package, script):
    result = gpuenv("build", {"packages": [package]}, folder)
    assert result.status == 0, result.findings("error")
    assert failure_of(result.python, script) is None
