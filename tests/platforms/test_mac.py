"""Locks for Macs."""

import pytest
from kit.conda import package
from kit.foreign import dylib, universal
from kit.sources import source_archive
from kit.wheels import wheel

ARM, INTEL = ("--platform", "macos-arm64"), ("--platform", "macos-x86_64")
LINUX, MAC = "py3-none-manylinux2014_x86_64", "py3-none-macosx_10_9_universal2"


@pytest.fixture
def mac(project):
    for subdir in "osx-64", "osx-arm64":
        for version, oldest in ("3.11.8", "10.9"), ("3.12.2", "11.0"):
            needs = [f"__osx >={oldest}", "__unix"]
            project.channel.add(package("python", version, build="0_cpython", depends=needs, subdir=subdir))
    return project


@pytest.mark.parametrize("old_command", [False, True])
def test_a_release_that_needs_a_newer_system_than_its_tag_says_does_not_fit(mac, old_command):
    for version, oldest in ("2.1.0", "10.9"), ("2.2.0", "10.15"):
        files = {"text/ops/_words.dylib": dylib("x86_64", oldest, old_command=old_command)}
        mac.index.add(wheel("text", version, files, tag="py3-none-macosx_10_9_x86_64"))
    refused = mac.lock('packages: [text==2.2.0]\ntarget: {macos: "10.14"}', *INTEL)
    refused.failed(1, "built for macOS 10.15", "_words.dylib", "text==2.1.0", code="macos-too-old")
    result = mac.lock('packages: [text]\ntarget: {macos: "10.14"}', *INTEL)
    assert (result.pins, result.json["supports"]["macos"]) == ({"python": "3.11.8", "text": "2.1.0"}, "10.14")
    assert mac.lock('packages: [text==2.2.0]\ntarget: {macos: "10.15"}', *INTEL).pins["text"] == "2.2.0"
    assert all(name.endswith(".whl") for name in mac.downloads())


def test_a_universal_file_is_judged_by_its_part_for_the_processor(mac):
    mac.index.add(wheel("app", "1.0", {"app/tool": universal(x86_64="10.9", arm64="13.3")}, tag=MAC))
    mac.lock("packages: [app]", *INTEL).succeeded()
    mac.lock(None, *ARM).failed(1, "macOS 13.3, and the target has 13")
    mac.lock('packages: [app]\ntarget: {macos: "13.3"}', *ARM).succeeded()


def test_a_universal_wheel_whose_module_lacks_the_processor_is_refused(mac):
    mac.index.add(wheel("app", "1.0", {"app.abi3.so": dylib("x86_64", "10.9")}, tag=MAC))
    mac.lock("packages: [app]", *ARM).failed(1, "macOS on x86_64", code="foreign-binary")


def test_a_wheel_for_a_newer_system_names_it(mac):
    mac.index.add(wheel("app", "1.0", tag="py3-none-macosx_14_0_arm64"))
    mac.resolve("packages: [app]", *ARM).failed(1, "macOS 13; it needs 14", 'macos: "14"')
    assert mac.resolve("packages: [app]\ntarget: {macos: 14.2}", *ARM).pins["app"] == "1.0"


@pytest.mark.parametrize("text", ["ventura", "9", "10.16", "2023"])
def test_what_is_no_release_of_macos_is_refused(mac, text):
    mac.resolve(f'python: "3.11"\ntarget: {{macos: "{text}"}}', *ARM).failed(2, "not a release of macOS")


