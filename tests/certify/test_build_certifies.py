import hashlib
import json
import os
import shutil
import signal
import subprocess

import pytest
from certify_harness import TAG, build, codes, everything_in, module, recipe, statuses
from kit import native, nvidia
from kit.conda import package
from kit.project import GPUENV
from kit.wheels import wheel


def test_without_a_gpu_a_build_reaches_loaded_and_keeps_its_certificate(cuda_project):
    project = cuda_project
    result = build(project, recipe("app")).succeeded()
    certificate = json.loads((project.prefix / ".gpuenv/certificate.json").read_text())
    assert result.json["level"] == "loaded"
    assert result.json["certificate"] == certificate
    assert certificate["prefix"] == str(project.prefix)
    assert certificate["lock"] == "sha256:" + hashlib.sha256(project.lock_file.read_bytes()).hexdigest()
    assert certificate["changes"] == {"added": [], "changed": [], "removed": []}
    assert statuses(result) == {
        "import app": "passed",
        "open libcudart.so.12": "passed",
        "driver": "not run",
        "PTX kernel": "not run",
        "libcudart.so.12": "not run",
    }
    owners = {library["path"].rpartition("/")[2]: library["package"] for library in certificate["libraries"]}
    assert owners["libcudart.so.12"] == "nvidia-cuda-runtime-cu12"
    assert "the GPU was not tried" in project.gpuenv("build", "app.yaml").succeeded().stdout


def test_level_gpu_fails_without_a_gpu_and_passes_with_one(cuda_project, with_driver):
    refused = build(cuda_project, recipe("app"), "--certify", "gpu").failed(1)
    assert refused.json["level"] == "loaded"
    assert codes(refused, "error") in (["no-driver"], ["no-device"])
    assert list(cuda_project.folder.iterdir()) == [cuda_project.recipe]

    for arguments in (["--certify", "gpu"], []):
        result = build(cuda_project, None, *arguments, env=with_driver).succeeded()
        assert result.json["level"] == "gpu"
        assert set(statuses(result).values()) == {"passed"}
    assert build(cuda_project, None, "--certify", "loaded", env=with_driver).json["level"] == "loaded"


def test_a_gpu_of_the_target_must_work_and_another_need_not(cuda_project, with_driver):
    faulty = {"FAKE_FAULT": "cudart:wrong", "FAKE_CAPABILITY": "86"}
    ours = recipe("app", env=faulty, target={"gpus": ["sm_86"]})
    build(cuda_project, ours, env=with_driver).failed(1, code="wrong-result")

    for target in ({"gpus": ["sm_75"]}, {"driver": "570"}):
        result = build(cuda_project, recipe("app", env=faulty, target=target), env=with_driver).succeeded()
        assert result.json["level"] == "loaded"
        assert "foreign-host" in codes(result, "warning")
    build(cuda_project, None, "--certify", "gpu", env=with_driver).failed(1, code="wrong-result")


def test_a_host_with_an_older_glibc_than_the_targets_stops_at_linked(project):
    project.index.add(module("app", "raise ImportError('version GLIBC_2.99 not found')"))
    result = build(project, recipe("app", target={"glibc": "2.99"})).succeeded()
    assert (result.json["level"], result.json["certificate"]) == ("linked", None)
    assert "foreign-host" in codes(result, "warning")
    build(project, None, "--certify", "loaded").failed(1, code="import-failed")


def test_a_recipe_without_cuda_does_not_mind_a_broken_driver(project, with_driver):
    project.index.add(module("app"))
    result = build(project, recipe("app", env={"FAKE_FAULT": "init:803"}), env=with_driver).succeeded()
    assert result.json["level"] == "loaded"


def test_a_failed_check_changes_nothing(project, either_way):
    project.index.add(module("app"), module("broken", "raise ImportError('half a package')"))
    build(project, recipe("broken"), env=either_way).failed(1, "half a package", code="import-failed")
    assert list(project.folder.iterdir()) == [project.recipe]

    build(project, recipe("app"), env=either_way).succeeded()
    project.write(recipe("app", "broken"))
    before = everything_in(project.folder)
    result = build(project, env=either_way).failed(1, code="import-failed")
    assert statuses(result)["import broken"] == "failed"
    assert everything_in(project.folder) == before


