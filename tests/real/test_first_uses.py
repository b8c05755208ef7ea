"""Each first-use check passes with the real library, in today's releases and in those of earlier years."""

import pytest
from harness import gpuenv

TORCH = "torch torchvision torchaudio transformers diffusers accelerate peft datasets timm pytorch-lightning"
STACKS = {
    "torch": (None, TORCH + " lightning"),
    "torch-2023": ("2023-09-01", TORCH + " lightning"),
    "torch-2021": ("2021-12-20", TORCH.replace(" diffusers", "").replace(" peft", "")),
    "others": (None, "jax keras flax numba librosa"),
    "others-2024": ("2024-02-01", "tensorflow keras flax numba librosa"),
    "others-2020": ("2020-07-01", "tensorflow keras numba librosa"),
}


@pytest.mark.parametrize("name", STACKS)
def test_first_uses_pass(name, tmp_path):
    as_of, packages = STACKS[name]
    recipe = {"packages": packages.split()} | ({"as-of": as_of} if as_of else {})
    result = gpuenv("build", recipe, tmp_path)
    assert result.status == 0, result.findings("error")
    checks = result.report["certificate"]["checks"]
    passed = {
        check["package"] for check in checks if (check["kind"], check["status"]) == ("first-use", "passed")
    }
    assert passed >= set(packages.split()) - {"torch", "tensorflow", "jax"}
