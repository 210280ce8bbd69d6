"""What rlexp's own parts cost, at small and large sizes."""

import argparse
import io
import json
import os
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np
import psutil
from harness import RLEXP, cpu_model, execute, run_rlexp, spread, table, take_turns

import rlexp
from rlexp.arrays import allocate
from rlexp.config.compose import compose
from rlexp.config.overrides import respell
from rlexp.envs.batch import Copies, step_fields
from rlexp.envs.crew import Crew
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.pool import WorkerPool
from rlexp.envs.supervisor import Supervisor
from rlexp.processes.cores import available_cores
from rlexp.training.prepare import prepare


@contextmanager
def our_stepper(env_id, copies):
    config = prepare(compose(respell([f"env.id={env_id}", "env.compiled=false"]))).env
    slices = Copies(0, range(copies), copies).split(available_cores())
    with Supervisor(config.timeout_s).running() as supervisor:
        spaces = probe_spaces(EnvMaker(config), supervisor.activity)
        with Crew(config, spaces, slices, supervisor) as crew:
            pool = WorkerPool(crew, config, spaces, copies)
            pool.first_obs()
            arrays = list(allocate(step_fields(config, spaces, copies)).values())
            yield lambda: pool.step(*arrays)


@contextmanager
def gymnasiums_stepper(env_id, copies):
    options = {"copy": False, "context": "fork", "autoreset_mode": "SameStep"}
    with closing(
        gymnasium.make_vec(env_id, copies, "async", options, disable_env_checker=True)
    ) as envs:
        envs.reset(seed=0)
        actions = np.zeros(envs.action_space.shape, envs.action_space.dtype)
        yield lambda: envs.step(actions)


def calls_per_second(call):
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 0.6:
        call()
        calls += 1
    return calls / elapsed


def stepping(repeats):
    """`async` alone with constant actions, beside Gymnasium's `AsyncVectorEnv`."""
    rows = []
    for env_id in ("CartPole-v1", "Ant-v5"):
        for copies in (8, 64, 256):
            with gymnasiums_stepper(env_id, copies) as theirs, our_stepper(env_id, copies) as ours:
                turns = [list(map(calls_per_second, (ours, theirs))) for _ in range(1 + repeats)]
            speeds = copies * np.array(turns[1:]).T
            ratio = f"{median(speeds[0]) / median(speeds[1]):.1f}×"
            rows.append([env_id, str(copies), *map(spread, speeds), ratio])
    return table(["env", "copies", "rlexp steps/s", "Gymnasium steps/s", "ratio"], rows)


def copies(repeats):
    """Time per sample and memory as N grows, first at one B and then with B."""
    rows = []
    for num_envs, steps in [(1, 65536), (16, 4096), (1024, 64), (65536, 1), (65536, 16)]:
        overrides = f"env=cartpole num_envs={num_envs} steps_per_update={steps} total_steps={2**20}"
        # The noise scale is measured at least once, which would be a third of a single update.
        runs = [run_rlexp(f"{overrides} diagnostics.every=0") for _ in range(repeats)]
        micros = spread([1e6 / run["steps_per_second"] for run in runs], ".2f")
        rows.append([f"{num_envs:,} × {steps:,}", micros, f"{runs[0]['peak_mib']:.0f}"])
    return table(["N × T", "µs a sample", "MiB"], rows)


def commands(repeats):
    """Whole processes."""

    def wall(arguments, status=0):
        start = time.perf_counter()
        done = subprocess.run([*RLEXP, *arguments.split()], capture_output=True, check=False)
        assert done.returncode == status, done.stderr
        return time.perf_counter() - start

    short = "env=cartpole total_steps=1e4"
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (run_rlexp(short, NUMBA_CACHE_DIR=cache) for _ in range(1 + repeats))
    rows = [
        [f"`train {short}`, {label}", spread([r["wall_s"] for r in runs], ".2f"), f"{peak:.0f}"]
        for label, runs in (("first ever", [cold]), ("once compiled", warm))
        for peak in [max(run["peak_mib"] for run in runs)]
    ]
    execute([*RLEXP, "train", *short.split(), "wandb.mode=disabled", "output_dir=short"])
    for each in [("--help",), ("sweep --help",), ("status short",), ("train num_envs=0", 2)]:
        rows.append([f"`{each[0]}`", spread([wall(*each) for _ in range(repeats)], ".2f"), ""])
    return table(["`rlexp …`", "seconds", "MiB"], rows)


def watching(repeats):
    """What evaluation, checkpoints and W&B add to a run."""
    rows = []
    extras = "eval.points=10", "checkpoint_every_s=0.2", "wandb.mode=offline"
    for run in ("env=cartpole total_steps=512000", "env=hopper num_envs=64 total_steps=10240"):
        sides = {f"{run} eval.points=0 {extra}": extra for extra in ("seed=0", *extras)}
        for side, runs in take_turns(lambda side, _: run_rlexp(side), sides, repeats).items():
            seconds = ([each[key] for each in runs] for key in ("train_seconds", "wall_s"))
            rows.append(
                [f"`{run}`", f"`{sides[side]}`", *(spread(each, ".2f") for each in seconds)]
            )
    return table(["run", "with", "training, s", "whole process, s"], rows)


def soak(_):
    """Memory and open files of one process, through many short runs and one long one."""
    own, rows = psutil.Process(), []

    def note(when, process):
        rows.append([when, f"{process.memory_info().rss / 2**20:.0f}", str(process.num_fds())])

    short = "env=cartpole", "total_steps=1024", "eval.points=1", "wandb.mode=disabled"
    for number in range(1, 1001):
        backend = "sync" if number % 50 else "async" if number % 100 else "runners"
        with redirect_stdout(io.StringIO()):
            rlexp.train(*short, f"seed={number}", f"backend={backend}", f"output_dir=soak/{number}")
        if number in (100, 1000):
            note(f"after {number:,} short runs", own)

    long = "env=cartpole", "algo=a2c", "num_envs=64", "steps_per_update=16", "total_steps=1e8"
    command = [*RLEXP, "train", *long, "wandb.mode=disabled", "output_dir=long"]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    summary = Path("long/summary.json")
    for steps in (10**7, 9 * 10**7):
        while not summary.exists() or json.loads(summary.read_text())["env_steps"] < steps:
            assert process.poll() is None
            time.sleep(0.2)
        note(f"{steps:,} steps into a run of 100,000,000", process)
    assert process.wait() == 0
    return table(["when", "MiB", "open files"], rows)


def main():
    sections = {each.__name__: each for each in (stepping, copies, commands, watching, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(cpu_model())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in args.only:
            print(f"\n## {name}\n\n{sections[name](args.repeats)}", flush=True)


if __name__ == "__main__":
    main()
