import json
import random

import pytest
from kit.server import Fault
from kit.sources import source_archive
from kit.wheels import Index, wheel
from oracle import ask, refusal


@pytest.fixture
def app(server, tmp_path):
    """The arguments that ask about the project `app`."""
    return {"url": server.url + "/simple", "cache": tmp_path, "name": "app"}


@pytest.mark.parametrize("as_html", [False, True])
def test_a_page_gives_every_field(server, app, as_html):
    built = wheel("App", "1.0+cu118", requires_python=">=3.9,<4")
    Index(server, as_html=as_html).add(built, uploaded="1970-01-02T00:00:00.5Z", yanked='"bad" & <old>')
    assert ask("project", **app) == [
        {
            "file": "app-1.0+cu118-py3-none-any.whl",
            "url": server.url + "/simple/+files/app-1.0%2Bcu118-py3-none-any.whl",
            "sha256": built.sha256,
            "size": 0 if as_html else len(built.content),
            "uploaded": 86400,
            "requires_python": ">=3.9,<4",
            "yanked": '"bad" & <old>',
            "has_metadata": True,
        }
    ]


@pytest.mark.parametrize("as_html", [False, True])
def test_a_bare_page_lists_only_what_could_suit_linux(server, app, as_html):
    index = Index(server, as_html=as_html, hashes=False, sizes=False, metadata_files=False)
    kept = [wheel("app", "1", tag="cp311-cp311-linux_x86_64"), source_archive("app", "1")]
    others = ["win_amd64", "macosx_10_9_x86_64", "musllinux_1_1_x86_64", "manylinux2014_aarch64"]
    index.add(*kept, *(wheel("app", "1", tag=f"py3-none-{platform}") for platform in others), uploaded=None)
    index.add(yanked := wheel("app", "2"), yanked=True)
    links = ask("project", **app)
    assert [(link["file"], link["yanked"]) for link in links] == [
        *((each.filename, None) for each in kept),
        (yanked.filename, ""),
    ]
    assert not any(link["sha256"] or link["has_metadata"] for link in links)


def test_html_is_read_as_servers_really_write_it(server, app):
    page = """<HTML><base href="/files/"><!-- <a href="app-0-py3-none-any.whl"> -->
        <A HREF=app-1-py3-none-any.whl data-requires-python='&#62;&#x3d;3.8,&lt;4'>x</A><a name=top>
        <a\n href = "../app-2-py3-none-any.whl?a=1&amp;b=2&c#md5=0" data-requires-python=">3" data-yanked>
        <a data-yanked href="other-1-py3-none-any.whl"><a href="app-3-py3-none-any.whl" data-yanked/>"""
    server.put("/simple/app/", page, "text/html")
    assert [(link["url"], link["requires_python"], link["yanked"]) for link in ask("project", **app)] == [
        (server.url + "/files/app-1-py3-none-any.whl", ">=3.8,<4", None),
        (server.url + "/app-2-py3-none-any.whl?a=1&b=2&c", ">3", ""),
        (server.url + "/files/app-3-py3-none-any.whl", "", ""),
    ]


def test_links_start_from_where_a_redirect_led(server, app):
    Index(server, "/mirror").add(built := wheel("app", "1"))
    server.faults["/simple/app/"] = Fault(redirect="/mirror/app/")
    assert ask("project", **app)[0]["url"] == f"{server.url}/mirror/+files/{built.filename}"


def test_an_empty_reason_in_json_does_not_yank(server, app):
    Index(server).add(wheel("app", "1"), yanked="")
    assert ask("project", **app)[0]["yanked"] is None


def test_an_unknown_project_is_no_error(app):
    assert ask("project", **app) is None


@pytest.mark.parametrize(
    "page",
    [
        '{"files": [',
        "{}",
        json.dumps({"meta": {"api-version": "2.0"}, "files": []}),
        '<meta name="pypi:repository-version" content="2.0">',
    ],
)
def test_a_page_that_cannot_be_read_is_refused(server, app, page):
    server.put("/simple/app/", page)
    assert refusal("project", **app).code == "bad-index"


def large_wheel(files=1):
    noise = random.Random(0).randbytes(2_000_000)
    empty = {f"app/module_{number}.py": "" for number in range(files)}
    return wheel("app", "1", {"app/data": noise, **empty}, requires=["lib>=2"])


def test_metadata_comes_from_its_own_file_and_is_remembered(server, app):
    Index(server).add(large_wheel())
    assert ask("metadata", **app) == ask("metadata", **app, offline=True) == ["lib>=2"]
    assert server.requests(".whl") == []


def test_a_metadata_file_with_the_wrong_digest_is_refused(server, app):
    (index := Index(server)).add(built := large_wheel())
    server.faults[index.file_path(built) + ".metadata"] = Fault(corrupt=True)
    assert refusal("metadata", **app).code == "checksum-mismatch"


def test_a_promised_metadata_file_may_be_missing(server, app):
    (index := Index(server)).add(built := large_wheel())
    del server.files[index.file_path(built) + ".metadata"]
    assert ask("metadata", **app) == ["lib>=2"]


@pytest.mark.parametrize("sizes", [False, True])
@pytest.mark.parametrize("files", [1, 5000])
def test_metadata_is_read_by_ranges(server, app, sizes, files):
    Index(server, sizes=sizes, metadata_files=False).add(built := large_wheel(files))
    assert ask("metadata", **app) == ["lib>=2"]
    assert sum(request.sent for request in server.requests(".whl")) < len(built.content) / 4


@pytest.mark.parametrize(
    "fault", [Fault(ignore_range=True), Fault(status=416, times=1), Fault(status=501, times=1)]
)
def test_metadata_is_read_from_the_whole_wheel_where_ranges_fail(server, app, fault):
    (index := Index(server, metadata_files=False)).add(built := large_wheel())
    server.faults[index.file_path(built)] = fault
    assert ask("metadata", **app) == ["lib>=2"]
    assert server.log[-1].sent == len(built.content)


def test_metadata_survives_a_mirror_that_honours_only_the_first_range(server, app):
    (index := Index(server, metadata_files=False)).add(built := large_wheel(5000))
    path = index.file_path(built)
    server.put(path, lambda: server.faults.update({path: Fault(ignore_range=True)}) or built.content)
    assert ask("metadata", **app) == ["lib>=2"]
