"""Finding out whether torchrun or srun has started DPPO's workers already."""

import os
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
        host = os.environ.get("MASTER_ADDR")
        if host is None:
            command = ["scontrol", "show", "hostnames", os.environ["SLURM_STEP_NODELIST"]]
            host = subprocess.check_output(command, text=True).split()[0]
        # Jobs that share a node get different ports.
        port = os.environ.get("MASTER_PORT") or 20_000 + int(os.environ["SLURM_JOB_ID"]) % 10_000
        return f"tcp://{host}:{port}"


def outer_launch(config: Config) -> Launch | None:
    if config.algo.topology == "averaged":
        for rank, size in (("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")):
            if rank in os.environ and int(os.environ.get(size, 1)) > 1:
                return Launch(int(os.environ[rank]), int(os.environ[size]))
    return None
