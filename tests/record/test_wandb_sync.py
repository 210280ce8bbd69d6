"""`rlexp sync` and a sweep's workspace, through the real client, to a service on 127.0.0.1."""

import json
import shutil
from pathlib import Path

import pytest
from fake_wandb import holds_key, logged_in_to_service, record  # noqa: F401
from filelock import FileLock
from PIL import Image
from support import rows

from rlexp.cli.sync import main as sync
from rlexp.errors import Refusal, RunFailure
from rlexp.record import workspace
from rlexp.record.workspace import publish_sweep


def record_sweep(**config):
    axes = {"num_envs": [2], "algo.lr": [0.1], "seed": [0, 1]}
    for seed in axes["seed"]:
        record(f"sweep/seed{seed}", [1, 2, 3 + seed], seed=seed, **config)
    Path("sweep/sweep.json").write_text(json.dumps({"format": 1, "axes": axes}))
    return Path("sweep")


def test_syncing_again_sends_only_what_is_new(service):
    record("cluster/same", [1, 2, 3], wandb={"mode": "disabled"})
    record("cluster/extended", [4, 5])
    with (record("cluster/going", [6], "running") / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"env_steps": 2')
    record("cluster/waiting", [], "pending")
    shutil.copytree("cluster", "laptop")
    assert sync(["laptop"]) == 0
    assert (service.named("going").returns, service.named("going").exit_code) == ([6], None)

    record("cluster/extended", [4, 5, 6], total_steps=60)
    record("cluster/going", [6, 7], "failed")
    assert sync(["cluster"]) == 0
    assert len(service.runs) == 3
    for name, exit_code, final in [("same", 0, 3), ("extended", 0, 6), ("going", 1, None)]:
        run = service.named(name)
        assert run.rows == rows(f"cluster/{name}")
        assert (run.exit_code, run.summary.get("final_return")) == (exit_code, final)
    assert not holds_key("cluster")

    with pytest.raises(RunFailure, match="may be an old copy"):
        sync(["laptop/extended"])
    assert service.named("extended").summary["eval_return"] == 6
    assert service.named("extended").config["total_steps"] == 60


def test_runs_that_cannot_be_sent_are_named_and_the_rest_are_sent(service, capsys):
    (record("runs/a-torn", [1]) / "metrics.jsonl").write_text("{\n")
    (record("runs/b-damaged", [1]) / "summary.json").write_text("{")
    mirrored = FileLock(record("runs/c-mirrored", [1], "running") / "wandb/upload.lock")
    record("runs/d-whole", [1])
    with mirrored, pytest.raises(RunFailure) as failure:
        sync(["runs"])
    failure.match("a-torn: line 1 of metrics.jsonl is damaged")
    failure.match("b-damaged: summary.json cannot be parsed")
    assert "c-mirrored: another process is sending it" in capsys.readouterr().out
    assert service.named("d-whole").returns == [1]


def test_rows_that_were_refused_are_not_reported_as_sent(service):
    service.refusing = "file_stream"
    with pytest.raises(RunFailure, match="403 Forbidden"):
        sync([str(record("run", [1]))])


def test_a_silent_service_is_given_up_on(service, monkeypatch):
    service.silent_on, said = "/", []
    with pytest.raises(RunFailure, match=r"within 0.3 s\n  2 more folders were not tried"):
        sync([str(record_sweep()), "--timeout=0.3"])
    monkeypatch.setattr(workspace, "_CONNECTING_SECONDS", 0.3)
    publish_sweep(Path("sweep"), said.append)
    assert said == [
        "No W&B workspace was saved: W&B did not answer in time. To try again: rlexp sync sweep"
    ]


def test_a_sweep_has_one_workspace_with_its_table_and_figures(service, monkeypatch):
    monkeypatch.setattr(workspace, "_CONNECTING_SECONDS", 60)
    sweep, said = record_sweep().rename("lr=0.1 🚀"), []
    publish_sweep(sweep, said.append)
    (sweep / "report").mkdir()
    (sweep / "report/cells.csv").write_text("num_envs,backend.name,iqm,iqm_low\n2,None,3.5,\n")
    Image.new("RGB", (4, 4)).save(sweep / "report/comparison.png")
    assert sync([str(sweep)]) == 0

    (view,) = service.views.values()
    assert said == [f"W&B workspace: {service.url}/team/rlexp?nw={view['name'][3:-2]}"]
    spec = json.loads(view["spec"])["section"]
    (run_set,) = spec["runSets"]
    assert [key["name"] for key in run_set["grouping"]] == [
        "num_envs.value",
        "samples_per_update.value",
        "backend.value.name",
        "algo.value.lr",
    ]
    (only,) = run_set["filters"]["filters"]
    assert [run.config["sweep_id"] for run in service.runs.values()] == [only["value"]] * 3
    assert "figures/comparison" in view["spec"]

    report = service.named(f"{sweep} report").summary
    table = json.loads(service.files[report["cells"]["path"]])
    assert table["data"] == [[2, "None", 3.5, None]]
    figure = service.files[report["figures/comparison"]["path"]]
    assert figure == (sweep / "report/comparison.png").read_bytes()


@pytest.mark.parametrize("mode", ["disabled", "offline"])
def test_a_sweep_that_is_not_online_is_not_published(service, mode):
    said = []
    publish_sweep(record_sweep(wandb={"mode": mode}), said.append)
    assert not said + service.requests


def test_without_a_login_sync_is_refused_and_nothing_is_published(service, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    said = []
    publish_sweep(record_sweep(), said.append)
    with pytest.raises(Refusal, match="wandb login"):
        sync(["sweep"])
    assert not said + service.requests


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["missing"], "Cannot read"), (["."], "no runs"), ([".", "--timeout=nan"], "--timeout")],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(Refusal, match=cause):
        sync(arguments)
