"""NVIDIA's files as they came, licences, and the packs that are thin or in parts."""

import io
import os
import re
import shutil
import tarfile

import pytest
import zstandard
from certify.certify_harness import TAG, codes, module, recipe
from kit import native
from kit.conda import package
from kit.wheels import wheel
from ship_harness import SITE, Layout, on_base, run

FOLDER = "nvidia/cublas/lib/"


@pytest.fixture
def nvidia(based):
    """Like NVIDIA's, its libraries have DT_RUNPATH, and reach one of conda's that it does not name."""
    zlib = native.library("int z(void) { return 3; }", soname="libfakez.so.1")
    part = native.library(
        "int z(void); int lt(void) { return z(); }",
        soname="libcublasLt.so.12",
        needs=[zlib],
        runpath="$ORIGIN:/build",
    )
    front = native.library(
        "int lt(void); int blas(void) { return lt(); }",
        soname="libcublas.so.12",
        needs=[part],
        runpath="$ORIGIN",
    )
    based.originals = {FOLDER + "libcublas.so.12": front, FOLDER + "libcublasLt.so.12": part}
    user = native.extension("user", "int blas(void); int value(void) { return blas(); }", needs=[front])
    based.index.add(
        wheel("nvidia-cublas-cu12", "12.4.5.8", based.originals, tag=TAG),
        wheel("user", "1.0", {"user.so": user}, requires=["nvidia-cublas-cu12"], tag=TAG),
    )
    based.channel.add(
        package("fakez", "1", {"lib/libfakez.so.1": zlib, "info/licenses/COPYING": "Share it."})
    )
    return based


def in_pack(pack: bytes) -> dict[str, bytes]:
    offsets = list(map(int, re.search(rb" ([\d,]+)/\d+ ", pack)[1].split(b",")))
    files = {}
    for start, end in zip(offsets, offsets[1:], strict=False):
        plain = zstandard.ZstdDecompressor().stream_reader(pack[start:end], read_across_frames=True).read()
        with tarfile.open(fileobj=io.BytesIO(plain)) as archive:
            files |= {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
    return files


@pytest.mark.parametrize("runpath", ["strict", "overridable"])
def test_a_pack_carries_nvidias_files_as_they_came_and_edits_them_as_it_unpacks(nvidia, runpath):
    nvidia.build(
        recipe("user", system=["fakez"], runpath=runpath), "--pack", "app.pack", "--prefix", "built"
    ).succeeded()
    carried = in_pack((nvidia.folder / "app.pack").read_bytes())
    answer = nvidia.execute("sh", "app.pack", "env", "--json", "--certify", "loaded").succeeded()
    assert answer.json["changes"] == {"added": [], "changed": [], "removed": []}
    for name, original in nvidia.originals.items():
        unpacked, built = (
            (nvidia.folder / root / SITE.removeprefix("opt/gpuenv/") / name).read_bytes()
            for root in ("env", "built")
        )
        assert carried[SITE + name] == original
        assert unpacked == built
    assert unpacked != original
    assert carried["opt/gpuenv/share/licenses/fakez/COPYING"] == b"Share it."


def test_a_store_that_kept_only_the_edited_files_gets_the_originals_once(nvidia):
    nvidia.build(recipe("user", system=["fakez"])).succeeded()
    for file in nvidia.cache.glob("store/*/*/originals"):
        file.unlink()
    before = len(nvidia.downloads())
    for _ in range(2):
        nvidia.build(None, "--pack", "app.pack").succeeded()
    assert [name.partition("-")[0] for name in nvidia.downloads()[before:]] == ["nvidia_cublas_cu12"]
    assert set(nvidia.originals.values()) <= set(in_pack((nvidia.folder / "app.pack").read_bytes()).values())


def test_a_redistributable_image_has_them_unmodified_and_still_loads_its_own(nvidia, namespaces):
    result = nvidia.build(
        on_base("user", system=["fakez"], image={"redistributable": True}),
        "--image",
        "image",
        "--layer",
        "layer.tar",
    )
    image = Layout(nvidia.folder / "image")
    for layer in image.layers:
        with tarfile.open(fileobj=io.BytesIO(image.plain(layer))) as archive:
            for name in filter(lambda name: SITE + name in archive.getnames(), nvidia.originals):
                assert archive.extractfile(SITE + name).read() == nvidia.originals[name]
    assert {image.files[SITE + name] for name in nvidia.originals} == set(nvidia.originals.values())
    assert "nvidia-cublas-cu12" in result.succeeded().json["licences"]["not stated"]

    run("tar", "-xf", "layer.tar", cwd=nvidia.folder)
    inside = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--bind",
        nvidia.folder / "opt",
        "/opt",
        "/opt/gpuenv/bin/gpuenv-probe",
        "--json",
    ]
    answer = nvidia.execute(
        *inside, "--certify", "loaded", env={"LD_LIBRARY_PATH": image.env["LD_LIBRARY_PATH"]}
    ).succeeded()
    assert answer.json["changes"] == {"added": [], "changed": [], "removed": []}
    assert nvidia.execute(*inside, "--certify", "loaded").status == 1


