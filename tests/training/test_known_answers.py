import numpy as np
import pytest
from support import BACKENDS, ENGINES, rows, shape, toy, train

import rlexp
from rlexp.training.checkpoint import load_checkpoint

everywhere = pytest.mark.parametrize(
    "where", [*(f"backend={name}" for name in BACKENDS), "engine=torch"]
)


@everywhere
@pytest.mark.parametrize(("ends", "value"), [("truncated", 10), ("terminated", 2.63)])
@pytest.mark.thorough("terminated-2.63-backend=", "terminated-2.63-engine")
def test_the_critic_sees_past_a_time_limit_and_not_past_the_end(where, ends, value):
    overrides = *toy("Constant", n=5, ends=ends), "algo=a2c", "algo.gae_lambda=1", "algo.lr=0.01"
    run = train(*overrides, where, *shape(2, 5, updates=1000))
    assert rlexp.load_policy(run.dir).value([1.0]) == pytest.approx(value, abs=0.05)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("samples", "steps"), [(65, 2), (1, 1)])
def test_awkward_batch_sizes_use_every_sample_and_stay_finite(engine, samples, steps):
    overrides = "algo.minibatch_size=64", "algo.epochs=1", f"engine={engine}", "algo.lr=0"
    run = train(*overrides, *shape(1, samples, updates=3), "network.hidden=[]")
    assert run.summary["gradient_steps"] == 3 * steps
    # This is a sum over the samples used, divided by B: a missing one would show.
    assert rows(run.dir)[0]["policy/entropy"] == pytest.approx(np.log(2), abs=1e-3)
    assert all(np.isfinite(array).all() for array in load_checkpoint(run.dir)[0].values())


@everywhere
def test_a_discrete_spaces_offset_is_respected(where):
    overrides = *toy("Offset", n=1), "algo=a2c", "algo.lr=0.01", "eval.deterministic=true"
    run = train(*overrides, where, *shape(2, 8, updates=100))
    assert run.summary["eval_return"] == 1
    assert rlexp.load_policy(run.dir).act([0.0], deterministic=True) == -1


@everywhere
def test_a_reloaded_normaliser_is_whole_and_frozen(where):
    overrides = *toy("Alternating", n=4), "env.normalize_obs=true", "network.hidden=[]"
    run = train(*overrides, where, *shape(2, 4, updates=3))
    policy, state = rlexp.load_policy(run.dir), load_checkpoint(run.dir).state
    value_of_2 = 2.0 * state["weights/critic.0.weight"].item() + state["weights/critic.0.bias"][0]
    for _ in range(1000):
        policy.act([104.0])
        assert policy.value([104.0]) == pytest.approx(value_of_2)


@everywhere
def test_episodes_are_logged_whole_raw_and_only_once_they_end(where):
    run = train(*toy("Counter", n=5), "env.normalize_reward=true", where, *shape(1, 3, updates=5))
    assert [row.get("episode/return") for row in rows(run.dir)] == [None, 5, None, 5, 5]


def test_the_learning_rate_falls_linearly():
    run = train("algo.lr=1e-3", *shape(1, 4, updates=10))
    assert [row["optim/lr"] for row in rows(run.dir)] == pytest.approx(np.arange(10, 0, -1) * 1e-4)


def test_evaluation_plays_whole_episodes_however_short_the_training_ones():
    run = train(*toy("Counter", n=250), *shape(16, 2), "eval.episodes=40")
    assert run.summary["eval_return"] == 250
    assert rows(run.dir)[-1]["eval/cut_episodes"] == 0


@pytest.mark.parametrize(("env", "paid"), [(toy("Counter", n=999), 150), (["env=acrobot"], -150)])
def test_evaluation_counts_the_episodes_that_it_cuts(env, paid):
    row = rows(train(*env, *shape(1, 2), "eval.max_episode_steps=150").dir)[-1]
    assert (row["eval/return"], row["eval/length"], row["eval/cut_episodes"]) == (paid, 150, 2)


def test_a_loaded_policy_gives_actions_of_the_envs_own_space():
    policy = rlexp.load_policy(train(*toy("Narrow"), *shape(1, 4)).dir)
    actions = np.array([policy.act([0.0]) for _ in range(50)])
    assert (actions.shape, actions.dtype) == ((50, 2), np.float32)
    assert (actions.min(), actions.max()) == (np.float32(-0.1), np.float32(0.1))


def test_a_value_is_in_the_envs_units_though_rewards_were_scaled():
    overrides = *toy("Constant", n=5, ends="truncated"), "algo=a2c", "env.normalize_reward=true"
    run = train(*overrides, "algo.lr=0.01", *shape(2, 5, updates=1000))
    assert rlexp.load_policy(run.dir).value([1.0]) == pytest.approx(10, abs=0.05)
