import os
import subprocess
from pathlib import Path

import pytest
from support import TOYS, cli, configure, summary, toy, train

import rlexp
from rlexp.errors import Refusal


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("algo.lrr=1", "algo.lrr is not a key. Did you mean algo.lr?"),
        ("+algo.lrr=1", "algo.lrr is not a key. Did you mean algo.lr?"),
        ("lr=1", "Did you mean algo.lr?"),
        ("num_env=4", "Did you mean num_envs?"),
        ("algo=pop", "algo=pop is not a preset"),
        ("env=CartPole-v1", "write env.id=CartPole-v1"),
        ("env.id=Cartpol-v1", "Did you mean CartPole-v1?"),
        ("env.id=nowhere.py:Env", "there is no file"),
        (f"env.id='{TOYS}:Countr'", "Did you mean Counter?"),
        (f"env.id='{TOYS}:Wordy'", "observation_space['note'] is Text"),
        ("env.id=Pendulum-v1 env.kwargs.gg=1", "env.kwargs does not fit PendulumEnv"),
        ("env.id=Pendulum-v1 env.kwargs.g=1 env.compiled=true", "env.compiled=true needs"),
        ("num_envs=0", "num_envs cannot be 0"),
        ("num_envs=2.5", "num_envs cannot be 2.5"),
        ("num_envs=true", "num_envs cannot be True"),
        ("num_envs=1,2", "Use `rlexp sweep`"),
        ("num_envs", "key=value"),
        ("seed=[", "Cannot read the override seed=["),
        ("algo.gamma=1.5", "algo.gamma cannot be 1.5"),
        ("algo.lr=nan", "algo.lr cannot be nan"),
        ("algo.lr=${nope}", "algo.lr"),
        ("network.hidden=64", "network.hidden cannot be 64"),
        ("backend=runners backend.lag=-1", "backend.lag cannot be -1"),
        ("backend=async num_workers=9", "num_workers=9 must be from 1 to num_envs=8"),
        ("network=cnn", "network=cnn needs images"),
        ("network=lstm engine=fused", "network=lstm needs engine=torch"),
        ("network.memory=8", "network.memory would have no effect"),
        ("network.module=Net", "file.py:Name"),
        ("algo.objective=clipp", "algo.objective cannot be 'clipp'"),
        ("num_workers=2", "num_workers would have no effect"),
        ("algo=a2c algo.epochs=4", "algo.epochs would have no effect"),
        ("algo.minibatch_size=64 algo.num_minibatches=2", "disagree"),
        ("total_steps=100", "total_steps=100 is less than one update"),
        ("samples_per_update=2e9 total_steps=2e9 env=acrobot num_envs=1e9", "GiB of memory"),
        ("env.kwargs.a=" + "[" * 500 + "]" * 500, "nested more than 20 deep"),
    ],
)
def test_bad_input_is_refused_by_name_and_leaves_nothing(overrides, message):
    with pytest.raises(Refusal) as refusal:
        rlexp.train(*overrides.split(), "output_dir=run")
    assert message in str(refusal.value)
    assert not Path("run").exists()


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_a_refusal_is_one_line_and_exit_status_2(command):
    result = cli(command, "algo.gamma=2")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert result.stderr.startswith("rlexp: algo.gamma")


def test_numbers_and_names_may_be_typed_as_people_do():
    typed = configure("total_steps=1e6", "num_envs=1_6", "algo=PPO", "engine=Torch", "+seed=3")
    assert typed == configure("total_steps=1000000", "num_envs=16", "engine=torch", "seed=3")


@pytest.mark.parametrize("name", ["my runs/résumé (1), it's $HOME", "007"])
def test_output_dir_is_taken_as_text(name):
    assert train("total_steps=2048", f"output_dir={name}").dir == Path(name).resolve()


def test_a_preset_file_may_have_a_byte_order_mark_and_crlf():
    Path("mine/env").mkdir(parents=True)
    text = "# @package _global_\n# café\ntotal_steps: 4.096e3\nenv:\n  normalize_obs: False\n"
    Path("mine/env/own.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    result = cli("train", "--config-dir", "mine", "env=own", "dry_run=true")
    assert "4,096 env steps" in result.stdout
    assert list(Path().iterdir()) == [Path("mine")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id: a\n  b: c", "own.yaml, line 2"),
        (b"normalise_obs: true", "Did you mean env.normalize_obs?"),
        ("id: café".encode("cp1252"), "not UTF-8"),
        (b"#" * 1_000_001, "1 MB"),
    ],
    ids=["syntax", "key", "encoding", "size"],
)
def test_a_bad_preset_file_is_refused_with_the_cause(content, message):
    Path("env").mkdir()
    Path("env/own.yaml").write_bytes(content)
    with pytest.raises(Refusal) as refusal:
        rlexp.train("env=own", config_dir=".")
    assert message in str(refusal.value)


def test_tuned_presets_apply_only_with_their_env_preset():
    assert configure("env=cartpole").samples_per_update == 512
    assert configure("env.id=CartPole-v1").samples_per_update == 2048


@pytest.mark.parametrize(
    ("algo", "base", "env"),
    [("dppo", "ppo", "hopper"), ("impala", "a2c", "pendulum"), ("a3c", "a2c", "pendulum")],
)
def test_a_parallel_scheme_is_tuned_as_its_base_is(algo, base, env):
    ours, theirs = (configure(f"algo={name}", f"env={env}") for name in (algo, base))
    assert ours.network == theirs.network != configure(f"algo={base}").network
    assert (ours.algo.lr, ours.algo.gamma) == (theirs.algo.lr, theirs.algo.gamma)


def test_a_runs_config_repeats_it():
    first = train("env=pendulum", "algo=a2c", "num_envs=2", "total_steps=1e4", "seed=5")
    assert cli("train", "--config-path", first.dir, "output_dir=again").returncode == 0
    assert summary("again")["weights_sha256"] == first.summary["weights_sha256"]
    assert Path("again/config.yaml").read_text() == (first.dir / "config.yaml").read_text()


def test_a_secret_from_the_environment_reaches_the_env_and_not_the_record(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    run = train(*toy("Keyed", token="${oc.env:TOKEN}"), "total_steps=2048")
    assert run.summary["eval_return"] == len("hunter2")
    assert not any(b"hunter2" in p.read_bytes() for p in run.dir.rglob("*") if p.is_file())


def test_hydras_own_options_work():
    assert "num_envs: 16" in cli("train", "--cfg", "job", "num_envs=16").stdout
    assert "backend: async, runners, sync" in cli("sweep", "--help").stdout
    line = {"COMP_LINE": "rlexp train env=cartpole algo.gae"}
    assert cli("-sc", "query=bash", env=os.environ | line).stdout.split() == ["algo.gae_lambda="]
    script = cli("-sc", "install=bash").stdout
    assert "complete " in script
    assert subprocess.run(["bash", "-n"], input=script, text=True, check=False).returncode == 0
