"""Builds every case and prints a row for it."""

import re

import pytest
from cases import CASES, TENSORFLOW
from harness import failure_of, first_failure, gpuenv, host_libraries

REPAIRS = ("drift-repaired", "undeclared-added")


def describe(case):
    more = [f"{key}: {value}" for key, value in case.more.items()] + [f"host has {case.host}"] * bool(
        case.host
    )
    return "; ".join(
        [f"{case.python or 'newest'}, `{case.packages}`", *(re.sub("[]['{}]", "", text) for text in more)]
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.label)
def test_case(case, folder, table):
    library_path = host_libraries(case, folder)
    result = gpuenv("build", case.recipe, folder / "gpuenv")
    row = [case.label, describe(case), "**not as expected**"]
    table.append(row)

    if case.refusal:
        assert result.status == 1
        error = result.findings("error")[0]
        assert [text for text in case.refusal if text not in error["message"] + error["hint"]] == [], error
        row[2] = f"refuses: `{error['code']}`"
        return
    assert result.status == 0, result.findings("error")
    expected = {case.finding, "gpu-not-tried", *REPAIRS}
    assert [finding for finding in result.findings("warning") if finding["code"] not in expected] == []
    codes = [finding["code"] for finding in result.report["findings"]]
    assert not case.finding or case.finding in codes
    for name, start in case.pins.items():
        assert result.pins[name].startswith(start) if start else name not in result.pins
    assert first_failure(result.python, case, library_path) is None
    remarks = [f"CUDA {result.report['cuda']}" if result.report["cuda"] else "no CUDA"]
    remarks += [f"`{code}`" for code in (case.finding, *REPAIRS) if code in codes]
    row[2] = "works; " + ", ".join(remarks)


@pytest.mark.parametrize("label", ["tf-2.4", "tf-finds-its-wheels"])
def test_tensorflows_own_check_fails_without_one_of_its_libraries(label, folder):
    case = next(case for case in CASES if case.label == label)
    result = gpuenv("build", case.recipe, folder, "--certify", "linked")
    for library in result.python.parents[1].rglob("libcusolver.so*"):
        library.unlink()
    assert "cannot open Cusolver" in failure_of(result.python, TENSORFLOW)
