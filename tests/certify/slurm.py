"""A real Slurm, with three nodes on loopback."""

import getpass
import os
import socket
import subprocess
import time
from pathlib import Path

NODES = ("n1", "n2", "n3")
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
TaskProlog={folder}/prolog
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
GresTypes=gpu
MpiDefault=none
MailProg=/bin/true
MessageTimeout=4
SlurmdParameters=config_overrides
{nodes}
PartitionName=gpu Nodes=ALL Default=YES State=UP
"""


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Slurm:
    def __init__(self, folder: Path):
        self.folder, self.daemons = folder, {}
        self.env = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": "/usr/bin:/bin:/usr/sbin"}
        port, *ports = free_ports(1 + len(NODES))
        line = "NodeName={} NodeHostname=localhost NodeAddr=127.0.0.1 Port={} CPUs=2 Gres=gpu:2"
        nodes = "\n".join(line.format(*each) for each in zip(NODES, ports, strict=True))
        settings = {
            "host": socket.gethostname().partition(".")[0],
            "user": getpass.getuser(),
            "folder": folder,
        }
        (folder / "slurm.conf").write_text(CONFIGURATION.format(port=port, nodes=nodes, **settings))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n")
        # The nodes use no cgroup, but would fail to choose a plugin where none is mounted.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "state").mkdir()
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o600)
        (folder / "prolog").write_text(
            f'#!/bin/sh\ncat "{folder}/$SLURMD_NODENAME.env" 2>/dev/null\nexit 0\n'
        )
        (folder / "prolog").chmod(0o755)

    def start(self):
        files = [f"--{kind}-file={self.folder}/{kind}" for kind in ("key", "pid", "log", "seed")]
        self._start("munge", "munged", "--foreground", "--force", f"--socket={self.folder}/munge", *files)
        self._await((self.folder / "munge").exists)
        self._start("controller", "slurmctld", "-D")
        for node in NODES:
            self._start(node, "slurmd", "-D", "-N", node)
        states = ["sinfo", "--noheader", "--Node", "--format=%t"]
        self._await(
            lambda: (
                subprocess.run(states, env=self.env, capture_output=True, text=True).stdout.split()
                == ["idle"] * len(NODES)
            )
        )

    def _start(self, name, *command):
        with (self.folder / f"{name}.out").open("w") as log:
            self.daemons[name] = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)

    def _await(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "\n".join(
                log.read_text() for log in self.folder.glob("*.out")
            )
            time.sleep(0.2)

    def set(self, node, **variables):
        """Gives the tasks on one node these variables."""
        (self.folder / f"{node}.env").write_text(
            "".join(f"export {name}={value}\n" for name, value in variables.items())
        )

    def stop(self, *names):
        for name in names or reversed(self.daemons):
            self.daemons[name].kill()
            self.daemons[name].wait()
