"""On a real SLURM. Whatever must wait for a requeue starts first and is looked at last."""

import json
import os
import re
import signal
import sys
from collections import Counter
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pytest
import yaml
from support import cli, do_without, eventually, summary
from sweep.cluster import private_cluster, slurm, what_is_missing
from sweep.commands import GATED, contents, has_checkpoint, outcome, rlexp, states, write_gated_env

pytestmark = [pytest.mark.xdist_group("slurm"), pytest.mark.usefixtures("cut_short", "reports")]

LAUNCH = Path(__file__).parents[2] / "launch"
TINY = "env=cartpole", "total_steps=1024", "eval.points=1", "eval.episodes=2"
HELD = "launcher=slurm", "launcher.additional_parameters.hold=true"
BLOWS = {"seed0": "warning", "seed1": "requeue", "seed2": "kill", "seed3": "cancel"}


@pytest.fixture(scope="module")
def cluster():
    if missing := what_is_missing():
        do_without(f"No SLURM: {missing}")
    with private_cluster():
        yield


@pytest.fixture(scope="module")
def cut_short(cluster, tmp_path_factory):
    """A folder in which four runs and a two-node DPPO run were each hit while training."""
    home = tmp_path_factory.mktemp("cut_short")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with chdir(home), mock.patch.dict(os.environ, PATH=path, GLOO_SOCKET_IFNAME="lo"):
        write_gated_env()
        Path("slow").touch()
        script = LAUNCH / "dppo_nodes.sbatch"
        dppo = slurm("sbatch", "--parsable", script, *GATED, "output_dir=dppo").strip()
        assert rlexp("sweep", *GATED, "seed=range(4)", "launcher=slurm", "output_dir=s").status == 0
        job = {BLOWS[name]: job for name, job in jobs("s").items()}
        eventually(lambda: all(map(has_checkpoint, ["dppo", *Path("s").glob("seed*")])))
        assert set(states("s").values()) == {"running"}

        slurm("scancel", "--signal=USR2", job["warning"])
        slurm("scontrol", "requeue", job["requeue"])
        os.kill(int(Path("task2.pid").read_text()), signal.SIGKILL)  # scancel would let it save.
        slurm("scancel", "--batch", "--signal=USR2", dppo)
        assert "Jobs cancelled: 1." in rlexp("cancel", "s/seed3").text
        stopped = ["dppo", "s/seed0", "s/seed1"]
        eventually(lambda: all(summary(run)["status"] == "interrupted" for run in stopped))
        eventually(lambda: states("s")["seed2"] in ("dead", "failed"))
        Path("slow").unlink()
    return home


def jobs(sweep):
    return json.loads(Path(sweep, "slurm/jobs.json").read_text())


def ask(job, field):
    return slurm("squeue", "-h", "--states=all", "--array", f"-j{job}", f"-O{field}:999").strip()


def test_a_sweep_larger_than_an_array_runs_each_cell_once_under_one_cap(reports):
    packed = "launcher=slurm", "launcher.runs_per_job=6", "launcher.parallel=2"
    result = rlexp("sweep", *TINY, "seed=range(23)", *packed, "launcher.wait=true", "output_dir=s")
    assert (result.status, reports) == (0, [Path("s").resolve()])
    assert states("s") == {f"seed{seed}": "finished" for seed in range(23)}
    logs = "".join(log.read_text() for log in Path("s/slurm").glob("*.out"))
    assert Counter(re.findall(r"/(seed\d+)$", logs, re.M)) == dict.fromkeys(states("s"), 1)

    assert rlexp("resume", "s", "launcher.wait=true").status == 0  # With nothing left to do.

    *array, last = dict.fromkeys(jobs("s").values())
    assert (len(array), ask(array[0], "State"), ask(last, "State")) == (3, "COMPLETED", "COMPLETED")
    first, second = (Path(f"s/slurm/{job.split('_')[0]}_submission.sh") for job in (array[0], last))
    assert "--array=0-2%2" in first.read_text()
    assert f"--dependency=afterany:{array[0].split('_')[0]}" in second.read_text()


