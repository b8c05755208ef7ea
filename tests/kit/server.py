"""A loopback HTTP/1.1 server of in-memory files that misbehaves on request.

with Server() as server:
    url = server.put("/a.whl", content)
    server.faults["/a.whl"] = Fault(cut_after=100, times=1)
"""

import base64
import contextlib
import hashlib
import re
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass
class Fault:
    """What goes wrong at one path, for its next `times` requests (None: for all)."""

    times: int | None = None
    cut_after: int | None = None  # bytes of the body sent before the connection closes
    stall: bool = False  # with cut_after: the connection stays open, until the client gives up
    other: bool = False  # serves another file, with its own ETag
    corrupt: bool = False  # flips the bits of the file's middle byte
    status: int | None = None
    retry_after: int | None = None
    ignore_range: bool = False
    range_status: int | None = None  # the answer to any request for a range
    no_etag: bool = False
    redirect: str | None = None
    auth: tuple[str, str] | None = None  # the user and password that the path demands


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    status: int = 0
    sent: int = 0  # bytes of the body
    target: str = ""  # the path and the query, as they were sent


@dataclass
class _Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


class Server:
    def __init__(self, tls: ssl.SSLContext | None = None):
        self.absent = 404
        self.files: dict[str, bytes | Callable[[], bytes]] = {}
        self.content_types: dict[str, str] = {}
        self.headers: dict[str, str] = {}  # added to every answer
        self.faults: dict[str, Fault] = {}
        self.log: list[Request] = []
        self._lock = threading.Lock()
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def put(self, path, content, content_type="application/octet-stream") -> str:
        """Serves `content` (text, bytes, or a function that returns bytes) and returns its address."""
        self.files[path] = content.encode() if isinstance(content, str) else content
        self.content_types[path] = content_type
        return self.url + path

    def requests(self, suffix="") -> list[Request]:
        """The requests so far whose path ends with `suffix`."""
        return [request for request in self.log if request.path.endswith(suffix)]

    def _take_fault(self, path) -> Fault:
        fault = self.faults.get(path)
        if fault is None or fault.times == 0:
            return Fault()
        if fault.times is not None:
            fault.times -= 1
        return fault

    def _reply(self, request: Request, fault: Fault) -> _Reply:
        if fault.auth:
            expected = "Basic " + base64.b64encode(":".join(fault.auth).encode()).decode()
            if request.headers["Authorization"] != expected:
                return _Reply(401, {"WWW-Authenticate": 'Basic realm="test"'})
        if fault.redirect:
            return _Reply(fault.status or 302, {"Location": fault.redirect})
        if fault.status:
            headers = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
            return _Reply(fault.status, headers, b"an error page")
        if fault.range_status and request.headers["Range"]:
            return _Reply(fault.range_status)
        if request.path not in self.files:
            return _Reply(self.absent, {}, b"not found")

        body = self.files[request.path]
        body = body() if callable(body) else body
        body = body[::-1] if fault.other else body
        headers = {"Content-Type": self.content_types.get(request.path, "application/octet-stream")}
        if not fault.no_etag:
            headers["ETag"] = f'"{hashlib.sha1(body).hexdigest()}"'
            if request.headers["If-None-Match"] == headers["ETag"]:
                return _Reply(304, headers)
        if fault.corrupt:
            middle = len(body) // 2
            body = body[:middle] + bytes([body[middle] ^ 0xFF]) + body[middle + 1 :]
        if fault.ignore_range or request.headers["If-Range"] not in (None, headers.get("ETag")):
            return _Reply(200, headers, body)
        return _select_range(request.headers["Range"], headers | {"Accept-Ranges": "bytes"}, body)


def _select_range(wanted, headers, body) -> _Reply:
    match = re.fullmatch(r"bytes=(\d*)-(\d*)", wanted or "")
    if not match:
        return _Reply(200, headers, body)
    if match[1]:
        start, end = int(match[1]), min(int(match[2] or len(body)) + 1, len(body))
    else:
        start, end = max(len(body) - int(match[2]), 0), len(body)
    if start >= end:
        return _Reply(416, {"Content-Range": f"bytes */{len(body)}"})
    return _Reply(206, headers | {"Content-Range": f"bytes {start}-{end - 1}/{len(body)}"}, body[start:end])


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128
    owner: Server


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # a client may hang up once it has seen enough
            super().handle()

    def do_GET(self):
        server = self.server.owner
        request = Request(self.command, unquote(urlsplit(self.path).path), self.headers, target=self.path)
        with server._lock:
            fault = server._take_fault(request.path)
            reply = server._reply(request, fault)
            body = b"" if self.command == "HEAD" else reply.body[: fault.cut_after]
            request.status, request.sent = reply.status, len(body)
            server.log.append(request)
        self.send_response(reply.status)
        for name, value in (
            server.headers | reply.headers | {"Content-Length": str(len(reply.body))}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        if fault.stall:
            self.rfile.read()
        if fault.cut_after is not None:
            self.close_connection = True

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
