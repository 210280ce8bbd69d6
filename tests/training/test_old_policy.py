"""PPO's variants, on a policy simple enough to follow by hand: two logits and nothing else."""

import numpy as np
import pytest
from scipy.special import log_softmax
from support import ENGINES, configure, parts, rows, shape, toy, train

BANDIT = [*toy("Counter", n=1), "network.hidden=[]", "algo.lr=0.05", "algo.lr_schedule=constant"]


def logits_after(epochs, *overrides):
    """From logits (0, 1), on a rollout that logits (0, 0) collected."""
    with parts(*BANDIT, *shape(1, 9), f"algo.epochs={max(epochs, 1)}", *overrides) as run:
        rollout = run.collect()
        rollout.reward[:] = rollout.action[..., 0]
        run.weights["actor.0.bias"][1] = 1
        if run.learner._old is not run.learner.policy.network:
            run.learner._old.weights[:] = run.learner.policy.network.weights
        batch = run.learn(rollout) if epochs else None
        return run.weights["actor.0.bias"].copy(), batch


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("rule", ["behaviour", "update_start", "previous_step", "ewma"])
def test_each_rule_names_the_old_policy_of_the_last_step(engine, rule):
    overrides = [f"algo.old_policy={rule}", f"engine={engine}"]
    overrides += ["algo.ewma_decay=0.5"] * (rule == "ewma")
    iterates = [logits_after(epochs, *overrides)[0] for epochs in range(4)]
    _, batch = logits_after(4, *overrides)  # Its last gradient is taken at iterates[3].
    old = {
        "behaviour": np.zeros(2),
        "update_start": iterates[0],
        "previous_step": iterates[2],
        "ewma": np.average(iterates, axis=0, weights=[1, 2, 4, 8]),
    }[rule]
    expected = log_softmax(old)[batch.action[:, 0].astype(int)]
    assert batch.old_log_prob == pytest.approx(expected, abs=1e-5)
    assert batch.weight == pytest.approx(np.exp(expected) / 0.5, abs=1e-5)


def test_without_decoupling_there_is_no_weight():
    _, batch = logits_after(2, "algo.old_policy=previous_step", "algo.decoupled=false")
    assert (batch.weight == 1).all()


def test_on_fresh_data_the_learner_at_the_start_is_the_behaviour_policy():
    common = "env=pendulum", *shape(2, 64, updates=3)
    runs = [train(*common, f"algo.old_policy={rule}") for rule in ("behaviour", "update_start")]
    assert runs[0].summary["weights_sha256"] == runs[1].summary["weights_sha256"]


@pytest.mark.parametrize(("target", "factor"), [(1e-12, 2), (100, 0.5)])
def test_the_kl_penalty_adapts(target, factor):
    run = train("algo.objective=kl_penalty", f"algo.kl_penalty_target={target}", *shape(2, 64, 4))
    assert [row["policy/kl_coef"] for row in rows(run.dir)] == [factor**n for n in range(4)]


def test_target_kl_ends_an_update_before_the_step_that_finds_it_passed():
    common = "algo.epochs=5", *shape(2, 64, updates=3)
    steps = [train(*common, f"algo.target_kl={kl}").summary["gradient_steps"] for kl in (1e-12, 9)]
    assert steps == [3, 15]


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], (3e-4, 128, 16)),
        (["algo.scaling=sqrt"], (6e-4, 128, 16)),
        (["algo.scaling=linear", "algo.hold=num_minibatches"], (12e-4, 512, 4)),
    ],
)
def test_scaling_rules_at_four_times_the_presets_batch(overrides, expected):
    algo = configure("env=cartpole", "samples_per_update=2048", *overrides).algo
    assert (algo.lr, algo.minibatch_size, algo.num_minibatches) == pytest.approx(expected)


def test_the_invariant_set_at_a_quarter_of_the_presets_batch():
    rules = "algo.scaling=invariant", "algo.old_policy=ewma", "algo.epochs=1", "algo.ewma_decay=0.9"
    config = configure("env=cartpole", "samples_per_update=128", *rules)
    algo = config.algo
    assert (algo.lr, algo.minibatch_size, algo.advantage_span) == pytest.approx((1.5e-4, 32, 4))
    assert 1 / (1 - algo.ewma_decay) - 1 == pytest.approx(9 * 4)


def test_advantages_are_normalised_over_their_span():
    overrides = *toy("Counter", n=1), "algo.normalize_advantages=true", "algo.advantage_span=3"
    with parts(*overrides, *shape(1, 2)) as run:
        rollout = run.collect()
        for rewards in ([0, 0], [3, 3]):  # The first batch then counts for half.
            rollout.reward[:, 0] = rewards
            advantage = run.learner.targets(rollout).advantage
    assert advantage == pytest.approx([(3 - 2) / np.sqrt(2)] * 2)
