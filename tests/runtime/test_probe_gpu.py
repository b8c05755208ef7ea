"""The gpu level, against a fake driver and fake libraries that compute on the CPU."""

import pytest
from probe_harness import SONAMES, compile_fake, run_probe


def gpu_checks(answer):
    return [check for check in answer.certificate["checks"] if check["level"] == "gpu"]


def test_every_library_is_tried_on_every_gpu(gpu_prefix):
    gpu_prefix.add_libraries(*SONAMES)
    answer = gpu_prefix.certify("--certify", "gpu", FAKE_GPUS=2)
    assert answer.outcome == (0, "gpu")
    assert answer.certificate["findings"] == []
    assert {check["status"] for check in gpu_checks(answer)} == {"passed"}
    each = {"PTX kernel", *SONAMES.values()} - {"libnccl.so.2"}
    expected = {(name, gpu) for name in each for gpu in (0, 1)} | {("driver", None), ("libnccl.so.2", None)}
    assert {(check["name"], check["gpu"]) for check in gpu_checks(answer)} == expected
    assert "over 2 GPUs" in answer.check("libnccl.so.2")["detail"]
    host = answer.certificate["host"]
    assert (host["driver"]["version"], host["driver"]["cuda"]) == ("550.54.14", "12.4")
    assert host["gpus"][1] == {
        "name": "Fake GPU 1",
        "capability": "8.6",
        "memory_bytes": 16 << 30,
        "selector": "1",
    }


@pytest.mark.parametrize("name", [name for name in SONAMES if name != "nvrtc"])
def test_one_wrong_value_fails_the_library(gpu_prefix, name):
    gpu_prefix.add_libraries(name)
    answer = gpu_prefix.certify(FAKE_FAULT=f"{name}:wrong")
    assert answer.outcome == (1, "loaded")
    assert answer.failures == [(SONAMES[name], "wrong-result")]


def test_a_cusparse_without_the_generic_interface_is_tried_through_the_older_one(gpu_prefix):
    gpu_prefix.add_libraries("cusparse")
    compile_fake("cusparse", gpu_prefix.path / "lib" / SONAMES["cusparse"], "-DCUDA_10_0")
    assert gpu_prefix.certify().outcome == (0, "gpu")
    assert gpu_prefix.certify(FAKE_FAULT="cusparse:wrong").failures == [(SONAMES["cusparse"], "wrong-result")]


def test_a_wrong_kernel_fails_both_the_embedded_and_the_compiled_one(gpu_prefix):
    gpu_prefix.add_libraries("nvrtc")
    failures = gpu_prefix.certify(FAKE_FAULT="kernel:wrong").failures
    assert failures == [("PTX kernel", "wrong-result"), ("libnvrtc.so.12", "wrong-result")]


@pytest.mark.parametrize(
    ("name", "fault", "code"),
    [
        ("cublas", "cublas:nan", "wrong-result"),
        ("cublas", "cublas:8", "no-kernel"),
        ("cublas", "cublas:3", "out-of-memory"),
        ("cublas", "cublas:13", "check-failed"),
        ("cublas", "cublas:exit", "check-failed"),
        ("cudart", "cudart:35", "driver-too-old"),
        ("cudnn", "cudnn:6", "no-kernel"),
        ("cudnn", "cudnn:3007", "no-kernel"),
        ("cudnn", "cudnn:abort", "check-failed"),
        ("cufft", "cufft:5", "check-failed"),
        ("cusolver", "singular:4", "wrong-result"),
    ],
)
def test_a_librarys_failures_are_told_apart(gpu_prefix, name, fault, code):
    gpu_prefix.add_libraries(name)
    answer = gpu_prefix.certify(FAKE_FAULT=fault)
    assert answer.failures == [(SONAMES[name], code)]
    assert answer.findings(code)[0]["hint"]


@pytest.mark.parametrize(
    ("fault", "check", "code"),
    [
        ("init:803", "driver", "driver-mismatch"),
        ("init:804", "driver", "driver-mismatch"),
        ("init:999", "driver", "driver-failed"),
        ("version:abort", "driver", "driver-failed"),
        ("init:hang", "driver", "timeout"),
        ("context:2", "PTX kernel", "out-of-memory"),
        ("module:209", "PTX kernel", "no-kernel"),
        ("module:221", "PTX kernel", "driver-incomplete"),
        ("module:222", "PTX kernel", "driver-too-old"),
        ("synchronize:700", "PTX kernel", "check-failed"),
    ],
)
def test_a_driver_that_is_there_and_fails_is_an_error(gpu_prefix, fault, check, code):
    answer = gpu_prefix.certify("--timeout", "2", FAKE_FAULT=fault)
    assert answer.outcome == (1, "loaded")
    assert answer.failures == [(check, code)]
    assert answer.findings(code)[0]["hint"]


@pytest.mark.parametrize(
    ("variables", "code"),
    [
        ({"LD_LIBRARY_PATH": ""}, "no-driver"),
        ({"FAKE_FAULT": "version:34"}, "stub-driver"),
        ({"FAKE_FAULT": "init:34"}, "stub-driver"),
        ({"FAKE_GPUS": 0}, "no-device"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "no-device"),
    ],
)
def test_without_a_gpu_loaded_is_enough_unless_gpu_was_asked_for(gpu_prefix, request, variables, code):
    if code == "no-driver":
        request.getfixturevalue("driverless")
    answer = gpu_prefix.certify(**variables)
    assert answer.outcome == (0, "loaded")
    assert {check["status"] for check in gpu_checks(answer)} == {"not run"}
    assert answer.findings(code)[0]["hint"]
    assert answer.findings("gpu-not-tried")
    assert "The GPU was not tried" in gpu_prefix.run(**variables).stdout

    required = gpu_prefix.certify("--certify", "gpu", **variables)
    assert required.outcome == (1, "loaded")
    assert required.failures == [("driver", code)]


