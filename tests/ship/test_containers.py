"""Images under podman. The minimal base and its Python are the real ones."""

import json
import shutil

from certify.certify_harness import recipe
from ship_harness import on_base

USABLE = """
import ctypes.util, locale, os, pwd, ssl, subprocess, tempfile, zoneinfo
assert ssl.create_default_context().cert_store_stats()["x509_ca"] > 50
assert locale.setlocale(locale.LC_ALL, "") == "C.UTF-8"
assert ctypes.util.find_library("m") == "libm.so.6"
assert tempfile.gettempdir() == "/tmp" and os.access(pwd.getpwuid(os.getuid()).pw_dir, os.W_OK)
zoneinfo.ZoneInfo("Asia/Tokyo")
print(subprocess.check_output("ls /etc/passwd && id -un && pwd", shell=True, text=True))
"""


def test_an_image_on_another_base_reaches_loaded_with_its_files_unchanged(based, podman):
    based.build(on_base("app", image={"cmd": "app"}), "--image", "app.tar").succeeded()
    image = podman.load(based.folder / "app.tar")
    assert podman.run(image) == "hello\n"
    certificate = json.loads(podman.run(image, "gpuenv-probe", "--json"))
    assert certificate["level"] == "loaded"
    assert not [finding for finding in certificate["findings"] if finding["severity"] != "note"]


def test_the_minimal_base_is_usable_and_finds_the_driver_however_it_is_mounted(
    on_conda_forge, podman, fake_cuda
):
    project = on_conda_forge
    text = recipe("app", python="3.11", image={"user": "worker", "workdir": "/work"})
    project.build(text, "--image", "app.tar").succeeded()
    image = podman.load(project.folder / "app.tar")
    assert podman.run(image, "python", "-c", USABLE).split() == ["/etc/passwd", "worker", "/work"]
    assert json.loads(podman.run(image, "gpuenv-probe", "--json"))["level"] == "loaded"

    def driver_found(*options, first="true"):
        output = podman.run(
            image, "sh", "-c", f"{first} && gpuenv-probe --json --certify gpu", options=options
        )
        assert json.loads(output)["level"] == "gpu"
        return output

    driver = fake_cuda / "driver/libcuda.so.550.54.14"
    # GKE mounts a folder, and runs nothing.
    assert "/usr/local/nvidia/lib64/libcuda" in driver_found(
        "-v", f"{driver.parent}:/usr/local/nvidia/lib64:ro"
    )
    # The Container Toolkit mounts the file by its full name, and leaves the link and the cache to ldconfig.
    mount = f"{driver}:/usr/lib64/{driver.name}:ro"
    assert "lib64/libcuda" in driver_found("--user", "0", "-v", mount, first="ldconfig")

    # CDI mounts it where the host has it, and a hook runs the host's ldconfig in the container's root.
    hook = project.root / "hooks/ldconfig.json"
    hook.parent.mkdir()
    script = f'{shutil.which("ldconfig") or "/sbin/ldconfig"} -r "$PWD" /usr/lib/x86_64-linux-gnu'
    command = {"path": "/bin/sh", "args": ["sh", "-c", script]}
    hook.write_text(
        json.dumps(
            {"version": "1.0.0", "hook": command, "when": {"always": True}, "stages": ["createContainer"]}
        )
    )
    podman.command += ["--hooks-dir", hook.parent]
    assert "x86_64-linux-gnu/libcuda" in driver_found(
        "-v", f"{driver}:/usr/lib/x86_64-linux-gnu/{driver.name}:ro"
    )

    sbom = json.loads(podman.run(image, "cat", "/opt/gpuenv/.gpuenv/sbom.cdx.json"))
    licences = {component["name"]: json.dumps(component.get("licenses")) for component in sbom["components"]}
    assert "GPL" in licences["bash"] and "Python" in licences["python"]
