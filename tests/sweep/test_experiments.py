import subprocess
import sys
from pathlib import Path

import pytest
from sweep.commands import rlexp

STUDY = """
fixed:
  env: cartpole
  algo: {epochs: 2}
  network.hidden: [8, 8]
  wandb.project: "it's, 1e3"
axes:
  backend: [sync, runners]
paired:
  - num_envs: [4, 16, 128]
    algo.lr: [1e-4, 2e-4, 4e-4]
exclude:
  - {backend: runners, num_envs: [4, 5]}
  - steps_per_update: {below: 8}
seeds: 3
"""


def planned(text, *overrides):
    Path("my study.yaml").write_text(text, encoding="utf-8-sig")
    return rlexp("sweep", "experiment=my study.yaml", *overrides, "dry_run=true")


def test_an_experiment_pairs_filters_and_seeds():
    plan = planned(STUDY).text
    assert "Runs: 9. Cells: 3." in plan and "experiment excludes: 9." in plan
    assert "num_envs 4, 16; algo.lr 0.0001, 0.0002; seed 0, 1, 2." in plan


def test_the_command_line_wins_over_the_file():
    plan = planned(STUDY, "seed=7", "backend=async", "algo.lr=0.5").text
    assert "Runs: 2. Cells: 2." in plan and "algo.lr 0.5" in plan.partition("Held fixed")[2]


def test_an_experiment_is_found_in_a_config_dir_and_its_values_stay_typed():
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/study.yaml").write_text(STUDY)
    chosen = "train", "--config-dir", "mine", "+experiment=study"
    assert "Runs: 9." in rlexp(*chosen, "dry_run=true").text
    assert "project: it's, 1e3" in rlexp(*chosen, "--cfg", "job").text
    assert "Did you mean study?" in rlexp(*chosen[:3], "experiment=stduy").text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("axis: {}", "axis is not a section"),
        ("axes: {num_env: [1, 2]}", "Did you mean num_envs?"),
        ("axes: {num_envs: []}", "axes.num_envs"),
        ("paired: [{num_envs: [1, 2], algo.lr: [1]}]", "as many values each"),
        ("axes: {seed: [1, 2]}\nseeds: 2", "seed is given twice"),
        ("exclude: [{num_env: 1}]", "Did you mean num_envs?"),
        ("exclude: [{num_envs: {under: 1}}]", "above and/or below"),
        ("exclude: [{algo: ppo}]", "excludes every run"),
        ("- a list", "study.yaml"),
    ],
)
def test_a_bad_experiment_is_refused_with_the_cause(text, message):
    result = planned(text)
    assert (result.status, message in result.text) == (2, True), result.text


@pytest.mark.parametrize(
    ("script", "expected"), [("backends", "Runs: 15."), ("slurm_sweep", "SLURM jobs: 8 with 1 CPU")]
)
def test_the_launch_scripts_plan_their_sweeps(script, expected):
    path = Path(__file__).parents[2] / "launch" / f"{script}.sh"
    environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    assert expected in subprocess.check_output([path, "dry_run=true"], env=environment, text=True)
