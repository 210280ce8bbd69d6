import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import eventually, started, summary, train
from sweep.commands import GATED, contents, has_checkpoint, outcome, rlexp, states, write_gated_env

from rlexp import Refusal, resume
from rlexp.record.locking import holding
from rlexp.record.writing import amend_summary

pytestmark = pytest.mark.usefixtures("reports")
TINY = "env=cartpole", "total_steps=1024", "eval.points=1", "eval.episodes=2"


@pytest.fixture
def unstarted(monkeypatch):
    """Sweeps make their folders and run nothing."""
    monkeypatch.setattr("rlexp.sweep.launch.dispatch", lambda *_: None)


def test_a_sweep_run_again_does_only_what_is_missing():
    sweep = "sweep", *TINY, "launcher.parallel=1", "output_dir=s"
    assert rlexp(*sweep, "num_envs=4,8").status == 0
    before, wider = contents("s/N4"), ("num_envs=4,8,16", "seed=0,1")
    assert "already: 2. New: 4." in rlexp(*sweep, *wider, "dry_run=true").text
    assert "Left as they are: 2 finished." in rlexp(*sweep, *wider).text
    names = ["N4", "N4-seed1", "N8", "N8-seed1", "N16-seed0", "N16-seed1"]
    assert list(states("s").items()) == [(name, "finished") for name in names]
    assert contents("s/N4") == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["num_envs=4,8", "seed=5,6", "algo.lr=0.1"], "algo.lr=0.0003, not 0.1"),
        (["num_envs=4", "seed=0", "total_steps=2048"], "total_steps=1024, not 2048"),
        (["num_envs=4", "samples_per_update=512,768"], "fits them all"),
    ],
)
def test_a_change_to_an_existing_cell_is_refused(unstarted, change, message):
    assert rlexp("sweep", *TINY, "num_envs=4,8", "seed=0,1", "output_dir=s").status == 0
    before = contents("s")
    result = rlexp("sweep", *TINY, *change, "output_dir=s")
    assert (result.status, message in result.text) == (2, True), result.text
    assert contents("s") == before


def test_seeds_added_from_another_machine_join_their_cell(unstarted, monkeypatch):
    for cores, seeds in ((4, "seed=0,1"), (1, "seed=1,2")):
        monkeypatch.setattr("rlexp.sweep.launch.available_cores", lambda cores=cores: cores)
        assert rlexp("sweep", *TINY, "backend=async", seeds, "output_dir=s").status == 0
    configs = [yaml.safe_load(path.read_text()) for path in Path("s").glob("*/config.yaml")]
    assert [config["num_workers"] for config in configs] == [4, 4, 4]


def test_status_tells_the_living_from_the_dead_and_nothing_writes_a_run_twice(monkeypatch):
    write_gated_env()
    Path("slow").touch()
    with started("train", *GATED, "output_dir=run") as trainer:
        eventually(lambda: has_checkpoint("run"))
        assert states("run") == {"run": "running"}
        assert "never write one run" in rlexp("resume", "run").text
        trainer.send_signal(signal.SIGKILL)
    assert states("run") == {"run": "dead"}

    Path("slow").unlink()
    assert rlexp("train", *GATED, "output_dir=unbroken").status == 0
    monkeypatch.chdir("unbroken")
    assert rlexp("resume", "../run").status == 0
    assert outcome("../run") == outcome(".")
    assert "finished already" in rlexp("resume", "../run").text


def test_resuming_a_sweep_finds_its_env_from_elsewhere_and_passes_over_what_it_cannot_have(
    unstarted, monkeypatch, tmp_path
):
    write_gated_env()
    assert rlexp("sweep", *GATED, "seed=range(4)", "output_dir=s").status == 0
    amend_summary(Path("s/seed1"), status="failed", error="a full disk\nTraceback")
    Path("s/seed3/summary.json").write_text("{")
    assert re.search(r"seed1 +failed +0%  a full disk\n", rlexp("status", "s").text)

    monkeypatch.chdir("s")
    before = contents(".")
    assert "To continue: 3." in rlexp("resume", ".", "dry_run=true").text
    assert contents(".") == before
    with holding(Path("seed2")):
        result = rlexp("resume", ".")
    assert (result.status, "seed3" in result.text, "left alone" in result.text) == (1, True, True)
    assert list(states(".").values()) == ["finished", "finished", "pending", "damaged"]
    assert summary("seed1")["error"] is None


def test_a_run_with_constant_schedules_is_extended_to_the_longer_run():
    common = "env=cartpole", "algo.lr_schedule=constant"
    short, long = (train(*common, f"total_steps={steps}").dir for steps in (1024, 2048))
    assert rlexp("resume", short, "total_steps=2.048e3").status == 0
    assert (short / "config.yaml").read_text() == (long / "config.yaml").read_text()
    assert summary(short)["weights_sha256"] == summary(long)["weights_sha256"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["resume", "run", "total_steps=4096"], "algo.lr_schedule=linear"),
        (["resume", "run", "total_steps=512"], "less than the 1024"),
        (["resume", "run", "algo.lr=1"], "algo.lr cannot change"),
        (["resume", "."], "not the folder of a run"),
        (["cancel", "run"], "never submitted"),
        (["status", "nowhere"], "nowhere"),
    ],
)
def test_what_cannot_be_done_is_refused_and_changes_nothing(arguments, message):
    train(*TINY, "output_dir=run")
    before = contents(".")
    result = rlexp(*arguments)
    assert (result.status, message in result.text) == (2, True), result.text
    assert contents(".") == before


@pytest.mark.parametrize("command", ["status run", "resume run total_steps=4096"])
def test_looking_and_refusing_import_nothing_slow(command):
    train(*TINY, "output_dir=run")
    timed = [sys.executable, "-X", "importtime", "-m", "rlexp", *command.split()]
    imports = subprocess.run(timed, capture_output=True, text=True, check=False).stderr
    assert "rlexp.sweep.states" in imports
    assert not re.search(r"\| +(numba|torch|pandas|gymnasium)$", imports, re.M)


def test_a_refused_extension_leaves_the_run_finished():
    Path("own.py").write_text("from toy_envs import Counter\n")
    overrides = "env.id=own.py:Counter", "algo.lr_schedule=constant", "total_steps=2048"
    run = train(*overrides)
    Path("own.py").write_text("from toy_envs import Dice as Counter\n")
    with pytest.raises(Refusal, match="has changed"):
        resume(run.dir, "total_steps=4096")
    assert summary(run.dir) == run.summary
