"""Times the planning of a large sweep, its status, and how busy a local sweep keeps the cores.

python benchmarks/sweeps.py [planning] [cores]
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from rlexp.processes.cores import available_cores

GRID = "env=cartpole", "num_envs=1,2,4,8,16", "algo.lr=1e-4,2e-4,3e-4,4e-4", "seed=range(500)"
BUSY = "env=cartpole", "total_steps=500_000", "seed=range(100)"

# The whole command, up to the moment when its runs would be started or submitted.
PLAN_ONLY = """
import rlexp.cli.main, rlexp.sweep.launch
rlexp.sweep.launch.dispatch = lambda *_: None
rlexp.cli.main.main()
"""


class Cost(NamedTuple):
    wall: float
    cpu: float  # Of the processes that were waited for. Far below `wall` on a busy machine.

    def __str__(self) -> str:
        return f"{self.wall:6.2f} s ({self.cpu:.2f} s of CPU)"


def timed(*arguments: str, program: tuple[str, str] = ("-m", "rlexp")) -> Cost:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall_before, cpu_before = time.perf_counter(), cpu()
    result = subprocess.run([sys.executable, *program, *arguments], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return Cost(time.perf_counter() - wall_before, cpu() - cpu_before)


def planning() -> None:
    print("10,000 runs")
    print("  dry run:                  ", timed("sweep", *GRID, "dry_run=true"))
    for label in ("plan and write folders:   ", "the same command again:   "):
        print(f"  {label}", timed("sweep", *GRID, "output_dir=grid", program=("-c", PLAN_ONLY)))
    print("  status:                   ", timed("status", "grid"))


def cores() -> None:
    timed("train", "env=cartpole", "total_steps=4096")  # So that nothing is compiled below.
    cost = timed("sweep", *BUSY, "wandb.mode=disabled", "output_dir=busy")
    summaries = [json.loads(path.read_bytes()) for path in Path("busy").glob("*/summary.json")]
    training = sum(summary["train_seconds"] for summary in summaries)
    busy = training / cost.wall / available_cores()
    print(f"{len(summaries)} runs of 500,000 CartPole steps on {available_cores()} cores")
    print(f"  with the report: {cost.wall:.1f} s, in which the cores were {busy:.0%} busy training")


def main() -> None:
    parts = {"planning": planning, "cores": cores}
    if not set(sys.argv[1:]) <= parts.keys():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