def test_the_pins_follow_the_lock_for_linux_as_far_as_wheels_allow(mac):
    mac.index.add(wheel("plain", "1.0"), wheel("fast", "3.0", tag=LINUX), source_archive("fast", "3.0"))
    mac.index.add(wheel("fast", "1.0", tag=MAC), wheel("fast", "2.0", tag=MAC))
    linux = mac.lock("packages: [plain, fast]").pins
    mac.index.add(wheel("plain", "2.0"))
    assert mac.lock(None, *ARM).healthy().pins == {"python": "3.11.8", "plain": "1.0", "fast": "2.0"}
    assert mac.lock('packages: [plain, fast]\ntarget: {macos: "14"}', "--locked").pins == linux
    mac.lock(None, *ARM).healthy()

    mac.lock(None, "--upgrade", "plain").succeeded()
    mac.lock(None, *ARM, "--locked").failed(
        2, "the lock for Linux", "app.yaml --platform macos-arm64`", code="stale-lock"
    )
    assert mac.lock(None, *ARM).pins["plain"] == "2.0"
    exported = mac.gpuenv("export", "app.yaml", "--locked", *ARM, "--format", "pylock").succeeded().stdout
    assert "sys_platform == 'darwin' and platform_machine == 'arm64'" in exported and MAC in exported


def test_a_framework_that_must_move_takes_its_companion_along(mac):
    for torch, vision, tag in ("2.2.1", "0.17.1", MAC), ("2.2.2", "0.17.2", MAC), ("2.5.1", "0.20.1", LINUX):
        companion = wheel("torchvision", vision, requires=[f"torch=={torch}"], tag=tag)
        mac.index.add(wheel("torch", torch, tag=tag), companion)
    mac.lock("packages: [torch, torchvision]").succeeded()
    pins = mac.lock(None, *INTEL).healthy().pins
    assert (pins["torch"], pins["torchvision"]) == ("2.2.2", "0.17.2")


def test_all_that_is_for_cuda_drops_out(mac):
    needs = {"cuda12": ["jax-cuda12-plugin[with-cuda]", "nvidia-cublas-cu12"]}
    mac.index.add(wheel("app", "1.0", requires=["nvidia-ml-py", "triton"], extras=needs))
    mac.index.add(wheel("nvidia-ml-py", "12.0"), wheel("torch", "2.5.1", tag=MAC))
    mac.index.add(wheel("onnxruntime", "1.20.0", tag=MAC), wheel("ctranslate2", "4.5.0", tag=MAC))
    recipe = f"""
packages: ["app[cuda12]", torch==2.5.1+cu121, onnxruntime-gpu, ctranslate2, cupy-cuda12x]
system: [cudnn]
indexes: [{{url: "{mac.server.url}/whl/cu121", packages: [torch]}}]
cuda: "12.1"
target: colab
"""
    result = mac.lock(recipe, *ARM)
    assert set(result.pins) == {"python", "app", "nvidia-ml-py", "torch", "onnxruntime", "ctranslate2"}
    assert result.json["cuda"] is None
    warnings = {each["code"]: each["message"] for each in result.findings("warning")}
    assert set(warnings) == {"left-out", "no-linux-lock"} and "cupy-cuda12x and cudnn" in warnings["left-out"]
    assert mac.lock(None, *ARM, "--locked").succeeded().json["changed"] is False


def test_nothing_is_built_for_a_mac(mac):
    mac.build('python: "3.11"', *ARM).failed(2, "gpuenv export --platform macos-arm64")


def test_a_long_run_of_releases_for_a_newer_system_is_walked_past(mac):
    for minor in range(12):
        mac.index.add(
            wheel("app", f"1.{minor}", {"app/_c.so": dylib("arm64", "13.4" if minor else "11")}, tag=MAC)
        )
    assert mac.lock("packages: [app]", *ARM).pins["app"] == "1.0"


def test_transformers_stays_at_a_release_that_accepts_the_macs_torch(mac):
    mac.index.add(wheel("torch", "2.2.2", tag=MAC))
    for version, oldest in ("4.57.0", "2.2"), ("5.27.0", "2.6"):
        mac.index.add(wheel("transformers", version, extras={"torch": [f"torch>={oldest}", "accelerate"]}))
    pins = mac.resolve("packages: [torch, transformers]", *INTEL).pins
    assert (pins["transformers"], "accelerate" in pins) == ("4.57.0", False)
