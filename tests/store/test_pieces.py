"""A large archive from a slow server comes over several connections."""

import random
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from kit.project import GPUENV, finish
from kit.server import Fault
from kit.wheels import wheel

DATA = random.Random(0).randbytes(40_000_000)
BIG = wheel("big", "1", {"data": DATA})
SIZE = len(BIG.content)


class Slow(ThreadingHTTPServer):
    """`meddle(start)` may return a status for a request with a range, or other bytes, or "whole"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.meddle = lambda start: None
        self.sent, self.open, self.most, self.allowed, self.ranges = 0, 0, 0, 10 * SIZE, []
        self.turn = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        server = self.server
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")
        answer = server.meddle(int(asked[1])) if asked else None
        server.ranges += [int(asked[1])] if asked else []
        if isinstance(answer, int):
            return self.send_error(answer)
        content = answer if isinstance(answer, bytes) else BIG.content
        asked = None if answer == "whole" else asked
        start, end = (int(asked[1]), min(int(asked[2] or SIZE) + 1, SIZE)) if asked else (0, SIZE)
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", str(end - start))
        self.send_header("ETag", f'"{content is BIG.content}"')
        if asked:
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{SIZE}")
        self.end_headers()
        with server.turn:
            server.open += 1
            server.most = max(server.most, server.open)
        try:
            for offset in range(start, end, 200_000):
                if server.sent > server.allowed:
                    self.rfile.read()
                    return
                self.wfile.write(part := content[offset : min(offset + 200_000, end)])
                with server.turn:
                    server.sent += len(part)
                time.sleep(0.01)
        finally:
            with server.turn:
                server.open -= 1

    def log_message(self, *_):
        pass


@pytest.fixture
def slow(project):
    with Slow() as server:
        project.index.add(BIG)
        elsewhere = f"http://127.0.0.1:{server.server_port}/big"
        project.server.faults[project.index.file_path(BIG)] = Fault(redirect=elsewhere)
        project.write("packages: [big]")
        yield server
        server.shutdown()


def is_installed(project):
    return (project.site_packages / "data").read_bytes() == DATA and not list(
        project.cache.glob("downloads/v1/*")
    )


def test_it_comes_in_ranges_over_a_limited_number_of_connections(project, slow):
    project.build().succeeded()
    assert is_installed(project)
    assert 3 < slow.most <= 18
    assert slow.sent < 1.1 * SIZE


@pytest.mark.parametrize("answer", ["whole", 416, 501, 429, 503])
def test_a_server_that_will_not_give_ranges_is_not_pressed(project, slow, answer):
    slow.meddle = lambda start: answer
    project.build().succeeded()
    assert is_installed(project)
    assert len(slow.ranges) == 1


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_gets_fewer_connections(project, slow, status):
    refused = []
    slow.meddle = lambda start: (refused.append(start), status)[1] if slow.open >= 3 else None
    project.build().succeeded()
    assert is_installed(project)
    assert 0 < len(refused) < 10


def test_a_piece_that_fails_is_fetched_again(project, slow):
    failures = [500, 404]
    slow.meddle = lambda start: failures.pop() if start > SIZE / 2 and failures else None
    project.build().succeeded()
    assert is_installed(project)


@pytest.mark.parametrize("has_digest", [True, False])
def test_a_file_that_changes_midway_is_never_stored(project, slow, has_digest):
    project.index.hashes = has_digest
    project.index.add(BIG)
    other = BIG.content[::-1]
    slow.meddle = lambda start: other if start > SIZE / 2 else None
    project.build().failed(3, "does not match" if has_digest else "changed on the server")
    assert not list(project.cache.glob("store/v1/*/files/data"))
    slow.meddle = lambda start: None
    project.build().succeeded()
    assert is_installed(project)


@pytest.mark.parametrize("meanwhile", ["nothing", "damage", "a short map", "no ranges"])
def test_a_download_that_is_killed_near_its_end_resumes_there(project, slow, meanwhile):
    slow.allowed = 0.9 * SIZE
    build = project.start(GPUENV, "build", "app.yaml")
    while slow.sent <= slow.allowed:
        assert build.poll() is None
        time.sleep(0.02)
    time.sleep(0.5)
    build.kill()
    finish(build)
    (pieces,) = project.cache.glob("downloads/v1/*.map")
    if meanwhile == "damage":
        pieces.with_suffix("").write_bytes(bytes(SIZE))
    elif meanwhile == "a short map":
        pieces.write_bytes(pieces.read_bytes()[:20])
    elif meanwhile == "no ranges":
        slow.meddle = lambda start: "whole"
    slow.sent, slow.allowed = 0, 10 * SIZE
    project.build().succeeded()
    assert is_installed(project)
    assert (slow.sent < 0.2 * SIZE) == (meanwhile == "nothing")
