"""The presets learn. `benchmarks/scores.py` checks the same on every backend and engine."""

import numpy as np
import pytest

import rlexp


@pytest.mark.parametrize(
    ("overrides", "goal"),
    [
        ("algo=ppo env=cartpole", 475),
        ("algo=a2c env=cartpole", 475),
        ("algo=ppo env=pendulum", -250),
        ("algo=a2c env=cartpole backend=runners backend.lag=2", 475),
    ],
)
@pytest.mark.thorough("runners")
def test_the_mean_over_five_seeds_reaches_the_goal(overrides, goal):
    runs = [rlexp.train(*overrides.split(), f"seed={seed}") for seed in range(5)]
    assert np.mean([run.summary["eval_return"] for run in runs]) >= goal
