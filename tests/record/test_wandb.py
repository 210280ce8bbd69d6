"""The live mirror, through the real client: offline, and online to a service on 127.0.0.1."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import psutil
import pytest
from fake_wandb import KEY, holds_key, logged_in_to_service, record  # noqa: F401
from safetensors.numpy import save_file
from support import alive, cli, eventually, has_rows, rows, shape, started, summary, toy, train

from rlexp.config.schema import Wandb
from rlexp.record import mirror
from rlexp.record.mirror import Mirror
from rlexp.record.wandb_login import effective_mode


def offline_records(folder):
    """Each kind of record that the client wrote, in order."""
    (path,) = Path(folder).glob("wandb/offline-run-*/*.wandb")
    command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", path]
    found = defaultdict(list)
    for each in map(json.loads, subprocess.check_output(command, text=True).splitlines()):
        found[each["type"]].append(each[each["type"]])
    return found


def attempt(folder, before, after, status, mode="auto", **more):
    """What a trainer does that finds the rows `before` and leaves those `after`."""
    said = []
    watcher = Mirror(record(folder, before, "running", **more), Wandb(mode=mode), said.append)
    with watcher.following():
        watcher.wait_until_started()
        record(folder, after, status, **more)
    return said


@pytest.fixture
def sweep():
    """Runs in it share one client, as a sweep's do."""
    Path("sweep").mkdir()
    Path("sweep/sweep.json").write_text('{"format": 1, "axes": {}}')
    yield Path("sweep").resolve()
    while mirror._idle:
        mirror._idle.pop().close()


@pytest.fixture
def patient(monkeypatch):
    """A busy machine must not pass for a silent service."""
    monkeypatch.setattr(mirror, "_CONNECTING_SECONDS", 60)


def test_each_job_is_a_run_in_the_sweeps_group_with_its_own_fate(service):
    overrides = *toy("Faulty"), "env.kwargs.fault=none,raise,exit", *shape(2, 2, updates=5)
    assert cli("sweep", *overrides, "output_dir=my-sweep").returncode == 1
    runs = [service.named(f"fault_{fault}") for fault in ("none", "raise", "exit")]
    assert [run.exit_code for run in runs] == [0, 1, 1]
    assert {run.fields["groupName"] for run in runs} == {"my-sweep"}

    config = runs[0].config
    assert (config["num_envs"], config["samples_per_update"]) == (2, 4)
    assert (config["algo"]["gamma"], config["network"]["hidden"]) == (0.9, [64, 64])
    assert runs[0].rows == rows("my-sweep/fault_none")
    for key in ("status", "eval_return", "train_seconds", "weights_sha256"):
        assert runs[0].summary[key] == summary("my-sweep/fault_none")[key]
    assert not holds_key("my-sweep")
    assert all(path.startswith(("/graphql", "/files/", "/put/")) for path in service.requests)


@pytest.mark.usefixtures("patient")
class TestResuming:
    def test_an_interrupted_and_extended_run_stays_one_run(self, service, sweep):
        attempt(sweep / "run", [], [1, 2], "finished")
        attempt(sweep / "run", [1, 2], [1, 2, 3], "interrupted", total_steps=40)
        (run,) = service.runs.values()
        assert (run.exit_code, run.summary.get("final_return")) == (255, None)
        attempt(sweep / "run", [1, 2, 3], [1, 2, 3, 4], "finished", total_steps=40)
        assert list(service.runs.values()) == [run]
        assert run.rows == rows(sweep / "run")
        assert (run.exit_code, run.summary["final_return"], run.config["total_steps"]) == (0, 4, 40)

    def test_rows_made_again_after_a_kill_appear_once(self, service, sweep):
        attempt(sweep / "run", [], [1, 2, 3], "running")
        attempt(sweep / "run", [1], [1, 2, 3, 4], "finished", seconds=1.1)
        (run,) = service.runs.values()
        assert (run.returns, run.exit_code) == ([1, 2, 3, 4], 0)

    def test_rows_that_depend_on_scheduling_wait_for_a_checkpoint(self, service, sweep):
        metrics = record(sweep / "run", [1]) / "metrics.jsonl"
        progress = json.dumps({"metrics_bytes": metrics.stat().st_size})
        (sweep / "run/checkpoint").mkdir()
        save_file({}, sweep / "run/checkpoint/000000000002.safetensors", {"progress": progress})
        attempt(sweep / "run", [], [1, 2, 3], "running", backend={"lag": "free"})
        (run,) = service.runs.values()
        assert run.returns == [1]
        attempt(sweep / "run", [1], [1, 7, 8, 9], "finished", backend={"lag": "free"})
        assert run.returns == [1, 7, 8, 9]

    @pytest.mark.parametrize("again", [[1, 7, 3, 4], [1, 2]])
    def test_a_history_that_is_no_longer_the_records_is_set_aside(self, service, sweep, again):
        attempt(sweep / "run", [], [1, 2, 3], "running")
        attempt(sweep / "run", [1], again, "finished")
        old, new = service.named("run (superseded)"), service.named("run")
        assert (new.returns, new.fields["groupName"], new.exit_code) == (again, "study", 0)
        assert (old.returns, old.fields["groupName"]) == ([1, 2, 3], "superseded")
        assert old.config.get("sweep_id") != new.config["sweep_id"]

    def test_offline_there_is_one_file_and_it_is_complete(self, service, sweep):
        attempt(sweep / "run", [], [1, 2], "interrupted", mode="offline")
        (first,) = sweep.glob("run/wandb/offline-run-*/*.wandb")
        attempt(sweep / "run", [1, 2], [1, 2, 3], "finished", mode="offline")
        found = offline_records(sweep / "run")
        assert first.stem == f"run-{found['run'][0]['run_id']}"
        assert [each["item"]["eval/return"] for each in found["history"]] == [1, 2, 3]
        assert found["metric"][-1].items() >= {"glob_name": "*", "step_metric": "env_steps"}.items()
        assert not service.requests
        assert not holds_key(sweep)


