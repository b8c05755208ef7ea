import importlib.util
import json
import os
import random
import shutil
import tarfile
from pathlib import Path

import jsonschema
import pytest
import referencing
from certify.certify_harness import codes, module, recipe
from kit.files import Executable
from kit.project import GPUENV, snapshot
from kit.wheels import wheel
from oracle import ROOT
from ship_harness import SITE, Layout, digest_of, host_root, on_base, run, write_base

SCHEMAS = ROOT.parent / "shared/data/oci-schema"


def image(project, text=None, *arguments, env=None, to="out") -> Layout:
    project.build(text, "--image", to, *arguments, env=env).succeeded()
    return Layout(project.folder / to)


def large(name, version="1.0"):
    return wheel(
        name,
        version,
        {f"{name}/__init__.py": "", f"{name}/data": random.Random(name).randbytes(99) * 170_000},
    )


@pytest.mark.skipif(not SCHEMAS.exists(), reason="the OCI schemas are not beside the project")
def test_every_document_passes_the_oci_schemas(based):
    built = image(based, on_base("app", image={"cmd": ["app"], "user": "1000", "labels": {"a": "b"}}))

    def schema(name):
        return json.loads((SCHEMAS / Path(name).name).read_text())

    registry = referencing.Registry(
        retrieve=lambda name: referencing.jsonschema.DRAFT4.create_resource(schema(name))
    )
    for name, document in {
        "image-layout": json.loads((built.folder / "oci-layout").read_text()),
        "image-index": built.index,
        "image-manifest": built.manifest,
        "config": built.config,
    }.items():
        validator = jsonschema.Draft4Validator(schema(f"{name}-schema.json"), registry=registry)
        validator.validate(document)
        assert not validator.is_valid({})


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_skopeo_copies_it_and_the_diff_ids_are_true(based, compression):
    built = image(based, on_base("app", image={"compression": compression}))
    assert built.layers[-1]["mediaType"].endswith(compression)
    assert [digest_of(built.plain(layer)) for layer in built.layers] == built.config["rootfs"]["diff_ids"]
    run("skopeo", "copy", f"oci:{built.folder}", f"dir:{based.root}/copy")
    assert json.loads(run("skopeo", "inspect", f"oci:{built.folder}"))["Digest"] == built.entry["digest"]


def test_umoci_unpacks_long_names_and_files_go_through_the_links_of_the_base(based):
    long_name = "long/" + "n" * 120 + "/é.txt"
    based.index.add(wheel("long", "1.0", {long_name: "text"}))
    (based.folder / "tool").write_text("mine")
    built = image(based, on_base("long", image={"files": {"tool": "/bin"}}))
    run("umoci", "unpack", "--rootless", "--image", f"{built.folder}:latest", based.root / "bundle")
    root = based.root / "bundle/rootfs"
    assert (root / SITE / long_name).read_text() == "text"
    assert (root / "bin").is_symlink()
    assert (root / "usr/bin/tool").read_text() == "mine"


def test_the_config_carries_the_recipe_over_the_base(cuda_project):
    inherited = {"Env": ["PATH=/own:/bin", "KEPT=1"], "Cmd": ["sh"], "Labels": {"old": "1"}}
    base = write_base(cuda_project.folder / "base", config=inherited)
    keys = {"entrypoint": ["python"], "user": "7:8", "workdir": "/work", "labels": {"team": "asr"}}
    built = image(cuda_project, on_base("app", image=keys, env={"MODEL": "a b"}))
    assert built.env == {
        "GPUENV_PREFIX": "/opt/gpuenv",
        "KEPT": "1",
        "LD_LIBRARY_PATH": "/usr/local/nvidia/lib64",
        "MODEL": "a b",
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility,video",
        "NVIDIA_REQUIRE_CUDA": "cuda>=12.0",
        "NVIDIA_VISIBLE_DEVICES": "all",
        "PATH": "/opt/gpuenv/bin:/usr/local/nvidia/bin:/own:/bin",
    }
    config = built.config["config"]
    assert (config["Entrypoint"], config["User"], config["WorkingDir"]) == (["python"], "7:8", "/work")
    assert "Cmd" not in config
    assert {"old": "1", "team": "asr"}.items() <= config["Labels"].items()
    assert built.manifest["annotations"]["org.opencontainers.image.base.digest"] == base


