from cases import CASES
from harness import gpuenv


def test_a_cold_build_of_torch_and_whisper_stays_under_300_mb(folder, table):
    recipe = next(case for case in CASES if case.label == "whisper-and-torch").recipe
    # At level `linked` no child process runs, so the peak is gpuenv's own and not that of `import torch`.
    result = gpuenv("build", recipe, folder, "--certify", "linked", GPUENV_CACHE_DIR=str(folder / "cache"))
    assert result.status == 0
    assert result.peak_bytes < 300e6
    table.append(["whisper-and-torch, cold", f"peak memory {result.peak_bytes / 1e6:.0f} MB"])
