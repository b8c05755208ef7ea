"""Has the notebook's own kernel hand its requests to one in an environment.

Neither Colab nor Kaggle lets a notebook switch kernels. So this replaces, on the running kernel, the methods
that ipykernel leaves to a kernel's author. That kernel still answers the page, and stops a "Run all".
"""

from __future__ import annotations

import atexit
import contextlib
import inspect
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from .cells import code_for_host
from .environment import Environment, clean_variables
from .kernel import Died, Kernel, Message

# One expression, so that it leaves no name behind.
SHARE = """(lambda os: [
    os.environ.update({changed!r}),
    [os.environ.pop(name, None) for name in {gone!r}],
    {moves} and os.chdir({folder!r}),
])(__import__("os"))"""
MISSING_MODULE = "hint: add its package with `%pip install`; for one of the host's own, start with `%%host`"


class Forwarder:
    def __init__(self, host: Any) -> None:
        self.host = host
        self.inner: Kernel | None = None
        self._inner_count = 0
        self._inner_comms: set[str] = set()
        self._is_asking = False
        self._execute_on_host = host.do_execute
        host.do_execute = self._execute
        for name in ("do_complete", "do_inspect", "do_is_complete"):
            setattr(host, name, self._asking_inner(getattr(host, name)))
        for name in ("comm_open", "comm_msg", "comm_close", "comm_info_request"):
            host.shell_handlers[name] = self._routing(host.shell_handlers[name])
        atexit.register(lambda: self.inner.stop() if self.inner else None)

    def use(self, environment: Environment) -> bool:
        """Returns whether that took a new kernel. A running one can import what has only been added."""
        inner = self.inner
        if (
            inner
            and inner.is_running()
            and inner.environment.home == environment.home
            and inner.installed <= environment.installed()
        ):
            return False
        self._start(environment)
        return True

    def _start(self, environment: Environment) -> Kernel:
        """If the new one cannot start, the old one stays, so that no cell falls through to the host."""
        earlier, self.inner = self.inner, Kernel(environment, self._publish)
        self._inner_count = 0
        if earlier:
            earlier.stop()
        while self._inner_comms:
            self.host.session.send(
                self.host.iopub_socket, "comm_close", {"comm_id": self._inner_comms.pop(), "data": {}}
            )
        return self.inner

    def _publish(self, message: Message) -> None:
        kind, content = message["msg_type"], message["content"]
        if kind == "comm_open":
            self._inner_comms.add(content["comm_id"])
        elif kind == "comm_close":
            self._inner_comms.discard(content["comm_id"])
        self.host.session.send(
            self.host.iopub_socket,
            kind,
            content,
            parent=message["parent_header"],
            metadata=message["metadata"],
            buffers=message["buffers"],
        )

    def _request(self) -> Message:
        return dict(self.host.get_parent("shell"))

    def _asking_inner(self, on_host: Callable[..., Any]) -> Callable[..., Any]:
        def ask(code: str, *arguments: Any, **options: Any) -> Any:
            if self.inner and code_for_host(code) is None:
                with contextlib.suppress(Died):
                    return self.inner.forward(self._request())
            return on_host(code, *arguments, **options)

        return ask

    def _is_for_inner(self, message: Message) -> bool:
        target = message["content"].get("target_name") or ""
        if message["msg_type"] in ("comm_msg", "comm_close"):
            return message["content"]["comm_id"] in self._inner_comms
        return target.startswith("jupyter.widget") or target not in ("", *self.host.comm_manager.targets)

    def _routing(self, on_host: Callable[..., Any]) -> Callable[..., Any]:
        def route(stream: Any, identities: Any, message: Message) -> Any:
            if not (self.inner and self._is_for_inner(message)):
                return on_host(stream, identities, message)
            if message["msg_type"] == "comm_open":
                self._inner_comms.add(message["content"]["comm_id"])
            reply: Message = {"status": "ok", "comms": {}}
            with contextlib.suppress(Died), self._passing_interrupts(self.inner):
                reply = self.inner.forward(message)
            if message["msg_type"] == "comm_info_request":
                self.host.session.send(stream, "comm_info_reply", reply, message, identities)
            return None

        return route

    @contextlib.contextmanager
    def _passing_interrupts(self, inner: Kernel) -> Iterator[None]:
        def pass_on(number: int, frame: object) -> None:
            inner.interrupt()
            if self._is_asking:
                raise KeyboardInterrupt

        if threading.current_thread() is not threading.main_thread():
            yield
            return
        earlier = signal.signal(signal.SIGINT, pass_on)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, earlier)

    def _ask_user(self, question: Message) -> str | None:
        time.sleep(0.05)  # what was printed before the question travels on another socket
        try:
            self._is_asking = self.host._allow_stdin = True
            return str(
                (self.host.getpass if question.get("password") else self.host.raw_input)(question["prompt"])
            )
        except EOFError:
            return "\x04"
        except KeyboardInterrupt:
            return None
        finally:
            self._is_asking = False

    async def _execute(self, code: str, *arguments: Any, **options: Any) -> Any:
        inner = self.inner
        # Colab's page asks its own package questions, without showing them.
        is_the_pages = self._request()["content"].get("silent") and "google.colab" in code
        own_code = code if inner is None or is_the_pages else code_for_host(code)
        if inner is not None and own_code is None:
            return self._execute_inside(inner)
        variables, folder = clean_variables(), os.getcwd()
        reply = self._execute_on_host(own_code, *arguments, **options)
        reply = await reply if inspect.isawaitable(reply) else reply
        if inner is not None and inner is self.inner:
            self._share_changes(inner, variables, folder)
        return reply

    def _share_changes(self, inner: Kernel, variables: dict[str, str], folder: str) -> None:
        """A secret that a host's cell puts in a variable is meant for the cells after it."""
        now = clean_variables()
        changed = dict(now.items() - variables.items())
        if now != variables or folder != os.getcwd():
            with contextlib.suppress(Died):
                inner.run_quietly(
                    SHARE.format(
                        changed=changed,
                        gone=list(variables.keys() - now),
                        moves=folder != os.getcwd(),
                        folder=os.getcwd(),
                    )
                )

    def _execute_inside(self, inner: Kernel) -> Message:
        request, shell = self._request(), self.host.shell
        content = request["content"] = {**request["content"], "stop_on_error": False}
        count = shell.execution_count
        is_counted = not content.get("silent") and content.get("store_history", True)
        shell.execution_count += is_counted
        try:
            inner = self._in_working_order(inner)
            with self._passing_interrupts(inner):
                if self._inner_count != count:
                    inner.run_quietly(f"get_ipython().execution_count = {count}")
                reply = inner.forward(request, self._ask_user)
        except Died as death:
            return self._report(death, inner.environment, count)
        self._inner_count = shell.execution_count
        with contextlib.suppress(OSError):
            os.chdir(inner.folder())
        if reply.get("ename") == "ModuleNotFoundError" and not content.get("silent"):
            print(MISSING_MODULE, file=sys.stderr, flush=True)
        return reply

    def _in_working_order(self, inner: Kernel) -> Kernel:
        if inner.is_running() and inner.interpreter == inner.environment.python.resolve():
            return inner
        why = "The environment has another Python now." if inner.is_running() else inner.death()
        print(
            f"{why}\nThis cell runs in a new kernel, which has none of your variables.",
            file=sys.stderr,
            flush=True,
        )
        return self._start(inner.environment)

    def _report(self, death: Died, environment: Environment, count: int) -> Message:
        try:
            self._start(environment)
            lines = [
                *str(death).splitlines(),
                "A new one has been started, which has none of your variables.",
            ]
        except (Died, OSError) as again:
            lines = [
                *str(death).splitlines(),
                f"No other could be started. Run the %gpuenv cell again.\n{again}",
            ]
        error = {"ename": "KernelDied", "evalue": lines[0], "traceback": lines}
        self.host.send_response(self.host.iopub_socket, "error", error)
        return {"status": "error", "execution_count": count, **error}
