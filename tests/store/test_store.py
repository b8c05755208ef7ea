"""Archives of each kind, from a server into the store."""

import io
import os
import random
import tarfile
from pathlib import Path

import pytest
from kit import native
from kit.files import Executable, HardLink, Symlink, tar
from kit.server import Fault
from oracle import ask
from store.store_harness import stored

NOISE = random.Random(0).randbytes(300_000)
SITE = "lib/python3.11/site-packages"
KINDS = [".whl", ".conda", ".tar.bz2", ".tar.xz"]


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_is_unpacked_read_only_through_cuts_and_fetched_once(shop, kind):
    long_name = "share/" + "é" * 100 + " x"
    artifact = shop.publish(kind, {"share/noise": NOISE, "bin/tool": Executable("#!/bin/sh"), long_name: ""})
    shop.server.faults[shop.path] = Fault(cut_after=100_000)
    entry = shop.fetch(artifact)
    assert stored(entry, "share/noise").read_bytes() == NOISE
    assert stored(entry, long_name).stat().st_mode & 0o7777 == 0o444
    assert stored(entry, "bin/tool").stat().st_mode & 0o7777 == 0o555
    assert shop.fetch(artifact, offline=True) == entry


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["corrupt", "digest", "shorter", "longer"])
def test_a_mismatch_leaves_nothing_in_the_store(shop, kind, fault):
    artifact = shop.publish(kind, {"share/noise": NOISE})
    shop.server.faults[shop.path] = Fault(corrupt=fault == "corrupt")
    changes = {"digest": {"sha256": "0" * 64}, "shorter": {"size": 10**6}, "longer": {"size": 1000}}
    shop.refuses(artifact | changes.get(fault, {}), "checksum-mismatch")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("fault", "code"),
    [(Fault(status=404), "not-found"), (Fault(cut_after=9000, ignore_range=True), "network")],
)
def test_a_failed_download_leaves_nothing_in_the_store(shop, kind, fault, code):
    artifact = shop.publish(kind, {"share/noise": NOISE})
    shop.server.faults[shop.path] = fault
    shop.refuses(artifact, code)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "files",
    [
        {"../../escaped": ""},
        {"a/../../../escaped": ""},
        {"a\nb": ""},
        {"a": "", "a/b/c": ""},
        {"a/b/c": "", "a": ""},
    ],
    ids=str,
)
def test_paths_that_leave_the_folder_or_clash_are_refused(shop, kind, files):
    shop.refuses(shop.publish(kind, files), "bad-archive")


@pytest.mark.parametrize(
    "files",
    [
        {"link": Symlink(".."), "link/escaped": ""},
        {"link/escaped": "", "link": Symlink("..")},
        {"link": Symlink(".."), "link/second": Symlink("..")},
        {"link": HardLink("../outside")},
        {"link": HardLink("absent")},
    ],
    ids=str,
)
def test_nothing_is_placed_through_a_link(shop, files):
    shop.refuses(shop.publish_tar(tar(files, "bz2")), "bad-archive")


def test_an_absolute_path_is_refused(shop, tmp_path):
    shop.refuses(shop.publish_tar(tar({str(tmp_path / "escaped"): ""}, "bz2")), "bad-archive")
    assert not (tmp_path / "escaped").exists()


def test_no_setuid_bit_is_kept_and_no_device_is_made(shop):
    def holding(kind):
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:bz2") as archive:
            archive.addfile(tarfile.TarInfo("plain"))
            member = tarfile.TarInfo("special")
            member.type, member.mode = kind, 0o6777
            archive.addfile(member)
        return shop.publish_tar(buffer.getvalue())

    for kind in tarfile.CHRTYPE, tarfile.BLKTYPE, tarfile.FIFOTYPE:
        shop.refuses(holding(kind), "bad-archive")
    assert stored(shop.fetch(holding(tarfile.REGTYPE)), "special").stat().st_mode == 0o100555


def test_a_tar_with_a_damaged_header_is_refused(shop):
    content = bytearray(tar({"first": "", "second": "", "third": ""}))
    content[512] ^= 1
    assert "Damaged tar archive" in shop.refuses(shop.publish_tar(bytes(content)), "bad-archive")


def test_a_hard_link_becomes_a_copy_with_the_same_time(shop):
    entry = shop.fetch(shop.publish_tar(tar({"first": "text", "second": HardLink("first")}, "bz2")))
    first, second = stored(entry, "first"), stored(entry, "second")
    assert second.read_text() == "text"
    assert not first.samefile(second)
    assert first.stat().st_mtime == second.stat().st_mtime == 0


