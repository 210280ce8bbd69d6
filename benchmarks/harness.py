"""What the benchmarks share: running a command on a clock, and Markdown tables."""

import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

RLEXP = sys.executable, "-m", "rlexp"
# These would override the kernels that the libraries choose for this CPU.
UNSET = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "XLA_FLAGS"


class Process(NamedTuple):
    stdout: str
    wall_s: float
    peak_mib: float


def progress(message):
    print(message, file=sys.stderr, flush=True)


def execute(command, **extra_env):
    env = {key: value for key, value in os.environ.items() if key not in UNSET} | extra_env
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(command, env=env, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)  # Unlike wait(), gives this child's peak RSS.
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if child.returncode:
            sys.exit(f"{err.read()}\nExit {child.returncode}: {shlex.join(map(str, command))}")
        return Process(out.read(), wall_s, usage.ru_maxrss / 1024)


def run_rlexp(overrides, command="train", **env):
    """A run's summary and last row of metrics, and the process's figures. Of a sweep's, one."""
    with tempfile.TemporaryDirectory() as folder:
        # A logged-in user's benchmark runs should not be uploaded.
        quiet = [] if "wandb.mode" in overrides else ["wandb.mode=disabled"]
        process = execute(
            [*RLEXP, command, *overrides.split(), *quiet, f"output_dir={folder}"], **env
        )
        metrics = min(Path(folder).rglob("metrics.jsonl"))
        summary = json.loads(metrics.with_name("summary.json").read_text())
        return summary | json.loads(metrics.read_text().splitlines()[-1]) | process._asdict()


def take_turns(run, sides, repeats):
    """Each side's results of `run(side, turn)`. A change in the machine's speed reaches all."""
    results = {side: [] for side in sides}
    for turn in range(repeats):
        for side, runs in results.items():
            runs.append(run(side, turn))
    return results


def spread(values, spec=",.0f"):
    return f"{median(values):{spec}} ({min(values):{spec}}–{max(values):{spec}})"


def row(cells):
    return f"| {' | '.join(cells)} |"


def table(header, rows):
    return "\n".join(map(row, (header, ["---"] * len(header), *rows)))


def cpu_model():
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    info = {key.strip(): value.strip() for key, _, value in lines}
    if "model name" not in info:
        return platform.machine()
    # Virtual machines often give only the brand as the name.
    return f"{info['model name']} (family {info.get('cpu family')}, model {info.get('model')})"
