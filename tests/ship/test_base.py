import json

import pytest
from kit.files import Executable, Symlink, tar
from kit.project import snapshot
from kit.wheels import wheel
from ship_harness import Layout, host_root, on_base, run, write_base

LIBC = "usr/lib/x86_64-linux-gnu/libc.so.6"


def with_glibc(version):
    return host_root() | {LIBC: Executable(f"GNU C Library (GNU libc) stable release version {version}.\n")}


def test_the_lock_pins_the_base_until_it_is_upgraded(based):
    first = write_base(based.folder / "base")
    based.lock(on_base("app")).succeeded()
    assert first in based.lock_file.read_text()
    second = write_base(based.folder / "base", host_root(), {"more": ""})
    based.build(None, "--image", "out").failed(2, first, second, "--upgrade base")
    based.lock(None, "--upgrade", "base").succeeded()
    based.build(None, "--image", "out", "--locked").succeeded()
    assert "more" in Layout(based.folder / "out").files


def test_wheels_are_chosen_for_the_glibc_of_the_base(based):
    based.index.add(
        *(wheel("lib", v, {"lib.py": ""}, tag=f"py3-none-manylinux_2_{v}_x86_64") for v in ("17", "28"))
    )
    write_base(based.folder / "old", host_root(), with_glibc("2.27"))
    assert based.lock(on_base("lib")).pins["lib"] == "28"
    assert based.lock(on_base("lib", image={"base": "./old"})).pins["lib"] == "17"


@pytest.mark.parametrize("transport", ["oci-archive", "docker-archive"])
def test_a_base_may_be_an_archive(based, transport):
    run("skopeo", "copy", "oci:base", f"{transport}:base.tar", cwd=based.folder)
    based.build(on_base("app", image={"base": "base.tar"}), "--image", "out").succeeded()
    assert LIBC in Layout(based.folder / "out").files


@pytest.mark.parametrize(
    ("layers", "options", "status", "word"),
    [
        (lambda: [{"lib/ld-musl-x86_64.so.1": ""}], {}, 1, "musl"),
        (lambda: [host_root(), {"usr/lib/.wh.x86_64-linux-gnu": ""}], {}, 1, "no glibc"),
        (lambda: [host_root()], {"architecture": "arm64"}, 2, "linux/arm64"),
    ],
)
def test_a_base_that_wheels_cannot_run_on_is_refused(based, layers, options, status, word):
    write_base(based.folder / "base", *layers(), **options)
    based.build(on_base("app"), "--image", "out").failed(status, word, code="bad-base")


def test_an_image_of_gpuenvs_and_an_unknown_user_are_refused(based):
    based.build(on_base("app"), "--image", "first").succeeded()
    based.build(on_base("app", image={"base": "./first"}), "--image", "out").failed(2, "/opt/gpuenv already")
    based.build(on_base("app", image={"user": "worker"}), "--image", "out").failed(2, "no user `worker`")


def test_a_damaged_layer_of_the_base_is_refused(based):
    blob = max((based.folder / "base/blobs/sha256").iterdir(), key=lambda path: path.stat().st_size)
    blob.write_bytes(blob.read_bytes()[::-1])
    based.build(on_base("app"), "--image", "out").failed(3, blob.name, code="checksum-mismatch")


@pytest.mark.parametrize("variants", [["v3", "", ""], ["v3", "v1", "v2"], ["v4", "v2", "v3"]])
def test_of_several_images_for_amd64_the_first_for_the_oldest_cpu_is_taken(based, variants):
    index, entries = based.folder / "base/index.json", []
    for number, variant in enumerate(variants):
        write_base(index.parent, host_root(), {"number": str(number)})
        platform = {"os": "linux", "architecture": "amd64"} | ({"variant": variant} if variant else {})
        entries.append(json.loads(index.read_text())["manifests"][0] | {"platform": platform})
    index.write_text(json.dumps({"schemaVersion": 2, "manifests": entries}))
    based.build(on_base("app"), "--image", "out").succeeded()
    assert Layout(based.folder / "out").files["number"] == b"1"


def test_a_huge_configuration_is_refused(based):
    write_base(based.folder / "base", config={"Labels": {"a": "x" * (17 << 20)}})
    based.lock(on_base("app")).failed(2, "configuration is larger", code="bad-base")


def test_no_member_of_a_base_is_written_outside_the_cache(based):
    outside = based.root / "outside"
    outside.mkdir()
    upward = "../" * 30 + f"{outside}/a"
    members = {upward: "", f"{outside}/b": "", "link": Symlink(str(outside)), "link/c": ""}
    write_base(based.folder / "base", host_root(), members)
    based.build(on_base("app"), "--image", "out").succeeded()
    for name in (upward, f"{outside}/b", "link/c"):
        (based.folder / "base.tar").write_bytes(tar({"link": members["link"], name: ""}))
        based.lock(on_base("app", image={"base": "base.tar"})).failed(3, name)
    assert snapshot(outside) == {}


@pytest.mark.parametrize("name", ["../../app.yaml", "link"])
def test_a_saved_image_cannot_name_a_file_outside_itself(based, name):
    manifest = json.dumps([{"Config": name, "Layers": []}])
    (based.folder / "base.tar").write_bytes(
        tar({"manifest.json": manifest, "link": Symlink("../../app.yaml")})
    )
    based.lock(on_base("app", image={"base": "base.tar"})).failed(3, "inside its folder")