def test_an_interrupted_check_changes_nothing(project, either_way):
    project.index.add(module("app"))
    build(project, recipe("app"), "--certify", "linked").succeeded()
    # The command's parent is the probe, whose parent is gpuenv.
    stop = "kill -TERM $(cut -d' ' -f4 /proc/$PPID/stat); sleep 200"
    project.write(recipe("app", check={"run": [stop]}))
    before = everything_in(project.folder)
    assert build(project, env=either_way).status == -signal.SIGTERM
    assert everything_in(project.folder) == before


def test_commands_run_in_the_recipes_folder_with_the_prefix_at_its_final_path(project, either_way):
    project.index.add(
        module("app", "import sys\ndef main(): print(sys.prefix)", scripts={"where": "app:main"})
    )
    project.write(recipe("app", check={"run": ["where", "cat beside.txt"], "imports": ["json"]}))
    (project.folder / "beside.txt").write_text("found")
    elsewhere = project.root / "another place"
    command = [GPUENV, "build", project.recipe, "--json", "--prefix", elsewhere]
    output = subprocess.check_output(command, cwd=project.home, env=project.env | either_way)
    details = {check["name"]: check["detail"] for check in json.loads(output)["certificate"]["checks"]}
    assert (details["where"], details["cat beside.txt"]) == (str(elsewhere), "found")
    assert "import json" in details

    subprocess.run([GPUENV, "certify", elsewhere], cwd=project.home, env=project.env, check=True)


def test_checks_have_no_network_and_none_of_the_callers_variables(project, namespaces):
    project.index.add(module("app"))
    outside = os.readlink("/proc/self/ns/net")
    commands = [f"test $(readlink /proc/self/ns/net) != '{outside}'", 'test -z "$SECRET"']
    result = build(project, recipe("app", check={"run": commands}), env={"SECRET": "1"}).healthy()
    assert [statuses(result)[command] for command in commands] == ["passed", "passed"]


def test_without_namespaces_a_build_says_so(project, no_namespaces):
    project.index.add(module("app"))
    result = build(project, recipe("app"), env=no_namespaces).succeeded()
    assert (result.json["level"], codes(result, "warning")) == ("loaded", ["no-sandbox"])
    assert "No permissions to create new namespace" in result.stderr


def test_two_large_libraries_are_imported_in_both_orders(project):
    padding = bytes(64_000_000)
    crash = "import os, sys\nif 'first' in sys.modules: os.abort()"
    for name, source in {"first": "", "second": crash}.items():
        files = {f"{name}/__init__.py": source, f"{name}/lib{name}.so": native.library() + padding}
        project.index.add(wheel(name, "1.0", files, tag=TAG))
    project.index.add(module("small"))
    result = build(project, recipe("first", "second", "small")).failed(1, code="import-order")
    assert {name: status for name, status in statuses(result).items() if ", then" in name} == {
        "import first, then second": "failed",
        "import second, then first": "passed",
    }
    assert "the other order works" in result.hints


def test_the_plan_computes_with_main_libraries_only_and_lists_cudnns_parts(project):
    project.index.add(*nvidia.all_wheels())
    needs = ["libcublas.so.12", "libcudnn.so.9"]
    extension = native.extension("app", nvidia.calls("cublas", "cudnn"), needs=needs)
    requires = nvidia.requirements("12.4", "9.1.0.70", ["cublas"])
    project.index.add(wheel("app", "1.0", {"app.so": extension}, requires=requires, tag=TAG))
    build(project, recipe("app"), "--certify", "linked").succeeded()
    plan = json.loads((project.prefix / ".gpuenv/probe.json").read_text())
    assert {library["soname"]: library["name"] for library in plan["libraries"]} == {
        "libcublas.so.12": "cublas",
        "libcublasLt.so.12": "libcublasLt",
        "libcudnn.so.9": "cudnn",
    }
    assert {"libcudnn_cnn.so.9", "libcudnn_ops.so.9"} <= set(plan["provided"])


