"""Colab and Kaggle, imitated: a bare Debian, whose Jupyter runs as root and can make no namespace."""

import json
import os
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

from harness import gpuenv
from notebook import OLD_JUPYTER
from roots import SOURCE, SOURCES, Root, released

DRIVERS = {"colab": "usr/lib64-nvidia", "kaggle": "usr/local/nvidia/lib64"}
VARIABLES = {
    "colab": {
        "COLAB_RELEASE_TAG": "imitated",
        "LD_LIBRARY_PATH": "/usr/lib64-nvidia",
        "PYTHONPATH": "/env/python",
    },
    "kaggle": {
        "KAGGLE_KERNEL_RUN_TYPE": "Interactive",
        "LD_LIBRARY_PATH": "/usr/local/nvidia/lib64:/usr/local/cuda/lib64",
        "PYTHONPATH": "/kaggle/lib",
    },
}
# Through the server, as a page would. It prints the notebook with its outputs.
RUN_ALL = """
import sys, nbclient, nbformat
from jupyter_server.gateway.managers import GatewayKernelManager
notebook = nbformat.read(sys.argv[1], 4)
nbclient.execute(notebook, kernel_manager_class=GatewayKernelManager, timeout=1800)
print(nbformat.writes(notebook))
"""


def built(folder: Path, **recipe) -> Path:
    result = gpuenv("build", recipe, folder, "--certify", "linked")
    assert result.status == 0, result.findings("error")
    return Path(result.report["prefix"])


class Machine:
    """Its Python has Colab's old Jupyter, and a torch and a cuDNN that are also the system's."""

    def __init__(self, folder: Path):
        self.root = Root(folder)
        self.root.bootstrap_debian("--include=ca-certificates")
        packages = [*OLD_JUPYTER, "notebook", "pip", "matplotlib", "tqdm", "torch==2.8.0"]
        packages.append("jupyterlab-widgets<2")  # later ones do not draw the widgets of ipywidgets 7
        self.python = built(folder / "python", python="3.13", packages=packages)
        (self.site,) = self.python.glob("lib/python3.13/site-packages")
        (self.site / "gpuenv.pth").unlink()
        self.client = (
            built(folder / "client", packages=["nbclient", "jupyter-server", "selenium"]) / "bin/python"
        )
        (libcuda,) = built(folder / "driver", system=["cuda-compat-impl"]).rglob("libcuda.so.1")
        self.driver = libcuda.parent
        (cuda := self.root.path / "usr/local/cuda/lib64").mkdir(parents=True)
        for library in self.site.glob("nvidia/*/lib/*.so*"):
            (cuda / library.name).symlink_to(library)
        (self.root.path / "etc/ld.so.conf.d/cuda.conf").write_text("/usr/local/cuda/lib64\n")
        self.root.put(
            released(SOURCE / "build-portable", "gpuenv-*x86_64.whl"),
            "wheels/" + released(SOURCE / "build-portable", "gpuenv-*x86_64.whl").name,
        )
        subprocess.run([*self.entering("colab"), "/sbin/ldconfig"], check=True, capture_output=True)

    def entering(self, host: str) -> list:
        mounts = [
            "--bind",
            self.root.path,
            "/",
            "--bind",
            self.root.tmp,
            "/tmp",
            "--bind",
            self.python,
            self.python,
        ]
        mounts += ["--ro-bind", self.driver, "/" + DRIVERS[host], "--dev", "/dev", "--bind", "/proc", "/proc"]
        return [
            "bwrap",
            "--unshare-user",
            "--disable-userns",
            "--die-with-parent",
            *mounts,
            "--chdir",
            "/tmp",
        ]

    def own_packages(self) -> set[str]:
        return {each.name for each in self.site.glob("*.dist-info") if not each.name.startswith("gpuenv-")}


class Server:
    def __init__(self, machine: Machine, host: str):
        self.machine = machine
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        env = (
            SOURCES
            | VARIABLES[host]
            | {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
        )
        env |= {"PATH": f"{machine.python}/bin:/usr/bin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}
        env |= {
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": "/wheels",
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        }
        options = [
            "--allow-root",
            "--no-browser",
            "--ip=127.0.0.1",
            f"--port={port}",
            "--IdentityProvider.token=",
            "--ServerApp.disable_check_xsrf=True",
        ]
        options += ["--LabApp.news_url=", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
        options += ["--LabApp.extension_manager=readonly"]
        self.process = subprocess.Popen([*machine.entering(host), "jupyter-notebook", *options], env=env)
        while not self.is_up():
            assert self.process.poll() is None
            time.sleep(0.5)

    def is_up(self) -> bool:
        try:
            return urllib.request.urlopen(self.url + "/api").status == 200
        except OSError:
            return False

    def save(self, name: str, cells: list[str]) -> Path:
        code = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
        notebook = json.loads((SOURCE / "examples/colab.ipynb").read_text())
        notebook["cells"] = [code | {"id": str(number), "source": cell} for number, cell in enumerate(cells)]
        (file := self.machine.root.tmp / name).write_text(json.dumps(notebook))
        return file

    def run_all(self, file: Path) -> str:
        """All that the cells printed."""
        env = {"JUPYTER_GATEWAY_URL": self.url}
        done = subprocess.run(
            [self.machine.client, "-c", RUN_ALL, file], env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-5000:]
        outputs = [output for cell in json.loads(done.stdout)["cells"] for output in cell.get("outputs", [])]
        return "".join("".join(output.get("text", "")) for output in outputs)

    def stop(self):
        self.process.terminate()
        self.process.wait()
