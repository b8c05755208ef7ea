"""Extensions of torch, and loopback mirrors in the layouts of their makers."""

import functools
from dataclasses import replace
from urllib.parse import quote

from . import frameworks as fw
from . import nvidia
from .server import Server
from .wheels import Distribution, wheel

HOSTS = (
    "github.com",
    "data.pyg.org",
    "download.openmmlab.com",
    "dl.fbaipublicfiles.com",
    "nvidia-kaolin.s3.us-east-2.amazonaws.com",
    "data.dgl.ai",
    "flashinfer.ai",
    "whl.natten.org",
    "abetlen.github.io",
    "www.paddlepaddle.org.cn",
    "pypi.nvidia.com",
)
TAG = "cp311-cp311-linux_x86_64"


def symbol(release: str, abi: bool) -> str:
    """c10::Check2_5(int), mangled: each series and ABI has one that the others lack."""
    name = "Check" + "_".join(release.split(".")[:2]) + "cxx11" * abi
    return f"_ZN3c10{len(name)}{name}Ei"


@functools.cache
def torch(version: str, cuda=None) -> Distribution:
    cuda = cuda or fw.TORCHES[version][0]
    source = f"int {symbol(version, version >= '2.7')}(int _) {{ return 7; }}"
    files = {
        "torch/lib/libc10.so": nvidia.binary(source, soname="libc10.so"),
        "torch/version.py": f"cuda = '{cuda}'\n",
    }
    return fw.native_wheel("torch", version, files=files, needs=["libc10.so"], rpath="$ORIGIN/lib")


def extension(name, version, built_for, abi=False, label="") -> Distribution:
    """`label` is in the file's name alone, as in flash-attn's wheels."""
    module, used = name.replace("-", "_"), symbol(built_for, abi)
    source = f"int {used}(int); int value(void) {{ return {used}(0); }}"
    files = {
        f"{module}/__init__.py": "import torch\nfrom ._C import value\n",
        f"{module}/_C.abi3.so": fw.extension("_C", source, needs=["libc10.so"]),
    }
    return replace(wheel(name, version, files, tag=TAG), filename=f"{module}-{version}{label}-{TAG}.whl")


class Makers:
    """Each host is a folder of one server."""

    def __init__(self, server: Server):
        self.server = server
        self.mirrors = " ".join(f"https://{host}={server.url}/{host}" for host in HOSTS)

    def page(self, address: str, *wheels: Distribution):
        """Links without digests, to files in a folder beside the page."""
        folder = address.replace("/", "-")
        for each in wheels:
            self.server.put(f"/{address.rpartition('/')[0]}/{folder}/{each.filename}", each.content)
        links = "".join(f'<a href="./{folder}/{quote(each.filename)}">a wheel</a>' for each in wheels)
        self.server.put("/" + address, links, "text/html")

    def asset(self, name, version, series, cuda="12", abi=False, really=None):
        repository = {"flash-attn": "Dao-AILab/flash-attention", "mamba-ssm": "state-spaces/mamba"}.get(
            name, "Dao-AILab/" + name
        )
        label = f"+cu{cuda}torch{series}cxx11abi{str(abi).upper()}"
        made = extension(name, version, series, abi if really is None else really, label)
        self.server.put(
            f"/github.com/{repository}/releases/download/v{version}/{made.filename}", made.content
        )
        return made
