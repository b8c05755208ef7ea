import hashlib
import random

import pytest
from kit.server import Fault, Server
from oracle import ask, refusal

BODY = random.Random(0).randbytes(600_000)
DIGEST = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def url(server):
    return server.put("/file", BODY)


def signed(url, credentials):
    return url.replace("//", f"//{credentials}@")


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_a_passing_fault_is_retried(server, url, status):
    server.faults["/file"] = Fault(status=status, times=2, retry_after=0)
    assert ask("get", url=url) == DIGEST
    assert [request.status for request in server.log] == [status, status, 200]


@pytest.mark.parametrize(
    "fault", [Fault(status=503), Fault(cut_after=0), Fault(cut_after=9, ignore_range=True)]
)
def test_retries_without_progress_come_to_an_end(server, url, fault):
    server.faults["/file"] = fault
    refused = refusal("get", url=url)
    assert (refused.code, refused.status, len(server.log)) == ("network", 3, 5)


@pytest.mark.parametrize(("status", "code"), [(401, "network"), (403, "network"), (404, "not-found")])
def test_a_lasting_refusal_is_not_retried(server, url, status, code):
    server.faults["/file"] = Fault(status=status)
    refused = refusal("get", url=url)
    assert (refused.code, refused.status, len(server.log)) == (code, 3, 1)
    assert url in refused.message


def test_a_cut_download_fetches_only_the_rest_however_often_it_is_cut(server, url):
    server.faults["/file"] = Fault(cut_after=70_000)
    assert ask("get", url=url) == DIGEST
    assert len(server.log) == 9
    assert sum(request.sent for request in server.log) == len(BODY)


def test_a_stalled_download_is_given_up_and_continued(server, url):
    server.faults["/file"] = Fault(cut_after=100, stall=True, times=1)
    assert ask("get", url=url, stall_limit=1) == DIGEST
    assert [request.headers["Range"] for request in server.log] == [None, "bytes=100-"]


def test_a_cut_download_starts_again_where_ranges_are_ignored(server, url):
    server.faults["/file"] = Fault(cut_after=70_000, times=1)
    server.put("/file", lambda: server.faults.update({"/file": Fault(ignore_range=True)}) or BODY)
    assert ask("get", url=url) == DIGEST
    assert [request.sent for request in server.log] == [70_000, len(BODY)]


def test_a_cut_range_is_completed(server, url):
    server.faults["/file"] = Fault(cut_after=10, times=1)
    assert ask("get", url=url, range="100-199") == hashlib.sha256(BODY[100:200]).hexdigest()


def test_two_versions_of_a_file_are_never_spliced(server, url):
    server.put("/file", iter([BODY, BODY[::-1]]).__next__)
    server.faults["/file"] = Fault(cut_after=10, times=1)
    assert "changed on the server" in refusal("get", url=url).message


def test_without_etags_the_date_tells_two_versions_apart(server, url):
    def versions():
        for day, body in [("Mon, 01", BODY), ("Tue, 02", BODY[::-1])]:
            server.headers["Last-Modified"] = f"{day} Jan 2024 00:00:00 GMT"
            yield body

    server.put("/file", versions().__next__)
    server.faults["/file"] = Fault(cut_after=400_000, no_etag=True)
    assert "changed on the server" in refusal("get", url=url).message


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("me:secret", ("me", "secret")),
        ("me%40home:p%3A%2F%25", ("me@home", "p:/%")),
        ("me@home:p@ss", ("me@home", "p@ss")),
    ],
)
def test_credentials_are_sent_decoded_and_follow_a_redirect_within_the_origin(server, url, written, meant):
    server.faults["/moved"] = Fault(redirect="/file", auth=meant)
    server.faults["/file"] = Fault(auth=meant)
    assert ask("get", url=signed(server.url + "/moved", written)) == DIGEST


def test_a_redirect_to_another_origin_drops_credentials(server, url):
    with Server() as front:
        front.faults["/moved"] = Fault(redirect=url, auth=("me", "secret"))
        assert ask("get", url=signed(front.url + "/moved", "me:secret")) == DIGEST
    assert server.log[0].headers["Authorization"] is None


def test_a_large_file_arrives_on_a_connection_that_was_left_for_another_host(server):
    large = BODY * 20
    with Server() as other:
        server.faults["/moved"] = Fault(redirect=other.url + "/back")
        other.faults["/back"] = Fault(redirect=server.put("/large", large))
        assert ask("get", url=server.url + "/moved") == hashlib.sha256(large).hexdigest()


def test_a_failure_does_not_show_the_password(server):
    assert "secret" not in refusal("get", url=signed(server.url + "/absent", "me:secret")).message


def test_a_redirect_loop_ends(server, url):
    server.faults["/file"] = Fault(redirect=url)
    assert "redirects without end" in refusal("get", url=url).message


def test_offline_reads_the_disk_and_no_server(server, url, tmp_path):
    assert refusal("get", url=url, offline=True).code == "offline"
    assert server.log == []
    (tmp_path / "a b").write_bytes(BODY)
    assert ask("get", url=(tmp_path / "a b").as_uri(), offline=True) == DIGEST
