"""`certify --slurm` on a real Slurm, and `certify --compare`. The GPUs are the fake driver's."""

import json
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from certify_harness import build, codes, recipe
from kit.project import GPUENV
from slurm import Slurm


@pytest.fixture
def built(cuda_project, with_driver):
    build(cuda_project, recipe("app", runpath="overridable")).succeeded()
    del cuda_project.env["CUDA_VISIBLE_DEVICES"]
    cuda_project.env |= {"LD_LIBRARY_PATH": with_driver["LD_LIBRARY_PATH"], "FAKE_GPUS": "2"}
    return cuda_project


@pytest.fixture
def slurm(built):
    if not shutil.which("slurmd", path="/usr/sbin"):
        pytest.skip("Slurm is not installed")
    # Not in tmp_path, which is too long for a socket's name.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        cluster = Slurm(Path(folder))
        built.env |= cluster.env
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()


@pytest.fixture
def other_driver(fake_cuda, tmp_path):
    (folder := tmp_path / "other-driver").mkdir()
    shutil.copy(fake_cuda / "driver/libcuda.so.1", folder / "libcuda.so.535.54.03")
    (folder / "libcuda.so.1").symlink_to("libcuda.so.535.54.03")
    return folder


def on_nodes(project, *arguments):
    return project.gpuenv("certify", project.prefix, "--slurm", "-N", "3", *arguments, "--json")


def groups(result):
    return {" ".join(group["nodes"]): group["differences"] for group in result.json["groups"]}


def test_like_nodes_are_one_row_and_the_odd_one_is_named(built, slurm, other_driver, fake_cuda):
    certificate = (built.prefix / ".gpuenv/certificate.json").read_bytes()
    table = (
        built.gpuenv("certify", built.prefix, "--slurm", "--nodes=3", "--certify", "gpu").succeeded().stdout
    )
    assert len(table.splitlines()) == 2
    assert table.splitlines()[1].split("  ")[:3] == ["n1, n2 and n3", "level gpu", "550.54.14"]
    assert (built.prefix / ".gpuenv/certificate.json").read_bytes() == certificate

    for variables, status, difference in (
        ({"LD_LIBRARY_PATH": other_driver}, 0, "another driver"),
        ({"FAKE_GPUS": 1}, 1, "a missing GPU"),
        ({"FAKE_GPUS": 0}, 1, "a missing GPU"),
        ({"FAKE_FAULT": "cudart:wrong"}, 1, "wrong-result"),
        ({"LD_LIBRARY_PATH": f"{fake_cuda}/toolkit:{fake_cuda}/driver"}, 1, "host-library"),
    ):
        slurm.set("n2", **variables)
        result = on_nodes(built)
        assert (result.status, groups(result)["n1 n3"], groups(result)["n2"][0]) == (status, [], difference)
        assert all(finding["message"].startswith("n2: ") for finding in result.json["findings"])


def test_a_node_that_is_down_has_no_answer_and_the_others_are_still_checked(built, slurm):
    slurm.stop("n3")
    result = on_nodes(built).failed(1, "n3: no answer", code="no-answer")
    assert groups(result) == {"n1 n2": [], "n3": ["no answer"]}


def test_a_node_that_hangs_is_given_up(built, slurm, tmp_path):
    # Opening a pipe that nobody writes to blocks the loader, as a stuck file system does.
    built.execute("mkfifo", tmp_path / "libc.so.6").succeeded()
    slurm.set("n1", LD_LIBRARY_PATH=tmp_path)
    assert groups(on_nodes(built, "--timeout", "2").failed(1)) == {"n2 n3": [], "n1": ["no answer"]}


def test_in_a_job_of_many_tasks_each_node_is_probed_once(built, slurm, tmp_path):
    job = [
        "salloc",
        "--nodes=2",
        "--ntasks=4",
        GPUENV,
        "certify",
        built.prefix,
        "--slurm",
        "--json",
        "--one-gpu",
    ]
    result = built.execute(*job, env={"FAKE_CONTEXTS": tmp_path / "many"}).succeeded()
    assert [node["name"] for node in result.json["nodes"]] == ["n1", "n2"]
    built.gpuenv("certify", built.prefix, "--one-gpu", env={"FAKE_CONTEXTS": tmp_path / "one"}).succeeded()
    assert (tmp_path / "many").read_text() == 2 * (tmp_path / "one").read_text()


def test_sruns_refusal_is_passed_on(built, slurm):
    on_nodes(built, "--partition", "none-such").failed(1, "nvalid partition", code="no-answer")
    built.gpuenv("certify", built.prefix, "--slurm", env={"PATH": "/nowhere"}).failed(2, "srun", "--compare")


