"""Debian's docker-registry on loopback, and a front for it that behaves as hosted registries do."""

import base64
import contextlib
import http.client
import json
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from ship.ship_harness import run

USER, PASSWORD = "someone", "s3cret: value"
PAIR = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


@contextlib.contextmanager
def registry(folder, with_password=False):
    """Yields its host and port."""
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    host = "{}:{}".format(*address)
    config = {
        "version": 0.1,
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "http": {"addr": host},
    }
    if with_password:
        (folder / "users").write_text(run("htpasswd", "-Bbn", USER, PASSWORD))
        config["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "users")}}
    (folder / "config").write_text(json.dumps(config))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["docker-registry", "serve", folder / "config"], **quiet) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(ConnectionError), socket.create_connection(address):
                    break
                time.sleep(0.02)
            yield host
        finally:
            process.terminate()


class Front(ThreadingHTTPServer):
    """Demands bearer tokens, and sends pulls of blobs on to `storage`, a kit Server.

    `meddle(method, path)` may return a status, or a status, headers and a body, to be answered in place of
    passing the request on. `token_answer` may hold those three for the token service.
    """

    def __init__(self, behind, storage):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behind, self.storage, self.host = behind, storage, f"127.0.0.1:{self.server_port}"
        self.token, self.log, self.meddle = "first", [], lambda method, path: None
        self.token_answer, self.authorizations, self.challenges = None, set(), ["{bearer}"]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, values in ({"Content-Length": str(len(body))} | dict(headers)).items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        front, path = self.server, urlsplit(self.path).path
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        front.log.append((self.command, path))
        front.authorizations.add(self.headers["Authorization"])
        if path == "/token" and front.token_answer:
            return self.answer(*front.token_answer)
        if path == "/token":
            refresh = parse_qs(body.decode()).get("refresh_token")
            known = self.headers["Authorization"] == f"Basic {PAIR}" or refresh == [PASSWORD]
            return (
                self.answer(200, body=json.dumps({"token": front.token}).encode())
                if known
                else self.answer(401)
            )
        if self.headers["Authorization"] != f"Bearer {front.token}":
            bearer = f'Bearer realm="http://{front.host}/token",service="a,b"'
            return self.answer(401, {"WWW-Authenticate": [c.format(bearer=bearer) for c in front.challenges]})
        if reply := front.meddle(self.command, path):
            return self.answer(*reply) if isinstance(reply, tuple) else self.answer(reply)
        with contextlib.closing(http.client.HTTPConnection(front.behind)) as connection:
            connection.request(
                self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"}
            )
            response = connection.getresponse()
            content = response.read()
        if self.command == "GET" and "/blobs/" in path and response.status == 200:
            return self.answer(307, {"Location": front.storage.put("/" + path.rpartition(":")[2], content)})
        self.answer(
            response.status, {k: v for k, v in response.getheaders() if k != "Transfer-Encoding"}, content
        )

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
