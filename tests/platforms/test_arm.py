"""Builds for ARM, on tiny libraries. qemu runs them."""

import json
import shutil
import struct
from pathlib import Path

import pytest
from kit import foreign, native
from kit.conda import package
from kit.files import Executable
from kit.redist import component
from kit.sources import source_archive, source_files
from kit.wheels import wheel
from ship.registries import registry
from ship.ship_harness import Layout, run, write_base

ARM = "--platform", "linux-aarch64"
TAG = "py3-none-manylinux2014_aarch64"
QEMU = "qemu-aarch64-static", "-L", "/usr/aarch64-linux-gnu"
NVIDIA = "nvidia-cuda-runtime-cu12"


def arm_package(name, files, **options):
    return package(name, "1.0", files, subdir="linux-aarch64", **options)


@pytest.fixture
def arm(project):
    """Its Python cannot run. `tool` needs a library that only an edited run path finds."""
    source = "void PyLong_FromLong(void) {} void PyModule_Create2(void) {} int main(void) { return 0; }"
    python = {"bin/python3.11": Executable(native.program(source, flags=("-rdynamic",), arm=True))}
    base = native.library("int base(void) { return 42; }", soname="libbase.so.1", arm=True)
    tool = native.program("int base(void); int main(void) { return base(); }", needs=[base], arm=True)
    project.channel.add(
        package("python", "3.11.9", python, build="0_cpython", subdir="linux-aarch64"),
        arm_package("tool", {"bin/tool": Executable(tool), "lib/libbase.so.1": base}),
        package("tool", "1.0", {"bin/tool": Executable(native.program())}),
    )
    project.prefix = project.folder / ".gpuenv/app.linux-aarch64"
    return project