def save(project, name, **variables) -> dict:
    text = project.execute(project.prefix / "bin/gpuenv-probe", "--json", env=variables).stdout
    (project.folder / name).write_text(text)
    return json.loads(text)


def compare(project, *arguments):
    return project.gpuenv("certify", "--json", "--compare", *arguments)


def test_certificates_are_compared_however_they_were_saved(built):
    text = json.dumps(save(built, "plain"), indent=2)
    (built.folder / "log").write_text(
        f'Defaulted container "work"\n{{"level": "info"}}\n{text}\ntraining starts\n'
    )
    (built.folder / "windows").write_text(text, "utf-16", newline="\r\n")
    (built.folder / "compact").write_text(json.dumps(json.loads(text)))
    (built.folder / "wrapped").write_text(built.gpuenv("certify", built.prefix, "--json").stdout)
    names = ["plain", "log", "windows", "compact", "wrapped"]
    assert groups(compare(built, *names).healthy()) == {" ".join(names): []}

    (built.folder / "empty").write_text("")
    (built.folder / "cut").write_text(text[:300])
    result = compare(built, "plain", "empty", "cut").failed(1, code="no-answer")
    assert groups(result) == {socket.gethostname(): [], "empty cut": ["no answer"]}


def test_nodes_go_by_their_hosts_names_and_the_broken_are_odd_however_many(built):
    for name, fault in {"a": "cudart:wrong", "b": "cudart:wrong", "c": "", "d": ""}.items():
        certificate = save(built, name, FAKE_FAULT=fault)
        certificate["host"]["name"] = "pod-" + name
        certificate["lock"] += "0" * (name == "d")
        (built.folder / name).write_text(json.dumps(certificate))
    result = compare(built, *"abcd").failed(1)
    assert list(groups(result).items()) == [
        ("pod-c", []),
        ("pod-d", ["another lock"]),
        ("pod-a pod-b", ["wrong-result"]),
    ]


def test_a_demanded_level_holds_for_nodes_that_are_all_alike(built):
    save(built, "a", FAKE_GPUS=0)
    compare(built, "a").healthy()
    assert codes(compare(built, "a", "--certify", "gpu").failed(1), "error") == ["odd-node"]


def test_a_released_certificate_can_be_compared(project):
    released = Path(__file__).parents[1] / "formats/v1/certificate.json"
    assert compare(project, released).json["groups"][0]["level"] == json.loads(released.read_text())["level"]


def test_mistakes_name_their_cure(project):
    compare(project, "absent.json").failed(2, "absent.json", code="bad-certificate")
    compare(project).failed(2, "FILE")
    project.gpuenv("certify", "env", "--compare", "a").failed(2, "no prefix")
    project.gpuenv("certify").failed(2, "prefix is required")


def test_a_missing_gpu_is_named_though_most_nodes_lack_it(built):
    for name, count in {"a": 7, "b": 7, "c": 8}.items():
        save(built, name, FAKE_GPUS=count)
    assert groups(compare(built, *"abc").failed(1)) == {"c": [], "a b": ["a missing GPU"]}


def test_a_certificate_for_one_gpu_does_not_stand_for_all(built):
    save(built, "all")
    (built.folder / "one").write_text(built.gpuenv("certify", built.prefix, "--one-gpu", "--json").stdout)
    assert "1 not tried" in built.gpuenv("certify", "--compare", "one").succeeded().stdout
    result = compare(built, "one", "all", "--certify", "gpu").failed(1, "1 of 2 GPUs")
    assert groups(result) == {"all": [], "one": ["untried GPUs"]}


def test_a_long_error_reaches_the_table_whole(built, slurm):
    plan = json.loads((file := built.prefix / ".gpuenv/probe.json").read_text())
    plan["gpu_checks"] = [{"package": "app", "python": "raise ValueError('x' * 3000)"}]
    file.write_text(json.dumps(plan))
    on_nodes(built).failed(1, "x" * 3000, code="check-failed")


def test_gpus_for_each_task_do_not_hide_the_rest_of_a_node(built, slurm):
    job = ["sbatch", "--wait", "--nodes=2", "--ntasks-per-node=2", "--gpus-per-task=1", "--output=report"]
    built.execute(*job, "--wrap", f"'{GPUENV}' certify '{built.prefix}' -q --json --slurm").succeeded()
    (group,) = json.loads((built.folder / "report").read_text())["groups"]
    assert len(group["gpus"]) == 2