def test_it_holds_the_lock_and_an_sbom_but_no_certificate_and_no_path_of_this_machine(based):
    built = image(based, on_base("app"), "--certify", "loaded")
    assert built.files["opt/gpuenv/.gpuenv/lock"] == based.lock_file.read_bytes()
    sbom = json.loads(built.files["opt/gpuenv/.gpuenv/sbom.cdx.json"])
    assert {component["name"] for component in sbom["components"]} == {"app", "python"}
    assert not [name for name in built.files if name.endswith("certificate.json")]
    assert not [name for name, content in built.files.items() if bytes(based.root) in content]
    assert not based.prefix.parent.exists()


def test_the_probe_has_a_layer_of_its_own(based):
    built = image(based, on_base("app"))
    (layer,) = [layer for layer in built.layers if "opt/gpuenv/bin/gpuenv-probe" in built.members(layer)]
    assert [name for name, member in built.members(layer).items() if not member.isdir()] == [
        "opt/gpuenv/bin/gpuenv-probe"
    ]


def test_a_failed_check_ships_nothing(based):
    based.index.add(module("broken", "raise ImportError('no')"))
    based.build(on_base("broken"), "--image", "out", "--pack", "pack", "--certify", "loaded").failed(1)
    assert sorted(path.name for path in based.folder.iterdir()) == ["app.yaml", "base"]


def test_bytecode_is_tied_to_its_source_by_hash_unless_it_is_left_out(based):
    built = image(based, on_base("app"))
    (bytecode,) = [
        content for name, content in built.files.items() if name.startswith(SITE + "__pycache__/app.")
    ]
    assert bytecode[4:16] == b"\3\0\0\0" + importlib.util.source_hash(built.files[SITE + "app.py"])
    assert not [name for name in image(based, None, "--no-bytecode").files if name.endswith(".pyc")]


def test_two_builds_that_differ_in_every_other_way_give_the_same_bytes(based):
    based.index.add(large("big"))
    (based.folder / "code").mkdir()
    (based.folder / "code/main.py").write_text("print(1)")
    outputs = ("--image", "out.tar", "--pack", "out.pack", "--layer", "out.tgz")
    first = based.build(on_base("app", "big", image={"files": {"code": "/code"}}), *outputs).succeeded().json

    # The programs are copied too, since another user may not be able to reach this checkout.
    elsewhere = Path(run("mktemp", "-d", "--suffix", " else where").strip())
    for name in ("gpuenv", "gpuenv-probe", "gpuenv-unpack"):
        shutil.copy(GPUENV.with_name(name), elsewhere)
    shutil.copytree(
        based.folder, elsewhere / "p", copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("out.*")
    )
    (elsewhere / "p/code/main.py").chmod(0o600)
    other_user = []
    if os.geteuid() == 0:
        run("chown", "-R", "4321:4321", elsewhere)
        other_user = ["setpriv", "--reuid=4321", "--regid=4321", "--clear-groups"]
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    shell = ["sh", "-c", 'umask 077 && cd "$0" && exec "$@"', elsewhere / "p"]
    command = [
        elsewhere / "gpuenv",
        "build",
        "app.yaml",
        "--locked",
        "--json",
        "--certify",
        "linked",
        *outputs,
    ]
    variables = {
        "GPUENV_CACHE_DIR": elsewhere / "cache",
        "HOME": elsewhere,
        "TZ": "Asia/Tokyo",
        "LANG": "C.UTF-8",
    }
    second = based.execute(*other_user, *one_core, *shell, *command, env=variables).succeeded().json

    assert first["image"]["digest"] == second["image"]["digest"]
    for name in ("out.tar", "out.pack", "out.tgz"):
        assert digest_of((based.folder / name).read_bytes()) == digest_of(
            (elsewhere / "p" / name).read_bytes()
        )
    assert first["pack"]["sha256"] == digest_of((based.folder / "out.pack").read_bytes())[7:]
    assert based.build(None, *outputs).json["image"]["digest"] == first["image"]["digest"]
    shutil.rmtree(elsewhere)


