"""Real stacks, and what must happen to each. Users reported the first ones; the last are healthy."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

FRAMEWORKS = Path(__file__).parents[2] / "recipes/frameworks"


@dataclass(frozen=True)
class Case:
    label: str
    python: str | None
    packages: str  # separated by spaces
    more: dict = field(default_factory=dict)  # other keys of the recipe
    refusal: tuple = ()  # texts of the error and its hint; none for a build that must work
    pins: dict = field(default_factory=dict)  # how versions must begin; None for an absent package
    finding: str = ""  # a code that must be reported
    scripts: tuple = ()  # each runs in a fresh interpreter, which must map no CUDA library of the host
    host: str = ""  # a wheel, or conda-forge's copy of the driver, to put on LD_LIBRARY_PATH

    @property
    def recipe(self):
        return (
            ({"python": self.python} if self.python else {}) | {"packages": self.packages.split()} | self.more
        )


def knowledge(framework):
    return yaml.safe_load((FRAMEWORKS / f"{framework}.yaml").read_text())["packages"]


def cudnn(library):
    """Makes the first call that opens cuDNN's parts."""
    return (
        "\nimport ctypes, glob, sysconfig"
        f"\ncreate = ctypes.CDLL({library}).cudnnCreateConvolutionDescriptor"
        "\nassert create(ctypes.byref(ctypes.c_void_p())) == 0"
    )


def opens(*sonames):
    return f"\nimport ctypes\nfor name in {sonames!r}: ctypes.CDLL(name)"


def first_use(name):
    uses = yaml.safe_load((FRAMEWORKS.parent / "first-use.yaml").read_text())["first-use"]
    return next(use["python"] for use in uses if use["names"] == name)


def finds(module, library):
    found = f"ctypes.util.find_library({library!r})"
    return f"import {module}, ctypes.util, sys\nassert {found}.startswith(sys.prefix)"


TORCH_SUM = "import torch\nassert torch.ones(2).sum() == 2"
NUMBA_PTX = """
import sys
from numba import cuda, float32
def double(values):
    values[0] *= 2
assert ".version" in cuda.compile_ptx(double, (float32[:],), cc=(8, 0))[0]
assert all(sys.prefix in line for line in open("/proc/self/maps") if "libnvvm" in line)
"""
VENDORED = cudnn("glob.glob(sysconfig.get_path('platlib') + '/ctranslate2.libs/libcudnn*')[0]") + opens(
    "libcublas.so.12"
)
TENSORFLOW = knowledge("tensorflow")[0]["loaded-check"]
OWN_LOADER = TENSORFLOW + "assert len(opened) == 7"
ONNXRUNTIME = """
import ctypes, os, onnxruntime
from onnxruntime.datasets import get_example
# A session only logs a provider that fails to load, but sets up what opening it by hand needs.
providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
try:
    onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=providers)
except RuntimeError:
    pass  # there is no GPU
ctypes.CDLL(os.path.dirname(onnxruntime.__file__) + "/capi/libonnxruntime_providers_cuda.so")
"""
XLA_TOOLS = """
import os, re, subprocess, tempfile
root = re.search("cuda_data_dir=(.*)", os.environ.get("XLA_FLAGS", ""))
assert root and os.path.exists(root[1] + "/nvvm/libdevice/libdevice.10.bc"), "XLA finds no libdevice"
with tempfile.NamedTemporaryFile("w", suffix=".ptx") as ptx:
    print(".version 7.0\\n.target sm_80\\n.address_size 64\\n.entry k() { ret; }", file=ptx, flush=True)
    subprocess.run([root[1] + "/bin/ptxas", "-arch=sm_86", "-o", os.devnull, ptx.name], check=True)
"""
WHISPER = "faster-whisper==1.1.0 ctranslate2==4.5.0"
TEXT = "import tensorflow_text\nassert tensorflow_text.WhitespaceTokenizer().tokenize(['a b']).shape[0] == 1"

