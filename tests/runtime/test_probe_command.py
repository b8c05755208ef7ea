"""Arguments, plans, the certificate's file, changed files and child processes."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from probe_harness import ROOT, clean_environment, run_probe


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--certify", "fast"], "linked, loaded or gpu"),
        (["--certify", "linked", "--system"], "a build's result"),
        (["--output"], "needs a value"),
        (["--timeout=0"], "whole seconds"),
        (["--timeout", "soon"], "whole seconds"),
        (["--system", "--prefix", "."], "cannot be combined"),
        (["--system=no"], "unknown argument"),
    ],
)
def test_bad_arguments_are_refused(probe, arguments, complaint):
    answer = run_probe(probe, "--json", *arguments)
    assert answer.status == 2
    assert complaint in answer.stderr
    assert answer.certificate["ok"] is False
    assert answer.findings("bad-arguments")


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        (None, "cannot read"),
        ("{", "parse error"),
        ("[]", "expected an object"),
        ("{}", "'format' is missing"),
        ('{"format": 2, "run": 5}', "format 2 is newer than this probe"),
        ('{"format": 1, "run": "true"}', "'run' has the wrong type"),
        ('{"format": 1, "python": "../python"}', "leaves the prefix"),
        ('{"format": 1, "libraries": [{"name": "cudnn"}]}', "no 'soname'"),
        ('{"format": 1, "imports": [{"module": "alpha"}]}', "'python' is null"),
    ],
)
def test_a_bad_plan_is_refused(prefix, plan, complaint):
    if plan is not None:
        prefix.write(".gpuenv/probe.json", plan)
    answer = run_probe(prefix.program)
    assert (answer.status, answer.stdout) == (2, "")
    assert complaint in answer.stderr


def test_the_manual_covers_every_flag(probe):
    manual = (ROOT / "docs/probe.md").read_text()
    flags = set(re.findall(r"--[a-z-]+", run_probe(probe, "--help").stdout))
    assert "--certify" in flags
    assert [flag for flag in flags if f"`{flag}" not in manual] == []


def test_the_prefix_is_found_through_a_link_and_keeps_the_certificate(prefix):
    prefix.finish()
    link = prefix.work / "link"
    link.symlink_to(prefix.program)
    answer = run_probe(link, "--json", "--certify=loaded")
    assert json.loads((prefix.path / ".gpuenv/certificate.json").read_text()) == answer.certificate
    expected = {"format": 1, "ok": True, "lock": "sha256:0123", "prefix": str(prefix.path)}
    assert expected.items() <= answer.certificate.items()


def test_only_an_output_that_was_asked_for_must_be_writable(prefix):
    (prefix.path / ".gpuenv/certificate.json").mkdir()
    answer = prefix.certify("--certify", "loaded")
    assert (answer.status, answer.findings("not-saved")[0]["severity"]) == (0, "note")
    assert prefix.run("--certify", "loaded", "--output", "absent/out.json").status == 2
    assert prefix.run("--certify", "loaded", "--output", "out.json").status == 0
    assert json.loads((prefix.work / "out.json").read_text())["ok"]


def test_the_table_shows_each_check_then_each_failure_with_its_cure(gpu_prefix):
    gpu_prefix.add_libraries("cublas")
    table = gpu_prefix.run(FAKE_FAULT="cublas:8").stdout
    assert "GPU 0: Fake GPU 0, capability 8.6, 16384 MiB" in table
    assert re.search(r"^loaded +open libcublas.so.12 +passed", table, re.MULTILINE)
    assert "error: libcublas.so.12 on GPU 0: cublasSgemm_v2 returned 8 [no-kernel]\nhint: rebuild" in table
    assert table.endswith("Not certified: reached only level loaded.\n")


def test_changed_files_are_a_warning_grouped_by_package(prefix):
    for name in ("grown", "touched", "gone", "archived"):
        prefix.add_module(name)
    prefix.plan["imports"] = []
    packages = prefix.path / "lib/site-packages"
    (prefix.path / "lib64").symlink_to("lib")
    prefix.write("share/tab\tin name", "")
    assert prefix.certify("--certify", "loaded").findings("files-changed") == []

    (packages / "grown.py").write_text("x = 1")
    os.utime(packages / "touched.py", (1, 1))
    (packages / "gone.py").unlink()
    os.utime(packages / "archived.py", ns=(0, (packages / "archived.py").stat().st_mtime_ns // 10**9 * 10**9))
    for name in ("later/a.py", "later/b.py", "later/__pycache__/a.pyc"):
        prefix.write(f"lib/site-packages/{name}", "")
    answer = prefix.certify("--certify", "loaded")
    assert answer.status == 0
    assert answer.certificate["changes"] == {
        "added": ["lib/site-packages/later/a.py", "lib/site-packages/later/b.py"],
        "changed": ["lib/site-packages/grown.py", "lib/site-packages/touched.py"],
        "removed": ["lib/site-packages/gone.py"],
    }
    (warning,) = answer.findings("files-changed")
    groups = ["gone: 1 removed", "grown: 1 changed", "later: 2 added", "touched: 1 changed"]
    assert warning["message"].splitlines()[1:] == groups

    skipped = prefix.certify("--skip-files")
    assert (skipped.certificate["files_compared"], skipped.findings("files-changed")) == (False, [])


def test_a_missing_list_of_files_is_a_warning_and_a_malformed_one_an_error(prefix):
    prefix.finish()
    (prefix.path / ".gpuenv/files.tsv").unlink()
    assert run_probe(prefix.program, "--json").findings("files-unknown")
    prefix.write(".gpuenv/files.tsv", "f\tbig\t0\tpackage\tpath\n")
    assert prefix.run().status == 2


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(pid_file):
    try:
        return Path(f"/proc/{int(pid_file.read_text())}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_command_that_never_stops_talking_times_out_with_all_it_started(prefix):
    prefix.plan["run"] = ["sleep 60 & echo $! > pid; yes"]
    assert [code for _, code in prefix.certify("--timeout", "1").failures] == ["timeout"]
    assert eventually(lambda: has_ended(prefix.work / "pid"))


def test_a_background_process_that_holds_the_pipes_does_not_delay_the_result(prefix):
    prefix.plan["run"] = ["sleep 60 & echo $! > pid"]
    assert prefix.certify("--timeout", "20", "--certify", "loaded").status == 0
    assert eventually(lambda: has_ended(prefix.work / "pid"))


def test_a_signal_ends_the_running_check_and_leaves_nothing_behind(prefix):
    prefix.plan["run"] = ["sleep 60 & echo $! > new; mv new pid; wait"]
    prefix.finish()
    with subprocess.Popen(
        [prefix.program], cwd=prefix.work, env=clean_environment(TMPDIR=prefix.host)
    ) as probe:
        assert eventually((prefix.work / "pid").exists)
        probe.terminate()
    assert probe.returncode == -signal.SIGTERM
    assert eventually(lambda: has_ended(prefix.work / "pid"))
    assert list(prefix.host.iterdir()) == []


def test_the_probe_needs_only_glibc_and_holds_no_path_of_its_build(probe):
    dynamic = subprocess.run(["readelf", "-d", probe], capture_output=True, text=True, check=True).stdout
    needed = set(re.findall(r"\(NEEDED\).*\[(.*?)\.so", dynamic))
    assert {"libc"} <= needed <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64"}
    assert not re.search(r"\((RPATH|RUNPATH)\)", dynamic)
    assert os.fsencode(ROOT / "runtime") not in probe.read_bytes()


@pytest.mark.skipif(
    not os.environ.get("GPUENV_REQUIRE_PORTABLE_PROBE"),
    reason="the system's compiler may have built the probe",
)
def test_the_portable_probe_needs_nothing_newer_than_glibc_2_17(probe):
    needs = subprocess.check_output(["readelf", "--version-info", "--wide", probe], text=True)
    names = set(re.findall(r"Name: (\S+)", needs))
    assert all(re.fullmatch(r"GLIBC_[\d.]+", name) for name in names), names
    assert max(tuple(map(int, name.removeprefix("GLIBC_").split("."))) for name in names) <= (2, 17)
