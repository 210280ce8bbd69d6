import csv
import os
import signal
from pathlib import Path

import pytest
from support import alive, cli, eventually, has_rows, shape, started, summary, toy, train

import rlexp


def test_a_sweep_runs_what_it_can_and_ends_in_a_comparison():
    common = "env=cartpole", "total_steps=5120"
    result = cli("sweep", *common, "num_envs=1,3,16", "seed=0,1", "output_dir=sweep")
    assert result.returncode == 0
    assert "Skipped num_envs=3" in result.stdout and "IQM" in result.stdout
    assert Path("sweep/report/comparison.png").stat().st_size
    with Path("sweep/report/cells.csv").open() as file:
        cells = [(row["num_envs"], row["seeds"]) for row in csv.DictReader(file)]
    assert cells == [("1", "2"), ("16", "2")]
    assert len(rlexp.load_runs("sweep")) == 4
    # A warm worker gives what a process of its own gives.
    alone = train(*common, "num_envs=16", "seed=1")
    assert summary("sweep/N16-seed1")["weights_sha256"] == alone.summary["weights_sha256"]


def test_failed_runs_do_not_stop_the_others_and_are_all_listed():
    faults = "env.kwargs.fault=raise,nan_reward,exit,none"
    result = cli("train", "-m", *toy("Faulty"), faults, *shape(1, 9), "output_dir=sweep")
    assert result.returncode == 1
    for cause in ("3 of 4 runs failed", "the pole fell off", "reward is nan", "exited with code 7"):
        assert cause in result.stderr
    statuses = [summary(folder)["status"] for folder in sorted(Path("sweep").glob("fault_*"))]
    assert statuses == ["failed", "failed", "finished", "failed"]


@pytest.mark.thorough
def test_runs_are_marked_if_and_only_if_they_share_cores():
    def on_one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    for name, parallel, shared in (("fitted", "null", False), ("forced", "2", True)):
        overrides = *shape(1, 9), "seed=0,1", f"launcher.parallel={parallel}", f"output_dir={name}"
        assert cli("sweep", *overrides, preexec_fn=on_one_core).returncode == 0
        assert [summary(f"{name}/seed{seed}")["shared_cores"] for seed in (0, 1)] == [shared] * 2


def test_ctrl_c_saves_the_running_and_leaves_the_rest_pending():
    overrides = *toy("Counter", sleep=0.001), "backend=async", *shape(2, 2, updates=2000)
    with started("sweep", *overrides, "seed=0,1", "launcher.parallel=1", "output_dir=s") as sweep:
        eventually(lambda: has_rows("s/seed0"))
        descendants = sweep.children(recursive=True)
        sweep.send_signal(signal.SIGINT)
        assert sweep.wait(30) == 130
    eventually(lambda: not alive(descendants), seconds=10)
    assert [summary(f"s/seed{seed}")["status"] for seed in (0, 1)] == ["interrupted", "pending"]
    assert list(Path("s/seed0/checkpoint").iterdir())