@pytest.mark.parametrize("fault", ["silent", "silent once connected", "closed"])
def test_a_sweep_waits_for_a_dead_service_once(service, sweep, monkeypatch, fault):
    monkeypatch.setattr(mirror, "_FINISHING_SECONDS", 0.3)
    monkeypatch.setattr(mirror, "_CONNECTING_SECONDS", 0.3)
    service.silent_on = "file_stream" if fault == "silent once connected" else "/"
    if fault == "closed":
        service.shutdown()
        service.server_close()
    missing = f"W&B did not answer in time. To send what it lacks: rlexp sync {sweep}"

    said, others = [], set(psutil.Process().children(recursive=True))
    watcher = Mirror(record(sweep / "first", [1]), Wandb(), said.append)
    with watcher.following():
        watcher.wait_until_started()
        client = set(psutil.Process().children(recursive=True)) - others
    assert (said[-1], len(client)) == (missing, 2)
    eventually(lambda: not alive(client))

    assert attempt(sweep / "second", [], [1], "finished") == [missing]
    assert not (sweep / "second/wandb").exists()


@pytest.mark.thorough
def test_a3c_killed_and_resumed_is_one_run_that_equals_the_record(service):
    overrides = *toy("Counter", sleep=0.003), *shape(2, 2, updates=20_000), "eval.points=0"
    with started("train", "algo=a3c", *overrides, "checkpoint_every_s=0.3", "output_dir=run") as p:
        eventually(lambda: any(run.lines for run in list(service.runs.values())))
        helpers = p.children(recursive=True)
    eventually(lambda: not alive(helpers))
    (run,) = service.runs.values()
    assert run.exit_code == 1

    sent = len(run.lines)
    with started("resume", "run") as resumed:
        eventually(lambda: len(run.lines) > sent)
        resumed.terminate()
        resumed.wait(60)
    assert (len(service.runs), run.rows, run.exit_code) == (1, rows("run"), 255)


def test_training_outlasts_the_client():
    overrides = *toy("Counter", sleep=0.002), *shape(1, 2, updates=150), "wandb.mode=offline"
    with started("train", *overrides, "output_dir=run") as trainer:
        eventually(lambda: has_rows("run"))
        for process in trainer.children(recursive=True):
            process.kill()
        assert trainer.wait(60) == 0
    assert summary("run")["status"] == "finished"


def test_without_a_login_nothing_is_sent_and_nothing_fails(service, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    assert not list(train("total_steps=2048").dir.glob("wandb*"))
    assert list(train("total_steps=2048", "wandb.mode=online").dir.glob("wandb/offline-run-*"))
    assert not service.requests


@pytest.mark.parametrize(
    ("machine", "settings", "mode"),
    [
        ("api.forge.coreweave.com", "", "online"),
        ("api.wandb.ai", "", "online"),
        ("wandb.example", "", "disabled"),
        ("wandb.example", "base_url = https://wandb.example", "online"),
        ("api.wandb.ai", "base_url = https://wandb.example", "disabled"),
        ("api.wandb.ai", "mode = offline", "offline"),
    ],
)
def test_auto_goes_online_only_with_a_login(monkeypatch, machine, settings, mode):
    assert effective_mode("auto") == "disabled"
    Path("no-netrc").write_text(f"machine {machine} login user password {KEY}")
    Path("wandb-home").mkdir()
    Path("wandb-home/settings").write_text(f"[default]\n{settings}")
    assert effective_mode("auto") == mode
    monkeypatch.setenv("WANDB_MODE", "disabled")
    assert effective_mode("auto") == "disabled"
