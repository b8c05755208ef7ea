"""The whisper example as an image and as a pack, under the tools that users run them with."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from cases import VENDORED
from harness import BUILD, NO_HOST_CUDA, failure_of, gpuenv
from ship.ship_harness import run, write_base

EXAMPLES = Path(__file__).parents[2] / "examples"
WHISPER = "import faster_whisper" + VENDORED
HASH_NVIDIAS = """
import base64, glob, hashlib, os, site
os.chdir(site.getsitepackages()[0])
for file in filter(lambda file: not os.path.islink(file), glob.glob("nvidia/*/lib/*.so*")):
    digest = hashlib.file_digest(open(file, "rb"), "sha256").digest()
    print(f"{file},sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')},")
"""


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    run(BUILD / "gpuenv", "build", EXAMPLES / "whisper.yaml", "--locked", "--image", folder / "whisper.tar")
    run(BUILD / "gpuenv", "build", EXAMPLES / "notebook.yaml", "--locked", "--pack", folder / "whisper.pack")
    yield folder
    shutil.rmtree(folder)


def tools(folder, **recipe) -> Path:
    return Path(gpuenv("build", recipe, folder / "tools", "--certify", "linked").report["prefix"]) / "bin"


def test_the_image_runs_whisper_and_the_commands_of_the_kubernetes_job(shipped, podman):
    image = podman.load(shipped / "whisper.tar")
    podman.run(image, "python", "-c", WHISPER + NO_HOST_CUDA, options=["--read-only", "--user", "1234"])
    pod = yaml.safe_load((EXAMPLES / "clusters/job.yaml").read_text())["spec"]["template"]["spec"]
    assert podman.run(image, *pod["containers"][0]["command"]) == "0\n"
    with pytest.raises(AssertionError, match="no-driver"):
        podman.run(image, *pod["initContainers"][0]["command"])


def test_on_a_debian_base_the_probe_reaches_loaded(folder, podman):
    lists = [str(path) for path in Path("/etc/apt").glob("sources.list*/debian.sources")]
    run("mmdebstrap", "--variant=essential", "bookworm", folder / "debian.tar", *lists)
    write_base(folder / "debian", (folder / "debian.tar").read_bytes())
    recipe = {"python": "3.12", "packages": ["numpy"], "image": {"base": "./debian", "user": "nobody"}}
    assert gpuenv("build", recipe, folder, "--image", "numpy.tar").status == 0
    image = podman.load(folder / "numpy.tar")
    assert json.loads(podman.run(image, "gpuenv-probe", "--json"))["level"] == "loaded"
    assert podman.run(image, "dpkg", "--verify", "libc6") == ""


def test_apt_and_a_step_make_an_image_that_podman_runs(folder, podman):
    lists = [str(path) for path in Path("/etc/apt").glob("sources.list*/debian.sources")]
    run("mmdebstrap", "--variant=apt", "--include=ca-certificates", "bookworm", folder / "debian.tar", *lists)
    write_base(folder / "debian", (folder / "debian.tar").read_bytes())
    step = "useradd -m app && python -c 'print([7])' | jq '.[0]' > /seven && rm /etc/issue"
    settings = {"base": "./debian", "apt": ["jq", "cron"], "run": [step], "user": "app", "expose": 8000}
    result = gpuenv("build", {"python": "3.12", "image": settings}, folder, "--image", "steps.tar")
    assert result.status == 0, result.findings("error")
    script = (
        "whoami; cat /seven; stat -c %U /home/app; stat -c '%G %a' /usr/bin/crontab; test ! -e /etc/issue"
    )
    image = podman.load(folder / "steps.tar")
    assert podman.run(image, "sh", "-c", script) == "app\n7\napp\ncrontab 2755\n"
    assert podman.run(image, "dpkg", "--verify", "jq", "cron") == ""


def test_with_gcc_an_image_compiles_against_pythons_headers(folder, podman):
    assert gpuenv("build", {"python": "3.10", "system": ["gcc"]}, folder, "--image", "gcc.tar").status == 0
    script = (
        "echo '#include <Python.h>' | gcc -xc - -shared -fPIC -I/opt/gpuenv/include/python3.10 -o /tmp/a.so"
    )
    podman.run(podman.load(folder / "gcc.tar"), "sh", "-c", script)


def test_the_slurm_script_runs_under_apptainer(shipped, folder):
    env = os.environ | {
        "PATH": f"{tools(folder, system='apptainer')}:{os.environ['PATH']}",
        "LEVEL": "loaded",
    }
    env |= {
        "APPTAINER_CACHEDIR": str(folder / "cache"),
        "CUDA_VISIBLE_DEVICES": "0,1",
        "APPTAINER_USERNS": "1",
    }
    # A folder in place of a file, which would need a loop device or FUSE.
    run(
        "apptainer",
        "build",
        "--sandbox",
        "whisper.sif",
        f"oci-archive:{shipped}/whisper.tar",
        cwd=folder,
        env=env,
    )
    script = WHISPER + NO_HOST_CUDA + "import os; assert os.environ['CUDA_VISIBLE_DEVICES'] == '0,1'"
    run("sh", EXAMPLES / "clusters/slurm.sh", "python", "-c", script, cwd=folder, env=env)
    assert json.loads((folder / "certificate-local.json").read_text())["level"] == "loaded"


def test_the_pack_runs_whisper_from_a_path_with_spaces(shipped, folder):
    root = folder / "my environments/whisper"
    assert json.loads(run("sh", shipped / "whisper.pack", root, "--json"))["level"] == "loaded"
    assert failure_of(root / "bin/python", WHISPER) is None
    assert "IPython" in run(root / "bin/ipython", "--help")


def test_a_redistributable_image_has_nvidias_files_as_their_wheels_list_them(folder, podman):
    recipe = yaml.safe_load((EXAMPLES / "whisper.yaml").read_text()) | {"image": {"redistributable": True}}
    result = gpuenv("build", recipe, folder, "--image", "image.tar")
    assert any(
        "nvidia-cudnn-cu12" in names
        for licence, names in result.report["licences"].items()
        if "NVIDIA" in licence
    )
    image = podman.load(folder / "image.tar")
    cache = Path(json.loads(run(BUILD / "gpuenv", "cache", "info", "--json"))["folder"])
    published = "".join(file.read_text() for file in cache.glob("store/*/*/files/nvidia_*.dist-info/RECORD"))
    rows = podman.run(image, "python", "-c", HASH_NVIDIAS).split()
    assert len(rows) > 10
    assert [row for row in rows if row not in published] == []
    podman.run(image, "python", "-c", WHISPER + NO_HOST_CUDA)
    certificate = json.loads(podman.run(image, "gpuenv-probe", "--json"))
    assert (certificate["level"], certificate["changes"]["changed"]) == ("loaded", [])