def test_stopping_at_loaded_never_starts_the_driver(gpu_prefix):
    answer = gpu_prefix.certify("--certify", "loaded", FAKE_FAULT="init:abort")
    assert answer.outcome == (0, "loaded")
    assert answer.certificate["host"]["driver"]["cuda"] == "12.4"


def test_a_driver_off_the_search_path_is_used_and_reported(prefix, driverless):
    prefix.plan["gpu_checks"] = [{"package": "user", "python": "import ctypes; ctypes.CDLL('libcuda.so.1')"}]
    answer = prefix.certify(GPUENV_DRIVER_DIRS=f"{prefix.host}:{prefix.fakes / 'driver'}")
    assert answer.outcome == (0, "gpu")
    assert str(prefix.fakes / "driver") in answer.findings("driver-off-path")[0]["hint"]


def test_a_failure_on_a_driver_of_an_earlier_cuda_is_blamed_on_the_driver(gpu_prefix):
    gpu_prefix.add_libraries("cublas")
    check = gpu_prefix.certify(FAKE_CUDA=11080, FAKE_FAULT="cublas:1").check("libcublas.so.12")
    assert check["code"] == "driver-too-old"
    assert "needs CUDA 12, and the driver supports up to 11.8" in check["detail"]


@pytest.mark.parametrize(("known", "target"), [(86, "sm_86"), (80, "compute_80")])
def test_nvrtc_makes_machine_code_or_else_ptx_for_an_earlier_gpu(gpu_prefix, known, target):
    gpu_prefix.add_libraries("nvrtc")
    check = gpu_prefix.certify(FAKE_NVRTC_ARCH=known).check("libnvrtc.so.12")
    assert check["detail"] == f"a kernel compiled for {target} matches the CPU"


def test_an_nvrtc_that_dropped_this_gpu_has_no_kernel(gpu_prefix):
    gpu_prefix.add_libraries("nvrtc")
    assert gpu_prefix.certify(FAKE_CAPABILITY=60).failures == [("libnvrtc.so.12", "no-kernel")]


def test_scripts_run_once_on_each_of_the_callers_gpus(gpu_prefix):
    source = "import os; print(os.environ['CUDA_VISIBLE_DEVICES'])"
    gpu_prefix.plan["gpu_checks"] = [{"package": "framework", "python": source}]
    answer = gpu_prefix.certify(FAKE_GPUS=4, CUDA_VISIBLE_DEVICES="3,GPU-1")
    assert [gpu["name"] for gpu in answer.certificate["host"]["gpus"]] == ["Fake GPU 3", "Fake GPU 1"]
    assert [check["detail"] for check in gpu_checks(answer) if check["kind"] == "framework"] == ["3", "GPU-1"]


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("fell back to the CPU", "check-failed"),
        ("CUDA error: no kernel image is available for execution on the device", "no-kernel"),
        ("CUDA driver version is insufficient for CUDA runtime version", "driver-too-old"),
    ],
)
def test_a_scripts_failure_is_read_for_the_runtimes_messages(gpu_prefix, message, code):
    gpu_prefix.plan["gpu_checks"] = [{"package": "framework", "python": f"raise RuntimeError({message!r})"}]
    assert gpu_prefix.certify().failures == [("framework", code)]


def test_a_hung_gpu_is_given_up_and_the_other_is_still_tried(gpu_prefix):
    gpu_prefix.add_libraries("cublas")
    answer = gpu_prefix.certify("--timeout", "2", FAKE_GPUS=2, FAKE_FAULT="kernel:hang", FAKE_FAULT_GPU=0)
    results = [(check["gpu"], check["status"]) for check in gpu_checks(answer)[1:]]
    assert results == [(0, "failed"), (0, "not run"), (1, "passed"), (1, "passed")]


def test_a_probe_outside_the_prefix_still_reaches_its_libraries(gpu_prefix, probe):
    gpu_prefix.add_libraries("cudnn")
    gpu_prefix.plan["python"] = None
    gpu_prefix.finish()
    answer = run_probe(
        probe, "--json", "--prefix", gpu_prefix.path, LD_LIBRARY_PATH=gpu_prefix.fakes / "driver"
    )
    assert answer.outcome == (0, "gpu")


def test_system_checks_the_hosts_own_libraries(probe, fakes, tmp_path):
    for soname in ("libnvJitLink.so.12", "libcupti.so.12"):
        compile_fake("plain", tmp_path / soname)
    variables = {"LD_LIBRARY_PATH": f"{fakes}:{fakes / 'driver'}:{tmp_path}"}
    answer = run_probe(probe, "--system", "--json", **variables)
    assert answer.outcome == (0, "gpu")
    assert answer.certificate["lock"] is None
    assert answer.check("open libcufft.so.11")["detail"] == str(fakes / "libcufft.so.11")
    broken = run_probe(probe, "--system", "--json", FAKE_FAULT="cufft:wrong", **variables)
    assert broken.failures == [("libcufft.so.11", "wrong-result")]
