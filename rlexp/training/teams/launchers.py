"""Finding out whether torchrun or srun has started DPPO's workers already."""

import os
import re
import subprocess
from typing import NamedTuple

from rlexp.config.schema import Config


class Launch(NamedTuple):
    rank: int
    size: int

    def url(self) -> str:
        """Where the ranks meet, as `torch.distributed` spells it."""
        if "RANK" in os.environ:
            return "env://"
        host = os.environ.get("MASTER_ADDR") or _first_node_address()
        # Jobs that share a node get different ports.
        port = os.environ.get("MASTER_PORT") or 20_000 + int(os.environ["SLURM_JOB_ID"]) % 10_000
        return f"tcp://{host}:{port}"


def _first_node_address() -> str:
    """A node's name in SLURM need not be a host name."""

    def show(*what: str) -> str:
        return subprocess.check_output(["scontrol", "show", *what], text=True)

    name = show("hostnames", os.environ["SLURM_STEP_NODELIST"]).split()[0]
    address = re.search(r"NodeAddr=(\S+)", show("node", name))
    return address[1] if address else name


def outer_launch(config: Config) -> Launch | None:
    if config.algo.topology == "averaged":
        for rank, size in (("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")):
            if rank in os.environ and int(os.environ.get(size, 1)) > 1:
                return Launch(int(os.environ[rank]), int(os.environ[size]))
    return None
