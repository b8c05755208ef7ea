"""The link proof on tiny DLLs, and what a pack for Windows holds. Nothing is run."""

import zipfile

import pytest
from kit import frameworks as fw
from kit.conda import package
from kit.foreign import dll, pyd
from kit.wheels import wheel
from windows_harness import TAG, WINDOWS, ctranslate2, cudnn_files, nvidia_wheels, unzipped

PACK = *WINDOWS, "--pack", "env.zip"


@pytest.fixture
def windows(project):
    python = {
        "python.exe": dll("python.exe", "int main(void) { return 0; }"),
        "python3.dll": dll("python3.dll", "void PyLong_FromLong(void) {} void PyModule_Create2(void) {}"),
        "python311.dll": dll("python311.dll"),
    }
    runtime = {"msvcp140.dll": dll("MSVCP140.dll", "int lock(void) { return 1; }")}
    project.channel.add(
        package("python", "3.11.9", python, build="0_cpython", depends=["__win"], subdir="win-64"),
        package("libzlib-wapi", "1.3", {"Library/bin/zlibwapi.dll": dll("zlibwapi.dll")}, subdir="win-64"),
        package("vc14_runtime", "14.44", runtime, subdir="win-64"),
    )
    project.index.add(*nvidia_wheels(), ctranslate2("4.4.0", 8), ctranslate2("4.5.0", 9))
    return project


def user_of(library, function="f", **options):
    source = f"int {function}(void); int value(void) {{ return {function}(); }}"
    return wheel(
        "app", "1.0", {"app.pyd": pyd("app", source, needs=library, **options)}, tag=TAG, requires=["lib"]
    )


def test_cudnn_cublas_and_zlibwapi_are_brought_and_made_findable(windows):
    pins = windows.build("packages: [ctranslate2]", *PACK).healthy().pins
    assert (pins["nvidia-cudnn-cu12"], pins["libzlib-wapi"]) == ("9.1.0.70", "1.3")
    folders = zipfile.ZipFile(windows.folder / "env.zip").read(".gpuenv/dll-folders").decode().split()
    assert folders[0] == "Library/bin"
    assert set(folders[1:]) == {f"Lib/site-packages/nvidia/{name}/bin" for name in ("cublas", "cudnn")}
    assert not (windows.folder / ".gpuenv").exists()
    exported = windows.gpuenv("export", "app.yaml", "--locked", *WINDOWS, "--format", "pylock").succeeded()
    assert f"ctranslate2-4.5.0-{TAG}.whl" in exported.stdout and "win32" in exported.stdout


def test_markers_are_those_of_windows(windows):
    windows.index.add(wheel("colour", "1.0"), wheel("tty", "1.0"))
    pins = windows.lock(
        """packages: ["colour; os_name == 'nt'", "tty; sys_platform == 'linux'"]""", *WINDOWS
    ).pins
    assert set(pins) == {"python", "colour"}


def test_torchs_own_cudnn_serves_all_and_another_major_version_is_refused(windows):
    windows.index.add(wheel("torch", "2.3.1", tag=TAG))
    files = cudnn_files(8, "torch/lib") | {"torch/__init__.py": "", "torch/version.py": "cuda = '12.1'"}
    fw.publish_as_pytorch(windows.server, "cu121", wheel("torch", "2.3.1+cu121", files, tag=TAG))
    refused = windows.build('packages: [ctranslate2==4.5.0, torch==2.3.1]\ncuda: "12.1"', *PACK)
    refused.failed(1, "cudnn64_9.dll", "cuDNN 8", "ctranslate2==4.4.0")
    assert not (windows.folder / "env.zip").exists()

    pins = windows.build('packages: [ctranslate2, torch==2.3.1]\ncuda: "12.1"', *PACK).healthy().pins
    assert (pins["torch"], pins["ctranslate2"]) == ("2.3.1+cu121", "4.4.0")
    assert "nvidia-cudnn-cu12" not in pins
    assert b"torch/lib" in zipfile.ZipFile(windows.folder / "env.zip").read(".gpuenv/dll-folders")


def test_the_indexs_torch_is_known_to_lack_cuda(windows):
    windows.index.add(wheel("torch", "2.3.1", {"torch/version.py": "cuda = None"}, tag=TAG))
    result = windows.lock("packages: [torch]\ntarget: {gpus: [RTX 5090]}", *WINDOWS).succeeded()
    assert (result.json["cuda"], {each["code"] for each in result.findings("warning")}) == (
        None,
        {"cpu-build"},
    )


