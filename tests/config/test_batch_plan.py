from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import configure

from rlexp.config.convert import from_tree, recorded
from rlexp.config.plan import plan_batch, split
from rlexp.config.resolve import resolve
from rlexp.config.schema import Algo, Backend, Config, Preset
from rlexp.errors import Refusal

BASE = Config(total_steps=10**6, preset=Preset(num_envs=4, steps_per_update=128))


def shape_of(n=None, t=None, b=None):
    plan = plan_batch(replace(BASE, num_envs=n, steps_per_update=t, samples_per_update=b))
    return plan.num_envs, plan.steps_per_update, plan.samples_per_update


@pytest.mark.parametrize(
    ("given_numbers", "expected"),
    [
        ({}, (4, 128, 512)),
        ({"n": 16}, (16, 32, 512)),
        ({"t": 10}, (4, 10, 40)),
        ({"b": 40}, (4, 10, 40)),
        ({"n": 3, "t": 5}, (3, 5, 15)),
        ({"n": 3, "b": 15}, (3, 5, 15)),
        ({"t": 5, "b": 15}, (3, 5, 15)),
        ({"n": 3, "t": 5, "b": 15}, (3, 5, 15)),
    ],
)
def test_any_two_numbers_fix_the_third_and_the_preset_makes_up_for_fewer(given_numbers, expected):
    assert shape_of(**given_numbers) == expected


@pytest.mark.parametrize(
    ("given_numbers", "message"),
    [
        ({"n": 3}, "num_envs=2 or 4; samples_per_update=510 or 513"),
        ({"n": 1024}, "num_envs=512; samples_per_update=1024"),
        ({"t": 7, "b": 20}, "steps_per_update=5 or 10; samples_per_update=14 or 21"),
        ({"n": 3, "t": 5, "b": 16}, "Set samples_per_update=15"),
    ],
)
def test_numbers_that_do_not_fit_are_refused_with_the_nearest_that_do(given_numbers, message):
    with pytest.raises(Refusal, match=message):
        shape_of(**given_numbers)


maybe = st.none() | st.integers(1, 64)


@given(maybe, maybe, maybe, maybe, maybe, st.sampled_from(["sync", "async", "runners"]))
def test_a_plan_keeps_what_was_given_and_resolving_again_changes_nothing(n, t, b, size, count, how):
    config = replace(BASE, num_envs=n, steps_per_update=t, samples_per_update=b)
    config = replace(config, algo=Algo(minibatch_size=size, num_minibatches=count))
    try:
        resolved = resolve(replace(config, backend=Backend(how)), free_cores=3)
    except Refusal:
        return
    found = resolved.num_envs, resolved.steps_per_update, resolved.samples_per_update
    assert found[0] * found[1] == found[2]
    assert all(asked in (None, got) for asked, got in zip((n, t, b), found, strict=True))
    assert resolved.algo.minibatch_size <= (size or found[2])
    assert resolve(from_tree(recorded(resolved)), free_cores=64) == resolved


@given(st.integers(1, 300), st.integers(1, 300))
def test_slices_cover_everything_and_differ_by_one_at_most(count, parts):
    slices = split(count, parts)
    assert [number for part in slices for number in part] == list(range(count))
    assert max(map(len, slices)) - min(map(len, slices)) <= 1


def test_only_async_takes_its_workers_from_the_machine():
    def workers(backend):
        return resolve(
            replace(BASE, num_envs=16, backend=Backend(backend)), free_cores=6
        ).num_workers

    assert [workers(name) for name in ("sync", "async", "runners")] == [0, 6, 2]


def test_a_minibatch_count_replaces_the_presets_size():
    assert configure("env=cartpole", "algo.num_minibatches=2").algo.minibatch_size == 256
