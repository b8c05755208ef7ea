import io
import json
import shutil
import stat
import subprocess
import tarfile

import pytest
import zstandard
from certify.certify_harness import module, recipe
from kit.conda import PLACEHOLDER, package
from kit.files import Executable, HardLink, Symlink, tar
from kit.project import GPUENV, snapshot
from ship_harness import host_root, run


@pytest.fixture
def packed(based):
    based.build(recipe("app"), "--pack", "app.pack").succeeded()
    return based


def unpack(project, *arguments):
    return project.execute("sh", "app.pack", *arguments)


def unpack_layer(project, files, *more: tarfile.TarInfo):
    """Hands the unpacker a layer that no build writes. It has no probe, so the status is 3 at best."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        folder = tarfile.TarInfo("opt/gpuenv/.gpuenv")
        folder.type = tarfile.DIRTYPE
        for member in (folder, *more):
            archive.addfile(member)
        start = buffer.getvalue()
    files = {".gpuenv/relocate.tsv": "", ".gpuenv/files.tsv": ""} | files
    layer = zstandard.compress(start + tar({f"opt/gpuenv/{name}": files[name] for name in files}))
    (project.folder / "layer").write_bytes(layer)
    (project.folder / "env").mkdir()
    return project.execute(GPUENV.with_name("gpuenv-unpack"), "layer", "id", f"0,{len(layer)}", "env")


def remarks(result):
    return [
        finding["code"] for finding in result.succeeded().json["findings"] if finding["severity"] != "note"
    ]


@pytest.mark.parametrize("name", ["env", 'it\'s a "folder" \\ é $HOME', "long-" * 28, "-dash"])
def test_it_works_in_any_folder(based, name):
    files = {
        "bin/where": Executable(f"#!{PLACEHOLDER}/bin/python\nprint(1)\n"),
        "etc/root": f"{PLACEHOLDER}/etc",
        "lib/data": f"\0{PLACEHOLDER}/a:{PLACEHOLDER}\0end",
    }
    based.channel.add(
        package(
            "tool", "1", files, placeholders={"bin/where": "text", "etc/root": "text", "lib/data": "binary"}
        )
    )
    based.build(recipe("app", system=["tool"]), "--pack", "app.pack").succeeded()
    root = based.folder / name
    assert remarks(unpack(based, f"./{name}", "--json")) == []
    assert based.execute("sh", "-c", '. "$0/bin/activate" && app && where', root).stdout == "hello\n1\n"
    assert (root / "etc/root").read_text() == f"{root}/etc"
    assert (root / "lib/data").read_bytes() == b"\0" + f"{root}/a:{root}".encode().ljust(
        2 * len(PLACEHOLDER) + 3, b"\0"
    ) + b"\0end"
    assert based.gpuenv("certify", root, "--json").json["level"] == "loaded"

    unpack(based, "/".join(["x" * 100] * 3)).failed(2, "room for", "shorter")
    unpack(based, "a:b").failed(2, "colon")


def test_it_is_unpacked_once_and_another_pack_replaces_only_the_environment(packed):
    root = packed.folder / "env"
    tasks = [
        subprocess.Popen(
            ["sh", "app.pack", "env", "--certify", "linked"], cwd=packed.folder, stderr=subprocess.PIPE
        )
        for _ in range(3)
    ]
    assert sorted(task.communicate()[1].split()[0] for task in tasks) == [b"Already", b"Already", b"Unpacked"]
    (root / "results.csv").write_text("mine")
    packed.index.add(module("other"))
    packed.build(recipe("other"), "--pack", "app.pack").succeeded()
    unpack(packed, "env").succeeded()
    assert (root / "results.csv").read_text() == "mine"
    assert not (root / "bin/app").exists()
    assert not list(root.glob(".gpuenv-*"))


def test_a_folder_of_other_files_is_left_alone(packed):
    before = snapshot(packed.folder)
    unpack(packed, ".").failed(2, "not empty")
    assert snapshot(packed.folder) == before
    unpack(packed, "env", "--kernal").failed(2, "--kernal")
    assert unpack(packed).status == 2


def test_damage_anywhere_is_found_and_nothing_is_left(packed):
    pack = packed.folder / "app.pack"
    whole = pack.read_bytes()
    places = [*range(9000, len(whole), len(whole) // 12), len(whole) - 1]
    flipped = [whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :] for at in places]
    for content in [*flipped, whole[:-1], whole[:20_000], whole + b"\n"]:
        pack.write_bytes(content)
        unpack(packed, "env").failed(3, "is damaged")
        assert not list((packed.folder / "env").iterdir())


def test_an_unpacking_that_was_killed_is_done_again(packed):
    assert packed.execute("prlimit", "--fsize=3000000", "sh", "app.pack", "env").status != 0
    assert not (packed.folder / "env/bin").exists()
    assert remarks(unpack(packed, "env", "--json")) == []


def test_a_kernel_is_registered_when_there_is_ipykernel(packed):
    unpack(packed, "My Env", "--kernel").failed(2, "add ipykernel")
    packed.index.add(module("ipykernel_launcher"))
    packed.build(recipe("ipykernel_launcher"), "--pack", "app.pack").succeeded()
    unpack(packed, "My Env", "--kernel").succeeded()
    kernel = json.loads((packed.home / ".local/share/jupyter/kernels/my-env/kernel.json").read_text())
    assert kernel["argv"][0] == str(packed.folder / "My Env/bin/python")
    run(*kernel["argv"])

    root = packed.folder / '"$HOME" \\ @root@'
    unpack(packed, root, "--kernel=odd").succeeded()
    kernel = json.loads((packed.home / ".local/share/jupyter/kernels/odd/kernel.json").read_text())
    assert kernel["argv"][0] == f"{root}/bin/python"
    show = "import os; print(os.environ['GPUENV_PREFIX'], os.environ['PATH'])"
    started = packed.execute(kernel["argv"][0], "-c", show, env=kernel["env"])
    assert started.stdout == f"{root} {root}/bin:{packed.env['PATH']}\n"


def test_it_runs_in_a_root_like_kaggles_with_no_python_and_another_cuda(
    on_conda_forge, fake_cuda, namespaces
):
    project = on_conda_forge
    project.build(recipe("app", python="3.11"), "--pack", "app.pack").succeeded()
    root = project.root / "kaggle"
    for name, member in host_root().items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(member, Executable):
            (root / name).write_bytes(member.content)
            (root / name).chmod(0o755)
        elif not isinstance(member, str):
            (root / name).symlink_to(member.target)
    shutil.copytree(fake_cuda / "driver", root / "usr/local/nvidia/lib64")
    shutil.copytree(fake_cuda / "toolkit", root / "usr/local/cuda/lib64")
    script = """set -e
    sh /kaggle/input/app.pack "/kaggle/working/my env" --certify gpu --json
    . "/kaggle/working/my env/bin/activate"
    pip --version >&2
    python -c 'import zoneinfo; zoneinfo.ZoneInfo("Asia/Tokyo")'
    python -c 'import ssl; assert ssl.create_default_context().get_ca_certs()'
    """
    output = run(
        *("bwrap", "--unshare-all", "--uid", "1000", "--bind", root, "/", "--proc", "/proc", "--dev", "/dev"),
        *(
            "--ro-bind",
            project.folder,
            "/kaggle/input",
            "--tmpfs",
            "/kaggle/working",
            "--tmpfs",
            "/tmp",
            "--remount-ro",
            "/",
        ),
        *("sh", "-c", script),
        env={"PATH": "/usr/bin", "LD_LIBRARY_PATH": "/usr/local/nvidia/lib64:/usr/local/cuda/lib64"},
    )
    assert json.loads(output)["level"] == "gpu"
    assert "/usr/local/cuda/lib64/libcudart" not in output


@pytest.mark.parametrize(
    "files",
    [
        lambda outside: {"../../../outside/new": ""},
        lambda outside: {f"{outside}/new": ""},
        lambda outside: {"a": Symlink(outside), "a/new": ""},
        lambda outside: {"a": Symlink(outside), "a/new": Symlink("x")},
        lambda outside: {".gpuenv/relocate.tsv": "text\tmine\t../../../outside/file\n"},
        lambda outside: {".gpuenv/relocate.tsv": f"text\tmine\t{outside}/file\n"},
        lambda outside: {".gpuenv/relocate.tsv": "text\tmine\ta/file\n", "a": Symlink(outside)},
        lambda outside: {".gpuenv/relocate.tsv": "text\tmine\ta\n", "a": HardLink(f"{outside}/file")},
        lambda outside: {".gpuenv/files.tsv": Symlink(f"{outside}/file")},
        lambda outside: {".gpuenv/pack": Symlink(f"{outside}/file")},
    ],
)
def test_nothing_is_written_outside_the_folder(project, files):
    outside = project.folder / "outside"
    outside.mkdir()
    (outside / "file").write_text("mine")
    before = snapshot(outside)
    unpack_layer(project, files(str(outside))).failed(3)
    assert snapshot(outside) == before


def test_no_device_and_no_setuid_program_is_made(project):
    device, program = tarfile.TarInfo("opt/gpuenv/device"), tarfile.TarInfo("opt/gpuenv/program")
    device.type, program.mode = tarfile.CHRTYPE, 0o6777
    unpack_layer(project, {}, device, program).failed(3, "gpuenv-probe")
    assert stat.S_ISREG((project.folder / "env/device").lstat().st_mode)
    assert not (project.folder / "env/program").stat().st_mode & 0o7022


def test_a_task_with_the_same_process_id_on_another_node_is_not_disturbed(packed):
    script = "mkdir env; echo theirs >env/.gpuenv-unpack-$$; exec sh app.pack env --certify linked"
    packed.execute("sh", "-c", script).succeeded()
    assert [path.read_text() for path in packed.folder.glob("env/.gpuenv-*")] == ["theirs\n"]
