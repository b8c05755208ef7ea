"""Builds under seeded faults. GPUENV_FAULT_ROUNDS=200 makes the long run."""

import hashlib
import os
import random
import signal
import subprocess
import threading
import time
from dataclasses import replace

import pytest
from kit.project import GPUENV
from kit.server import Fault
from kit.wheels import wheel
from ship.ship_harness import Layout, on_base, write_base

ROUNDS = int(os.environ.get("GPUENV_FAULT_ROUNDS", 6))
BUILD = ("build", "app.yaml", "--certify", "linked", "--prefix", "env", "--image", "out", "--no-bytecode")
SIZE = 4_000_000
FAULTS = [
    Fault(times=2, cut_after=SIZE // 3),
    Fault(times=1, cut_after=SIZE // 2, ignore_range=True),
    Fault(times=1, cut_after=SIZE // 2, stall=True),
    Fault(times=1, cut_after=SIZE // 2, other=True),
    Fault(times=1, corrupt=True),
    Fault(times=2, status=429, retry_after=0),
    Fault(times=1, status=503, retry_after=1),
    Fault(times=1, status=403),
]


def large(version):
    return wheel("big", version, {"big/__init__.py": "", "big/data": random.Random(version).randbytes(SIZE)})


def state(project):
    """The prefix, the lock and the image."""
    prefix = hashlib.sha256()
    for path in sorted((project.folder / "env").rglob("*")):
        if path.is_file() and path.name != "files.tsv":  # it holds the files' times
            prefix.update(bytes(path) + path.read_bytes())
    image = Layout(project.folder / "out")
    for layer in image.layers:
        image.blob(layer)
    return prefix.hexdigest(), project.lock_file.read_text(), image.entry["digest"]


def test_whatever_happens_each_output_is_the_old_or_the_new_and_the_next_build_is_right(project):
    write_base(project.folder / "base")
    project.index.add(large("1"), large("2"))
    states, seconds = {}, 0
    for version in "12":
        project.write(on_base(f"big=={version}"))
        started = time.monotonic()
        project.gpuenv(*BUILD).succeeded()
        seconds = max(seconds, time.monotonic() - started)
        states[version] = state(project)

    for seed in range(ROUNDS):
        chance, version = random.Random(seed), "12"[seed % 2]
        project.write(on_base(f"big=={version}"))
        project.gpuenv("cache", "prune", "--all").succeeded()
        path = project.index.file_path(large(version))
        project.server.faults = {path: replace(chance.choice(FAULTS))} if chance.random() < 0.5 else {}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([GPUENV, *BUILD], cwd=project.folder, env=project.env, **quiet) as build:
            time.sleep(chance.uniform(0, seconds))
            build.kill()
        assert all(part in whole for part, *whole in zip(state(project), *states.values(), strict=True)), seed
        project.server.faults = {}
        project.gpuenv(*BUILD).succeeded()
        assert state(project) == states[version], seed


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if not fault.stall])
def test_each_fault_is_overcome_or_leaves_the_old_outputs(project, fault):
    write_base(project.folder / "base")
    project.index.add(large("1"), large("2"))
    states = {}
    for version in "21":
        project.write(on_base(f"big=={version}"))
        project.gpuenv(*BUILD).succeeded()
        states[version] = state(project)
    project.gpuenv("cache", "prune", "--all").succeeded()
    project.write(on_base("big==2"))
    project.server.faults = {project.index.file_path(large("2")): replace(fault)}
    status = project.gpuenv(*BUILD).status
    assert status == (3 if fault.corrupt or fault.other or fault.status == 403 else 0)
    assert state(project) == states["1" if status else "2"]
    project.gpuenv(*BUILD).succeeded()
    assert state(project) == states["2"]


@pytest.mark.parametrize("meanwhile", ["nothing", "ranges ignored", "the kept part damaged"])
def test_the_next_run_fetches_only_the_rest(project, meanwhile):
    project.index.add(big := large("1"))
    path = project.index.file_path(big)
    # The server sends nine tenths, and is then gone for good.
    project.server.files[path] = lambda: (
        project.server.faults.update({path: Fault(status=503, retry_after=0)}) or big.content
    )
    project.server.faults[path] = Fault(times=1, cut_after=SIZE * 9 // 10)
    project.build("packages: [big]").failed(3, code="network")

    project.server.files[path] = big.content
    project.server.faults[path] = Fault(ignore_range=meanwhile == "ranges ignored")
    kept = max((project.cache / "downloads/v1").iterdir(), key=lambda file: file.stat().st_size)
    if meanwhile == "the kept part damaged":
        kept.write_bytes(kept.read_bytes()[::-1])
    project.server.log.clear()
    project.build().succeeded()
    assert (sum(request.sent for request in project.server.requests(path)) < SIZE / 5) == (
        meanwhile == "nothing"
    )
    assert not kept.exists()


@pytest.mark.parametrize(
    ("content", "before_download"),
    [(random.randbytes(SIZE * 4), True), (bytes(SIZE * 4), False)],
    ids=["foreseen", "on the way"],
)
def test_a_full_disk_is_named_and_leaves_nothing(project, namespaces, content, before_download):
    project.index.add(wheel("big", "1", {"data": content}))
    project.write("packages: [big]")
    project.cache.mkdir()
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(SIZE * 5), "--tmpfs", project.cache]
    project.execute(*small, GPUENV, "build", "app.yaml", "--json").failed(3, code="disk")
    assert (project.downloads() == []) == before_download
    assert [path.name for path in project.folder.iterdir()] == ["app.yaml"]


def test_ctrl_c_ends_a_stalled_download(project):
    project.index.add(big := large("1"))
    asked, released = threading.Event(), threading.Event()
    project.server.files[project.index.file_path(big)] = lambda: (asked.set(), released.wait(), big.content)[
        2
    ]
    project.write("packages: [big]")
    # A suite that runs as a shell's background job would pass on that the signal is to be ignored.
    command = ["env", "--default-signal=INT", GPUENV, "build", "app.yaml", "-q"]
    with subprocess.Popen(command, cwd=project.folder, env=project.env) as build:
        asked.wait()
        build.send_signal(signal.SIGINT)
        status = build.wait()
    released.set()
    assert status == -signal.SIGINT
    assert not project.lock_file.exists()
