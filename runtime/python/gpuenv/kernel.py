"""A kernel in an environment, and the sockets to it."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import zmq
from jupyter_client.connect import ConnectionFileMixin
from jupyter_client.session import Session

from .environment import Environment, clean_variables

Message = dict[str, Any]
OWN_REQUEST = "gpuenv-"
POLL_MILLISECONDS = 100


class Died(Exception):
    """Its text says why."""


class Connection(ConnectionFileMixin):
    context = zmq.Context()


def write_tools(folder: Path, environment: Environment) -> None:
    """`!pip` and `%pip` find these first."""
    package = Path(__file__).absolute().parents[1]
    start = (
        f"import runpy, sys; sys.path.append({str(package)!r}); "
        "runpy.run_module('gpuenv.install', run_name='__main__')"
    )
    command = shlex.join([sys.executable, "-I", "-c", start, str(environment.home)])
    for name in ("pip", "pip3"):
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)


class Kernel:
    def __init__(self, environment: Environment, publish: Callable[[Message], None]) -> None:
        """`publish` is given, on another thread, all that the kernel shows."""
        self.environment, self._publish = environment, publish
        self.interpreter, self.installed = environment.python.resolve(), environment.installed()
        self._folder = tempfile.TemporaryDirectory(prefix="gpuenv-")
        folder = Path(self._folder.name)
        self._log = folder / "log"
        self._session = Session(key=uuid.uuid4().hex.encode())
        connection = Connection(
            session=self._session,
            transport="ipc",
            ip=str(folder / "socket"),
            connection_file=str(folder / "kernel.json"),
        )
        connection.write_connection_file()
        write_tools(folder, environment)
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [
                    environment.python,
                    Path(__file__).with_name("inner.py"),
                    connection.connection_file,
                    folder,
                ],
                env=clean_variables(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        self._connection = connection  # it removes its files when it goes
        self._shell = connection.connect_shell(self._session.bsession)
        self._stdin = connection.connect_stdin(self._session.bsession)
        self._turn = threading.Lock()
        self._idle: dict[str, threading.Event] = {}
        self._is_heard = threading.Event()
        self._relay = threading.Thread(
            target=self._relay_output, args=[connection.connect_iopub()], daemon=True
        )
        self._relay.start()
        try:
            # Output is lost until the subscription has arrived, which only some output shows.
            while not self._is_heard.wait(0.05):
                self._session.send(self._shell, "kernel_info_request", {})
                self._await_reply("", None)
        except BaseException:
            self.stop()
            raise

    def _relay_output(self, socket: Any) -> None:
        session = self._session.clone()
        socket.rcvhwm = 0
        while socket.poll(POLL_MILLISECONDS) or self.is_running():
            message = session.recv(socket)[1]
            if message is None:
                continue
            self._is_heard.set()
            asker = message["parent_header"].get("msg_id", "")
            if message["msg_type"] != "status":
                if message["msg_type"] != "execute_input" and not asker.startswith(OWN_REQUEST):
                    self._publish(message)
            elif message["content"]["execution_state"] == "idle" and asker in self._idle:
                self._idle[asker].set()
        socket.close(0)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def folder(self) -> str:
        return os.readlink(f"/proc/{self._process.pid}/cwd")

    def death(self) -> Died:
        status = self._process.wait()
        self._relay.join()
        how = (
            f"exited with status {status}" if status >= 0 else f"was ended by {signal.Signals(-status).name}"
        )
        if status == -signal.SIGKILL:
            how += ", as it is when the machine runs out of memory"
        last = self._log.read_text(errors="replace").partition("\nExtension modules:")[0].strip()
        # Python's own account of a crash begins with what matters.
        before, fatal, stacks = last.partition("Fatal Python error")
        current = "Current thread" + stacks.partition("Current thread")[2] if fatal else ""
        lines = before.splitlines()[-8:] + current.splitlines()[:4]
        return Died("\n".join([f"The environment's kernel {how}.", *lines]))

    def interrupt(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGINT)

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._relay.join()
        for socket in (self._shell, self._stdin):
            socket.close(0)
        self._folder.cleanup()

    def _await_reply(self, asker: str, ask_user: Callable[[Message], str | None] | None) -> Message:
        while True:
            ready = zmq.select([self._shell, self._stdin], [], [], POLL_MILLISECONDS / 1000)[0]
            if not ready and not self.is_running():
                raise self.death()
            for socket in ready:
                message: Any = self._session.recv(socket)[1]
                if socket is self._shell:
                    if asker in ("", message["parent_header"]["msg_id"]):
                        return dict(message["content"])
                elif ask_user and (answer := ask_user(message["content"])) is not None:
                    self._session.send(self._stdin, "input_reply", {"value": answer}, parent=message)

    def forward(self, request: Message, ask_user: Callable[[Message], str | None] | None = None) -> Message:
        """Returns the reply, if the request has one, once all its output has been published.

        The request keeps its header. So the page takes that output for its own kernel's, and widgets that
        capture output by the request's id still can.
        """
        header = {key: value for key, value in request["header"].items() if key != "subshell_id"}
        message = {**request, "header": header, "parent_header": {}}
        with self._turn:
            idle = self._idle[header["msg_id"]] = threading.Event()
            try:
                self._session.send(self._shell, message, buffers=request.get("buffers"))
                has_reply = header["msg_type"].endswith("_request")
                reply = self._await_reply(header["msg_id"], ask_user) if has_reply else {}
                while not idle.wait(POLL_MILLISECONDS / 1000):
                    if not self.is_running():
                        raise self.death()
                return reply
            finally:
                del self._idle[header["msg_id"]]

    def run_quietly(self, code: str) -> None:
        request = self._session.msg("execute_request", {"code": code, "silent": True, "stop_on_error": False})
        request["header"]["msg_id"] = OWN_REQUEST + request["header"]["msg_id"]
        self.forward(request)
