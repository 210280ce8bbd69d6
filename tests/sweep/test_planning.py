import os
from pathlib import Path

import pytest
from sweep.commands import rlexp

from rlexp.processes.cores import available_cores


def planned(*overrides):
    result = rlexp("sweep", *overrides, "dry_run=true")
    assert not list(Path().iterdir())
    return result.text


def test_list_values_are_swept_whole():
    assert "Runs: 4. Cells: 2." in planned("network.hidden=[8,8],[16]", "seed=0,1")


def test_the_plan_says_what_moves_and_what_is_held():
    plan = planned("env=cartpole", "num_envs=4,16", "seed=range(3)")
    assert "Moves with that: steps_per_update 128, 32." in plan
    assert "samples_per_update 512" in plan.partition("Held fixed")[2]


def test_cells_that_resolve_alike_run_once():
    plan = planned("backend=sync,runners", "backend.lag=0,1,2", "seed=0,1,1")
    assert "Runs: 8. Cells: 4." in plan


def test_a_swept_value_reaches_the_keys_that_refer_to_it():
    plan = planned("num_envs=2,4", "backend=async", "num_workers=${num_envs}")
    assert "num_workers 2, 4" in plan


def test_cells_whose_budgets_would_differ_are_refused_with_one_that_fits():
    overrides = "samples_per_update=512,16384", "num_envs=4"
    assert "total_steps=49152 fits them all" in planned(*overrides, "total_steps=40000")
    assert "Runs: 2." in planned(*overrides, "total_steps=49152")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["num_envs=3,5"], "num_envs=3 does not divide"),
        (["algo.lr=1e-3,fast"], "algo.lr cannot be 'fast'"),
        (["seed=range(1000000000)"], "100,000 runs"),
        (["backend=sync,async", "backend.lag=1,2"], "backend.lag would have no effect"),
        (["launcher.parallel=1,2"], "cannot be swept"),
        (["launcher.partition=gpu"], "launcher.partition would have no effect"),
        (["launcher=slurm", "launcher.partion=gpu"], "Did you mean launcher.partition?"),
        (["launcher=slurm", "launcher.comment=a\n#SBATCH --qos=top"], "one line of text"),
        (["launcher=slurm", "launcher.additional_parameters.array=0-9"], "set by rlexp"),
        (["launcher=slurm", "launcher.timeout_min=1", "launcher.signal_delay_s=60"], "no time"),
        (["launcher=slurm", "launcher.setup='export WANDB_API_KEY=abc'"], "hold WANDB_API_KEY"),
        (["launcher=nowhere.yaml"], "Cannot read nowhere.yaml"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused_whole(overrides, message):
    result = rlexp("sweep", *overrides)
    assert (result.status, message in result.text) == (2, True)
    assert not Path("outputs").exists()


def test_the_plan_counts_slurms_jobs_and_their_cpus():
    backends = "backend=sync,async,runners", "num_workers=4", "seed=range(5)"
    plan = planned(*backends, "launcher=slurm", "launcher.runs_per_job=2")
    assert "SLURM jobs: 3 with 1 CPU, 3 with 4 CPU, 3 with 5 CPU" in plan


def test_cores_stay_within_slurms_allocation(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert available_cores() == 1
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "9999")
    assert available_cores() == len(os.sched_getaffinity(0))
