import numpy as np
import pytest
from support import ENGINES, learned, shape, toy, train, untimed

import rlexp

SMALL = shape(5, 60, updates=6)
ENVS = {
    "twin": ["env=cartpole"],
    "gymnasium": ["env=pendulum", "env.compiled=false", "algo=a2c"],
    "torch": ["env=cartpole", "engine=torch"],
}


def assert_identical(first, second):
    assert first.summary["weights_sha256"] == second.summary["weights_sha256"]
    assert untimed(first.dir) == untimed(second.dir)


def assert_close(first, second):
    ours, theirs = learned(first.dir), learned(second.dir)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-3, atol=2e-5, err_msg=name)


@pytest.mark.parametrize(
    "setting",
    [*ENVS.values(), ["backend=runners", "backend.lag=2"], toy("GlobalDice"), toy("SpaceDice")],
)
def test_a_seed_decides_everything(setting):
    first, again, other = (train(*setting, *SMALL, f"seed={seed}") for seed in (1, 1, 2))
    assert_identical(first, again)
    assert first.summary["weights_sha256"] != other.summary["weights_sha256"]


@pytest.mark.parametrize("env", ENVS)
@pytest.mark.thorough("torch")
def test_the_backend_changes_the_speed_and_not_the_result(env):
    sync = train(*ENVS[env], *SMALL)
    for workers in (1, 3):
        common = *ENVS[env], *SMALL, f"num_workers={workers}"
        assert_identical(sync, train(*common, "backend=async"))
        runners = train(*common, "backend=runners", "backend.lag=0")
        (assert_close if env == "torch" and workers > 1 else assert_identical)(sync, runners)


@pytest.mark.parametrize("env", [["env=cartpole"], toy("GlobalDice")])
def test_watching_a_run_does_not_change_it(env):
    watched = train(*env, *SMALL, "eval.points=6", "wandb.mode=offline", "checkpoint_every_s=1e-9")
    unwatched = train(*env, *SMALL, "eval.points=0")
    assert watched.summary["weights_sha256"] == unwatched.summary["weights_sha256"]
    assert unwatched.summary["eval_return"] is None


@pytest.mark.parametrize("algo", ["ppo", "a2c"])
@pytest.mark.parametrize("env", ["cartpole", "pendulum"])
def test_the_engines_train_alike_and_read_each_others_checkpoints(algo, env):
    overrides = f"algo={algo}", f"env={env}", *shape(4, 50, updates=2)
    runs = [train(*overrides, f"engine={engine}") for engine in ENGINES]
    assert_close(*runs)
    obs = np.full(4 if env == "cartpole" else 3, 0.1)
    values = [rlexp.load_policy(run.dir, engine).value(obs) for run in runs for engine in ENGINES]
    assert values == pytest.approx([values[0]] * 4, abs=1e-3)


def test_vtrace_on_fresh_data_is_gae():
    assert_close(*(train("algo=a2c", *SMALL, f"algo.correction={c}") for c in ("vtrace", "none")))
