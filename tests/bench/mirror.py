"""A loopback mirror of the index and the channel. It asks them once for each file."""

import base64
import contextlib
import hashlib
import html
import io
import json
import os
import re
import shutil
import sys
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import zstandard

STEP, SLACK = 512 << 10, 0.02
JSON_PAGE = "application/vnd.pypi.simple.v1+json"


class Mirror(ThreadingHTTPServer):
    """Serves /simple/ and /conda-forge/. `delay` is added to each request, in seconds.

    `rates` are the bytes a second of one connection and of all together.
    """

    request_queue_size = 256

    def __init__(self, folder: Path, index: str, channel: str):
        super().__init__(("127.0.0.1", 0), _Handler)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.delay, self.url = folder, 0.0, f"http://127.0.0.1:{self.server_port}"
        self.rates, self.sent, self._link_free, self._turn = None, 0, 0.0, threading.Lock()
        self.upstream = {"simple": index.rstrip("/"), "conda-forge": channel.rstrip("/")}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """A client that closes a connection is no fault."""
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)

    def send(self, connection, file, start: int, end: int):
        if not self.rates:
            self.sent += connection.sendfile(file, start, end - start)
            return
        each, whole = self.rates
        due = time.perf_counter()
        for offset in range(start, end, STEP):
            count = min(STEP, end - offset)
            with self._turn:
                # A thread that is woken late may catch up, as a real link would have gone on sending.
                now = time.perf_counter()
                self._link_free = max(self._link_free, now - SLACK) + count / whole
                due = max(max(due, now - SLACK) + count / each, self._link_free)
                self.sent += count
            time.sleep(max(due - now, 0))
            connection.sendfile(file, offset, count)

    def _place_of(self, path: str) -> Path:
        return self.folder / hashlib.sha1(unquote(path).encode()).hexdigest()

    def add_large_channel(self, size: int) -> dict[str, int]:
        """Serves at /conda-forge/large the real index, with records repeated under other names up to `size`.

        Returns the size of each channel's index.
        """
        parts = {}
        for subdir in "linux-64", "noarch":
            packed = self.file_for(f"/conda-forge/{subdir}/repodata.json.zst").read_bytes()
            parts[subdir] = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(packed)).read()
        index, small = json.loads(parts["linux-64"]), sum(map(len, parts.values()))
        real = dict(index["packages.conda"])
        for copy in range((size - small) // len(json.dumps(real)) + 1):
            for file, record in real.items():
                index["packages.conda"][f"c{copy}-{file}"] = record | {"name": f"c{copy}-{record['name']}"}
        parts["linux-64"] = json.dumps(index).encode()
        for subdir, text in parts.items():
            self._place_of(f"/conda-forge/large/{subdir}/repodata.json.zst").write_bytes(
                zstandard.compress(text)
            )
        return {"": small, "/large": sum(map(len, parts.values()))}

    def file_for(self, path: str) -> Path:
        """An empty file stands for one that upstream does not have."""
        file = self._place_of(path)
        if file.exists():
            return file
        _, top, rest = path.split("/", 2)
        base = self.upstream.get(top) or base64.urlsafe_b64decode(unquote(top)).decode()
        request = urllib.request.Request(f"{base}/{rest}", headers={"Accept": f"{JSON_PAGE}, */*;q=0.1"})
        partial = file.with_suffix(f".{threading.get_ident()}")
        with (
            partial.open("wb") as output,
            contextlib.suppress(urllib.error.HTTPError),
            urllib.request.urlopen(request) as answer,
        ):
            if top == "simple":
                output.write(_relink(answer.read().decode(), answer.url).encode())
            else:
                shutil.copyfileobj(answer, output)
        return partial.replace(file)


def _relink(page: str, address: str) -> str:
    def here(link):
        folder, _, name = urljoin(address, link).rpartition("/")
        return f"/{base64.urlsafe_b64encode(folder.encode()).decode()}/{name}"

    if not page.startswith("{"):
        return re.sub(r'href="([^"]+)"', lambda match: f'href="{here(html.unescape(match[1]))}"', page)
    listing = json.loads(page)
    for entry in listing["files"]:
        entry["url"] = here(entry["url"])
    return json.dumps(listing)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        time.sleep(self.server.delay)
        path = urlsplit(self.path).path
        with self.server.file_for(path).open("rb") as file, contextlib.suppress(ConnectionError):
            start, end = 0, (size := os.fstat(file.fileno()).st_size)
            if asked := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers["Range"] or ""):
                start = int(asked[1]) if asked[1] else max(size - int(asked[2]), 0)
                end = min(int(asked[2]) + 1, size) if asked[1] and asked[2] else size
            self.send_response(404 if size == 0 else 206 if asked else 200)
            kind = JSON_PAGE if file.read(1) == b"{" else "text/html"
            self.send_header(
                "Content-Type", kind if path.startswith("/simple/") else "application/octet-stream"
            )
            self.send_header("Content-Length", str(max(end - start, 0)))
            self.send_header("Cache-Control", "max-age=600")
            self.send_header("Accept-Ranges", "bytes")
            if asked:
                self.send_header("Content-Range", f"bytes {start}-{end - 1}/{size}")
            self.end_headers()
            if self.command == "GET" and end > start:
                self.server.send(self.connection, file, start, end)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
