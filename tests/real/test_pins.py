"""gpuenv's pins against `uv pip compile`'s."""

import subprocess

import pytest
from harness import UV, gpuenv

# The Python, the requirements, and why gpuenv differs for each package that it does.
SETS = [
    ("3.11", "torch==2.5.1 transformers accelerate datasets peft", {}),
    ("3.12", "torch torchvision torchaudio", {}),
    ("3.12", "tensorflow[and-cuda] keras-hub", {}),
    ("3.12", "jax[cuda12] flax optax", {}),
    ("3.12", "vllm", {}),
    ("3.11", "diffusers[torch] safetensors xformers", {}),
    ("3.12", "sentence-transformers faiss-cpu", {}),
    ("3.11", "lightning torchmetrics timm wandb", {}),
    ("3.12", "numpy scipy pandas scikit-learn numba matplotlib jupyterlab", {}),
    (
        "3.11",
        "faster-whisper==1.1.0 ctranslate2==4.5.0",
        dict.fromkeys(["nvidia-cublas-cu12", "nvidia-cudnn-cu12"], "opened by CTranslate2, and not declared")
        | dict.fromkeys(
            ["requests", "certifi", "charset-normalizer", "urllib3"], "imported, and not declared"
        ),
    ),
]


def compiled_by_uv(python, requirements):
    command = [UV, "pip", "compile", "-", "-q", "--no-header", "--no-annotate", "--only-binary", ":all:"]
    command += ["--python-version", python, "--python-platform", "x86_64-manylinux_2_34"]
    output = subprocess.run(
        command, input="\n".join(requirements), capture_output=True, text=True, check=True
    )
    return dict(line.split("==") for line in output.stdout.splitlines())


@pytest.mark.parametrize(("python", "requirements", "explained"), SETS, ids=[row[1] for row in SETS])
def test_the_pins_are_uvs_but_for_what_is_explained(python, requirements, explained, folder, table):
    result = gpuenv("resolve", {"python": python, "packages": requirements.split()}, folder)
    ours = {pin["name"]: pin["version"] for pin in result.report["packages"] if pin["source"] == "pypi"}
    interpreter = next(pin["version"] for pin in result.report["packages"] if pin["name"] == "python")
    theirs = compiled_by_uv(interpreter, requirements.split())
    differences = {
        name: (ours.get(name), theirs.get(name))
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    }
    assert differences.keys() == explained.keys(), differences
    table.append(
        [requirements, f"{len(ours) - len(explained)} pins equal", "; ".join(sorted(set(explained.values())))]
    )