def test_a_pack_in_parts_unpacks_and_names_a_part_that_is_missing(based):
    based.index.add(module("large", files={"large.bin": os.urandom(22_000_000)}))
    parts = (
        based.build(recipe("large"), "--pack", "app.pack", "--split", "10 MB")
        .succeeded()
        .json["pack"]["parts"]
    )
    assert [os.path.basename(part) for part in parts[:3]] == ["app.pack", "app.pack.2", "app.pack.3"]
    assert {os.path.getsize(part) for part in parts[:-1]} == {10_000_000}
    based.execute("sh", "app.pack", "env").succeeded()
    os.remove(parts[1])
    based.execute("sh", "app.pack", "other").failed(3, "app.pack.2 is missing")

    based.build(None, "--pack", "app.pack").succeeded()
    assert [each.name for each in based.folder.glob("app.pack*")] == ["app.pack"]
    (based.folder / "app.pack.2").write_text("mine")
    based.build(None, "--pack", "app.pack", "--split", "10MB").failed(2, "in the way")
    assert (based.folder / "app.pack.2").read_text() == "mine"
    for arguments in (["--pack", "p", "--split", "1MB"], ["--pack", "p", "--split", "big"], ["--thin"]):
        based.build(None, *arguments).failed(2, code="bad-usage")


BACKEND = """
import shutil
def build_wheel(folder, *_, **__):
    return shutil.copy("own-1.0-py3-none-any.whl", folder).rpartition("/")[2]
"""


def test_a_thin_pack_holds_what_no_index_has_and_fetches_and_verifies_the_rest(based):
    own, local = module("own", "import app", requires=["app"]), module("local")
    (source := based.folder / "own").mkdir()
    (source / "pyproject.toml").write_text(
        '[project]\nname = "own"\nversion = "1.0"\ndependencies = ["app"]\n'
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    (source / "backend.py").write_text(BACKEND)
    (source / own.filename).write_bytes(own.content)
    (based.folder / local.filename).write_bytes(local.content)
    text = recipe("./own", f"./{local.filename}", env={"GREETING": "it's"})
    result = based.build(text, "--pack", based.home / "app.pack", "--thin").succeeded()
    assert codes(result, "warning") == ["not-portable"]

    shutil.rmtree(based.folder)
    shutil.rmtree(based.cache)
    based.folder.mkdir()
    pack = ["sh", based.home / "app.pack"]
    assert based.execute(*pack, "an env", "--json").succeeded().json["level"] == "loaded"
    code = "import own, local, os; print(os.environ['GREETING'])"
    assert based.execute(based.folder / "an env/bin/python", "-c", code).succeeded().stdout == "it's\n"
    assert based.execute(*pack, "an env").succeeded().stdout.startswith("Unchanged")

    shutil.rmtree(based.cache)
    based.server.put(based.index.file_path(module("app")), module("app", "tampered = 1").content)
    based.execute(*pack, "other").failed(3, "app-1.0")
    (based.home / "app.pack").write_bytes((based.home / "app.pack").read_bytes()[:-1])
    based.execute(*pack, "other").failed(3, "damaged")