def test_the_cxx_runtime_is_brought_whatever_the_case_of_its_name(windows):
    windows.index.add(
        wheel("lib", "1.0"), user_of([dll("MSVCP140.dll", "int lock(void) { return 1; }")], "lock")
    )
    assert "vc14_runtime" in windows.lock("packages: [app]", *WINDOWS).healthy().pins


def test_a_dll_that_nothing_has_is_refused(windows):
    windows.index.add(
        wheel("lib", "1.0"), user_of([dll("libomp140.x86_64.dll", "int f(void) { return 1; }")])
    )
    windows.lock("packages: [app]", *WINDOWS).failed(
        1, "libomp140.x86_64.dll", "app.pyd", code="missing-library"
    )


@pytest.mark.parametrize("by_number", [False, True])
def test_a_release_that_lacks_an_export_is_passed_over(windows, by_number):
    old = dll("Core.dll", "int f(void) { return 1; }", exports="f @7 NONAME" if by_number else "")
    new = dll("Core.dll", "int g(void) { return 1; } int h(void) { return 1; }", exports="g @6\nh @8")
    for version, core in ("1.0", old), ("2.0", new):
        windows.index.add(wheel("lib", version, {"lib/__init__.py": "", "lib/Core.dll": core}, tag=TAG))
    windows.index.add(
        user_of([], by_definition=(("CORE.DLL", "f @7 NONAME"),)) if by_number else user_of([old])
    )
    assert windows.lock("packages: [app]", *WINDOWS).pins["lib"] == "1.0"
    symbol = "#7" if by_number else "f"
    windows.lock("packages: [app, lib==2.0]", *WINDOWS).failed(1, "lib 2.0", f"undefined symbol: {symbol}")


def test_a_dll_that_is_loaded_on_the_first_call_is_no_error_and_nvidias_is_brought(windows):
    source = "int f(void); int gemm(void); int value(void) { return f() + gemm(); }"
    module = pyd("app", source, by_definition=(("optional.dll", "f"), ("cublas64_12.dll", "gemm")))
    windows.index.add(wheel("app", "1.0", {"app.pyd": module}, tag=TAG))
    assert "nvidia-cublas-cu12" in windows.lock("packages: [app]", *WINDOWS).healthy().pins


def test_a_dlls_kernels_are_judged(windows):
    windows.index.add(wheel("app", "1.0", {"app.pyd": pyd("app", architectures=["sm_70"])}, tag=TAG))
    windows.lock("packages: [app]\ntarget: {gpus: [V100]}", *WINDOWS).healthy()
    windows.lock("packages: [app]\ntarget: {gpus: [H100]}", *WINDOWS).failed(1, "sm_90", code="no-kernel")


@pytest.mark.parametrize(
    ("code", "version"),
    [
        ('import sys\nif sys.platform == "win32":\n    import os\n    import pkg_resources\n', "80.0"),
        ("import os\nif os.name == 'nt':\n    import pkg_resources\nelse:\n    pass\n", "80.0"),
        ('import sys\nif sys.platform != "win32":\n    import pkg_resources\n', "82.0"),
        ('import sys\nif sys.platform == "win32":\n    try:\n        import pkg_resources\n', "82.0"),
    ],
)
def test_a_module_that_the_code_imports_on_windows_is_provided(windows, code, version):
    windows.index.add(
        wheel("setuptools", "80.0", {"pkg_resources/__init__.py": ""}),
        wheel(
            "setuptools", "82.0", {"setuptools/__init__.py": "import six", "setuptools/_vendor/six.py": ""}
        ),
        wheel("app", "1.0", {"app.py": code}, requires=["setuptools"]),
    )
    assert windows.lock("packages: [app]", *WINDOWS).pins["setuptools"] == version
    windows.build(None, *PACK, "--locked").succeeded()


@pytest.mark.parametrize(("code", "is_added"), [("import middle", True), ("", False)])
def test_a_dependency_s_import_counts_only_where_the_dependency_is_imported(windows, code, is_added):
    windows.index.add(
        wheel("matplotlib", "3.0"),
        wheel("backend", "1.0", {"backend.py": "import matplotlib"}),
        wheel("middle", "1.0", {"middle.py": "import backend"}, requires=["backend"]),
        wheel("top", "1.0", {"top.py": code}, requires=["middle"]),
    )
    assert ("matplotlib" in windows.lock("packages: [top]", *WINDOWS).succeeded().pins) == is_added


