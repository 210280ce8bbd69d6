"""Through the real client, offline, by reading back what it wrote."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from support import cli, eventually, has_rows, rows, shape, started, summary, toy, train

from rlexp.config.schema import Wandb
from rlexp.record.mirror import effective_mode


def records(folder):
    """Each kind of record that the client wrote, in order."""
    (path,) = Path(folder).glob("wandb/offline-run-*/*.wandb")
    command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", path]
    found = defaultdict(list)
    for record in map(json.loads, subprocess.check_output(command, text=True).splitlines()):
        found[record["type"]].append(record[record["type"]])
    return found


def test_each_job_is_a_run_in_the_sweeps_group_with_its_own_fate():
    overrides = *toy("Faulty"), "env.kwargs.fault=none,raise,exit", *shape(2, 2, updates=5)
    assert cli("sweep", *overrides, "wandb.mode=offline", "output_dir=my-sweep").returncode == 1
    runs = [records(f"my-sweep/fault_{fault}") for fault in ("none", "raise", "exit")]
    assert [run["exit"][0]["exit_code"] for run in runs] == [0, 1, 1]
    assert {run["run"][0]["run_group"] for run in runs} == {"my-sweep"}
    assert len({run["run"][0]["run_id"] for run in runs}) == 3

    config = runs[0]["run"][0]["config"]["update"]
    assert [config[key] for key in ("num_envs", "steps_per_update", "samples_per_update")] == [
        2,
        2,
        4,
    ]
    assert (config["algo"]["gamma"], config["network"]["hidden"]) == (0.9, [64, 64])
    assert runs[0]["metric"][-1].items() >= {"glob_name": "*", "step_metric": "env_steps"}.items()
    history = [each["item"] for each in runs[0]["history"]]
    logged = [{key: value for key, value in row.items() if key[0] != "_"} for row in history]
    assert logged == rows("my-sweep/fault_none")


def test_without_a_login_nothing_is_asked_and_nothing_fails():
    assert not (train("total_steps=2048").dir / "wandb").exists()
    assert records(train("total_steps=2048", "wandb.mode=online").dir)["exit"]


def test_auto_goes_online_only_with_a_login(monkeypatch):
    assert effective_mode(Wandb()) == "disabled"
    Path("no-netrc").write_text("machine api.wandb.ai login user password made-up")
    assert effective_mode(Wandb()) == "online"
    monkeypatch.setenv("WANDB_MODE", "offline")
    assert effective_mode(Wandb()) == "offline"


def test_the_api_key_stays_out_of_the_folder(monkeypatch):
    key = "0123456789" * 4
    monkeypatch.setenv("WANDB_API_KEY", key)
    folder = train("total_steps=2048", "wandb.mode=offline").dir
    assert not any(key.encode() in p.read_bytes() for p in folder.rglob("*") if p.is_file())


def test_training_outlasts_the_client():
    overrides = *toy("Counter", sleep=0.002), *shape(1, 2, updates=500), "wandb.mode=offline"
    with started("train", *overrides, "output_dir=run") as trainer:
        eventually(lambda: has_rows("run"))
        for process in trainer.children(recursive=True):
            process.kill()
        assert trainer.wait(60) == 0
    assert summary("run")["status"] == "finished"