CASES = [
    Case(
        "tf-2.4",
        "3.8",
        "tensorflow==2.4.0",
        {"target": {"gpus": "RTX 3080"}},
        pins={"cudatoolkit": "11.0", "cudnn": "8.0"},
        scripts=(OWN_LOADER, XLA_TOOLS),
    ),
    Case(
        "tf-2.4-on-cuda-11.1",
        "3.8",
        "tensorflow==2.4.0",
        {"cuda": "11.1"},
        refusal=("libcusolver.so.10", 'cuda: "11.0"'),
    ),
    Case(
        "tf-gpu-2.5",
        "3.8",
        "tensorflow-gpu==2.5.0 Pillow==8.2.0",
        pins={"cudatoolkit": "11.2", "cudnn": "8.1"},
        scripts=(OWN_LOADER,),
    ),
    Case(
        "tf-gpu-2.5-on-cuda-11.0",
        "3.8",
        "tensorflow-gpu==2.5.0 Pillow==8.2.0",
        {"cuda": "11.0"},
        refusal=("libcusolver.so.11", 'cuda: "11.2"'),
    ),
    Case(
        "whisper-and-torch",
        "3.11",
        f"{WHISPER} torch==2.5.1",
        scripts=(
            "import ctranslate2, torch" + VENDORED,
            "import torch, ctranslate2" + VENDORED,
            "import faster_whisper" + VENDORED,
        ),
    ),
    Case(
        "whisper-follows-torch",
        "3.11",
        "faster-whisper torch==2.3.1",
        pins={"nvidia-cudnn-cu12": "8."},
        scripts=("import torch, faster_whisper" + opens("libcublas.so.12"),),
    ),
    Case(
        "whisper-cudnn-too-new",
        "3.11",
        "faster-whisper torch==2.3.1 ctranslate2==4.5.0",
        refusal=("libcudnn.so.9", "torch==2.4.0", "ctranslate2==4.4.0"),
    ),
    Case(
        "whisper-cudnn-too-old",
        "3.11",
        "faster-whisper torch==2.5.1 ctranslate2==4.4.0",
        refusal=("libcudnn.so.8", "torch==2.3.1", "ctranslate2==4.5.0"),
    ),
    Case(
        "whisper-alone",
        "3.11",
        WHISPER,
        {"target": "colab"},
        pins={"nvidia-cudnn-cu12": "9.1.0", "nvidia-cublas-cu12": "12."},
        scripts=("import ctranslate2" + VENDORED, "import faster_whisper"),
    ),
    Case(
        "tf-text-follows-tf",
        "3.9",
        "tensorflow==2.10.0 tensorflow-text",
        pins={"tensorflow-text": "2.10"},
        scripts=(TEXT, TENSORFLOW),
    ),
    Case(
        "tf-text-mismatch",
        "3.9",
        "tensorflow==2.10.0 tensorflow-text==2.9.0",
        refusal=("tensorflow-text==2.10.0",),
    ),
    Case(
        "tf-text-forced",
        "3.9",
        "tensorflow==2.10.0 tensorflow-text==2.9.0",
        {"overrides": ["tensorflow==2.10.0"]},
        refusal=("undefined symbol: ", "::", "tensorflow-text 2.9.0", "tensorflow 2.10.0"),
    ),
    # The report's tensorflow-gpu 2.2.0rc1 is not on every mirror.
    Case(
        "tf-gpu-twin",
        "3.7",
        "tensorflow-gpu==2.2.0 tensorflow-text==2.2.0rc1",
        pins={"tensorflow": None, "cudatoolkit": "10.1"},
        scripts=(TEXT, TENSORFLOW),
    ),
    Case(
        "host-nvjitlink",
        "3.10",
        "torch==2.5.1",
        scripts=("import torch",),
        host="nvidia-nvjitlink-cu12==12.1.105",
    ),
    Case(
        "host-cudnn",
        "3.10",
        "torch==2.2.0",
        scripts=("import torch" + cudnn("'libcudnn.so.8'"),),
        host="nvidia-cudnn-cu12==8.9.7.29",
    ),
    Case("tf-finds-its-wheels", "3.10", "tensorflow[and-cuda]==2.16.1", scripts=(TENSORFLOW, XLA_TOOLS)),
    Case(
        "two-cudas-one-cudnn",
        "3.10",
        "onnxruntime-gpu==1.18.0 torch==2.2.2",
        refusal=("libcudnn.so.8 for CUDA 11", "libcudnn.so.8 for CUDA 12", "torch==2.0.1"),
    ),
    Case(
        "unversioned-nvrtc",
        "3.10",
        "nvidia-cudnn-cu11==8.7.0.84",
        scripts=(cudnn("'libcudnn.so.8'") + opens("libnvrtc.so"),),
    ),
    Case(
        "absent-tensorrt",
        "3.10",
        "tensorflow[and-cuda]==2.15.0",
        refusal=("tensorrt-libs", "exclude:", "indexes:"),
    ),
    Case(
        "torch-and-jax", "3.10", "torch==2.1.1 jax[cuda12]==0.4.33", refusal=("libcudnn.so.9", "torch==2.4.0")
    ),
    Case(
        "two-nccls",
        "3.10",
        "torch==2.8.0 nvidia-nccl-cu11",
        refusal=("torch 2.8.0 needs nvidia-nccl-cu12", "asks for nvidia-nccl-cu11", "libnccl.so.2"),
    ),
    # The report's onnxruntime-gpu 1.24.2 is not on every mirror.
    Case(
        "onnxruntime-twin",
        "3.12",
        "fastembed onnxruntime-gpu==1.24.4",
        pins={"onnxruntime": None},
        scripts=("import fastembed\n" + ONNXRUNTIME,),
    ),
    Case(
        "gpu-too-new",
        "3.10",
        "torch==2.5.1",
        {"target": {"gpus": "RTX 5090"}},
        refusal=("sm_120", "torch==2.8.0"),
    ),
    Case(
        "gpu-too-old", "3.10", "torch==2.8.0", {"target": {"gpus": "P100"}}, refusal=("sm_60", "torch==2.7.1")
    ),
    Case(
        "torch-for-old-gpu",
        "3.10",
        "torch",
        {"target": {"gpus": "P100"}},
        pins={"torch": "2.7.1"},
        scripts=("import torch\nassert 'sm_60' in torch._C._cuda_getArchFlags(), 'no kernel for a P100'",),
    ),
    Case(
        "torch-for-old-driver",
        "3.12",
        "torch",
        {"target": {"driver": "535"}},
        scripts=("import torch\nassert torch.version.cuda < '13', 'CUDA 13 needs driver 580'",),
    ),
    Case(
        "false-manylinux-tag",
        "3.10",
        "torch==2.7.0 bitsandbytes==0.45.5",
        {"target": {"glibc": "2.31"}},
        refusal=("GLIBC_2.34", "libbitsandbytes_cuda126.so"),
    ),
    Case(
        "executable-stack",
        "3.12",
        "ctranslate2==4.5.0",
        {"target": {"glibc": "2.41"}},
        finding="executable-stack",
        scripts=(
            "import ctranslate2\nstack = next(m for m in open('/proc/self/maps') if '[stack]' in m)"
            "\nassert 'rwxp' not in stack, 'glibc 2.41 refuses its executable stack'",
        ),
    ),
    Case(
        "system-libgl",
        "3.11",
        "opencv-python",
        pins={"libgl": "1."},
        scripts=(
            "import cv2, sys\ngl = next(m for m in open('/proc/self/maps') if 'libGL.' in m)"
            "\nassert sys.prefix in gl, 'libGL comes from the host'",
        ),
    ),
    Case("xla-tools", "3.9", "tensorflow==2.11.0", scripts=(XLA_TOOLS, TENSORFLOW)),
    Case(
        "numpy-of-its-time",
        "3.10",
        "onnxruntime-gpu==1.18.0",
        pins={"numpy": "1."},
        scripts=("import onnxruntime" + opens("libcudnn.so.8", "libcublas.so.11"),),
    ),
    Case(
        "torch-needs-setuptools",
        "3.8",
        "torch==2.1.2 setuptools",
        {"check": {"imports": "torch.utils.cpp_extension"}},
        scripts=("import torch.utils.cpp_extension",),
    ),
    Case("import-order", "3.13", "tensorflow==2.21.0 triton==3.7.1", refusal=("tensorflow", "triton")),
    Case(
        "known-fault",
        "3.10",
        "torch==1.13.1",
        {"target": {"gpus": "RTX 4090"}},
        finding="known-fault",
        scripts=("import torch",),
    ),
    Case("vendored-1.12", "3.8", "torch==1.12.1", scripts=(TORCH_SUM,)),
    Case("vendored-1.9", "3.8", "torch==1.9.1", scripts=(TORCH_SUM,)),
    Case("vendored-1.11", "3.8", "torch==1.11.0 torchvision==0.12.0", scripts=("import torchvision",)),
    Case("first-use", "3.11", "torch==2.5.1 transformers", scripts=(first_use("transformers"),)),
    Case("first-use-extra", "3.11", "torch==2.5.1 transformers[torch]", scripts=(first_use("transformers"),)),
    Case("compile", "3.11", "torch==2.5.1", scripts=(first_use("torch"),)),
    Case("unpinned-drift", "3.10", "mxnet", pins={"numpy": "1.23.5"}, scripts=("import mxnet",)),
    Case(
        "drift-behind-driver",
        "3.8",
        "mxnet-cu112==1.9.1",
        pins={"numpy": "1.23.5"},
        finding="stand-in-driver",
    ),
    Case("left-setuptools", "3.9", "librosa==0.9.1", pins={"setuptools": "80."}, scripts=("import librosa",)),
    Case(
        "left-python",
        None,
        "pydub",
        scripts=("import pydub, shutil, sys; assert shutil.which('ffmpeg').startswith(sys.prefix)",),
    ),
    Case(
        "left-pinned-python",
        "3.13",
        "pydub",
        {"exclude": ["ffmpeg"]},
        pins={"audioop-lts": "0."},
        scripts=("import pydub",),
    ),
    Case(
        "portaudio",
        "3.10",
        "sounddevice",
        pins={"portaudio": "19"},
        scripts=(finds("sounddevice", "portaudio"),),
    ),
    Case(
        "libsndfile",
        "3.9",
        "soundfile==0.10.3.post1",
        pins={"libsndfile": "1"},
        scripts=(finds("soundfile", "sndfile"),),
    ),
    Case("numba-cuda", "3.11", "numba", {"cuda": "12"}, scripts=(NUMBA_PTX,)),
    Case("pycuda", "3.11", "pycuda", {"cuda": "12"}, pins={"numpy": "2"}, finding="stand-in-driver"),
    Case("host-headers", "3.11", "pyaudio", {"system": ["portaudio"]}, scripts=("import pyaudio",)),
    Case(
        "twins",
        None,
        "opencv-python==4.1.0.25 opencv-contrib-python>=4.2.0.34",
        finding="twins-differ",
        scripts=("import cv2",),
    ),
    Case(
        "tf-1-gpu",
        "3.7",
        "tensorflow-gpu==1.15.*",
        pins={"cudatoolkit": "10.0", "cudnn": "7", "protobuf": "3."},
        scripts=(TENSORFLOW,),
    ),
    Case(
        "tf-1-text", "3.6", "tensorflow==1.15.* tensorflow-text==1.15.1", scripts=("import tensorflow_text",)
    ),
    Case(
        "newest-torch",
        None,
        "torch torchvision torchaudio",
        scripts=("import torch, torchvision, torchaudio" + cudnn("'libcudnn.so.9'"),),
    ),
    Case(
        "torch-extensions",
        None,
        "torch==2.5.1 transformers accelerate bitsandbytes xformers",
        scripts=("import torch, transformers, accelerate, bitsandbytes, xformers",),
    ),
    Case("newest-jax", None, "jax[cuda12]", scripts=("import jax, jax_plugins.xla_cuda12", XLA_TOOLS)),
    Case("newest-tf", None, "tensorflow[and-cuda]", scripts=(TENSORFLOW,)),
    Case(
        "newest-cupy",
        None,
        "cupy-cuda12x",
        scripts=("import cupy\nfrom cupy_backends.cuda.libs import cublas, nvrtc\nnvrtc.getVersion()",),
    ),
    Case("newest-onnxruntime", None, "onnxruntime-gpu", scripts=(ONNXRUNTIME,), host="cuda-compat"),
    Case(
        "newest-whisper",
        None,
        "faster-whisper",
        scripts=("import faster_whisper" + opens("libcublas.so.12"),),
    ),
    Case("newest-vllm", None, "vllm", scripts=("import vllm",)),
    Case(
        "scipy-stack",
        None,
        "numpy scipy pandas scikit-learn numba matplotlib jupyterlab",
        pins={"nvidia-cuda-runtime-cu12": None, "nvidia-cuda-runtime": None},
        scripts=("import scipy.linalg, pandas, sklearn, numba, matplotlib.pyplot",),
    ),
]