def test_the_probe_is_needed_above_level_linked(project):
    project.index.add(module("app"))
    project.write(recipe("app"))
    alone = shutil.copy(GPUENV, project.home)
    project.execute(alone, "build", "app.yaml", "--json").failed(2, "beside gpuenv", code="no-probe")
    result = project.execute(alone, "build", "app.yaml", "--json", "--certify", "linked").succeeded()
    assert codes(result, "warning") == ["no-probe"]


@pytest.mark.parametrize(("glibc", "warnings"), [("2.17", ["probe-too-new"]), ("2.99", [])])
def test_a_probe_that_is_too_new_for_the_target_is_a_warning(project, glibc, warnings):
    project.channel.add(package("tool", "1.0", {"share/tool.txt": ""}))
    project.write(json.dumps({"system": ["tool"], "target": {"glibc": glibc}}))
    source = "int getentropy(void*, unsigned long); int main(void) { return getentropy(0, 0); }"  # glibc 2.25
    (project.home / "gpuenv-probe").write_bytes(native.program(source))
    result = project.execute(
        shutil.copy(GPUENV, project.home), "build", "app.yaml", "--json", "--certify", "linked"
    )
    assert codes(result.succeeded(), "warning") == warnings


def test_a_plain_build_takes_one_gpu_with_room_and_level_gpu_takes_all(cuda_project, with_driver):
    server = recipe("app", env={"FAKE_GPUS": "3", "FAKE_FREE": "0,4000"})
    cuda_project.write(server)
    said = cuda_project.gpuenv("build", "app.yaml", env=with_driver).succeeded().stdout
    assert [line.strip() for line in said.splitlines() if "right answers" in line] == [
        "right answers on Fake GPU 1"
    ]
    assert "2 other GPUs were not tried" in said
    build(cuda_project, None, "--certify", "gpu", env=with_driver).failed(1, "on GPU 0", code="out-of-memory")

    cuda_project.write(recipe("app", env={"FAKE_GPUS": "3", "FAKE_FREE": "0"}))
    said = cuda_project.gpuenv("build", "app.yaml", env=with_driver).succeeded().stdout
    assert "the GPU was not tried: every GPU is busy" in said


def test_an_environment_that_cannot_use_a_gpu_is_never_certified_for_one(project, with_driver):
    project.index.add(module("onnxruntime", version="1.20.0"))
    build(project, recipe("onnxruntime"), "--certify", "gpu", env=with_driver).failed(1, code="cpu-only")
    build(project, env=with_driver).succeeded()
    assert (
        project.gpuenv("certify", project.prefix, "--json", env=with_driver).succeeded().json["level"]
        == "loaded"
    )


@pytest.mark.parametrize(("wanted", "status", "severity"), [("kernels", 1, "error"), ("user", 0, "warning")])
def test_a_compiler_is_tried_for_the_targets_gpus_and_fails_a_build_that_names_it(
    project, wanted, status, severity
):
    project.index.add(module("kernels"), module("user", requires=["kernels"]))
    script = "from os import environ as e; assert e['FRUGAL'] and '90' not in e['GPUENV_PROBE_GPUS'].split()"
    knowledge = {
        "compile": [{"names": "kernels", "python": script}],
        "packages": [{"names": "kernels", "check-env": {"FRUGAL": "1"}}],
    }
    (project.home / "facts.yaml").write_text(json.dumps(knowledge))
    env = {"GPUENV_RECIPES": project.home}
    assert (
        statuses(build(project, recipe(wanted, target={"gpus": ["T4"]}), env=env))["compile with kernels"]
        == "passed"
    )
    result = build(project, recipe(wanted, target={"gpus": ["T4", "H100"]}), env=env)
    assert (result.status, codes(result, severity)) == (status, ["cannot-compile"])


def test_a_first_builds_checks_see_the_prefixs_nvcc_as_a_job_will(project):
    project.channel.add(package("compiler", "1.0", {"bin/nvcc": ""}))
    project.index.add(module("app", "import os, sys; assert os.environ['CUDA_HOME'] == sys.prefix"))
    build(project, recipe("app", system=["compiler"])).succeeded()