def test_a_pack_is_the_same_from_any_place_and_replaces_only_its_own_kind(windows, tmp_path):
    files = {"app/__init__.py": "", "app/données.txt": "", "app/A.txt": "1", "app/a.txt": "2"}
    windows.index.add(wheel("app", "1.0", files, scripts={"app": "app:main"}))
    first = windows.build("packages: [app]", *PACK).succeeded()
    assert "one file to Windows" in first.findings("warning")[0]["message"]
    names = zipfile.ZipFile(windows.folder / "env.zip").namelist()
    assert {"Lib/site-packages/app/données.txt", "Scripts/app.cmd", "Scripts/Activate.ps1"} <= set(names)
    elsewhere = {"GPUENV_CACHE_DIR": tmp_path / "other", "TZ": "Asia/Tokyo"}
    assert windows.build(None, *PACK, env=elsewhere).succeeded().json["pack"] == first.json["pack"]

    with zipfile.ZipFile(windows.folder / "env.zip", "w") as theirs:
        theirs.writestr("thesis.txt", "")
    windows.build(None, *PACK).failed(2, "in the way")


@pytest.mark.parametrize(
    "arguments", [(), ("--pack", "env"), ("--image", "out"), ("--pack", "env.zip", "--prefix", "env")]
)
def test_only_a_zip_file_is_made(windows, arguments):
    windows.build("packages: [ctranslate2]", *WINDOWS, *arguments).failed(2, "--pack env.zip")
    assert windows.downloads() == []


def test_what_cmd_cannot_set_is_refused(windows):
    windows.build('python: "3.11"\nenv: {A: "x\\ny"}', *PACK).failed(2, "line break")


def venv_of(windows, *wheels):
    folder = windows.root / "venv"
    for each in wheels:
        (windows.root / "wheel").write_bytes(each.content)
        unzipped(windows.root / "wheel", folder / "Lib/site-packages")
    for info in folder.glob("Lib/site-packages/*.dist-info"):
        (info / "INSTALLER").write_text("pip")
    (folder / "Scripts").mkdir(exist_ok=True)
    (folder / "Scripts/python.exe").touch()
    (folder / "pyvenv.cfg").write_bytes(b"home = C:\\Python311\r\nversion = 3.11.9\r\n")
    return folder


def test_doctor_reads_a_windows_venv(windows):
    venv = venv_of(windows, ctranslate2("4.5.0", 9))
    for path in venv, venv / "Scripts/python.exe", venv / "Lib/site-packages":
        result = windows.gpuenv("doctor", path, "--json")
        result.failed(1, "cudnn_ops64_9.dll", 'pip install "nvidia-cublas-cu12"', code="missing-library")
        assert (result.json["python"], "LD_LIBRARY_PATH" in result.stderr) == ("3.11", False)

    cublas, _, cudnn = nvidia_wheels()
    venv_of(windows, cublas, cudnn)
    windows.gpuenv("doctor", venv, "--json").failed(1, "nvidia\\cudnn\\bin", "on PATH", code="not-on-path")
    folders = [f"{venv}/Lib/site-packages/nvidia/{name}/bin" for name in ("cublas", "cudnn")]
    windows.gpuenv("doctor", venv, "--json", env={"PATH": ":".join(folders)}).healthy()
    written = windows.gpuenv("doctor", venv, "--write-recipe", "app.yaml")
    assert "--platform windows-x86_64" in written.stdout
    assert windows.build(None, *PACK).pins["ctranslate2"] == "4.5.0"
    windows.gpuenv("doctor", unzipped(windows.folder / "env.zip", windows.root / "env"), "--json").healthy()


def test_doctor_misses_the_cxx_runtime_only_where_it_can_see_windows(windows):
    venv = venv_of(windows, wheel("lib", "1.0"), user_of([dll("MSVCP140.dll", "int f(void) { return 1; }")]))
    windows.gpuenv("doctor", venv, "--json").healthy()
    (system := windows.root / "System32").mkdir()
    (system / "kernel32.dll").touch()
    windows.gpuenv("doctor", venv, "--json", env={"PATH": system}).failed(1, "msvcp140.dll")
    (system / "MSVCP140.dll").write_bytes(dll("MSVCP140.dll", "int f(void) { return 1; }"))
    windows.gpuenv("doctor", venv, "--json", env={"PATH": system}).healthy()
