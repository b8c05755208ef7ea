import json

import pytest
import zstandard
from kit.conda import Channel, package
from oracle import ask, refusal


@pytest.fixture
def channel(server, tmp_path):
    """The arguments that name the channel."""
    return {"url": server.url + "/conda-forge", "cache": tmp_path}


@pytest.mark.parametrize("zst", [False, True])
def test_builds_come_most_wanted_first(server, channel, zst):
    ordered = [
        package("lib", "1.10", noarch="generic"),
        package("lib", "1.9", build="a", build_number=1),
        package("lib", "1.9", build="c", timestamp=1_700_000_000),
        package("lib", "1.9", build="b"),
        package("lib", "1.0", extension=".tar.bz2"),
        package("lib", "2.0", track_features="debug"),
    ]
    twin = package("lib", "1.9", build="b", extension=".tar.bz2")
    Channel(server, zst=zst).add(*ordered, twin, package("lib-dev", "3"))
    records = ask("records", **channel, names=["lib"])
    assert [(each["file"], each["sha256"]) for each in records] == [
        (each.filename, each.sha256) for each in ordered
    ]
    assert ask("records", **channel, names=["lib"], offline=True) == records


def test_a_changed_channel_is_cut_anew(server, channel):
    served = Channel(server)
    assert ask("records", **channel, names=["lib"]) == []
    served.add(package("lib", "1"))
    assert len(ask("records", **channel, names=["lib"])) == 1


@pytest.mark.parametrize("indent", [None, 2])
def test_cutting_loses_nothing_across_chunks_or_among_awkward_strings(server, channel, indent):
    names = [f"lib-{number}" for number in range(7)]
    records = {
        f"{names[number % 7]}-{number}-0.conda": {
            "version": str(number),
            "license": '}]"{[\\' * (number % 9),
            "nested": {"packages": {"a-1-0.conda": [{}]}},
            "depends": [f"x >={number}"],
        }
        for number in range(6000)
    }
    document = {"info": {"packages": {}}, "removed": ["lib-0-9-9.conda"], "packages.conda": records, "v": 1}
    text = json.dumps(document, indent=indent).encode()
    server.put("/conda-forge/linux-64/repodata.json.zst", zstandard.compress(text))
    found = {each["file"]: each["depends"] for each in ask("records", **channel, names=[*names, "a"])}
    assert found == {file: record["depends"] for file, record in records.items()}


@pytest.mark.parametrize(
    "text", ["", "<html>Sign in</html>", "<style>p {margin: 0}</style>", '{"packages": {"a-1-0.conda": {']
)
def test_what_is_not_repodata_is_refused(server, channel, text):
    server.put("/conda-forge/linux-64/repodata.json", text)
    assert refusal("records", **channel, names=["a"]).code == "bad-index"


def test_an_address_that_is_no_channel_is_refused(channel):
    assert refusal("records", **channel, names=["a"]).code == "not-found"
