"""Past each limit comes a refusal that names it, within a cap on memory and on CPU time."""

import bz2
import hashlib
import io
import itertools
import os
import tarfile
import zipfile
from dataclasses import replace

import pytest
import zstandard
from kit import conda
from kit.project import GPUENV
from kit.wheels import wheel

# A sanitizer reserves terabytes, and is many times slower.
CAPS = [] if "GPUENV_SANITIZER" in os.environ else ["prlimit", "--data=600000000", "--cpu=30"]


def capped(project, command="resolve"):
    return project.execute(*CAPS, GPUENV, command, "app.yaml", "--json")


def doubling(first, times):
    lines = [f"a0: &a0 {first}", *(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(times))]
    return "\n".join(lines)


RECIPES = {
    "large": lambda: "#" * 9_000_000,
    "many values": lambda: "packages: [" + "a," * 3_000_000 + "]",
    "deep": lambda: "packages: " + "[" * 100 + "]" * 100,
    "very deep": lambda: "packages: " + "[" * 1_000_000,
    "aliases": lambda: doubling("x", 30),
    "aliases of a long text": lambda: doubling("x" * 4_000_000, 15),
    "an alias of itself": lambda: "packages: &a [*a]",
}


@pytest.mark.parametrize("text", RECIPES.values(), ids=RECIPES)
def test_a_recipe(project, text):
    project.write(text())
    capped(project).failed(2, "app.yaml", "limit", code="bad-recipe")


@pytest.mark.parametrize("name", ["app.yaml", "app.lock", "more.txt"])
def test_a_file_of_gigabytes_is_not_read(project, name):
    project.write("requirements: more.txt")
    (project.folder / "more.txt").write_text("a")
    with (project.folder / name).open("w") as file:
        file.truncate(5_000_000_000)
    capped(project).failed(2, name, "limit of 8.4 MB")


def test_an_index_page(project):
    project.server.put("/simple/app/", b" " * 70_000_000, "text/html")
    project.write("packages: [app]")
    capped(project).failed(3, "limit of 64 MB", code="too-large")


def test_a_channels_index(project):
    endless_name = zstandard.compress(b'{"' + b"a" * 60_000_000)
    project.server.put("/conda-forge/linux-64/repodata.json.zst", endless_name)
    project.write("python: '3.11'")
    capped(project).failed(3, "limit", code="too-large")


def header(name, **fields):
    info = tarfile.TarInfo(name)
    for key, value in fields.items():
        setattr(info, key, value)
    return info.tobuf(tarfile.GNU_FORMAT)


def links():
    targets = (header(f"l{n}", type=tarfile.SYMTYPE, linkname="x" * 500_000) for n in range(120))
    return zstandard.compress(b"".join(targets))


ARCHIVES = {
    "100 times its size": lambda: (
        zstandard.compress(header("zeros", size=1 << 35)) + zstandard.compress(bytes(1 << 25)) * 1024
    ),
    "limit of 50 GB": lambda: bz2.compress(header("info/test/left-out", size=1 << 40) + bytes(1 << 20)),
    "limit of 500000 files": lambda: zstandard.compress(header("a/", type=tarfile.DIRTYPE) * 1000) * 501,
    "50 MB of names": links,
}


@pytest.mark.parametrize("words", ARCHIVES)
def test_an_archive(project, words):
    content, empty = ARCHIVES[words](), conda.package("bomb", "1", {}, extension=".tar.bz2")
    record = empty.record | {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
    project.channel.add(replace(empty, content=content, record=record))
    project.write("system: [bomb]")
    capped(project, "lock").failed(3, "bomb-1", words, code="bad-archive")
    assert not list((project.cache / "store/v1/partial").iterdir())


def test_an_archive_is_judged_by_its_whole_size_and_not_by_its_start(project):
    zeros = zstandard.compress(header("zeros", size=33 << 25)) + zstandard.compress(bytes(1 << 25)) * 33
    for noise, status in ((5 << 20, 3), (12 << 20, 0)):
        content = zeros + zstandard.compress(header("noise", size=noise) + os.urandom(noise) + bytes(1024))
        empty = conda.package("sparse", str(noise), {}, extension=".tar.bz2")
        record = empty.record | {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        project.channel.add(replace(empty, content=content, record=record))
        assert project.lock(f"system: [sparse={noise}]").status == status
    project.gpuenv("cache", "prune", "--all").succeeded()


def test_a_wheels_file_cannot_outgrow_its_header(shop):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(size := 5_000_000))
    lying = buffer.getvalue().replace(size.to_bytes(4, "little"), (10).to_bytes(4, "little"))
    shop.server.put("/all/noarch/app-1-0.conda", lying)
    artifact = {"name": "app", "index": "noarch", "file": "app-1-0.conda"}
    assert "larger than its recorded size" in shop.refuses(artifact, "bad-archive")


@pytest.mark.skipif(not CAPS, reason="reaching the limit takes many minutes under a sanitizer")
def test_the_solver(project):
    """Thirteen pigeons and twelve holes: any proof that they do not fit is exponentially long."""
    for pigeon, hole in itertools.product(range(1, 14), range(1, 13)):
        project.index.add(wheel(f"pigeon{pigeon}", str(hole), requires=[f"hole{hole}=={pigeon}"]))
        project.index.add(wheel(f"hole{hole}", str(pigeon)))
    project.write(f"python: '3.11'\npackages: {[f'pigeon{n}' for n in range(1, 14)]}")
    capped(project).failed(1, "steps", code="too-complex")
