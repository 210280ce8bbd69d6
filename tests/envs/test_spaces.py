import numpy as np
import pytest
from support import BACKENDS, ENGINES, TASKS, configure, parts, rows, shape, toy, train
from toy_tasks import ACTIONS, OBSERVATIONS

import rlexp
from rlexp.envs.space import Space

QUICK = "algo.lr=3e-3", "algo.epochs=4", "eval.deterministic=true", "eval.episodes=16"
# Between them they hold every kind of observation and every kind of action.
PAIRS = list(
    zip(OBSERVATIONS, [*ACTIONS, "discrete", "discrete", "discrete", "discrete"], strict=True)
)


def one_worker(backend):
    return [f"backend={backend}", *["num_workers=1"] * (backend != "sync")]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("obs", "action"), PAIRS)
@pytest.mark.thorough(
    "channels_first-discrete-runners",
    "channels_last-discrete-runners",
    "channels_first-discrete-async",
    "channels_last-discrete-async",
    "scalar-discrete-async",
    "scalar-discrete-runners",
    "ints-multi_discrete-async",
    "ints-multi_discrete-runners",
    "bools-multi_binary-async",
    "bools-multi_binary-runners",
    "discrete-half_open-async",
    "discrete-half_open-runners",
    "multi_discrete-whole_box-async",
    "multi_discrete-whole_box-runners",
)
def test_each_space_learns_its_task(backend, obs, action):
    task = f"env.id='{TASKS}:Answer'", f"env.kwargs.obs={obs}", f"env.kwargs.action={action}"
    run = train(*task, *QUICK, *one_worker(backend), *shape(16, 8, updates=15))
    assert run.summary["eval_return"] == 1
    assert run.summary["engine"] == ("torch" if obs in list(OBSERVATIONS)[-3:] else "fused")
    policy, (space, is_right) = rlexp.load_policy(run.dir), ACTIONS[action]
    for cue in (0, 1):
        answer = policy.act(OBSERVATIONS[obs][1](cue), deterministic=True)
        assert space.contains(answer) and is_right(answer, cue)


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_a_space_survives_being_plain_data(name):
    space = OBSERVATIONS[name][0]
    assert Space.of(space, name).gymnasium() == space


def test_a_space_of_variable_size_is_refused_by_name():
    with pytest.raises(rlexp.Refusal, match=r"observation_space\['note'\] is Text"):
        configure(*toy("Wordy"))


@pytest.mark.parametrize(
    ("size", "at", "seen", "seen_at"),
    [
        ([48, 64, 3], [5, 60, 2], (3, 48, 64), (2, 5, 60)),
        ([3, 48, 64], [2, 5, 60], (3, 48, 64), (2, 5, 60)),
        ([9, 11], [5, 10], (1, 9, 11), (0, 5, 10)),
        ([4, 9, 11, 3], [2, 5, 10, 1], (12, 9, 11), (7, 5, 10)),
    ],
)
def test_a_lit_pixel_is_stored_as_a_byte_and_seen_in_its_place(size, at, seen, seen_at):
    with parts(*toy("LitPixel", shape=size, at=at), *shape(1, 2)) as run:
        images, encoder = [], run.learner.policy.network.module.encoders[0]
        encoder.register_forward_pre_hook(lambda _, inputs: images.append(inputs[0].scaled()[0]))
        rollout = run.collect()
        batch = run.learner.targets(rollout)
    expected = np.zeros(seen)
    expected[seen_at] = 1.0
    np.testing.assert_array_equal(images, [expected] * 3)
    assert rollout.obs[0, 0].nbytes == pytest.approx(np.prod(size), abs=3)
    assert np.shares_memory(batch.inputs.obs, rollout.obs)


@pytest.mark.parametrize(
    ("backend", "engine", "by"),
    [
        *((backend, "fused", "info") for backend in BACKENDS),
        *(("sync", e, "method") for e in ENGINES),
    ],
)
def test_a_forbidden_action_is_never_chosen(backend, engine, by):
    overrides = *toy("Masked", by=by), f"engine={engine}", "env.stagger=3", "algo=a2c"
    run = train(*overrides, "algo.lr=0.01", *one_worker(backend), *shape(4, 8, updates=100))
    assert rows(run.dir)[0]["policy/entropy"] == pytest.approx(np.log(2), abs=1e-4)
    assert max(row["episode/return"] for row in rows(run.dir)) == run.summary["eval_return"] == 4
    policy = rlexp.load_policy(run.dir)
    assert {policy.act([0], action_mask=[1, 1, 0, 0]) for _ in range(50)} == {0, 1}
    with pytest.raises(ValueError, match="action_mask"):
        policy.act([0])


def test_evaluation_of_an_untrained_policy_obeys_masks():
    run = train(*toy("Masked"), "algo.lr=0", "eval.episodes=50", *shape(1, 2))
    assert 1 < run.summary["eval_return"] < 3


def test_untidy_values_are_stored_right():
    with parts(*toy("Untidy"), *shape(2, 6)) as run:
        rollout = run.collect()
    assert rollout.obs[:, 1, 0].tolist() == [0, 1, 2, 0, 1, 2, 0]
    assert rollout.terminated[:, 1].tolist() == [False, False, True] * 2
    assert (rollout.reward == 1).all() and (rollout.action < 9).all()


def test_an_old_reset_is_told_what_to_change():
    with pytest.raises(rlexp.RunFailure, match=r"def reset\(self, \*, seed=None"):
        train(*toy("OldReset"), *shape(1, 2))


@pytest.mark.parametrize("where", [*(f"backend={name}" for name in BACKENDS), "algo=a3c"])
def test_info_keys_are_logged_over_steps_and_at_episode_ends(where):
    run = train(*toy("Telling", n=3), "env.info_keys=[deep.count,won]", where, *shape(2, 6))
    logged = {name: value for name, value in rows(run.dir)[-1].items() if "info/" in name}
    assert logged == {
        "info/deep.count": 2,
        "final_info/deep.count": 3,
        "info/won": 1,
        "final_info/won": 1,
    }


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_game_is_logged_whole_and_raw_while_lives_and_signs_are_learned_from(backend):
    overrides = *toy("Lives"), "env.clip_reward=true", "env.life_loss_ends_episode=true"
    with parts(*overrides, "algo.gae_lambda=1", *one_worker(backend), *shape(1, 6)) as run:
        run.weights["critic.2.weight"][...] = 0
        assert run.learn(run.collect()).target == pytest.approx([1.9, 1] * 3)
        row = run.learner.take_metrics()
    assert (row["episode/count"], row["episode/return"], row["episode/length"]) == (1, 60, 6)
    assert train(*overrides, *shape(1, 2)).summary["eval_return"] == 60


def test_a_worker_that_only_steps_envs_does_not_import_torch():
    run = train(*toy("Importing", n=1), "backend=async", "engine=torch", *shape(2, 2))
    assert (rows(run.dir)[0]["episode/return"], run.summary["eval_return"]) == (0, 1)