def test_a_missing_digest_is_computed_and_remembered(shop):
    artifact = shop.publish(".whl", {"app.py": ""})
    for offline in (False, True):
        assert (
            shop.fetch(artifact | {"sha256": "", "size": 0}, offline=offline)["sha256"] == artifact["sha256"]
        )
    assert len(shop.server.requests(".whl")) == 1


def test_a_manifest_cut_anywhere_is_fetched_again(shop):
    artifact = shop.publish(".tar.xz", {"lib/liba.so": native.library(), "lib/libb.so": Symlink("liba.so")})
    entry = shop.fetch(artifact)
    manifest = Path(entry["root"]).parent / "manifest"
    lengths = range(manifest.stat().st_size)
    for length in lengths:
        os.truncate(manifest, length)
        assert shop.fetch(artifact) == entry, length
    assert len(shop.server.log) == 1 + len(lengths)


def test_many_archives_come_back_in_the_order_asked_for(shop):
    artifacts = [shop.publish(".conda", {"a": NOISE[: 999 * size]}, build=f"b{size}") for size in range(20)]
    entries = shop.fetch_all(artifacts * 2)
    assert [entry["sha256"] for entry in entries] == [artifact["sha256"] for artifact in artifacts * 2]
    assert len(shop.server.log) == len(artifacts)


def test_libraries_get_a_strict_confined_run_path_and_a_plain_stack(shop):
    built = native.library(runpath="/build/lib:$ORIGIN/../b:$ORIGIN/../../../../..", executable_stack=True)
    entry = shop.fetch(shop.publish(".whl", {"a/liba.so": built, "a/broken.so": built[:200]}))
    assert entry["binaries"] == {
        "a/liba.so": ["RUNPATH=/build/lib:$ORIGIN/../b:$ORIGIN/../../../../..", "RPATH=$ORIGIN/../b", True]
    }
    file = stored(entry, "liba.so")
    facts = ask("facts", file=file)
    assert (facts["run_path"], facts["executable_stack"]) == ("RPATH=$ORIGIN/../b", False)
    assert (file.stat().st_size, file.stat().st_mode & 0o777) == (
        entry["files"][f"{SITE}/a/liba.so"]["size"],
        0o444,
    )


def test_a_wheel_is_laid_out_by_its_specification(shop):
    data = ["scripts/tool", "platlib/native.py", "headers/app.h", "data/share/app.txt"]
    files = {"app.py": ""} | {f"app-1.data/{path}": "" for path in data}
    entry = shop.fetch(shop.publish(".whl", files, scripts={"App": "app.cli : main [extra]"}))
    assert {path: file["rewrite"] for path, file in entry["files"].items() if ".dist-info/" not in path} == {
        "bin/tool": "shebang",
        "include/python3.11/app/app.h": "none",
        f"{SITE}/app.py": "none",
        f"{SITE}/native.py": "none",
        "share/app.txt": "none",
    }
    assert stored(entry, "bin/tool").stat().st_mode & 0o111
    assert entry["entry_points"] == ["App=app.cli:main"]


@pytest.mark.parametrize("kind", [".conda", ".tar.bz2"])
def test_a_conda_package_is_laid_out_with_its_placeholders_and_noarch_folders(shop, kind):
    files = {"site-packages/a.py": "", "python-scripts/tool": "", "lib/b": "", "lib/c": Symlink("b")}
    placeholders = {"site-packages/a.py": "text", "lib/b": "binary"}
    entry = shop.fetch(
        shop.publish(kind, files, placeholders=placeholders, noarch="python", entry_points=["a = a:f"])
    )
    assert {path: file["link"] or file["rewrite"] for path, file in entry["files"].items()} == {
        "bin/tool": "shebang",
        "lib/b": "binary",
        "lib/c": "b",
        f"{SITE}/a.py": "text",
    }
    assert entry["entry_points"] == ["a=a:f"]


def test_an_nvidia_archive_gives_one_variant_its_licence_and_static_libraries_on_request(shop):
    names = ["lib/11/libold.so", "lib/12/libnew.so", "lib/libbig_static.a", "lib/libcudart_static.a"]
    artifact = shop.publish(".tar.xz", dict.fromkeys(names, "")) | {"cuda_major": 12}
    usual = {"lib/libnew.so", "lib/libcudart_static.a", "lib64", "share/licenses/app/LICENSE"}
    assert set(shop.fetch(artifact)["files"]) == usual
    assert set(shop.fetch(artifact | {"keep_static": True})["files"]) == usual | {"lib/libbig_static.a"}