def test_source_date_epoch_dates_the_image_and_its_files(based):
    built = image(based, on_base("app"), env={"SOURCE_DATE_EPOCH": 1_700_000_000})
    assert built.config["created"] == "2023-11-14T22:13:20Z"
    assert {member.mtime for member in built.members(built.layers[-1]).values()} == {1_700_000_000}
    based.build(None, "--image", "out", env={"SOURCE_DATE_EPOCH": "today"}).failed(2, "SOURCE_DATE_EPOCH")


def test_a_large_package_is_the_same_layer_in_every_image_and_a_small_change_spares_it(based):
    based.index.add(large("big"), large("other"), module("app", version="2.0"))
    first = image(based, on_base("big", "app==1.0"), to="first")
    assert first.layer_of(SITE + "big/data") == image(based, on_base("other", "big")).layer_of(
        SITE + "big/data"
    )

    result = based.build(on_base("big", "app==2.0"), "--image", "second")
    new = [layer for layer in Layout(based.folder / "second").layers if layer not in first.layers]
    assert len(new) == 2  # that of `app`, and that of the lock
    assert "Compressing 2 of" in result.stderr


def test_the_budget_of_layers_is_kept(based):
    names = ["one", "two", "three", "four"]
    based.index.add(*map(large, names))
    built = image(based, on_base(*names, image={"max-layers": 8}))
    assert len(built.layers) <= 8
    assert all(SITE + f"{name}/data" in built.files for name in names)
    write_base(based.folder / "tall", host_root(), *({f"file{n}": ""} for n in range(5)))
    based.build(on_base("app", image={"base": "./tall", "max-layers": 8}), "--image", "out").failed(
        2, "needs 12"
    )


def test_a_layout_keeps_its_other_tags_and_drops_what_it_replaces(based):
    for text in (
        on_base("app", image={"tag": "app:1"}),
        *(on_base("app", image={"tag": "app:2"}, env={"A": a}) for a in "12"),
    ):
        based.build(text, "--image", "out").succeeded()
    images = [Layout(based.folder / "out", tag) for tag in "12"]
    used = {
        blob["digest"][7:] for each in images for blob in (each.entry, each.manifest["config"], *each.layers)
    }
    assert {path.name for path in (based.folder / "out/blobs/sha256").iterdir()} == used


def test_a_blob_changed_through_an_output_is_made_again(based):
    built = image(based, on_base("app"))
    blob = built.folder / "blobs" / built.layers[-1]["digest"].replace(":", "/")
    blob.chmod(0o644)
    blob.write_bytes(b"x" * blob.stat().st_size)
    assert image(based, to="again").files == image(based).files


def test_the_archive_is_read_as_dockers_format_and_as_ocis(based):
    based.build(on_base("app", image={"tag": "team/app:3"}), "--image", "app.tar").succeeded()
    for transport in ("docker-archive:app.tar:team/app:3", "oci-archive:app.tar"):
        run("skopeo", "copy", transport, "dir:copy", cwd=based.folder)


@pytest.mark.parametrize(
    ("name", "start"), [("l.tar", b"opt/"), ("l.tar.gz", b"\x1f\x8b"), ("l.tar.zst", b"\x28\xb5")]
)
def test_a_layer_holds_the_environment_alone(based, name, start):
    based.build(recipe("app"), "--layer", name).succeeded()
    assert (based.folder / name).read_bytes().startswith(start)
    if not name.endswith("zst"):
        with tarfile.open(based.folder / name) as layer:
            assert all(path.startswith("opt/gpuenv") for path in layer.getnames()[1:])
            assert layer.extractfile("opt/gpuenv/bin/app").readline() == b"#!/opt/gpuenv/bin/python3.11\n"


def test_copying_the_whole_folder_leaves_out_what_builds_write(based):
    (based.folder / "main.py").write_text("")
    text = on_base("app", image={"files": {".": "/src"}})
    first = image(based, text, "--prefix", "env")
    assert [name for name in first.files if name.startswith("src/")] == ["src/main.py"]
    assert image(based).entry == first.entry


