"""A private SLURM cluster of two nodes on 127.0.0.1, which lasts as long as a `with` block."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from support import eventually

MAX_ARRAY_SIZE = 3
_SEARCHED = f"{os.environ['PATH']}:/usr/sbin"

_CONFIG = """
ClusterName=rlexp
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
# A job that is requeued waits for its credential to expire, and 5 s is the least.
AuthInfo=socket={home}/munge.socket,cred_expire=5
StateSaveLocation={home}
SlurmctldPidFile={home}/controller.pid
SlurmdSpoolDir={home}/%n
SlurmdPidFile={home}/%n.pid
# Containers have no cgroups to give, and the nodes need not be as large as they claim.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1
KillWait=20
EnforcePartLimits=ALL
MinJobAge=3600
MaxArraySize={max_array_size}
NodeName=first NodeAddr=127.0.0.1 Port={ports[1]} CPUs=6 RealMemory=8000
NodeName=second NodeAddr=127.0.0.1 Port={ports[2]} CPUs=6 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES
"""


def what_is_missing():
    for program in ("munged", "slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program, path=_SEARCHED):
            return f"{program} is not installed"
    # SLURM listens on the address of the host's name, whatever its config says.
    if not socket.gethostbyname(socket.gethostname()).startswith("127.0.0.1"):
        return "the host's name does not stand for 127.0.0.1"
    return None


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@contextmanager
def private_cluster(max_array_size=MAX_ARRAY_SIZE):
    with ExitStack() as stack:
        # Not pytest's folder, whose path can be too long for a socket.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        log = stack.enter_context((home / "log").open("w"))

        def start(program, *arguments):
            command = [shutil.which(program, path=_SEARCHED), *arguments]
            daemon = subprocess.Popen(command, stdout=log, stderr=log, cwd=home)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)
            return daemon

        names = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser()}
        text = _CONFIG.format(home=home, ports=_ports(3), max_array_size=max_array_size, **names)
        (home / "slurm.conf").write_text(text)
        stack.enter_context(mock.patch.dict(os.environ, SLURM_CONF=str(home / "slurm.conf")))
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(os.urandom(64))

        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        munge = "--foreground", "--force", "--origin=127.0.0.1", f"--socket={home}/munge.socket"
        daemons = [start("munged", *munge, *files)]
        eventually((home / "munge.socket").exists, seconds=30)
        daemons.append(start("slurmctld", "-D"))
        eventually((home / "controller.pid").exists, seconds=30)
        daemons += [start("slurmd", "-D", "-N", node) for node in ("first", "second")]

        def is_up():
            assert all(each.poll() is None for each in daemons), (home / "log").read_text()
            return slurm("sinfo", "-h", "--partition=main", "--format=%D %t").strip() == "2 idle"

        eventually(is_up, seconds=60)
        stack.callback(_end_jobs)
        yield


def _ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def _end_jobs():
    slurm("scancel", "--partition=main")
    eventually(lambda: not slurm("squeue", "--noheader"), seconds=60)