@pytest.fixture
def without_qemu(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").symlink_to(shutil.which("bwrap"))
    return {"PATH": tmp_path / "bin"}


def loaded_segments(content):
    (start,), (count,) = struct.unpack_from("<Q", content, 32), struct.unpack_from("<H", content, 56)
    headers = [struct.unpack_from("<IIQQQQQQ", content, start + 56 * i) for i in range(count)]
    return [header for header in headers if header[0] == 1]


def test_an_edited_program_runs_and_fits_pages_of_64_kib(arm):
    report = arm.build("system: [tool]", *ARM).healthy().json
    assert report["supports"]["platform"] == "linux-aarch64"
    assert arm.execute(*QEMU, arm.prefix / "bin/tool").status == 42
    for program in "tool", "gpuenv-probe":
        *others, (_, _, offset, address, *_, alignment) = loaded_segments(
            (arm.prefix / "bin" / program).read_bytes()
        )
        assert (offset % 65536, address % 65536, alignment) == (0, 0, 65536)
        assert all(other[3] + other[6] <= address for other in others)


def test_each_platform_has_its_own_lock_and_default_prefix(arm):
    arm.build("system: [tool]").succeeded()
    arm.build(None, *ARM).succeeded()
    assert "platform: linux-aarch64" in (arm.folder / "app.linux-aarch64.lock").read_text()
    assert "platform" not in arm.lock_file.read_text()
    assert arm.execute(arm.folder / ".gpuenv/app/bin/tool").status == 0
    assert arm.build(None, "--locked").json["changed"] is False


def test_qemu_takes_a_build_to_loaded_and_without_it_the_build_says_why_not(arm, without_qemu):
    arm.write("system: [tool]")
    result = arm.gpuenv("build", "app.yaml", *ARM, env=without_qemu).succeeded()
    assert "level linked" in result.stdout and "no qemu-aarch64-static" in result.stdout
    arm.build(None, *ARM, "--certify", "loaded", env=without_qemu).failed(2, "qemu-user-static")
    arm.build(None, *ARM, "--certify", "gpu").failed(2, "cannot try a GPU")
    assert arm.gpuenv("build", "app.yaml", "--json", *ARM).succeeded().json["level"] == "loaded"


@pytest.mark.skipif(Path("/proc/sys/fs/binfmt_misc/qemu-aarch64").exists(), reason="the kernel runs them")
def test_what_only_the_kernel_could_start_is_refused_with_the_cause(arm):
    arm.build("system: [tool]", *ARM).succeeded()
    for command in ("run", arm.prefix, "tool"), ("certify", arm.prefix):
        arm.gpuenv(*command).failed(2, "is for linux-aarch64", "binfmt-support")
    arm.build("system: [tool]\nimage: {run: ['true']}", *ARM, "--image", "out").failed(2, "binfmt-support")


def test_a_library_for_small_pages_is_passed_over_unless_the_target_has_those(arm):
    for version, page in ("1.0", 65536), ("1.1", 4096):
        module = native.extension("app", arm=True, flags=(f"-Wl,-z,max-page-size={page}",))
        arm.index.add(wheel("app", version, {"app.so": module}, tag=TAG))
    arm.lock("packages: [app==1.1]", *ARM).failed(1, "pages of 4 KiB", "page-size: 4096", "app==1.0")
    assert arm.lock("packages: [app]", *ARM).pins["app"] == "1.0"
    assert arm.lock("packages: [app==1.1]\ntarget: {page-size: 4096}", *ARM).healthy().pins["app"] == "1.1"
    arm.build(None, *ARM, "--locked").healthy()


def test_an_undefined_symbol_is_refused_and_an_undeclared_library_is_brought(arm):
    cudart = native.library("int cudaFree(void) { return 0; }", soname="libcudart.so.12", arm=True)
    arm.index.add(wheel(NVIDIA, "12.4.127", {"nvidia/cuda_runtime/lib/libcudart.so.12": cudart}, tag=TAG))
    for name, function in ("good", "cudaFree"), ("bad", "cudaGone"):
        source = f"int {function}(void); int value(void) {{ return {function}(); }}"
        module = native.extension(name, source, needs=[cudart], arm=True)
        arm.index.add(wheel(name, "1.0", {f"{name}.so": module}, tag=TAG))
    assert NVIDIA in arm.build("packages: [good]", *ARM).pins
    arm.build("packages: [bad]\ncuda: {source: wheels}", *ARM).failed(1, "undefined symbol: cudaGone")


def test_nvidias_archives_are_those_for_servers(arm):
    def cudart(platform):
        files = {"lib/libcudart.so.12": native.library(soname="libcudart.so.12", arm="x86" not in platform)}
        return component("cuda_cudart", "12.4.127", files, platform=platform)

    arm.mirror.add("cuda", "12.4.1", *map(cudart, ["linux-x86_64", "linux-aarch64", "linux-sbsa"]))
    report = arm.build('cuda: {version: "12.4", source: redist}', *ARM).healthy().json
    assert [each["file"] for each in report["packages"]] == ["cuda_cudart-linux-sbsa-12.4.127-archive.tar.xz"]


FOREIGN = {
    "Linux on aarch64": lambda: native.extension("fast", arm=True),
    "Windows on x86_64": lambda: foreign.pyd("fast"),
    "macOS on aarch64": lambda: foreign.dylib("arm64", "11"),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_an_imported_binary_of_another_platform_is_an_error(project, kind):
    files = {"app/__init__.py": "from . import fast", "app/fast.abi3.so": FOREIGN[kind]()}
    project.index.add(wheel("app", "1.0", files, tag="py3-none-manylinux2014_x86_64"))
    project.build("packages: [app]").failed(1, kind, "app/fast.abi3.so", code="foreign-binary")


@pytest.mark.parametrize(
    ("more", "tag", "severity"),
    [
        ({"app/fast.py": ""}, "any", "note"),
        ({"app/fast.py": ""}, "manylinux2014_x86_64", "warning"),
        ({"app/fast.abi3.so": native.extension("fast")}, "manylinux2014_x86_64", "note"),
    ],
    ids=["a fall-back in Python", "the same in a wheel for this platform", "a copy for each platform"],
)
def test_one_that_the_package_does_without_is_not(project, more, tag, severity):
    files = {"app/__init__.py": "from . import fast"} | more
    files["app/fast.cpython-311-aarch64-linux-gnu.so"] = native.extension("fast", arm=True)
    project.index.add(wheel("app", "1.0", files, tag=f"py3-none-{tag}"))
    findings = project.build("packages: [app]").succeeded().json["findings"]
    assert [each["severity"] for each in findings if each["code"] == "foreign-binary"] == [severity]


def test_a_source_package_of_plain_python_is_built_here_and_only_for_a_prefix(arm):
    arm.index.add(source_archive("plain", "1.0", script="result = 7"))
    assert "Building" not in arm.lock("packages: [plain]", *ARM).healthy().stderr
    lock = (arm.folder / "app.linux-aarch64.lock").read_text()
    arm.build(None, *ARM, "--locked").healthy()
    assert "built = 7" in (arm.site_packages / "plain.py").read_text()
    assert lock == (arm.folder / "app.linux-aarch64.lock").read_text() and "linux-64" not in lock


def test_one_that_gives_a_wheel_for_this_machine_is_refused(arm):
    files = {
        "backend.py": source_files("fast")["backend.py"].replace("py3-none-any", "py3-none-linux_x86_64")
    }
    arm.index.add(source_archive("fast", "1.0", files=files))
    arm.build("packages: [fast]", *ARM).failed(1, "no wheel for linux-aarch64", code="unsupported")


def test_a_pack_is_for_its_own_machines_and_its_unpacker_runs_there(arm, tmp_path):
    arm.build("system: [tool]", *ARM, "--pack", "pack").succeeded()
    arm.execute("sh", "pack", "env").failed(2, "this pack is for Linux aarch64")
    script = (arm.folder / "pack").read_bytes()
    header = (
        script[:8192].replace(b"$(uname -sm)", b"Linux aarch64", 1).replace(b'"$program" --try', b"true", 1)
    )
    header = header.replace(b'exec "$program"', f'exec {" ".join(QEMU)} "$program"'.encode())
    (arm.folder / "pack").write_bytes(header.ljust(8192, b"\n")[:8192] + script[8192:])
    arm.execute("sh", "pack", "env", "--certify", "linked")
    assert arm.execute(*QEMU, "env/bin/tool").status == 42
    arm.build(None, *ARM, "--pack", "thin", "--thin").failed(2, "--thin")


@pytest.fixture
def two_bases(arm):
    """`./base` is an index of a base for each architecture."""
    names = "lib/libc.so.6", "lib/ld-linux-aarch64.so.1"
    files = {name: Executable(Path(QEMU[2], name).read_bytes()) for name in names}
    entries = []
    for architecture, layers in ("arm64", [files]), ("amd64", []):
        write_base(arm.folder / "base", *layers, architecture=architecture)
        entry = json.loads((arm.folder / "base/index.json").read_text())["manifests"][0]
        entries.append(entry | {"platform": {"os": "linux", "architecture": architecture}})
    (arm.folder / "base/index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": entries}))
    arm.write("system: [tool]\nimage: {base: ./base, tag: 'app:1'}")
    return arm


