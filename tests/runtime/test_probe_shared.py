"""The probe on a server whose GPUs other people use, and in a container that it cannot write to."""

import json
import subprocess

import pytest
from probe_harness import clean_environment

SAY_GPUS = "import os; print(os.environ.get('CUDA_VISIBLE_DEVICES'))"


def by_gpu(answer):
    checks = [check for check in answer.certificate["checks"] if check["gpu"] is not None]
    return {check["gpu"]: check["code"] or check["status"] for check in checks}


@pytest.fixture
def shared(gpu_prefix):
    gpu_prefix.add_libraries("cublas", "nccl")
    return gpu_prefix


def test_one_gpu_with_room_is_tried_and_no_check_touches_another(shared, tmp_path):
    shared.plan["first_uses"] = [{"package": "framework", "python": SAY_GPUS}]
    machine = {"FAKE_GPUS": 4, "FAKE_FREE": "0,5000,9000,600", "FAKE_CONTEXTS": tmp_path / "contexts"}
    answer = shared.certify("--one-gpu", **machine)
    assert answer.outcome == (0, "gpu")
    assert by_gpu(answer) == {0: "gpu-busy", 1: "not run", 2: "passed", 3: "gpu-busy"}
    assert answer.check("use framework")["detail"] == "2"
    assert set((tmp_path / "contexts").read_text().split()) == {"2"}
    assert "on GPU 2. The others were not tried" in shared.run("--one-gpu", **machine).stdout
    assert ("PTX kernel", "out-of-memory") in shared.certify("--certify", "gpu", **machine).failures


def test_without_the_management_library_each_gpu_is_asked_in_turn(shared):
    answer = shared.certify("--one-gpu", FAKE_GPUS=4, FAKE_FREE="0,600,2000", FAKE_FAULT="nvml:9")
    assert by_gpu(answer) == {0: "gpu-busy", 1: "gpu-busy", 2: "passed", 3: "not run"}


def test_a_gpu_of_the_target_comes_before_an_emptier_one(shared):
    shared.plan["gpus"] = ["7.5"]
    answer = shared.certify("--one-gpu", FAKE_GPUS=2, FAKE_CAPABILITY="86,75", FAKE_FREE="9000,2000")
    assert by_gpu(answer)[1] == "passed"


@pytest.mark.parametrize(
    "machine", [{"FAKE_FREE": 100}, {"FAKE_FAULT": "context:46"}, {"FAKE_FAULT": "cublas:3"}]
)
def test_a_busy_gpu_is_not_tried_and_fails_only_when_the_level_is_demanded(shared, machine):
    answer = shared.certify("--one-gpu", **machine)
    assert answer.outcome == (0, "loaded")
    assert "busy" in answer.findings("gpu-not-tried")[0]["message"]
    assert shared.certify("--one-gpu", "--certify", "gpu", **machine).outcome == (1, "loaded")


def test_a_framework_that_runs_out_of_memory_has_met_a_busy_gpu(shared):
    shared.plan["gpu_checks"] = [
        {"package": "framework", "python": "raise RuntimeError('CUDA out of memory.')"}
    ]
    assert shared.certify("--one-gpu").outcome == (0, "loaded")
    assert shared.certify().failures == [("framework", "out-of-memory")]


@pytest.mark.parametrize(
    ("fault", "code"), [("cublas:wrong", "wrong-result"), ("context:999", "check-failed")]
)
def test_a_faulty_gpu_is_not_taken_for_a_busy_one(shared, fault, code):
    assert ("libcublas.so.12", code) in shared.certify("--one-gpu", FAKE_FAULT=fault).failures


def test_level_gpu_needs_the_environment_itself_to_compute(gpu_prefix):
    gpu_prefix.add_module("plain")
    answer = gpu_prefix.certify()
    assert (answer.outcome, answer.check("PTX kernel")["status"]) == ((0, "loaded"), "passed")
    assert gpu_prefix.certify("--certify", "gpu").failures == [("computing on a GPU", "cpu-only")]


def test_checks_have_a_place_to_write_on_a_read_only_root(gpu_prefix, namespaces):
    source = "import os, tempfile; os.mkdir(os.path.expanduser('~/.cache')); tempfile.TemporaryFile()"
    gpu_prefix.plan["gpu_checks"] = [{"package": "framework", "python": source}]
    gpu_prefix.finish()
    container = ["bwrap", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--chdir", "/"]
    variables = clean_environment(LD_LIBRARY_PATH=gpu_prefix.fakes / "driver", HOME="/")
    done = subprocess.run([*container, gpu_prefix.program, "--json"], env=variables, capture_output=True)
    assert json.loads(done.stdout)["level"] == "gpu", done.stdout


def test_a_script_has_a_home_of_its_own_and_still_the_users_packages(gpu_prefix):
    source = "import os, site; print(site.getuserbase(), os.environ['HOME'] == '/home/me')"
    gpu_prefix.plan["gpu_checks"] = [{"package": "framework", "python": source}]
    assert gpu_prefix.certify(HOME="/home/me").check("framework")["detail"] == "/home/me/.local False"
