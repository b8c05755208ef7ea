"""A notebook's page, as far as its kernel can tell."""

import json
import os
import re
import shutil
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from harness import BUILD, gpuenv
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

SOURCE = Path(__file__).parents[2]
# Those of Colab's GPU runtime.
OLD_JUPYTER = [
    "ipykernel==6.17.1",
    "ipython==7.34.0",
    "jupyter-client==7.4.9",
    "traitlets==5.7.1",
    "ipywidgets==7.7.1",
]


def host_python(age: str, folder: Path) -> Path:
    if age == "new":
        return Path(sys.executable)
    return gpuenv("build", {"python": "3.11", "packages": OLD_JUPYTER}, folder, "--certify", "linked").python


def lay_out_package(folder: Path) -> Path:
    """As the wheel does, with the programs that have just been built."""
    shutil.copytree(SOURCE / "runtime/python/gpuenv", folder / "gpuenv")
    (folder / "gpuenv/bin").symlink_to(BUILD.resolve())
    return folder


@dataclass
class Answer:
    reply: dict
    messages: list = field(default_factory=list)

    def of_kind(self, kind: str) -> list[dict]:
        return [message["content"] for message in self.messages if message["msg_type"] == kind]

    @property
    def text(self) -> str:
        parts = [each["text"] for each in self.of_kind("stream")]
        parts += [each["data"]["text/plain"] for each in self.of_kind("execute_result")]
        parts += ["\n".join(each["traceback"]) for each in self.of_kind("error")]
        return re.sub(r"\x1b\[[\d;]*m", "", "".join(parts))

    def succeeded(self) -> "Answer":
        assert self.reply["status"] == "ok", self.text
        return self


class Page:
    def __init__(self, python: Path, folder: Path, **variables):
        nowhere = (folder / "no-mirror").as_uri()
        env = os.environ | {"GPUENV_REDIST_URL": nowhere, "GPUENV_PYTORCH_URL": nowhere}
        self.manager = KernelManager()
        self.manager._kernel_spec = KernelSpec(
            argv=[str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        )
        self.manager.start_kernel(
            cwd=folder, env=env | {name: str(value) for name, value in variables.items()}
        )
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(120)

    def send(self, kind: str, **content) -> str:
        message = self.client.session.msg(kind, content)
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def messages(self, asked: str):
        """Those for one request, up to its end."""
        while True:
            message = self.client.get_iopub_msg(timeout=900)
            if message["parent_header"].get("msg_id") == asked:
                if message["content"].get("execution_state") == "idle":
                    return
                yield message

    def answer(self, asked: str) -> Answer:
        messages = list(self.messages(asked))
        while (reply := self.client.get_shell_msg(timeout=60))["parent_header"]["msg_id"] != asked:
            pass
        return Answer(reply["content"], messages)

    def run(self, code: str) -> Answer:
        answer = self.answer(self.client.execute(code))
        # For a moment after an error, a kernel takes what comes for the rest of a "Run all".
        time.sleep(0.3 * (answer.reply["status"] != "ok"))
        return answer

    def value(self, code: str):
        """Of an expression, through JSON."""
        return json.loads(self.run(f"import json, os, sys; print(json.dumps({code}))").succeeded().text)

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel()
