from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, configure

from rlexp.config.convert import from_tree, recorded
from rlexp.config.resolve import resolve, with_values
from rlexp.config.schema import Config, Preset
from rlexp.errors import Refusal


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ("algo=a3c backend=runners", "each worker collects for itself"),
        ("algo=a3c num_envs=5 steps_per_update=4", "needs equal shares"),
        ("algo=a3c algo.objective=clip", "one step per rollout"),
        ("algo=acktr engine=fused", "needs engine=torch"),
        ("algo=ppo algo.optimizer=kfac", "its own trust region"),
        ("algo=gail", "algo.expert must name"),
        ("algo.scaling=invariant", "algo.old_policy=ewma"),
        ("algo=impala backend.take=first", "needs backend.lag=free"),
        ("env.realtime_hz=10 env.latency_ms=1", "sets the pace"),
        ("env.id=Blackjack-v1 env.stagger=true", "needs a time limit"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_reason(overrides, reason):
    with pytest.raises(Refusal, match=reason):
        configure(*overrides.split())


def test_a_sweep_skips_it():
    plan = cli("sweep", "algo=a2c,a3c", "backend=sync,async", "dry_run=true").stdout
    assert "Runs: 3." in plan and "Skipped algo=a3c backend=async" in plan


@pytest.mark.parametrize(
    ("overrides", "correction"),
    [
        ("algo=a2c", "none"),
        ("algo=a2c backend=runners backend.lag=0", "none"),
        ("algo=a2c backend=runners", "vtrace"),
        ("algo=a2c backend=runners algo.correction=none", "none"),
        ("algo=ppo backend=runners backend.lag=free", "vtrace"),
        ("algo=a3c algo.act_with=shared", "vtrace"),
        ("algo=impala backend=sync", "vtrace"),
    ],
)
def test_data_is_corrected_whenever_it_can_be_stale(overrides, correction):
    assert configure(*overrides.split()).algo.correction == correction


CHOICES = {
    "algo.objective": ["clip", "kl_penalty", "policy_gradient"],
    "algo.optimizer": ["adam", "kfac"],
    "algo.topology": ["central", "averaged", "hogwild"],
    "algo.old_policy": ["behaviour", "previous_step", "ewma"],
    "algo.scaling": ["fixed", "sqrt", "invariant"],
    "algo.hold": ["minibatch_size", "num_minibatches"],
    "algo.normalize_advantages": [True, False],
    "backend.name": ["sync", "async", "runners"],
    "backend.lag": [0, 2, "free"],
    "backend.take": ["each", "first"],
    "samples_per_update": [8, 100, 4096],
}


@settings(max_examples=500)
@given(st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in CHOICES.items()}))
def test_any_mixture_is_refused_or_resolves_once_and_for_all(values):
    config = with_values(replace(Config(), preset=Preset(4, 64, 32)), values)
    try:
        resolved = resolve(config, free_cores=2)
    except Refusal:
        return
    assert resolve(from_tree(recorded(resolved)), free_cores=9) == resolved