@pytest.mark.parametrize(
    ("arguments", "keys", "word"),
    [
        (["--image", "mine"], {}, "in the way"),
        (["--pack", "mine"], {}, "in the way"),
        (["--pack", "app.yaml"], {}, "is the recipe"),
        (["--pack", "x", "--layer", "./x"], {}, "another output"),
        (["--image", "https://example.invalid/x"], {}, "docker://"),
        (["--image", "docker://127.0.0.1:1/x", "--offline"], {}, "--offline"),
        (["--image", "out"], {"tag": "Capital"}, "lower case"),
        (["--image", "out"], {"files": {"absent": "/x"}}, "there is no absent"),
    ],
)
def test_a_bad_output_is_refused_before_any_download(based, arguments, keys, word):
    (based.folder / "mine").mkdir()
    (based.folder / "mine/notes").write_text("")
    based.write(on_base("app", image=keys))
    before = snapshot(based.folder)
    based.build(None, *arguments).failed(2, word)
    assert (based.downloads(), snapshot(based.folder)) == ([], before)


def test_triton_without_a_c_compiler_is_warned_of(based):
    based.index.add(wheel("triton", "3.1.0", {"triton/__init__.py": ""}))
    assert "no-compiler" in codes(based.build(on_base("triton"), "--image", "out"), "warning")
    write_base(based.folder / "gcc", host_root() | {"usr/bin/gcc": Executable("")})
    result = based.build(on_base("triton", image={"base": "./gcc"}), "--image", "out")
    assert "no-compiler" not in codes(result.succeeded(), "warning")


def test_a_build_that_dies_while_writing_leaves_the_old_image_and_its_layers_are_used_next_time(based):
    based.index.add(large("big"))
    based.build(on_base("app"), "--image", "app.tar").succeeded()
    old = (based.folder / "app.tar").read_bytes()
    based.build(on_base("app", "big"), "--image", "other").succeeded()
    limited = [
        "prlimit",
        "--fsize=3000000",
        GPUENV,
        "build",
        "app.yaml",
        "--certify",
        "linked",
        "--image",
        "app.tar",
    ]
    assert based.execute(*limited).status != 0
    assert (based.folder / "app.tar").read_bytes() == old
    assert "Compressing" not in based.build(None, "--image", "app.tar").succeeded().stderr
    assert not list(based.folder.glob(".gpuenv-*"))


def test_a_file_goes_into_the_working_folder_or_one_that_was_copied_before(based):
    for name in ("a", "b", "c", "code/main.py"):
        (based.folder / name).parent.mkdir(exist_ok=True)
        (based.folder / name).write_text("")
    files = {"a": "/app", "code": "/src/code", "b": "/src/code", "c": "/src"}
    built = image(based, on_base("app", image={"workdir": "/app", "files": files}))
    assert {"app/a", "src/code/main.py", "src/code/b", "src/c"} <= built.files.keys()


def test_a_users_files_bring_no_setuid_bit_no_pipe_and_nothing_behind_a_link(based):
    code = based.folder / "code"
    code.mkdir()
    (code / "tool").write_text("")
    (code / "tool").chmod(0o6777)
    (code / "link").symlink_to(based.home)
    built = image(based, on_base("app", image={"files": {"code": "/../../code"}}))
    members = built.members(built.layers[-1])
    assert list(members) == ["code", "code/link", "code/tool"]
    assert (members["code/link"].linkname, members["code/tool"].mode) == (str(based.home), 0o755)
    os.mkfifo(code / "pipe")
    based.build(None, "--image", "out").failed(2, "a pipe")


def test_the_recipes_values_stay_text(based):
    odd = 'it\'s "$HOME" `a` \\ é\nb'
    (based.folder / odd).write_text("mine")
    keys = {"cmd": [odd], "workdir": f"/{odd}", "labels": {odd: odd}, "files": {odd: "."}}
    built = image(based, on_base("app", image=keys, env={"ODD": odd}, name='a "$b"'))
    config = built.config["config"]
    assert (config["Cmd"], config["WorkingDir"], config["Labels"][odd]) == ([odd], f"/{odd}", odd)
    assert (built.env["ODD"], built.files[f"{odd}/{odd}"]) == (odd, b"mine")
    assert built.entry["annotations"]["io.containerd.image.name"].endswith("/a-b:latest")
    script = built.files["opt/gpuenv/bin/activate"].decode() + 'printf %s "$ODD"'
    assert based.execute("sh", "-c", script).stdout == odd
    based.build(on_base("app", image={"tag": "a:1\r\nb"}), "--image", "out").failed(2, "name of an image")


def test_a_compressed_archives_name_does_not_become_a_folder(based):
    based.build(on_base("app"), "--image", "app.tar.gz").failed(2, "ends in .tar", code="bad-output")