@pytest.fixture(params=["layout", "archive", "registry"])
def place(request, tmp_path, two_bases):
    """What gpuenv and skopeo each call it."""
    if request.param == "registry":
        with registry(tmp_path / "registry") as host:
            yield (f"docker://{host}/app:1",) * 2
    else:
        name, scheme = ("out", "oci") if request.param == "layout" else ("out.tar", "oci-archive")
        yield name, f"{scheme}:{two_bases.folder / name}:1"


def test_one_tag_holds_both_architectures_and_a_rebuild_replaces_only_its_own(two_bases, place, tmp_path):
    output, source = place

    def build(*platform, **variables):
        return two_bases.build(None, "--image", output, *platform, env=variables).succeeded().json["image"]

    def pulled(architecture):
        folder = tmp_path / "pulled"
        shutil.rmtree(folder, ignore_errors=True)
        options = "--insecure-policy", "--override-arch", architecture
        run(
            "skopeo",
            *options,
            "copy",
            "--src-tls-verify=false",
            "--preserve-digests",
            source,
            f"oci:{folder}:1",
        )
        layout = Layout(folder)
        assert layout.config["architecture"] == architecture
        assert layout.files["opt/gpuenv/bin/tool"][18] == {"amd64": 62, "arm64": 183}[architecture]
        return layout.entry["digest"]

    first = build()
    assert (first["platforms"], first["index"]) == (["linux/amd64"], None)
    second = build(*ARM)
    assert second["platforms"] == ["linux/amd64", "linux/arm64"]
    assert (pulled("amd64"), pulled("arm64")) == (first["digest"], second["digest"])
    third = build(SOURCE_DATE_EPOCH=1000)
    assert third["digest"] != first["digest"] and third["index"] != second["index"]
    assert (pulled("amd64"), pulled("arm64")) == (third["digest"], second["digest"])


def test_a_base_without_this_architecture_is_refused(arm):
    write_base(arm.folder / "base")
    arm.build("system: [tool]\nimage: {base: ./base}", *ARM, "--image", "out").failed(2, "not linux/arm64")


@pytest.mark.parametrize("glibc", [None, ""], ids=["Debian's glibc", "the minimal base's"])
def test_a_real_python_imports_a_tiny_extension_through_qemu(with_real_python, glibc):
    project = with_real_python
    base = native.library("int base(void) { return 42; }", soname="libbase.so.1", arm=True)
    source = "int base(void); int value(void) { return base(); }"
    code = "import subprocess, sys\nfrom . import fast\nassert fast.value() == 42\n"
    files = {
        "app/__init__.py": code + "subprocess.run([sys.executable, '-c', ''], check=True)",
        "app/fast.abi3.so": native.extension("fast", source, needs=[base], arm=True),
        "app/libs/libbase.so.1": base,
    }
    project.index.add(wheel("app", "1.0", files, tag=TAG))
    project.write('python: "3.11"\npackages: [app]')
    result = project.gpuenv("build", "app.yaml", "--json", *ARM, env={"QEMU_LD_PREFIX": glibc}).healthy()
    assert result.json["level"] == "loaded"
    assert "emulated" in [each["code"] for each in result.findings("note")]


def test_a_crash_under_qemu_changes_no_pin(with_real_python):
    project = with_real_python
    project.index.add(wheel("app", "1.0", {"app.py": ""}), uploaded="2024-01-01T00:00:00Z")
    project.index.add(
        wheel("app", "2.0", {"app.py": "import os; os.abort()"}), uploaded="2025-01-01T00:00:00Z"
    )
    project.write('python: "3.11"\npackages: [app]')
    result = project.gpuenv("build", "app.yaml", "--json", *ARM)
    assert (result.pins["app"], result.json["level"]) == ("2.0", "linked")
    assert "fault of qemu" in result.findings("warning")[0]["message"]
    project.build(None, *ARM, "--certify", "loaded").failed(1, "crashed", code="emulated")
