import numpy as np
import pytest
from support import BACKENDS, ENGINES, parts, shape, toy, train

from rlexp.learn.objective import MEASURES

every_backend = pytest.mark.parametrize("backend", [f"backend={name}" for name in BACKENDS])


@every_backend
def test_a_reset_is_never_stored_as_a_step(backend):
    with parts(*toy("Counter", n=3), backend, *shape(2, 12)) as run:
        rollout = run.collect()
    for copy in range(2):
        assert rollout.obs[:-1, copy, 0].tolist() == [0, 1, 2] * 4
        assert rollout.totals[:, copy].tolist() == [4, 12, 12]


@every_backend
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("ends", "target"), [("truncated", 3.7), ("terminated", 1), ("both", 1)])
@pytest.mark.thorough(
    "torch-backend=async", "torch-backend=runners", "both-1-fused-backend=runners"
)
def test_only_a_time_limit_bootstraps_and_from_the_true_last_obs(backend, engine, ends, target):
    if engine == "torch" and backend == "backend=runners":
        backend = (backend, "num_workers=1")  # Each runner takes seconds to import torch.
    overrides = *toy("Counter", n=3, ends=ends), "network.hidden=[]", f"engine={engine}"
    with parts(*overrides, *np.atleast_1d(backend), *shape(2, 3)) as run:
        run.weights["critic.0.weight"][...] = 1  # V(s) = s
        rollout = run.collect()
        batch = run.learner.targets(rollout)
    assert batch.target[-2:] == pytest.approx([target] * 2)
    assert not rollout.obs[-1].any()


@every_backend
@pytest.mark.thorough("async")
def test_copies_seeds_and_evaluation_each_have_a_stream_of_their_own(backend):
    draws = set()
    for seed in range(3):
        overrides = *toy("Dice", n=1), *shape(4, 1), f"seed={seed}"
        with parts(*overrides, backend) as run:
            draws |= set(run.collect().obs.ravel().tolist())
    assert len(draws) == 3 * 4 * 2


def test_evaluation_shares_no_stream_with_training_or_between_seeds(tmp_path):
    source = "import sys; from toy_envs import *\nclass Told(Counter):\n"
    source += "    def reset(self, *, seed=None):\n        print(seed, file=open('seeds', 'a'))\n"
    source += "        return super().reset()\n"
    (tmp_path / "told.py").write_text(source)
    for seed in range(3):
        train("env.id=told.py:Told", *shape(4, 1), "eval.episodes=4", f"seed={seed}")
    seeds = (tmp_path / "seeds").read_text().split()
    seeds = [seed for seed in seeds if seed != seeds[0]]  # The look at the env's spaces.
    assert len(seeds) == len(set(seeds)) == 3 * (4 + 4)


@every_backend
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.thorough("torch-backend=async", "torch-backend=runners")
def test_the_unclipped_action_is_stored_so_first_ratios_are_1(backend, engine):
    overrides = *toy("Narrow"), "env.normalize_obs=true", "algo.epochs=1", f"engine={engine}"
    with parts(*overrides, backend, *shape(2, 32)) as run:
        rollout = run.collect()
        run.learn(rollout)
        metrics = run.learner.take_metrics()
    assert np.abs(rollout.action).max() > 1
    assert set(MEASURES) <= set(metrics)
    assert metrics["policy/approx_kl"] == pytest.approx(0, abs=1e-7)
