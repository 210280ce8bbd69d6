import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import kstest
from support import configure

from rlexp.arrays import allocate
from rlexp.config.schema import Env
from rlexp.envs.batch import step_fields
from rlexp.envs.make import TWINNED_IDS
from rlexp.envs.spaces import Spaces
from rlexp.envs.twin_batch import twin_batch


def pump(env, obs, generator):
    """Mostly push along the velocity, which reaches the goals, walls and speed limits."""
    if generator.random() < 0.15:
        return env.action_space.sample()
    if isinstance(env.action_space, gym.spaces.Discrete):
        return (env.action_space.n - 1) * int(obs[-1] > 0)
    return env.action_space.high * np.sign(obs[-1])


@pytest.mark.parametrize("env_id", TWINNED_IDS)
def test_a_twin_agrees_with_gymnasium_step_for_step(env_id):
    env, generator = gym.make(env_id), np.random.default_rng(0)
    twin = twin_batch(Env(id=env_id), key=0, numbers=range(1))
    step = allocate(step_fields(Env(), Spaces.of(env), 1))
    twin.reset(step["obs"], 0)
    env.action_space.seed(0)
    obs, ends = env.reset(seed=0)[0], 0
    for _ in range(3000):
        # From the same state each time, since chaos would blow up any rounding.
        twin.state[0] = env.unwrapped.state
        action = pump(env, obs, generator)
        step["action"][0] = action / getattr(env.action_space, "high", 1)
        obs, reward, terminated, truncated, _ = env.step(action)
        twin.step(*step.values())
        assert (step["terminated"][0], step["truncated"][0]) == (terminated, truncated > terminated)
        assert step["reward"][0] == pytest.approx(reward, abs=1e-6)
        if not terminated:
            seen = step["final_obs" if truncated else "obs"][0]
            np.testing.assert_allclose(seen, obs, rtol=1e-6, atol=1e-6)
        if terminated or truncated:
            obs, ends = env.reset()[0], ends + 1
    assert ends >= 10


@pytest.mark.parametrize("env_id", TWINNED_IDS)
def test_a_twin_starts_where_gymnasium_does(env_id):
    env = gym.make(env_id)
    theirs = np.array([env.reset(seed=seed)[0] for seed in range(1000)])
    ours = np.zeros_like(theirs)
    twin_batch(Env(id=env_id), key=0, numbers=range(1000)).reset(ours, 0)
    assert kstest(ours, theirs, method="asymp").pvalue.min() > 1e-3


@pytest.mark.parametrize(
    ("overrides", "compiled"),
    [
        ([], True),
        (["env.max_episode_steps=50"], True),
        (["env.kwargs.g=5"], False),
        (["env.wrappers=[gymnasium.wrappers:ClipAction]"], False),
    ],
)
def test_a_twin_stands_in_only_for_the_unmodified_env(overrides, compiled):
    assert configure("env=pendulum", *overrides).env.compiled is compiled