def test_text_stays_text_and_a_failing_run_is_failed_everywhere(monkeypatch):
    odd = """it's "a" $HOME `id` #é"""
    Path(odd).mkdir()
    monkeypatch.chdir(odd)
    write_gated_env()
    Path("broken").touch()
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    site = {"setup": ['echo "${oc.env:MY_TOKEN} ${MY_TOKEN}" > seen'], "teardown": ["true"]}
    Path("site.yaml").write_text(yaml.dump(site | {"mem_gb": 0.5, "partition": "main"}))
    options = "launcher=site.yaml", f"launcher.comment={odd}\\n", "launcher.wait=true"
    result = rlexp("sweep", *GATED, "backend=async", *options, f"output_dir={odd}")

    assert (result.status, "the pole fell off" in result.text) == (1, True)
    assert re.search(r"run +failed .*the pole fell off", rlexp("status", odd).text)
    asked = [ask(jobs(odd)["run"], each) for each in ("State", "Name", "Comment", "NumCPUs")]
    assert asked == ["FAILED", odd, odd + "\\n", "2"]
    assert ask(jobs(odd)["run"], "MinMemory") == "512M"
    assert Path("seen").read_text() == "hunter2 hunter2\n"
    assert not any(b"hunter2" in content for content in contents(odd).values())


def test_a_rejection_says_what_was_queued_and_the_rest_can_follow():
    too_wide = *TINY, "num_envs=16", "backend=async", "num_workers=2,16", "seed=0,1", "output_dir=s"
    result = rlexp("sweep", *too_wide, *HELD)
    assert result.status == 2
    assert "sbatch: error:" in result.text and "Already queued: 2 of 4 runs" in result.text
    assert sorted(states("s").values()) == ["pending", "pending", "queued", "queued"]
    queued = jobs("s")

    assert "Queued 2 runs" in rlexp("sweep", *too_wide, *HELD, "launcher.cpus_per_task=4").text
    assert jobs("s").items() > queued.items()
    assert "Queued" not in rlexp("resume", "s").text
    assert rlexp("resume", f"s/{next(iter(queued))}", "launcher=local").status == 2
    assert "Jobs cancelled: 4." in rlexp("cancel", "s").text
    assert set(states("s").values()) == {"pending"}


def test_a_job_that_dies_before_its_run_starts_shows_its_log():
    failing = "launcher=slurm", "launcher.setup='exit 3'", "launcher.wait=true"
    assert rlexp("train", *TINY, *failing, "output_dir=run").status == 1
    assert re.search(r"run +dead .* FAILED; see /.*\.out", rlexp("status", "run").text)


def test_a_copy_of_a_sweep_cannot_cancel_the_originals_jobs():
    assert rlexp("sweep", *TINY, *HELD, "output_dir=s").status == 0
    slurm("cp", "-r", "s", "copy")
    assert "Jobs cancelled: 0." in rlexp("cancel", "copy").text
    assert (states("s"), states("copy")) == ({"run": "queued"}, {"run": "pending"})


def test_a_path_that_slurm_would_rewrite_is_refused():
    result = rlexp("sweep", *TINY, "launcher=slurm", "output_dir=50%june")
    assert (result.status, list(Path().iterdir())) == (2, [])


def test_optuna_searches_through_hydras_own_slurm_launcher():
    plugins = "hydra/launcher=submitit_slurm", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=2"
    search = "hydra.sweeper.direction=maximize", "algo.lr=interval(1e-4,1e-2)"
    result = cli("train", "-m", *TINY, *plugins, *search, "output_dir=search")
    assert result.returncode == 0, result.stderr
    best = yaml.safe_load(Path("search/optimization_results.yaml").read_text())
    assert best["best_value"] == max(summary(f"search/{n}")["eval_return"] for n in "01")
    assert list(best["best_params"]) == ["algo.lr"]


def test_runs_that_were_cut_short_end_as_the_unbroken_ones_do(cut_short):
    sweep = cut_short / "s"
    eventually(lambda: not {"queued", "running"} & set(states(sweep).values()))
    assert states(sweep)["seed0"] == states(sweep)["seed1"] == "finished"
    cancelled = jobs(sweep)["seed3"]
    assert (states(sweep)["seed3"], ask(cancelled, "State")) == ("interrupted", "CANCELLED")
    assert rlexp("resume", sweep, "launcher.wait=true").status == 0  # From another folder.

    write_gated_env()
    for seed, name in enumerate(BLOWS):
        assert rlexp("train", *GATED, f"seed={seed}", f"output_dir={name}").status == 0
        assert outcome(sweep / name) == outcome(name), BLOWS[name]
        assert summary(sweep / name)["resumes"] == 1


def test_dppo_trains_across_two_nodes_and_through_a_requeue(cut_short):
    eventually(lambda: not slurm("squeue", "-h", "--name=dppo"))
    listing = slurm("squeue", "-h", "--states=all", "--name=dppo", "-ONumNodes,RestartCnt")
    assert listing.split() == ["2", "1"]
    write_gated_env()
    assert rlexp("train", *GATED, "algo=dppo", "output_dir=alone").status == 0
    assert outcome(cut_short / "dppo") == outcome("alone")
