from pathlib import Path

import numpy as np
import pytest
from support import TOYS, cli, rows, shape, toy, train

import rlexp


def write_demos(obs, actions, starts):
    np.savez("demos.npz", obs=obs, actions=actions, episode_starts=starts)
    return "algo=gail", "algo.expert=demos.npz"


def test_ten_pairs_train_the_discriminator_and_the_envs_reward_is_only_logged():
    gail = write_demos(np.zeros((10, 1)), np.full((10, 1), 2), np.ones(10, bool))
    Path("other.py").write_text(
        TOYS.read_text() + "\nEcho.pay = lambda self, action: -7 * action\n"
    )
    overrides = *toy("Echo", n=1), *gail, "algo.lr=0.01", *shape(4, 64, updates=40)
    paid, punished = train(*overrides), train(*overrides, "env.id=other.py:Echo")
    assert paid.summary["weights_sha256"] == punished.summary["weights_sha256"]
    assert rlexp.load_policy(paid.dir).act([0.0], deterministic=True) == 2
    assert rows(paid.dir)[-1]["episode/return"] == pytest.approx(2, abs=0.5)


@pytest.mark.parametrize(
    ("env", "random", "budget"),
    [("pendulum", -1200, 307_200), ("cartpole", 22, 100_000), ("acrobot", -500, 150_000)],
    ids=["never ends early", "ending is failure", "ending is the goal"],
)
@pytest.mark.thorough("ending")
def test_gail_recovers_most_of_an_experts_gain(env, random, budget):
    expert = rlexp.train(f"env={env}", "eval.points=1")
    result = cli("eval", expert.dir, "--episodes", "20", "--demos", "demos.npz")
    assert "over 20 episodes" in result.stdout
    goal = np.load("demos.npz")["episode_returns"].mean()
    overrides = "algo=gail", "algo.expert=demos.npz", f"total_steps={budget}", "eval.points=1"
    reached = rlexp.train(f"env={env}", *overrides).summary["eval_return"]
    assert (reached - random) / (goal - random) >= 0.9


def test_demonstrations_hold_what_the_env_saw_and_paid():
    run = train(*toy("FarBounds", n=150), *shape(1, 4))
    assert cli("eval", run.dir, "--episodes", "40", "--demos", "demos.npz").returncode == 0
    demos = np.load("demos.npz")
    assert demos["obs"].ravel().tolist() == list(range(150)) * 40
    assert demos["rewards"] == pytest.approx(-abs(demos["actions"].ravel() - 17), abs=1e-5)
    assert demos["episode_terminated"].all()
    assert cli("eval", run.dir, "--demos", "demos.npz").returncode == 2


@pytest.mark.parametrize("command", [["train"], ["sweep", "seed=0,1"]])
def test_demonstrations_of_the_wrong_shape_are_refused_with_both_shapes(command):
    gail = write_demos(np.zeros((10, 3)), np.zeros((10, 1)), np.ones(10, bool))
    result = cli(*command, *gail, "output_dir=run")
    assert result.returncode == 2
    assert "4" in result.stderr and "(10, 3)" in result.stderr
    assert not Path("run").exists()
